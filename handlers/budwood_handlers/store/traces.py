"""Each repository's traces: one redacted row a session, at the longest that it has been seen."""

import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import sqlalchemy as sa

from budwood.base.values import Value
from budwood.traces.copies import without_copied_history
from budwood.traces.limits import TooLargeError
from budwood.traces.redaction import redact_session
from budwood.traces.session import Session, from_line, to_line
from budwood_handlers.store.database import metadata, put
from budwood_handlers.store.repositories import repository_column

_PAGE = 50

_traces = sa.Table(
    "budwood_traces",
    metadata,
    repository_column(primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("length", sa.Integer, nullable=False),
    sa.Column("bytes", sa.BigInteger, nullable=False),
    sa.Column("active", sa.Double, nullable=False),
    sa.Column("stored", sa.Double, nullable=False),
    sa.Column("line", sa.LargeBinary, nullable=False),
)
_changes = sa.Table(
    "budwood_trace_changes",
    metadata,
    repository_column(primary_key=True),
    sa.Column("stored", sa.Double, nullable=False),
)
_files = sa.Table(
    "budwood_trace_files",
    metadata,
    repository_column(primary_key=True),
    sa.Column("blob", sa.Text, primary_key=True),
)


class Added(Value):
    """Counts of sessions. A `known` one was already stored, at this length or a greater one."""

    new: int = 0
    grown: int = 0
    known: int = 0


class Held(Value):
    """What is stored of a session, without its text."""

    id: str
    length: int
    bytes: int
    stored: datetime
    """When it arrived or last grew."""


def add(
    database: sa.Engine,
    repository_id: int,
    sessions: Iterable[Session],
    max_new_bytes: int | None = None,
    max_stored_bytes: int | None = None,
) -> Added:
    """Redact and store the sessions that are new or have grown: all of them, or none if an error is raised.

    Redaction is slow, so the limits are checked before it and known sessions are spared it.
    """
    with database.connect() as connection:
        held = _held(connection, repository_id)
    fresh: dict[str, Session] = {}
    sizes: dict[str, int] = {}
    given = new_bytes = 0
    for session in sessions:
        given += 1
        other = fresh.get(session.id) or held.get(session.id)
        if other is None or session.length > other.length:
            fresh[session.id], sizes[session.id] = session, len(to_line(session))
            new_bytes += sizes[session.id]
            if max_new_bytes is not None and new_bytes > max_new_bytes:
                raise TooLargeError(
                    f"The sessions that are new contain more than the limit of {max_new_bytes:,} bytes.",
                    "Split the file, or send it with `budwood upload`, which does.",
                )
    if not fresh:
        return Added(known=given)
    _check_room(held, sizes, max_stored_bytes)
    lines = {name: to_line(redact_session(session)) for name, session in fresh.items()}

    with database.connect() as connection:
        # Writing this row first makes uploads to one repository take turns.
        put(connection, _changes, repository=repository_id, stored=0)
        held, now = _held(connection, repository_id), time.time()
        longer = [each for each in fresh.values() if each.id not in held or each.length > held[each.id].length]
        _check_room(held, {each.id: len(lines[each.id]) for each in longer}, max_stored_bytes)
        for each in longer:
            line, active = lines[each.id], each.ended_at or each.started_at or now
            facts = {"length": each.length, "bytes": len(line), "active": active, "stored": now, "line": line}
            put(connection, _traces, replace=True, repository=repository_id, id=each.id, **facts)
        if longer:
            put(connection, _changes, repository=repository_id, stored=now)
            connection.commit()
    grown = sum(each.id in held for each in longer)
    return Added(new=len(longer) - grown, grown=grown, known=given - len(longer))


def sessions(database: sa.Engine, repository_id: int, since: datetime | None = None) -> Iterator[Session]:
    """Stream the sessions last active at or after `since`, oldest first. One with no date counts from its arrival.

    A fork and its parent may have arrived apart, so the history that they share is left to one of them here.
    """
    return without_copied_history(_stored(database, repository_id, since))


def _stored(database: sa.Engine, repository_id: int, since: datetime | None) -> Iterator[Session]:
    own = _traces.c.repository == repository_id
    order = (_traces.c.active, _traces.c.id)
    recent = sa.select(_traces.c.id).where(own, _traces.c.active >= (since.timestamp() if since else 0))
    with database.connect() as connection:
        names = connection.scalars(recent.order_by(*order)).all()
    for start in range(0, len(names), _PAGE):
        page = sa.select(_traces.c.line).where(own, _traces.c.id.in_(names[start : start + _PAGE]))
        with database.connect() as connection:
            lines = connection.scalars(page.order_by(*order)).all()
        yield from map(from_line, lines)


def last_change(database: sa.Engine, repository_id: int) -> datetime | None:
    """When a session last arrived or grew. Deleting and expiring are no change."""
    with database.connect() as connection:
        stored = connection.scalar(sa.select(_changes.c.stored).where(_changes.c.repository == repository_id))
    return None if stored is None else datetime.fromtimestamp(stored, UTC)


def set_last_change(database: sa.Engine, repository_id: int, at: float) -> None:
    """For a database that is filled anew with sessions that arrived earlier."""
    with database.begin() as connection:
        put(connection, _changes, repository=repository_id, stored=at)


def listed(database: sa.Engine, repository_id: int) -> list[Held]:
    with database.connect() as connection:
        return sorted(_held(connection, repository_id).values(), key=lambda each: (each.stored, each.id))


def delete(database: sa.Engine, repository_id: int, session: str | None = None) -> int:
    """Delete one session, or all of them, and say how many went."""
    return _delete(database, repository_id, sa.true() if session is None else _traces.c.id == session)


def expire(database: sa.Engine, repository_id: int, before: datetime) -> int:
    return _delete(database, repository_id, _traces.c.stored < before.timestamp())


def files_read(database: sa.Engine, repository_id: int) -> set[str]:
    """Give the blobs of the pushed files that have been read. Reading one again would bring back deleted sessions."""
    with database.connect() as connection:
        return set(connection.scalars(sa.select(_files.c.blob).where(_files.c.repository == repository_id)))


def mark_read(database: sa.Engine, repository_id: int, blob: str) -> None:
    with database.begin() as connection:
        put(connection, _files, replace=False, repository=repository_id, blob=blob)


def _delete(database: sa.Engine, repository_id: int, condition: sa.ColumnElement[bool]) -> int:
    with database.begin() as connection:
        return connection.execute(_traces.delete().where(_traces.c.repository == repository_id, condition)).rowcount


def _held(connection: sa.Connection, repository_id: int) -> dict[str, Held]:
    query = sa.select(*(_traces.c[name] for name in Held.model_fields)).where(_traces.c.repository == repository_id)
    return {row["id"]: Held(**row) for row in connection.execute(query).mappings()}


def _check_room(held: dict[str, Held], sizes: dict[str, int], limit: int | None) -> None:
    if limit is not None and sum(({name: each.bytes for name, each in held.items()} | sizes).values()) > limit:
        raise TooLargeError(
            f"This would take the repository's traces past their limit of {limit:,} bytes.",
            "Delete some with `budwood traces delete`, or lower `traces.days` so that they expire sooner.",
        )
