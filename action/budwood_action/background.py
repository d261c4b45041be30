"""Chores that go on while the jobs are being performed."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from budwood.base.errors import BudwoodError


@contextlib.contextmanager
def repeating(*chores: tuple[float, Callable[[], object]]) -> Iterator[None]:
    """Do each chore every so many seconds, on one thread, until the block ends. A failed one is tried again."""
    ended = threading.Event()

    def repeat() -> None:
        due = [time.monotonic() + seconds for seconds, _ in chores]
        while not ended.wait(min(due) - time.monotonic()):
            first = due.index(min(due))
            seconds, chore = chores[first]
            with contextlib.suppress(BudwoodError):
                chore()
            due[first] = time.monotonic() + seconds

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
