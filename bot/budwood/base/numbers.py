"""Numbers as reports give them."""

import math

from budwood.base.markdown import count
from budwood.gates.statistics import Change
from budwood.models.budget import Budget, Usage


def percent(score: float) -> str:
    """Round a score, but never to a 0% or 100% that it is not."""
    rounded = round(score * 100)
    return f"{min(99, max(1, rounded)) if 1e-9 < score < 1 - 1e-9 else rounded}%"


def signed(number: float, digits: int = 0) -> str:
    return f"{number:+,.{digits}f}" if round(number, digits) else "0"


def points(change: Change) -> str:
    size = change.size * 100
    return (
        f"{signed(size, 1 if abs(size) < 5 else 0)} points ({signed(change.low * 100)} to {signed(change.high * 100)})"
    )


def drop_ruled_out(change: Change) -> str:
    if change.low >= 0:
        return "any drop is ruled out"
    return (
        f"a drop of more than {math.ceil(-change.low * 100)} points is ruled out"
        if change.low > -1
        else "no drop is ruled out"
    )


def p_value(p: float) -> str:
    return "p < 0.0001" if p < 0.0001 else f"p = {p:.2g}"


def dollars(usd: float) -> str:
    return "under $0.01" if 0 < usd < 0.01 else f"${usd:,.2f}"


def roughly(number: int) -> str:
    return f"{int(float(f'{number:.2g}')):,}"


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
