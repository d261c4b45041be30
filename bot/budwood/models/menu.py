"""Choosing a tool from a text menu, for a model that has no tool calling of its own."""

import json
import re

from budwood.models.calls import Call, Reply, Tool, ToolCall

_REFUSAL = re.compile(
    r"(?:not? support(?:s|ed)?|unsupported|unrecognized|unknown)\b[^.]{0,40}"
    r"\b(?:tools|tool[ _]use|(?:tool|function) call)"
    r"|\b(?:tools\W{0,2}|tool[ _]use|(?:tool|function) call\w*) (?:is |are )?(?:not |un)(?:supported|enabled)"
    r"|--enable-auto-tool-choice|--jinja",
    re.I,
)


def refuses_tools(error: str) -> bool:
    """Tell a provider that has no tool calling from one that objects to a tool."""
    return bool(_REFUSAL.search(error))


def as_menu(call: Call) -> Call:
    none = _word_for_none(call)
    lines = [
        "Choose the one tool that fits the user's request. The tools:",
        *map(_entry, call.tools),
        f"- {none}: No tool above fits the request, or it should be refused.",
        'Answer with one JSON object: {"tool": NAME}.',
    ]
    choice = {"type": "string", "enum": [*(tool.name for tool in call.tools), none]}
    schema = {"type": "object", "properties": {"tool": choice}, "required": ["tool"], "additionalProperties": False}
    system = "\n\n".join(filter(None, [call.system, "\n".join(lines)]))
    return call.model_copy(update={"system": system, "tools": (), "choosing": None, "json_schema": schema})


def with_choice(reply: Reply, call: Call) -> Reply:
    """Read the answer to `as_menu(call)`. One that names nothing on the menu is a call to no known tool."""
    if reply.failure:
        return reply
    quoted = re.findall(r'"tool"\s*:\s*"([^"]*)"', reply.text)
    said = (quoted[0] if len(set(quoted)) == 1 else reply.text).strip(" \n`'\".*").casefold()
    names = {tool.name.casefold(): tool.name for tool in call.tools}
    calls = () if said == _word_for_none(call) else (ToolCall(id="choice", name=names.get(said, "?")),)
    return reply.model_copy(update={"tool_calls": calls, "by_menu": True})


def _word_for_none(call: Call) -> str:
    return "no tool" if any(tool.name.casefold() == "none" for tool in call.tools) else "none"


def _entry(tool: Tool) -> str:
    properties = tool.parameters.get("properties")
    parameters = {
        name: schema.get("description", "") if isinstance(schema, dict) else ""
        for name, schema in (properties.items() if isinstance(properties, dict) else ())
    }
    takes = f" Takes {json.dumps(parameters, ensure_ascii=False)}" if parameters else ""
    return f"- {tool.name}: {' '.join(tool.description.split())}{takes}"
