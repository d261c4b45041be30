"""Counting once what several files contain: a session that was saved as it grew, and history that a fork copied."""

import re
import sqlite3
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing
from hashlib import blake2b

from pydantic_core import to_json

from budwood.traces.session import Call, Session, Turn, session_id

_COUNTER = re.compile(r"[A-Za-z_-]{0,12}\d{1,6}")


def mark_of(*identity: object) -> int:
    """Make a step's mark from whatever its format keeps unchanged in a copy."""
    return int.from_bytes(blake2b(repr(identity).encode(), digest_size=8).digest()) >> 1


def mark_of_record(name: object, time: object, session: object) -> int:
    """Mark a record by its id. One that only numbers the records of a session means nothing outside that session."""
    if name is None:
        return 0
    return mark_of(name, time, session if _COUNTER.fullmatch(str(name)) else None)


def without_copied_history(sessions: Iterable[Session]) -> Iterator[Session]:
    """Leave each marked step to the first session that has it. A session with nothing of its own is left out."""
    # SQLite moves a database with no name to disk as it grows, so memory stays flat.
    with closing(sqlite3.connect("", check_same_thread=False)) as seen:
        seen.execute("CREATE TABLE marks (mark INTEGER PRIMARY KEY)")
        for session in sessions:
            if marks := [step.mark for step in session.steps if step.mark]:
                listed = [to_json(marks).decode()]
                known = seen.execute("SELECT mark FROM marks WHERE mark IN (SELECT value FROM json_each(?))", listed)
                if copied := {mark for (mark,) in known}:
                    _leave_out(session, copied)
                seen.execute("INSERT OR IGNORE INTO marks SELECT value FROM json_each(?)", listed)
            if session.steps or not marks:
                yield session


def _leave_out(session: Session, marks: set[int]) -> None:
    length = session.length
    session.steps = [step for step in session.steps if step.mark not in marks]
    session.copied += length - session.length
    session.started_at = min((step.at for step in session.steps if step.at), default=session.started_at)


class Copies:
    """Chooses the longest copy of each session."""

    def __init__(self) -> None:
        self._longest: dict[str, int] = {}
        self._branches: dict[str, list[array[int]]] = {}

    def survey(self, session: Session) -> None:
        session.id = self._key(session)
        self._longest[session.id] = max(self._longest.get(session.id, 0), session.length)

    def is_the_one(self, session: Session) -> bool:
        longest = self._longest.get(session.id)
        if longest is None:
            return True
        if not 0 <= longest <= session.length:
            return False
        self._longest[session.id] = -1
        return True

    def _key(self, session: Session) -> str:
        """Two sessions named by the same opening are copies only if one continues the other."""
        if session.source_id or not session.id.startswith("chat:"):
            return session.id
        steps = array("q", (hash(_said(step)) for step in session.steps))
        branches = self._branches.setdefault(session.id, [])
        alike = (n for n, branch in enumerate(branches) if all(map(int.__eq__, branch, steps)))
        number = next(alike, len(branches))
        branches[number : number + 1] = [max(steps, *branches[number : number + 1], array("q"), key=len)]
        return session_id("chat", f"{session.id}#{number}") if number else session.id


def _said(step: object) -> object:
    return step.text if isinstance(step, Turn) else (step.tool, step.arguments) if isinstance(step, Call) else ""
