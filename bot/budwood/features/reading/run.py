"""Reading the sessions that no model has read yet, the most promising first, within a share of a run's budget."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import NamedTuple

from budwood.analysis.analyze import analyze
from budwood.analysis.findings import KnownSkill
from budwood.analysis.readings import Refinement, SessionReading, follow_ups, is_worth_reading
from budwood.analysis.review import Review
from budwood.base.errors import BudgetError, BudwoodError, InputError, ProviderError, SandboxError
from budwood.base.markdown import count
from budwood.base.values import digest
from budwood.casegen.allowance import Allowance
from budwood.features.reading.checking import extended
from budwood.features.reading.grouping import Grouped, GroupsForm, Sorting, covered_gaps, gaps_job
from budwood.features.reading.reader import Answers, ReadJob
from budwood.features.reading.windows import Window, size_of, windows_of
from budwood.models.budget import Usage, spent
from budwood.models.journal import pin
from budwood.pipeline.context import RunContext
from budwood.traces.redaction import Redactor
from budwood.traces.session import Session

BUDGET_SHARE = 0.5

_CHARACTERS_A_TOKEN = 4
_ROUNDS_A_JOB = 4
_LEAST_REPLY_TOKENS = 2000


class UnfitModelError(ProviderError):
    """The model cannot fill in the forms. The message is budwood's own, so it quotes no trace."""


@dataclass
class Read:
    """How a reading went. `refinement` holds all that is now known, even after an error."""

    refinement: Refinement
    sessions: int = 0
    usage: Usage = field(default_factory=Usage)
    error: BudwoodError | None = None
    out_of_budget: bool = False

    def report(self, quote: bool) -> str:
        lines = [f"A model read {count(self.sessions, 'new session')} ({spent(self.usage)})."] if self.sessions else []
        if self.out_of_budget:
            lines.append(f"The rest wait for the next reading, since one may use {BUDGET_SHARE:.0%} of a run's budget.")
        if error := self.error:
            # A provider's message can repeat what it was sent.
            is_safe = quote or isinstance(error, BudgetError | InputError | UnfitModelError)
            lines.append("The reading stopped early." if self.sessions else "No model read the new sessions.")
            lines.append(error.message if is_safe else "The judge model or its sandbox failed.")
            lines.append("The rules judged what was not read.")
        return " ".join(lines)


class _Unread(NamedTuple):
    promise: tuple[bool, ...]
    at: float
    id: str
    characters: int


@dataclass(frozen=True)
class Reader:
    open_context: Callable[[], AbstractContextManager[RunContext]]
    keep: Callable[[Refinement], None]
    """It is called after each job, so that nothing which was paid for is lost."""
    logins: Sequence[str] = ()

    def read(self, sessions: Callable[[], Iterable[Session]], skills: Sequence[KnownSkill], known: Refinement) -> Read:
        """With nothing new, no model is set up. A failure is part of the result, since the rules can go on."""
        read, unread = Read(known), _unread(sessions(), known)
        if not unread and not Sorting(known).new:
            return read
        try:
            with self.open_context() as context:
                try:
                    self._read(context, read, _affordable(context, read, unread, sessions()))
                    self._group(context, read, skills)
                    if skills and not read.error:
                        self._judge_gaps(context, read, sessions(), skills)
                finally:
                    read.usage = context.usage
        except (BudgetError, InputError, ProviderError, SandboxError) as error:
            read.error = error
        return read

    def _read(self, context: RunContext, read: Read, sessions: Sequence[Session]) -> None:
        concurrency = context.broker.concurrency
        if context.broker.models["judge"].room.reply < _LEAST_REPLY_TOKENS:
            raise UnfitModelError("The judge model's replies are too short to tell of a whole session.")
        for first in range(0, len(sessions), _ROUNDS_A_JOB * concurrency):
            batch = sessions[first : first + _ROUNDS_A_JOB * concurrency]
            windows = [(session, window) for session in batch for window in self._windows(session, read.refinement)]
            shown = tuple(window for _, window in windows)
            job = ReadJob(windows=shown, allowance=_left(context, shown), concurrency=concurrency)
            answers = context.perform(job, Answers, "reading sessions")
            if newly_read := _take_in(read, windows, answers):
                read.sessions += newly_read
                self.keep(read.refinement)
            if answers.out_of_budget:
                read.out_of_budget = True
                return
            if not newly_read:
                read.error = UnfitModelError("The judge model gave no usable answer.", "Choose a larger one.")
                return

    def _windows(self, session: Session, refinement: Refinement) -> Iterable[Window]:
        earlier = refinement.of(session)
        return windows_of(session, earlier.steps if earlier else 0, Redactor(session, self.logins).text)

    def _group(self, context: RunContext, read: Read, skills: Sequence[KnownSkill]) -> None:
        while (sorting := Sorting(read.refinement)).new:
            form: GroupsForm | None = GroupsForm(groups=[])
            if sorting.needs_a_model:
                form = context.perform(sorting.job(skills), Grouped, "grouping episodes by cause").form
            if form is None:
                raise UnfitModelError("The judge model gave no usable answer when it was asked to group the causes.")
            read.refinement = sorting.sorted_by(form)
            self.keep(read.refinement)

    def _judge_gaps(
        self, context: RunContext, read: Read, sessions: Iterable[Session], skills: Sequence[KnownSkill]
    ) -> None:
        afresh = read.refinement.model_copy(update={"covered": {}})
        gaps = [gap for gap in analyze(sessions, skills, refinement=afresh).gaps if not gap.group]
        if gaps and (form := context.perform(gaps_job(gaps, skills), Grouped, "looking for missing skills").form):
            read.refinement = afresh.model_copy(update={"covered": covered_gaps(gaps, form)})
            self.keep(read.refinement)


def is_behind(sessions: Iterable[Session], known: Refinement) -> bool:
    """Say whether a reading would have anything to do."""
    return any(_is_unread(session, known) for session in sessions) or bool(Sorting(known).new)


def _is_unread(session: Session, known: Refinement) -> bool:
    reading = known.of(session)
    return is_worth_reading(session) and not (reading and reading.length >= session.length)


def _unread(sessions: Iterable[Session], known: Refinement) -> list[_Unread]:
    found = []
    for session in sessions:
        if _is_unread(session, known):
            reading = known.of(session)
            at, size = session.ended_at or session.started_at or 0, size_of(session, reading.steps if reading else 0)
            found.append(_Unread(_promise(session), at, session.id, size))
    return sorted(found, reverse=True)


def _promise(session: Session) -> tuple[bool, ...]:
    """That the user spoke again counts for the most, and shows in any language."""
    review = Review(session)
    has_trouble = bool(review.corrections or any(call.status in ("failed", "rejected") for call in review.calls))
    return bool(follow_ups(session)), bool(review.uses), has_trouble


def _affordable(
    context: RunContext, read: Read, unread: Sequence[_Unread], sessions: Iterable[Session]
) -> list[Session]:
    """Hold in memory only the sessions that the allowance could reach."""
    room, places = context.budget.tokens * BUDGET_SHARE * _CHARACTERS_A_TOKEN, dict[str, int]()
    for each in unread:
        if room <= 0:
            read.out_of_budget = True
            break
        places[each.id] = len(places)
        room -= each.characters
    chosen = {session.id: session for session in sessions if session.id in places}
    return sorted(chosen.values(), key=lambda session: places[session.id])


def _left(context: RunContext, windows: Sequence[Window]) -> Allowance:
    """It is pinned, so that a job which is begun again is the same job, and pays for no call twice."""
    whole, used = Allowance.share_of(context.budget, BUDGET_SHARE, context.broker.concurrency), context.usage
    left = whole.model_copy(update={"tokens": whole.tokens - used.tokens, "dollars": whole.dollars - (used.usd or 0)})
    name = f"allowance:{digest([window.text for window in windows])}"
    return Allowance.model_validate_json(pin(context.environment.journal, name, left.model_dump_json))


def _take_in(read: Read, windows: Sequence[tuple[Session, Window]], answers: Answers) -> int:
    """Count the sessions whose readings grew. A reading ends at its first window that has no usable answer."""
    grown: dict[str, SessionReading] = {}
    stopped = set()
    for (session, window), form in zip(windows, answers.forms, strict=False):
        earlier = grown.get(session.id) or read.refinement.of(session)
        reading = extended(earlier, session, window, form) if form and session.id not in stopped else None
        if reading:
            grown[session.id] = reading
        else:
            stopped.add(session.id)
    read.refinement = read.refinement.model_copy(update={"readings": read.refinement.readings | grown})
    return len(grown)
