"""GitHub Copilot CLI's `events.jsonl`. A sub-agent's events are a session of their own."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from budwood.traces.builder import Builder
from budwood.traces.copies import mark_of_record
from budwood.traces.folders import home
from budwood.traces.records import Record, Skipped
from budwood.traces.session import Session
from budwood.traces.text import text_of, time_of

NAME = "copilot-cli"

# A command that exits with an error is still a `success` of the shell tool.
_EXIT = re.compile(r"<(?:exited|shellId: [^\n<>]{1,100} completed) with exit code (-?\d{1,10})>\s*\Z")
_INVOKED = re.compile(r'The user explicitly invoked the "/[^"\n]{1,200}" skill\.[^<]{0,100}')


def usual_paths() -> list[Path]:
    return [home("COPILOT_HOME", ".copilot") / "session-state"]


def recognises(record: Record) -> bool:
    return record.get("type") in ("session.start", "user.message", "assistant.message") and "data" in record


def read(records: Iterable[Record], skipped: Skipped) -> Iterator[Session]:
    log = _Log(skipped)
    for record in records:
        with skipped:
            if record["type"] == "session.start" and log.start:
                yield from log.sessions()
                log = _Log(skipped)
            log.add(record["type"], record["data"], record)
    yield from log.sessions()


class _Log:
    def __init__(self, skipped: Skipped) -> None:
        self.start: Record = {}
        self._agents: defaultdict[str, Builder] = defaultdict(partial(Builder, skipped))
        self._own_calls: set[str] = set()
        self._first_event = ""

    def add(self, kind: str, data: Record, record: Record) -> None:
        builder = self._agents[text_of(record.get("agentId") or data.get("parentToolCallId"))]
        at = time_of(record.get("timestamp"))
        self._first_event = self._first_event or text_of(record.get("id"))
        builder.mark = mark_of_record(record.get("id"), at, self.start.get("sessionId"))
        if kind == "session.start":
            self.start = data
            builder.directory = (data.get("context") or {}).get("cwd")
            builder.model = data.get("selectedModel")
        elif kind == "session.model_change":
            builder.model = data.get("newModel")
        elif kind == "user.message":
            _add_message(builder, data, at, is_delegated="agentId" in record)
        elif kind == "assistant.message":
            builder.model = data.get("model") or builder.model
            builder.assistant(data.get("content"), at)
            for request in data.get("toolRequests") or ():
                builder.call(request["toolCallId"], request["name"], request.get("arguments"), at)
        elif kind.startswith("tool."):
            self._add_tool_event(builder, kind, data, at)
        elif kind == "skill.invoked":
            builder.skill(data["name"], at, text_of(data.get("content")))
        elif kind == "abort":
            builder.interrupt()

    def _add_tool_event(self, builder: Builder, kind: str, data: Record, at: float | None) -> None:
        """A command that the user ran is not the agent's call."""
        if kind == "tool.user_requested" or data["toolCallId"] in self._own_calls:
            self._own_calls.add(data["toolCallId"])
        elif kind == "tool.execution_start" and not builder.is_waiting(data["toolCallId"]):
            builder.call(data["toolCallId"], data["toolName"], data.get("arguments"), at)
        elif kind == "tool.execution_complete":
            _add_result(builder, data, at)

    def sessions(self) -> Iterator[Session]:
        source_id = text_of(self.start.get("sessionId")) or self._first_event
        for agent, builder in self._agents.items():
            if builder.steps:
                builder.delegated = bool(agent)
                builder.directory = self._agents[""].directory if "" in self._agents else ""
                yield builder.finish(NAME, f"{source_id}/{agent}" if agent else source_id)


def _add_message(builder: Builder, data: Record, at: float | None, is_delegated: bool) -> None:
    """A `source` names the skill, agent or part of the program that wrote the message."""
    if is_delegated or (data.get("source") in (None, "", "user") and not data.get("isAutopilotContinuation")):
        text = text_of(data["content"])
        invoked = _INVOKED.match(text)
        builder.user(text[invoked.end() :] if invoked else text, at)


def _add_result(builder: Builder, data: Record, at: float | None) -> None:
    error, result = data.get("error") or {}, data.get("result") or {}
    text = text_of(error if isinstance(error, str) else error.get("message") or result.get("content"))
    code = _EXIT.search(text[-200:])
    failed = data.get("success") is False or bool(code and int(code[1]))
    declined = isinstance(error, dict) and error.get("code") == "rejected"
    builder.result(data["toolCallId"], text, at, failed, stopped="rejected" if declined else None)
