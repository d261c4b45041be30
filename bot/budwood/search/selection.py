"""The best text so far: racing a challenger against it, and taking out the parts that it does as well without."""

import contextlib
import math
from collections.abc import Callable, Collection, Sequence
from itertools import chain, zip_longest
from statistics import fmean

from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.models.calls import OutOfBudget
from budwood.search.examples import not_given_away
from budwood.search.hunks import Hunk, hunks_of, with_hunks
from budwood.search.sampling import Sample
from budwood.search.scoreboard import Scoreboard

_BATCH_CASES = 8
_LEAST_SCORED_SHARE = 0.8
_MOST_PRUNING_CASES = 8


class Selection:
    def __init__(
        self,
        start: Version,
        scores: Scoreboard,
        sample: Sample,
        guards: Sequence[Case],
        adds_examples: Callable[[Version], bool],
    ) -> None:
        self._start, self._scores, self._sample, self._guards = start, scores, sample, guards
        self._adds_examples = adds_examples
        self.best = start
        self._rank = (False, 0.0, 0.0)

    def pairs(self) -> list[tuple[float, float]]:
        """Give the start's score and the best's on each validation case that both have run."""
        cases = self._scores.already_run(self._start, not_given_away(self.best, self._sample.val))
        return self._scores.paired(self._start, self.best, self._scores.already_run(self.best, cases))

    def line_up(self, child: Version) -> list[Case]:
        """Order the cases that a child has yet to run, so that half of each batch are ones that the best fails."""
        groups = (self._scores.not_run(child, group) for group in self._groups(child))
        return [case for case in chain.from_iterable(zip_longest(*groups)) if case]

    def run(self, child: Version, follows_review: bool) -> bool:
        """Tell whether the child finished. One that does more of what a person asked for is not dropped early."""
        asked_for = (follows_review, self._scores.gain(self._start, child, self._sample.reported))
        if asked_for < self._rank[:2]:
            return False
        while waiting := self.line_up(child):
            if asked_for == self._rank[:2] and self._is_beaten(child):
                return False
            self._scores.outcomes(child, waiting[: max(_BATCH_CASES, self._sample.width)])
        self.judge(child, follows_review)
        return True

    def judge(self, child: Version, follows_review: bool) -> None:
        """Rank by review followed, reported failures fixed, validation and then size. None may be worse."""
        scores, start, reported = self._scores, self._start, self._sample.reported
        fair = not_given_away(child, self._sample.val)
        ran, guards = scores.already_run(child, fair), [case for case in fair if case in self._guards]
        is_cut_short = len(ran) < len(fair)
        if scores.not_run(child, guards + reported) or (is_cut_short and len(ran) < _BATCH_CASES):
            return
        scored, gain = len(scores.paired(start, child, ran)), scores.gain(start, child, ran)
        if not scored or scored < _LEAST_SCORED_SHARE * len(scores.paired(start, start, ran)):
            return
        if gain < 0 or scores.gain(start, child, guards) < 0 or (is_cut_short and self._lead(child) <= 0):
            return
        rank = (follows_review, scores.gain(start, child, reported), gain)
        if rank[:2] == self._rank[:2] and self._adds_examples(child) and not self._leads_clearly(child):
            return
        if rank > self._rank or (rank == self._rank and self._wins_tie(child)):
            self.best, self._rank = child, rank

    def settle_for(self, candidates: Sequence[Version]) -> None:
        """When none has won, take the one that did best, unless it did worse on a case that a reverted edit broke."""
        scores, start, val = self._scores, self._start, self._sample.val
        guards = [case for case in val if case in self._guards]
        ran = [each for each in candidates if not scores.not_run(each, val) and scores.paired(start, each, val)]
        safe = [each for each in ran if scores.gain(start, each, guards) >= 0]
        if self.best is start and safe:
            self.best = max(safe, key=lambda each: scores.gain(start, each, val))

    def _groups(self, child: Version) -> tuple[list[Case], list[Case]]:
        """Split the cases that count for a child into those that the best fails, and the rest."""
        fair = not_given_away(child, self._sample.val)
        failed = [case for case, _ in self._scores.failures(self.best, self._scores.already_run(self.best, fair))]
        return failed, [case for case in fair if case not in failed]

    def _lead(self, child: Version) -> float:
        """Estimate the lead over the best on all the cases. A batch oversamples failures, so each group is weighed."""
        lead = 0.0
        for group in self._groups(child):
            both = self._scores.already_run(child, self._scores.already_run(self.best, group))
            if pairs := self._scores.paired(self.best, child, both):
                lead += len(group) * fmean(new - old for old, new in pairs)
        return round(lead, 9)

    def _differences(self, child: Version) -> list[float]:
        ran = self._scores.already_run(child, not_given_away(child, self._sample.val))
        return [
            new - old for old, new in self._scores.paired(self.best, child, self._scores.already_run(self.best, ran))
        ]

    def _leads_clearly(self, child: Version) -> bool:
        """Every later request pays for examples, so they must lead by more than one standard error."""
        differences = self._differences(child)
        return sum(differences) > math.hypot(*differences)

    def _is_beaten(self, child: Version) -> bool:
        """Other examples are free to make. A good patch may not come again, so it stays while it wins more cases."""
        if len(self._scores.already_run(child, self._sample.val)) < _BATCH_CASES:
            return False
        if not self._adds_examples(child) and round(sum(self._differences(child)), 9) > 0:
            return False
        lead, can_still_gain = self._lead(child), self._scores.not_run(child, self._groups(child)[0])
        return lead < 0 or (lead == 0 and not can_still_gain and not self._wins_tie(child))

    def _wins_tie(self, child: Version) -> bool:
        return self.best is not self._start and _size(child) < _size(self.best)


def _size(version: Version) -> int:
    return sum(map(len, version.files.values()))


def prune(
    start: Version,
    best: Version,
    cases: Sequence[Case],
    corrections: Collection[Hunk],
    scores: Scoreboard,
    is_allowed: Callable[[Version], bool],
) -> Version:
    """Try the edit without each part, smallest first, on the cases that it won and on the counter cases.

    With no case won there is nothing to tell the parts apart by. A part that the budget leaves untried stays.
    """
    kept = hunks_of(start, best)
    # An agent can work round a script that is broken or wrongly described, and so hide that a part was needed.
    if any(hunk.path != start.main and hunk.path.endswith(".py") for hunk in kept):
        return best
    ran = scores.already_run(best, scores.already_run(start, list({case.key: case for case in cases}.values())))
    won = [case for case in ran if scores.gain(start, best, [case]) > 0][:_MOST_PRUNING_CASES]
    deciding = won + [case for case in ran if case.purpose == "counter" and case not in won]
    doubtful = sorted((hunk for hunk in kept if hunk not in corrections), key=lambda hunk: len("".join(hunk.new)))
    with contextlib.suppress(OutOfBudget):
        for hunk in doubtful if won else ():
            rest = [other for other in kept if other != hunk]
            smaller = with_hunks(start, rest)
            # Corrections alone would leave the text agreeing with a rule that it no longer states.
            if not set(rest) - set(corrections) or not is_allowed(smaller):
                continue
            pairs = scores.paired(best, smaller, deciding)
            if len(pairs) == len(deciding) and all(new >= old for old, new in pairs):
                kept = rest
    return with_hunks(start, kept)
