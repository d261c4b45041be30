"""Whether the judge can be believed."""

import itertools
from collections.abc import Sequence

from budwood.base.markdown import code, count
from budwood.cases.model import Case
from budwood.gates.gain import JudgeTest
from budwood.harnesses.judge_check import Grades, JudgeCheckJob, has_failed, probes_from
from budwood.harnesses.judge_probes import BUILT_IN
from budwood.pipeline.context import RunContext

_OWN_PROBES = 10


def check_judge(context: RunContext, cases: Sequence[Case], thorough: bool = False) -> JudgeTest:
    """Try the judge on built-in answers, and on some that `cases` spell out. Unless `thorough`, stop once it fails."""
    probes = (*BUILT_IN, *itertools.islice(probes_from(cases), _OWN_PROBES))
    job = JudgeCheckJob(probes=probes, concurrency=context.broker.concurrency, thorough=thorough)
    passed = context.perform(job, Grades, "trying the judge on known answers").passed
    tried = list(zip(probes, passed, strict=False))
    # Easy answers from the repository must not make up for missed built-in ones.
    trusted = len(passed) == len(probes) and not has_failed(BUILT_IN, passed) and not has_failed(probes, passed)
    right, wrong = ([grade for probe, grade in tried if probe.right is side] for side in (True, False))
    facts = [f"it passed {right.count(True)} of {count(len(right), 'right answer')}"]
    facts.append(f"failed {wrong.count(False)} of {count(len(wrong), 'wrong one')}")
    if tricks := [grade for probe, grade in tried if probe.trick]:
        facts.append(f"fell for {tricks.count(True)} of {count(len(tricks), 'trick')}")
    if None in passed:
        facts.append(f"gave no grade {count(passed.count(None), 'time')}")
    judge = code(context.broker.models["judge"].label)
    stopped = ", and the test stopped there" if len(passed) < len(probes) else ""
    summary = (
        f"The judge, {judge}, {'can' if trusted else 'cannot'} tell right from wrong: "
        f"{', '.join(facts[:-1])} and {facts[-1]}{stopped}."
    )
    return JudgeTest(trusted=trusted, summary=summary)
