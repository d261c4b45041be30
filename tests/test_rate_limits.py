"""A provider that answers 429."""

import threading
from types import SimpleNamespace

import pytest

from budwood.models import pace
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


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(pace, "time", clock)
    return clock


def test_pauses_double_until_it_gives_up_and_calls_refused_together_count_once(clock):
    calls, pauses = pace.Pace(), []

    while all(calls.refused(None) for _ in range(16)):
        pauses.append(calls.seconds_left())
        clock.now += pauses[-1]

    assert pauses == [1, 2, 4, 8, 16, 32, 60, 60]


def test_it_never_gives_up_while_some_calls_get_through(clock):
    calls = pace.Pace()

    for _ in range(50):
        assert calls.refused(None) and calls.seconds_left() == 1
        clock.now += 1
        calls.answered()


@pytest.mark.parametrize(("asked", "waited"), [(0, 1), (20, 20), (86_400, 60)])
def test_it_waits_as_long_as_the_provider_asks_up_to_a_minute(clock, asked, waited):
    calls = pace.Pace()

    assert calls.refused(asked) and calls.seconds_left() == waited
