"""What the App says when there is no run record to speak from."""

from budwood.base.errors import BudwoodError, CancelledError
from budwood.base.markdown import code, count, paragraphs
from budwood.base.numbers import dollars
from budwood.reports.run import refusal
from budwood_handlers.store.spending import Spent

ONE_AT_A_TIME = "A repository has one run at a time."


def ended(error: BudwoodError, spent: Spent) -> str:
    """Give the reason, the cost and the way forward for work that did not finish."""
    if isinstance(error, CancelledError):
        return cancelled(spent)
    if not spent.calls:
        return refusal(error)
    return paragraphs(f"**Stopped.** {error.message}", _cost(spent), error.hint and f"**Next:** {error.hint}")


def cancelled(spent: Spent) -> str:
    return paragraphs("**Cancelled.**", _cost(spent), "**Next:** to start afresh, give the command again.")


def queued(what: str) -> str:
    return paragraphs(f"**Queued: {what}.** {ONE_AT_A_TIME}", "To stop, comment `/evolve cancel`.")


def needs_write_access(login: str) -> str:
    return paragraphs(
        f"**Not started: {code(login)} does not have write access to this repository.** Nothing was changed or spent.",
        "**Next:** ask a maintainer to give the command.",
    )


def _cost(spent: Spent) -> str:
    if not spent.calls:
        return "It had finished no model call."
    unpriced = f"{spent.unpriced_tokens:,} tokens at an unknown price" if spent.unpriced_tokens else ""
    priced = dollars(spent.usd) if spent.usd or not unpriced else ""
    return f"It had finished {count(spent.calls, 'model call')}, for {' and '.join(filter(None, [priced, unpriced]))}."
