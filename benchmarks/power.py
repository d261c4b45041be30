"""How often the gate finds a true gain, and how often trying again promotes an edit that does nothing.

The model is simulated.
"""

import sys
from itertools import accumulate
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.noise import Setting, searches

TRIALS = 1000
CHANCES = (0.1, 0.7)
"""They leave room for the largest gain."""
MODELS = {"Varying": False, "Steady": True}
CASES = (5, 10, 20, 50, 100, 200)
GAINS = (0.05, 0.1, 0.2, 0.3)
RUNS = (1, 2, 4, 8)


def promoted(setting: Setting, runs: int) -> list[float]:
    """Give the share of trials with an `improved` verdict by the first run, by the second, and so on."""
    trials = (accumulate((v == "improved" for v in searches(setting, seed, runs)), max) for seed in range(TRIALS))
    return [sum(column) / TRIALS for column in zip(*trials, strict=True)]


def main() -> None:
    print(f"| Model | Cases | {' | '.join(f'+{gain * 100:.0f} points' for gain in GAINS)} |\n| --- |{' ---: |' * 5}")
    for name, steady in MODELS.items():
        for cases in CASES:
            found = (promoted(Setting(cases, -gain, CHANCES, steady=steady), 1)[0] for gain in GAINS)
            print(f"| {name} | {cases} | {' | '.join(f'{share:.0%}' for share in found)} |", flush=True)
    print(f"\n| Model | Cases | {' | '.join(f'By run {run}' for run in RUNS)} |\n| --- |{' ---: |' * 5}")
    for name, steady in MODELS.items():
        for cases in (20, 50, 200):
            shares = promoted(Setting(cases, 0, CHANCES, steady=steady), max(RUNS))
            print(f"| {name} | {cases} | {' | '.join(f'{shares[run - 1]:.1%}' for run in RUNS)} |", flush=True)


if __name__ == "__main__":
    main()
