"""How much of its budget a run gets to use, at Sonnet's prices."""

import contextlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from budwood.models.broker import Broker
from budwood.models.budget import Budget, Reserve
from budwood.models.calls import Call, Message, OutOfBudget, Reply
from budwood.models.journal import MemoryJournal
from budwood.models.meter import Meter
from support.anthropic import MODELS
from support.asking import connect
from support.repos import RULE, skill

SKILL = "Answer with care, and briefly.\n" * 2000
REPLY = "Word" * 1000
USD_A_ROLLOUT = 0.0197
"""For that skill from the cache, and that reply."""


@pytest.fixture
def start(anthropic, monkeypatch):
    def start(usd):
        monkeypatch.setenv("BUDWOOD_MAX_USD", str(usd))
        monkeypatch.setenv("BUDWOOD_MAX_TOKENS", str(10**8))
        return connect()

    anthropic.task = lambda request: REPLY
    return start


def call(name, role="task", system=SKILL):
    return Call(role=role, system=system, messages=(Message(role="user", text="Go."),), rollout=str(name))


def roll(ask, stage, rollouts):
    """Run rollouts eight at a time, and give the replies of those that the budget allowed."""

    def one(number):
        with contextlib.suppress(OutOfBudget):
            return ask(call(f"{stage}:{number}"))

    with ThreadPoolExecutor(8) as pool:
        return [reply for reply in pool.map(one, range(rollouts)) if reply]


@pytest.mark.parametrize("forecast", [USD_A_ROLLOUT / 3, USD_A_ROLLOUT, USD_A_ROLLOUT * 1.6])
def test_a_search_leaves_what_measuring_needs_and_little_more_whatever_the_forecast(anthropic, start, forecast):
    ask, broker = start(usd=3)

    broker.meter.reserve = Reserve(80, forecast)
    searched = roll(ask, "search", 100)
    kept, broker.meter.reserve = broker.meter.kept_usd(), None
    measured = roll(ask, "measure", 80)

    assert 40 <= len(searched) < 100 and len(measured) == 80
    assert 80 * USD_A_ROLLOUT < kept < 2 and 2.5 < anthropic.usd <= 3


def test_a_measurement_that_is_dearer_than_the_search_stays_dearer_once_corrected(start):
    ask, broker = start(usd=10)

    broker.meter.reserve = Reserve(100, usd_per_rollout=0.02, usd_per_search_rollout=0.01)
    roll(ask, "search", 12)

    assert 100 * 2 * USD_A_ROLLOUT < broker.meter.kept_usd() < 100 * 2.5 * USD_A_ROLLOUT


def test_a_small_budget_still_runs_eight_calls_at_once(anthropic, start):
    ask, _ = start(usd=1)
    roll(ask, "first", 4)
    together = threading.Barrier(8, timeout=10)
    anthropic.task = lambda request: f"{together.wait()}"

    assert sorted(reply.text for reply in roll(ask, "then", 8)) == list("01234567")


def test_a_reply_that_outgrows_its_ration_is_asked_for_again_and_a_restart_pays_for_neither_twice(anthropic, start):
    models, budget, journal = (broker := start(usd=1)[1]).models, broker.meter.budget, MemoryJournal()
    first = Broker(models, budget, journal)
    roll(lambda asked: first.answer("job", asked), "first", 4)
    anthropic.task = lambda request: REPLY * 5

    reply = first.answer("job", call("long"))
    restarted = Broker(models, budget, journal)

    assert (reply.text, reply.failure) == (REPLY * 5, None) and restarted.answer("job", call("long")) == reply
    assert [request.body["max_tokens"] for request in anthropic.requests[4:]] == [2000, 8192]
    assert restarted.meter.usage().usd == pytest.approx(anthropic.usd)


@pytest.mark.parametrize("seed", range(5))
def test_the_bill_never_passes_the_budget_however_long_the_replies(anthropic, start, seed):
    chance = random.Random(seed)
    usd = round(chance.uniform(0.3, 1.5), 2)
    anthropic.task = lambda request: REPLY * chance.choice([1, 1, 1, 4, 20])
    ask, _ = start(usd)

    roll(ask, "measure", 80)

    assert 0 < usd - anthropic.usd < 0.1


def test_each_role_is_charged_at_its_own_models_price(anthropic, start, monkeypatch):
    monkeypatch.setitem(MODELS, "judge", "claude-haiku-4-5")
    monkeypatch.setenv("BUDWOOD_JUDGE_MODEL", "anthropic/claude-haiku-4-5")
    ask, _ = start(usd=10)

    assert ask(call("", "reflection")).usd == pytest.approx(3 * ask(call("", "judge")).usd)


def test_the_reflection_model_has_room_for_a_long_reply(anthropic, start):
    anthropic.task = anthropic.reflection = lambda request: REPLY * 20
    ask, _ = start(usd=10)

    assert [ask(call("", role)).failure for role in ("task", "reflection")] == ["cut_off", None]


def test_a_measurement_that_runs_out_of_money_says_what_it_really_spent(anthropic, start, make_repo):
    anthropic.task = lambda request: REPLY * 4 if RULE in request.system else "Short."
    repo = make_repo(settings="budget: {usd: 0.3}")
    repo.commit({"skills/shout/SKILL.md": skill() + RULE})

    ran = repo.run("compare", "HEAD~", "HEAD")

    assert ran.status == 2 and f"The run spent ${anthropic.usd:.2f} of its $0.30" in ran.err


@pytest.mark.parametrize(("at_once", "is_out"), [(1, True), (8, False)])
def test_time_is_kept_for_as_many_cases_at_once_as_really_run(monkeypatch, at_once, is_out):
    clock = SimpleNamespace(now=1.0)
    monkeypatch.setattr("budwood.models.meter.time", SimpleNamespace(monotonic=lambda: clock.now))
    meter = Meter(Budget(rollouts=100, tokens=10**6, usd=10, minutes=10), concurrency=8)
    meter.reserve = Reserve(rollouts=40, runs_code=True)

    for number in range(8):
        meter.begin(str(number), searching=True)
        clock.now += 10 / at_once
        meter.charge("task", str(number), Reply(input_tokens=1, seconds=10), searching=True, wrote_cache=False)

    assert meter.out_of_time() is is_out
