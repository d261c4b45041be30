"""OpenAI's Responses, with the whole conversation in each request.

Other APIs know only plain functions. So a tool in a namespace gets a joined name, and a custom tool, which takes free
text, becomes a function of one string.
"""

import json
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

from budwood.harnesses.endpoint.exchange import MODEL, Json, effort_of, event, reminder, text_of, tool_of
from budwood.models.calls import Call, Message, Reply, Tool, ToolCall

_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}


@dataclass(frozen=True)
class _Offered:
    tool: Tool
    address: Json
    """The fields by which the agent knows it."""
    is_custom: bool


class Responses:
    def __init__(self, body: Json) -> None:
        if body.get("previous_response_id"):
            raise ValueError("no response is stored, so send the whole conversation in `input`")
        self._model = body.get("model") or MODEL
        given = body["input"]
        items: list[Json] = [{"role": "user", "content": given}] if isinstance(given, str) else given
        added = [tool for item in items if item.get("type") == "additional_tools" for tool in item["tools"]]
        self._offered = {each.tool.name: each for each in _offered([*(body.get("tools") or ()), *added], "")}
        system, messages = _conversation(items)
        self.call = Call(
            role="task",
            system="\n\n".join(filter(None, [body.get("instructions"), *system])),
            messages=tuple(messages),
            tools=tuple(each.tool for each in self._offered.values()),
            max_tokens=body.get("max_output_tokens"),
            json_schema=((body.get("text") or {}).get("format") or {}).get("schema"),
            effort=effort_of((body.get("reasoning") or {}).get("effort")),
        )

    def whole(self, reply: Reply) -> Json:
        output = [self._item(call) for call in reply.tool_calls]
        if reply.text or not output:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            output.insert(0, {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content})
        return {
            "id": _new_id("resp"),
            "object": "response",
            "created_at": 0,
            "model": self._model,
            "status": "incomplete" if reply.failure else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if reply.failure else None,
            "output": [item | {"status": "completed"} for item in output],
            "usage": {
                "input_tokens": reply.input_tokens,
                "input_tokens_details": {"cached_tokens": reply.cached_tokens},
                "output_tokens": reply.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": reply.input_tokens + reply.output_tokens,
            },
        }

    def streamed(self, reply: Reply) -> Iterator[str]:
        for number, (kind, fields) in enumerate(_events(self.whole(reply))):
            yield event(f"response.{kind}", sequence_number=number, **fields)

    def _item(self, call: ToolCall) -> Json:
        offered = self._offered.get(call.name)
        item = {"call_id": call.id, **(offered.address if offered else {"name": call.name})}
        if offered and offered.is_custom:
            return item | {"type": "custom_tool_call", "id": _new_id("ctc"), "input": str(call.args.get("input", ""))}
        return item | {"type": "function_call", "id": _new_id("fc"), "arguments": json.dumps(call.args)}


def _events(whole: Json) -> Iterator[tuple[str, Json]]:
    yield "created", {"response": whole | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(whole["output"]):
        place = {"output_index": index, "item_id": item["id"]}
        if item["type"] == "message":
            (part,) = item["content"]
            yield "output_item.added", {"output_index": index, "item": item | {"content": []}}
            yield "content_part.added", place | {"content_index": 0, "part": part | {"text": ""}}
            yield "output_text.delta", place | {"content_index": 0, "delta": part["text"]}
        else:
            field = "arguments" if item["type"] == "function_call" else "input"
            yield "output_item.added", {"output_index": index, "item": item | {field: ""}}
            yield f"{item['type']}_{field}.delta", place | {"delta": item[field]}
        yield "output_item.done", {"output_index": index, "item": item}
    yield whole["status"], {"response": whole}


def _offered(tools: list[Json], namespace: str) -> Iterator[_Offered]:
    """Leave out the tools that OpenAI's servers would run, such as a web search."""
    for tool in tools:
        if tool["type"] == "namespace":
            yield from _offered(tool["tools"], tool["name"])
        elif tool["type"] in ("function", "custom"):
            address = {"name": tool["name"], **({"namespace": namespace} if namespace else {})}
            description, parameters = tool.get("description") or "", tool.get("parameters")
            if is_custom := tool["type"] == "custom":
                description, parameters = f"{description}\n\nPut that text, as it is, in `input`.", _FREE_TEXT
                if grammar := (tool.get("format") or {}).get("definition"):
                    description += f" It must follow this grammar:\n{grammar}"
            yield _Offered(tool_of(_joined_name(address), description, parameters), address, is_custom)


def _joined_name(address: Json) -> str:
    namespace = address.get("namespace")
    return str(address["name"]) if namespace in (None, "", "functions") else f"{namespace}__{address['name']}"


def _conversation(items: list[Json]) -> tuple[list[str], list[Message]]:
    system: list[str] = []
    messages: list[Message] = []
    for item in items:
        kind = item.get("type", "message")
        if kind == "message" and item["role"] not in ("system", "developer"):
            messages.append(Message(role=item["role"], text=text_of(item["content"])))
        elif kind == "message" and messages:
            messages.append(reminder(text_of(item["content"])))
        elif kind == "message":
            system.append(text_of(item["content"]))
        elif kind in ("function_call", "custom_tool_call"):
            args = json.loads(item["arguments"] or "{}") if kind == "function_call" else {"input": item["input"]}
            call = ToolCall(id=item["call_id"], name=_joined_name(item), args=args)
            turn = messages.pop() if messages[-1].role == "assistant" else Message(role="assistant", text="")
            messages.append(turn.model_copy(update={"tool_calls": (*turn.tool_calls, call)}))
        elif kind in ("function_call_output", "custom_tool_call_output"):
            messages.append(Message(role="tool", text=text_of(item["output"]), call_id=item["call_id"]))
    return system, messages


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"
