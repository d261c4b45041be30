"""Searches that learn from traces. Each reports on its weakness's issue."""

from dataclasses import replace
from datetime import UTC, datetime

from budwood.analysis.lessons import Lessons
from budwood.base.errors import BudgetError, BudwoodError, InputError
from budwood.base.markdown import code
from budwood.features.dojo.study import Choice
from budwood.models.journal import pin
from budwood.pipeline.evolve import evolve
from budwood.pipeline.request import EvolveRequest
from budwood.reports import run as reports
from budwood_handlers import messages
from budwood_handlers.flows.evolve import require_can_start
from budwood_handlers.flows.proposing import Target, publish
from budwood_handlers.flows.studying import may_quote, open_study
from budwood_handlers.flows.tracker import Tracker
from budwood_handlers.jobs.context import Context
from budwood_handlers.jobs.paid import open_environment
from budwood_handlers.jobs.tasks import Task


def start_searches(tracker: Tracker, occasion: str, is_asked_for: bool = False, skill: str = "") -> list[Choice]:
    """Queue a search for each of the top skills. On one `occasion`, the same evidence is queued once."""
    context, study, least = tracker.context, tracker.study, tracker.context.settings.dojo.min_sessions
    choices = _choose(tracker, is_asked_for, skill)
    for place, choice in enumerate(choices):
        weakness = choice.weakness
        if choice.held_back:
            continue
        if reason := _why_nothing_can_start(context):
            choices[place] = replace(choice, held_back=reason)
        elif (issue := tracker.write(weakness)) is None:
            choices[place] = replace(choice, held_back="another job is opening its issue")
        else:
            task = Improve(repo=context.repo, thread=issue, skill=weakness.subject, is_asked_for=is_asked_for)
            own = [run.id for run in study.ledger.runs if run.issue == issue and run.growth.sessions]
            context.jobs.enqueue(task, [occasion, issue, weakness.since, own, study.untried(weakness) // least])
    return choices


def _choose(tracker: Tracker, is_asked_for: bool, skill: str) -> list[Choice]:
    least = 0 if is_asked_for else tracker.context.settings.dojo.min_sessions
    return tracker.study.choose(tracker.waiting(despite_closing=is_asked_for and bool(skill)), least, skill)


def _why_nothing_can_start(context: Context) -> str:
    try:
        require_can_start(context)
    except (BudgetError, InputError) as error:
        return f"{error.message[:1].lower()}{error.message[1:]}".rstrip(".")
    return ""


class Improve(Task):
    kind = "improve"
    paid = True

    thread: int
    skill: str
    is_asked_for: bool

    def perform(self, context: Context) -> None:
        pinned = pin(context.journal, "lessons", lambda: self._lessons(context))
        if not pinned:
            return
        lessons = Lessons.model_validate_json(pinned)
        base = context.github.details.default_branch
        request = EvolveRequest(
            name=lessons.address or self.skill,
            base=f"refs/heads/{base}",
            issue=self.thread,
            lessons=lessons,
            unattended=not self.is_asked_for,
        )
        with open_environment(context, lambda now: reports.progress(now, datetime.now(UTC))) as environment:
            run = evolve(environment, request)
        publish(context, run, base, Target())

    def _lessons(self, context: Context) -> str:
        """Choose again, since a merge, a pin or another search may have come while this waited its turn."""
        tracker = Tracker(context, open_study(context))
        choice = next(iter(_choose(tracker, self.is_asked_for, self.skill)), None)
        if choice and not choice.held_back:
            return tracker.study.lessons(choice.weakness, may_quote(context)).model_dump_json()
        if self.is_asked_for:
            reason = choice.held_back if choice else "the traces no longer show a weakness that budwood may mend"
            raise InputError(f"There is no search on {code(self.skill)}, since {reason}.")
        return ""

    def fail(self, context: Context, error: BudwoodError) -> None:
        """A refusal that comes every night is one comment, not one a night."""
        if self.is_asked_for or context.has_spoken():
            super().fail(context, error)
        else:
            context.github.comment(self.thread, "refused", messages.ended(error, context.spent()))
