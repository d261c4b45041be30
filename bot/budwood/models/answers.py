"""Reading a provider's answer. Import this module late, since DSPy is slow."""

import json
import re
from typing import Any

from dspy import lm15

from budwood.base.values import digest
from budwood.models import dspy_messages
from budwood.models.calls import Call

_THINKING_MARKS = (
    ("<think>", "</think>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
)

_CUT_OFF = ("length", "max_tokens", "model_context_window_exceeded", "max_output_tokens", "model_length")
_BROKEN_OFF = (
    "error",
    "failed",
    "cancelled",
    "in_progress",
    "queued",
    "other",
    "abort",
    "insufficient_system_resource",
)
_MADE_UP_ID = re.compile(r"tool_call_\d+")
"""DSPy numbers the calls that come with no id, from 0 in every reply."""


def read(response: Any, call: Call) -> dict[str, Any]:
    """Give the fields of the `Reply` that contain what the model said. An answer that is not whole raises."""
    raw = response.provider_data or {}
    ending = _ending(raw)
    if response.finish_reason == "content_filter":
        return {"failure": "unavailable", "text": "the provider ended the reply with content_filter"}
    if response.finish_reason == "error" or ending in _BROKEN_OFF:
        raise lm15.ProviderError(f"the provider ended the reply with {ending or 'error'}")
    said: dict[str, Any] = dspy_messages.read_tool_calls(response) if response.tool_calls else {"text": _text(response)}
    # With a tool call in it, DSPy takes even a reply that was cut off for a whole one.
    is_cut = response.finish_reason == "length" or ending in _CUT_OFF
    if not (said["text"] or response.tool_calls or is_cut or _holds_message(raw, ending)):
        raise lm15.ProviderError("the provider's answer held no message")
    if response.tool_calls:
        _keep_chat_state(said["tool_calls"], _first(raw, "choices").get("message") or {})
        _make_ids_unique(said["tool_calls"], call)
    answer = _after_thinking(said["text"])
    if answer is None and not is_cut and not response.tool_calls:
        return said | {"failure": "cut_off"}
    thought = response.usage.reasoning_tokens or 0
    if is_cut and thought > (response.usage.output_tokens or 0) / 2:
        return {"failure": "cut_off"}  # What little it wrote says nothing of how long its answers are.
    return said | {"text": answer or "", "failure": "cut_off" if is_cut else None}


def _text(response: Any) -> str:
    """A model that declines has answered all the same."""
    return response.text or "\n".join(part.text for part in response.message.parts_of(lm15.RefusalPart))


def _first(raw: dict[str, Any], key: str) -> dict[str, Any]:
    return next((item for item in raw.get(key) or () if isinstance(item, dict)), {})


def _ending(raw: dict[str, Any]) -> str:
    """Give the provider's own word for why the reply ended, in whichever of the four APIs it came."""
    words = (
        _first(raw, "choices").get("finish_reason"),
        _first(raw, "candidates").get("finishReason"),
        raw.get("stop_reason"),
        (raw.get("incomplete_details") or {}).get("reason"),
        raw.get("status") if "output" in raw else None,
    )
    return str(next(filter(None, words), "")).lower()


def _holds_message(raw: dict[str, Any], ending: str) -> bool:
    """Some gateways fail with status 200. DSPy reads that as an empty reply, which would score zero."""
    return isinstance(_first(raw, "choices").get("message"), dict) if "choices" in raw else bool(ending)


def _keep_chat_state(calls: list[dict[str, Any]], message: dict[str, Any]) -> None:
    """OpenRouter signs a model's thoughts on the message, and Google's own gateway on the call. DSPy drops both."""
    if details := message.get("reasoning_details"):
        calls[0]["state"].append(
            {"provider": dspy_messages.CHAT, "kind": "message", "data": {"reasoning_details": details}}
        )
    for call, row in zip(calls, message.get("tool_calls") or (), strict=False):
        if extra := row.get("extra_content"):
            call["state"].append({"provider": dspy_messages.CHAT, "kind": "call", "data": {"extra_content": extra}})


def _make_ids_unique(calls: list[dict[str, Any]], asked: Call) -> None:
    used = {call.id for message in asked.messages for call in message.tool_calls}
    for index, call in enumerate(calls):
        if call["id"] in used or _MADE_UP_ID.fullmatch(call["id"]):
            call["id"] = f"call_{digest(asked.model_dump(include={'messages'}), index, call)[:20]}"
        used.add(call["id"])


def _after_thinking(text: str) -> str | None:
    """Give a reply without the thinking that it begins with, or None if that never ends.

    A chat template may open the block itself, and the reply then contains only the closing mark.
    """
    for opening, closing in _THINKING_MARKS:
        thought, closed, answer = text.partition(closing)
        if text.lstrip().startswith(opening):
            return answer.lstrip() if closed else None
        if closed and opening not in thought and not _only_quotes(thought, answer, text):
            return answer.lstrip()
    return text


def _only_quotes(before: str, after: str, text: str) -> bool:
    """Tell whether the closing mark is part of the answer: in quotation marks, in a fence or in a JSON string."""
    if before[-1:] in ("`", '"', "'") and after[:1] == before[-1:]:
        return True
    if before.count("```") % 2 and after.count("```") % 2:
        return True
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
