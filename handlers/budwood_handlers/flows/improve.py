"""The dojo's cycle on GitHub, and the runs that it queues. Each reports on its weakness's issue."""

import contextlib
import functools
from collections.abc import Iterable, Iterator

from budwood.analysis.findings import Weakness
from budwood.analysis.lessons import Lessons
from budwood.analysis.readings import Refinement
from budwood.base.errors import BudgetError, BudwoodError, InputError
from budwood.base.markdown import code, paragraphs
from budwood.features.dojo.cycle import Cycle
from budwood.features.dojo.missing_skills import missing_skill_of
from budwood.features.dojo.study import Study
from budwood.features.learn.capture import Lesson
from budwood.features.learn.request import LearnRequest, Material
from budwood.features.learn.run import learn
from budwood.features.reading.run import Read
from budwood.models.journal import pin
from budwood.pipeline.context import RunContext
from budwood.pipeline.evolve import evolve
from budwood.pipeline.request import EvolveRequest
from budwood.reports.field import field_report
from budwood_handlers.flows import authoring
from budwood_handlers.flows.evolve import require_can_start
from budwood_handlers.flows.ours import default_tip
from budwood_handlers.flows.proposing import Target, publish
from budwood_handlers.flows.recheck import Recheck
from budwood_handlers.flows.studying import may_quote, open_study
from budwood_handlers.flows.tracker import Tracker
from budwood_handlers.jobs import messages
from budwood_handlers.jobs.paid import open_environment
from budwood_handlers.jobs.tasks import Context, Task
from budwood_handlers.store import dojo, readings

_FIELD_COMMENT = "field"


class GitHubHost:
    """A cycle on GitHub: traces are in the database, weaknesses are issues, and each run is a job of its own."""

    logins = ()

    def __init__(self, context: Context, occasion: str = "", thread: int | None = None) -> None:
        """On one `occasion`, the same evidence is queued once. `thread` is where a person asked for the cycle."""
        self._context, self._occasion, self._thread = context, occasion or context.run_id, thread
        self.settings, self.may_quote = context.settings, may_quote(context)
        self.tracker = functools.cache(lambda study: Tracker(context, study))

    def study(self) -> Study:
        return open_study(self._context)

    @contextlib.contextmanager
    def open_context(self) -> Iterator[RunContext]:
        with open_environment(self._context) as opened, RunContext(opened, default_tip(self._context)) as run_context:
            yield run_context

    def keep(self, refinement: Refinement) -> None:
        dojo.update(self._context.database, self._context.repo.id, refinement=refinement.model_dump_json())
        readings.keep(self._context.database, self._context.repo.id, refinement.readings)

    def tell_if_unread(self, read: Read, threads: Iterable[int]) -> None:
        """Say where the rules stand in for a model. A thread has one such comment, which is kept up to date."""
        if read.error or read.out_of_budget:
            for thread in threads:
                self._context.github.comment(thread, "unread", read.report(self.may_quote))

    def track(self, study: Study, before_reading: bool = False) -> None:
        self.tracker(study).update(before_reading)
        _recheck_drops(self._context, study)

    def waiting(self, study: Study, is_named: bool) -> dict[str, str]:
        return self.tracker(study).waiting(despite_closing=is_named)

    def search(self, cycle: Cycle, study: Study, weakness: Weakness) -> str:
        context = self._context
        if reason := _why_nothing_can_start(context):
            return reason
        issue = self.tracker(study).write(weakness)
        if issue is None:
            return "another job is opening its issue"
        task = Improve(
            repo=context.repo,
            thread=issue,
            skill=weakness.subject,
            is_asked_for=cycle.is_asked_for,
            weakness=weakness.key,
        )
        own = [run.id for run in study.ledger.runs if run.issue == issue and run.growth.sessions]
        batch = study.untried(weakness) // self.settings.dojo.min_sessions
        context.jobs.enqueue(task, [self._occasion, issue, weakness.since, own, batch])
        return ""

    def capture(self, cycle: Cycle, study: Study, lesson: Lesson) -> None:
        """It reports on the issue about the missing skill. If someone has closed that, no skill is wanted."""
        context, tracker = self._context, self.tracker(study)
        issue = tracker.numbers.get(missing_skill_of(study, lesson))
        if issue is None or issue in tracker.open_issues:
            thread = issue or self._thread
            task = Capture(repo=context.repo, thread=thread, lesson=lesson.key, is_asked_for=cycle.is_asked_for)
            context.jobs.enqueue(task, [context.run_id, lesson.key])


def _recheck_drops(context: Context, study: Study) -> None:
    """Start one recheck for a merge. The comment comes last, and is the record that it was started."""
    for observed in study.observed:
        pull = observed.merge.pull
        if not (pull and observed.is_current and observed.comparison.dropped):
            continue
        if context.github.find_comment(pull, _FIELD_COMMENT) is None:
            context.jobs.enqueue(Recheck(repo=context.repo, thread=pull, cause="field"), [pull, "field"])
            started = "This has started a recheck on the skill's cases, which reverts the change only if it fails."
            context.github.comment(pull, _FIELD_COMMENT, paragraphs(field_report(observed.comparison), started))


def _why_nothing_can_start(context: Context) -> str:
    try:
        require_can_start(context)
    except (BudgetError, InputError) as error:
        return f"it could not start. {error.message.rstrip('.')}"
    return ""


class Improve(Task):
    kind = "improve"
    paid = True

    thread: int
    skill: str
    is_asked_for: bool
    weakness: str = ""
    """Its key, since a skill can have several."""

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
        with open_environment(context, shows_progress=True) as environment:
            run = evolve(environment, request)
        publish(context, run, base, Target())

    def _lessons(self, context: Context) -> str:
        """Choose again, since a merge, a pin or another search may have come while this waited its turn."""
        cycle, study = Cycle(GitHubHost(context), self.is_asked_for, self.skill), open_study(context)
        choice = next((each for each in cycle.choose(study) if self.weakness in ("", each.weakness.key)), None)
        if choice and not choice.held_back:
            return cycle.evidence(study, choice.weakness).model_dump_json()
        if self.is_asked_for:
            reason = choice.held_back if choice else "the traces no longer show a weakness that budwood may fix"
            raise InputError(f"There is no search on {code(self.skill)}, since {reason}.")
        return ""

    def fail(self, context: Context, error: BudwoodError) -> None:
        """A refusal that comes every night is one comment, not one a night."""
        if self.is_asked_for or context.has_spoken():
            super().fail(context, error)
        else:
            context.github.comment(self.thread, "refused", messages.ended(error, context.spent()))


class Capture(Task):
    """It names its lesson by key, so that no text from a trace waits in the queue."""

    kind = "capture"
    paid = True

    lesson: str
    is_asked_for: bool

    def perform(self, context: Context) -> None:
        if found := pin(context.journal, "lesson", lambda: self._lesson(context)):
            material = Material(lesson=Lesson.model_validate_json(found))
            request = LearnRequest(material, context.github.details.default_ref, self.thread, not self.is_asked_for)
            with open_environment(context, shows_progress=True) as environment:
                run = learn(environment, request)
            authoring.publish(context, run)

    def _lesson(self, context: Context) -> str:
        lesson = Cycle(GitHubHost(context)).lesson(open_study(context), self.lesson)
        return lesson.model_dump_json() if lesson else ""
