"""Hearing of a cancel. `/evolve cancel` starts a workflow run of its own, which cannot reach this one."""

import contextlib
import threading
import time
from collections.abc import Iterator
from datetime import datetime

from budwood.base.errors import BudwoodError
from budwood_handlers import slash
from budwood_handlers.github.client import GitHub
from budwood_handlers.github.events import Comment, Repo
from budwood_handlers.jobs.inline import InlineJobs
from budwood_handlers.jobs.tasks import Runtime
from budwood_handlers.store import jobs

POLL_SECONDS = 20.0
"""`GITHUB_TOKEN` has 1,000 requests an hour."""
_TICK_SECONDS = 0.2


class _Dated(Comment):
    created_at: datetime


@contextlib.contextmanager
def watching_for_cancels(
    runtime: Runtime, repo: Repo, queue: InlineJobs, since: datetime, interrupted: threading.Event
) -> Iterator[None]:
    """Flag the jobs of a thread on which someone asks, and all jobs once the workflow run is itself cancelled."""
    ended = threading.Event()

    def watch() -> None:
        github, next_poll = runtime.connect(repo), 0.0
        while not ended.wait(_TICK_SECONDS):
            if interrupted.is_set():
                jobs.cancel_all(runtime.database)
            elif time.monotonic() >= next_poll:
                threads = {job.task.thread for job in (*queue.taken, *queue.waiting) if job.task.paid}
                for thread in filter(None, threads):
                    with contextlib.suppress(BudwoodError):  # The next poll tries again.
                        for comment in _cancels(github, thread, since):
                            jobs.cancel(runtime.database, repo.id, thread, comment)
                next_poll = time.monotonic() + POLL_SECONDS
        github.api.close()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _cancels(github: GitHub, thread: int, since: datetime) -> Iterator[int]:
    listed = github.pages(f"/issues/{thread}/comments", since=f"{since:%Y-%m-%dT%H:%M:%SZ}")
    for comment in map(_Dated.model_validate, listed):
        command, author = slash.parse(comment.body), comment.user
        is_asked = command and command.name == "evolve cancel" and comment.created_at >= since
        if is_asked and author and not author.is_bot and github.can_write(author.login):
            yield comment.id
