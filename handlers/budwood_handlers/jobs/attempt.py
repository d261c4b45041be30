"""One attempt at a job, and what follows from each way in which it can end."""

import secrets
import time

import sqlalchemy as sa
import structlog

from budwood.base.errors import BudgetError, BudwoodError, CancelledError, InputError
from budwood.repository.git import RemoteError
from budwood_handlers.github.api import RateLimitError, UnavailableError
from budwood_handlers.github.app import UninstalledError
from budwood_handlers.jobs.tasks import AbandonedError, Context, Job, Runtime, enqueue_followers
from budwood_handlers.store import jobs, repositories, spending

_BACKOFF_SECONDS = (2, 10, 30, 90, 300, 900, 1800)
_MOST_ATTEMPTS = 50
"""Past the backoff, only a rate limit or a failure that cannot yet be reported earns another attempt."""
_MOST_CRASHES = 10
_PASSING = (UnavailableError, RemoteError, sa.exc.OperationalError)

log = structlog.get_logger()


def attempt(runtime: Runtime, job: Job, number: int) -> float | None:
    """Make attempt `number`, counted from 0. Give the seconds to wait before the next, or None if the job is over."""
    owner, started = secrets.token_hex(8), time.monotonic()
    with (
        Context(runtime, job, owner) as context,
        structlog.contextvars.bound_contextvars(run=context.run_id, task=job.task.kind, repo=job.task.repo.full_name),
    ):
        try:
            standing = _take(context, job, owner)
            if standing is None:
                return None
            ending = _perform(context, job, standing, may_retry=number < len(_BACKOFF_SECONDS))
            if job.task.paid or context.has_pushed:
                enqueue_followers(runtime.jobs, job)
        except (AbandonedError, UninstalledError):
            log.info("job dropped")
            ending = "cancelled"
        except _PASSING as error:
            if number + 1 < _MOST_ATTEMPTS:
                backoff = _BACKOFF_SECONDS[min(number, len(_BACKOFF_SECONDS) - 1)]
                wait = max(error.wait_seconds, number) if isinstance(error, RateLimitError) else backoff
                log.warning("job put off", attempt=number + 1, wait_seconds=round(wait), error=str(error))
                jobs.release(runtime.database, job.id, owner, "waiting")
                return wait
            log.error("job given up", error=str(error))
            ending = "failed"
        except BudwoodError as error:
            log.error("job failed, and could not say so", error=str(error))
            ending = "failed"
        jobs.release(runtime.database, job.id, owner, ending)
        log.info("job ended", ending=ending, seconds=round(time.monotonic() - started, 2))
        return None


def _take(context: Context, job: Job, owner: str) -> jobs.Standing | None:
    known = repositories.find(context.database, context.repo.id)
    if known is None or known.installation != context.repo.installation:
        # A delivery can come after the uninstall. Getting a token shows that this one has not.
        context.github.token()
        repositories.remember(context.database, context.repo)
    job.add_to(context.database)
    return jobs.take(context.database, job.id, owner)


def _perform(context: Context, job: Job, standing: jobs.Standing, may_retry: bool) -> jobs.Ending:
    try:
        _work(context, job, standing)
        return "done"
    except (AbandonedError, UninstalledError, RateLimitError):
        raise
    except Exception as error:
        if may_retry and isinstance(error, _PASSING):
            raise
        if isinstance(error, BudwoodError):
            problem = error
            log.info("job stopped", error=str(error))
        else:
            log.exception("job failed")
            problem = BudwoodError(
                f"budwood met an error of its own (`{type(error).__name__}`).",
                f"Ask the operator of this App to look for run `{context.run_id}` in its log.",
            )
    job.task.fail(context, problem)
    if isinstance(problem, CancelledError):
        return "cancelled"
    return "refused" if isinstance(problem, InputError | BudgetError) else "failed"


def _work(context: Context, job: Job, standing: jobs.Standing) -> None:
    if standing.crashes >= _MOST_CRASHES:
        raise BudwoodError(
            f"The worker stopped {standing.crashes} times in this run.", "Tell the operator of this App."
        )
    if not job.task.paid:
        job.task.perform(context)
        return
    log.info("job started", crashes=standing.crashes)
    try:
        if standing.crashes:
            context.sandbox.clear(context.run_id)
        # A job that has spent something stops at its next paid step. If none is left, its result is published.
        if not context.spent().calls:
            context.raise_if_cancelled()
        job.task.perform(context)
    finally:
        if jobs.find(context.database, job.id) is None:
            raise AbandonedError
        if (spent := context.spent()).calls:
            spending.record(context.database, job.id, context.repo.id, spent)
