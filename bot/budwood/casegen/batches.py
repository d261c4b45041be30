"""Asking for cases a batch at a time, until there are enough that differ."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, Protocol, TypeVar

from budwood.base.words import is_near_duplicate
from budwood.models.calls import OutOfBudget
from budwood.models.structured import Unfilled

_MOST_A_CALL = 20
_FRUITLESS_CALLS = 3
_SHOWN_CHARACTERS = 300
_MOST_SHOWN = 60

Fault = Literal["unusable", "duplicate", "unsound"]


class HasPrompt(Protocol):
    @property
    def prompt(self) -> str: ...


T = TypeVar("T", bound=HasPrompt)


@dataclass
class Batches(Generic[T]):
    kept: list[T] = field(default_factory=list)
    dropped: Counter[Fault] = field(default_factory=Counter)
    out_of: str = ""
    """The budget that ended the writing early, if one did."""
    declined: bool = False
    """The model said that there is no such case to write."""


def in_batches(wanted: int, taken: Sequence[str], write: Callable[[int, str], list[T | None] | Unfilled]) -> Batches[T]:
    """`write` is given a number and the prompts written so far. It gives None for a case that is unsound.

    The prompts in `taken` may be held out, so they are compared with and never shown.
    """
    found, size, fruitless = Batches[T](), _MOST_A_CALL, 0
    while len(found.kept) < wanted and fruitless < _FRUITLESS_CALLS:
        had, number = len(found.kept), min(size, wanted - len(found.kept))
        so_far = "\n".join(
            f"- {' '.join(each.prompt.split())[:_SHOWN_CHARACTERS]}" for each in found.kept[-_MOST_SHOWN:]
        )
        try:
            batch = write(number, so_far)
        except OutOfBudget as halt:
            found.out_of = str(halt)
            break
        if isinstance(batch, Unfilled):
            found.dropped["unusable"] += 1
            if batch.failure == "cut_off" and number > 1:
                size = max(1, number // 4)
                continue
        elif not batch:
            found.declined = not found.kept
            break
        else:
            _keep(found, batch[:number], taken)
        fruitless = 0 if len(found.kept) > had else fruitless + 1
    return found


def _keep(found: Batches[T], batch: Sequence[T | None], taken: Sequence[str]) -> None:
    for each in batch:
        if each is None:
            found.dropped["unsound"] += 1
        elif is_near_duplicate(each.prompt, [*taken, *(other.prompt for other in found.kept)]):
            found.dropped["duplicate"] += 1
        else:
            found.kept.append(each)
