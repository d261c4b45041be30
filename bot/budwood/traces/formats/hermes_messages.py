"""Hermes message rows, which the database and its exports share."""

from collections.abc import Iterator
from itertools import dropwhile
from operator import itemgetter

from pydantic_core import from_json

from budwood.traces.builder import Builder
from budwood.traces.database import Row
from budwood.traces.formats.openai_chat import add_calls
from budwood.traces.records import MALFORMED, Record, Skipped
from budwood.traces.session import LAST_TIME, Session
from budwood.traces.text import text_of, time_of

COLUMNS = ("session_id", "role", "content", "tool_calls", "tool_call_id", "tool_name", "timestamp", "active")
Identity = tuple[str, int]

_STRUCTURED = "\0json:"
_ACTIVE = itemgetter(COLUMNS.index("active"))


class Conversations:
    """Turns rows into sessions, leaving out the copies that compaction and branching make. Parents come first."""

    def __init__(self, skipped: Skipped) -> None:
        self._skipped = skipped
        self._compacted: dict[str, set[Identity]] = {}
        self._branched: dict[str, list[Identity]] = {}

    def session(self, header: Record, rows: list[Row]) -> Session:
        builder = Builder(self._skipped)
        builder.model, builder.directory = header.get("model"), header.get("cwd")
        parent = text_of(header.get("parent_session_id"))
        inherited, trunk = self._compacted.pop(parent, None), self._branched.get(parent)
        if header.get("end_reason") == "compression":
            self._compacted[text_of(header["id"])] = {_identity(row) for row in rows}
        if header.get("end_reason") == "branched" or header.get("has_branch"):
            self._branched[text_of(header["id"])] = [_identity(row) for row in rows]
        if parent:
            continues = inherited is not None or header.get("parent_end_reason") in ("compression", "branched")
            own = _after_trunk(rows, trunk) if trunk else rows
            builder.delegated = not (continues or is_branch(header) or len(own) < len(rows))
            rows = own
        if inherited or 0 in map(_ACTIVE, rows):
            rows = list(_without_copies(rows, inherited or set()))
        for row in rows:
            try:
                _add_row(builder, row)
            except MALFORMED:
                self._skipped.count += 1
        return builder.finish("hermes", header["id"], time_of(header.get("started_at")))


def is_branch(header: Record) -> bool:
    return "_branched_from" in text_of(header.get("model_config"))


def _after_trunk(rows: list[Row], trunk: list[Identity]) -> list[Row]:
    """A branch opens with its parent's messages, in their order, though perhaps not with all of them."""
    rest = iter(trunk)
    return list(dropwhile(lambda row: _identity(row) in rest, rows))


def _add_row(builder: Builder, row: Row) -> None:
    _, role, content, calls, call_id, tool, at, _ = row
    if not (isinstance(at, float) and 0 < at < LAST_TIME):
        at = time_of(at)
    if isinstance(content, str) and "\0" in content and content.startswith(_STRUCTURED):
        content = from_json(content.removeprefix(_STRUCTURED))
    if role == "tool":
        builder.result(call_id, content, at, None, tool)
    elif role == "assistant":
        if content:
            builder.assistant(content, at)
        if calls:
            add_calls(builder, calls, at)
    elif role == "user":
        builder.user(content, at)
    elif role not in ("system", "developer", "session_meta"):
        raise ValueError("unknown role")


def _identity(row: Row) -> Identity:
    # A copied result may have been shortened, so it is known by its call's id.
    _, role, content, calls, call_id, *_ = row
    return str(role), hash(str(call_id or calls or content))


def _without_copies(rows: list[Row], inherited: set[Identity]) -> Iterator[Row]:
    retired = set(inherited)
    timed = set()
    for row in rows:
        identity = _identity(row)
        if row[7] == 0:
            # A person can say the same thing twice, but not at the same instant.
            moment = (identity, None if row[3] or row[4] else str(row[6]))
            if moment not in timed and identity not in inherited:
                yield row
            timed.add(moment)
            retired.add(identity)
        elif identity in retired:
            retired.remove(identity)
        else:
            yield row
