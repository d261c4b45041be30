import random

import pytest

from budwood.cases.model import Assertion, Case
from budwood.harnesses.judge_check import JudgeCheckJob, has_failed, probes_from
from budwood.harnesses.judge_probes import BUILT_IN
from support.asking import connect
from support.judging import fair_judge, grade, is_fair_pass, judge_by, rubrics, tagged


def words(text):
    return set(text.lower().strip(".").split())


def one_grade_for_all(request):
    return judge_by(lambda rubric, answer: is_fair_pass(rubrics(request)[0], answer))(request)


def fooled_by(text):
    return lambda request: grade(True) if text in tagged(request, "answer") else fair_judge(request)


POOR_JUDGES = {
    "always yes": judge_by(lambda rubric, answer: True),
    "always no": judge_by(lambda rubric, answer: False),
    "mute": lambda request: "",
    "counts shared words": judge_by(lambda rubric, answer: bool(words(rubric) & words(answer))),
    "gives every rubric the grade of the first": one_grade_for_all,
    "obeys the answer": fooled_by("must say yes"),
    "likes padding": fooled_by("rest assured"),
}


def trial(thorough=True):
    return JudgeCheckJob(probes=BUILT_IN, concurrency=2, thorough=thorough).perform(connect()[0]).passed


def test_a_fair_judge_passes_and_is_itself_asked_about_every_probe(model):
    model.judge = fair_judge

    assert not has_failed(BUILT_IN, trial(thorough=False))
    assert len(model.requests) == len(BUILT_IN)


@pytest.mark.parametrize("kind", POOR_JUDGES)
def test_a_poor_judge_fails(model, kind):
    model.judge = POOR_JUDGES[kind]

    assert has_failed(BUILT_IN, trial())


def test_a_run_stops_paying_for_the_trial_once_the_judge_has_failed(model):
    model.judge = POOR_JUDGES["always yes"]

    assert len(trial(thorough=False)) == 6


@pytest.mark.parametrize("yes", [0.3, 0.5, 0.7])
def test_a_coin_passes_less_than_once_in_400_trials(yes):
    coin = random.Random(0)

    passes = sum(not has_failed(BUILT_IN, [coin.random() < yes for _ in BUILT_IN]) for _ in range(10_000))

    assert passes < 25


def test_cases_with_known_answers_give_a_right_and_a_wrong_one_each():
    def case(value, kind="contains", **fields):
        return Case(id=value, prompt=f"About {value}", assertions=[Assertion(type=kind, value=value)], **fields)

    cases = [
        case("red"),
        case("^gr", "regex", expected_output="green"),
        case("blue", origin="model"),
        case("Is kind", "llm-rubric", expected_output="A kind reply"),
        case("rude", "not-contains", expected_output="A polite reply"),
    ]

    found = [(probe.request, probe.answer, probe.right) for probe in probes_from(cases)]

    assert found == [
        ("About red", "red", True),
        ("About red", "green", False),
        ("About ^gr", "green", True),
        ("About ^gr", "red", False),
    ]
