"""The daily run: analyze, improve and report. A night with no new traces ends before anything is fetched."""

from datetime import datetime

import structlog

from budwood.base.errors import BudgetError, InputError, ProviderError, SandboxError
from budwood.base.markdown import count, paragraphs
from budwood.base.numbers import spent
from budwood.features.dojo.refine import refine
from budwood.features.dojo.report import choices_report, nothing_to_mend, progress_report, short_report
from budwood.features.dojo.schedule import due_day
from budwood.pipeline.context import RunContext
from budwood_handlers.flows.improve import start_searches
from budwood_handlers.flows.learn import start_captures
from budwood_handlers.flows.ours import default_tip, open_proposals
from budwood_handlers.flows.studying import last_arrival, may_quote, open_study
from budwood_handlers.flows.tracker import Tracker
from budwood_handlers.flows.weaknesses import recheck_drops
from budwood_handlers.github.issues import find_issue, write_issue
from budwood_handlers.jobs.context import Context
from budwood_handlers.jobs.paid import open_environment
from budwood_handlers.jobs.tasks import Task, every
from budwood_handlers.notify import Channels
from budwood_handlers.store import dojo

_ISSUE = "dojo"
_ABOUT_THE_ISSUE = (
    "Each daily run rewrites this text. Close the issue to stop that, or set `dojo.auto: false` to stop the runs. "
    "Comment `/dojo history` for the learning curve."
)

log = structlog.get_logger()


@every("hour")
class Tick(Task):
    kind = "tick"

    due: datetime

    def perform(self, context: Context) -> None:
        standing = dojo.find(context.database, self.repo.id)
        day = due_day(self.due, standing.timezone, standing.day) if standing else None
        if standing is None or day is None:
            return
        if last_arrival(context) > standing.studied:
            context.jobs.enqueue(Round(repo=self.repo), day.isoformat())
        dojo.update(context.database, self.repo.id, day=day)


class Round(Task):
    """The daily run has no thread. `/dojo auto` is the same with one, and `/dojo improve` asks for its searches."""

    kind = "round"
    paid = True

    is_asked_for: bool = False
    skill: str = ""

    def perform(self, context: Context) -> None:
        arrived = last_arrival(context)
        if self.thread or context.settings.dojo.auto:
            self._work(context)
        if not self.is_asked_for:
            dojo.update(context.database, self.repo.id, studied=arrived)

    def _work(self, context: Context) -> None:
        reading = _refine(context)
        tracker = Tracker(context, open_study(context))
        tracker.update()
        recheck_drops(context, tracker.study)
        choices = start_searches(tracker, context.run_id, self.is_asked_for, self.skill)
        started = sum(not choice.held_back for choice in choices)
        headline = (
            f"Queued: {started} search{'es' * (started > 1)} from traces." if started else "No search was started."
        )
        lines = choices_report(choices, tracker.numbers) or nothing_to_mend(self.skill)
        captures = "" if self.skill else start_captures(tracker, self.is_asked_for, self.thread)
        context.say(
            paragraphs(
                f"**{headline}**", lines, captures, reading, "" if self.is_asked_for else "The report comes next."
            )
        )
        if not self.is_asked_for and (self.thread or tracker.study.analysis.sessions):
            held_back = choices_report([choice for choice in choices if choice.held_back], {})
            notes = (
                () if self.thread else (paragraphs("**Left for another day**", held_back) if held_back else "", reading)
            )
            context.jobs.enqueue(Report(repo=self.repo, thread=self.thread, notes=notes), context.run_id)


def _refine(context: Context) -> str:
    """Have a model look for the corrections that the rules miss, and say how that went. Its failure stops nothing."""
    if not context.settings.dojo.refine:
        return ""
    study, earlier = open_study(context), dojo.refinement(context.database, context.repo.id)
    try:
        with open_environment(context) as environment, RunContext(environment, default_tip(context)) as run_context:
            found = refine(run_context, study.sessions, study.skills, study.days, earlier)
    except (BudgetError, InputError, ProviderError, SandboxError) as error:
        # A provider's message can repeat what it was sent.
        is_safe = may_quote(context) or isinstance(error, BudgetError | InputError)
        return f"No model read the new turns. {error.message if is_safe else 'The judge model or its sandbox failed.'}"
    dojo.update(context.database, context.repo.id, refinement=found.model_dump_json())
    turns = count(len(found.kinds.keys() - earlier.kinds.keys()), "new turn")
    return f"A model read {turns} for corrections ({spent(run_context.usage)})." if run_context.usage.tokens else ""


class Report(Task):
    """It is `paid` so that it takes its turn after the searches."""

    kind = "report"
    paid = True

    notes: tuple[str, ...] = ()

    def perform(self, context: Context) -> None:
        send_report(context, self.thread, self.notes)


def send_report(context: Context, thread: int | None, notes: tuple[str, ...] = ()) -> None:
    """Write the report on the job's thread, or else in the standing issue, and send its short form."""
    study, github = open_study(context), context.github
    pulls = ", ".join(f"#{pull.number}" for _, pull in reversed(open_proposals(context, study.ledger)))
    notes = (*notes, f"**Waiting for review:** {pulls}." if pulls else "")
    text = progress_report(study, may_quote(context), Tracker(context, study).numbers, notes)
    if thread:
        context.say(text)
    elif (known := find_issue(github, _ISSUE)) is None or known.state == "open":
        title = known.title if known else "Daily report from agents' traces"
        thread = write_issue(github, known, _ISSUE, title, paragraphs(text, _ABOUT_THE_ISSUE)).number
    if "sent" in context.journal.entries():
        return
    context.journal.write("sent", "")
    link = f"{github.details.web_url}/issues/{thread}" if thread else ""
    for fault in Channels().send(short_report(study, github.details.full_name, link)):
        log.warning("report not sent", error=fault)
