"""The world that a trace recorded, kept with a case so that an agent can act in it again."""

import json
import re
from collections.abc import Iterable
from typing import Literal

from pydantic import JsonValue

from budwood.base.values import Value

_COMMAND_KEYS = {"command", "cmd"}
_IDLE_KEYS = {"description", "justification", "timeout", "timeout_ms", "yield_time_ms", "max_output_tokens"}
"""Arguments of a shell tool that do not bear on what its command does."""


class Moment(Value):
    """What the user or the agent said, or one tool call. Its text is redacted, and still untrusted."""

    by: Literal["user", "agent", "tool"]
    text: str
    """The words, or what the call gave."""
    tool: str = ""
    arguments: str = ""
    failed: bool = False


class Replay(Value):
    """It contains a trace, so a case that has one is never committed."""

    recording: tuple[Moment, ...]
    scripted_calls: int
    """So many of the first calls get their recorded results, if the agent makes them in that order."""
    paths: tuple[str, ...] = ()
    files: dict[str, str] = {}
    """Some of the repository's paths, and the text of the files that the recording names. None is the skill's."""
    is_variant: bool = False
    """A model wrote the request, and reworded the recording to suit it."""
    situation: str = ""
    """How a variant's world differs from the recorded one. The agent is not told."""
    may_be_shown: bool = False
    """Whether the run's record may quote the variant's request, and what the agent did."""

    @property
    def calls(self) -> int:
        return sum(moment.by == "tool" for moment in self.recording)


def name_of(call: Moment) -> str:
    """Give a recorded tool a name that every provider takes."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", call.tool)[:64] or "tool"


def arguments_of(call: Moment) -> dict[str, JsonValue]:
    """Arguments that are no JSON object, such as a patch's, are one text."""
    try:
        arguments = json.loads(call.arguments or "{}", strict=False)
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        return {"input": call.arguments}
    if _COMMAND_KEYS & arguments.keys():
        return {key: value for key, value in arguments.items() if key not in _IDLE_KEYS}
    return arguments


def told(recording: Iterable[Moment]) -> str:
    """Write a recording out for a model, with the calls numbered from 1.

    Later lines of a text are indented, so that none can pass for another moment.
    """
    lines, calls = [], 0
    for moment in recording:
        if moment.by == "tool":
            calls += 1
            lines.append(f"Call {calls}: {moment.tool} {moment.arguments}")
            lines.append(f"{'It failed' if moment.failed else 'It gave'}: {moment.text}")
        else:
            lines.append(f"The {moment.by} said: {moment.text}")
    return "\n".join("\n    ".join(line.splitlines()) for line in lines)


def texts_in(recording: Iterable[Moment]) -> list[str]:
    return [text for moment in recording for text in (moment.arguments, moment.text) if text]
