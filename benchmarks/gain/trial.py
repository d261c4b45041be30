"""One arm on one task, with one seed and one budget."""

from statistics import fmean

from arms import ARMS
from endpoint import Endpoint, Models, keep
from task import Task

from budwood.base.values import Value
from budwood.cases.model import Case
from budwood.gates.text import SizeLimits, check_text


class Row(Value):
    task: str
    arm: str
    seed: int
    budget: int
    tokens: int
    rollouts: int
    """These two are the search's. Scoring its result comes on top."""
    found_after: int
    """The tokens spent before it first ran the text that it returned."""
    score: float
    cases: int
    characters: int
    passes_gates: bool
    """Whether the text passes budwood's gates on structure, size, lost sections and secrets."""


def try_arm(models: Models, task: Task, scored: tuple[Case, ...], arm: str, seed: int, budget: int) -> Row:
    """Search, keep the text for people to read, and score it on cases that the arm never had."""
    ask = Endpoint(models, (arm, seed), budget)
    text = ARMS[arm](task, ask, seed)
    keep(models.folder / "texts" / f"{task.name}-{arm}-{seed}-{budget}.md", text)
    scores = [outcome.score for outcome in task.run(text, scored, Endpoint(models, seed)) if outcome.score is not None]
    return Row(
        task=task.name,
        arm=arm,
        seed=seed,
        budget=budget,
        tokens=ask.tokens,
        rollouts=len(ask.rollouts),
        found_after=ask.first_ran.get(text, 0),
        score=round(fmean(scores), 4),
        cases=len(scores),
        characters=len(text),
        passes_gates=all(f.outcome != "fail" for f in check_text(task.baseline, task.version(text), SizeLimits())),
    )
