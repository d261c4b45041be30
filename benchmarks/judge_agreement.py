"""How often the judge agrees with typed assertions, on as many right answers as wrong ones.

    BUDWOOD_MODEL=local python benchmarks/judge_agreement.py --cases 8 EVALS.json...

Each case gives its own answer and another case's. The typed assertions say which is right; the judge is shown the
request, the answer and the reference. Held-out cases are not used.
"""

import argparse
import json
import random
import sys
from pathlib import Path

from scipy.stats import binomtest

from budwood.cases.model import Case
from budwood.config.operator import Operator, read_environment
from budwood.config.settings import Settings
from budwood.harnesses.judge_check import JudgeCheckJob, probes_from
from budwood.models.broker import Broker
from budwood.models.budget import Budget
from budwood.models.choice import choose_models
from budwood.models.journal import MemoryJournal
from budwood.models.provider import Provider
from budwood.startup import load_kinds


def agreement(label, tried):
    agreed = sum(grade is probe.right for probe, grade in tried)
    interval = binomtest(agreed, len(tried)).proportion_ci(method="wilson")
    sides = [sum(grade is probe.right is right for probe, grade in tried) for right in (True, False)]
    return (
        f"{label}: agreed on {agreed} of {len(tried)} (95% interval {interval.low:.0%} to {interval.high:.0%}); "
        f"{sides[0]} right answers passed, {sides[1]} wrong ones failed, "
        f"{sum(grade is None for _, grade in tried)} not graded"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path, help="evals.json files with typed assertions")
    parser.add_argument("--cases", type=int, default=50, help="from each file; each gives two answers")
    arguments = parser.parse_args()
    operator, settings = read_environment(Operator), Settings()
    judge = Provider(choose_models(operator, settings)["judge"], operator, lambda text: print(text, file=sys.stderr))
    broker = Broker({"task": judge, "judge": judge}, Budget.lower_of(operator, settings.budget), MemoryJournal())
    everything = []
    for file in arguments.files:
        rows = json.loads(file.read_bytes())["evals"]
        cases = [Case.model_validate(row | {"id": str(row["id"])}) for row in rows if row.get("split") != "holdout"]
        random.Random(0).shuffle(cases)
        probes = tuple(probes_from(cases))[: 2 * arguments.cases]
        if not probes:
            sys.exit(f"{file} has no case that spells out its answer.")
        job = JudgeCheckJob(probes=probes, concurrency=judge.concurrency, thorough=True)
        tried = list(zip(probes, job.perform(lambda call: broker.answer("agreement", call)).passed, strict=True))
        print(agreement(file.parent.parent.name, tried), flush=True)
        everything += tried
    print(agreement(judge.label, everything))


if __name__ == "__main__":
    load_kinds()
    main()
