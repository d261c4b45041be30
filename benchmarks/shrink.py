"""How often a shrink's bound passes a harmless cut, and how often one that loses points.

The model is simulated, and only the bound is applied. A real run also stops at any case that breaks.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.shrink_noise import share_passed

TRIALS = 1000
CASES = (38, 54, 72)
SLIPS = (0, 0.02, 0.05, 0.1)
DROPS = (0, 0.1, 0.15)


def main() -> None:
    print(f"| Cases | Checks missed by chance | No drop | 10 points | 15 points |\n|{' ---: |' * 5}")
    for cases in CASES:
        for slips in SLIPS:
            shares = (share_passed(cases, drop, slips, TRIALS) for drop in DROPS)
            print(f"| {cases} | {slips:.0%} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
