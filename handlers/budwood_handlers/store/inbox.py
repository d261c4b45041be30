"""Where a delivery waits for a worker to queue it, when the database is SQLite.

SQLite has one writer at a time, and workers write all the time. In a file of its own, a delivery never waits for them.
Each write is one statement, so that the file is not locked while a thread waits for its turn in Python.
"""

import contextlib
import json
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
import structlog

from budwood_handlers.store.database import open_database

_TABLE = "CREATE TABLE IF NOT EXISTS inbox (name TEXT PRIMARY KEY, workflow TEXT NOT NULL, arguments TEXT NOT NULL)"
_ADDING = ("synchronous=FULL", "wal_autocheckpoint=20000")
"""The log may grow far past the usual 1,000 pages, so that it falls to a worker to copy it into the file."""
_REMOVING = ("synchronous=NORMAL", "secure_delete=ON")
"""An entry that a power cut brings back is as harmless as a redelivery."""

log = structlog.get_logger()


class Entry(NamedTuple):
    name: str
    """The same for a delivery and its redelivery."""
    workflow: str
    arguments: list[str | int]


class Inbox:
    def __init__(self, url: sa.URL) -> None:
        self._adding, self._removing = (
            open_database(url, *pragmas).execution_options(isolation_level="AUTOCOMMIT")
            for pragmas in (_ADDING, _REMOVING)
        )
        self._waiting: deque[tuple[Entry, Future[None]]] = deque()
        self._writer = ThreadPoolExecutor(1)
        self._connection = self._adding.connect()
        """The writer keeps it, since taking one from the pool means several more calls to SQLite."""
        self._write(_TABLE)

    @classmethod
    def beside(cls, database: sa.Engine) -> "Inbox | None":
        """A new inbox is no more open to other users than the database is."""
        if database.dialect.name != "sqlite":
            return None
        url, path = database.url, f"{database.url.database}-inbox"
        with contextlib.suppress(OSError):  # It is there already, or SQLite will say what is wrong.
            Path(path).touch(Path(str(url.database)).stat().st_mode & 0o666, exist_ok=False)
        return cls(url.set(database=path))

    def add(self, entry: Entry) -> None:
        """Return once it is on disk. Most of the time is the disk's, so entries that come together share a write."""
        outcome: Future[None] = Future()
        self._waiting.append((entry, outcome))
        self._writer.submit(self._write_waiting)
        outcome.result()

    def oldest(self, most: int) -> list[Entry]:
        """An entry that cannot be read is thrown away, or it would hold up all the others."""
        query = "SELECT name, workflow, arguments FROM inbox ORDER BY rowid LIMIT ?"
        with self._removing.connect() as connection:
            rows = connection.exec_driver_sql(query, (most,)).all()
        entries = []
        for name, workflow, arguments in rows:
            try:
                entries.append(Entry(name, workflow, list(json.loads(arguments))))
            except (TypeError, ValueError):
                log.error("delivery unreadable", delivery=name)
                self.remove([Entry(name, workflow, [])])
        return entries

    def remove(self, entries: Sequence[Entry]) -> None:
        names = tuple(entry.name for entry in entries)
        with self._removing.connect() as connection:
            connection.exec_driver_sql(f"DELETE FROM inbox WHERE name IN ({', '.join('?' * len(names))})", names)

    def drop(self, prefix: str) -> None:
        with self._removing.connect() as connection:
            connection.exec_driver_sql("DELETE FROM inbox WHERE instr(name, ?) = 1", (prefix,))
        self.erase_removed()

    def erase_removed(self) -> None:
        """Empty SQLite's log, where a quiet service would keep the text of removed entries for months."""
        with self._removing.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()

    def count(self) -> int:
        with self._removing.connect() as connection:
            return int(connection.exec_driver_sql("SELECT count(*) FROM inbox").scalar_one())

    def close(self) -> None:
        self._writer.shutdown()
        self._connection.close()
        self._adding.dispose()
        self._removing.dispose()

    def _write_waiting(self) -> None:
        batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
        try:
            if batch:
                self._insert([entry for entry, _ in batch])
        except Exception as error:
            for _, outcome in batch:
                outcome.set_exception(error)
        else:
            for _, outcome in batch:
                outcome.set_result(None)

    def _insert(self, entries: Sequence[Entry]) -> None:
        rows = ", ".join(["(?, ?, ?)"] * len(entries))
        values = tuple(value for each in entries for value in (each.name, each.workflow, json.dumps(each.arguments)))
        self._write(f"INSERT INTO inbox VALUES {rows} ON CONFLICT DO NOTHING", *values)

    def _write(self, statement: str, *values: str) -> None:
        with self._connection.begin():
            self._connection.exec_driver_sql(statement, values)
