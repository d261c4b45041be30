"""Paired statistics, in which the case is the unit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from budwood.base.numbers import signed

ALPHA = 0.05
_FINEST_GRID, _COARSEST_GRID = 600, 12
_HALVINGS = 24


@dataclass(frozen=True)
class Change:
    """How a quantity moved on the same cases, with a 95% interval for the change."""

    cases: int
    before: float
    after: float
    low: float
    high: float
    p_up: float
    p_down: float

    @property
    def size(self) -> float:
        return round(self.after - self.before, 9)


def paired(values: Sequence[tuple[float, float]], bounded: bool = True) -> Change:
    """Compare (before, after) values. `bounded` ones are scores, from 0 to 1."""
    moves = [round(after - before, 9) for before, after in values]
    low, high = _interval(moves, 1 if bounded else max(map(abs, moves)))
    return Change(
        cases=len(moves),
        before=fmean(before for before, _ in values),
        after=fmean(after for _, after in values),
        low=max(low, -1) if bounded else low,
        high=min(high, 1) if bounded else high,
        p_up=sign_flip(moves),
        p_down=sign_flip([-move for move in moves]),
    )


def sign_flip(moves: Sequence[float]) -> float:
    """Give the exact chance of a total this high if each change were as likely to have gone the other way."""
    import numpy as np

    moves = [move for move in moves if move]
    if not moves:
        return 1.0
    # Sizes are rounded to a grid without regard to sign, so the test stays exact while its cost stays bounded.
    grid = max(_COARSEST_GRID, min(_FINEST_GRID, 20_000_000 // len(moves) ** 2))
    largest = max(map(abs, moves))
    sizes = [max(1, round(abs(move) / largest * grid)) for move in moves]
    unit = math.gcd(*sizes)
    chances = np.zeros(sum(sizes) // unit + 1)
    chances[0] = 1
    for size in sizes:
        chances[size // unit :] += chances[: -(size // unit)].copy()
        chances /= 2
    risen = sum(size for size, move in zip(sizes, moves, strict=True) if move > 0)
    return min(1.0, float(chances[risen // unit :].sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false finding among them stays at the level they are held to."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = highest = min(1.0, max(highest, p_values[index] * (len(p_values) - rank)))
    return adjusted


def alpha_for(attempt: int) -> float:
    """Searches on one held-out set share the 0.05: the first gets half, the next a quarter. Attempt 0 is no search."""
    return float(ALPHA / 2**attempt)


def cases_needed(alpha: float) -> int:
    """Give the fewest cases that can be significant, which they are only if every one of them moves."""
    return math.ceil(-math.log2(alpha))


def lowest_mean(moves: Sequence[float], alpha: float) -> float:
    """Give a one-sided lower bound on the mean of moves that lie from -1 to 1. It needs no case to have moved.

    The moves, and one imagined case that lost everything, get uniformly random weights, and the bound is the `alpha`
    quantile of their mean (Gaffke, 2005). For cases that either stay or lose everything, it is Clopper and Pearson's.
    """
    low, high = -1.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if _chance_below([*moves, -1], middle) <= alpha else (low, middle)
    return low


def _chance_below(values: Sequence[float], level: float) -> float:
    """Give the exact chance that a mean with uniformly random weights is under a level.

    Such weights are exponential waiting times, so this is a race between the values above the level and those below.
    """
    below = [level - value for value in values if value < level]
    # The chance that the values above have all run out while each of those below is the one that is running.
    chances = [1.0] + [0.0] * len(below)
    for above in (value - level for value in values if value > level):
        carried = 0.0
        for at, size in enumerate(below):
            reached = chances[at] + carried
            chances[at], carried = reached * size / (size + above), reached * above / (size + above)
    return sum(chances[: len(below)])


def _interval(moves: list[float], reach: float) -> tuple[float, float]:
    from scipy.special import stdtrit

    # One imagined case each way (Bonett and Price, 2012) keeps a few cases that all agree from looking certain.
    padded = [*moves, reach, -reach]
    margin = float(stdtrit(len(padded) - 1, 0.975)) * stdev(padded) / math.sqrt(len(padded))
    return fmean(padded) - margin, fmean(padded) + margin


def points(change: Change, with_interval: bool = True) -> str:
    size = change.size * 100
    interval = f" ({signed(change.low * 100)} to {signed(change.high * 100)})" if with_interval else ""
    return f"{signed(size, 1 if abs(size) < 5 else 0)} points{interval}"


def drop_ruled_out(change: Change) -> str:
    if change.low >= 0:
        return "any drop is ruled out"
    return (
        f"a drop of more than {math.ceil(-change.low * 100)} points is ruled out"
        if change.low > -1
        else "no drop is ruled out"
    )
