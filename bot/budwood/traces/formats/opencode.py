"""OpenCode's database, and what `opencode export` writes. Version 1 has parts, and version 2 has typed messages."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from budwood.traces.builder import Builder
from budwood.traces.copies import mark_of
from budwood.traces.database import Row, check_size, columns_of, decoded_rows, has_table
from budwood.traces.folders import home
from budwood.traces.limits import Limits
from budwood.traces.records import Record, Skipped, parse_record
from budwood.traces.session import Session, Status
from budwood.traces.text import text_of, time_of

NAME = "opencode"

# Each gives a session, a message, a part or a type, and the data.
_TABLES = {
    "message": ("session_id", "id", "time_created", "data"),
    "part": ("session_id", "message_id", "id", "data"),
    "session_message": ("session_id", "seq", "type", "data"),
}
_HEADER = ("id", "parent_id", "directory", "title")
_PARTS = (
    "text",
    "tool",
    "reasoning",
    "file",
    "agent",
    "subtask",
    "compaction",
    "step-start",
    "step-finish",
    "snapshot",
    "patch",
    "retry",
)
_FORK = "(fork #"


def usual_paths() -> list[Path]:
    return sorted(home("XDG_DATA_HOME", ".local/share").glob("opencode/opencode*.db"))


def recognises(record: Record) -> bool:
    return isinstance(record.get("info"), dict) and "id" in record["info"] and isinstance(record.get("messages"), list)


def read(records: Iterable[Record], skipped: Skipped) -> Iterator[Session]:
    for record in records:
        with skipped:
            session = _session(record["info"], record["messages"], skipped)
            if session.steps:
                yield session


def recognises_database(database: sqlite3.Connection) -> bool:
    return has_table(database, "session_message") or (has_table(database, "message") and has_table(database, "part"))


def read_database(database: sqlite3.Connection, limits: Limits, skipped: Skipped) -> Iterator[Session]:
    wanted = _TABLES | {"session": _HEADER, "session_v2": _HEADER}
    tables = {name: columns_of(database, name, wanted[name]) for name in wanted if has_table(database, name)}
    check_size(database, tables, limits)
    database.execute(f"CREATE TEMP TABLE headers ({', '.join(_HEADER)}, PRIMARY KEY (id))")
    for name in sorted(tables.keys() - _TABLES.keys()):
        database.execute(f"INSERT OR REPLACE INTO headers SELECT {', '.join(tables[name])} FROM {name}")
    selects = [f"SELECT {', '.join(tables[name])}, '{name}' FROM {name}" for name in _TABLES if name in tables]
    # The ids of sessions fall as time passes, so this puts a session before its forks.
    rows = database.execute(f"{' UNION ALL '.join(selects)} ORDER BY 1 DESC")
    for source_id, group in groupby(decoded_rows(rows), itemgetter(0)):
        with skipped:
            found = database.execute("SELECT * FROM headers WHERE id = ?", (source_id,))
            _, parent, directory, title = next(decoded_rows(found), (None, None, None, None))
            info = {"id": source_id, "parentID": parent, "directory": directory, "title": title}
            # A session that was migrated is there in both forms, and either may have gone on since.
            forms = [_session(info, messages, skipped) for messages in _both_forms(group, skipped)]
            session = max(forms, key=lambda each: each.length)
            if session.steps:
                yield session


def _both_forms(rows: Iterable[Row], skipped: Skipped) -> tuple[list[Record], list[Record]]:
    infos: list[tuple[Any, Any, Any]] = []
    typed: list[tuple[Any, Record]] = []
    parts: defaultdict[Any, list[tuple[Any, Any]]] = defaultdict(list)
    for _, key, detail, data, table in rows:
        with skipped:
            value = parse_record(data.encode() if isinstance(data, str) else data)
            if table == "message":
                infos.append((time_of(detail) or 0, str(key), value))
            elif table == "part":
                parts[str(key)].append((str(detail), value))
            else:
                typed.append((int(key or 0), value | {"type": detail}))
    first = [
        {"info": info, "parts": [part for _, part in sorted(parts.pop(key, ()), key=itemgetter(0))]}
        for _, key, info in sorted(infos, key=itemgetter(0, 1))
    ]
    skipped.count += sum(map(len, parts.values()))
    return first, [message for _, message in sorted(typed, key=itemgetter(0))]


def _session(info: Record, messages: list[Record], skipped: Skipped) -> Session:
    builder = Builder(skipped)
    builder.directory = info.get("directory") or (info.get("location") or {}).get("directory")
    builder.delegated = bool(info.get("parentID"))
    builder.forked = "fork" in info or _FORK in text_of(info.get("title"))
    for message in messages:
        with skipped:
            _add_message(builder, message, skipped)
    return builder.finish(NAME, info["id"])


def _add_message(builder: Builder, message: Record, skipped: Skipped) -> None:
    info = message.get("info", message)
    created = (info.get("time") or {}).get("created")
    role, at = info.get("role") or info["type"], time_of(created)
    parts = message.get("parts") or message.get("content") or []
    skipped.count += sum(part["type"] not in _PARTS for part in parts if role in ("user", "assistant"))
    if role == "user":
        said = text_of(info.get("text")) or _text(parts)
        # A fork gives its copies new ids, and keeps their times to the millisecond.
        builder.mark = mark_of(NAME, created, said) if created else 0
        builder.user(said, at)
    elif role == "assistant" and info.get("summary") is not True:
        calls = [part for part in parts if part["type"] == "tool"]
        reply = _text(parts)
        builder.mark = mark_of(NAME, created, reply, [_call_id(call) for call in calls]) if created else 0
        builder.model = info.get("modelID") or (info.get("model") or {}).get("id") or builder.model
        builder.assistant(reply, at)
        for call in calls:
            builder.call(_call_id(call), call.get("tool") or call["name"], call["state"].get("input"), at)
        error = info.get("error") or {}
        is_aborted = error.get("name") == "MessageAbortedError" or error.get("type") == "aborted"
        for call in calls:
            with skipped:
                _add_result(builder, call, at, is_aborted)
        if is_aborted:
            builder.interrupt()
    elif role == "skill":
        builder.mark = mark_of(NAME, created, role) if created else 0
        builder.skill(info.get("name") or info["skill"], at, text_of(info.get("text")))
    elif role == "idle" and info.get("outcome") == "interrupted":
        builder.interrupt()
    elif "info" in message and role != "assistant":
        raise ValueError("unknown role")


def _text(parts: list[Record]) -> str:
    own = (part for part in parts if part["type"] == "text" and not (part.get("synthetic") or part.get("ignored")))
    return "\n".join(part["text"] for part in own)


def _call_id(call: Record) -> Any:
    return call.get("callID") or call.get("id")


def _add_result(builder: Builder, call: Record, at: float | None, is_aborted: bool) -> None:
    state = call["state"]
    if state["status"] not in ("completed", "error"):
        return
    facts, error = state.get("metadata") or {}, state.get("error")
    text = text_of(
        (error.get("message") if isinstance(error, dict) else error) or state.get("output", state.get("content"))
    )
    ending = text[-300:]
    is_killed = facts.get("interrupted") or "User aborted the command" in ending.partition("_metadata>")[2]
    stopped: Status | None = "rejected" if is_killed or (is_aborted and text.startswith("Tool execution")) else None
    # A command that exits with an error, or runs out of time, is still `completed`.
    failed = (
        bool(error) or facts.get("exit") not in (None, 0, "0") or "terminated command after exceeding timeout" in ending
    )
    failed = failed or state["status"] == "error" or call.get("tool") == "invalid"
    builder.result(_call_id(call), text, time_of((state.get("time") or {}).get("end")) or at, failed, stopped=stopped)
