"""A simulated noisy model, put through the real pairing, confirmation, gates and verdicts."""

import random
from dataclasses import dataclass, replace

from budwood.artifacts.model import Artifact
from budwood.cases.model import Case
from budwood.gates.verdict import Evidence, decide
from budwood.harnesses.outcome import Outcome
from budwood.ledger.record import Result
from budwood.pipeline.measure import measure
from budwood.pipeline.recheck import confirmed


@dataclass(frozen=True)
class Setting:
    cases: int
    drop: float = 0
    """How far the chance of passing each case truly falls."""
    chances: tuple[float, float] = (0.3, 0.9)
    """Each case's own chance of passing is drawn from this range."""
    neighbours: int = 0
    critical: int = 0
    look: int = 0
    steady: bool = False
    """A text always does the same on a case, as at temperature 0."""


def searches(setting, seed, runs):
    """Give the verdict on each of several edits to one text, measured in turn on one held-out set."""
    dice = random.Random(seed)
    chances = [dice.uniform(*setting.chances) for _ in range(setting.cases)]

    def text(drop):
        return [float(dice.random() < chance - drop) if setting.steady else chance - drop for chance in chances]

    before = text(0)
    for look in range(1, runs + 1):
        own = _measure(replace(setting, look=look), 0, before, text(setting.drop), dice)
        yield decide([Evidence(own, look=look)], most_slowdown=0.25)[0][0]


def trial(setting, seed):
    """Give the verdict before a merge, and whether a recheck after it would revert."""
    dice = random.Random(seed)
    skills = [[dice.uniform(*setting.chances) for _ in range(setting.cases)] for _ in range(1 + setting.neighbours)]

    def compare():
        own = _measure(setting, 0, skills[0], [chance - setting.drop for chance in skills[0]], dice)
        neighbours = [_measure(setting, number, chances, chances, dice) for number, chances in enumerate(skills[1:], 1)]
        ((verdict, findings),) = decide([Evidence(own, neighbours, look=setting.look)], most_slowdown=0.25)
        return Result(artifact=own.artifact, verdict=verdict, findings=findings)

    before_merge, recheck = compare(), compare()
    return before_merge.verdict, recheck.verdict == "regressed" and bool(confirmed(recheck, compare()))


def _measure(setting, number, chances, later, dice):
    def rollout(chance):
        return Outcome(score=dice.random() < chance, reply_tokens=int(dice.lognormvariate(4, 0.6)))

    def run(cases, repeats, purpose):
        sides = [(chances[int(case.id)], later[int(case.id)]) for case in cases]
        return [tuple([rollout(chance) for _ in range(repeats)] for chance in pair) for pair in sides]

    cases = [
        Case(id=str(n), prompt=str(n), split="holdout", critical=n < setting.critical) for n in range(len(chances))
    ]
    comparison = measure(Artifact(kind="skill", name=str(number), path=str(number)), cases, set(), 2, run)
    return comparison.model_copy(update={"searched": setting.look > 0, "relation": "named" if number else ""})
