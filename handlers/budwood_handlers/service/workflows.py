"""The DBOS workflows. Their names, arguments and order of steps are stored, so queued ones must go on working."""

from collections.abc import Callable
from datetime import UTC, datetime

import structlog
from dbos import DBOS

from budwood.base.errors import BudwoodError
from budwood_handlers.github.api import UnavailableError
from budwood_handlers.github.app import App
from budwood_handlers.jobs.attempt import attempt
from budwood_handlers.jobs.tasks import Job, Runtime, enqueue_periodic, read_task
from budwood_handlers.service import upkeep
from budwood_handlers.service.installations import sync_installation
from budwood_handlers.service.queue import DurableJobs

log = structlog.get_logger()


def define_jobs(runtime: Runtime, queue: DurableJobs) -> None:
    # An attempt deals with its own failures. What reaches these retries is a database that was away for a while.
    @DBOS.step(retries_allowed=True, max_attempts=12)
    def make_attempt(job: str, kind: str, task: str, number: int) -> float | None:
        return attempt(runtime, Job(id=job, task=read_task(kind, task)), number)

    @DBOS.step(retries_allowed=True, max_attempts=12)
    def put_off(job: str, kind: str, task: str, number: int, seconds: float) -> None:
        queue.submit(Job(id=job, task=read_task(kind, task)), number, seconds)

    @DBOS.workflow(name="job")
    def run_job(job: str, kind: str, task: str, number: int) -> None:
        seconds = make_attempt(job, kind, task, number)
        if seconds is not None:
            put_off(job, kind, task, number + 1, seconds)


def define_chores(app: App, runtime: Runtime, queue: DurableJobs) -> Callable[[datetime, str], None]:
    """Give the workflow that schedules start. A chore that fails is made up for by the next one."""

    @DBOS.step(retries_allowed=True, max_attempts=5, should_retry=lambda error: isinstance(error, UnavailableError))
    def sync_now(installation: int) -> None:
        for repo in sync_installation(app, runtime.database, installation, queue.drop):
            enqueue_periodic(queue, repo, datetime.now(UTC))

    @DBOS.step()
    def do_chore(name: str) -> None:
        if name == "redeliver":
            upkeep.redeliver(app, runtime.database)
        else:
            upkeep.tidy(app, runtime.database, queue)

    @DBOS.workflow(name="sync")
    def sync(installation: int) -> None:
        try:
            sync_now(installation)
        except BudwoodError as error:
            log.warning("installation not read", installation=installation, error=str(error))

    @DBOS.workflow(name="chore")
    def chore(_due: datetime, name: str) -> None:
        try:
            do_chore(name)
        except BudwoodError as error:
            log.warning("chore left until next time", chore=name, error=str(error))

    return chore
