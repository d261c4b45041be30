"""Codex rollouts, with or without the payload wrapper."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from budwood.traces.builder import Builder
from budwood.traces.copies import mark_of
from budwood.traces.folders import home
from budwood.traces.records import Record, Skipped
from budwood.traces.session import Session
from budwood.traces.text import text_of, time_of

NAME = "codex"

_RUNNING = re.compile(r"^Process running with session ID", re.MULTILINE)
_PROGRAM = re.compile(
    r"Implement the plan\.\s*\Z|Warning: (?:apply_patch was requested via|The maximum number of unified exec)"
    r"|Generate a file named AGENTS\.md that serves as|<(?:permissions instructions|collaboration_mode)>"
)
# The plan that follows is the agent's own.
_PLAN = re.compile(r"A previous agent produced the plan below[^\n]*|PLEASE IMPLEMENT THIS PLAN:")
_BOOKKEEPING = ("reasoning", "ghost_snapshot", "compaction", "compaction_summary", "context_compaction")


def usual_paths() -> list[Path]:
    codex = home("CODEX_HOME", ".codex")
    return [codex / "sessions", codex / "archived_sessions"]


def recognises(record: Record) -> bool:
    if "payload" in record:
        return record.get("type") in ("session_meta", "response_item")
    return {"id", "timestamp", "instructions"} <= record.keys() or record.get("record_type") == "state"


def read(records: Iterable[Record], skipped: Skipped) -> Iterator[Session]:
    openings: Counter[str] = Counter()
    rollout = _Rollout(skipped)
    for record in records:
        with skipped:
            kind, payload = record.get("type"), record.get("payload", record)
            if kind == "session_meta" or (kind is None and "id" in record):
                if payload["id"] != rollout.meta.get("id") and rollout.builder.steps:
                    yield rollout.finish(openings)
                    rollout = _Rollout(skipped)
                rollout.add_header(payload)
            elif kind == "turn_context":
                rollout.builder.model = payload.get("model")
            elif kind == "event_msg" and payload.get("type") == "turn_aborted":
                if payload.get("reason") == "interrupted":
                    rollout.builder.interrupt()
            elif kind == "response_item" or ("payload" not in record and "record_type" not in record):
                rollout.add_item(payload, time_of(record.get("timestamp")))
    if rollout.builder.steps:
        yield rollout.finish(openings)


class _Rollout:
    """A fork's copies get new times, so a step is marked by its family of sessions and by the requests before it."""

    def __init__(self, skipped: Skipped) -> None:
        self.builder = Builder(skipped)
        self.meta: Record = {}
        self._family = self._asked = 0

    def add_header(self, header: Record) -> None:
        """A fork opens with its own header and then those of its ancestors."""
        self.meta = self.meta or header
        if not self.builder.steps:
            self._family = self._asked = mark_of(NAME, header.get("forked_from_id") or header["id"])
            self.builder.forked = bool(self.meta.get("forked_from_id")) or header["id"] != self.meta["id"]

    def finish(self, openings: Counter[str]) -> Session:
        builder, meta = self.builder, self.meta
        builder.directory = meta.get("cwd")
        builder.delegated = isinstance(meta.get("source"), dict) and "subagent" in meta["source"]
        if not meta:
            return builder.finish_unnamed(openings)
        return builder.finish(NAME, meta["id"], time_of(meta.get("timestamp")))

    def add_item(self, item: Record, at: float | None) -> None:
        builder, kind = self.builder, item["type"]
        if kind == "message":
            self._add_message(item["role"], item["content"], at)
        elif kind.endswith("_call"):
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            self._mark(self._family, item.get("call_id"), arguments)
            builder.call(item.get("call_id"), item.get("name") or kind.removesuffix("_call"), arguments, at)
        elif kind.endswith("_output"):
            output = text_of(item.get("output"))
            running = _RUNNING.search(output[:400].partition("\nOutput:")[0])
            self._mark(self._family, item["call_id"])
            builder.result(item["call_id"], output, at, False if running else None)
        elif kind not in _BOOKKEEPING:
            raise ValueError("unknown item")

    def _add_message(self, role: str, content: Any, at: float | None) -> None:
        builder = self.builder
        if role == "assistant":
            self._mark(self._asked, text_of(content))
            builder.assistant(content, at)
        elif role == "user":
            for part in content if isinstance(content, list) else [content]:
                text, steps = text_of(part if isinstance(part, str) else [part]), len(builder.steps)
                self._mark(self._asked, role, text)
                if plan := _PLAN.match(text):
                    builder.assistant(text[plan.end() :], at)
                elif not _PROGRAM.match(text):
                    builder.user(text, at)
                if len(builder.steps) > steps:
                    self._asked = builder.mark
        elif role not in ("system", "developer"):
            raise ValueError("unknown role")
        elif text_of(content).startswith("<turn_aborted>"):
            builder.interrupt()

    def _mark(self, *identity: object) -> None:
        self.builder.mark = mark_of(*identity) if self._family else 0
