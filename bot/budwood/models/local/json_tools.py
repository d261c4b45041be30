"""Tool calls for a model that has none of its own, but can be held to a JSON Schema."""

import json
from typing import Any

from budwood.models.calls import Call, Message, Reply, ToolCall

_RULES = """\
Answer with one JSON object. To call a tool: {"tool": NAME, "arguments": {...}}. You then get its result.
When the work is done: {"reply": YOUR MESSAGE TO THE USER}."""


def without_tools(call: Call) -> Call:
    """Give the same conversation as plain text, with a schema that allows one tool call or one reply."""
    menu = [f"- {tool.name} {_json(tool.parameters.get('properties', {}))}: {tool.description}" for tool in call.tools]
    forms = [_form(tool={"const": tool.name}, arguments=tool.parameters) for tool in call.tools]
    system = "\n\n".join(filter(None, [call.system, "\n".join(["Tools:", *menu]), _RULES]))
    schema = {"anyOf": [*forms, _form(reply={"type": "string"})]}
    messages = tuple(map(_as_text, call.messages))
    return call.model_copy(update={"system": system, "messages": messages, "tools": (), "json_schema": schema})


def with_tool_calls(reply: Reply, call: Call) -> Reply:
    """Read the answer to `without_tools(call)`. Text in neither form is the model's reply as it stands."""
    try:
        said = None if reply.failure else json.loads(reply.text)
    except (ValueError, RecursionError):
        return reply
    match said:
        case {"tool": str(name), "arguments": dict(args)}:
            made = ToolCall(id=f"call_{len(call.messages)}", name=name, args=args)
            return reply.model_copy(update={"text": "", "tool_calls": (made,)})
        case {"reply": str(text)}:
            return reply.model_copy(update={"text": text})
    return reply


def _as_text(message: Message) -> Message:
    if message.role == "assistant":
        calls = [_json({"tool": call.name, "arguments": call.args}) for call in message.tool_calls]
        return Message(role="assistant", text="\n".join(calls) or _json({"reply": message.text}))
    return Message(role="user", text=f"The tool's result:\n{message.text}") if message.role == "tool" else message


def _form(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
