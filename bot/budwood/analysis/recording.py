"""Cutting one episode out of a session, short enough for a model to be shown it again and again."""

import json
import re

from pydantic import JsonValue

from budwood.cases.replay import Moment, object_in
from budwood.traces.redaction import Redactor
from budwood.traces.session import Call, Session, Step, Turn
from budwood.traces.skills import SKILL_TOOLS, skill_called
from budwood.traces.text import clip

RECORDING_CHARACTERS = 16_000
_MOST_STEPS = 80
_SHORTEST_TEXT, _SHORTEST_VALUE, _ROOM_FOR_KEYS = 100, 60, 300
_ABOUT_SKILLS = SKILL_TOOLS | {"skills_list", "skill_manage"}
_DECLINED = "The user did not let this call run."


def recording_of(session: Session, start: int, end: int, skill: str) -> tuple[Moment, ...]:
    """Redact the steps from the request at `start` up to `end`. Calls that gave the agent the skill are left out."""
    steps, redact = session.steps[start:end], Redactor(session).text
    kept = [step for step in steps if _is_of_the_world(step, skill)]
    if len(kept) > _MOST_STEPS:  # The error and its fix come last.
        kept = [kept[0], *kept[1 - _MOST_STEPS :]]
    moments = []
    for step in kept:
        if isinstance(step, Turn):
            moments.append(Moment(by="user" if step.role == "user" else "agent", text=redact(step.text)))
        elif isinstance(step, Call):
            result = _DECLINED if step.status == "rejected" else redact(step.result or step.error)
            tool, arguments, failed = redact(step.tool), redact(_unescaped(step.arguments)), step.status != "ok"
            moments.append(Moment(by="tool", text=result, tool=tool, arguments=arguments, failed=failed))
    return _shortened(moments)


def _unescaped(arguments: str) -> str:
    """Some agents escape every letter outside ASCII, which would hide those words from a search for quotations."""
    fields = object_in(arguments)
    return arguments if fields is None else _spelled(fields)


def _spelled(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()


def _is_of_the_world(step: Step, skill: str) -> bool:
    if not isinstance(step, Call):
        return isinstance(step, Turn)
    return step.status in ("ok", "failed", "rejected") and not _reads_a_skill(step, skill)


def _reads_a_skill(call: Call, skill: str) -> bool:
    """A project or a folder of documents may have the skill's name, so the name alone does not tell."""
    if call.tool in _ABOUT_SKILLS or skill_called(call.tool, call.arguments):
        return True
    name = re.escape(skill)
    page = rf"(?:skills/(?:[\w.-]+/)?{name}|\b{name}/references)/[\w./*-]*\.md\b|\b{name}/SKILL\.md"
    return bool(skill and re.search(page, call.arguments.replace("\\\\", "/")))


def _shortened(moments: list[Moment]) -> tuple[Moment, ...]:
    """Cut the longest texts until the whole fits."""
    lengths = [length for moment in moments for length in (len(moment.text), len(moment.arguments))]
    most = max(lengths, default=0)
    while most > _SHORTEST_TEXT and sum(min(length, most) for length in lengths) > RECORDING_CHARACTERS:
        most = max(_SHORTEST_TEXT, most * 3 // 4)
    return tuple(
        moment.model_copy(update={"text": clip(moment.text, most), "arguments": _brief(moment.arguments, most)})
        for moment in moments
    )


def _brief(arguments: str, most: int) -> str:
    """Cut the values and not the JSON, so that a long call still shows what its tool takes."""
    fields = object_in(arguments)
    if fields is None or len(arguments) <= most:
        return clip(arguments, most)
    each = most
    while len(brief := _spelled(_cut(fields, each))) > most and each > _SHORTEST_VALUE:
        each = max(_SHORTEST_VALUE, each * 3 // 4)
    return brief if len(brief) <= most + _ROOM_FOR_KEYS else clip(arguments, most)


def _cut(value: JsonValue, most: int) -> JsonValue:
    if isinstance(value, dict):
        return {key: _cut(each, most) for key, each in value.items()}
    if isinstance(value, list):
        return [_cut(each, most) for each in value[: most // _SHORTEST_VALUE]]
    return clip(value, most) if isinstance(value, str) else value
