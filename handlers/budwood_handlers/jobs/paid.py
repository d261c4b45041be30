"""Setting up a paid run: the month's budget, the cancel flag and the progress comment."""

import contextlib
import time
from collections.abc import Iterator
from datetime import UTC, datetime

import structlog

from budwood.base.errors import BudgetError, BudwoodError
from budwood.base.values import Value
from budwood.config.settings import Settings
from budwood.models.journal import pin
from budwood.pipeline.environment import Environment, Progress
from budwood.reports import run as reports
from budwood_handlers.github.api import RateLimitError
from budwood_handlers.jobs.tasks import Context
from budwood_handlers.store import spending
from budwood_handlers.store.trace_cases import SqlVault

_FIRST_GAP_SECONDS, _LONGEST_GAP_SECONDS = 30, 300
"""The gap between edits doubles, since GitHub allows an installation 500 writes an hour."""
_RAISE_IT = "raise `budget.monthly_usd` in `.github/budwood.yml` or `BUDWOOD_MONTHLY_USD`, whichever is lower"

log = structlog.get_logger()


class Allowance(Value):
    usd: float
    tokens: int


def monthly_budget(context: Context, settings: Settings) -> float:
    most, wish = context.operator.monthly_usd, settings.budget.monthly_usd
    return most if wish is None else min(most, wish)


def left_this_month(context: Context) -> Allowance:
    """Give what the repository may still spend, or raise `BudgetError` if that is nothing."""
    operator, usd = context.operator, monthly_budget(context, context.settings)
    spent = spending.this_month(context.database, context.repo.id)
    if spent.usd >= usd:
        raise BudgetError(
            f"This month's budget of ${usd:,.2f} is used up: ${spent.usd:,.2f} is spent.",
            f"Wait for next month (UTC), or {_RAISE_IT}.",
        )
    if spent.unpriced_tokens >= operator.monthly_tokens:
        raise BudgetError(
            f"This month's budget of {operator.monthly_tokens:,} tokens is used up.",
            "Wait for next month (UTC), or have `BUDWOOD_MONTHLY_TOKENS` raised.",
        )
    return Allowance(usd=usd - spent.usd, tokens=operator.monthly_tokens - spent.unpriced_tokens)


@contextlib.contextmanager
def open_environment(context: Context, shows_progress: bool = False) -> Iterator[Environment]:
    """Give an environment that spends no more than the month has left."""
    # Pinned, so that a run that is begun again is not refused for what it has itself spent.
    left = Allowance.model_validate_json(
        pin(context.journal, "allowance", lambda: left_this_month(context).model_dump_json())
    )
    operator = context.operator
    tokens = max(1, left.tokens // 2)  # A search may use them, and the rest of its run as many again.
    caps = {
        "max_usd": min(operator.max_usd, left.usd),
        "max_tokens": min(operator.max_tokens, tokens),
        "max_unpriced_tokens": min(operator.max_unpriced_tokens, tokens),
    }
    watch = _Watch(context, shows_progress)
    try:
        yield Environment(
            context.repository,
            operator.model_copy(update=caps),
            context.sandbox,
            context.run_id,
            context.journal,
            watch,
            SqlVault(context.database, context.repo.id),
        )
    except BudgetError as error:
        notes = [f"${left.usd:,.2f} of this month's budget was left."] if left.usd < operator.max_usd else []
        if tokens < operator.max_tokens:
            notes.append(f"{left.tokens:,} of this month's tokens were left.")
        raise BudgetError(" ".join([error.message, *notes]), error.hint) from error


class _Watch:
    def __init__(self, context: Context, shows_progress: bool) -> None:
        self._context, self._shows_progress = context, shows_progress
        self._next_edit, self._gap = 0.0, _FIRST_GAP_SECONDS
        self._cap = ""

    def __call__(self, progress: Progress) -> None:
        self._context.raise_if_cancelled()
        if progress.cap != self._cap:
            self._cap = progress.cap
            log.info("run capped", cap=progress.cap)
        if not self._shows_progress or time.monotonic() < self._next_edit:
            return
        wait: float = self._gap
        try:
            self._context.say(reports.progress(progress, datetime.now(UTC)))
        except BudwoodError as error:
            # A comment that is out of date is no reason to stop paid work.
            log.warning("progress not shown", error=str(error))
            wait = max(wait, error.wait_seconds if isinstance(error, RateLimitError) else 0)
        self._next_edit = time.monotonic() + wait
        self._gap = min(2 * self._gap, _LONGEST_GAP_SECONDS)
