"""Hearing a slash command or the `evolve` label, and handing it on if its author has write access."""

from datetime import timedelta

from budwood.base.markdown import code, paragraphs
from budwood_handlers import messages, slash
from budwood_handlers.dispatch import on
from budwood_handlers.flows.spelling import meant_by, nearest
from budwood_handlers.github.events import CommentEvent, IssueEvent, LabelEvent
from budwood_handlers.github.issues import LABEL
from budwood_handlers.jobs.context import Context
from budwood_handlers.jobs.tasks import Task
from budwood_handlers.slash import Command, Place, Request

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
    return slash.parse(body) or slash.parse(body, lambda word: nearest(word, slash.VERBS))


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
        if meant := meant_by(command, context):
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


def _table() -> str:
    rows = [
        f"| `/{f'{offer.name} {offer.arguments}'.strip()}` | {_PLACES[offer.place]} | {offer.summary} |"
        for offer in sorted(slash.offers, key=lambda offer: (not offer.name.startswith("evolve"), offer.name))
    ]
    return "\n".join(["| Command | On | What it does |", "| --- | --- | --- |", *rows])
