"""What each job has spent, counted in the month (UTC) in which it first spent anything."""

from datetime import UTC, datetime

import sqlalchemy as sa

from budwood.base.values import Value
from budwood_handlers.store.database import metadata, put
from budwood_handlers.store.repositories import repository_column

_table = sa.Table(
    "budwood_spending",
    metadata,
    sa.Column("job", sa.Text, sa.ForeignKey("budwood_jobs.id", ondelete="CASCADE"), primary_key=True),
    repository_column(),
    sa.Column("month", sa.Text, nullable=False, default=lambda: _month()),
    sa.Column("calls", sa.Integer, nullable=False),
    sa.Column("usd", sa.Double, nullable=False),
    sa.Column("unpriced_tokens", sa.BigInteger, nullable=False),
)


class Spent(Value):
    calls: int = 0
    usd: float = 0
    unpriced_tokens: int = 0
    """The tokens of models whose price is not known."""


def record(database: sa.Engine, job: str, repository: int, spent: Spent) -> None:
    """Set a job's total so far. Doing so twice counts it once."""
    with database.begin() as connection:
        put(connection, _table, job=job, repository=repository, **spent.model_dump())


def of_job(database: sa.Engine, job: str) -> Spent:
    query = sa.select(*(_table.c[name] for name in Spent.model_fields)).where(_table.c.job == job)
    with database.connect() as connection:
        return Spent(**(connection.execute(query).mappings().first() or {}))


def this_month(database: sa.Engine, repository: int | None = None) -> Spent:
    totals = (sa.func.coalesce(sa.func.sum(_table.c[name]), 0).label(name) for name in Spent.model_fields)
    query = sa.select(*totals).where(_table.c.month == _month())
    if repository is not None:
        query = query.where(_table.c.repository == repository)
    with database.connect() as connection:
        return Spent(**connection.execute(query).mappings().one())


def _month() -> str:
    return f"{datetime.now(UTC):%Y-%m}"
