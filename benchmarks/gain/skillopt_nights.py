"""SkillOpt's `consolidate`, night after night, with its own prompts, edit budget and gate.

Its research trainer cannot be driven from PyPI: release 0.2.0 lacks the prompt files that the trainer loads.
"""

import contextlib
import random

from endpoint import Endpoint
from skillopt_sleep.backend import CliBackend
from skillopt_sleep.consolidate import consolidate
from skillopt_sleep.types import TaskRecord
from task import Task

from budwood.cases.model import Case
from budwood.harnesses.outcome import Outcome
from budwood.models.calls import Call, Message, OutOfBudget

_NIGHTS = 4
"""As in its own experiments."""


class _Backend(CliBackend):
    """Like its own back ends, it runs a text on a case once, and names failed checks as its rule judge does."""

    def __init__(self, task: Task, ask: Endpoint, cases: dict[str, Case]) -> None:
        super().__init__()
        self._task, self._ask, self._cases = task, ask, cases
        self._outcomes: dict[tuple[str, str], Outcome] = {}
        self._latest: dict[str, Outcome] = {}

    def _call(self, prompt: str, *, max_tokens: int = 0) -> str:
        messages = (Message(role="user", text=prompt),)
        return self._ask(Call(role="reflection", messages=messages, max_tokens=max_tokens or None)).text

    def attempt(self, task: TaskRecord, skill: str, memory: str, sample_id: int = 0) -> str:
        if (skill, task.id) not in self._outcomes:
            (self._outcomes[skill, task.id],) = self._task.run(skill, [self._cases[task.id]], self._ask)
        self._latest[task.id] = self._outcomes[skill, task.id]
        return self._latest[task.id].reply

    def judge(self, task: TaskRecord, response: str) -> tuple[float, float, str]:
        outcome, checks = self._latest[task.id], self._cases[task.id].assertions
        failed = [f"{c.type}={c.value}" for c, held in zip(checks, outcome.held, strict=False) if held is False]
        return float(outcome.score == 1), outcome.score or 0, f"failed: {', '.join(failed)}"


def search(task: Task, ask: Endpoint, seed: int) -> str:
    """The seed orders the training cases, anew each night, since only the first 8 failures are shown to the model."""
    cases = {case.id: case for case in (*task.train, *task.val)}
    splits = dict.fromkeys(cases, "train") | {case.id: "val" for case in task.val}
    records = [TaskRecord(id=name, project="", intent=case.prompt, split=splits[name]) for name, case in cases.items()]
    backend, skill, shuffler = _Backend(task, ask, cases), task.baseline.text, random.Random(seed)
    with contextlib.suppress(OutOfBudget):
        for night in range(1, _NIGHTS + 1):
            shuffler.shuffle(records)
            result = consolidate(backend, records, skill, "", evolve_memory=False, night=night)
            skill = result.new_skill
            if result.candidate_score == 1:
                break
    return skill
