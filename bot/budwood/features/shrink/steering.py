"""Trying the changes on cases that give no verdict, to find those that must be put back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from budwood.base.errors import ProviderError
from budwood.base.markdown import code
from budwood.cases.model import Case
from budwood.features.shrink.forecast import SECOND_LOOK_REPEATS
from budwood.gates.comparison import MOST_UNSCORED
from budwood.gates.shrink import PutBack
from budwood.pipeline.measure import Repeats, Runner


@dataclass(frozen=True)
class Steered:
    put_back: dict[int, PutBack]
    witnesses: dict[int, Case]
    """For each other passage, a case of its that the old text passed."""


def steer(cases: Mapping[int, Sequence[Case]], run: Runner, rollouts: int) -> Steered:
    """`cases` are by the number of their passage. A fall is taken for noise only if fresh runs do not show it."""
    every = [case for some in cases.values() for case in some]
    first = dict(zip((case.key for case in every), run(every, 1, "trying a shorter"), strict=True))
    scored = {key: sides for key, sides in first.items() if _move(*sides) is not None}
    if (missed := len(every) - len(scored)) > MOST_UNSCORED * len(every):
        cause = next(each.feedback for old, new in first.values() for each in (*old, *new) if each.score is None)
        raise ProviderError(
            f"{missed} of {len(every)} cases could not be scored: {code(cause, 300)}.",
            "Check the provider, then try again.",
        )
    fallen = [case for case in every if case.key in scored and (_move(*scored[case.key]) or 0) < 0]
    again = fallen[: max(0, rollouts - 2 * len(every)) // (2 * SECOND_LOOK_REPEATS)]
    second = run(again, SECOND_LOOK_REPEATS, "looking again at what fell in") if again else []
    moves = {case.key: _move(*sides) for case, sides in zip(again, second, strict=True)}
    worse = {case.key for case in fallen if (move := moves.get(case.key)) is None or move < 0}
    found = Steered({}, {})
    for number, some in cases.items():
        passed = [case for case in some if case.key in scored and scored[case.key][0][0].score == 1]
        if any(case.key in worse for case in some):
            found.put_back[number] = "worse"
        elif not passed:
            found.put_back[number] = "untested"
        else:
            found.witnesses[number] = min(passed, key=lambda case: case in fallen)
    return found


def _move(before: Repeats, after: Repeats) -> float | None:
    old, new = ([outcome.score for outcome in side if outcome.score is not None] for side in (before, after))
    return round(fmean(new) - fmean(old), 9) if old and new else None
