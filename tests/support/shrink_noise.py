"""A simulated model, for seeing how often a shrink's bound lets a change through."""

import random

from budwood.gates.shrink import LARGEST_DROP
from budwood.gates.statistics import alpha_for, lowest_mean


def share_passed(cases, drop, slips, trials, checks=2):
    """The model misses each check with the chance `slips`. The new text also loses `drop`, in whole cases."""
    chance, passed = random.Random(f"{cases} {drop} {slips}"), 0

    def score():
        return sum(chance.random() >= slips for _ in range(checks)) / checks

    for _ in range(trials):
        moves = [(0 if chance.random() < drop / (1 - slips) else score()) - score() for _ in range(cases)]
        passed += lowest_mean(moves, alpha_for(1)) >= -LARGEST_DROP
    return passed / trials
