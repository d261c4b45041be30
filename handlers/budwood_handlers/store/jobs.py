"""Where each job stands: waiting, running or ended, who is running it, and whether someone has cancelled it."""

import time
from typing import Literal

import sqlalchemy as sa

from budwood.base.values import Value
from budwood_handlers.store import journal
from budwood_handlers.store.database import metadata, put
from budwood_handlers.store.repositories import repository_column

Ending = Literal["done", "refused", "failed", "cancelled"]
_OPEN = ("waiting", "running")

_jobs = sa.Table(
    "budwood_jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    repository_column(),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("paid", sa.Boolean, nullable=False),
    sa.Column("thread", sa.BigInteger),
    sa.Column("asked_in", sa.BigInteger),
    sa.Column("state", sa.Text, nullable=False, default="waiting"),
    sa.Column("owner", sa.Text),
    sa.Column("crashes", sa.Integer, nullable=False, default=0),
    sa.Column("cancelled_in", sa.BigInteger),
    sa.Column("created", sa.Double, nullable=False, default=time.time, index=True),
)
_cancels = sa.Table(
    "budwood_cancels",
    metadata,
    repository_column(primary_key=True),
    sa.Column("thread", sa.BigInteger, primary_key=True),
    sa.Column("comment", sa.BigInteger, primary_key=True),
    sa.Column("created", sa.Double, nullable=False, default=time.time),
)
# Comment ids only rise, so a cancel also stops an earlier request whose delivery comes after its own.
_OVERTAKEN = sa.exists().where(
    _cancels.c.repository == _jobs.c.repository,
    _cancels.c.thread == _jobs.c.thread,
    _cancels.c.comment > _jobs.c.asked_in,
)
_STANDING = sa.select(_jobs, (_jobs.c.paid & (_jobs.c.cancelled_in.is_not(None) | _OVERTAKEN)).label("cancelled"))


class Standing(Value):
    id: str
    state: str
    owner: str | None
    """Names the attempt that took the job last. None until one has."""
    crashes: int
    cancelled: bool


def add(
    database: sa.Engine, job: str, repository: int, kind: str, paid: bool, thread: int | None, asked_in: int | None
) -> None:
    with database.begin() as connection:
        about = {"repository": repository, "kind": kind, "paid": paid, "thread": thread, "asked_in": asked_in}
        put(connection, _jobs, replace=False, id=job, **about)


def find(database: sa.Engine, job: str) -> Standing | None:
    return next(iter(_select(database, _jobs.c.id == job)), None)


def take(database: sa.Engine, job: str, owner: str) -> Standing | None:
    """Take a job from whoever had it, unless it has ended."""
    crashes = _jobs.c.crashes + sa.case((_jobs.c.state == "running", 1), else_=0)
    update = _jobs.update().where(_jobs.c.id == job, _jobs.c.state.in_(_OPEN))
    with database.begin() as connection:
        taken = connection.execute(update.values(state="running", owner=owner, crashes=crashes)).rowcount
    return find(database, job) if taken else None


def release(database: sa.Engine, job: str, owner: str, state: Ending | Literal["waiting"]) -> None:
    """Give a job up for now, or end it. Its journal goes in the same transaction as its ending."""
    update = _jobs.update().where(_jobs.c.id == job, _jobs.c.owner == owner)
    with database.begin() as connection:
        if connection.execute(update.values(state=state)).rowcount and state != "waiting":
            connection.execute(journal.table.delete().where(journal.table.c.job == job))


def cancel(database: sa.Engine, repository: int, thread: int, comment: int) -> list[Standing]:
    """Flag the paid jobs of a thread that were asked for before a comment, and list those that it has flagged."""
    here = (_jobs.c.repository == repository) & (_jobs.c.thread == thread)
    earlier = _jobs.c.asked_in.is_(None) | (_jobs.c.asked_in < comment)
    with database.begin() as connection:
        put(connection, _cancels, replace=False, repository=repository, thread=thread, comment=comment)
        update = _jobs.update().where(here, earlier, _jobs.c.paid, _jobs.c.state.in_(_OPEN))
        connection.execute(update.values(cancelled_in=comment))
    return _select(database, here & (_jobs.c.cancelled_in == comment))


def cancel_all(database: sa.Engine) -> None:
    with database.begin() as connection:
        connection.execute(_jobs.update().where(_jobs.c.paid, _jobs.c.state.in_(_OPEN)).values(cancelled_in=0))


def counts(database: sa.Engine) -> list[tuple[str, str, int]]:
    """Count the jobs by kind and state."""
    groups = (_jobs.c.kind, _jobs.c.state)
    with database.connect() as connection:
        return [(k, s, n) for k, s, n in connection.execute(sa.select(*groups, sa.func.count()).group_by(*groups))]


def expire(database: sa.Engine, before: float, paid_before: float) -> None:
    """Delete old jobs, with their journals and spending."""
    with database.begin() as connection:
        connection.execute(_jobs.delete().where(_jobs.c.created < sa.case((_jobs.c.paid, paid_before), else_=before)))
        connection.execute(_cancels.delete().where(_cancels.c.created < paid_before))


def _select(database: sa.Engine, condition: sa.ColumnElement[bool]) -> list[Standing]:
    with database.connect() as connection:
        return [Standing(**row) for row in connection.execute(_STANDING.where(condition)).mappings()]
