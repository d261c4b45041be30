"""A task says what to do, a job is one request to do it, and a queue of jobs is anything with `enqueue`."""

from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeVar

import sqlalchemy as sa

from budwood.base.errors import BudwoodError
from budwood.base.values import Value, digest, new_run_id
from budwood_handlers import messages
from budwood_handlers.github.events import Repo
from budwood_handlers.loading import load_modules
from budwood_handlers.store import jobs

if TYPE_CHECKING:
    from budwood_handlers.jobs.context import Context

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
    load_flows()
    return _kinds[kind].model_validate_json(text)


def load_flows() -> None:
    load_modules("budwood_handlers.flows")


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
    load_flows()
    for task, period in _periodic.items():
        queue.enqueue(task.model_validate({"repo": repo, "due": now}), now.strftime(_KEYS[period]))
