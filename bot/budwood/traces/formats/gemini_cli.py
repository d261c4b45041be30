"""Gemini CLI's saved chats: one document, or lines that add to it and revise it."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from budwood.traces.builder import Builder
from budwood.traces.copies import mark_of_record
from budwood.traces.folders import home
from budwood.traces.records import Record, Skipped, decoded
from budwood.traces.session import Session, Status
from budwood.traces.text import text_of, time_of

NAME = "gemini-cli"

# A command that exits with an error is still a `success` of the shell tool.
_EXIT = re.compile(r"^Exit Code: (-?\d{1,10})$|^Command was automatically cancelled", re.MULTILINE)
_PROGRAM = re.compile(
    r"System: (?:Please continue|Potential loop)|Please continue\.\Z|Use the skill [\w:.-]+\Z|\s*\[System: "
    r"|I ran the following shell command:\n|Background execution update:\n|Here is (?:a summary of changes in )?the "
    r"user's editor context|This is the Gemini CLI\. We are setting up"
)
_REFUSALS = ("Plan rejected.", "Command was cancelled by user", "User dismissed ask_user")
_ATTACHED = re.compile(r"--- Content from referenced (?:files|context) ---")
_PATH = re.compile(r"(?<![\w.:/])/[\w.@/-]{1,300}")
_WORKSPACE = re.compile(r"(?:Workspace Directories:\*\*\s+- |working in the directory: )([^\n]{1,1000})")


def usual_paths() -> list[Path]:
    return sorted(home("GEMINI_CLI_HOME", "").glob(".gemini/tmp/*/chats"))


def recognises(record: Record) -> bool:
    return "sessionId" in record and "projectHash" in record


def read(records: Iterable[Record], skipped: Skipped) -> Iterator[Session]:
    chat = _Chat({}, skipped)
    for record in records:
        with skipped:
            if recognises(record) and record["sessionId"] != chat.header.get("sessionId"):
                yield from chat.sessions()
                chat = _Chat(record, skipped)
            chat.add(record)
    yield from chat.sessions()


class _Chat:
    def __init__(self, header: Record, skipped: Skipped) -> None:
        self.header, self._skipped = header, skipped
        self._messages: dict[str, Record] = {}
        self._workspace = ""

    def add(self, record: Record) -> None:
        if "$set" in record:
            # The program rewrites its history to save room. What is new in that is its own, such as a summary.
            messages = record["$set"].get("messages") or []
            is_opening = not self._messages
            for message in messages if is_opening else ():
                self._keep(message)
        elif recognises(record):
            for message in record.get("messages") or ():
                with self._skipped:
                    self._keep(message)
        elif "$rewindTo" not in record:
            self._keep(record)

    def _keep(self, message: Record) -> None:
        """A message is written again when its calls end. One that was rewound still happened."""
        self._messages[text_of(message.get("id")) or str(len(self._messages))] = message
        if len(self._messages) == 1 and (found := _WORKSPACE.search("\n".join(_parts(message.get("content"))))):
            self._workspace = found[1]

    def sessions(self) -> Iterator[Session]:
        builder = Builder(self._skipped)
        for message in self._messages.values():
            with self._skipped:
                builder.mark = mark_of_record(message.get("id"), message.get("timestamp"), self.header.get("sessionId"))
                _add_message(builder, message, self._skipped)
        if not builder.steps:
            return
        builder.delegated = self.header.get("kind") == "subagent"
        builder.directory = self._workspace or _project(text_of(self.header.get("projectHash")), builder)
        source_id, start = text_of(self.header.get("sessionId")), self.header.get("startTime")
        # After compressing a chat, the program starts another file under the same id.
        yield builder.finish(NAME, source_id, time_of(start), part=text_of(start))


def _project(digest: str, builder: Builder) -> str:
    """Older chats give only a hash of their folder. Naming none would let `upload` take them for this project's."""
    texts = "\n".join(getattr(step, "arguments", "") for step in builder.steps[:100])
    for path in (Path.cwd(), *map(Path, _PATH.findall(texts)[:20])):
        for folder in map(str, (path, *path.parents)):
            if sha256(folder.encode(errors="replace")).hexdigest() == digest:
                return folder
    return f"Gemini CLI project {digest[:12]}"


def _parts(content: Any) -> list[str]:
    parts = content if isinstance(content, list) else [content or ""]
    return [
        part if isinstance(part, str) else "" if part.get("thought") else text_of(part.get("text")) for part in parts
    ]


def _add_message(builder: Builder, message: Record, skipped: Skipped) -> None:
    kind, at = message["type"], time_of(message.get("timestamp"))
    if kind == "user":
        parts = _parts(message.get("displayContent") or message["content"])
        said = "\n".join(part for part in parts if not _PROGRAM.match(part))
        builder.user(_ATTACHED.split(said, maxsplit=1)[0], at)
    elif kind == "gemini":
        builder.model = message.get("model") or builder.model
        builder.assistant("".join(_parts(message.get("content"))), at)
        calls = decoded(message.get("toolCalls")) or []
        builder.forget_waiting()
        for call in calls:
            builder.call(call.get("id"), call["name"], call.get("args"), at)
        for call in calls:
            with skipped:
                _add_result(builder, call, at)
    elif kind not in ("info", "warning", "error"):
        raise ValueError("unknown type")
    elif message.get("content") in ("Request cancelled.", "User cancelled the request."):
        builder.interrupt()


def _add_result(builder: Builder, call: Record, at: float | None) -> None:
    status = call.get("status")
    if status not in ("success", "error", "cancelled"):
        return
    text = _result_of(call)
    is_refused = call["name"] in ("run_shell_command", "exit_plan_mode", "ask_user") and text.startswith(_REFUSALS)
    stopped: Status | None = "rejected" if status == "cancelled" or is_refused else None
    ends = _EXIT.findall(text) if call["name"] == "run_shell_command" else []
    failed = status == "error" or ends[-1:] not in ([], ["0"])
    builder.result(call.get("id"), text, time_of(call.get("timestamp")) or at, failed, stopped=stopped)


def _result_of(call: Record) -> str:
    """The list can contain the results of the calls that were sent with this one too."""
    result = call.get("result")
    if not isinstance(result, list):
        return text_of(result or call.get("resultDisplay"))
    replies = [part["functionResponse"] for part in result if isinstance(part, dict) and "functionResponse" in part]
    own = [reply for reply in replies if reply.get("id") == call.get("id")] or replies
    if not own:
        return "\n".join(_parts(result))
    response = own[0].get("response") or {}
    return text_of(response.get("error") or response.get("output", response))
