"""A simulated run with a target, put through the real pairing, repeats, guards and verdicts."""

import functools
import random
from dataclasses import dataclass

from budwood.artifacts.model import Artifact
from budwood.cases.model import Case
from budwood.gates.gain import JudgeTest
from budwood.gates.statistics import ALPHA, sign_flip
from budwood.gates.verdict import Evidence, decide
from budwood.harnesses.outcome import Outcome
from budwood.pipeline import plan
from budwood.pipeline.measure import measure

_OWN_CASES = _NEIGHBOUR_CASES = 6
_OWN_CHANCE = 0.85
_TRUSTED = JudgeTest(trusted=True, summary="")


@dataclass(frozen=True)
class Edit:
    """The true chance of passing a case, before the edit and after it."""

    target: tuple[float, float]
    counter: tuple[float, float] = (0.95, 0.95)


IDLE_AT_20, IDLE_AT_50 = Edit((0.2, 0.2)), Edit((0.5, 0.5))
FIX, TOO_FAR = Edit((0.2, 0.9)), Edit((0.2, 0.9), counter=(0.95, 0.5))


@dataclass(frozen=True)
class Setting:
    steady: bool = False
    """A text always gives the same reply to a case, and the judge the same grade. The two texts are drawn apart."""
    checks: int = 1
    """For each of the skill's own cases, and its neighbour's."""
    wrong_grades: float = 0.05
    repeats: int = 2
    goal_cases: int = 0
    """0 for as many as the plan writes."""
    has_critical_case: bool = False


def verdict(setting, edit, seed, tries=0):
    """Give the verdict on an edit, after so many earlier tries at the same behaviour. Each try has new cases."""
    run, reported = _runner(setting, edit, seed, tries), _cases("reported", 1, "target", split="train")
    cases = [
        *_targets(setting, tries),
        *reported,
        *_cases("counter", plan.COUNTER_CASES, "counter"),
        *_cases("own", _OWN_CASES, "own", critical=setting.has_critical_case),
    ]

    def compare(name, cases, **facts):
        judged = {case.key for case in cases}
        found = measure(
            Artifact(kind="skill", name=name, path=name), cases, judged, setting.repeats, run, is_guarded=True
        )
        return found.model_copy(update=facts)

    own = compare("skill", cases, searched=True)
    neighbours = [compare("neighbour", _cases("theirs", _NEIGHBOUR_CASES, "own"), relation="named")]
    evidence = Evidence(own, neighbours, look=tries + 1, reported=reported[0].key, judge=_TRUSTED, was_asked_for=True)
    return decide([evidence], most_slowdown=0.25)[0][0]


def is_improved(setting, edit, seed, tries=0):
    """Tell this sooner than `verdict`, by passing over a trial whose target cases are nowhere near a gain."""
    outcomes = _runner(setting, edit, seed, tries)(_targets(setting, tries), 1, "")
    is_near = sign_flip([after[0].score - before[0].score for before, after in outcomes]) <= ALPHA
    return is_near and verdict(setting, edit, seed, tries) == "improved"


def _targets(setting, tries):
    return _cases("target", setting.goal_cases or plan.goal_cases_for(tries), "target")


@functools.cache
def _cases(name, number, purpose, split="holdout", critical=False):
    """If `critical`, the first one is."""
    return [
        Case(id=f"{name}-{n}", prompt=f"{name} {n}", purpose=purpose, split=split, critical=critical and n == 0)
        for n in range(number)
    ]


def _runner(setting, edit, seed, tries):
    dice = random.Random(f"{setting} {edit} {seed} {tries}")
    chances = {"target": edit.target, "counter": edit.counter, "own": (_OWN_CHANCE, _OWN_CHANCE)}
    given = {}

    def is_graded_a_pass(chance):
        return (dice.random() < chance) != (dice.random() < setting.wrong_grades)

    def rollout(case, side):
        if not setting.steady or (case.id, side) not in given:
            checks = setting.checks if case.purpose == "own" else 1
            score = sum(is_graded_a_pass(chances[case.purpose][side]) for _ in range(checks)) / checks
            given[case.id, side] = Outcome(score=score, reply_tokens=int(dice.lognormvariate(6.7, 0.6)))
        return given[case.id, side]

    def run(cases, repeats, purpose):
        return [tuple([rollout(case, side) for _ in range(repeats)] for side in (0, 1)) for case in cases]

    return run
