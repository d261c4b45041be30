"""What calls cost when the provider caches prompts."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from budwood.config.operator import Operator
from budwood.models.calls import Call, Message, Tool
from budwood.models.prices import Price, price_of
from support.anthropic import MODELS
from support.asking import connect
from support.model import Refusal, Use, in_turn
from support.repos import RULE, skill, skill_files

LONG = "Answer with care, and briefly.\n" * 400


def call(text="Hello.", role="task", system=LONG, **fields):
    return Call(role=role, system=system, messages=(Message(role="user", text=text),), **fields)


def at_once(ask, calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(ask, calls))


@pytest.mark.parametrize("name", MODELS.values())
def test_the_list_price_knows_cache_reads_and_writes(name):
    price = price_of(f"anthropic/{name}", Operator())

    assert price.caches
    assert price.of(4e6, 1e6, cached_tokens=2e6, cache_write_tokens=1e6) == pytest.approx(3 + 0.6 + 3.75 + 15)


def test_a_cached_token_costs_the_input_price_until_the_operator_says_otherwise(monkeypatch):
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_INPUT_TOKENS", "2")
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS", "0")
    plain = price_of("openai/ours", Operator())
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_CACHED_TOKENS", "0")

    assert (plain, plain.caches) == (Price(2e-6, 0, 2e-6, 2e-6), False)
    assert price_of("openai/ours", Operator()) == Price(2e-6, 0, 0, 2e-6)


def test_a_comparison_writes_each_side_to_the_cache_once_and_reports_the_providers_bill(anthropic, make_repo):
    anthropic.task = lambda request: time.sleep(0.05) or request.user.upper()
    repo = make_repo(skill_files(text=skill() + LONG))
    repo.commit({"skills/shout/SKILL.md": skill() + LONG + RULE})

    usd = repo.run("compare", "HEAD~", "HEAD", "--json").json["usage"]["usd"]

    writes = [usage for _, usage in anthropic.usages if usage["cache_creation_input_tokens"]]
    reads = [usage for _, usage in anthropic.usages if usage["cache_read_input_tokens"]]
    assert (len(writes), len(reads)) == (2, len(anthropic.requests) - 2)
    assert usd == pytest.approx(anthropic.usd)


def test_after_the_first_call_the_others_go_together(anthropic):
    together = threading.Barrier(7, timeout=10)
    anthropic.task = lambda request: str(together.wait()) if anthropic.usages else "First."

    replies = at_once(connect()[0], [call(str(number)) for number in range(8)])

    assert sorted(reply.cached_tokens for reply in replies) == [0] + [len(LONG) // 4] * 7


def test_no_call_waits_where_caching_saves_nothing(model, monkeypatch):
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_INPUT_TOKENS", "3")
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS", "0")
    together = threading.Barrier(8, timeout=10)
    model.task = lambda request: str(together.wait())

    replies = at_once(connect()[0], [call(str(number)) for number in range(8)])

    assert sorted(reply.text for reply in replies) == list("01234567")
    assert "cache" not in json.dumps(model.requests[0].body)


@pytest.mark.parametrize("role", ["reflection", "judge"])
def test_a_call_that_is_made_once_pays_for_no_write(anthropic, role):
    reply = connect()[0](call(role=role))

    assert (reply.text, reply.cache_write_tokens) == ("No idea.", 0)
    assert reply.usd == pytest.approx(anthropic.usd)


def test_each_step_of_an_agent_reads_the_steps_before_it_from_the_cache(anthropic):
    anthropic.task = in_turn(Use("look"), Use("look"), "Done.")
    ask, asked, replies = connect()[0], call(tools=(Tool(name="look"),)), []

    while not replies or replies[-1].tool_calls:
        replies.append(ask(asked))
        results = [Message(role="tool", text="Seen. " * 500, call_id=made.id) for made in replies[-1].tool_calls]
        asked = asked.model_copy(update={"messages": (*asked.messages, replies[-1].as_message(), *results)})

    assert [reply.cached_tokens for reply in replies] == [0, replies[0].input_tokens, replies[1].input_tokens]


def test_a_gateway_that_refuses_the_mark_is_asked_without_it(anthropic):
    refusal = Refusal(400, "system.0.cache_control: Extra inputs are not permitted")
    anthropic.task = lambda request: refusal if "cache_control" in json.dumps(request.sent) else "Hello."

    assert connect()[0](call()).text == "Hello."


def test_claude_through_openrouter_is_asked_to_cache_the_system_prompt(model, monkeypatch):
    monkeypatch.delenv("BUDWOOD_API_BASE")
    monkeypatch.setenv("OPENROUTER_API_BASE", model.url)
    for name in ("MODEL", "REFLECTION_MODEL", "JUDGE_MODEL"):
        monkeypatch.setenv(f"BUDWOOD_{name}", "openrouter/anthropic/claude-sonnet-4.5")
    setattr(model, "anthropic/claude-sonnet-4.5", lambda request: "Hello.")
    ask = connect()[0]

    assert [ask(call()).text, ask(call(role="judge")).text] == ["Hello.", "Hello."]
    assert ["prompt_cache_breakpoint" in json.dumps(request.body) for request in model.requests] == [True, False]


def test_cached_tokens_that_an_endpoint_reports_get_the_operators_price(model, monkeypatch):
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_INPUT_TOKENS", "10")
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS", "0")
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_CACHED_TOKENS", "1")
    usage = {"prompt_tokens": 3000, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 2000}}
    model.respond = lambda request: (200, {"choices": [{"message": {"content": "Hello."}}], "usage": usage})

    assert connect()[0](call()).usd == pytest.approx(0.012)
