"""Asking for a form that the job cannot do without."""

from typing import TypeVar

from budwood.base.values import Value
from budwood.models.calls import Ask
from budwood.models.structured import Unfilled, fill

V = TypeVar("V", bound=Value)


class UnfilledError(Exception):
    def __init__(self, unfilled: Unfilled) -> None:
        self.unfilled = unfilled


def insist(form: type[V], instructions: str, inputs: dict[str, str], ask: Ask, context: str = "") -> V:
    """A reply that is cut off or malformed is never used, and is asked for once more."""
    filled = fill(form, instructions, inputs, ask, "reflection", context=context)
    if isinstance(filled, Unfilled) and filled.failure in ("cut_off", "malformed"):
        filled = fill(form, f"{instructions} Be brief.", inputs, ask, "reflection", context=context)
    if isinstance(filled, Unfilled):
        raise UnfilledError(filled)
    return filled
