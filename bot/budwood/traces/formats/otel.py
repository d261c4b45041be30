"""OpenTelemetry GenAI spans, as OTLP JSON or a Tempo export."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from budwood.traces.builder import Builder
from budwood.traces.records import Record, Skipped
from budwood.traces.session import Session
from budwood.traces.text import text_of, time_of

NAME = "otel"

_FLAT_MESSAGE = re.compile(r"gen_ai\.(prompt|completion)\.(\d{1,6})\.role")
_MOST_QUEUED = 5
_CONVERSATION = "gen_ai.conversation.id"


@dataclass
class _Span:
    """What is kept of a span. Prompts repeat the whole conversation, so only their last user messages are."""

    trace: str
    conversation: str
    at: float | None
    model: str
    asked: tuple[int, list[str]] = field(default_factory=lambda: (0, []))
    replied: str = ""
    call: Record = field(default_factory=dict)


def recognises(record: Record) -> bool:
    return isinstance(record.get("resourceSpans", record.get("batches")), list)


def read(records: Iterable[Record], skipped: Skipped) -> Iterator[Session]:
    spans: dict[object, _Span] = {}
    for record in records:
        with skipped:
            for raw in _raw_spans(record):
                with skipped:
                    if span := _span(raw):
                        spans[span.trace, raw.get("spanId") or len(spans)] = span
    ordered = sorted(spans.values(), key=lambda span: span.at or 0)
    # A span with no conversation belongs to the latest one in its trace, or else to the first.
    current = {span.trace: span.conversation for span in reversed(ordered) if span.conversation}
    conversations: dict[str, list[_Span]] = {}
    for span in ordered:
        current[span.trace] = span.conversation or current.get(span.trace, span.trace)
        conversations.setdefault(current[span.trace], []).append(span)
    for source_id, members in conversations.items():
        yield _build(members, skipped).finish(NAME, source_id, members[0].at)


def _raw_spans(record: Record) -> Iterator[Record]:
    for resource in record.get("resourceSpans") or record["batches"]:
        for scope in resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans") or []:
            yield from scope.get("spans") or []


def _span(raw: Record) -> _Span | None:
    values = {each["key"]: _value(each.get("value") or {}) for each in raw.get("attributes") or []}
    if not any(key.startswith("gen_ai.") for key in values):
        return None
    span = _Span(
        text_of(raw.get("traceId")),
        text_of(values.get(_CONVERSATION)),
        time_of(raw.get("startTimeUnixNano")),
        text_of(values.get("gen_ai.response.model") or values.get("gen_ai.request.model")),
    )
    if values.get("gen_ai.operation.name") == "execute_tool":
        code = (raw.get("status") or {}).get("code")
        failed = code in (2, "STATUS_CODE_ERROR") or bool(values.get("error.type"))
        result = values.get("gen_ai.tool.call.result") or values.get("gcp.vertex.agent.tool_response")
        if failed:
            result = (raw.get("status") or {}).get("message") or result or values.get("error.type")
        span.call = {
            "tool": text_of(values.get("gen_ai.tool.name") or raw.get("name")),
            "arguments": values.get("gen_ai.tool.call.arguments") or values.get("gcp.vertex.agent.tool_call_args"),
            "result": result,
            "failed": True if failed else False if code in (1, "STATUS_CODE_OK") else None,
        }
    else:
        asked = [text for role, text in _messages(values, "input", "prompt") if role == "user" and text]
        span.asked = (len(asked), asked[-_MOST_QUEUED:])
        span.replied = "\n".join(text for _, text in _messages(values, "output", "completion") if text)
    return span


def _value(value: Record) -> Any:
    if "arrayValue" in value:
        return [_value(each) for each in value["arrayValue"].get("values", [])]
    if "kvlistValue" in value:
        return {each["key"]: _value(each["value"]) for each in value["kvlistValue"].get("values", [])}
    return next(iter(value.values()), None)


def _messages(values: Record, side: str, flat_side: str) -> list[tuple[Any, str]]:
    if messages := values.get(f"gen_ai.{side}.messages"):
        # Exporters cut long attributes, so the list may stop short.
        parsed = from_json(messages, allow_partial=True) if isinstance(messages, str) else messages
        return [(each.get("role"), text_of(each.get("parts", each.get("content")))) for each in parsed]
    numbers = [found[2] for key in values if (found := _FLAT_MESSAGE.fullmatch(key)) and found[1] == flat_side]
    keys = [f"gen_ai.{flat_side}.{number}" for number in sorted(numbers, key=int)]
    return [(values[f"{key}.role"], text_of(values.get(f"{key}.content"))) for key in keys]


def _newly_asked(before: tuple[int, list[str]], now: tuple[int, list[str]]) -> list[str]:
    """Several messages can arrive between two prompts. A compacted prompt is shorter, and may bring none."""
    if before[0] and now[0] > before[0]:
        return now[1][before[0] - now[0] :]
    return [] if now[1][-1:] == before[1][-1:] else now[1][-1:]


def _build(spans: list[_Span], skipped: Skipped) -> Builder:
    builder = Builder(skipped)
    asked: tuple[int, list[str]] = (0, [])
    replied = ""
    for span in spans:
        builder.model = span.model or builder.model
        if span.call:
            builder.call(None, span.call["tool"], span.call["arguments"], span.at)
            builder.result(None, span.call["result"], span.at, span.call["failed"])
        # One model call can appear as several nested spans, each with the same messages.
        if span.asked[1] and span.asked != asked:
            for text in _newly_asked(asked, span.asked):
                builder.user(text, span.at)
            asked, replied = span.asked, ""
        if span.replied and span.replied != replied:
            replied = span.replied
            builder.assistant(replied, span.at)
    return builder
