"""How often a run with a target calls an idle edit, a fix, or a fix that goes too far `improved`. It is simulated."""

import argparse
import functools
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from budwood.pipeline import measure
from budwood.pipeline.fitting import FEWEST_GOAL_CASES
from support.targets import FIX, IDLE_AT_20, IDLE_AT_50, TOO_FAR, Edit, Setting, is_improved, verdict

TRIES = 8
PLANS = {
    "Default": Setting(),
    "`repeats: 1`": Setting(repeats=1),
    "12 target cases, `repeats: 1`": Setting(goal_cases=FEWEST_GOAL_CASES, repeats=1),
    "10% of grades wrong": Setting(wrong_grades=0.1),
    "A critical case": Setting(has_critical_case=True),
}


def improved(setting: Setting, edit: Edit, seeds: range, tries: int = 1) -> float:
    return fmean(any(is_improved(setting, edit, seed, earlier) for earlier in range(tries)) for seed in seeds)


def cell(share: float, is_met: bool) -> str:
    return f"{share:.1%}" if is_met else f"**{share:.1%}, missed**"


def single_tries(seeds: range, fewer: range) -> None:
    print("| Plan | Model | Checks | Idle at 20% | Idle at 50% | A fix | Too far | A fix is `regressed` |")
    print("| --- | --- |" + " ---: |" * 6)
    for name, plan in PLANS.items():
        # A steady model's repeats are copies, so it has no row of its own for fewer of them.
        for steady in (False,) if plan == Setting(repeats=1) else (False, True):
            for checks in (1, 8):
                setting, own = replace(plan, steady=steady, checks=checks), seeds if plan == Setting() else fewer
                *idle, too_far = (improved(setting, edit, own) for edit in (IDLE_AT_20, IDLE_AT_50, TOO_FAR))
                verdicts = [verdict(setting, FIX, seed) for seed in own]
                fix, alarms = (verdicts.count(each) / len(own) for each in ("improved", "regressed"))
                cells = [*(cell(share, share <= 0.05) for share in idle), cell(fix, fix >= 0.85)]
                cells += [cell(too_far, too_far <= 0.1), f"{alarms:.1%}"]
                print(f"| {name} | {_model(steady)} | {checks} | {' | '.join(cells)} |", flush=True)


def repeated_tries(seeds: range) -> None:
    """With 8 checks a case the guards are quietest, and so let the most through."""
    print(f"\n| Model | Idle at 20%, any of {TRIES} tries | Idle at 50%, any of {TRIES} tries |\n| --- | ---: | ---: |")
    for steady in (False, True):
        shares = [improved(Setting(steady=steady, checks=8), edit, seeds, TRIES) for edit in (IDLE_AT_20, IDLE_AT_50)]
        cells = [cell(share, share <= 0.05) for share in shares]
        print(f"| {_model(steady)} | {' | '.join(cells)} |", flush=True)


def _model(steady: bool) -> str:
    return "Steady" if steady else "Varying"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="for the default plan; other rows get a quarter")
    parser.add_argument("--seed", type=int, default=100_000, help="the limits were chosen on seeds below this one")
    given = parser.parse_args()
    # The same few texts are searched for secrets in every trial, which would take a third of the time.
    measure.tame, measure.mask_secrets = functools.cache(measure.tame), functools.cache(measure.mask_secrets)
    seeds = range(given.seed, given.seed + given.trials)
    single_tries(seeds, seeds[: given.trials // 4])
    repeated_tries(seeds)


if __name__ == "__main__":
    main()
