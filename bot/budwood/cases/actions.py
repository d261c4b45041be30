"""Assertions about what an agent did: its tool calls, whose names and meanings are promptfoo's, and what it left."""

import json
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Protocol, Self

import regex
from pydantic import (
    AfterValidator,
    AliasChoices,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeInt,
    StringConstraints,
    ValidationError,
    model_validator,
)

from budwood.base.errors import InputError, describe_invalid
from budwood.base.markdown import code
from budwood.base.values import Value
from budwood.cases.assertions import compile_pattern
from budwood.cases.model import Assertion


class Step(Value):
    """One tool call, and what it gave."""

    name: str
    args: dict[str, JsonValue] = {}
    result: str = ""
    is_simulated: bool | None = None
    """In a replay, whether a model gave the result, or the recording did. None for any other call."""
    reads_the_skill: bool = False
    """Its result is the text of one of the skill's own files."""


class Scene(Protocol):
    """The agent's directory as it left it, with whatever it started still running."""

    def find(self, pattern: str) -> list[str]: ...

    def contains(self, path: str, text: str) -> bool: ...

    def text(self, path: str) -> str | None:
        """Give None for what is no file."""

    def created(self) -> list[str]:
        """List the files that were not there when the agent began."""

    def status(self, command: str) -> int | None:
        """Give a shell command's exit status, or None if it does not end in time."""

    def written(self) -> Iterator[tuple[str, bytes | None]]:
        """Give the files that are new or changed since the case was set up: the start of a few, and None for others."""


def _inside(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not parts or path.startswith("/") or ".." in parts:
        raise ValueError("it must be a path inside the case's directory")
    if any("**" in part and part != "**" for part in parts):
        raise ValueError("`**` must stand alone, as in `**/*.md`")
    return path


def _compiles(pattern: str) -> str:
    try:
        compile_pattern(pattern)
    except InputError as error:
        raise ValueError(error.message) from None
    return pattern


def _found(pattern: str, text: str) -> bool:
    return bool(regex.search(pattern, text, timeout=1))


_Regex = Annotated[str, StringConstraints(min_length=1), AfterValidator(_compiles)]
_Text = Annotated[str, StringConstraints(pattern=r"\S")]
_Path = Annotated[_Text, AfterValidator(_inside)]


class _Check(Value):
    """The value of one type of assertion."""

    model_config = ConfigDict(extra="forbid")

    def met(self, steps: Sequence[Step], scene: Scene) -> bool | None:
        raise NotImplementedError

    def tools(self) -> Sequence["_Tool"]:
        return ()


class _Tool(_Check):
    name: _Text | None = None
    pattern: _Text | None = None
    regex: _Regex | None = None
    """For the tool's name."""
    input: _Regex | None = None
    """For the call's arguments, as JSON with no spaces."""
    where: dict[str, _Regex] = {}
    """For single arguments."""
    type: Literal["tool"] = "tool"

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"pattern": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.name or self.pattern or self.regex):
            raise ValueError("it needs a `name` or a `pattern`")
        return self

    def matches(self, name: str) -> bool:
        is_named = self.name in (None, name) and fnmatchcase(name.lower(), (self.pattern or "*").lower())
        return is_named and (self.regex is None or _found(self.regex, name))

    def made(self, step: Step) -> bool:
        # Agents differ in what they call a file's path.
        args = {"path": step.args.get("file_path") or step.args.get("filePath")} | step.args
        return (
            self.matches(step.name)
            and all(isinstance(args.get(key), str) and _found(each, str(args[key])) for key, each in self.where.items())
            and (not self.input or _found(self.input, json.dumps(step.args, ensure_ascii=False, separators=(",", ":"))))
        )

    def tools(self) -> Sequence["_Tool"]:
        return (self,)


class _Used(_Tool):
    min: NonNegativeInt = 1
    max: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.max is not None and self.max < self.min:
            raise ValueError(f"`max` is below `min`, which is {self.min}")
        return self

    def met(self, steps: Sequence[Step], scene: Scene) -> bool:
        count = sum(map(self.made, steps))
        return count >= self.min and (self.max is None or count <= self.max)


class _Count(_Used):
    min: NonNegativeInt = 0

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.min and self.max is None:
            raise ValueError("it needs a `min` or a `max`")
        return self


class _Order(_Check):
    steps: tuple[_Tool, ...] = Field(min_length=1)
    mode: Literal["in_order", "exact", "first_calls"] = "in_order"

    def met(self, steps: Sequence[Step], scene: Scene) -> bool:
        if self.mode == "first_calls":
            firsts = [next((at for at, step in enumerate(steps) if tool.made(step)), -1) for tool in self.steps]
            return -1 not in firsts and firsts == sorted(set(firsts))
        rest = iter(steps)
        in_order = all(any(map(tool.made, rest)) for tool in self.steps)
        return in_order and (self.mode == "in_order" or len(steps) == len(self.steps))

    def tools(self) -> Sequence[_Tool]:
        return self.steps


class _Arguments(_Tool):
    args: dict[str, JsonValue] = Field(validation_alias=AliasChoices("args", "arguments"))
    mode: Literal["partial", "exact"] = "partial"

    def met(self, steps: Sequence[Step], scene: Scene) -> bool:
        made = [step.args for step in steps if self.made(step)]
        return any(_covers(args, self.args) and (self.mode == "partial" or _covers(self.args, args)) for args in made)


class _Exists(_Check):
    path: _Path
    is_new: bool = False

    def met(self, steps: Sequence[Step], scene: Scene) -> bool:
        return bool(self.found(scene))

    def found(self, scene: Scene) -> set[str]:
        paths = set(scene.find(self.path))
        return paths.intersection(scene.created()) if self.is_new else paths


class _Contains(_Exists):
    text: str = Field(min_length=1, coerce_numbers_to_str=True)

    def met(self, steps: Sequence[Step], scene: Scene) -> bool:
        return any(scene.contains(path, self.text) for path in self.found(scene))


class _Matches(_Exists):
    pattern: _Regex

    def met(self, steps: Sequence[Step], scene: Scene) -> bool:
        texts = (text for text in map(scene.text, self.found(scene)) if text is not None)
        return any(_found(self.pattern, text.replace("\r\n", "\n")) for text in texts)


class _Created(_Check):
    pattern: _Regex

    def met(self, steps: Sequence[Step], scene: Scene) -> bool:
        return _found(self.pattern, "\n".join(scene.created()))


class _Command(_Check):
    run: _Text
    status: int = Field(0, ge=0, le=255)

    def met(self, steps: Sequence[Step], scene: Scene) -> bool | None:
        status = scene.status(self.run)
        return None if status is None else status == self.status


# Each type's check, the field that a bare value fills, and its words in feedback.
_TYPES: dict[str, tuple[type[_Check], str, str]] = {
    "trajectory:tool-used": (_Used, "pattern", "The agent {} call"),
    "trajectory:tool-sequence": (_Order, "steps", "The agent {} call, in this order,"),
    "trajectory:tool-args-match": (_Arguments, "name", "The agent {} make a call like"),
    "trajectory:step-count": (_Count, "max", "The number of tool calls {} be within"),
    "file-exists": (_Exists, "path", "There {} be a file"),
    "file-contains": (_Contains, "path", "A file {} hold this text:"),
    "file-matches": (_Matches, "path", "A file {} match this pattern:"),
    "new-files-match": (_Created, "pattern", "The list of new files {} match"),
    "command": (_Command, "run", "Afterwards, this check {} pass:"),
}


TYPES = tuple(_TYPES)


def is_action(assertion: Assertion) -> bool:
    return _plain(assertion) in _TYPES


def can_run(assertion: Assertion, tools: Collection[str] | None = None) -> bool:
    """Tell whether an agent's work can be checked for this. Where its `tools` are known, it must have those named."""
    try:
        named = [tool for check in _checks(assertion) for tool in check.tools()]
        return tools is None or all(any(map(tool.matches, tools)) for tool in named)
    except (KeyError, ValidationError, TimeoutError):
        return False


def holds(assertion: Assertion, steps: Sequence[Step], scene: Scene) -> bool:
    """Check what an agent did. A check that cannot finish fails, under `not-` too."""
    try:
        return all(check.met(steps, scene) is (_plain(assertion) == assertion.type) for check in _checks(assertion))
    except TimeoutError:
        return False


def describe(assertion: Assertion) -> str:
    """Say what the assertion asks for, as feedback for the search."""
    should = "should" if _plain(assertion) == assertion.type else "should not"
    return f"{_TYPES[_plain(assertion)][2].format(should)} {json.dumps(assertion.value, ensure_ascii=False)}."


def check_well_formed(assertion: Assertion) -> None:
    """Refuse an action assertion that means nothing. One with an option that budwood lacks is only unmeasured."""
    if not is_action(assertion):
        return
    try:
        _checks(assertion)
    except ValidationError as error:
        if not all(
            problem["type"] == "extra_forbidden" or problem["loc"][-1:] == ("type",) for problem in error.errors()
        ):
            raise InputError(
                f"Its {code(assertion.type)} assertion is not valid: {describe_invalid(error)}.",
                "Correct its `value`; see docs/guides/run-skills-as-agents.md.",
            ) from error


def _plain(assertion: Assertion) -> str:
    return assertion.type.removeprefix("not-")


def _checks(assertion: Assertion) -> list[_Check]:
    """Read the value. A list of tools is a check for each, so `not-` forbids every one of them."""
    kind, bare, _ = _TYPES[_plain(assertion)]
    values = assertion.value if kind is _Used and isinstance(assertion.value, list) else [assertion.value]
    return [kind.model_validate(value if isinstance(value, dict) else {bare: value}) for value in values or [None]]


def _covers(actual: JsonValue, wanted: JsonValue) -> bool:
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(key in actual and _covers(actual[key], wanted[key]) for key in wanted)
    if isinstance(wanted, list):
        return isinstance(actual, list) and len(actual) == len(wanted) and all(map(_covers, actual, wanted))
    return actual == wanted and isinstance(actual, bool) == isinstance(wanted, bool)
