"""A session as a model is shown it: redacted, one numbered line a step, and in windows if it is long."""

from collections.abc import Callable, Iterator
from itertools import groupby

from budwood.analysis.readings import follow_ups
from budwood.base.values import Value
from budwood.base.words import one_line
from budwood.traces.session import Call, Session, SkillUse, Step, Turn
from budwood.traces.text import clip

WINDOW_CHARACTERS = 60_000

_USER, _REPLY, _ARGUMENTS, _RESULT, _FAILURE = 1500, 900, 240, 200, 400
_FIRST_STEPS, _LAST_STEPS, _MOST_FAILURES = 15, 35, 15
_MOST_TURNS = 30
_LEAD_IN_TURNS = 2
_OUTCOMES = {"ok": "ok", "failed": "FAILED", "rejected": "STOPPED BY THE USER", "cancelled": "cancelled"}
_OCCASIONS = {"declined": ", on declining", "interrupted": ", interrupting", "question": ", answering"}


class Window(Value):
    """The steps from `start` up to `end`. It begins a little before the last window ended, to show what led to it."""

    start: int
    end: int
    text: str
    turns: tuple[int, ...]
    """The user's turns that it is to judge."""


def size_of(session: Session, read: int) -> int:
    """Estimate the characters that are still to be shown, without the cost of redacting them."""
    return sum(len(line) for _, line in _lines(session, _lead_in(session, read), str))


def windows_of(session: Session, read: int, redact: Callable[[str], str]) -> Iterator[Window]:
    """Cover the steps from `read` on. A window ends only where the user speaks."""
    lines, turns = dict(_lines(session, _lead_in(session, read), redact)), follow_ups(session)
    stops = [*(turn for turn in turns if turn > read), len(session.steps)]
    while stops:
        start = _lead_in(session, read)
        end = stops[0]
        for stop in stops[1:_MOST_TURNS]:
            if sum(len(lines.get(index, "")) for index in range(start, stop)) > WINDOW_CHARACTERS:
                break
            end = stop
        loaded = dict.fromkeys(step.name for step in session.steps[:start] if isinstance(step, SkillUse))
        opening = [f"(Earlier steps are left out. Skills loaded in them: {redact(', '.join(loaded)) or 'none'}.)"]
        shown = [lines[index] for index in range(start, end) if index in lines]
        text = "\n".join([*opening, *shown] if start else shown)
        yield Window(start=start, end=end, text=text, turns=tuple(turn for turn in turns if read <= turn < end))
        read, stops = end, [stop for stop in stops if stop > end]


def _lead_in(session: Session, read: int) -> int:
    said = [index for index, step in enumerate(session.steps[:read]) if _is_users(step)]
    return said[-_LEAD_IN_TURNS] if len(said) > _LEAD_IN_TURNS else 0


def _is_users(step: Step) -> bool:
    return isinstance(step, Turn) and step.role == "user"


def _lines(session: Session, start: int, redact: Callable[[str], str]) -> Iterator[tuple[int, str]]:
    """Of a long stretch of work, the two ends are shown, with the skills and the last failures in between."""
    numbered = list(enumerate(session.steps))[start:]
    for is_users, group in groupby(numbered, lambda pair: _is_users(pair[1])):
        stretch = list(group)
        middle = [] if is_users else stretch[_FIRST_STEPS:-_LAST_STEPS]
        failures = [index for index, step in middle if isinstance(step, Call) and step.status == "failed"]
        kept = {near for index in failures[-_MOST_FAILURES:] for near in (index, index + 1)}
        hidden = {index for index, step in middle if index not in kept and not isinstance(step, SkillUse)}
        for index, step in stretch:
            if index not in hidden:
                yield index, f"[{index}] {_line(step, session.delegated, redact)}"
            elif index - 1 not in hidden:
                yield index, "(Some steps are left out.)"


def _line(step: Step, is_delegated: bool, redact: Callable[[str], str]) -> str:
    def brief(text: str, characters: int) -> str:
        return clip(one_line(redact(text)), characters)

    if isinstance(step, SkillUse):
        return f"SKILL LOADED: {brief(step.name, _ARGUMENTS)}"
    if isinstance(step, Call):
        result = brief(step.result, _RESULT)
        if step.status == "failed" and (error := brief(step.error, _FAILURE)) not in result:
            result = f"{error} | {result}"
        outcome = _OUTCOMES.get(step.status, "no result")
        return f"CALL {brief(step.tool, _ARGUMENTS)} {brief(step.arguments, _ARGUMENTS)} => {outcome}: {result}"
    if step.role == "assistant":
        return f"AGENT: {brief(step.text, _REPLY)}"
    who = "ANOTHER AGENT" if is_delegated else f"USER{_OCCASIONS.get(step.after, '')}"
    return f"{who}: {brief(step.text, _USER)}"
