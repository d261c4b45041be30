"""Anthropic's Messages."""

import json
import uuid
from collections.abc import Iterator

from budwood.harnesses.endpoint.exchange import MODEL, Json, effort_of, event, reminder, text_of, tool_of
from budwood.models.calls import Call, Effort, Message, Reply, ToolCall

_NOT_TEXT = ("tool_use", "tool_result", "thinking", "redacted_thinking")
_HIGH_EFFORT_TOKENS = 16_000


class Messages:
    def __init__(self, body: Json) -> None:
        self._model = body.get("model") or MODEL
        # A tool with no schema is one that Anthropic's servers would run, such as a web search.
        tools = [tool for tool in body.get("tools") or () if "input_schema" in tool]
        self.call = Call(
            role="task",
            system=text_of(body.get("system")),
            messages=tuple(message for given in body["messages"] for message in _messages(given)),
            tools=tuple(tool_of(tool["name"], tool.get("description"), tool["input_schema"]) for tool in tools),
            max_tokens=body.get("max_tokens"),
            json_schema=((body.get("output_config") or {}).get("format") or {}).get("schema"),
            effort=_effort(body),
        )

    def whole(self, reply: Reply) -> Json:
        text = [{"type": "text", "text": reply.text}] if reply.text else []
        uses = [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.args} for call in reply.tool_calls]
        return {
            # Claude Code joins the replies that share an id.
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": self._model,
            "content": [*text, *uses],
            "stop_reason": "max_tokens" if reply.failure else "tool_use" if uses else "end_turn",
            "stop_sequence": None,
            "usage": {
                "input_tokens": max(0, reply.input_tokens - reply.cached_tokens - reply.cache_write_tokens),
                "cache_read_input_tokens": reply.cached_tokens,
                "cache_creation_input_tokens": reply.cache_write_tokens,
                "output_tokens": reply.output_tokens,
            },
        }

    def streamed(self, reply: Reply) -> Iterator[str]:
        whole = self.whole(reply)
        yield event("message_start", message=whole | {"content": [], "stop_reason": None})
        for index, block in enumerate(whole["content"]):
            if block["type"] == "text":
                start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                start = block | {"input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            yield event("content_block_start", index=index, content_block=start)
            yield event("content_block_delta", index=index, delta=delta)
            yield event("content_block_stop", index=index)
        ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
        yield event("message_delta", delta=ending, usage=whole["usage"])
        yield event("message_stop")


def _messages(given: Json) -> list[Message]:
    """One message of theirs may hold the results of several tools, and then what the user says."""
    content = given["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    text = text_of([block for block in blocks if block["type"] not in _NOT_TEXT])
    calls = [ToolCall(id=b["id"], name=b["name"], args=b["input"]) for b in blocks if b["type"] == "tool_use"]
    found = [
        Message(role="tool", text=text_of(block.get("content")), call_id=block["tool_use_id"])
        for block in blocks
        if block["type"] == "tool_result"
    ]
    if given["role"] == "system":
        found.append(reminder(text))
    elif text or not found:
        found.append(Message(role=given["role"], text=text, tool_calls=tuple(calls)))
    if any(block.get("cache_control") for block in blocks):
        found[-1] = found[-1].model_copy(update={"ends_cache": True})
    return found


def _effort(body: Json) -> Effort | None:
    thinking = body.get("thinking") or {}
    if thinking.get("type") == "adaptive":
        return effort_of((body.get("output_config") or {}).get("effort")) or "high"
    if thinking.get("type") == "enabled":
        return "high" if thinking["budget_tokens"] >= _HIGH_EFFORT_TOKENS else "medium"
    return None
