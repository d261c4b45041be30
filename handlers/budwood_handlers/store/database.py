"""Opening the database, and bringing its tables up to date.

To add a table, declare it on `metadata` in a module of this package, with a `repository_column` if its rows belong to a
repository. To change a table that has been released, also append a step to `_MIGRATIONS`.
"""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from budwood.base.errors import InputError
from budwood_handlers.loading import load_modules

metadata = sa.MetaData()

_MIGRATIONS: list[Callable[[sa.Connection], None]] = []
"""The first step leads from version 1 to version 2, and so on. A new database needs none of them."""
_MIGRATION_LOCK = 0x627564

_marks = sa.Table(
    "budwood_marks",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.BigInteger, nullable=False),
)


def repository_column(primary_key: bool = False) -> sa.Column[int]:
    """Tie a row to its repository, so that an uninstall deletes it and nothing can be written afterwards."""
    owner = sa.ForeignKey("budwood_repositories.id", ondelete="CASCADE")
    return sa.Column("repository", sa.BigInteger, owner, nullable=False, index=True, primary_key=primary_key)


def open_database(url: str) -> sa.Engine:
    engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, max_overflow=40)
    if engine.dialect.name == "sqlite":
        sa.event.listen(engine, "connect", _prepare_sqlite)
    return engine


def migrate(database: sa.Engine) -> None:
    """Create or update the tables. Several processes may do so at once."""
    load_modules("budwood_handlers.store")
    latest = len(_MIGRATIONS) + 1
    with database.begin() as connection:
        is_sqlite = database.dialect.name == "sqlite"
        connection.execute(
            sa.text("BEGIN IMMEDIATE" if is_sqlite else f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        )
        _marks.create(connection, checkfirst=True)
        version = stored_version(connection) or latest
        for step in _MIGRATIONS[version - 1 :]:
            step(connection)
        metadata.create_all(connection)
        write_mark(connection, "schema", latest)


def stored_version(connection: sa.Connection) -> int | None:
    """Give the version of the tables, if there are any, and refuse those of a later release."""
    version = read_mark(connection, "schema") if sa.inspect(connection).has_table(_marks.name) else None
    if version and version > (latest := len(_MIGRATIONS) + 1):
        raise InputError(
            f"The database has version {version} of budwood's tables, and this release knows version {latest}.",
            "Upgrade budwood, or set `BUDWOOD_DATABASE_URL` to another database.",
        )
    return version


def put(connection: sa.Connection, table: sa.Table, *, replace: bool = True, **row: object) -> None:
    """Insert a row. If its key is taken, replace the given columns, or else leave it as it is."""
    insert = (sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert)(table).values(row)
    key = list(table.primary_key)
    if replace:
        connection.execute(insert.on_conflict_do_update(index_elements=key, set_=row))
    else:
        connection.execute(insert.on_conflict_do_nothing(index_elements=key))


def read_mark(connection: sa.Connection, name: str) -> int | None:
    value: int | None = connection.scalar(sa.select(_marks.c.value).where(_marks.c.name == name))
    return value


def write_mark(connection: sa.Connection, name: str, value: int) -> None:
    put(connection, _marks, name=name, value=value)


def _prepare_sqlite(connection: Any, _: object) -> None:
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
