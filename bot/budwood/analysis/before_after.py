"""How a skill did in the field before and after a change. This is observed: users, tasks and models change too."""

import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from budwood.analysis.review import Review
from budwood.base.values import Value
from budwood.traces.session import Session


class Estimate(Value):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


class Period(Value):
    """`sessions` leaves out those that met only setup problems. The estimates are None when there are no sessions."""

    sessions: int
    succeeded: int
    corrections: int
    success: Estimate | None
    corrections_per_session: Estimate | None


class FieldComparison(Value):
    """A change is after minus before. `dropped` means that one of them is worse across its whole interval."""

    skill: str
    at: float
    before: Period
    after: Period
    success_change: Estimate | None
    corrections_change: Estimate | None
    dropped: bool
    undated_sessions: int


class Visit(NamedTuple):
    """A skill's part in a session. `at` is when it first loaded."""

    skill: str
    at: float | None
    succeeded: bool
    corrections: int


def visits_in(sessions: Iterable[Session], skills: Container[str]) -> Iterator[Visit]:
    """Leave out those that met only setup problems."""
    for session in sessions:
        if any(name in skills for name in session.skills):
            for name, use in Review(session).uses.items():
                if name in skills and not use.blocked:
                    yield Visit(name, use.at, not use.troubles, use.corrections)


def compare_around(skill: str, visits: Iterable[Visit], at: float) -> FieldComparison:
    """Split a skill's visits by whether they began before `at`, in epoch seconds."""
    sides: tuple[Counter[tuple[bool, int]], ...] = (Counter(), Counter())
    undated = 0
    for visit in visits:
        if visit.at is None:
            undated += 1
        else:
            side = sides[1] if visit.at >= at else sides[0]
            side[visit.succeeded, visit.corrections] += 1
    before, after = map(_period, sides)
    success = _change(before.success, after.success)
    corrections = _change(before.corrections_per_session, after.corrections_per_session)
    return FieldComparison(
        skill=skill,
        at=at,
        before=before,
        after=after,
        success_change=success,
        corrections_change=corrections,
        dropped=bool((success and success.high < 0) or (corrections and corrections.low > 0)),
        undated_sessions=undated,
    )


def _period(outcomes: Counter[tuple[bool, int]]) -> Period:
    sessions = outcomes.total()
    if not sessions:
        return Period(sessions=0, succeeded=0, corrections=0, success=None, corrections_per_session=None)
    # SciPy takes a second and tens of megabytes to import, which a plain analysis should not pay.
    from scipy import stats

    succeeded = sum(times for (clean, _), times in outcomes.items() if clean)
    corrections = sum(count * times for (_, count), times in outcomes.items())
    low, high = stats.binomtest(succeeded, sessions).proportion_ci(method="wilson")
    mean = corrections / sessions
    variance = sum(times * (count - mean) ** 2 for (_, count), times in outcomes.items()) / max(sessions - 1, 1)
    # Corrections come in bursts, so the exact Poisson interval is widened by how far they exceed its variance.
    burst = max(1.0, variance / mean) if corrections else 1.0
    fewest = stats.gamma.ppf(0.025, corrections / burst) * burst if corrections else 0.0
    most = stats.gamma.ppf(0.975, corrections / burst + 1) * burst
    return Period(
        sessions=sessions,
        succeeded=succeeded,
        corrections=corrections,
        success=Estimate(value=succeeded / sessions, low=low, high=high),
        corrections_per_session=Estimate(value=mean, low=fewest / sessions, high=most / sessions),
    )


def _change(before: Estimate | None, after: Estimate | None) -> Estimate | None:
    """Combine two intervals into one for the difference, by Newcombe's square-and-add method."""
    if before is None or after is None:
        return None
    value = after.value - before.value
    return Estimate(
        value=value,
        low=value - math.hypot(after.value - after.low, before.high - before.value),
        high=value + math.hypot(after.high - after.value, before.value - before.low),
    )
