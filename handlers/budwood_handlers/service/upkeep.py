"""The chores that a worker does when it starts, and then on a schedule."""

import time
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
import structlog

from budwood.base.errors import BudwoodError
from budwood_handlers.github.app import App, Attempt
from budwood_handlers.jobs.tasks import enqueue_periodic
from budwood_handlers.service.installations import sync_installation
from budwood_handlers.service.queue import DurableJobs
from budwood_handlers.store import jobs, repositories
from budwood_handlers.store.database import read_mark, write_mark

_RESENDABLE_SECONDS = timedelta(days=3).total_seconds()
_OVERLAP_SECONDS = timedelta(minutes=15).total_seconds()
"""GitHub lists an attempt some time after making it."""
_HOPELESS = (400, 413)
_RECORD_SECONDS = timedelta(days=8).total_seconds()
"""Longer than a delivery can be resent and longer than a week, so that no key is forgotten while it can come again."""
_PAID_RECORD_SECONDS = timedelta(days=62).total_seconds()

log = structlog.get_logger()


def redeliver(app: App, database: sa.Engine) -> None:
    """Ask for each delivery that has never got through. GitHub resends nothing unasked."""
    started = time.time()
    with database.connect() as connection:
        since = max((read_mark(connection, "redelivered") or 0) - _OVERLAP_SECONDS, started - _RESENDABLE_SECONDS)
    latest: dict[str, Attempt] = {}
    arrived = set()
    for attempt in app.attempts():
        if attempt.delivered_at.timestamp() < since:
            break
        latest.setdefault(attempt.guid, attempt)
        if 200 <= attempt.status_code < 300:
            arrived.add(attempt.guid)
    for attempt in reversed(latest.values()):
        if attempt.guid not in arrived and attempt.status_code not in _HOPELESS and app.redeliver(attempt):
            log.info("delivery asked for again", delivery=attempt.guid, status=attempt.status_code)
    with database.begin() as connection:
        write_mark(connection, "redelivered", int(started))


def tidy(app: App, database: sa.Engine, queue: DurableJobs) -> None:
    """Let old records go, catch up with installs and uninstalls, and queue the periodic tasks that are due."""
    queue.expire(_RECORD_SECONDS)
    jobs.expire(database, time.time() - _RECORD_SECONDS, time.time() - _PAID_RECORD_SECONDS)
    known = {repo.installation for repo in repositories.installed(database)}
    for installation in sorted(known.union(each.id for each in app.installations())):
        try:
            sync_installation(app, database, installation, queue.drop)
        except BudwoodError as error:
            log.warning("installation not read", installation=installation, error=str(error))
    for repo in repositories.installed(database):
        enqueue_periodic(queue, repo, datetime.now(UTC))
