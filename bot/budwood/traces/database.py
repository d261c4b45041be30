"""An agent's SQLite database, read without disturbing the agent that writes it and without trusting its schema."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import chain, count
from operator import methodcaller
from pathlib import Path
from typing import Any

from budwood.traces.limits import Limits, UnreadableError, too_large

MAGIC = b"SQLite format 3\0"
Row = tuple[Any, ...]

# Reading takes about 30 of SQLite's instructions a row. A forged page tree can make it take any number.
_INSTRUCTIONS_PER_ROW = 200
_INSTRUCTIONS_PER_CHECK = 10_000


@contextmanager
def snapshot(source: Path | bytes, limits: Limits, live: bool) -> Iterator[sqlite3.Connection]:
    """A `live` file is the user's own, and its write-ahead log is read too."""
    try:
        with closing(_load(source) if isinstance(source, bytes) else _open(source.resolve(), live)) as database:
            _restrain(database, limits, "MEMORY" if isinstance(source, bytes) else "FILE")
            yield database
    except (sqlite3.Error, UnicodeDecodeError) as error:
        # SQLite's own message can quote the file, so only the code is shown.
        code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        if code == "SQLITE_TOOBIG":
            raise too_large("A row", limits.record_bytes) from None
        if code == "SQLITE_INTERRUPT" and limits.records is not None:
            raise too_large("The database", limits.records, "rows") from None
        raise UnreadableError(
            f"The database cannot be read ({code}).", hint="Try again, or have the agent export its sessions."
        ) from None


def _open(path: Path, live: bool) -> sqlite3.Connection:
    # With no log to read and no way to make one, SQLite opens a WAL database only as immutable.
    live = live and (Path(f"{path}-wal").exists() or os.access(path.parent, os.W_OK))
    return sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable={int(not live)}", uri=True)


def _load(data: bytes) -> sqlite3.Connection:
    database, image = sqlite3.connect(":memory:"), bytearray(data)
    # SQLite cannot open a WAL database in memory. These two bytes of the header say that it is not one.
    image[18:20] = b"\1\1"
    database.deserialize(image)
    return database


def _restrain(database: sqlite3.Connection, limits: Limits, temp_store: str) -> None:
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.record_bytes)
    if limits.records is not None:
        checks, allowed = count(), limits.records * _INSTRUCTIONS_PER_ROW // _INSTRUCTIONS_PER_CHECK
        database.set_progress_handler(lambda: next(checks) > allowed, _INSTRUCTIONS_PER_CHECK)
    database.executescript(
        f"PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; PRAGMA temp_store = {temp_store}; BEGIN"
    )


def has_table(database: sqlite3.Connection, table: str) -> bool:
    """A view does not count, since it would run the file's own SQL."""
    return {row[2] for row in database.execute(f"PRAGMA table_list({table})")} == {"table"}


def columns_of(database: sqlite3.Connection, table: str, wanted: tuple[str, ...]) -> list[str]:
    """Select stored columns of a real table, or NULL. A computed column would run the file's own SQL."""
    columns = database.execute(f"PRAGMA table_xinfo({table})") if has_table(database, table) else ()
    stored = {str(row[1]).lower() for row in columns if not row[6]}
    return [name if name in stored else "NULL" for name in wanted]


def decoded_rows(rows: sqlite3.Cursor) -> Iterator[Row]:
    """The module's own decoding takes half the time, so a lenient one is used only from the first row that needs it."""
    try:
        yield from chain(rows)  # Unwrapped, the cursor would be closed with this, perhaps after its connection.
    except sqlite3.OperationalError as error:
        if hasattr(error, "sqlite_errorname"):
            raise
        rows.connection.text_factory = methodcaller("decode", "utf-8", "replace")
        yield from chain(rows)


def check_size(database: sqlite3.Connection, tables: Mapping[str, list[str]], limits: Limits) -> None:
    """Measure before sorting: a column's default, or a page used twice, makes rows far larger than the file."""
    if limits.records is None:
        return
    total = 0
    for table, names in tables.items():
        size = " + ".join(f"ifnull(length(CAST({name} AS BLOB)), 0)" for name in names)
        for number, (row_bytes,) in enumerate(database.execute(f"SELECT {size} FROM {table}"), start=1):
            total += row_bytes
            if number > limits.records:
                raise too_large("The database", limits.records, "rows")
            if total > limits.expanded_bytes:
                raise too_large("The database's text", limits.expanded_bytes)
