"""budwood's harness, held to the benchmark's rules whichever arm calls it."""

from collections.abc import Sequence
from typing import Self

from endpoint import Endpoint
from task import Task

from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.rollouts import Harness
from budwood.models.calls import Ask


class BatchHarness(Harness):
    _task: Task
    _endpoint: Endpoint

    @classmethod
    def of(cls, task: Task, endpoint: Endpoint) -> Self:
        harness = cls(**dict(task.harness))
        harness._task, harness._endpoint = task, endpoint
        return harness

    def run(self, work: Sequence[tuple[Version, Case, str]], ask: Ask) -> list[Outcome]:
        """Run one text at a time. Its first case goes alone, and shows whether the rest can be paid for."""
        places: dict[str, list[int]] = {}
        for place, (version, _, _) in enumerate(work):
            places.setdefault(version.hash, []).append(place)
        outcomes: dict[int, Outcome] = {}
        for group in places.values():
            version = self._task.permitted(work[group[0]][0])
            first, *rest = [(version, *work[place][1:]) for place in group]
            with self._endpoint.batch(len(group)):
                ran = super().run([first], ask)
                self._endpoint.require_rest(first[1].prompt, [case.prompt for _, case, _ in rest])
                outcomes.update(zip(group, ran + super().run(rest, ask), strict=True))
        return [outcomes[place] for place in range(len(work))]


def run_cases(task: Task, version: Version, cases: Sequence[Case], ask: Endpoint) -> list[Outcome]:
    return BatchHarness.of(task, ask).run([(version, case, case.key) for case in cases], ask)


def answer_in(outcome: Outcome) -> str:
    """Give what the agent said or did, for a reflector to read."""
    if outcome.chosen is None:
        return outcome.reply
    return f"Called {outcome.chosen or 'no tool'}."
