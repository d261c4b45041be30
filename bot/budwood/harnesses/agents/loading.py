"""Telling which skills an agent has really loaded: those whose instructions reached the model.

An agent may load one with a tool, with a shell command, or because the user named it, and any of those may fail. So
the text is looked for, and not the act.
"""

import functools
import json
import re
from collections import Counter
from collections.abc import Mapping

from budwood.artifacts.skill import body_start
from budwood.models.calls import Call

_MARKS = 12
_SHORTEST_MARK_CHARACTERS = 8
_NOT_A_LETTER = re.compile(r"[\W_]+")
_FILLED_IN = re.compile(r"\$(?:ARGUMENTS|\d|\{)|!`")
"""Agents replace these before the model sees the line."""


class Loading:
    """`skills` gives the text of each `SKILL.md` by its folder's name. `known` is what the model is told anyway."""

    def __init__(self, skills: Mapping[str, str], known: str) -> None:
        self.loaded: set[str] = set()
        owners = Counter(line for text in skills.values() for line in _lines(text))
        known = _letters(" ".join([known, *(text[: body_start(text)] for text in skills.values())]))
        self._marks: dict[str, list[str]] = {}
        for name, text in skills.items():
            own = [line for line in _lines(text) if owners[line] == 1][: 2 * _MARKS]
            self._marks[name] = [line for line in own if line not in known][:_MARKS]

    def see(self, call: Call) -> None:
        """A skill is loaded once half of its first lines are seen. Lines that skills share do not count."""
        seen = _letters(" ".join(message.text for message in call.messages if message.role != "assistant"))
        for name, marks in self._marks.items():
            if 2 * sum(mark in seen for mark in marks) >= len(marks) if marks else _was_asked_for(name, call):
                self.loaded.add(name)


def _was_asked_for(name: str, call: Call) -> bool:
    """For a skill with no line of its own, go by a tool call that names it."""
    return any(
        f"/{name}/SKILL.md" in json.dumps(made.args) or ("skill" in made.name.lower() and name in made.args.values())
        for message in call.messages
        for made in message.tool_calls
    )


@functools.lru_cache(maxsize=1024)
def _lines(text: str) -> tuple[str, ...]:
    lines = (_letters(line) for line in text[body_start(text) :].splitlines() if not _FILLED_IN.search(line))
    return tuple(dict.fromkeys(line for line in lines if len(line) >= _SHORTEST_MARK_CHARACTERS))


def _letters(text: str) -> str:
    """Quoting, escaping and spacing differ from tool to tool."""
    return _NOT_A_LETTER.sub("", text)
