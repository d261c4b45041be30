"""A key goes only to its provider, and every run has a cap."""

import os
import re
import subprocess

import pytest
import yaml

from budwood.base.errors import ProviderError
from budwood.config.operator import Operator
from budwood.models.calls import Call, Message
from budwood.models.prices import listing, price_of
from budwood.models.route import route_of
from support.anthropic import FakeAnthropic
from support.asking import connect
from support.model import KEY, FakeModel
from support.paths import ROOT
from support.repos import RULE, skill
from support.responses import FakeResponses

BEDROCK = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"


def greet(*roles):
    ask = connect()[0]
    return [ask(Call(role=role, messages=[Message(role="user", text="Hello.")])).text for role in roles]


@pytest.fixture
def two_companies(start, monkeypatch):
    """A Claude agent and an OpenAI judge."""
    openai, anthropic = start(FakeResponses), start(FakeAnthropic)
    monkeypatch.setenv("BUDWOOD_JUDGE_MODEL", openai.env["BUDWOOD_JUDGE_MODEL"])
    return anthropic, openai


@pytest.mark.parametrize(
    ("keys", "sent"),
    [
        ({"BUDWOOD": "first", "OPENAI": "second"}, ("first", "second")),
        ({"BUDWOOD": "sk-proj-second", "ANTHROPIC": "first"}, ("first", "sk-proj-second")),
        ({"BUDWOOD": "whose", "ANTHROPIC": "first", "OPENAI": "second"}, ("first", "second")),
    ],
)
def test_each_company_gets_its_own_key_alone(two_companies, monkeypatch, keys, sent):
    for name, key in keys.items():
        monkeypatch.setenv(f"{name}_API_KEY", key)

    greet("task", "judge")

    assert [company.keys for company in two_companies] == [{key} for key in sent]


def test_a_judge_with_no_key_of_its_own_stops_the_run_before_anything_is_sent(two_companies, make_repo):
    ran = make_repo().run("evolve", "shout")

    assert ran.status == 2 and "OPENAI_API_KEY" in ran.err
    assert [company.keys for company in two_companies] == [set(), set()]


def test_another_endpoint_does_not_get_openais_key(model, monkeypatch):
    monkeypatch.delenv("BUDWOOD_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")

    assert greet("task") == ["No idea."] and "for-openai" not in model.keys


@pytest.mark.parametrize("half", ["INPUT", "OUTPUT"])
def test_half_a_price_is_refused(model, make_repo, monkeypatch, half):
    monkeypatch.setenv(f"BUDWOOD_USD_PER_MILLION_{half}_TOKENS", "3")

    ran = make_repo().run("evolve", "shout")

    assert (ran.status, model.requests) == (2, []) and "Set both" in ran.err


@pytest.mark.parametrize(
    ("name", "same_as"),
    [
        ("claude-haiku-4-5", "anthropic/claude-haiku-4-5"),
        ("gpt-5.4-mini", "openai/gpt-5.4-mini"),
        ("gemini-3.6-flash", "gemini/gemini-3.6-flash"),
        ("openrouter/anthropic/claude-haiku-4.5", "anthropic/claude-haiku-4-5"),
        ("openrouter/openai/gpt-5.4-mini", "openai/gpt-5.4-mini"),
        ("openrouter/google/gemini-3.6-flash", "gemini/gemini-3.6-flash"),
        ("vertex_ai/gemini-3.6-flash", "gemini/gemini-3.6-flash"),
        ("bedrock/global.anthropic.claude-haiku-4-5-20251001-v1:0", "anthropic/claude-haiku-4-5"),
    ],
)
def test_a_model_has_its_price_by_any_of_its_names(name, same_as):
    assert price_of(name, Operator()).of(1, 1) == price_of(same_as, Operator()).of(1, 1) > 0


def test_with_no_price_a_comparison_stops_at_the_tokens_that_it_named_first(model, make_repo, monkeypatch):
    monkeypatch.setenv("BUDWOOD_MAX_TOKENS", "60000")
    respond, used = model.respond, []

    def wordy(request):
        status, answer = respond(request)
        used.append(20 + min(5000, request.body["max_completion_tokens"]))
        return status, answer | {"usage": {"prompt_tokens": 20, "completion_tokens": used[-1] - 20}}

    model.respond, repo = wordy, make_repo()
    repo.commit({"skills/shout/SKILL.md": skill() + RULE})

    ran = repo.run("compare", "HEAD~", "HEAD")

    assert ran.status == 2 and 50_000 < sum(used) <= 60_000
    assert ran.err.index("stops at 60,000 tokens") < ran.err.index("Measuring")


def test_with_no_price_a_comparison_is_cut_down_to_its_tokens(model, make_repo):
    repo = make_repo(settings="budget: {tokens: 18000}")
    repo.commit({"skills/shout/SKILL.md": skill() + RULE})

    plan = repo.run("compare", "HEAD~", "HEAD", "--dry-run", "--json").json

    assert plan["gave_up"] == ["repeats"] and plan["tokens"] <= 18_000


def test_with_a_price_a_run_names_its_cap_in_dollars(start, make_repo):
    start(FakeAnthropic)
    repo = make_repo(settings="budget: {usd: 2}\nrepeats: 1")
    repo.commit({"skills/shout/SKILL.md": skill() + RULE})

    assert "The run stops at $2.00, or after 60 minutes." in repo.run("compare", "HEAD~", "HEAD").err


def test_every_model_that_the_manual_names_has_a_price_and_no_date_of_retirement():
    pages = [ROOT / "README.md", ROOT / "examples/demo.py", *(ROOT / "handlers/budwood_handlers/cli").glob("*.*")]
    pages += [page for page in (ROOT / "docs").rglob("*.md") if page.name != "benchmarks.md"]
    text = "\n".join(page.read_text() for page in pages)
    names = set(re.findall(r"\b(?:openai|anthropic|gemini)/(?:gpt|claude|gemini|o\d)[\w.-]*\w", text))

    assert names and [name for name in names if price_of(name, Operator()) is None] == []
    assert [name for name in names if listing(name, Operator()).get("deprecation_date")] == []


def test_a_provider_that_needs_the_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setenv("BUDWOOD_MODEL", BEDROCK)
    monkeypatch.setattr("budwood.models.wire.importlib.util.find_spec", lambda name: None)

    with pytest.raises(ProviderError, match=r"pip install '\.\[providers\]'"):
        connect()


def test_mistral_is_reached_through_the_extra(monkeypatch):
    pytest.importorskip("litellm")
    with FakeModel() as mistral:
        setattr(mistral, "mistral-small-latest", lambda request: "Hello.")
        monkeypatch.setenv("BUDWOOD_MODEL", "mistral/mistral-small-latest")
        monkeypatch.setenv("BUDWOOD_API_KEY", KEY)
        monkeypatch.setenv("MISTRAL_API_BASE", mistral.url)

        assert (greet("task"), mistral.keys) == (["Hello."], {KEY})


@pytest.mark.parametrize(
    ("models", "extras"),
    [
        (["anthropic/claude-haiku-4-5", "gpt-5.4-mini"], ""),
        (["local", ""], "[local]"),
        ([BEDROCK, "vertex_ai/gemini-3.6-flash"], "[providers]"),
        (["local/some/model", "openai/gpt-5.4-mini, mistral/mistral-small-latest"], "[local,providers]"),
    ],
)
def test_the_action_installs_the_extras_that_its_models_need(tmp_path, models, extras):
    steps = {step["name"]: step for step in yaml.safe_load((ROOT / "action/action.yml").read_text())["runs"]["steps"]}
    naming, install = steps["Name the caches"]["run"], steps["Install budwood"]["run"]
    pip = tmp_path / "budwood/bin/pip"
    pip.parent.mkdir(parents=True)
    pip.write_text('#!/bin/sh\necho "$@"')
    pip.chmod(0o755)
    variables = {"BUDWOOD_MODEL": models[0], "BUDWOOD_ALLOWED_MODELS": models[1], "RUNNER_TEMP": str(tmp_path)}
    variables |= {"GITHUB_ACTION_PATH": str(ROOT / "action"), "GITHUB_OUTPUT": str(tmp_path / "outputs")}

    subprocess.run(["bash", "-ec", naming], env=os.environ | variables, check=True)
    variables["EXTRA"] = re.search("^extra=(.*)", (tmp_path / "outputs").read_text(), re.M)[1]
    said = subprocess.check_output(["bash", "-ec", f"python3() {{ :; }}\n{install}"], env=os.environ | variables)

    assert said.decode().split()[-1] == f"{ROOT}{extras}"
    [native] = re.findall(r"^ *(openai/\*.*)\) ;;", naming, re.M)
    assert all(route_of(prefix.strip().replace("*", "some-model")).is_native for prefix in native.split("|"))
