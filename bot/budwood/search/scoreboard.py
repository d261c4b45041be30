"""Every outcome that the search has paid for, and comparisons between versions."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.rollouts import Harness
from budwood.models.calls import Ask, Call, OutOfBudget, Reply


class Attempted(NamedTuple):
    case: Case
    outcome: Outcome


class Scoreboard:
    """Runs a version on a case at most once, and never past the budget of rollouts."""

    def __init__(self, harness: Harness, ask: Ask, rollouts: int, tokens: int) -> None:
        self._harness, self._ask, self._rollouts, self._tokens_left = harness, ask, rollouts, tokens
        self._outcomes: dict[str, Outcome] = {}
        self._tokens: Counter[str] = Counter()
        self._lock = threading.Lock()

    def ask(self, call: Call) -> Reply:
        reply = self._ask(call)
        with self._lock:
            self._tokens[call.rollout] += (cost := round(reply.counted_tokens))
            self._tokens_left -= cost
        return reply

    def remember(self, version: Version, case: Case, outcome: Outcome) -> None:
        """Take an outcome that was paid for before the search. It counts against the rollouts."""
        self._outcomes[_names(version, [case])[0]] = outcome

    @property
    def rollouts_left(self) -> int:
        return self._rollouts - len(self._outcomes)

    def can_afford(self, cases: Sequence[Case]) -> bool:
        """Tell whether there are rollouts for a new version to run on all of these."""
        return len({(case.key, case.id) for case in cases}) <= self.rollouts_left

    def rollouts_in_tokens(self, version: Version) -> float:
        """Estimate how many more rollouts of a version the tokens would pay for."""
        prefix = _prefix(version)
        costs = [cost for name, cost in self._tokens.items() if name.startswith(prefix) and cost]
        return self._tokens_left * len(costs) / sum(costs) if costs else float("inf")

    def outcomes(self, version: Version, cases: Sequence[Case]) -> list[Outcome]:
        names = _names(version, cases)
        missing = {name: case for name, case in zip(names, cases, strict=True) if name not in self._outcomes}
        if not self.can_afford(list(missing.values())):
            raise OutOfBudget("rollouts")
        if missing:
            work = [(version, case, name) for name, case in missing.items()]
            self._outcomes.update(zip(missing, self._harness.run(work, self.ask), strict=True))
        return [self._outcomes[name] for name in names]

    def known(self, version: Version, cases: Sequence[Case]) -> list[Outcome | None]:
        """Give what has been paid for, and run nothing."""
        return [self._outcomes.get(name) for name in _names(version, cases)]

    def already_run(self, version: Version, cases: Sequence[Case]) -> list[Case]:
        return [case for case, outcome in zip(cases, self.known(version, cases), strict=True) if outcome]

    def run_by_both(self, one: Version, other: Version, cases: Sequence[Case]) -> list[Case]:
        return self.already_run(one, self.already_run(other, cases))

    def not_run(self, version: Version, cases: Sequence[Case]) -> list[Case]:
        return [case for case, outcome in zip(cases, self.known(version, cases), strict=True) if not outcome]

    def failures(self, version: Version, cases: Sequence[Case]) -> list[Attempted]:
        """List the cases that were scored and fell short."""
        pairs = zip(cases, self.outcomes(version, cases), strict=True)
        return [Attempted(case, outcome) for case, outcome in pairs if outcome.score is not None and outcome.score < 1]

    def passes(self, version: Version, cases: Sequence[Case]) -> list[Attempted]:
        """List the cases that are known to pass, and run nothing."""
        pairs = zip(cases, self.known(version, cases), strict=True)
        return [Attempted(case, outcome) for case, outcome in pairs if outcome and outcome.score == 1]

    def paired(self, before: Version, after: Version, cases: Sequence[Case]) -> list[tuple[float, float]]:
        """Give both scores of each case that was scored on both versions."""
        pairs = zip(self.outcomes(before, cases), self.outcomes(after, cases), strict=True)
        return [(old.score, new.score) for old, new in pairs if old.score is not None and new.score is not None]

    def gain(self, before: Version, after: Version, cases: Sequence[Case]) -> float:
        """Give the gain in cases' worth."""
        return round(sum(new - old for old, new in self.paired(before, after, cases)), 9)


def _prefix(version: Version) -> str:
    return version.hash[:16]


def _names(version: Version, cases: Sequence[Case]) -> list[str]:
    prefix = _prefix(version)
    return [f"{prefix}:{case.key}:{case.id}" for case in cases]
