"""Only a model's answer is graded, and our own limit on a reply is never the skill's fault."""

import hashlib

import pytest

from budwood.models.calls import Call, Message
from support.anthropic import FakeAnthropic
from support.asking import connect
from support.edits import add
from support.model import AfterThinking, CutOff, Refusal
from support.repos import RULE, cases, learnable, skill, skill_files

HELLO = Call(role="task", messages=[Message(role="user", text="Hello.")])
LONG = " ".join(hashlib.sha256(bytes(number)).hexdigest() for number in range(700))
"""Over 11,000 tokens, in which nothing is said twice."""


def compare(make_repo):
    repo = make_repo(skill_files(evals=cases(0, 0, 6)), "repeats: 1")
    repo.commit({"skills/shout/SKILL.md": skill() + RULE})
    return repo.run("compare", "HEAD~", "HEAD", "--json")


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ("<think>Maybe no.</think>\n\nYes.", "Yes."),
        ("Maybe no.\n</think>\n\nYes.", "Yes."),
        ("</think>Yes.", "Yes."),
        ("[THINK]Maybe no.[/THINK]Yes.", "Yes."),
        ("Maybe no.</think>Close it with `</think>`.", "Close it with `</think>`."),
        ("Close it with `</think>`.", None),
        ("Write <think>this</think> first.", None),
        ('{"reason": "It ends in </think> and stops."}', None),
    ],
)
def test_thinking_is_taken_off_and_an_answer_about_thinking_is_left_whole(model, said, answer):
    model.task = lambda request: said

    assert connect()[0](HELLO).text == (answer or said)


def test_an_edit_and_its_replies_are_read_after_a_block_that_the_template_opened(model, make_repo):
    learnable(model)
    answer = model.task
    model.task = lambda request: f"let me see\n</think>\n\n{answer(request)}"
    model.reflection = lambda request: f"Perhaps {add('Whisper.')}\n</think>\n\n{add(RULE)}"

    result = make_repo().run("evolve", "shout", "--json").json

    assert (result["verdict"], result["before"], result["after"]) == ("improved", 0, 1)


def test_a_model_gets_the_room_that_it_needs_to_think(provider):
    provider.task = lambda request: AfterThinking(20_000, "Yes.")
    ask = connect()[0]

    assert [ask(HELLO).text for _ in range(3)] == ["Yes."] * 3 and len(provider.requests) <= 4


def test_a_long_answer_is_asked_for_again_and_both_calls_are_paid_for(start):
    provider = start(FakeAnthropic)
    provider.task = lambda request: LONG
    ask, broker = connect()

    assert ask(HELLO).text == LONG and broker.meter.usage().usd == pytest.approx(provider.usd)


@pytest.mark.parametrize("answer", [AfterThinking(600, "WORD"), LONG.upper()], ids=["thinking", "answer"])
def test_a_limit_that_is_too_low_gives_no_score_and_names_the_setting(start, make_repo, monkeypatch, answer):
    start(FakeAnthropic).task = lambda request: answer
    monkeypatch.setenv("BUDWOOD_MAX_REPLY_TOKENS", "500")

    ran = compare(make_repo)

    assert ran.json["results"][0]["verdict"] == "errored" and "BUDWOOD_MAX_REPLY_TOKENS" in ran.out + ran.err


def test_an_edit_whose_longer_answers_meet_a_low_limit_is_no_regression(start, make_repo, monkeypatch):
    def agent(request):
        return LONG.upper() if RULE in request.system and request.user[-1] != "0" else request.user.upper()

    start(FakeAnthropic).task = agent
    monkeypatch.setenv("BUDWOOD_MAX_REPLY_TOKENS", "500")

    ran = compare(make_repo)

    assert ran.json["results"][0]["verdict"] == "errored" and "BUDWOOD_MAX_REPLY_TOKENS" in ran.out + ran.err


def test_an_edit_that_makes_replies_loop_is_a_regression_and_gets_no_more_room(start, make_repo):
    provider = start(FakeAnthropic)
    provider.task = lambda request: CutOff("AND AGAIN " * 500) if RULE in request.system else request.user.upper()

    assert compare(make_repo).json["results"][0]["verdict"] == "regressed"
    assert {request.sent["max_tokens"] for request in provider.requests} == {8192}


@pytest.mark.parametrize(
    "words",
    [
        "max_tokens is too large: 8192. This model supports at most 4096 completion tokens.",
        "This model's maximum context length is 6000 tokens. You requested 10 in the messages, 8192 in the completion.",
    ],
)
def test_a_model_with_less_room_than_ours_is_asked_for_less(model, words):
    model.task = lambda request: Refusal(400, words) if request.body["max_completion_tokens"] > 4096 else "Yes."

    assert connect()[0](HELLO).text == "Yes."
