"""Held-out score against tokens, for budwood and its peers, on the model that the `BUDWOOD_*` variables name.

Every reply is kept, so the same command goes on from where an interrupted one stopped, and pays for nothing twice.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import report
from arms import ARMS
from endpoint import Models
from task import read_task
from trial import Row, try_arm

from budwood.base.errors import BudwoodError
from budwood.models.calls import Halt
from budwood.startup import load_kinds


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python benchmarks/gain", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="repositories with one skill each")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--budgets", nargs="+", type=int, default=[15_000, 45_000], help="tokens for one search")
    parser.add_argument("--tune", action="store_true", help="score on validation cases, and read no held-out one")
    parser.add_argument("--jobs", type=int, default=1, help="searches at once")
    parser.add_argument("--out", type=Path, default=Path(".cache/gain"), help="for replies, texts, rows and the plot")
    return parser.parse_args()


def main(options: argparse.Namespace) -> None:
    models = Models(options.out)
    tasks = [read_task(folder, models.concurrency, options.tune) for folder in options.folders]

    def run(trial: tuple) -> Row:
        row = try_arm(models, *trial)
        print(f"{row.task} {row.arm} seed {row.seed}: {row.score:.0%} for {row.tokens:,} tokens", file=sys.stderr)
        return row

    arms = [(arm, budget) for arm in ARMS if arm in options.arms for budget in options.budgets]
    arms = [("unchanged", 0), *(pair for pair in arms if pair[0] != "unchanged")]
    trials = [(*task, arm, seed, budget) for arm, budget in arms for task in tasks for seed in options.seeds]
    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            rows = list(pool.map(run, trials))
        finally:
            models.stop.set()
    name, split = ("tuning", "Validation") if options.tune else ("held-out", "Held-out")
    report.write_rows(rows, options.out / f"{name}.csv")
    print(f"{split} scores on {models.label}", report.table(rows), report.leads(rows), sep="\n\n")
    report.plot(rows, models.label, split, options.out / f"{name}.png")


if __name__ == "__main__":
    load_kinds()
    try:
        main(_options())
    except (BudwoodError, Halt, KeyboardInterrupt) as error:
        cause = str(error) or repr(error.__cause__ or error)
        sys.exit(f"{cause}\nRun the same command to go on from where it stopped.")
