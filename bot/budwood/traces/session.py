"""The normal form of a trace, and its stored spelling: one versioned JSON line a session.

These are plain dataclasses because a database makes millions of them. pydantic checks them when a line is read.
"""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from budwood.base.errors import describe_invalid
from budwood.base.values import digest
from budwood.traces.limits import UnreadableError
from budwood.traces.records import parse_record

VERSION = 1
VERSION_KEY = "budwood_trace"
LAST_TIME = 1e11

_GENERATED_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9]{8}_[0-9]{6}_[0-9a-f]{6,8}"
_IS_GENERATED = re.compile(_GENERATED_ID).fullmatch

Status = Literal["ok", "failed", "rejected", "unknown"]
Time = Annotated[float, Field(ge=0, le=LAST_TIME)] | None
"""Seconds since the epoch, where the source gives them."""


@dataclass(slots=True)
class Turn:
    """What the user typed or the agent replied. Text that a harness injects is not a turn."""

    role: Literal["user", "assistant"]
    text: str
    at: Time = None
    type: Literal["turn"] = "turn"


@dataclass(slots=True)
class Call:
    """A tool call. `unknown` means it has no result; `error` is the part of a failure that says why."""

    tool: str
    arguments: str = ""
    at: Time = None
    status: Status = "unknown"
    result: str = ""
    error: str = ""
    type: Literal["call"] = "call"


@dataclass(slots=True)
class SkillUse:
    """A skill's text reached the agent."""

    name: str
    at: Time = None
    type: Literal["skill"] = "skill"


Step = Turn | Call | SkillUse


@dataclass(slots=True)
class Session:
    """One conversation. `id` stays the same as it grows, and holds no text from the trace.

    A `delegated` session is a sub-agent's: its user turns were written by another agent.
    """

    id: Annotated[
        str, Field(pattern=rf"^(?:hermes|claude-code|codex|atif|otel|chat):(?:{_GENERATED_ID}|[0-9a-f]{{20}})$")
    ]
    steps: list[Annotated[Step, Field(discriminator="type")]] = field(default_factory=list)
    source_id: str = ""
    started_at: Time = None
    ended_at: Time = None
    model: str = ""
    directory: str = ""
    delegated: bool = False

    @property
    def turns(self) -> list[Turn]:
        return [step for step in self.steps if isinstance(step, Turn)]

    @property
    def calls(self) -> list[Call]:
        return [step for step in self.steps if isinstance(step, Call)]

    @property
    def skills(self) -> list[str]:
        return list(dict.fromkeys(step.name for step in self.steps if isinstance(step, SkillUse)))

    @property
    def length(self) -> int:
        """Its steps and results. Of two copies, the longer is the later, whether or not they are redacted."""
        return len(self.steps) + sum(call.status != "unknown" for call in self.calls)


_SESSION = TypeAdapter(Session)


def session_id(family: str, source_id: str) -> str:
    """Keep an id that an agent generated, so that it can be looked up. Any other may name a person: hash it."""
    return f"{family}:{source_id if _IS_GENERATED(source_id) else digest(source_id)[:20]}"


def to_line(session: Session) -> bytes:
    """Spell a session as one line of UTF-8 JSON, with its newline. Equal sessions give equal bytes."""
    return to_json({VERSION_KEY: VERSION, **_SESSION.dump_python(session)}) + b"\n"


def from_line(line: bytes | str) -> Session:
    """Read what `to_line` wrote, or raise UnreadableError."""
    try:
        return from_record(parse_record(line.encode() if isinstance(line, str) else line))
    except ValidationError as error:
        raise UnreadableError(f"A stored trace is not valid: {describe_invalid(error)}.") from None
    except ValueError:
        raise UnreadableError("A stored trace is not valid JSON of a session.") from None


def from_record(record: Any) -> Session:
    version = record.get(VERSION_KEY) if isinstance(record, dict) else None
    if not isinstance(version, int):
        raise ValueError("no version")
    if version > VERSION:
        raise UnreadableError(f"This trace is in a form newer than version {VERSION}.", hint="Upgrade budwood.")
    return _SESSION.validate_python(record)
