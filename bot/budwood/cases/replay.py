"""The world that a trace recorded, kept with a case so that an agent can act in it again."""

from collections.abc import Iterable
from typing import Literal

from budwood.base.values import Value


class Moment(Value):
    """What the user or the agent said, or one tool call. Its text is redacted, and still untrusted."""

    by: Literal["user", "agent", "tool"]
    text: str
    """The words, or what the call gave."""
    tool: str = ""
    arguments: str = ""
    failed: bool = False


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
