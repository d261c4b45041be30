"""What a run may spend, and what it has spent."""

from dataclasses import dataclass
from typing import Literal

from budwood.base.markdown import count
from budwood.base.numbers import dollars
from budwood.base.values import Value
from budwood.config.operator import Operator
from budwood.config.settings import BudgetSettings


class Budget(Value):
    """Rollouts and tokens bound the search. Dollars and minutes bound the whole run."""

    rollouts: int
    tokens: int
    usd: float
    minutes: float
    unpriced_tokens: int = 2_000_000
    """Bounds the rest of the run for a model whose price is not known, where dollars cannot."""

    @classmethod
    def lower_of(cls, operator: Operator, wish: BudgetSettings) -> "Budget":
        return cls(
            rollouts=min(operator.max_rollouts, wish.rollouts or operator.max_rollouts),
            tokens=min(operator.max_tokens, wish.tokens or operator.max_tokens),
            usd=min(operator.max_usd, wish.usd or operator.max_usd),
            minutes=min(operator.max_minutes, wish.minutes or operator.max_minutes),
            unpriced_tokens=min(operator.max_unpriced_tokens, wish.tokens or operator.max_unpriced_tokens),
        )


class Usage(Value):
    rollouts: int = 0
    tokens: int = 0
    usd: float | None = 0
    """None when a model's price is not known."""
    seconds: float = 0


@dataclass(frozen=True)
class Reserve:
    """The work that must still be affordable when the search ends."""

    rollouts: int = 0
    usd_per_rollout: float = 0
    """A forecast, which counts until the search has seen what its own rollouts cost."""
    seconds: float = 0
    usd_per_search_rollout: float = 0
    """The same forecast for the search's own rollouts, where the final ones differ, as a related skill's do."""
    runs_code: bool = False
    """Such cases spend time outside the model, and a sandbox may have to run them one at a time."""


def how_to_raise(limit: Literal["rollouts", "tokens", "usd"]) -> str:
    """The lower of the operator's limit and the repository's holds, so name both."""
    return f"Raise the budget: `BUDWOOD_MAX_{limit.upper()}`, and `budget.{limit}` if the settings have it."


def spent(usage: Usage) -> str:
    time = count(round(usage.seconds), "second") if usage.seconds < 120 else count(round(usage.seconds / 60), "minute")
    cost = "price unknown" if usage.usd is None else dollars(usage.usd)
    return f"{count(usage.rollouts, 'case run')}, {count(usage.tokens, 'token')}, {time}, {cost}"


def cap(budget: Budget, is_priced: bool) -> str:
    """Say the most that a run may spend."""
    if is_priced:
        return f"The run stops at {dollars(budget.usd)}, or after {budget.minutes:g} minutes."
    return (
        f"A model's price is not known, so the run stops at {budget.unpriced_tokens:,} tokens, or after "
        f"{budget.minutes:g} minutes. A search may use {budget.tokens:,} more."
    )
