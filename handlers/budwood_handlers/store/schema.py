"""Creating the tables, and bringing those of an earlier release up to date.

To add a table, declare it on `metadata` in one of `_MODULES`, with a `repository_column` if its rows belong to a
repository. To change a table that has been released, also append a step to `_MIGRATIONS`.
"""

from collections.abc import Callable

import sqlalchemy as sa

from budwood.base.errors import InputError
from budwood_handlers.store import (
    dojo,
    jobs,
    journal,
    readings,
    repositories,
    spending,
    tokens,
    trace_cases,
    traces,
    workers,
)
from budwood_handlers.store.database import marks, metadata, read_mark, write_mark

_MODULES = (dojo, jobs, journal, readings, repositories, spending, tokens, trace_cases, traces, workers)
"""Importing one puts its tables on `metadata`."""
_MIGRATIONS: list[Callable[[sa.Connection], None]] = []
"""The first step leads from version 1 to version 2, and so on. A new database needs none of them."""
_MIGRATION_LOCK = 0x627564


def migrate(database: sa.Engine) -> None:
    """Create or update the tables. Several processes may do so at once."""
    latest = len(_MIGRATIONS) + 1
    with database.begin() as connection:
        is_sqlite = database.dialect.name == "sqlite"
        connection.execute(
            sa.text("BEGIN IMMEDIATE" if is_sqlite else f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        )
        marks.create(connection, checkfirst=True)
        version = stored_version(connection) or latest
        for step in _MIGRATIONS[version - 1 :]:
            step(connection)
        metadata.create_all(connection)
        write_mark(connection, "schema", latest)


def stored_version(connection: sa.Connection) -> int | None:
    """Give the version of the tables, if there are any, and refuse those of a later release."""
    version = read_mark(connection, "schema") if sa.inspect(connection).has_table(marks.name) else None
    if version and version > (latest := len(_MIGRATIONS) + 1):
        raise InputError(
            f"The database has version {version} of budwood's tables, and this release knows version {latest}.",
            "Upgrade budwood, or set `BUDWOOD_DATABASE_URL` to another database.",
        )
    return version
