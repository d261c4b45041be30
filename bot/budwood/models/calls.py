"""What the sandbox asks of a model, and what comes back."""

from collections.abc import Callable
from typing import Literal

from pydantic import Field, JsonValue, PositiveInt

from budwood.base.values import Value

CHARACTERS_A_TOKEN = 4
"""For a guess, where no provider has counted."""

Role = Literal["task", "reflection", "judge"]
Effort = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]


class Tool(Value):
    name: str
    description: str = ""
    parameters: dict[str, JsonValue] = {"type": "object", "properties": {}}


class Continuation(Value):
    """State, such as a signature, that a provider needs back before it goes on from a tool call."""

    provider: str
    kind: str
    data: dict[str, JsonValue]


class Thought(Value):
    text: str
    state: tuple[Continuation, ...] = ()


class ToolCall(Value):
    id: str
    name: str
    args: dict[str, JsonValue] = {}
    state: tuple[Continuation, ...] = ()


class Image(Value):
    jpeg: str = Field(pattern=r"^[A-Za-z0-9+/]+={0,2}$", max_length=4_000_000)
    """In base64. No image is ever named by a path or an address."""


class Message(Value):
    role: Literal["user", "assistant", "tool"]
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    thoughts: tuple[Thought, ...] = ()
    images: tuple[Image, ...] = ()
    call_id: str = ""
    """The call that a tool's message answers."""
    ends_cache: bool = False
    """An agent has asked that the conversation be cached up to here."""


class Call(Value):
    role: Role
    system: str = ""
    messages: tuple[Message, ...]
    tools: tuple[Tool, ...] = ()
    choosing: Literal["auto", "menu"] | None = None
    """Set when only the choice of a tool is wanted. `auto` offers a text menu only to a model that calls no tools."""
    max_tokens: PositiveInt | None = None
    json_schema: dict[str, JsonValue] | None = None
    """The form of the reply. A provider that cannot hold its model to one is asked without it."""
    shares_system: bool = False
    """Many calls have this system prompt, though it is not the agent's, so it is worth caching."""
    effort: Effort | None = None
    """How hard an agent asks the model to think. The operator's setting comes first."""
    rollout: str = ""
    """Names the run of one case that this call serves. Repeats have different names, so no reply is reused."""


class Reply(Value):
    text: str = ""
    """The answer, without any thinking that came before it."""
    failure: Literal["cut_off", "overflow", "unavailable", "budget"] | None = None
    """The first two are the prompt's doing. With the others nothing was learned, and `text` gives the cause."""
    tool_calls: tuple[ToolCall, ...] = ()
    thoughts: tuple[Thought, ...] = ()
    input_tokens: int = 0
    """The whole prompt, including what was read from the provider's cache or written to it."""
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    usd: float | None = None
    seconds: float = 0
    served_by: str = ""
    lacked_room: bool = False
    """It is `unavailable` only because our own limit cut it off."""
    by_menu: bool = False
    """Its tool was chosen from a text menu."""

    @property
    def counted_tokens(self) -> float:
        return counted(self.input_tokens + self.output_tokens, self.cached_tokens)

    def as_message(self) -> Message:
        return Message(role="assistant", text=self.text, tool_calls=self.tool_calls, thoughts=self.thoughts)


def counted(tokens: float, cached: float) -> float:
    """Give what some tokens take from a search's budget. Those read from a cache count a tenth, as they cost."""
    return tokens - cached + cached / 10


Ask = Callable[[Call], Reply]


class Halt(BaseException):
    """Ends a job from deep inside it. It is no `Exception`, because GEPA logs those and carries on."""


class OutOfBudget(Halt):
    """The broker will answer no more calls. The argument names the budget."""
