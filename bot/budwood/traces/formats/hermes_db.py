"""The Hermes `state.db`."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from budwood.traces.database import check_size, columns_of, decoded_rows, has_table
from budwood.traces.folders import home
from budwood.traces.formats.hermes_messages import COLUMNS, Conversations
from budwood.traces.limits import Limits, UnknownFormatError
from budwood.traces.records import Skipped
from budwood.traces.session import Session

NAME = "hermes-db"

_HEADER = ("id", "model", "cwd", "parent_session_id", "started_at", "end_reason", "model_config")
_KEYS = (*_HEADER, "parent_end_reason", "has_branch")
_FIND_HEADER = (
    "SELECT own.*, parent.end_reason, own.id IN branched FROM headers AS own"
    " LEFT JOIN headers AS parent ON parent.id = own.parent_session_id WHERE own.id = ?"
)


def usual_paths() -> list[Path]:
    hermes = home("HERMES_HOME", ".hermes")
    return [hermes / "state.db", *sorted(hermes.glob("profiles/*/state.db"))]


def recognises_database(database: sqlite3.Connection) -> bool:
    return has_table(database, "sessions")


def read_database(database: sqlite3.Connection, limits: Limits, skipped: Skipped) -> Iterator[Session]:
    header = _columns(database, "sessions", _HEADER, {"id"})
    *columns, order = _columns(database, "messages", (*COLUMNS, "id"), {"session_id", "role", "content"})
    check_size(database, {"messages": columns, "sessions": header}, limits)
    # A private, indexed copy: the file may have no index, and memory must not grow with the sessions.
    database.execute(f"CREATE TEMP TABLE headers ({', '.join(_HEADER)}, PRIMARY KEY (id))")
    database.execute(f"INSERT OR IGNORE INTO headers SELECT {', '.join(header)} FROM sessions")
    database.execute("CREATE TEMP TABLE branched (id PRIMARY KEY)")
    database.execute(
        "INSERT OR IGNORE INTO branched"
        " SELECT parent_session_id FROM headers WHERE instr(model_config, '_branched_from')"
    )
    rows = database.execute(
        f"SELECT {', '.join(columns)} FROM messages ORDER BY session_id, {'rowid' if order == 'NULL' else order}"
    )
    conversations = Conversations(skipped)
    for source_id, group in groupby(decoded_rows(rows), itemgetter(0)):
        messages = list(group)
        if not isinstance(source_id, str | int):
            skipped.count += len(messages)
            continue
        found = next(decoded_rows(database.execute(_FIND_HEADER, (source_id,))), (source_id,))
        fields = {key: value for key, value in zip(_KEYS, found, strict=False) if type(value) is not bytes}
        session = conversations.session(fields, messages)
        if session.steps:
            yield session


def _columns(database: sqlite3.Connection, table: str, wanted: tuple[str, ...], needed: set[str]) -> list[str]:
    columns = columns_of(database, table, wanted)
    if not needed <= set(columns):
        raise UnknownFormatError(f"The database has no Hermes `{table}` table.")
    return columns
