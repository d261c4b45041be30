"""A case, in the one form that every reader gives and every harness takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import JsonValue, NonNegativeFloat

from budwood.artifacts.model import Version
from budwood.base.binary import is_binary
from budwood.base.values import Value, digest
from budwood.cases.replay import Replay

Split = Literal["train", "val", "holdout"]
Origin = Literal["repository", "issue", "trace", "model"]
Needs = Literal["reading", "running"]
"""What following a skill takes: reading its other files, or running code too."""
TaskHarness = Literal["chat", "reader", "agent", "command"]
Purpose = Literal["own", "target", "counter"]
"""A goal case tests what a request asks for, and a counter case that the fix does not go too far."""


class Assertion(Value):
    type: str
    value: JsonValue = None
    weight: NonNegativeFloat = 1


@dataclass(frozen=True)
class Grade:
    """What came of one assertion."""

    passed: bool | None
    """None if there was no verdict, which is not the same as a fail."""
    reason: str = ""
    """What to say if it did not pass."""
    score: float | None = None
    """The number that its code gave, if any."""
    has_crashed: bool = False
    """It failed because its code raised an error on the reply, or returned what is no verdict."""


class MockTool(Value):
    """A tool that a case offers the agent, and what it answers."""

    name: str
    description: str = ""
    parameters: dict[str, JsonValue] = {}
    results: tuple[str, ...] = ("",)
    """One for each call in turn. The last one repeats."""


class Case(Value):
    id: str
    prompt: str
    assertions: tuple[Assertion, ...] = ()
    expected_output: str = ""
    apart: bool = False
    """It counts apart from another case with the same prompt, so that each keeps its own checks."""
    split: Split | None = None
    critical: bool = False
    origin: Origin = "repository"
    purpose: Purpose = "own"
    files: dict[str, str] = {}
    """The files in the agent's directory, by relative path, as `pack` gives them."""
    setup: tuple[str, ...] = ()
    """Shell commands that run there first."""
    tools: tuple[MockTool, ...] = ()
    corrections: tuple[str, ...] = ()
    """What the user says next, one at a time, for as long as the checks fail."""
    should_trigger: bool | None = None
    """Set on a trigger case, which asks only whether the agent picks this skill."""
    expected_tool: str | None = None
    """Set on a selection case, which asks only which tool the agent calls. It is empty when it should call none."""
    refusal: bool = False
    """The agent should decline. Such a case is critical."""
    program: str = ""
    """Set on a reproducing test: the one of its `files` to run."""
    pass_mark: NonNegativeFloat | None = None
    """Set where a case format passes or fails a case whole: the share of the checks that must pass."""
    trims: bool = True
    """Whether the checks see the reply without its outer white space."""
    neighbour: Version | None = None
    """Set when the case is another skill's. It then runs on that skill, with the one under test alongside."""
    needs: Needs | None = None
    """Those of its skill before any change, so that both versions get the same tools. No file of cases has it."""
    measured_in: TaskHarness | None = None
    """Set in a proposal's record. The case runs there again, whatever the settings or the skill have become."""
    measured_by: str | None = None
    """The real agent that measured a proposal on it. Once read back from the record, it is empty if none did."""
    replay: Replay | None = None
    """Set when the agent's `tools` are answered from a trace."""
    session: str = ""
    """The id of the session that it was made from, with whose trace it expires."""

    @property
    def is_private(self) -> bool:
        """Whether no record may quote it, or what an agent did about it."""
        return self.origin == "trace" and not (self.replay and self.replay.may_be_shown)

    @property
    def text_files(self) -> dict[str, str]:
        return {path: content for path, content in self.files.items() if not is_binary(content)}

    def checked_text(self, reply: str) -> str:
        return reply.strip() if self.trims else reply

    def score(self, share: float) -> float:
        """Turn the weighted share of the checks that pass into the case's score."""
        return share if self.pass_mark is None else float(round(share, 9) >= self.pass_mark)

    def score_of(self, held: Sequence[bool | None], numbers: Mapping[int, float] | None = None) -> float | None:
        """Score the assertions that were measured. `held` has None for each of the others.

        Toward a pass mark short of all the checks, code counts with the number that it gave, as in promptfoo.
        """
        given = numbers if numbers and self.pass_mark not in (None, 1) else {}
        measured = [
            (check.weight, given.get(index, float(each)))
            for index, (check, each) in enumerate(zip(self.assertions, held, strict=True))
            if each is not None
        ]
        total = sum(weight for weight, _ in measured)
        return self.score(sum(weight * each for weight, each in measured) / total) if total else None

    def named_apart(self, taken: set[str]) -> "Case":
        """Give the case an id that is not taken, and take it."""
        name, number = self.id, len(taken)
        while name in taken:
            number += 1
            name = f"{self.id}-{number}"
        taken.add(name)
        return self if name == self.id else self.model_copy(update={"id": name})

    @cached_property
    def key(self) -> str:
        """Names the task. Cases that differ only in spacing or letter case share it, and count as one."""
        return self._key_with(self.files)

    @property
    def keys(self) -> set[str]:
        """What a record may call it. Earlier releases left binary files out, and so gave it another key."""
        return {self.key} if self.files == self.text_files else {self.key, self._key_with(self.text_files)}

    def _key_with(self, files: Mapping[str, str]) -> str:
        prompt = " ".join(self.prompt.casefold().split())
        if self.replay:
            return digest(prompt, "replay")[:16]
        setting = self.model_dump(include={"setup", "tools", "apart"}, exclude_defaults=True)
        if files:
            setting["files"] = files
        trigger = [] if self.should_trigger is None else ["trigger"]
        return digest(prompt, *([setting] if setting else []), *trigger)[:16]
