"""Whether a tool call worked. Status fields decide; wording counts only where a result has none."""

import json
import re
from typing import Any

from pydantic_core import from_json

from budwood.traces.session import Status
from budwood.traces.stopping import stopped_status
from budwood.traces.text import clip, text_of

ERROR_CHARACTERS = 400

_EXIT_CODE = re.compile(r"^(?:process exited with code|exit[ _]code:?|return ?code:) (-?\d{1,10})\b", re.I | re.M)
_FAILURE_OPENING = re.compile(
    r"\s{0,20}(?:<tool_(?:use_)?error>|(?:error|fatal|exception|blocked)(?::| executing| calling)|\[error\]"
    r"|[\w.]{1,60}(?-i:Error|Exception):|traceback \(most recent|script failed|failed to |unable to "
    r"|\w{1,40}(?: \w{1,20})? failed:|invalid \w|unsupported call|unknown tool|command timed out)",
    re.IGNORECASE,
)
_TELLING = re.compile(
    r"error|fatal|fail|exception|denied|not found|no such|no module|cannot|can't|invalid|unknown|unrecogni|expired"
    r"|refused|timed out|unauthori|not installed|not set|doesn't exist"
)
_FRAMING = re.compile(
    r"Exit [cC]ode|Process (?:exited|Group)|Chunk ID|Wall time|Original token count|Output:(?! \w)|Traceback \("
    r"|</?untrusted_context>|\[error\] tool reported"
)
_MARKUP = re.compile(r"</?tool_(?:use_)?error>|\x1b\[[0-9;]{0,20}m")
_TRUE_ON_FAILURE = frozenset({"exit_code", "exitCode", "returncode", "return_code", "error", "is_error", "isError"})
_STATUS_KEYS = _TRUE_ON_FAILURE | {"success", "ok", "status", "metadata"}
_LENIENT = json.JSONDecoder(strict=False)


def judge(result: str, failed: bool | None = None) -> tuple[Status, str]:
    """Give a result's status and, for a failure, its reason. `failed` is the format's own flag, if it has one."""
    if failed is False:
        return "ok", ""
    fields = leading_object(result)
    if failed is None:
        failed = _failed_by_wording(result) if fields is None else _failed_by_fields(fields)
    if not failed:
        return "ok", ""
    if fields and fields.get("status") in ("cancelled", "interrupted"):
        return "rejected" if fields["status"] == "interrupted" else "cancelled", ""
    message = message_of(result, fields)
    # Hermes adds this to whatever the command had printed.
    if fields and "[Command interrupted" in message[-80:]:
        return "rejected", ""
    stopped = stopped_status(message)
    return (stopped, "") if stopped else ("failed", _reason(message))


def message_of(result: str, fields: dict[str, Any] | None) -> str:
    return result if fields is None else _message(fields) or result


def leading_object(text: str) -> dict[str, Any] | None:
    """Parse the JSON object that a text starts with. Hermes appends warnings after it."""
    if text[:1] != "{" and (text := text.lstrip())[:1] != "{":
        return None
    try:
        value = from_json(text)
    except ValueError:
        try:
            value = _LENIENT.raw_decode(text)[0]
        except (ValueError, RecursionError):
            return None
    return value if isinstance(value, dict) else None


def _failed_by_fields(fields: dict[str, Any]) -> bool:
    for key in _STATUS_KEYS.intersection(fields):
        value = fields[key]
        if (value or value is False) and _reports_failure(key, value, fields):
            return True
    return False


def _reports_failure(key: str, value: Any, fields: dict[str, Any]) -> bool:
    if key in _TRUE_ON_FAILURE:
        return bool(value) and value != "0"
    if key == "metadata":
        return isinstance(value, dict) and bool(value.get("exit_code"))
    if key == "status":
        # `failed` is left alone: it often describes the thing that was looked up, such as a build.
        return value in ("error", "timeout") and fields.get("success") is not True and "exit_code" not in fields
    return value is False


def _failed_by_wording(result: str) -> bool:
    # Codex puts its status above `Output:`; what the command itself printed is below.
    header, found, _ = result[:400].partition("\nOutput:")
    if code := _EXIT_CODE.search(header) if found else _EXIT_CODE.match(header) or _closing_exit_code(result):
        return int(code[1]) != 0
    return bool(_FAILURE_OPENING.match(header) or stopped_status(result))


def _closing_exit_code(result: str) -> re.Match[str] | None:
    return _EXIT_CODE.match(result[-60:].rstrip().rpartition("\n")[2])


def _message(fields: dict[str, Any]) -> str:
    for key in ("error", "stderr", "output", "message", "content"):
        value = fields.get(key)
        if isinstance(value, dict):
            value = value.get("message")
        if value and isinstance(value, str | list):
            return text_of(value)
    return ""


def _reason(message: str) -> str:
    """Pick the line that says why: the last of a traceback, else the first that names an error, else the first."""
    lines = [line.strip() for line in _MARKUP.sub("", clip(message, 20_000)).splitlines()]
    first = ""
    for line in reversed(lines) if "Traceback (most recent" in message else lines:
        if line and not _FRAMING.match(line):
            if _TELLING.search(line.lower()):
                return clip(line, ERROR_CHARACTERS)
            first = first or line
    return clip(first or " ".join(lines).strip(), ERROR_CHARACTERS)
