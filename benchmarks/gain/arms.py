"""The ways to look for a better text. Each is given a task, an endpoint with a budget, and a seed."""

from collections.abc import Callable
from functools import partial

import stock_gepa
from endpoint import Endpoint
from task import Task

from budwood.config.operator import Operator
from budwood.search.job import SearchJob


def _unchanged(task: Task, ask: Endpoint, seed: int) -> str:
    return task.baseline.text


def _skillopt(task: Task, ask: Endpoint, seed: int) -> str:
    import skillopt_nights  # The other arms run without the package.

    return skillopt_nights.search(task, ask, seed)


def _budwood(task: Task, ask: Endpoint, seed: int, control: bool = False) -> str:
    """Perform the job that `budwood evolve --max-tokens` sends to the sandbox."""
    job = SearchJob(
        harness=task.harness,
        baseline=task.baseline,
        train=task.train,
        val=task.val,
        rollouts=Operator().max_rollouts,
        tokens=int(ask.budget),
        seed=seed,
        control=control,
    )
    return job.perform(ask).files[task.baseline.main]


ARMS: dict[str, Callable[[Task, Endpoint, int], str]] = {
    "unchanged": _unchanged,
    "control": partial(_budwood, control=True),
    "gepa": stock_gepa.search,
    "skillopt": _skillopt,
    "budwood": _budwood,
}
