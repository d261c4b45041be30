"""What a search asks of a kind: the edits that can be tried from where it stands."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from budwood.artifacts.model import Version
from budwood.base.registry import part_of
from budwood.cases.goal import Goal
from budwood.cases.model import Case
from budwood.gates.text import SizeLimits
from budwood.models.calls import Ask
from budwood.search.scoreboard import Attempted
from budwood.search.terms import Move

Offered = dict[Move, Callable[[], Version]]


@dataclass(frozen=True)
class Position:
    """Where a search stands when it needs an edit."""

    baseline: Version
    parent: Version
    failures: Sequence[Attempted]
    train: Sequence[Case]
    """Every training case, those that have had no turn first."""
    guidance: str
    field: Sequence[str]
    """The parts of a prompt that describe traces."""
    tried: Sequence[str]
    """Earlier edits of this parent, each with what became of it."""
    must_reflect: bool
    is_new: Callable[[Version], bool]
    turn: int
    limits: SizeLimits
    ask: Ask
    concurrency: int
    passes: Sequence[Attempted] = ()
    target: Goal | None = None
    setting: str = ""
    """What the agent could and could not do while it ran the cases."""
    explain: Callable[[str], None] = lambda reason: None
    """Takes the model's reason for the edit that it has just made."""


class Moves(ABC):
    is_reviewed = True
    """Whether a model reads each edit for ways round the checks, before it is run."""

    @abstractmethod
    def offer(self, at: Position) -> Offered:
        """Offer at least one edit strategy. Using it may raise `Dropped`."""

    @abstractmethod
    def reworded(self, at: Position, change: Callable[[str], str]) -> Version:
        """Put the words that the failures depend on through `change`, for the control. It may raise `Dropped`."""

    def focus(
        self, start: Version, train: list[Case], failures: Callable[[Sequence[Case]], list[Attempted]], rollouts: int
    ) -> list[Case]:
        """Choose the training cases that minibatches are drawn from. `failures` runs some, which costs rollouts."""
        return train

    def can_fix(self, version: Version, failure: Attempted) -> bool:
        return True


def moves_of(kind: str) -> Moves:
    moves: Moves = part_of(kind, "MOVES")
    return moves
