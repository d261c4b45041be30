"""Backing off when a provider says that it is asked too often."""

import threading
import time

LONGEST_WAIT_SECONDS = 60
_PAUSES = 8


class Pace:
    """All calls pause together. If each waited alone, new calls would take its turn until it gave up."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._until = 0.0
        self._pauses = 0

    def seconds_left(self) -> float:
        return max(0, self._until - time.monotonic())

    def answered(self) -> None:
        self._pauses = 0

    def refused(self, retry_after: float | None) -> bool:
        """Pause, and tell whether to try again. That is worth it for as long as some calls get through."""
        with self._lock:
            if not self.seconds_left():
                if self._pauses >= _PAUSES:
                    return False
                self._until = time.monotonic() + min(2.0**self._pauses, LONGEST_WAIT_SECONDS)
                self._pauses += 1
            self._until = max(self._until, time.monotonic() + min(retry_after or 0, LONGEST_WAIT_SECONDS))
            return True
