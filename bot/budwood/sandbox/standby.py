"""Starting a run's next container while its current job is under way. Each container still gets one job."""

import contextlib
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from budwood.base.errors import SandboxError
from budwood.sandbox.launch import Sandbox

GRACE_SECONDS = 30
"""How long after a run's time is up the engine ends a container that the host has not."""


@dataclass(frozen=True)
class _Guest:
    process: "subprocess.Popen[bytes]"
    cleanup: contextlib.ExitStack
    deadline: float


class Standby:
    """Keeps one container that has been told nothing. `seconds` is always the time that the run has left."""

    def __init__(self, sandbox: Sandbox, run_id: str) -> None:
        self._sandbox, self._run_id = sandbox, run_id
        self._waiting: list[_Guest] = []
        self._remover = ThreadPoolExecutor()
        self._removals: list[Future[None]] = []

    def prepare(self, seconds: int) -> None:
        if self._sandbox.engine and not self._waiting:
            self._waiting.append(self._launch(seconds))

    @contextlib.contextmanager
    def start(self, seconds: int) -> Iterator["subprocess.Popen[bytes]"]:
        """Give a guest that has had no job. Once it has, the next need not wait for the engine to remove it."""
        guest = self._take(seconds) or self._launch(seconds)
        with guest.cleanup:
            self.prepare(seconds)
            yield guest.process
            if self._sandbox.engine:
                self._removals.append(self._remover.submit(guest.cleanup.pop_all().close))

    def close(self) -> None:
        """Leave no container of the run."""
        with self._remover:
            while self._waiting:
                _dismiss(self._waiting.pop())
        for removal in self._removals:
            removal.result()

    def _launch(self, seconds: int) -> _Guest:
        cleanup = contextlib.ExitStack()
        process = cleanup.enter_context(self._sandbox.start(self._run_id, seconds + GRACE_SECONDS))
        return _Guest(process, cleanup, time.monotonic() + seconds + GRACE_SECONDS)

    def _take(self, seconds: int) -> _Guest | None:
        """One that has ended, or that the engine would end too soon, is of no use."""
        if not self._waiting:
            return None
        guest = self._waiting.pop()
        if guest.process.poll() is None and guest.deadline - time.monotonic() > seconds + GRACE_SECONDS / 2:
            return guest
        _dismiss(guest)
        return None


def _dismiss(guest: _Guest) -> None:
    """A guest ends when its input does. It holds nothing, so a silent engine is no reason to fail a run."""
    process = guest.process
    assert process.stdin and process.stdout and process.stderr
    with contextlib.suppress(SandboxError), process.stdout, process.stderr, guest.cleanup:
        process.stdin.close()
