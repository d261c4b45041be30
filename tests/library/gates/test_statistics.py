"""The paired test, its interval, and what they let through."""

import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.base.numbers import percent
from budwood.gates.statistics import alpha_for, cases_needed, holm, paired, sign_flip
from support.noise import Setting, searches, trial

quick = settings(derandomize=True, max_examples=60, deadline=None)
quarters = st.integers(0, 4).map(lambda n: n / 4)


@quick
@given(st.lists(st.integers(-4, 4), min_size=1, max_size=9))
def test_the_sign_flip_test_agrees_with_trying_every_flip(moves):
    totals = [sum(map(int.__mul__, moves, signs)) for signs in itertools.product((1, -1), repeat=len(moves))]

    assert sign_flip([m / 4 for m in moves]) == pytest.approx(sum(t >= sum(moves) for t in totals) / len(totals))


@quick
@given(st.lists(st.tuples(quarters, quarters), min_size=1, max_size=60))
def test_swapping_the_sides_mirrors_the_result(pairs):
    change, swapped = paired(pairs), paired([pair[::-1] for pair in pairs])

    assert -1 <= change.low <= change.size <= change.high <= 1
    assert (swapped.low, swapped.p_up) == pytest.approx((-change.high, change.p_down))


@pytest.mark.parametrize(("cases", "lost", "won"), [(5, 0.3, 0), (20, 0.1, 0), (40, 0.2, 0.2), (40, 0, 0.9)])
def test_the_interval_holds_the_true_change_about_95_times_in_100(cases, lost, won):
    dice = random.Random(1)
    samples = (dice.choices([(1, 0), (0, 1), (1, 1)], [lost, won, 1 - lost - won], k=cases) for _ in range(400))

    assert sum(change.low <= won - lost <= change.high for change in map(paired, samples)) >= 0.93 * 400


def test_the_largest_set_of_cases_is_still_tested():
    assert sign_flip([1, -1] * 2500) == pytest.approx(0.5056, abs=1e-4)


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.parametrize("look", range(6))
def test_the_cases_needed_are_just_enough(look):
    needed = cases_needed(alpha_for(look))

    assert sign_flip([1] * needed) <= alpha_for(look) < sign_flip([1] * (needed - 1))


def test_a_score_is_never_rounded_to_all_or_nothing():
    assert [percent(score) for score in (0, 0.001, 0.999, 1)] == ["0%", "1%", "99%", "100%"]


def test_noise_is_seldom_a_gain_and_a_real_drop_is_caught():
    verdicts, reverts = zip(*(trial(Setting(20, look=1), seed) for seed in range(100)), strict=True)
    caught = [trial(Setting(40, drop=0.3), seed)[0] for seed in range(30)].count("regressed")

    assert verdicts.count("improved") <= 5 and sum(reverts) <= 1 and caught >= 27


@pytest.mark.parametrize("steady", [False, True])
def test_trying_again_and_again_seldom_promotes_an_edit_that_does_nothing(steady):
    promoted = sum("improved" in searches(Setting(20, steady=steady), seed, runs=6) for seed in range(100))

    assert promoted <= 5
