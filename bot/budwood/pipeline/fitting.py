"""Cutting a plan down until the budget covers it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from budwood.config.settings import Settings
from budwood.ledger.record import Sacrifice
from budwood.models.meter import MARGIN

FEWEST_GOAL_CASES = 12
USABLE_SHARE = 1 / MARGIN
"""A plan may take this much of the dollars, since replies may be longer than was thought."""
_SPOT_CHECK_SHARE, _RELATED_SHARE = 0.07, 0.25
"""What related skills may take of the dollars, with a goal and with none."""
_FEWEST_RELATED_CASES = 6
"""With fewer, no rise in effort on the regression cases could be significant."""


@dataclass(frozen=True)
class Size:
    """All that a plan can do less of."""

    settings: Settings
    search_rollouts: int = 0
    goal_cases: int = 0
    gave_up: tuple[Sacrifice, ...] = ()

    def giving_up(self, what: Sacrifice, **settings: int) -> "Size":
        gave_up = tuple(dict.fromkeys([*self.gave_up, what]))
        return replace(self, settings=self.settings.model_copy(update=settings), gave_up=gave_up)


def fitted(size: Size, usd_of: Callable[[Size], float], usd: float, search_steps: list[int]) -> Size:
    """Give the largest size that costs at most `usd`, or else the smallest there is.

    `search_steps` are the smaller numbers of rollouts that a search could do with, largest first.
    """
    for cut in (
        _no_skill,
        _fewer_related,
        _fewer_repeats,
        lambda s: _shorter_search(s, search_steps),
        _fewer_goal_cases,
    ):
        size = _cut_down(size, cut, usd_of, usd)
    return size


def spot_checked(
    size: Size, related_usd: Callable[[Settings, bool], float], budget_usd: float, has_target: bool
) -> Size:
    """Related skills get a bounded share of the budget, unless the settings say how many to measure."""
    if "max_neighbours" in size.settings.model_fields_set:
        return size
    most = budget_usd * (_SPOT_CHECK_SHARE if has_target else _RELATED_SHARE)
    return _cut_down(size, _fewer_related, lambda each: related_usd(each.settings, has_target), most)


def _cut_down(size: Size, cut: Callable[[Size], Iterator[Size]], usd_of: Callable[[Size], float], usd: float) -> Size:
    """Make one sort of cut, as deep as is needed. A cut that saves nothing is not made."""
    cost = usd_of(size)
    for smaller in cut(size):
        if cost <= usd:
            break
        if (lower := usd_of(smaller)) < cost:
            size, cost = smaller, lower
    return size


def _fewer_related(size: Size) -> Iterator[Size]:
    most, cases = size.settings.max_neighbours, size.settings.neighbour_cases
    for number in range(most - 1, 0, -1):
        yield size.giving_up("neighbours", max_neighbours=number)
    while most and cases > _FEWEST_RELATED_CASES:
        cases = max(_FEWEST_RELATED_CASES, cases // 2)
        yield size.giving_up("neighbours", max_neighbours=1, neighbour_cases=cases)
    yield size.giving_up("neighbours", max_neighbours=0)


def _no_skill(size: Size) -> Iterator[Size]:
    yield size.giving_up("no skill", no_skill_cases=0)


def _fewer_repeats(size: Size) -> Iterator[Size]:
    for repeats in range(size.settings.repeats - 1, 0, -1):
        yield size.giving_up("repeats", repeats=repeats)


def _shorter_search(size: Size, steps: list[int]) -> Iterator[Size]:
    for rollouts in steps:
        if rollouts < size.search_rollouts:
            yield replace(size.giving_up("search steps"), search_rollouts=rollouts)


def _fewer_goal_cases(size: Size) -> Iterator[Size]:
    if size.goal_cases > FEWEST_GOAL_CASES:
        yield replace(size.giving_up("target cases"), goal_cases=FEWEST_GOAL_CASES)
