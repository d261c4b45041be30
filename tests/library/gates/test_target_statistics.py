"""What a run with a target claims of an idle edit, a fix and a fix that goes too far, in a small simulation."""

import pytest

from support.targets import FIX, IDLE_AT_20, IDLE_AT_50, TOO_FAR, Setting, is_improved, verdict

SEEDS = range(200)
both_models = pytest.mark.parametrize("setting", [Setting(), Setting(steady=True)], ids=["varying", "steady"])


def improved(setting, edit, tries=1):
    return sum(any(is_improved(setting, edit, seed, n) for n in range(tries)) for seed in SEEDS) / len(SEEDS)


@both_models
@pytest.mark.parametrize("edit", [IDLE_AT_20, IDLE_AT_50])
def test_an_edit_that_does_nothing_is_seldom_improved_however_often_it_is_tried(setting, edit):
    assert improved(setting, edit, tries=8) <= 0.05


@both_models
def test_a_fix_is_usually_improved(setting):
    assert improved(setting, FIX) >= 0.85


@both_models
def test_a_fix_that_breaks_half_the_counter_cases_is_seldom_improved(setting):
    assert improved(setting, TOO_FAR) <= 0.1


def test_the_simulation_s_short_cut_passes_over_no_gain():
    trials = [(Setting(goal_cases=12), FIX, seed) for seed in range(30)]

    said = [verdict(*trial) == "improved" for trial in trials]

    assert [is_improved(*trial) for trial in trials] == said and len(set(said)) == 2
