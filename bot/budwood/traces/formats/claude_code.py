"""Claude Code transcripts. A sub-agent's side chain is a session of its own."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from budwood.traces.builder import Builder
from budwood.traces.copies import mark_of, mark_of_record
from budwood.traces.folders import home
from budwood.traces.formats.openai_chat import add_blocks
from budwood.traces.records import Record, Skipped
from budwood.traces.session import Session, Step
from budwood.traces.text import text_of, time_of

NAME = "claude-code"

_COMMAND = re.compile(r"<command-name>/?([^<\n]{1,200})</command-name>")
_SKILL_BODY = re.compile(r"Base directory for this skill: ([^\n]+)")
_PLAN = "Implement the following plan:\n"
_PLAN_END = "\nIf you need specific details from before exiting plan mode"
_PLAN_FEEDBACK = "\nUser feedback on this plan:"
_SPOKEN = ("user", "assistant", "attachment", "queue-operation")
_OF_NO_SESSION = ("summary", "file-history-snapshot", "file-history-delta")
_MOST_QUEUED = 100
# A command, and the notice of a task in the background, pass through the same queue as the user's messages.
_NOT_TYPED = ("/", '{"task_id"')


def usual_paths() -> list[Path]:
    return [home("CLAUDE_CONFIG_DIR", ".claude") / "projects"]


def recognises(record: Record) -> bool:
    return "sessionId" in record and "type" in record and ("uuid" in record or "message" in record)


def read(records: Iterable[Record], skipped: Skipped) -> Iterator[Session]:
    chains: dict[str, _Chain] = {}
    seen: set[tuple[str, str]] = set()
    for record in records:
        with skipped:
            if record["type"] not in _SPOKEN:
                if "message" in record or not ("sessionId" in record or record["type"] in _OF_NO_SESSION):
                    skipped.count += 1
                continue
            name = text_of(record["sessionId"])
            if record.get("isSidechain"):
                name += f"/{record.get('agentId', 'side')}"
            if uuid := record.get("uuid"):
                if (name, uuid) in seen:
                    continue
                seen.add((name, uuid))
            if name not in chains:
                chains[name] = _Chain(skipped, bool(record.get("isSidechain")))
            chains[name].add(record)
    for name, chain in chains.items():
        if chain.builder.steps:
            yield chain.finish(name)


class _Chain:
    def __init__(self, skipped: Skipped, is_side: bool) -> None:
        self.builder = Builder(skipped)
        # A sub-agent may start from a copy of its parent's history.
        self.builder.delegated = self.builder.forked = is_side
        self._skipped = skipped
        self._early: dict[Any, list[Any]] = {}
        self._command = ""
        self._queue: list[Any] = []
        self._from_queue: list[tuple[str, Step]] = []
        self._attached: set[str] = set()

    def add(self, record: Record) -> None:
        builder, kind, stamp = self.builder, record["type"], record.get("timestamp")
        at = time_of(stamp)
        first_in = (record.get("forkedFrom") or record).get("sessionId")
        builder.mark = mark_of_record(record.get("uuid"), stamp, first_in)
        if kind == "queue-operation":
            builder.mark = mark_of(stamp, self._queue[:1], builder.steps[0].mark) if builder.steps else 0
            self._follow_queue(record["operation"], record.get("content"), at)
        elif kind == "attachment":
            self._add_attachment(record["attachment"], at)
        else:
            builder.directory = builder.directory or record.get("cwd")
            if "forkedFrom" in record:
                builder.forked = True
            command, self._command = self._command, ""
            if kind == "assistant":
                self._add_reply(record["message"], at)
            else:
                self._add_user(record, command, at)

    def _add_reply(self, message: Record, at: float | None) -> None:
        if message.get("model") != "<synthetic>":
            content = message["content"]
            self.builder.model = self.builder.model or message.get("model")
            add_blocks(self.builder, "assistant", content if isinstance(content, list) else [content], at)
            for block in content if self._early and isinstance(content, list) else ():
                if early := self._early.pop(block.get("id"), None):
                    add_blocks(self.builder, "user", early, at)

    def _add_user(self, record: Record, command: str, at: float | None) -> None:
        """Only the record after a slash command shows whether it is a request: /model, say, expands to no prompt."""
        builder, content = self.builder, record["message"]["content"]
        text = text_of(content)
        if record.get("isMeta"):
            if not text.startswith("<local-command"):
                builder.user(command, at)
            if record.get("sourceToolUseID"):
                builder.skill_text(text)
            elif body := _SKILL_BODY.match(text):
                builder.skill(body[1], at, text)
        elif text.lstrip().startswith("<command-") and (typed := _COMMAND.search(text)):
            self._command = f"/{typed[1]} {text.partition('<command-args>')[2].partition('</command-args>')[0]}"
        elif text.startswith(_PLAN) and ("planContent" in record or _PLAN_END in text):
            # The program writes this when the user approves a plan, and the plan is the agent's own.
            plan, _, feedback = text.removeprefix(_PLAN).partition(_PLAN_FEEDBACK)
            builder.assistant(plan.partition(_PLAN_END)[0], at)
            builder.user(feedback, at)
        elif not text and (call_id := _answered(content)) and not builder.is_waiting(call_id):
            # A quick call's result is sometimes written before the call.
            self._early[call_id] = content
        elif not text or (_is_from_user(record) and not record.get("isCompactSummary")):
            add_blocks(builder, "user", content if isinstance(content, list) else [content], at)

    def _add_attachment(self, attachment: Record, at: float | None) -> None:
        if attachment["type"] != "queued_command":
            return
        self._attached.add(text_of(attachment["prompt"]).strip())
        is_typed = attachment.get("commandMode") in (None, "prompt") and not attachment.get("isMeta")
        if is_typed and _is_from_user(attachment):
            self.builder.user(attachment["prompt"], at)

    def _follow_queue(self, operation: str, content: Any, at: float | None) -> None:
        """A message that is removed from the queue went to the agent at work. Older versions record nothing else."""
        if operation == "enqueue":
            self._queue = [*self._queue[-_MOST_QUEUED:], content]
        elif operation == "popAll":
            self._queue.clear()
        elif self._queue:
            content = self._queue.pop(self._queue.index(content) if content in self._queue else 0)
            if operation == "remove" and not text_of(content).startswith(_NOT_TYPED):
                steps = len(self.builder.steps)
                self.builder.user(content, at)
                self._from_queue += [(text_of(content).strip(), step) for step in self.builder.steps[steps:]]

    def finish(self, name: str) -> Session:
        """Newer versions mention each queued message in an attachment too, which also says who wrote it."""
        if repeated := {id(turn) for text, turn in self._from_queue if text in self._attached}:
            self.builder.steps = [step for step in self.builder.steps if id(step) not in repeated]
        self._skipped.count += len(self._early)
        return self.builder.finish(NAME, name)


def _answered(content: Any) -> Any:
    return content[0].get("tool_use_id") if isinstance(content, list) and len(content) == 1 else None


def _is_from_user(record: Record) -> bool:
    origin = record.get("origin") or {}
    return origin.get("kind") in (None, "human", "channel") and record.get("promptSource") != "system"
