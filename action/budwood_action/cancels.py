"""Hearing of a cancel. `/evolve cancel` starts a workflow run of its own, which cannot reach this one."""

import contextlib
from collections.abc import Iterator
from datetime import datetime

import sqlalchemy as sa

from budwood.base.errors import BudwoodError
from budwood_handlers import slash
from budwood_handlers.github.client import GitHub
from budwood_handlers.github.events import Comment
from budwood_handlers.jobs.inline import InlineJobs
from budwood_handlers.store import jobs

POLL_SECONDS = 20.0
"""`GITHUB_TOKEN` has 1,000 requests an hour."""


class _Dated(Comment):
    created_at: datetime


def flag_cancels(github: GitHub, database: sa.Engine, queue: InlineJobs, since: datetime) -> None:
    """Flag the paid jobs of each thread on which someone has asked."""
    threads = {(job.task.repo.id, job.task.thread) for job in (*queue.taken, *queue.waiting) if job.task.paid}
    for repository, thread in threads:
        if thread is not None:
            with contextlib.suppress(BudwoodError):  # The next poll tries again.
                for comment in _cancels(github, thread, since):
                    jobs.cancel(database, repository, thread, comment)


def _cancels(github: GitHub, thread: int, since: datetime) -> Iterator[int]:
    listed = github.pages(f"/issues/{thread}/comments", since=f"{since:%Y-%m-%dT%H:%M:%SZ}")
    for comment in map(_Dated.model_validate, listed):
        command, author = slash.parse(comment.body), comment.user
        is_asked = command and command.name == "evolve cancel" and comment.created_at >= since
        if is_asked and author and not author.is_bot and github.can_write(author.login):
            yield comment.id
