"""Hearing a slash command or the `evolve` label, and handing it on if its author has write access."""

import difflib
import re
from collections.abc import Iterable
from datetime import timedelta

from budwood.base.markdown import code, paragraphs
from budwood.catalog.catalog import Catalog
from budwood_handlers import slash
from budwood_handlers.dispatch import on
from budwood_handlers.github.events import CommentEvent, IssueEvent, LabelEvent
from budwood_handlers.github.issues import LABEL
from budwood_handlers.jobs import messages
from budwood_handlers.jobs.tasks import Context, Task, comment_key
from budwood_handlers.slash import Command, Place, Request
from budwood_handlers.store import jobs
from budwood_handlers.store.spending import Spent

_RUN = re.compile(r"(`?r-[0-9a-f]+`?)?", re.IGNORECASE)
_WITH_THE_ISSUE = timedelta(seconds=10)
_PLACES = {"issue": "An issue", "pull": "A pull request", None: "Either"}


@on("issue_comment", "created")
def hear_comment(event: CommentEvent, context: Context) -> None:
    if command := _find(event.comment.body):
        _queue(event, context, command, f"comment {event.comment.id}", event.comment.id)


@on("issues", "opened")
def hear_issue(event: IssueEvent, context: Context) -> None:
    if command := _find(event.issue.body):
        # The text below it is the issue's report, which is read as such.
        _queue(event, context, command.model_copy(update={"below": ""}), f"issue {event.issue.number}")


@on("issues", "labeled")
def hear_label(event: LabelEvent, context: Context) -> None:
    issue = event.issue
    if event.label.name.casefold() != LABEL:
        return
    # An issue that is opened with both the label and the command asks once.
    written = slash.parse(issue.body)
    asks_itself = written and written.name == "evolve" and issue.user == event.sender
    if asks_itself and issue.updated_at - issue.created_at < _WITH_THE_ISSUE:
        return
    now = context.github.issue(issue.number)
    if now.state == "open" and event.label in now.labels:
        _queue(event, context, Command(name="evolve"), f"label {issue.number} {issue.updated_at.timestamp():.0f}")


def _find(body: str) -> Command | None:
    return slash.parse(body) or slash.parse(body, lambda word: _nearest(word, slash.verbs()))


def _queue(event: IssueEvent, context: Context, command: Command, key: str, comment: int | None = None) -> None:
    if event.sender.is_bot:
        return
    repo, thread = context.repo, event.issue.number
    request = Request(repo=repo, thread=thread, command=command, by=event.sender.login, comment=comment, key=key)
    place: Place = "pull" if event.issue.is_pull else "issue"
    context.jobs.enqueue(Obey(repo=repo, thread=thread, request=request, place=place), key)


class Obey(Task):
    kind = "command"

    request: Request
    place: Place

    def perform(self, context: Context) -> None:
        request = self.request
        if not context.github.can_write(request.by):
            # One reply for each person and thread, so that no stranger can use up the App's writes.
            context.github.comment(request.thread, f"access {request.by}", messages.needs_write_access(request.by))
            return
        command = request.command
        if meant := _meant_by(command, context):
            written = " ".join([command.name, *command.argument.split()[: meant.count(" ")]])
            context.say(
                paragraphs(
                    f"**Not started: {code(f'/{written}')} is not a command.** Did you mean `/{meant}`?", _table()
                )
            )
            return
        for offer in slash.offers:
            if offer.name == request.command.name and offer.place in (None, self.place):
                offer.obey(request, context)
                return
        fault = f"`/{command.name}` does nothing on {_PLACES[self.place].lower()}"
        if any(offer.name.startswith(f"{command.name} ") for offer in slash.offers):
            fault = f"{code(' '.join([f'/{command.name}', *command.argument.split()[:1]]))} is not a command"
        context.say(paragraphs(f"**Not started: {fault}.**", _table()))


@slash.command("evolve help", "List the commands")
def show_help(request: Request, context: Context) -> None:
    context.say(paragraphs("**These are budwood's commands.** Each needs write access, and begins a line.", _table()))


@slash.command("evolve cancel", "Stop the runs that are queued or under way here")
def cancel(request: Request, context: Context) -> None:
    """A running job sees its flag and reports what it spent. One that has not begun is answered for, at once."""
    if not context.is_service:
        context.say("**Any run that is queued or under way here stops within a minute**, and says so in its comment.")
        return
    flagged = jobs.cancel(context.database, request.repo.id, request.thread, request.comment or 0)
    for job in flagged:
        if job.owner is None:
            context.github.comment(request.thread, comment_key(job.id), messages.cancelled(Spent()))
    if not flagged:
        context.say("**Nothing to cancel: no run is queued or under way here.**")


def _table() -> str:
    rows = [
        f"| `/{f'{offer.name} {offer.arguments}'.strip()}` | {_PLACES[offer.place]} | {offer.summary} |"
        for offer in sorted(slash.offers, key=lambda offer: (not offer.name.startswith("evolve"), offer.name))
    ]
    return "\n".join(["| Command | On | What it does |", "| --- | --- | --- |", *rows])


def _meant_by(command: Command, context: Context) -> str | None:
    """Give the command that this is a typo for, if any. Other bots' commands, such as `/retest`, are near none."""
    family, _, verb = command.name.partition(" ")
    if verb:
        return None
    known = family if family in slash.verbs() else _nearest(family, slash.verbs())
    first, *rest = command.argument.split(maxsplit=1) or [""]
    near = _nearest(first.rstrip(".,!"), slash.verbs()[known], cutoff=0.75) if known else None
    if near and known == "evolve" and _is_what_to_evolve(first, "".join(rest), context):
        near = None
    return f"{known} {near}" if near else known if known != family else None


def _nearest(word: str, choices: Iterable[str], cutoff: float = 0.8) -> str | None:
    word = word.lower()
    alike = [choice for choice in choices if choice[0] == word[:1]]
    return next(iter(difflib.get_close_matches(word, alike, n=1, cutoff=cutoff)), None)


def _is_what_to_evolve(first: str, rest: str, context: Context) -> bool:
    """After `/evolve`, a word can also be a name or begin a sentence."""
    return not _RUN.fullmatch(rest) or bool(Catalog(context.tree).matching(first))
