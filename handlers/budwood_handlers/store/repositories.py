"""The repositories on which the App is installed. Every other row about one goes when it does."""

import sqlalchemy as sa

from budwood_handlers.github.events import Repo
from budwood_handlers.store.database import metadata, put

_table = sa.Table(
    "budwood_repositories",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("full_name", sa.Text, nullable=False),
    sa.Column("installation", sa.BigInteger, nullable=False),
)


def repository_column(primary_key: bool = False) -> sa.Column[int]:
    """Tie a row to its repository, so that an uninstall deletes it and nothing can be written afterwards."""
    owner = sa.ForeignKey(_table.c.id, ondelete="CASCADE")
    return sa.Column("repository", sa.BigInteger, owner, nullable=False, index=True, primary_key=primary_key)


def remember(database: sa.Engine, repo: Repo) -> None:
    with database.begin() as connection:
        put(connection, _table, **repo.model_dump())


def find(database: sa.Engine, repository: int) -> Repo | None:
    return next(iter(_select(database, _table.c.id == repository)), None)


def installed(database: sa.Engine) -> list[Repo]:
    return _select(database, sa.true())


def forget(database: sa.Engine, repository: int) -> None:
    with database.begin() as connection:
        connection.execute(_table.delete().where(_table.c.id == repository))


def _select(database: sa.Engine, condition: sa.ColumnElement[bool]) -> list[Repo]:
    with database.connect() as connection:
        return [Repo(**row) for row in connection.execute(_table.select().where(condition)).mappings()]
