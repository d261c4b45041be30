"""One module a format, and one entry in `_MODULES`.

A module has a `NAME`, and the functions of each protocol below that fits it.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol, runtime_checkable

from budwood.traces.formats import (
    atif,
    claude_code,
    codex,
    copilot_cli,
    gemini_cli,
    hermes_db,
    hermes_export,
    hermes_sharegpt,
    normal,
    openai_chat,
    opencode,
    otel,
)
from budwood.traces.limits import Limits
from budwood.traces.records import Record, Skipped
from budwood.traces.session import Session


@runtime_checkable
class JsonFormat(Protocol):
    NAME: str

    def recognises(self, record: Record) -> bool: ...

    def read(self, records: Iterable[Record], skipped: Skipped) -> Iterator[Session]: ...


@runtime_checkable
class DatabaseFormat(Protocol):
    NAME: str

    def recognises_database(self, database: sqlite3.Connection) -> bool: ...

    def read_database(self, database: sqlite3.Connection, limits: Limits, skipped: Skipped) -> Iterator[Session]: ...


@runtime_checkable
class Agent(Protocol):
    def usual_paths(self) -> list[Path]:
        """Give the files and folders where it would keep its traces on this machine."""


# The first to recognise a file wins. Several formats also have a list of `messages`, so OpenAI's comes last.
_MODULES: tuple[object, ...] = (
    normal,
    hermes_db,
    claude_code,
    codex,
    gemini_cli,
    opencode,
    copilot_cli,
    atif,
    otel,
    hermes_export,
    hermes_sharegpt,
    openai_chat,
)
JSON_FORMATS = [each for each in _MODULES if isinstance(each, JsonFormat)]
DATABASE_FORMATS = [each for each in _MODULES if isinstance(each, DatabaseFormat)]
AGENTS = [each for each in _MODULES if isinstance(each, Agent)]
NAMES = sorted({each.NAME for each in JSON_FORMATS} | {each.NAME for each in DATABASE_FORMATS})
