"""A fault of the provider's is never a score."""

import json
import random
import signal
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from budwood.base.errors import ProviderError
from budwood.models.calls import Call, Message
from budwood.pipeline import compare as comparing
from budwood_handlers.cli.terminal import open_environment
from support.anthropic import FakeAnthropic
from support.asking import connect
from support.gemini import FakeGemini
from support.judging import judge_by
from support.model import HANG_UP, FakeModel, Raw, Refusal
from support.repos import cases, skill, skill_files
from support.responses import FakeResponses

PASSING = [
    Refusal(429, "Too many tokens: this request would exceed the limit of your context window."),
    Refusal(500, "The token limit was exceeded."),
    Refusal(503, "The model is overloaded."),
    Refusal(529, "Overloaded"),
    Refusal(408, "Request timed out."),
    Raw(502, b"<html>Bad Gateway</html>"),
    Raw(200, b"<html>Please wait while we check your browser.</html>"),
    Raw(200, b'{"id": "c", "cont'),
    Raw(200, b""),
    Raw(200, b"null"),
    Raw(200, b"[]"),
    Raw(200, b"{}"),
    Raw(200, b"\xff\xfe\x00"),
    Raw(200, b'{"error": {"code": 502, "message": "Upstream failed."}}'),
    Raw(200, b'{"usage": {"input_tokens": 9, "prompt_tokens": 9}, "usageMetadata": {"promptTokenCount": 9}}'),
    Raw(200, b'{"id": ', missing=100),
    HANG_UP,
]


def call(text="Hello."):
    return Call(role="task", messages=[Message(role="user", text=text)])


@pytest.mark.parametrize("kind", [FakeModel, FakeAnthropic, FakeResponses, FakeGemini])
def test_a_call_is_made_again_after_any_passing_fault(start, no_waiting, monkeypatch, kind):
    provider = start(kind)
    monkeypatch.setenv("BUDWOOD_MODEL_RETRIES", "1")
    ask, waiting = connect()[0], []
    provider.disturb = lambda request: waiting.pop() if waiting else None

    for fault in [*PASSING, getattr(provider, "rate_limited", Refusal(429)), Raw(403, b"<html>Forbidden</html>")]:
        waiting.append(fault)
        assert ask(call()).text == "No idea.", fault


def test_a_prompt_that_is_too_long_overflows_and_a_bad_key_ends_the_run(provider):
    ask = connect()[0]

    provider.task = lambda request: provider.overflowed
    assert ask(call()).failure == "overflow"
    provider.task = lambda request: Refusal(401, "This token exceeds its limit.")
    with pytest.raises(ProviderError, match="401"):
        ask(call())


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", [FakeModel, FakeAnthropic, FakeResponses, FakeGemini])
def test_under_any_faults_a_steady_model_scores_as_it_does_undisturbed_or_the_run_is_errored(
    start, no_waiting, monkeypatch, make_repo, kind, seed
):
    provider, dice = start(kind), random.Random(f"{kind.__name__} {seed}")
    monkeypatch.setenv("BUDWOOD_MODEL_RETRIES", "3")
    monkeypatch.setenv("BUDWOOD_MODEL_TIMEOUT_SECONDS", "1")
    provider.task = lambda request: request.user.upper() if int(request.user[-1]) % 3 else request.user
    provider.judge = judge_by(lambda rubric, reply: reply.isupper())
    evals = [case | {"assertions": [*case["assertions"], "Is in capitals"]} for case in cases(0, 0, 10)]
    repo = make_repo(skill_files(evals=evals), "repeats: 1")
    repo.commit({"skills/shout/SKILL.md": skill() + "Be kind.\n"})
    rate, tries, over = dice.uniform(0.1, 0.35) + 0.35 * seed, Counter(), threading.Event()

    def disturb(request):
        # A request's fate depends on the seed and on how often it was sent, whichever thread comes first.
        tries[request.text] += 1
        fate = random.Random(f"{rate} {request.text} {tries[request.text]}")
        if fate.random() < rate:
            return fate.choice([*PASSING, None]) or (over.wait(30) and HANG_UP)
        return None

    def compare():
        with open_environment(repo.path) as environment:
            [result] = comparing.compare(environment, "HEAD~", "HEAD").results
        own = result.own
        scores = {pair.id: (pair.before.score, pair.after.score) for pair in own.pairs} if own else {}
        return result.verdict, scores

    calm_verdict, calm = compare()
    provider.disturb = disturb
    verdict, scores = compare()
    over.set()

    assert len(calm) == 10 and set(calm.values()) == {(0, 0), (1, 1)} and max(tries.values()) > 1
    assert verdict == "errored" or (verdict == calm_verdict and scores.items() <= calm.items())


def test_a_call_that_is_always_rate_limited_holds_up_no_other(model):
    refused, (ask, broker) = threading.Event(), connect()
    model.task = lambda request: (refused.set() or Refusal(429)) if request.user == "Stuck." else "Hello."
    with ThreadPoolExecutor(1) as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr("budwood.models.pace.Patience.refused", lambda self, retry_after: 3600)
        stuck = pool.submit(ask, call("Stuck."))
        refused.wait(30)

        others = [ask(call(str(number))).text for number in range(5)]
        was_waiting = not stuck.done()
        broker.close()

    assert (others, was_waiting, stuck.result().failure) == (["Hello."] * 5, True, "unavailable")


@pytest.mark.parametrize(
    ("number", "command"),
    [(signal.SIGINT, ["compare", "HEAD~", "HEAD"]), (signal.SIGTERM, ["evolve", "shout", "Be louder."])],
)
def test_the_command_ends_at_a_signal_while_its_calls_hang(model, make_repo, number, command):
    asked, over = threading.Event(), threading.Event()
    model.disturb = lambda request: asked.set() or (over.wait() and HANG_UP)
    repo = make_repo(settings="min_cases: 30")
    repo.commit({"skills/shout/SKILL.md": skill() + "Be kind.\n"})
    # A job in the background would ignore Ctrl-C.
    program = (
        "import signal, budwood_handlers.cli as cli; "
        f"signal.signal(signal.SIGINT, signal.default_int_handler); cli.app({json.dumps(command)})"
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=repo.path, stderr=subprocess.PIPE) as process:
        try:
            assert asked.wait(120)
            process.send_signal(number)
            _, errors = process.communicate(timeout=60)
        finally:
            over.set()
            process.kill()

    assert process.returncode == 130 and b"Traceback" not in errors
