"""`gepa.optimize` with every default: its proposer, Pareto selection, minibatches of 3 and full validation."""

import contextlib
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import gepa
from endpoint import Endpoint
from task import Task

from budwood.cases.model import Case
from budwood.models.calls import Call, Message, OutOfBudget

Record = dict[str, str]


class _Adapter:
    """Shows the reflection model the three fields that gepa's own adapter does."""

    propose_new_texts = None

    def __init__(self, task: Task, ask: Endpoint) -> None:
        self._task, self._ask = task, ask

    def evaluate(self, batch: list[Case], candidate: Record, capture_traces: bool = False) -> gepa.EvaluationBatch:
        outcomes = self._task.run(candidate["skill"], batch, self._ask)
        records = [
            {"Inputs": case.prompt, "Generated Outputs": outcome.reply, "Feedback": outcome.feedback or "Correct."}
            for case, outcome in zip(batch, outcomes, strict=True)
        ]
        return gepa.EvaluationBatch(outcomes, [outcome.score or 0 for outcome in outcomes], records)

    def make_reflective_dataset(
        self, candidate: Record, eval_batch: gepa.EvaluationBatch, components_to_update: list[str]
    ) -> Mapping[str, Sequence[Record]]:
        return {"skill": eval_batch.trajectories}


def search(task: Task, ask: Endpoint, seed: int) -> str:
    states: list[Any] = []

    def is_perfect(state: Any) -> bool:
        """Otherwise the endpoint ends the run, and the state is where gepa's choice is found."""
        states[:] = [state]
        return max(state.program_full_scores_val_set) == 1

    def reflect(prompt: str) -> str:
        return ask(Call(role="reflection", messages=(Message(role="user", text=prompt),))).text

    with contextlib.suppress(OutOfBudget):
        gepa.optimize(
            seed_candidate={"skill": task.baseline.text},
            trainset=list(task.train),
            valset=list(task.val),
            adapter=_Adapter(task, ask),
            reflection_lm=reflect,
            stop_callbacks=is_perfect,
            seed=seed,
            logger=SimpleNamespace(log=lambda message: None),
        )
    return gepa.GEPAResult.from_state(states[0]).best_candidate["skill"] if states else task.baseline.text
