"""What a model made of each session. It holds text, so it goes when its trace expires or is deleted."""

import contextlib
from collections.abc import Mapping

import sqlalchemy as sa

from budwood.analysis.readings import SessionReading
from budwood_handlers.store.database import metadata, put
from budwood_handlers.store.repositories import repository_column

_table = sa.Table(
    "budwood_readings",
    metadata,
    repository_column(primary_key=True),
    sa.Column("session", sa.Text, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
    sa.ForeignKeyConstraint(
        ["repository", "session"], ["budwood_traces.repository", "budwood_traces.id"], ondelete="CASCADE"
    ),
)


def stored(database: sa.Engine, repository: int) -> dict[str, SessionReading]:
    query = _table.select().where(_table.c.repository == repository).order_by(_table.c.session)
    with database.connect() as connection:
        return {row.session: SessionReading.model_validate_json(row.content) for row in connection.execute(query)}


def keep(database: sa.Engine, repository: int, readings: Mapping[str, SessionReading]) -> None:
    """A reading whose trace is not stored, because it was pasted or has just been deleted, is not kept."""
    before = stored(database, repository)
    for session, reading in readings.items():
        if reading != before.get(session):
            with contextlib.suppress(sa.exc.IntegrityError), database.begin() as connection:
                content = reading.model_dump_json().encode()
                put(connection, _table, repository=repository, session=session, content=content)
