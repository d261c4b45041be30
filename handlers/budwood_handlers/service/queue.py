"""The durable queue, from the side of whoever adds to it."""

import time
from datetime import UTC, datetime

import sqlalchemy as sa
import structlog
from dbos import DBOSClient, EnqueueOptions, error

from budwood.base.values import digest
from budwood_handlers.dispatch import Deliver
from budwood_handlers.jobs.tasks import Job, Task, job_prefix
from budwood_handlers.store import repositories
from budwood_handlers.store.inbox import Entry, Inbox

APPLICATION = "budwood"
VERSION = "1"
"""A worker takes only jobs of its own version. Raise it only if the order of a workflow's steps changes."""
QUICK, PAID, TURNS = "quick", "paid", "turns"
_UNFINISHED = ["PENDING", "ENQUEUED", "DELAYED"]
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_BATCH = 500
_ENTRIES_AT_ONCE = 25

log = structlog.get_logger()


class DurableJobs:
    def __init__(self, database_url: str, database: sa.Engine) -> None:
        self._client = DBOSClient(
            system_database_url=database_url,
            application_name=APPLICATION,
            # Waiting for the database to come back would hold a delivery past GitHub's patience.
            retry_connection_errors=False,
        )
        self._database, self._inbox = database, Inbox.beside(database)

    def enqueue(self, task: Task, key: object) -> None:
        job = Job.of(task, key)
        job.add_to(self._database)
        self.submit(job)

    def submit(self, job: Job, attempt: int = 0, wait_seconds: float = 0) -> None:
        """Store an attempt at a job. While it waits, it holds no worker and no place in its repository's queue."""
        options = _options("job", f"{job.id}.{attempt}", wait_seconds)
        if job.task.paid or job.task.takes_turns:
            options["queue_name"] = PAID if job.task.paid else TURNS
            options["queue_partition_key"] = str(job.task.repo.id)
        self._client.enqueue(options, *_arguments(job, attempt))

    def accept(self, delivery: Deliver, key: str) -> None:
        job = Job.of(delivery, key)
        self._accept(Entry(f"{job.id}.0", "job", _arguments(job, 0)))

    def accept_sync(self, installation: int, key: str) -> None:
        self._accept(Entry(f"sync-{digest(key)[:24]}", "sync", [installation]))

    def collect(self) -> bool:
        """Queue some of what is in the inbox, and say if there was any. Nothing leaves it before it is queued."""
        if not self._inbox or not (entries := self._inbox.oldest(_ENTRIES_AT_ONCE)):
            return False
        with self._database.begin() as connection:
            for entry in entries:
                options = _options(entry.workflow, entry.name)
                try:
                    self._client.enqueue_in_transaction(connection, options, *entry.arguments)
                except error.DBOSConflictingWorkflowError:  # It never could be queued, and must not hold up the others.
                    log.error("delivery refused by the queue", delivery=entry.name)
        self._inbox.remove(entries)
        return True

    def submit_chore(self, name: str, wait_seconds: float) -> None:
        now = datetime.now(UTC)
        self._client.enqueue(_options("chore", f"{name}-{now.isoformat()}", wait_seconds), now, name)

    def count_unfinished(self, queue: str) -> int:
        names = [QUICK, TURNS] if queue == QUICK else [queue]
        uncollected = self._inbox.count() if self._inbox and queue == QUICK else 0
        found = self._client.list_workflows(queue_name=names, status=_UNFINISHED, load_input=False, load_output=False)
        return uncollected + len(found)

    def drop(self, repository: int) -> None:
        """Delete a repository's jobs and deliveries, finished or not."""
        if self._inbox:
            self._inbox.drop(job_prefix(repository))
        self._delete(self._list(job_prefix(repository)))

    def expire(self, seconds: float) -> None:
        """Delete finished records that are old, or that are of deliveries that came after an uninstall."""
        self._delete(self._list(None, _FINISHED, datetime.fromtimestamp(time.time() - seconds, UTC).isoformat()))
        finished = self._list("repo-", _FINISHED)
        installed = tuple(job_prefix(repo.id) for repo in repositories.installed(self._database))
        self._delete([name for name in finished if not name.startswith(installed)])
        if self._inbox:
            self._inbox.erase_removed()

    def close(self) -> None:
        self._client.destroy()
        if self._inbox:
            self._inbox.close()

    def _accept(self, entry: Entry) -> None:
        if self._inbox:
            self._inbox.add(entry)
        else:
            self._client.enqueue(_options(entry.workflow, entry.name), *entry.arguments)

    def _list(self, prefix: str | None, status: list[str] | None = None, before: str | None = None) -> list[str]:
        found = self._client.list_workflows(
            workflow_id_prefix=prefix, status=status, end_time=before, load_input=False, load_output=False
        )
        return [workflow.workflow_id for workflow in found]

    def _delete(self, names: list[str]) -> None:
        for start in range(0, len(names), _BATCH):
            self._client.delete_workflows(names[start : start + _BATCH])


def _arguments(job: Job, attempt: int) -> list[str | int]:
    return [job.id, job.task.kind, job.task.model_dump_json(), attempt]


def _options(workflow: str, name: str, wait_seconds: float = 0) -> EnqueueOptions:
    options = EnqueueOptions(workflow_name=workflow, queue_name=QUICK, workflow_id=name, app_version=VERSION)
    if wait_seconds:
        options["delay_seconds"] = wait_seconds
    return options
