"""Where each repository stands in learning from its traces."""

import time
from datetime import date

import sqlalchemy as sa

from budwood.analysis.readings import UNREFINED, Refinement
from budwood.base.values import Value
from budwood_handlers.store.database import metadata, put
from budwood_handlers.store.repositories import repository_column

_CLAIM_SECONDS = 3600

_table = sa.Table(
    "budwood_dojo",
    metadata,
    repository_column(primary_key=True),
    sa.Column("timezone", sa.Text, nullable=False),
    sa.Column("day", sa.Date, nullable=False),
    sa.Column("watched", sa.Double, nullable=False, default=0),
    sa.Column("studied", sa.Double, nullable=False, default=0),
    sa.Column("refinement", sa.Text),
)
_claims = sa.Table(
    "budwood_dojo_claims",
    metadata,
    repository_column(primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("run", sa.Text, nullable=False),
    sa.Column("made", sa.Double, nullable=False),
)


class Standing(Value):
    timezone: str
    """As the settings last gave it, so that the time of day is known without a clone."""
    day: date
    """The last local day whose daily run has had its turn."""
    watched: float
    studied: float
    """The last arrival of traces that the issues, and a daily run, have taken in."""


def find(database: sa.Engine, repository: int) -> Standing | None:
    query = sa.select(*(_table.c[name] for name in Standing.model_fields)).where(_table.c.repository == repository)
    with database.connect() as connection:
        return next((Standing(**row) for row in connection.execute(query).mappings()), None)


def enrol(database: sa.Engine, repository: int, timezone: str, day: date) -> None:
    """Keep a repository's time zone. `day` counts only the first time."""
    with database.begin() as connection:
        put(connection, _table, replace=False, repository=repository, timezone=timezone, day=day)
    update(database, repository, timezone=timezone)


def update(database: sa.Engine, repository: int, **columns: object) -> None:
    with database.begin() as connection:
        connection.execute(_table.update().where(_table.c.repository == repository).values(columns))


def refinement(database: sa.Engine, repository: int) -> Refinement:
    """Give the part that holds no text. The readings themselves are stored with their traces."""
    with database.connect() as connection:
        stored = connection.scalar(sa.select(_table.c.refinement).where(_table.c.repository == repository))
    return Refinement.model_validate_json(stored) if stored else UNREFINED


def claim(database: sa.Engine, repository: int, key: str, run: str) -> bool:
    """Tell whether this run is the one that may open an issue, since two can find at once that it is missing."""
    own, now = _claims.c.repository == repository, time.time()
    with database.begin() as connection:
        connection.execute(_claims.delete().where(own, _claims.c.made < now - _CLAIM_SECONDS))
        put(connection, _claims, replace=False, repository=repository, key=key, run=run, made=now)
        return bool(connection.scalar(sa.select(_claims.c.run).where(own, _claims.c.key == key)) == run)
