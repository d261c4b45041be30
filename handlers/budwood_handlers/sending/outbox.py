"""What a machine has still to send: the sessions that are new or have grown, redacted and in batches."""

import contextlib
import getpass
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.base.values import digest
from budwood.traces.limits import MIB, NEW_BYTES
from budwood.traces.redaction import redact_session
from budwood.traces.session import Session, to_line

BATCH_BYTES = 2 * MIB
"""The App answers for this much in some ten seconds, which a proxy will wait for."""


class SentLog:
    """The length at which each session was sent to one repository of one App.

    It is kept here, and not asked of the App, so that a session that was deleted or has expired is not sent again.
    Lines are only ever appended, so that two uploads can run at once.
    """

    def __init__(self, home: Path, url: str, repository: str) -> None:
        self._path = home / "sent" / f"{digest(url, repository)[:24]}.v1"

    def lengths(self) -> dict[str, int]:
        with self._usable():
            text = self._path.read_text("ascii", "replace") if self._path.exists() else ""
        found = re.findall(r"^(\S+) (\d{1,12})$", text, re.MULTILINE)
        return dict(sorted((name, int(length)) for name, length in found))

    def add(self, lengths: dict[str, int]) -> None:
        with self._usable():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                file.write("".join(f"\n{name} {length}" for name, length in lengths.items()) + "\n")

    @contextlib.contextmanager
    def _usable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"The list of what was sent, {code(self._path)}, cannot be used: {error.strerror}.",
                "Set `BUDWOOD_HOME` to a folder that you can write.",
            ) from None


@dataclass
class Batch:
    lines: bytearray = field(default_factory=bytearray)
    lengths: dict[str, int] = field(default_factory=dict)


@dataclass
class Outbox:
    """Chooses among sessions, and counts those that it leaves out."""

    sent: dict[str, int]
    project: Path | None
    takes_unplaced: bool = False
    """Whether a session that records no folder counts as the project's."""
    unchanged: int = 0
    elsewhere: int = 0
    too_large: list[str] = field(default_factory=list)

    def choose(self, sessions: Iterable[Session]) -> Iterator[Session]:
        roots = {self.project.absolute(), self.project.resolve()} if self.project else set()
        for session in sessions:
            is_inside = any(map(Path(session.directory).is_relative_to, roots))
            if roots and not (is_inside if session.directory else self.takes_unplaced):
                self.elsewhere += 1
            elif session.length <= self.sent.get(session.id, -1):
                self.unchanged += 1
            elif len(to_line(session)) > NEW_BYTES:
                self.too_large.append(session.id)
            else:
                yield session

    def batches(self, sessions: Iterable[Session]) -> Iterator[Batch]:
        batch, logins = Batch(), _logins()
        for session in self.choose(sessions):
            line = to_line(redact_session(session, logins))
            if len(line) > NEW_BYTES:
                self.too_large.append(session.id)
                continue
            if batch.lines and len(batch.lines) + len(line) > BATCH_BYTES:
                yield batch
                batch = Batch()
            batch.lines += line
            batch.lengths[session.id] = session.length
        if batch.lines:
            yield batch


def _logins() -> list[str]:
    # A container's user may have no name.
    with contextlib.suppress(KeyError, OSError):
        return [getpass.getuser()]
    return []
