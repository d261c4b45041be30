"""The world that a trace recorded, kept with a case so that an agent can act in it again."""

import json
import re
from collections.abc import Iterable
from typing import Literal

from pydantic import JsonValue

from budwood.base.values import Value, digest

_NAME_CHARACTERS = 64
_DEEPEST = 20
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
    likely_steps: float | None = None
    """How many calls the agent made in the run's training cases, by which this one is priced."""

    @property
    def calls(self) -> int:
        return sum(moment.by == "tool" for moment in self.recording)


def name_of(call: Moment) -> str:
    """Give a recorded tool a name that every provider takes."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.tool)
    if not re.match("[A-Za-z_]", name):
        name = f"tool_{name}"
    return name if len(name) <= _NAME_CHARACTERS else f"{name[: _NAME_CHARACTERS - 7]}_{digest(name)[:6]}"


def object_in(arguments: str) -> dict[str, JsonValue] | None:
    """Give None for arguments that are no JSON object, or one that is nested too deeply to be a tool's."""
    try:
        fields = json.loads(arguments or "{}", strict=False)
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) and _fits(fields, _DEEPEST) else None


def _fits(value: JsonValue, depth: int) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth >= 0 and all(_fits(part, depth - 1) for part in parts)


def key_for(name: str) -> str:
    """Give a parameter a name that every provider takes."""
    return re.sub(r"[^A-Za-z0-9_.-]", "_", name)[:_NAME_CHARACTERS] or "_"


def arguments_of(call: Moment) -> dict[str, JsonValue]:
    """Arguments that are no JSON object, such as a patch's, are one text."""
    fields = object_in(call.arguments)
    if fields is None:
        return {"input": call.arguments}
    idle = _IDLE_KEYS if _COMMAND_KEYS & fields.keys() else set()
    return {key_for(key): value for key, value in fields.items() if key not in idle}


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
    """Give each argument by itself too, since an escaped line end would run into the word after it."""
    texts = []
    for moment in recording:
        texts += [moment.tool, moment.arguments, *_strings_in(object_in(moment.arguments)), moment.text]
    return [text for text in texts if text]


def _strings_in(value: JsonValue) -> list[str]:
    if isinstance(value, dict | list):
        return [text for part in (value.values() if isinstance(value, dict) else value) for text in _strings_in(part)]
    return [value] if isinstance(value, str) else []
