"""A task says what to do, a job is one request to do it, and a context is what one attempt at a job is given."""

import contextlib
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol, TypeVar

import sqlalchemy as sa

from budwood.base.errors import BudwoodError, CancelledError
from budwood.base.values import Value, digest, new_run_id
from budwood.config.operator import Operator
from budwood.config.settings import Settings, read_settings
from budwood.models.broker import paid_replies
from budwood.repository.git import Repository
from budwood.repository.tree import CommitTree
from budwood.sandbox.launch import Sandbox, choose_sandbox
from budwood_handlers.github.client import GitHub
from budwood_handlers.github.events import Repo
from budwood_handlers.jobs import messages
from budwood_handlers.store import jobs
from budwood_handlers.store.journal import SqlJournal
from budwood_handlers.store.spending import Spent

_CANCEL_POLL_SECONDS = 0.25
Period = Literal["hour", "day", "week"]
_KEYS: dict[Period, str] = {"hour": "%Y-%m-%dT%H", "day": "%Y-%m-%d", "week": "%G-W%V"}

_kinds: dict[str, type["Task"]] = {}
_periodic: dict[type["Task"], Period] = {}
_followers: list[type["Task"]] = []


class Task(Value):
    """A subclass in `flows` is a new kind of task. It waits in the queue as JSON, so a new field needs a default."""

    kind: ClassVar[str]
    """Its name in the queue, which must never change."""
    paid: ClassVar[bool] = False
    """Paid tasks are slow or call a model. They run one at a time in each repository, and can be cancelled."""
    takes_turns: ClassVar[bool] = False
    """Quick tasks that look before they create, and so run one at a time in each repository."""

    repo: Repo
    thread: int | None = None
    """The issue or pull request that gets its comment, and on which `/evolve cancel` stops it."""
    asked_in: int | None = None
    """The comment that asked for it, if one did."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "kind" in vars(cls):
            assert _kinds.setdefault(cls.kind, cls) is cls, f"Two tasks are of the kind {cls.kind}."

    def perform(self, context: "Context") -> None:
        """Do the work. It may be cut short anywhere and begun again, so each write must be safe to repeat."""
        raise NotImplementedError

    def fail(self, context: "Context", error: BudwoodError) -> None:
        """Say that the work was refused, was cancelled or has failed for good."""
        context.say(messages.ended(error, context.spent()))


class Job(Value):
    id: str
    """The same for the same repository, kind and key. It begins with the repository's id."""
    task: Task

    @classmethod
    def of(cls, task: Task, key: object) -> "Job":
        return cls(id=f"{job_prefix(task.repo.id)}{task.kind}-{digest(key)[:24]}", task=task)

    def add_to(self, database: sa.Engine) -> None:
        task = self.task
        jobs.add(database, self.id, task.repo.id, task.kind, task.paid, task.thread, task.asked_in)


class Jobs(Protocol):
    def enqueue(self, task: Task, key: object) -> None:
        """Have a task performed once, however often its key is given. The key is any JSON value."""


def job_prefix(repository: int) -> str:
    return f"repo-{repository}-"


def run_id_of(job: str) -> str:
    return new_run_id(job)


def read_task(kind: str, text: str) -> Task:
    return _kinds[kind].model_validate_json(text)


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


T = TypeVar("T", bound=type[Task])


def every(period: Period) -> Callable[[T], T]:
    """Have a task performed for each installed repository, once each UTC hour, day or ISO week.

    One that has a field `due` is given the time at which it was queued.
    """

    def register(task: T) -> T:
        _periodic[task] = period
        return task

    return register


def after_changes(task: T) -> T:
    """Have a task performed after each job that was paid for or that pushed. It must itself do neither."""
    _followers.append(task)
    return task


def enqueue_followers(queue: Jobs, job: Job) -> None:
    for task in _followers:
        queue.enqueue(task(repo=job.task.repo), job.id)


def enqueue_periodic(queue: Jobs, repo: Repo, now: datetime) -> None:
    """Queue what is due. The key names the period, so this can be called at any time and catches up after downtime."""
    for task, period in _periodic.items():
        queue.enqueue(task.model_validate({"repo": repo, "due": now}), now.strftime(_KEYS[period]))
