"""A provider that answers 429."""

import threading

import pytest

from budwood.models.pace import Pace, Patience
from support.model import Refusal
from support.repos import learnable


def test_every_case_is_scored_though_the_provider_refuses_a_burst_of_calls(model, make_repo):
    learnable(model)
    answer, refusals = model.task, threading.Semaphore(12)

    def limited(request):
        return Refusal(429) if "holdout" in request.user and refusals.acquire(blocking=False) else answer(request)

    model.task = limited

    result = make_repo().run("evolve", "shout", "--json").json

    assert (result["verdict"], result["scored_on"]) == ("improved", 12)
    assert len(model.asked("task")) == result["usage"]["rollouts"] + 12


def test_waits_double_until_it_gives_up():
    call = Patience(Pace())

    assert list(iter(lambda: call.refused(None), None)) == [1, 2, 4, 8, 16, 32, 60, 60]


def test_a_call_that_alone_is_refused_gives_up_after_a_minute():
    pace = Pace()
    call = Patience(pace)

    def refused_after_another_is_answered():
        Patience(pace).answered()
        return call.refused(None)

    assert list(iter(refused_after_another_is_answered, None)) == [1, 2, 4, 8, 16, 32]


def test_it_never_gives_up_while_waiting_works_for_other_calls():
    pace = Pace()
    unlucky = Patience(pace)

    for _ in range(50):
        other = Patience(pace)
        assert (unlucky.refused(None), other.refused(None)) == (1, 1)
        other.answered()


@pytest.mark.parametrize(("asked", "waited"), [(0, 1), (20, 20), (86_400, 60)])
def test_it_waits_as_long_as_the_provider_asks_up_to_a_minute(asked, waited):
    assert Patience(Pace()).refused(asked) == waited
