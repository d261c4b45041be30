"""Putting a replay case together, from a session or from a variant of one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import JsonValue

from budwood.analysis.evidence import Evidence
from budwood.artifacts.model import Version
from budwood.base.errors import InputError
from budwood.base.secrets.scan import mask_secrets
from budwood.casegen.drafts import PROMPT_CHARACTERS, named
from budwood.casegen.skill_text import SkillText
from budwood.casegen.variants import Replacement, Variant
from budwood.cases.assertions import RUBRIC
from budwood.cases.model import Assertion, Case, MockTool, Split
from budwood.cases.replay import Moment, Replay, arguments_of, key_for, name_of, object_in, texts_in
from budwood.gates.addresses import hosts_in
from budwood.repository.tree import Tree, read_text

_MOST_CORRECTIONS = 2
_MOST_PATHS, _MOST_FILES, _FILE_CHARACTERS = 100, 4, 3000
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}
_MOST_TOOLS = 100


@dataclass(frozen=True)
class Stage:
    """What all the replays of one run have in common."""

    tree: Tree
    skill: Version
    tools: tuple[MockTool, ...]
    check: str
    """The rubric that decides a goal case."""
    may_be_shown: bool
    steps: float | None = None
    """How many calls the agent has been seen to make in a case."""

    @cached_property
    def _skill_text(self) -> SkillText:
        return SkillText(self.tree, self.skill)

    def of_session(self, session: Evidence, split: Split, max_steps: int) -> Case | None:
        """Give the user's own request again, unless it took the recorded agent more steps than a case may."""
        replay = self._replay(session.recording)
        if replay.calls > max_steps or not 0 < len(session.request) <= PROMPT_CHARACTERS:
            return None
        corrections = tuple(correction.text for correction in session.corrections[:_MOST_CORRECTIONS])
        case = self._case(session.session, session.request, self.check, corrections, replay)
        return named(case.model_copy(update={"purpose": "target"}), "trace", split)

    def of_variant(self, session: Evidence, variant: Variant, split: Split) -> Case | None:
        """A variant that moves to another host would give ground for an address that no session has."""
        recording = _reworded(session.recording, variant.replacements)
        if hosts_in(texts_in(recording)) != hosts_in(texts_in(session.recording)):
            return None
        facts = {
            "situation": mask_secrets(variant.situation),
            "scripted_calls": variant.unchanged_calls,
            "is_variant": True,
            "may_be_shown": self.may_be_shown,
        }
        replay = self._replay(recording).model_copy(update=facts)
        corrections = (mask_secrets(variant.correction),) if variant.correction else ()
        check = mask_secrets(variant.check) or self.check
        case = self._case(session.session, mask_secrets(variant.prompt), check, corrections, replay)
        return named(case.model_copy(update={"purpose": variant.purpose}), "trace", split)

    def stand_in(self, session: Evidence) -> Case:
        return self._case(session.session, "." * 200, self.check, ("." * 100,), self._replay(session.recording))

    def _case(self, session: str, prompt: str, check: str, corrections: tuple[str, ...], replay: Replay) -> Case:
        checks = (Assertion(type=RUBRIC, value=check),)
        return Case(
            id="",
            prompt=prompt,
            assertions=checks,
            tools=self.tools,
            corrections=corrections,
            replay=replay,
            session=session,
        )

    def _replay(self, recording: tuple[Moment, ...]) -> Replay:
        """Tell the simulator of the repository's files, and give it the text of those that the recording names."""
        skill = self._skill_text
        recording = skill.out_of(recording)
        paths = sorted((path for path in self.tree.paths if not skill.has(path)), key=lambda p: (p.count("/"), p))
        arguments = "\n".join(moment.arguments for moment in recording)
        files = {}
        for path in [path for path in paths if path in arguments][:_MOST_FILES]:
            try:
                files[path] = skill.out_of_text(mask_secrets(read_text(self.tree, path))[:_FILE_CHARACTERS])
            except InputError:  # The simulator does without a file that is not text.
                continue
        calls = sum(moment.by == "tool" for moment in recording)
        shown = tuple(paths[:_MOST_PATHS])
        return Replay(recording=recording, paths=shown, files=files, scripted_calls=calls, likely_steps=self.steps)


def tools_in(sessions: Iterable[Evidence]) -> tuple[MockTool, ...]:
    """Work out each tool's parameters from the calls that were made to it."""
    calls: dict[str, list[Moment]] = {}
    for moment in (moment for session in sessions for moment in session.recording if moment.by == "tool"):
        calls.setdefault(name_of(moment), []).append(moment)
    commonest = sorted(calls, key=lambda name: -len(calls[name]))[:_MOST_TOOLS]
    return tuple(MockTool(name=name, parameters=_parameters(calls[name])) for name in sorted(commonest))


def _parameters(calls: Sequence[Moment]) -> dict[str, JsonValue]:
    """A call whose JSON was cut short says nothing of them, unless there is no other."""
    whole = [call for call in calls if object_in(call.arguments) is not None]
    return _fields([arguments_of(call) for call in whole or calls])


def _fields(objects: Sequence[dict[str, JsonValue]]) -> dict[str, JsonValue]:
    seen: dict[str, list[JsonValue]] = {}
    for key, value in (item for each in objects for item in each.items() if item[1] is not None):
        seen.setdefault(key_for(key), []).append(value)
    required: list[JsonValue] = [key for key in sorted(seen) if len(seen[key]) == len(objects)]
    return {"properties": {key: _schema_of(seen[key]) for key in sorted(seen)}, "required": required}


def _schema_of(values: Sequence[JsonValue]) -> JsonValue:
    """Gemini refuses an object with no properties, so one that was always empty is offered as text."""
    if lists := [value for value in values if isinstance(value, list)]:
        return {"type": "array", "items": _schema_of([item for each in lists for item in each])}
    fields = _fields([value for value in values if isinstance(value, dict)])
    if fields["properties"]:
        return {"type": "object", **fields}
    types = {_TYPES.get(type(value), "string") for value in values}
    if types == {"integer", "number"}:
        return {"type": "number"}
    return {"type": types.pop() if len(types) == 1 else "string"}


def _reworded(recording: tuple[Moment, ...], replacements: Sequence[Replacement]) -> tuple[Moment, ...]:
    """Make all the replacements at once, and only of whole values, so that `main` leaves `remain` alone."""
    new = {each.old: mask_secrets(each.new) for each in replacements}
    if not new:
        return recording
    values = "|".join(map(re.escape, sorted(new, key=len, reverse=True)))
    old = re.compile(rf"(?<![A-Za-z0-9])(?:{values})(?![A-Za-z0-9])")

    def reworded(text: str) -> str:
        return old.sub(lambda found: new[found[0]], text)

    return tuple(
        moment.model_copy(update={"text": reworded(moment.text), "arguments": reworded(moment.arguments)})
        for moment in recording
    )
