"""OpenAI's Chat Completions."""

import json
from collections.abc import Iterator

from budwood.harnesses.endpoint.exchange import MODEL, Json, effort_of, text_of, tool_of
from budwood.models.calls import Call, Message, Reply, ToolCall


class ChatCompletions:
    def __init__(self, body: Json) -> None:
        system = [message for message in body["messages"] if message["role"] in ("system", "developer")]
        functions = [tool["function"] for tool in body.get("tools") or ()]
        self.call = Call(
            role="task",
            system="\n\n".join(text_of(message.get("content")) for message in system),
            messages=tuple(_message(message) for message in body["messages"] if message not in system),
            tools=tuple(tool_of(each["name"], each.get("description"), each.get("parameters")) for each in functions),
            max_tokens=body.get("max_completion_tokens") or body.get("max_tokens"),
            json_schema=((body.get("response_format") or {}).get("json_schema") or {}).get("schema"),
            effort=effort_of(body.get("reasoning_effort")),
        )

    def whole(self, reply: Reply) -> Json:
        return _completion(reply, "chat.completion", "message")

    def streamed(self, reply: Reply) -> Iterator[str]:
        yield f"data: {json.dumps(_completion(reply, 'chat.completion.chunk', 'delta'))}\n\n"
        yield "data: [DONE]\n\n"


def _message(given: Json) -> Message:
    calls = tuple(
        ToolCall(id=call["id"], name=call["function"]["name"], args=json.loads(call["function"]["arguments"] or "{}"))
        for call in given.get("tool_calls") or ()
    )
    text = text_of(given.get("content"))
    return Message(role=given["role"], text=text, tool_calls=calls, call_id=given.get("tool_call_id") or "")


def _completion(reply: Reply, kind: str, field: str) -> Json:
    calls = [
        {"index": index, "id": c.id, "type": "function", "function": {"name": c.name, "arguments": json.dumps(c.args)}}
        for index, c in enumerate(reply.tool_calls)
    ]
    message = {"role": "assistant", "content": reply.text, **({"tool_calls": calls} if calls else {})}
    finish = "length" if reply.failure else "tool_calls" if calls else "stop"
    return {
        "id": "chatcmpl-budwood",
        "object": kind,
        "created": 0,
        "model": MODEL,
        "choices": [{"index": 0, field: message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": reply.input_tokens,
            "completion_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
            "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
        },
    }
