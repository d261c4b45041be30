"""What the endpoint needs of a wire format, and what the formats have in common."""

import json
from collections.abc import Iterator
from typing import Any, Protocol, get_args

from budwood.models.calls import Call, Effort, Message, Reply, Tool

Json = dict[str, Any]
MODEL = "budwood"
_LEFT_OUT = "(An attachment was here. Only text reaches the model.)"


class Exchange(Protocol):
    """One request and its answer. A request that cannot be read raises when the exchange is made."""

    call: Call

    def whole(self, reply: Reply) -> Json: ...

    def streamed(self, reply: Reply) -> Iterator[str]:
        """Give the same answer as server-sent events."""


def event(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", _LEFT_OUT) for part in content or ())


def tool_of(name: str, description: str | None, parameters: Json | None) -> Tool:
    given = {"name": name, "description": description, "parameters": parameters}
    return Tool.model_validate({key: value for key, value in given.items() if value is not None})


def effort_of(word: Any) -> Effort | None:
    known: tuple[Effort, ...] = get_args(Effort)
    return "off" if word == "none" else next((effort for effort in known if effort == word), None)


def reminder(text: str) -> Message:
    """Keep a late system message in its place. In the system prompt, it would spoil the cache for every case."""
    return Message(role="user", text=f"<system-reminder>\n{text}\n</system-reminder>")
