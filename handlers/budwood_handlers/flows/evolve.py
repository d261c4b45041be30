"""`/evolve` on an issue: choose the skill, run the search, and publish what came of it."""

import re
from typing import Any, Self

from budwood.artifacts.model import Artifact
from budwood.base.errors import BudwoodError, CancelledError, InputError
from budwood.base.markdown import code, listed, paragraphs
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.features.shrink.run import require_shrinkable, shrink
from budwood.models.choice import choose_models
from budwood.pipeline.evolve import evolve
from budwood.pipeline.kept import require_unmeasured, unmeasured_runs
from budwood.pipeline.request import EvolveRequest
from budwood.reports import run as reports
from budwood_handlers.flows.checks import ask_to_measure
from budwood_handlers.flows.dashboard import is_dashboard
from budwood_handlers.flows.ours import read_ledger
from budwood_handlers.flows.proposing import aimed_at, find_target, narrowed, publish
from budwood_handlers.github.events import Issue
from budwood_handlers.jobs import messages
from budwood_handlers.jobs.paid import left_this_month, open_environment
from budwood_handlers.jobs.tasks import Context, Task
from budwood_handlers.pasted import redact_pasted
from budwood_handlers.slash import Request, command, first_word

_RUN_ID = re.compile(r"r-[0-9a-f]+", re.IGNORECASE)
_SPELT_AS_A_NAME = re.compile(r"\w[-_:/]\w|^`")
_SHRINK_FLAG = r"(?:--|[–—])shrink"
"""A phone turns two hyphens into a dash."""
_SHRINK = re.compile(rf"(?<!\S){_SHRINK_FLAG}[.,:]?(?!\S) *", re.IGNORECASE)
"""In backticks, the flag is only being talked about."""


@command(
    "evolve",
    "Search for a better text. The label `evolve` does the same",
    "[NAME] [--shrink] [guidance]",
    place="issue",
)
def ask_to_evolve(request: Request, context: Context) -> None:
    """Refuse here what can be refused, so that nobody waits behind a run to hear of a misspelt name."""
    catalog, issue = Catalog(context.tree), context.github.issue(request.thread)
    about = None if is_dashboard(context, issue) else issue
    argument, is_shrink = without_shrink(request.command.argument)
    entry, guidance = choose_artifact(catalog, argument, about)
    queue_search(context, request, entry, guidance, about, is_shrink)


def without_shrink(argument: str) -> tuple[str, bool]:
    """Take `--shrink` out of a command's line, and tell whether it was there."""
    rest, found = _SHRINK.subn("", argument)
    return rest.strip(), bool(found)


def queue_search(
    context: Context, request: Request, entry: Entry, guidance: str, about: Issue | None, is_shrink: bool = False
) -> None:
    """`about` is the issue that reports the fault, which a proposal may close."""
    entry.usable_version()
    entry.require_changeable()
    if is_shrink:
        require_shrinkable(entry, context.settings)
    require_can_start(context)
    task = Evolve.on(
        context,
        entry.artifact,
        request.thread,
        request.comment,
        guidance=paragraphs(guidance, request.command.below),
        report=_report_of(about, entry.artifact.name) if about else "",
        is_for_thread=about is not None,
        shrink=is_shrink,
    )
    context.announce(task, request.key, messages.queued(f"a search on {code(task.name)}"))


@command("evolve measure", "Measure this pull request as it is now, or a run's kept edit", "[RUN]", place="pull")
def ask_to_measure_here(request: Request, context: Context) -> None:
    if _RUN_ID.fullmatch(request.command.word):
        ask_to_resume(request, context)
    else:
        ask_to_measure(request, context)


@command("evolve measure", "Measure an edit that a run found and could not measure", "[RUN]", place="issue")
def ask_to_resume(request: Request, context: Context) -> None:
    ledger = read_ledger(context)
    if _RUN_ID.fullmatch(wanted := request.command.word):
        run = require_unmeasured(context.repository, ledger, wanted)
    elif here := [run for run in unmeasured_runs(context.repository, ledger) if run.issue == request.thread]:
        run = here[-1]
    else:
        raise InputError("No edit from this issue waits to be measured.", "Name a run, or comment on a pull request.")
    require_can_start(context)
    task = Evolve.on(context, run.results[0].artifact, request.thread, request.comment, resumes=run.id)
    context.announce(task, request.key, f"**Queued: measuring the edit of run {code(run.id)}.**")


def _report_of(issue: Issue, name: str) -> str:
    """The command that an issue may hold is no part of what it says went wrong."""
    word = rf"`?{re.escape(name)}`?|{_SHRINK_FLAG}"
    asking = re.compile(rf"^ {{0,3}}/evolve(?: +(?:{word})){{0,2}}(?!\S) *", re.IGNORECASE | re.MULTILINE)
    return paragraphs(issue.title, asking.sub("", redact_pasted(issue.body)).strip())


def require_can_start(context: Context) -> None:
    choose_models(context.operator, context.settings)
    left_this_month(context)


def choose_artifact(catalog: Catalog, argument: str, issue: Issue | None) -> tuple[Entry, str]:
    """Give the artifact that a request is about, and the guidance that is left. A wrong name is never guessed at."""
    first, *rest = argument.split(maxsplit=1) or [""]
    name = first_word(first)
    if name and (catalog.matching(name) or not rest or _SPELT_AS_A_NAME.search(first) or catalog.near_names(name)):
        return catalog.find(name), "".join(rest)
    mentions = (catalog.mentioned_in(text) for text in ((argument, issue.title, issue.body) if issue else (argument,)))
    choices = next(filter(None, mentions), catalog.entries or catalog.all_entries)
    if len(choices) == 1:
        return choices[0], argument
    if not choices:
        raise InputError("The default branch has no skill.", "Commit a `SKILL.md` with cases, then comment `/evolve`.")
    names = [entry.artifact.name for entry in choices]
    shown = [
        entry.artifact.address if names.count(entry.artifact.name) > 1 else entry.artifact.name for entry in choices
    ]
    raise InputError(f"This could be about {listed(shown, 30)}.", "Comment `/evolve NAME` with the one that you mean.")


class Evolve(Task):
    kind = "evolve"
    paid = True

    name: str
    path: str
    base: str
    guidance: str = ""
    report: str = ""
    is_revision: bool = False
    """Whether its thread is the pull request of a proposal to start from."""
    is_for_thread: bool = True
    """False where the thread only hears of the run, as the dashboard does."""
    resumes: str = ""
    """A run whose edit is to be measured, with no search."""
    shrink: bool = False

    @classmethod
    def on(cls, context: Context, artifact: Artifact, thread: int, asked_in: int | None, **more: Any) -> Self:
        name, path, base = artifact.name, artifact.address, context.github.details.default_branch
        return cls(repo=context.repo, thread=thread, asked_in=asked_in, name=name, path=path, base=base, **more)

    def perform(self, context: Context) -> None:
        request = EvolveRequest(
            name=self.path,
            base=f"refs/heads/{self.base}",
            guidance=self.guidance,
            issue=self.thread if self.is_for_thread else None,
            report=self.report,
            shrink=self.shrink,
        )
        if self.resumes:
            request = EvolveRequest.resuming(read_ledger(context).get(self.resumes), request.base)
        target = find_target(context, self.path, self.thread if self.is_revision else None)
        with open_environment(context, shows_progress=True) as environment:
            request = aimed_at(context, request, target, self.is_revision)
            run = shrink(environment, request) if request.shrink else evolve(environment, request)
        publish(context, run, self.base, narrowed(target, request.rival_of(run)))

    def fail(self, context: Context, error: BudwoodError) -> None:
        run = read_ledger(context).find(context.run_id) if isinstance(error, CancelledError) else None
        if run and run.unmeasured:
            context.say(reports.report(run, on_github=True))
        else:
            super().fail(context, error)
