"""Messages as DSPy's `lm15` types, and back. No part can name a file or an address."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from dspy import lm15

from budwood.models.calls import Continuation, Message, Thought, Tool, ToolCall
from budwood.models.schemas import for_tool

CHAT = "chat-completions"
"""Marks state that DSPy does not carry, and that `wire` puts back into the request."""
_NOTHING = "(empty)"


def to_messages(messages: Sequence[Message]) -> Iterator[Any]:
    """The results of calls made together go in one message, as most providers require."""
    names = {call.id: call.name for message in messages for call in message.tool_calls}
    for role, group in itertools.groupby(messages, key=lambda message: message.role):
        if role == "tool":
            results = [lm15.tool_result(m.call_id, m.text or _NOTHING, name=names.get(m.call_id)) for m in group]
            yield lm15.Message.tool(results)
        else:
            yield from (lm15.Message(role=role, parts=_parts(message)) for message in group)


def to_tool(tool: Tool) -> Any:
    return lm15.FunctionTool(name=tool.name, description=tool.description or None, parameters=for_tool(tool.parameters))


def read_tool_calls(response: Any) -> dict[str, Any]:
    """Give the fields of a reply that calls tools, as JSON values."""
    parts = response.message.parts_of
    return {
        "text": "\n".join(part.text for part in parts(lm15.TextPart)),
        "tool_calls": [
            {"id": c.id, "name": c.name, "args": c.input, "state": _read_state(c)} for c in response.tool_calls
        ],
        "thoughts": [{"text": part.text, "state": _read_state(part)} for part in parts(lm15.ThinkingPart)],
    }


def _parts(message: Message) -> tuple[Any, ...]:
    thoughts = [lm15.ThinkingPart(thought.text, _state(thought)) for thought in message.thoughts]
    calls = [lm15.ToolCallPart(call.id, call.name, call.args, _state(call)) for call in message.tool_calls]
    # Some providers refuse a block of text that is blank.
    text = [lm15.TextPart(message.text)] if message.text.strip() else [] if calls else [lm15.TextPart(_NOTHING)]
    images = [lm15.ImagePart(media_type="image/jpeg", data=image.jpeg) for image in message.images]
    return (*thoughts, *images, *text, *calls)


def _state(part: Thought | ToolCall) -> tuple[Any, ...]:
    return tuple(lm15.ContinuationState(**state.model_dump()) for state in part.state)


def _read_state(part: Any) -> list[dict[str, Any]]:
    return [{field: getattr(state, field) for field in Continuation.model_fields} for state in part.continuation]
