"""What a task is given."""

import contextlib
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import sqlalchemy as sa

from budwood.base.errors import CancelledError
from budwood.config.operator import Operator
from budwood.config.settings import Settings, read_settings
from budwood.models.broker import paid_replies
from budwood.repository.git import Repository
from budwood.repository.tree import CommitTree
from budwood.sandbox.launch import Sandbox, choose_sandbox
from budwood_handlers.github.client import GitHub
from budwood_handlers.github.events import Repo
from budwood_handlers.jobs.tasks import Job, Jobs, Task, run_id_of
from budwood_handlers.store import jobs
from budwood_handlers.store.journal import SqlJournal
from budwood_handlers.store.spending import Spent

_CANCEL_POLL_SECONDS = 0.25


class AbandonedError(Exception):
    """The job is no longer this attempt's: another worker has taken it over, or its repository was uninstalled."""


@dataclass(frozen=True)
class Runtime:
    """What all the jobs of one process share."""

    operator: Operator
    database: sa.Engine
    jobs: Jobs
    connect: Callable[[Repo], GitHub]
    scratch: Path
    """The folder for clones."""
    is_service: bool = True
    """False where the database lasts for one event, and so knows of no other event's jobs."""


class Context(contextlib.ExitStack):
    """For one attempt at one job, on one thread. Nothing is fetched until it is used, and no clone outlasts it."""

    def __init__(self, runtime: Runtime, job: Job, owner: str) -> None:
        super().__init__()
        self.repo, self.run_id = job.task.repo, run_id_of(job.id)
        self.operator, self.database, self.jobs = runtime.operator, runtime.database, runtime.jobs
        self.is_service = runtime.is_service
        self.journal = SqlJournal(runtime.database, job.id)
        self.github = runtime.connect(self.repo)
        self.callback(self.github.api.close)
        self._scratch, self._job, self._owner = runtime.scratch, job, owner
        self._next_poll = 0.0

    @cached_property
    def repository(self) -> Repository:
        """A fresh bare clone, whose branches are pushed when they move."""
        folder = self.enter_context(tempfile.TemporaryDirectory(dir=self._scratch))
        return self.enter_context(contextlib.closing(Repository.clone(self.github.remote, Path(folder))))

    @cached_property
    def tree(self) -> CommitTree:
        """The default branch, as it was when it was cloned."""
        return self.repository.tree(self.github.details.default_ref)

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.tree)

    @cached_property
    def sandbox(self) -> Sandbox:
        return choose_sandbox(self.operator, may_fall_back=False)

    @property
    def has_pushed(self) -> bool:
        return "repository" in vars(self) and self.repository.has_pushed

    def say(self, text: str) -> None:
        """Write or edit this job's one comment. A task with no thread has none."""
        if self._job.task.thread is not None:
            self.github.comment(self._job.task.thread, comment_key(self._job.id), text)

    def has_spoken(self) -> bool:
        thread = self._job.task.thread
        return thread is not None and self.github.find_comment(thread, comment_key(self._job.id)) is not None

    def announce(self, task: Task, key: object, text: str) -> None:
        """Queue a task, having begun the comment that it will go on to edit."""
        assert task.thread is not None
        comment = comment_key(Job.of(task, key).id)
        if self.github.find_comment(task.thread, comment) is None:
            self.github.comment(task.thread, comment, text)
        self.jobs.enqueue(task, key)

    def raise_if_cancelled(self) -> None:
        """Cheap enough to call many times a second."""
        if time.monotonic() < self._next_poll:
            return
        standing = jobs.find(self.database, self._job.id)
        if standing is None or standing.owner != self._owner:
            raise AbandonedError
        if standing.cancelled:
            raise CancelledError("Someone commented `/evolve cancel`.")
        self._next_poll = time.monotonic() + _CANCEL_POLL_SECONDS

    def spent(self) -> Spent:
        """Add up the model calls of all this job's attempts."""
        return spent_in(self.journal)


def spent_in(journal: SqlJournal) -> Spent:
    replies = paid_replies(journal)
    return Spent(
        usd=sum(reply.usd or 0 for reply in replies),
        unpriced_tokens=sum(reply.input_tokens + reply.output_tokens for reply in replies if reply.usd is None),
        calls=len(replies),
    )


def comment_key(job: str) -> str:
    return f"run {run_id_of(job)}"
