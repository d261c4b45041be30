"""Counting in bounded memory: a finding keeps its totals, its first few sessions and one example."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from budwood.traces.redaction import Redactor
from budwood.traces.session import Session
from budwood.traces.text import clip

MOST_CITED = 20
MOST_KEYS = 5_000
EXAMPLE_CHARACTERS = 2_000

K = TypeVar("K")
V = TypeVar("V")


class Source:
    """What findings remember of a session after it has gone by."""

    __slots__ = ("_redactor", "id", "session", "source_id")

    def __init__(self, session: Session) -> None:
        self.id, self.source_id = session.id, session.source_id
        self.session: Session | None = session
        self._redactor: Redactor | None = None

    def redactor(self) -> Redactor:
        """It knows the session's logins and secrets if it is first asked for while the session is here."""
        self._redactor = self._redactor or Redactor(self.session)
        return self._redactor


@dataclass(slots=True)
class Tally:
    count: int = 0
    sessions: int = 0
    cited: list[Source] = field(default_factory=list)
    example: str = ""
    redactor: Redactor | None = None
    _latest: Source | None = None

    def add(self, source: Source, example: str = "", count: int = 1) -> None:
        self.count += count
        if source is not self._latest:
            self._latest = source
            self.sessions += 1
            if self.sessions <= MOST_CITED:
                self.cited.append(source)
        if example and not self.example:
            self.example, self.redactor = clip(example, EXAMPLE_CHARACTERS), source.redactor()


class Table(dict[K, V]):
    """Makes an entry on first use. Past MOST_KEYS, new keys share the entry of the key that `overflow` gives."""

    def __init__(self, make: Callable[[], V], overflow: Callable[[K], K]) -> None:
        self._make, self._overflow = make, overflow

    def __missing__(self, key: K) -> V:
        return self.setdefault(key if len(self) < MOST_KEYS else self._overflow(key), self._make())
