"""How a kind tells that one of its artifacts is behind what went wrong in a session."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from budwood.analysis.findings import Action, WeaknessKind
from budwood.analysis.review import Review, Trouble
from budwood.catalog.entry import Entry
from budwood.traces.session import Session


@dataclass(frozen=True)
class Charge:
    entry: Entry
    trouble: Trouble
    expected_tool: str = ""


class Blame(ABC):
    weakness: WeaknessKind
    action: Action = "evolve"

    def __init__(self, entries: Sequence[Entry]) -> None:
        """`entries` are those of its kind that budwood may change."""
        self.entries = entries

    @abstractmethod
    def charges(self, session: Session, review: Review, earlier: Sequence[Charge]) -> Iterator[Charge]:
        """`earlier` has what the kinds before this one have explained."""


def bare_name(tool: str) -> str:
    """Agents put a server's name before those of its tools."""
    return tool.rpartition("__")[2]
