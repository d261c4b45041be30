"""Which cases a search runs: those that choose among candidates, and those that show what to fix."""

import random
from collections import defaultdict
from collections.abc import Sequence

from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.search.examples import not_given_away
from budwood.search.moves import moves_of
from budwood.search.scoreboard import Attempted, Scoreboard
from budwood.search.terms import LEAST_VALIDATION_CASES, MINIBATCH_CASES, Terms

_PASSES_SHOWN = 3
_REPORTED = {"issue": 0, "trace": 1}
"""The origins of cases that went wrong for a person, in the order in which they are attended to."""


class Sample:
    def __init__(self, job: Terms, start: Version, scores: Scoreboard) -> None:
        self._job, self._start, self._scores, self._moves = job, start, scores, moves_of(start.kind)
        self._shuffler = random.Random(job.seed)
        shuffled = self._shuffler.sample(job.train, len(job.train))
        self.train = sorted(shuffled, key=lambda case: _REPORTED.get(case.origin, 2))
        self.val: list[Case] = []
        self.reported: list[Case] = []
        """The cases from an issue or a trace that the start fails. Every minibatch contains them."""
        self.width = self._at_once(job.rollouts)
        """How many cases are worth starting together."""
        self._shown: defaultdict[str, list[Case]] = defaultdict(list)

    def lay_out(self) -> None:
        """Run the start, to learn what a rollout costs and so how many cases the budget has room for."""
        job, start = self._job, self._start
        if job.target:
            self.val, self.width = list(self.train), len(self.train)
            self._scores.outcomes(start, self.val)
            self.reported = [case for case, _ in self._scores.failures(start, self.val) if case.origin in _REPORTED]
            return
        choosers = self._shuffler.sample(job.val, len(job.val))
        if len(choosers) < LEAST_VALIDATION_CASES:
            choosers += self.train
        self._scores.outcomes(start, choosers[:LEAST_VALIDATION_CASES])
        rollouts = int(min(job.rollouts, self._scores.rollouts_in_tokens(start) + LEAST_VALIDATION_CASES))
        self.width = self._at_once(rollouts)
        self.val = choosers[: max(LEAST_VALIDATION_CASES, rollouts // 5)]
        self.val += [case for case in job.guards[: len(self.val)] if case not in self.val]
        is_scored = bool(self._scores.paired(start, start, self.val))
        self.train = self._moves.focus(start, self.train, lambda cases: self.fixable(start, cases), rollouts)
        suspects = [case for case in self.train if case.origin in _REPORTED]
        failures = self._scores.failures(start, suspects[: max(MINIBATCH_CASES, rollouts // 10)])
        self.reported = [case for case, _ in failures[: MINIBATCH_CASES - 1]]
        if is_scored and not self.fixable(start, self.val + self.reported):
            # A few validation cases may all pass by luck. No edit could then win, so training failures join them.
            self.val += [case for case, _ in self.fixable(start, self.train[: max(MINIBATCH_CASES, rollouts // 5)])]

    def fixable(self, version: Version, cases: Sequence[Case]) -> list[Attempted]:
        """A counter case that the start fails too is none of the request's business."""
        failures = [each for each in self._scores.failures(version, cases) if self._moves.can_fix(version, each)]
        counters = [case for case, _ in failures if case.purpose == "counter"]
        unrelated = [case for case in counters if self._scores.gain(self._start, version, [case]) >= 0]
        return [each for each in failures if each.case not in unrelated]

    def minibatch(self, parent: Version) -> list[Attempted]:
        """Give failures to work on. More training cases are run only once the known ones have had their turn."""
        if self._job.mandate == "only that edit":
            return []
        if self._job.target:
            return self.fixable(parent, self.train)
        shown = self._shown[parent.hash]
        others = [case for case in not_given_away(parent, self.train) if case not in self.reported]
        reported = self.fixable(parent, self.reported)
        room = MINIBATCH_CASES - len(self.reported)
        while True:
            known = self.fixable(parent, self._scores.already_run(parent, others))
            fresh = [failure for failure in known if failure.case not in shown]
            more = self._scores.not_run(parent, others)[: self.width - len(self.reported)]
            if fresh or not more or (not self._scores.can_afford(more + self.val) and (known or reported)):
                break
            self._scores.outcomes(parent, more)
            if reported:
                others = self._scores.already_run(parent, others)
        if not fresh:
            shown.clear()
        batch = (fresh or known)[:room]
        shown += [case for case, _ in batch]
        self._move_back(shown)
        return reported + batch

    def passes(self, parent: Version) -> list[Attempted]:
        """Give a few training cases that pass, to show what must keep working. Counter cases come first."""
        passed = self._scores.passes(parent, not_given_away(parent, self.train))
        counters = [each for each in passed if each.case.purpose == "counter"][: _PASSES_SHOWN - 1]
        return [*counters, *(each for each in passed if each not in counters)][:_PASSES_SHOWN]

    def _move_back(self, cases: list[Case]) -> None:
        """The next parent begins with other cases."""
        self.train = sorted(self.train, key=cases.__contains__)

    def _at_once(self, rollouts: int) -> int:
        return max(MINIBATCH_CASES, min(self._job.harness.concurrency, rollouts // 10))
