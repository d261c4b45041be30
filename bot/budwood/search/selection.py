"""The best text so far. GEPA would take the highest validation score, but some cases count for more than others."""

import math
from collections.abc import Sequence

from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.search.examples import not_given_away
from budwood.search.sampling import Sample
from budwood.search.scoreboard import Scoreboard

_LEAST_SCORED_SHARE = 0.8


class Selection:
    def __init__(self, start: Version, scores: Scoreboard, sample: Sample, guards: Sequence[Case]) -> None:
        self._start, self._scores, self._sample, self._guards = start, scores, sample, guards
        self.best = start
        self._asked_for = (False, 0.0)

    def pairs(self) -> list[tuple[float, float]]:
        """Give the start's score and the best's on each validation case that both have run."""
        return self._shared(self._start, self.best, self._sample.val)

    def share_cured(self) -> float:
        """Tell how much of what the start lost the best has won back."""
        pairs = self._shared(self._start, self.best, self._all_cases)
        lost = sum(1 - old for old, _ in pairs)
        return sum(new - old for old, new in pairs) / lost if lost else 0

    def consider(self, child: Version, follows_review: bool, adds_examples: bool) -> bool:
        """Tell whether a text that has run the validation cases is the new best.

        It ranks by the review followed, the reported failures fixed, every case that both have run, and then size.
        """
        asked_for = (follows_review, self._scores.gain(self._start, child, self._sample.reported))
        if asked_for < self._asked_for or not self._is_no_worse(child):
            return False
        if asked_for == self._asked_for and not self._leads(child, adds_examples):
            return False
        self.best, self._asked_for = child, asked_for
        return True

    def settle_for(self, candidates: Sequence[Version]) -> None:
        """When none has won, take the one that did best, unless it did worse on a case that a reverted edit broke."""
        scores, start = self._scores, self._start
        guards = [case for case in self._sample.val if case in self._guards]
        ran = [each for each in candidates if self._shared(start, each, self._all_cases)]
        safe = [each for each in ran if not scores.not_run(each, guards) and scores.gain(start, each, guards) >= 0]
        if self.best is start and safe:
            self.best = max(safe, key=lambda each: sum(self._differences(start, each, self._all_cases)))

    @property
    def _all_cases(self) -> list[Case]:
        return [*self._sample.val, *(case for case in self._sample.train if case not in self._sample.val)]

    def _is_no_worse(self, child: Version) -> bool:
        scores, start = self._scores, self._start
        fair = not_given_away(child, self._sample.val)
        scored = len(scores.paired(start, child, fair))
        if not scored or scored < _LEAST_SCORED_SHARE * len(scores.paired(start, start, fair)):
            return False
        guards = [case for case in fair if case in self._guards]
        return scores.gain(start, child, fair) >= 0 and scores.gain(start, child, guards) >= 0

    def _leads(self, child: Version, adds_examples: bool) -> bool:
        differences = self._differences(self.best, child, self._all_cases)
        lead = round(sum(differences), 9)
        if adds_examples:  # Every later request pays for them, so they must lead by more than one standard error.
            return lead > math.hypot(*differences)
        return lead > 0 or (lead == 0 and self.best is not self._start and _size(child) < _size(self.best))

    def _shared(self, before: Version, after: Version, cases: Sequence[Case]) -> list[tuple[float, float]]:
        fair = not_given_away(after, not_given_away(before, cases))
        return self._scores.paired(before, after, self._scores.run_by_both(before, after, fair))

    def _differences(self, before: Version, after: Version, cases: Sequence[Case]) -> list[float]:
        return [new - old for old, new in self._shared(before, after, cases)]


def _size(version: Version) -> int:
    return sum(map(len, version.files.values()))
