"""The ways to look for a better text. Each is given a task, an endpoint with a budget, and a seed."""

from collections.abc import Callable
from functools import partial

import rewrite
import skillopt_trainer
import stock_gepa
from endpoint import Endpoint
from harness import BatchHarness
from task import Task

from budwood.artifacts.model import Version
from budwood.config.operator import Operator
from budwood.search.job import SearchJob


def _unchanged(task: Task, ask: Endpoint, seed: int) -> Version:
    return task.baseline


def _budwood(task: Task, ask: Endpoint, seed: int, control: bool = False) -> Version:
    """Perform the job that `budwood evolve` sends to the sandbox. Like the others, it is not told the budget."""
    job = SearchJob(
        harness=BatchHarness.of(task, ask),
        baseline=task.baseline,
        train=task.train,
        val=task.val,
        rollouts=Operator.model_fields["max_rollouts"].default,
        seed=seed,
        control=control,
    )
    return task.permitted(task.baseline.with_files(job.perform(ask).files))


ARMS: dict[str, Callable[[Task, Endpoint, int], Version]] = {
    "unchanged": _unchanged,
    "control": partial(_budwood, control=True),
    "rewrite": rewrite.search,
    "gepa": stock_gepa.search,
    "skillopt": skillopt_trainer.search,
    "budwood": _budwood,
}
