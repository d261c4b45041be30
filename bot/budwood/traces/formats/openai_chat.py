"""OpenAI chat messages: a session a line, a message a line, or a list."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from budwood.traces.builder import Builder
from budwood.traces.records import Record, Skipped, decoded
from budwood.traces.session import Session
from budwood.traces.text import text_of, time_of

NAME = "openai-chat"

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")


def recognises(record: Record) -> bool:
    messages = record.get("messages")
    if isinstance(messages, str):
        return messages.startswith("[") and '"role"' in messages
    candidates = messages if isinstance(messages, list) else [record]
    return any(
        isinstance(each, dict) and each.get("role") in _ROLES and ("content" in each or "tool_calls" in each)
        for each in candidates
    )


def read(records: Iterable[Record], skipped: Skipped) -> Iterator[Session]:
    loose = Builder(skipped)
    openings: Counter[str] = Counter()
    for record in records:
        with skipped:
            if "messages" not in record:
                add_message(loose, record, time_of(record.get("timestamp")))
                continue
            builder = Builder(skipped)
            builder.model = record.get("model")
            for message in decoded(record["messages"]):
                with skipped:
                    add_message(builder, message, time_of(message.get("timestamp")))
            if not builder.steps:
                continue
            started_at = time_of(record.get("timestamp") or record.get("created"))
            source_id = record.get("session_id") or record.get("conversation_id") or record.get("id")
            # A row number is not an id: the next file has the same ones.
            if isinstance(source_id, str) and not source_id.isdigit():
                yield builder.finish("chat", source_id, started_at)
            else:
                yield builder.finish_unnamed(openings, started_at)
    if loose.steps:
        yield loose.finish_unnamed(openings)


def add_message(builder: Builder, message: Record, at: float | None) -> None:
    role, content = message["role"], message.get("content")
    if role not in _ROLES:
        raise ValueError("unknown role")
    if role in ("tool", "function"):
        flag = message.get("is_error")
        builder.result(
            message.get("tool_call_id"), content, at, flag if isinstance(flag, bool) else None, message.get("name")
        )
    elif role in ("user", "assistant") and isinstance(content, list):
        add_blocks(builder, role, content, at)
    elif role == "user":
        builder.user(content, at)
    elif role == "assistant":
        builder.assistant(content, at)
    add_calls(builder, message.get("tool_calls"), at)
    if message.get("function_call"):
        add_calls(builder, message["function_call"], at)


def add_calls(builder: Builder, calls: Any, at: float | None) -> None:
    """Add a list of calls, or one. A table's export may contain the list, a call or its function as JSON text."""
    if not isinstance(calls, list):
        calls = decoded(calls) or []
        if isinstance(calls, dict):
            calls = [calls]
    for call in calls:
        fields = call if isinstance(call, dict) else decoded(call)
        function = fields.get("function") or fields
        if not isinstance(function, dict):
            function = decoded(function)
        builder.call(fields.get("id"), function["name"], function.get("arguments"), at)


def add_blocks(builder: Builder, role: str, blocks: list[Any], at: float | None) -> None:
    """Add a list of content blocks, which in Anthropic's format also carry calls and results."""
    said, tools = [], []
    for block in blocks:
        if isinstance(block, dict) and block.get("type") in ("tool_use", "tool_result"):
            tools.append(block)
        else:
            said.append(block if isinstance(block, str) else text_of([block]))
    if said and role != "user":
        builder.assistant("\n".join(filter(None, said)), at)
    for block in tools:
        if block["type"] == "tool_use":
            builder.call(block.get("id"), block["name"], block.get("input"), at)
        else:
            builder.result(block.get("tool_use_id"), block.get("content"), at, bool(block.get("is_error")))
    if said and role == "user":
        builder.user(said, at)
