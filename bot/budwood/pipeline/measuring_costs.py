"""What it would cost to measure a change: its own cases, its related skills' and the run with no skill."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.config.settings import Settings
from budwood.gates.regression import FEWEST_TESTABLE_CASES
from budwood.harnesses.rules import rules_of
from budwood.pipeline.costs import Cost, Estimator
from budwood.pipeline.kind import kind_of
from budwood.pipeline.measure import CONFIRMING_REPEATS

_SHARE_REPEATED = 0.25
"""A regression case is repeated only when its score falls."""
_MOST_CONFIRMED = 0.15
"""In a small group, a case that seems to have broken is run again. Room is kept for this share of them."""


@dataclass(frozen=True)
class Measuring:
    catalog: Catalog
    entry: Entry
    estimator: Estimator
    _likely: dict[tuple[int, int], list[tuple[Entry, int]]] = field(default_factory=dict)

    def cost(self, cases: Sequence[Case], settings: Settings, at_worst: bool = False) -> Cost:
        """Count both versions. `at_worst`, every regression case is repeated."""
        version, estimator = self.entry.usable_version(), self.estimator
        loaded = rules_of(version.kind).loaded(version, None)
        aimed = [case for case in cases if case.purpose == "target"]
        others = [case for case in cases if case.purpose != "target"]
        repeats = _repeats(settings, bool(aimed), at_worst)
        cost = (estimator.rollouts(loaded, aimed) + estimator.rollouts(loaded, others) * repeats) * 2
        if at_worst and not aimed:
            cost += self._confirming(loaded, others)
        cost += estimator.first_use(loaded, cases) * 2 + self._neighbours(settings, bool(aimed), at_worst)
        if kind_of(version.kind).can_be_absent:
            sample = [case for case in others if case.purpose == "own"][: settings.no_skill_cases]
            cost += estimator.rollouts(version.without_skill(), sample)
        return cost

    def related_usd(self, settings: Settings, has_target: bool) -> float:
        """Give what the related skills are likely to cost."""
        return self._neighbours(settings, has_target, at_worst=False).usd

    def _neighbours(self, settings: Settings, has_target: bool, at_worst: bool) -> Cost:
        version, cost = self.entry.usable_version(), Cost()
        for other, number in self.likely(settings):
            both = rules_of(version.kind).loaded(version, other.usable_version())
            once = self.estimator.rollouts(both, other.cases[:number])
            cost += (once * _repeats(settings, has_target, at_worst) + self.estimator.first_use(both, other.cases)) * 2
            if at_worst and not has_target:
                cost += self._confirming(both, other.cases[:number])
        return cost

    def _confirming(self, version: Version, cases: Sequence[Case]) -> Cost:
        suspects = [case for case in cases if case.critical or len(cases) < FEWEST_TESTABLE_CASES]
        return self.estimator.rollouts(version, suspects) * (2 * CONFIRMING_REPEATS * _MOST_CONFIRMED)

    def likely(self, settings: Settings) -> list[tuple[Entry, int]]:
        key = (settings.max_neighbours, settings.neighbour_cases)
        if key not in self._likely:
            self._likely[key] = kind_of(self.entry.artifact.kind).likely_related(self.catalog, self.entry, settings)
        return self._likely[key]


def _repeats(settings: Settings, has_target: bool, at_worst: bool) -> float:
    if has_target and not at_worst:
        return 1 + (settings.repeats - 1) * _SHARE_REPEATED
    return settings.repeats
