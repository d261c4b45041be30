"""Asking the reflection model to fill in a form that contains an edit."""

from collections.abc import Mapping
from typing import TypeVar

from budwood.base.values import Value
from budwood.models.calls import Ask
from budwood.models.structured import Unfilled, fill
from budwood.search.patch import Dropped
from budwood.search.terms import Drop

V = TypeVar("V", bound=Value)
_DROPS: dict[str, Drop] = {"overflow": "did not fit the model", "unavailable": "got no answer", "cut_off": "cut off"}


def ask_for(form: type[V], instructions: str, inputs: Mapping[str, str], ask: Ask) -> V:
    """Leave out the inputs that are empty. A reply that is cut off or unreadable is `Dropped` whole."""
    filled = fill(form, instructions, {name: text for name, text in inputs.items() if text.strip()}, ask, "reflection")
    if isinstance(filled, Unfilled):
        raise Dropped(_DROPS.get(filled.failure, "held no edit"))
    return filled
