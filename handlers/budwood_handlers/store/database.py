"""Opening the database, and what its tables share."""

import functools
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

metadata = sa.MetaData()

marks = sa.Table(
    "budwood_marks",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.BigInteger, nullable=False),
)


def open_database(url: str | sa.URL, *pragmas: str) -> sa.Engine:
    """SQLite gets the `pragmas` after the usual ones."""
    engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, max_overflow=40)
    if engine.dialect.name == "sqlite":
        sa.event.listen(engine, "connect", functools.partial(_prepare_sqlite, pragmas))
    return engine


def put(connection: sa.Connection, table: sa.Table, *, replace: bool = True, **row: object) -> None:
    """Insert a row. If its key is taken, replace the given columns, or else leave it as it is."""
    insert = (sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert)(table).values(row)
    key = list(table.primary_key)
    if replace:
        connection.execute(insert.on_conflict_do_update(index_elements=key, set_=row))
    else:
        connection.execute(insert.on_conflict_do_nothing(index_elements=key))


def read_mark(connection: sa.Connection, name: str) -> int | None:
    value: int | None = connection.scalar(sa.select(marks.c.value).where(marks.c.name == name))
    return value


def write_mark(connection: sa.Connection, name: str, value: int) -> None:
    put(connection, marks, name=name, value=value)


def _prepare_sqlite(pragmas: tuple[str, ...], connection: Any, _: object) -> None:
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "foreign_keys=ON", *pragmas):
        connection.execute(f"PRAGMA {pragma}")
