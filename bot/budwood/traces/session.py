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
from budwood.traces.stopping import occasion_of, stopped_status

VERSION = 2
VERSION_KEY = "budwood_trace"
LAST_TIME = 1e11
MOST_SKILL_LINES = 2_000

_GENERATED_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9]{8}_[0-9]{6}_[0-9a-f]{6,8}"
_IS_GENERATED = re.compile(_GENERATED_ID).fullmatch

Status = Literal["ok", "failed", "rejected", "cancelled", "unknown"]
"""The user declined or interrupted a `rejected` call. The agent's program dropped a `cancelled` one."""
Occasion = Literal["", "declined", "interrupted", "question"]
Mark = Annotated[int, Field(ge=0, lt=2**63)]
"""The same in every copy of a step, in formats whose sessions copy one another's history. Otherwise it is 0."""
Time = Annotated[float, Field(ge=0, le=LAST_TIME)] | None
"""Seconds since the epoch, where the source gives them."""


@dataclass(slots=True)
class Turn:
    """What the user typed or the agent replied. Text that the agent's program wrote is not a turn.

    `after` says that the user wrote it on declining a call or a plan, after interrupting the agent, or in answer to a
    tool that asks questions.
    """

    role: Literal["user", "assistant"]
    text: str
    at: Time = None
    after: Occasion = ""
    mark: Mark = 0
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
    mark: Mark = 0
    type: Literal["call"] = "call"


@dataclass(slots=True)
class SkillUse:
    """A skill's text reached the agent.

    Where the trace contains that text, `lines` has a checksum of each line, and `version` is from its front matter.
    """

    name: str
    at: Time = None
    lines: Annotated[tuple[Annotated[int, Field(ge=0, lt=2**32)], ...], Field(max_length=MOST_SKILL_LINES)] = ()
    version: str = ""
    mark: Mark = 0
    type: Literal["skill"] = "skill"


Step = Turn | Call | SkillUse


@dataclass(slots=True)
class Session:
    """One conversation. `id` stays the same as it grows, and contains no text from the trace.

    A `delegated` session is a sub-agent's: its user turns were written by another agent. A `forked` one says that it
    began as a copy of another. `copied` is the length of the history that was left out because another session has it.
    """

    id: Annotated[str, Field(pattern=rf"^[a-z][a-z-]{{1,15}}:(?:{_GENERATED_ID}|[0-9a-f]{{20}})$")]
    steps: list[Annotated[Step, Field(discriminator="type")]] = field(default_factory=list)
    source_id: str = ""
    started_at: Time = None
    ended_at: Time = None
    model: str = ""
    directory: str = ""
    delegated: bool = False
    forked: bool = False
    copied: Annotated[int, Field(ge=0, le=10**8)] = 0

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
        results = [step for step in self.steps if isinstance(step, Call) and step.status != "unknown"]
        return self.copied + len(self.steps) + len(results)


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
    session = _SESSION.validate_python(record)
    if version < 2:
        _upgrade(session)
    return session


def _upgrade(session: Session) -> None:
    """Version 1 took some stopped calls for failures, and did not say what a user's turn followed."""
    after: Occasion = ""
    for step in session.steps:
        if isinstance(step, Call):
            if step.status == "failed" and (status := stopped_status(step.result)):
                step.status, step.error = status, ""
            if step.status == "rejected":
                after = occasion_of(step.result)
            elif step.status != "cancelled":
                after = ""
        elif isinstance(step, Turn) and step.role == "user":
            step.after, after = after, ""
