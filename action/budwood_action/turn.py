"""A lock, by way of a ref that only one workflow run can hold.

The ref is no branch, so no branch rule binds it, no service builds it, and nobody's clone fetches it.
A concurrency group cannot do this: it keeps one run waiting, and drops the others.
"""

import contextlib
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import structlog

from budwood.base.markdown import code
from budwood.repository.git import Remote, RemoteError, Repository
from budwood_action.background import repeating

REFS = "refs/budwood"
PAID = "turn"
QUICK = "quick-turn"
"""For the jobs that look before they create, which must not wait behind a search."""
BEAT_SECONDS = 30.0
_MISSED_BEATS = 4
_LOOKS_A_BEAT = 6

log = structlog.get_logger("budwood_handlers.action")


@contextlib.contextmanager
def taking_turn(remote: Remote, name: str, give_up: Callable[[], bool]) -> Iterator[None]:
    """Wait until the ref is gone or has stopped moving, then keep it moving until the block ends."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Repository.empty(remote, Path(folder))) as repository,
    ):
        turn = _Turn(repository, name)
        if not turn.wait(give_up):
            yield
            return
        try:
            # It has a thread of its own, since a lock whose beats come late is taken over.
            with repeating((BEAT_SECONDS, turn.beat)):
                yield
        finally:
            repository.swap_ref(f"{REFS}/{name}", None, turn.held)


class _Turn:
    def __init__(self, repository: Repository, name: str) -> None:
        self._repository, self._name = repository, name
        self.held = ""

    def wait(self, give_up: Callable[[], bool]) -> bool:
        seen, since = None, time.monotonic()
        while not give_up():
            tip = self._repository.refresh(self._name, REFS)
            if tip and tip != seen:
                log.info("waiting for another workflow run to release the lock")
                seen, since = tip, time.monotonic()
            elif (not tip or time.monotonic() - since > _MISSED_BEATS * BEAT_SECONDS) and self._move(tip):
                return True
            time.sleep(BEAT_SECONDS / _LOOKS_A_BEAT)
        return False

    def beat(self) -> None:
        self._move(self.held)

    def _move(self, expected: str | None) -> bool:
        message = f"A workflow run is at work\n\n{secrets.token_hex(8)}"
        commit = self._repository.commit(None, {}, message, datetime.now(UTC))
        refusal = self._repository.swap_ref(f"{REFS}/{self._name}", commit, expected)
        tip = commit if refusal is None else self._repository.refresh(self._name, REFS)
        if tip == expected:
            raise RemoteError(f"The lock could not be taken: {code(refusal)}.", "Give the job `contents: write`.")
        if tip == commit:
            self.held = commit
        return tip == commit
