"""Telling a temporary error from a case that only one of two versions can answer."""

import contextlib
from collections.abc import Callable, Sequence

from budwood.base.errors import BudgetError, ProviderError, SandboxError
from budwood.base.secrets.scan import mask_secrets
from budwood.cases.model import Case
from budwood.gates.comparison import Unanswered
from budwood.harnesses.outcome import Outcome

ByCase = dict[str, tuple[list[Outcome], list[Outcome]]]
"""Each case's outcomes before and after the change, by its key."""
_LEAST_ATTEMPTS, _LEAST_FRESH_ATTEMPTS = 4, 2
_CASES_AT_ONCE = 8
"""Many more failures in a row would read as a dead provider."""


def try_again(
    cases: Sequence[Case], outcomes: ByCase, run_once: Callable[[Sequence[Case], str], ByCase]
) -> tuple[ByCase, tuple[Unanswered, ...]]:
    """Run again each case that failed on one version only, until both versions answer it or the other fails too."""
    outcomes, by_key = dict(outcomes), {case.key: case for case in reversed(cases)}
    waiting = [key for key, sides in outcomes.items() if len(_failing(sides)) == 1]
    fewest = min((len(outcomes[key][0]) for key in waiting), default=0)
    with contextlib.suppress(BudgetError, ProviderError, SandboxError):
        for number in range(max(_LEAST_FRESH_ATTEMPTS, _LEAST_ATTEMPTS - fewest)):
            for keys in [waiting[start : start + _CASES_AT_ONCE] for start in range(0, len(waiting), _CASES_AT_ONCE)]:
                fresh = run_once([by_key[key] for key in keys], f"trying again ({number + 1}) what went unscored in")
                for key, (before, after) in fresh.items():
                    before, after = outcomes[key][0] + before, outcomes[key][1] + after
                    outcomes[key] = (before, after) if _failing(fresh[key]) else (_scored(before), _scored(after))
                    if len(_failing(outcomes[key])) != 1:
                        waiting.remove(key)
    return outcomes, tuple(_describe(by_key[key], outcomes[key]) for key in waiting)


def _failing(sides: tuple[list[Outcome], list[Outcome]]) -> list[int]:
    return [index for index, side in enumerate(sides) if len(_scored(side)) < len(side)]


def _scored(side: list[Outcome]) -> list[Outcome]:
    return [outcome for outcome in side if outcome.score is not None]


def _describe(case: Case, sides: tuple[list[Outcome], list[Outcome]]) -> Unanswered:
    [index] = _failing(sides)
    failures = [outcome for outcome in sides[index] if outcome.score is None]
    is_silent = not any(outcome.is_ungraded for outcome in failures)
    return Unanswered(
        id=case.id,
        side="after" if index else "before",
        purpose=case.purpose,
        critical=case.critical,
        is_confirmed=is_silent and len(failures) == len(sides[index]) >= _LEAST_ATTEMPTS,
        cause=mask_secrets(failures[-1].feedback)[:300],
    )
