"""When the dojo works: as traces arrive, and once a day. A night with no new traces fetches nothing."""

from datetime import datetime

import structlog

from budwood.base.markdown import count, paragraphs
from budwood.features.dojo.cycle import Cycle, Outcome
from budwood.features.dojo.report import choices_report, nothing_to_fix, progress_report, short_report
from budwood.features.dojo.schedule import due_day
from budwood_handlers.flows.dashboard import RefreshDashboard
from budwood_handlers.flows.improve import GitHubHost
from budwood_handlers.flows.ours import open_proposals
from budwood_handlers.flows.studying import NOT_QUOTABLE, last_arrival, may_quote, open_study, waits_for_a_reading
from budwood_handlers.flows.tracker import Tracker
from budwood_handlers.github.issues import find_issue, write_issue
from budwood_handlers.jobs.tasks import Context, Task, every
from budwood_handlers.notify import Channels
from budwood_handlers.store import dojo

_ISSUE = "dojo"
_ABOUT_THE_ISSUE = (
    "Each daily run rewrites this text. Close the issue to stop that, or set `dojo.auto: false` to stop the runs. "
    "Comment `/dojo history` for the learning curve."
)

log = structlog.get_logger()


class Watch(Task):
    """After traces arrive: issues, a recheck where a merged change does worse, and searches if they are allowed."""

    kind = "watch"

    def perform(self, context: Context) -> None:
        arrived, standing = last_arrival(context), dojo.find(context.database, self.repo.id)
        if arrived <= (standing.watched if standing else 0):
            return  # An earlier job has seen a whole burst of uploads.
        host = GitHubHost(context, occasion="upload")
        study = host.study()
        is_unread, settings = waits_for_a_reading(context, study), context.settings.dojo
        host.track(study, before_reading=is_unread and (settings.auto or settings.run_on_upload))
        context.jobs.enqueue(RefreshDashboard(repo=self.repo), context.run_id)
        if settings.run_on_upload and is_unread:
            context.jobs.enqueue(ReadAndSearch(repo=self.repo), context.run_id)
        elif settings.run_on_upload:
            Cycle(host).start_searches(study)
        dojo.update(context.database, self.repo.id, watched=arrived)


class ReadAndSearch(Task):
    """The part of `Watch` that costs money, and so takes its turn."""

    kind = "read-and-search"
    paid = True

    def perform(self, context: Context) -> None:
        cycle = Cycle(host := GitHubHost(context, occasion="upload"))
        read = cycle.read()
        study = host.study()
        host.track(study)
        choices, tracker = cycle.start_searches(study), host.tracker(study)
        issues = (tracker.numbers.get(choice.weakness.key) for choice in choices)
        host.tell_if_unread(read, [number for number in issues if number and number in tracker.open_issues])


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
        host = GitHubHost(context, thread=self.thread)
        outcome = Cycle(host, self.is_asked_for, self.skill).run()
        review = outcome.read.report(host.may_quote)
        lines = choices_report(outcome.choices, host.tracker(outcome.study).numbers) or nothing_to_fix(self.skill)
        ending = "" if self.is_asked_for else "The report comes next."
        context.say(paragraphs(f"**{_headline(outcome)}**", lines, _captures(outcome), review, ending))
        if self.is_asked_for or not (self.thread or outcome.study.analysis.sessions):
            return
        left = paragraphs("**Left for another day**", choices_report(outcome.skipped, {})) if outcome.skipped else ""
        notes = () if self.thread else (left, review)
        context.jobs.enqueue(Report(repo=self.repo, thread=self.thread, notes=notes), context.run_id)


def _headline(outcome: Outcome) -> str:
    started = len(outcome.choices) - len(outcome.skipped)
    if not started:
        return "No search was started."
    return f"Queued: {started} {'search' if started == 1 else 'searches'} from traces."


def _captures(outcome: Outcome) -> str:
    if outcome.unquotable:
        return f"No skill was made from {count(outcome.unquotable, 'verified procedure')}. {NOT_QUOTABLE}"
    if outcome.captured:
        return f"Learning from {count(outcome.captured, 'verified procedure')}, each in a run of its own."
    return ""


class Report(Task):
    """It is `paid` so that it takes its turn after the searches."""

    kind = "report"
    paid = True

    notes: tuple[str, ...] = ()
    reads_first: bool = False

    def perform(self, context: Context) -> None:
        host = GitHubHost(context)
        read = Cycle(host).read().report(host.may_quote) if self.reads_first else ""
        send_report(context, self.thread, (*self.notes, read))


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
