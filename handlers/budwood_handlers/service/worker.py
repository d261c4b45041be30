"""A worker: it takes jobs from the durable queue until it is stopped.

Stopping is the same as crashing. A sandbox ends with its worker, and the next worker goes on from the journal.
"""

import logging
import os
import shutil
import signal
import socket
import threading
import time
from typing import NoReturn

import sqlalchemy as sa
import structlog
from dbos import DBOS, DBOSConfig, error

from budwood_handlers.flows import load_flows
from budwood_handlers.github.app import App
from budwood_handlers.jobs.tasks import Runtime
from budwood_handlers.service import workflows
from budwood_handlers.service.heartbeat import Heartbeat, claim_name
from budwood_handlers.service.queue import APPLICATION, PAID, QUICK, TURNS, VERSION, DurableJobs
from budwood_handlers.service.setup import Setup
from budwood_handlers.store import workers
from budwood_handlers.store.database import open_database

_SCHEDULES = {"redeliver": "*/10 * * * *", "tidy": "7 * * * *"}
_QUICK_JOBS, _TURN_JOBS = 8, 2
_BEATS_IN_A_TIMEOUT = 6
_INBOX_POLL_SECONDS = 0.1

log = structlog.get_logger()


def work(setup: Setup) -> NoReturn:
    settings, home = setup.settings, setup.operator.home
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    load_flows()
    app, database = settings.app(), open_database(setup.database_url)
    queue = DurableJobs(setup.database_url, database)
    with claim_name(home / "workers") as name:
        scratch = home / "workers" / name
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(exist_ok=True)
        runtime = Runtime(setup.operator, database, queue, app.connect, scratch)
        heartbeat = Heartbeat(database, name, settings.worker_timeout_seconds, _take_over)
        workers.beat(database, name, time.time())
        _launch(setup, name, runtime, app, queue)
        log.info("worker started", worker=name)
        while not stop.is_set():
            if heartbeat.beat():
                # A worker has no port, so this is what a health check looks at.
                (home / "workers" / f"{socket.gethostname()}.alive").touch()
            _collect_for(settings.worker_timeout_seconds / _BEATS_IN_A_TIMEOUT, queue, stop)
        log.info("worker stopped", worker=name)
        try:
            workers.beat(database, name, workers.STOPPED)
        finally:
            os._exit(0)


def _collect_for(seconds: float, queue: DurableJobs, stop: threading.Event) -> None:
    deadline = time.monotonic() + seconds
    try:
        while not stop.is_set() and time.monotonic() < deadline:
            if not queue.collect():
                stop.wait(_INBOX_POLL_SECONDS)
    except sa.exc.SQLAlchemyError as error:
        log.error("database unavailable", error=str(getattr(error, "orig", error)))
        stop.wait(deadline - time.monotonic())


def _take_over(worker: str) -> None:
    DBOS.recover_workflows([worker])


def _is_news(record: logging.LogRecord) -> bool:
    """An uninstall deletes the records of running jobs on purpose."""
    return not (record.exc_info and isinstance(record.exc_info[1], error.DBOSNonExistentWorkflowError))


def _launch(setup: Setup, name: str, runtime: Runtime, app: App, queue: DurableJobs) -> None:
    workflows.define_jobs(runtime, queue)
    chore = workflows.define_chores(app, runtime, queue)
    config = DBOSConfig(
        name=APPLICATION,
        system_database_url=setup.database_url,
        application_version=VERSION,
        executor_id=name,
        log_level="WARNING",
        db_engine_kwargs={"hide_parameters": True},
    )
    DBOS(config=config)
    DBOS.logger.addFilter(_is_news)
    DBOS.launch()
    DBOS.register_queue(QUICK, worker_concurrency=_QUICK_JOBS, polling_interval_sec=0.2)
    DBOS.register_queue(TURNS, worker_concurrency=_TURN_JOBS, partition_concurrency=1, polling_interval_sec=0.5)
    runs = setup.settings.worker_runs
    DBOS.register_queue(PAID, worker_concurrency=runs, partition_concurrency=1, polling_interval_sec=0.5)
    DBOS.apply_schedules(
        [
            {"schedule_name": key, "workflow_fn": chore, "schedule": cron, "context": key}
            for key, cron in _SCHEDULES.items()
        ]
    )
    for key in _SCHEDULES:
        # The web process may still be starting, and a delivery that is sent again has to find it.
        queue.submit_chore(key, wait_seconds=2)
