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
_EXAMPLES_A_STEP = 4


@dataclass(frozen=True)
class Position:
    """Where a search stands when it needs an edit."""

    baseline: Version
    parent: Version
    failures: Sequence[Attempted]
    train: Sequence[Case]
    """Every training case, in a new order at each turn."""
    guidance: str
    field: Sequence[str]
    """The parts of a prompt that describe traces."""
    tried: Sequence[str]
    """Earlier edits of this parent, each with what became of it."""
    must_reflect: bool
    """Whether only an edit that a model writes will do."""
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

    def failures_to_show(self) -> list[Attempted]:
        """Choose the few failures that may become worked examples, and others at the next turn."""
        return sorted(self.failures, key=lambda each: self.train.index(each.case))[:_EXAMPLES_A_STEP]


class Moves(ABC):
    is_reviewed = True
    """Whether a model reads each edit for ways round the checks, before it is run."""

    @abstractmethod
    def offer(self, at: Position) -> Offered:
        """Offer at least one edit strategy. Using it may raise `Dropped`."""

    @abstractmethod
    def reworded(self, at: Position, change: Callable[[str], str]) -> Version:
        """Put the words that the failures depend on through `change`, for the control. It may raise `Dropped`."""

    def concerns(self, version: Version, case: Case) -> bool:
        """Tell whether a training case is about the part that may change. Those that are have the first turn."""
        return True

    def can_fix(self, version: Version, failure: Attempted) -> bool:
        return True


def moves_of(kind: str) -> Moves:
    moves: Moves = part_of(kind, "MOVES")
    return moves
