"""`gepa.optimize` with its defaults: its proposer, Pareto selection, minibatches of 3 and full validation.

A skill is one component, and keeps its front matter, which gepa's proposer would drop. A list has a component for each
tool. Taking those in turn would spend a small budget on tools that did nothing wrong, so all are selected, and gepa
reflects on each that a failure in the minibatch expected or called.
"""

import contextlib
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import gepa
from endpoint import Endpoint
from harness import answer_in, run_cases
from task import Task

from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.harnesses.outcome import Outcome
from budwood.models.calls import Call, Message, OutOfBudget

Record = dict[str, str]


class _Adapter:
    """Shows the reflection model the three fields that gepa's own adapter does."""

    propose_new_texts = None

    def __init__(self, task: Task, ask: Endpoint) -> None:
        self._task, self._ask = task, ask

    def evaluate(self, batch: list[Case], candidate: Record, capture_traces: bool = False) -> gepa.EvaluationBatch:
        outcomes = run_cases(self._task, self._task.from_components(candidate), batch, self._ask)
        runs = list(zip(batch, outcomes, strict=True))
        return gepa.EvaluationBatch(outcomes, [outcome.score or 0 for outcome in outcomes], runs)

    def make_reflective_dataset(
        self, candidate: Record, eval_batch: gepa.EvaluationBatch, components_to_update: list[str]
    ) -> Mapping[str, Sequence[Record]]:
        runs = eval_batch.trajectories
        records = [_record(*run) for run in runs]
        if not self._task.is_tools:
            return {"skill": records}
        blamed = {name for case, outcome in runs if outcome.score != 1 for name in (case.expected_tool, outcome.chosen)}
        return {
            name: [{"Tool whose description the instructions are": name} | record for record in records]
            for name in components_to_update
            if name in blamed
        }


def _record(case: Case, outcome: Outcome) -> Record:
    return {"Inputs": case.prompt, "Generated Outputs": answer_in(outcome), "Feedback": outcome.feedback or "Correct."}


def search(task: Task, ask: Endpoint, seed: int) -> Version:
    states: list[Any] = []

    def is_perfect(state: Any) -> bool:
        """Otherwise the endpoint ends the run, and the state is where gepa's choice is found."""
        states[:] = [state]
        return max(state.program_full_scores_val_set) == 1

    def reflect(prompt: str) -> str:
        return ask(Call(role="reflection", messages=(Message(role="user", text=prompt),))).text

    with contextlib.suppress(OutOfBudget):
        gepa.optimize(
            seed_candidate=task.components(task.baseline),
            trainset=list(task.train),
            valset=list(task.val),
            adapter=_Adapter(task, ask),
            reflection_lm=reflect,
            module_selector="all",
            stop_callbacks=is_perfect,
            seed=seed,
            logger=SimpleNamespace(log=lambda message: None),
        )
    return task.from_components(gepa.GEPAResult.from_state(states[0]).best_candidate) if states else task.baseline
