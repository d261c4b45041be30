"""Prompt caching: asking a provider for it, and not paying for the same write many times over."""

import contextlib
import json
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from budwood.base.values import digest
from budwood.models.calls import Call

_SHORTEST_CACHED_CHARACTERS = 3000
"""Providers cache nothing under 1,024 tokens."""
_LIFETIME_SECONDS = 270
"""A little less than the five minutes for which providers keep a prompt that nobody uses."""
_HEAD_START_SECONDS = 15
"""A write can be read as soon as its reply has begun, so nobody waits for the end of a long one."""


def cache_request(call: Call, marks_history: bool) -> dict[str, str | int]:
    """Say what a provider that charges for writes should keep, as the fields of an `lm15.CacheConfig`.

    The agent's calls share a long prompt, and so do a simulator's. The others are each made once.
    """
    if call.role != "task" and not call.shares_system:
        return {"mode": "off"}
    if marks_history and (marked := _last_mark(call)) is not None:
        return {"prefix_until_index": marked}
    is_tool_loop = bool(call.tools) and not call.choosing
    return {"prefix": "history" if is_tool_loop and marks_history else "stable"}


def _last_mark(call: Call) -> int | None:
    """Give the place of the last message that an agent marked. Results that follow each other are sent as one."""
    place, marked, role = -1, None, ""
    for message in call.messages:
        if not role == message.role == "tool":
            place += 1
        role = message.role
        if message.ends_cache:
            marked = place
    return marked


def opening_of(call: Call) -> str:
    """Name what the call has in common with others: all but its messages."""
    return digest(call.model_dump(include={"role", "system", "tools", "choosing", "json_schema"}))


@dataclass
class _Entry:
    used: float
    written: threading.Event = field(default_factory=threading.Event)


class Warmer:
    """Lets the first call with a long system prompt go alone, so that the others read what it wrote."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: dict[str, _Entry] = {}

    @contextlib.contextmanager
    def turn(self, call: Call, caches: bool) -> Iterator[bool]:
        """Wait for the call's turn, and tell whether it is the one that writes the cache."""
        if not caches or not _is_worth_waiting_for(call):
            yield False
            return
        opening, now = opening_of(call), time.monotonic()
        with self._lock:
            is_first = opening not in self._entries or now - self._entries[opening].used > _LIFETIME_SECONDS
            if is_first:
                self._entries[opening] = _Entry(now)
            entry = self._entries[opening]
            entry.used = now
        if not is_first:
            entry.written.wait(_HEAD_START_SECONDS)
        try:
            yield is_first
        finally:
            entry.written.set()


def _is_worth_waiting_for(call: Call) -> bool:
    if call.role != "task" or not call.system:
        return False
    tools = json.dumps([tool.model_dump() for tool in call.tools])
    return len(call.system) + len(tools) >= _SHORTEST_CACHED_CHARACTERS
