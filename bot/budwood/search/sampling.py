"""Which cases a search runs: those that choose among candidates, and those that show what to fix."""

import random
from collections.abc import Sequence

from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.search.moves import moves_of
from budwood.search.scoreboard import Attempted, Scoreboard
from budwood.search.terms import LEAST_VALIDATION_CASES, Terms, minibatch_size, validation_size

_REPORTED = {"issue": 0, "trace": 1}
"""The origins of cases that went wrong for a person, in the order in which they are attended to."""
_LONG_REPLY_TOKENS = 4000


class Sample:
    """It is GEPA's batch sampler. A minibatch is wide, so that one edit can cure every cause of failure."""

    def __init__(self, job: Terms, start: Version, scores: Scoreboard) -> None:
        self._job, self._start, self._scores, self._moves = job, start, scores, moves_of(start.kind)
        self._shuffler = random.Random(job.seed)
        self.train = sorted(
            self._shuffler.sample(job.train, len(job.train)),
            key=lambda case: (_REPORTED.get(case.origin, 2), not self._moves.concerns(start, case)),
        )
        self.val: list[Case] = []
        self.minibatch: list[Case] = []
        self.reported: list[Case] = []
        """The cases from an issue or a trace that the start fails. Every minibatch contains them."""
        self._waiting: list[Case] = []

    def lay_out(self) -> None:
        """Run the start, to learn what a rollout costs and so how many cases the budget has room for."""
        job, start = self._job, self._start
        if job.target:
            self.val, self.minibatch = list(self.train), list(self.train)
        else:
            choosers = self._shuffler.sample(job.val, len(job.val))
            if len(choosers) < LEAST_VALIDATION_CASES:
                choosers += self.train
            first = self._scores.outcomes(start, choosers[: self._first_round()])
            rollouts = int(min(job.rollouts, self._scores.rollouts_in_tokens(start) + len(first)))
            self.val = choosers[: validation_size(rollouts)]
            # An edit that is all that a person wants needs no failures to learn from.
            size = 1 if job.mandate == "only that edit" else minibatch_size(rollouts, len(self.val))
            self.val += [case for case in job.guards[: len(self.val)] if case not in self.val]
            self.minibatch, self._waiting = self.train[:size], self.train[size:]
        self._scores.outcomes(start, self.val + self.minibatch)
        self.reported = [case for case, _ in self._scores.failures(start, self.minibatch) if case.origin in _REPORTED]
        if self._waiting:
            self.reported = self.reported[: len(self.minibatch) - 1]

    def _first_round(self) -> int:
        """Run as many cases at once as the tokens would surely leave room to validate on."""
        job = self._job
        dearest = sum(map(len, self._start.files.values())) + _LONG_REPLY_TOKENS
        affordable = validation_size(min(job.rollouts, job.tokens // dearest))
        return max(LEAST_VALIDATION_CASES, min(job.harness.concurrency, affordable))

    def filled(self, version: Version, batch: Sequence[Case]) -> list[Case]:
        """Add a few validation cases that would otherwise need a round of their own, if they take no more time."""
        at_once = self._job.harness.concurrency
        room = -len(self._scores.not_run(version, batch)) % at_once
        waiting = [case for case in self._scores.not_run(version, self.val) if case not in batch]
        odd = waiting[: len(waiting) % at_once]
        return [*batch, *odd] if len(odd) <= min(room, len(batch) // 4) else list(batch)

    def next_minibatch_ids(self, loader: object, state: object) -> list[int]:
        return [self.train.index(case) for case in self.minibatch]

    @property
    def has_more(self) -> bool:
        return bool(self._waiting)

    def move_on(self) -> bool:
        """Give other training cases their turn. Tell whether there are any, and rollouts for a parent to run them."""
        done = [case for case in self.minibatch if case not in self.reported]
        fresh = min(len(done), len(self._waiting))
        if not fresh or self._scores.rollouts_left < fresh + len(self.minibatch) + len(self.val):
            return False
        line = self._waiting + done
        self.minibatch, self._waiting = self.reported + line[: len(done)], line[len(done) :]
        return True

    def fixable(self, version: Version, cases: Sequence[Case]) -> list[Attempted]:
        """A counter case that the start fails too is none of the request's business."""
        failures = [each for each in self._scores.failures(version, cases) if self._moves.can_fix(version, each)]
        counters = [case for case, _ in failures if case.purpose == "counter"]
        unrelated = [case for case in counters if self._scores.gain(self._start, version, [case]) >= 0]
        return [each for each in failures if each.case not in unrelated]
