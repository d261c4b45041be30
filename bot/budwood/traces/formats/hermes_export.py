"""Hermes exports: a session's row a line, with its messages."""

from collections.abc import Iterable, Iterator
from itertools import chain

from budwood.traces.formats.hermes_messages import COLUMNS, Conversations, is_branch
from budwood.traces.records import Record, Skipped
from budwood.traces.session import Session
from budwood.traces.text import text_of, time_of

NAME = "hermes-export"


def recognises(record: Record) -> bool:
    return (
        isinstance(record.get("messages"), list) and "id" in record and ("started_at" in record or "source" in record)
    )


def read(records: Iterable[Record], skipped: Skipped) -> Iterator[Session]:
    conversations = Conversations(skipped)
    for record in _parents_first(records):
        with skipped:
            rows = []
            for message in record["messages"]:
                with skipped:
                    rows.append(tuple(map(message.get, COLUMNS)))
            session = conversations.session(record, rows)
            if session.steps:
                yield session


def _parents_first(records: Iterable[Record]) -> Iterator[Record]:
    """An export may list the newest session first, so one waits until its parent has been read."""
    seen = {""}
    waiting: dict[str, list[Record]] = {}
    for record in records:
        parent = text_of(record.get("parent_session_id"))
        if parent not in seen:
            waiting.setdefault(parent, []).append(record)
            continue
        ready = [record]
        while ready:
            name = text_of(ready[-1].get("id"))
            children = waiting.pop(name, [])
            seen.add(name)
            yield ready.pop() | {"has_branch": any(map(is_branch, children))}
            ready += children
    yield from sorted(chain(*waiting.values()), key=lambda record: time_of(record.get("started_at")) or 0)
