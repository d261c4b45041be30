"""Upload tokens. Only a hash of each is kept."""

import secrets
import time
from datetime import datetime

import sqlalchemy as sa

from budwood.base.values import Value, digest
from budwood_handlers.store.database import metadata
from budwood_handlers.store.repositories import repository_column

_ID_CHARACTERS = 8

_table = sa.Table(
    "budwood_tokens",
    metadata,
    sa.Column("hash", sa.Text, primary_key=True),
    repository_column(),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("created", sa.Double, nullable=False, default=time.time),
    sa.Column("used", sa.Double),
)
_ID = sa.func.substr(_table.c.hash, 1, _ID_CHARACTERS)


class Token(Value):
    id: str
    """The start of its hash, which is no secret."""
    label: str
    created: datetime
    used: datetime | None


def create(database: sa.Engine, repository_id: int, label: str = "") -> str:
    """Give a new token. It names its repository, so that a sender can remember what it has sent there."""
    token = f"budwood_{repository_id}_{secrets.token_hex(24)}"
    with database.begin() as connection:
        connection.execute(_table.insert().values(hash=digest(token), repository=repository_id, label=label))
    return token


def id_of(token: str) -> str:
    return digest(token)[:_ID_CHARACTERS]


def use(database: sa.Engine, token: str) -> int | None:
    """Give the repository that a token is for, and note the time. A wrong token costs no write."""
    this = _table.c.hash == digest(token)
    with database.begin() as connection:
        repository: int | None = connection.scalar(sa.select(_table.c.repository).where(this))
        if repository is not None:
            connection.execute(_table.update().where(this).values(used=time.time()))
    return repository


def listed(database: sa.Engine, repository_id: int) -> list[Token]:
    query = sa.select(_ID.label("id"), _table.c.label, _table.c.created, _table.c.used).order_by(_table.c.created)
    with database.connect() as connection:
        rows = connection.execute(query.where(_table.c.repository == repository_id)).mappings()
        return [Token(**row) for row in rows]


def revoke(database: sa.Engine, repository_id: int, token_id: str | None = None) -> int:
    """Revoke one token, or all of a repository's, and say how many went."""
    which = sa.true() if token_id is None else _ID.in_([token_id])
    with database.begin() as connection:
        return connection.execute(_table.delete().where(_table.c.repository == repository_id, which)).rowcount
