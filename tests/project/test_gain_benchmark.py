"""`benchmarks/gain` with scripted models: what it charges, what each arm may see and change, and resuming."""

import csv
import json
import os
import subprocess
import sys
import time

import pytest

from support import tool_lists
from support.edits import add, describe_tools
from support.model import CutOff, FakeModel, Refusal
from support.paths import ROOT
from support.repos import RULE, learnable, skill

GAIN = ROOT / "benchmarks" / "gain"
CLONE = os.environ.get("SKILLOPT_CLONE")


class Lanes(FakeModel):
    """It answers to `reflection-LANE` as to `reflection`."""

    def __getattr__(self, name):
        return getattr(self, name.partition("-")[0]) if "-" in name else object.__getattribute__(self, name)


@pytest.fixture
def reflector():
    with Lanes() as fake:
        fake.reflection = proposing(RULE, skill(body=RULE), add(RULE))
        fake.judge = lambda request: json.dumps({"reason": "It is clear.", "merge": "yes"})
        yield fake


def proposing(component, document, edit):
    """Answer gepa, the plain request and budwood, each in its own form."""

    def reflect(request):
        if "response_format" in request.body:
            return edit
        return f"<document>{document}</document>" if "<document>" in request.text else f"```\n{component}\n```"

    return reflect


def gain(repo, out, agent, reflector, *arguments):
    command = [sys.executable, GAIN, repo.path, "--out", out, "--seeds", "1", "--budgets", "0.06"]
    command += ["--agent", "openai/task", "--agent-url", agent.url]
    command += ["--reflector", "openai/reflection-{lane}", "--reflector-url", reflector.url]
    return subprocess.run([*command, *arguments], capture_output=True, text=True)


def rows(path, **wanted):
    found = csv.DictReader(path.read_text().splitlines())
    return {row["arm"]: row for row in found if wanted.items() <= row.items()}


def scores(path, **wanted):
    return {arm: float(row["score"]) for arm, row in rows(path, **wanted).items()}


def test_arms_take_turns_at_the_agent_keep_to_their_budgets_and_are_judged_blind(model, reflector, make_repo, tmp_path):
    learnable(model)
    shout, at_once, texts_at_once, out = model.task, [], set(), tmp_path / "out"

    def agent(request):
        at_once.append(request.system)
        time.sleep(0.005)
        texts_at_once.add(len(set(at_once)))
        at_once.remove(request.system)
        return shout(request) if RULE in request.system else CutOff(request.user)

    model.task = agent
    options = ["--seeds", "1", "2", "--budgets", "0.00005", "0.06", "--jobs", "6", "--judge", "openai/judge"]

    ran = gain(make_repo(), out, model, reflector, *options)

    assert ran.returncode == 0, ran.stderr
    assert scores(out / "held-out.csv", budget="0.06") == {"rewrite": 1, "gepa": 1, "budwood": 1}
    assert scores(out / "held-out.csv", budget="5e-05") == {"rewrite": 0, "gepa": 0, "budwood": 0}
    assert rows(out / "held-out.csv")["unchanged"]["scores"] == " ".join("0" * 12)
    assert all(0 < float(row["dollars"]) <= 0.06 for row in rows(out / "held-out.csv", budget="0.06").values())
    assert texts_at_once == {1}
    assert len({request.text for request in model.requests}) == len(model.requests)
    assert {(r.body["temperature"], r.body["max_completion_tokens"]) for r in model.requests} == {(0, 64)}
    lanes = {request.role.removeprefix("reflection-") for request in reflector.requests} - {"judge"}
    assert len(lanes) == 6 and all(f"Lane {lane} is" in ran.stderr for lane in lanes)
    assert not any("holdout" in request.text for request in reflector.requests)
    assert "| $0.06 | unchanged | +100.0 (" in ran.stdout and "| $0.06 | gepa | +0.0 (" in ran.stdout
    assert "budwood does not reach gepa's final score" in ran.stdout
    diffs = {path.read_text() for path in out.glob("held-out/*/*-0.06/edit.diff")}
    assert len(reflector.asked("judge")) == len(diffs) and "| gepa | 2 of 2 | 0 |" in ran.stdout
    assert not any(arm in request.text for request in reflector.asked("judge") for arm in ("gepa", "budwood"))
    assert rows(out / "held-out-judged.csv")["budwood"]["reason"] == "It is clear."


def test_a_stopped_run_goes_on_at_another_address_and_joins_the_table(model, reflector, make_repo, tmp_path):
    learnable(model)
    repo, out, shout, costs = make_repo(), tmp_path / "out", model.task, []
    model.task = lambda request: Refusal(503) if RULE in request.system else shout(request)

    def count(server, read, written):
        def counting(request, respond=server.respond):
            status, answer = respond(request)
            if status == 200 and "holdout" not in request.text:
                costs.append(answer["usage"]["prompt_tokens"] * read + answer["usage"]["completion_tokens"] * written)
            return status, answer

        server.respond = counting

    count(model, 1, 5)
    count(reflector, 3, 15)
    stopped = gain(repo, out, model, reflector, "--arms", "gepa")
    with FakeModel() as moved:
        moved.task = shout
        count(moved, 1, 5)
        gain(repo, out, moved, moved, "--arms", "gepa")
        paid = sum(costs) / 1e6
        gain(repo, out, moved, reflector, "--arms", "rewrite")

    assert (stopped.returncode, stopped.stdout) == (1, "") and "Run the same command" in stopped.stderr
    assert scores(out / "held-out.csv") == {"unchanged": 0, "rewrite": 1, "gepa": 1}
    assert float(rows(out / "held-out.csv")["gepa"]["dollars"]) == paid


def test_a_batch_that_cannot_be_paid_for_is_not_run_and_tuning_runs_no_held_out_case(
    model, reflector, make_repo, tmp_path
):
    options = ["--arms", "rewrite", "--budgets", "0.00008", "--tune"]

    gain(make_repo(), tmp_path / "out", model, reflector, *options, "--concurrency", "8")

    assert sum("train" in request.user for request in model.requests) == 1
    assert not any("holdout" in request.text for request in model.requests)
    assert rows(tmp_path / "out" / "tuning.csv")["rewrite"]["ran_out"] == "True"


def test_every_arm_can_change_a_tools_description_and_nothing_else(model, reflector, make_repo, tmp_path):
    model.task = tool_lists.choose
    edit = describe_tools(**{"weather": "About rain.", "weather.query": "A place."})
    reflector.reflection = proposing("About rain.", "Notes\n\n## weather\n\nAbout\nrain.\n\n## news\n", edit)

    ran = gain(make_repo(tool_lists.files()), tmp_path / "out", model, reflector, "--calling", "auto")

    assert ran.returncode == 0, ran.stderr
    texts = [path.read_text() for path in (tmp_path / "out").glob("held-out/*/*-1-0.06/tools.json")]
    assert texts == [tool_lists.tool_list(weather="About rain.")] * 3
    assert scores(tmp_path / "out" / "held-out.csv", seed="1") == {"rewrite": 1, "gepa": 1, "budwood": 1}


@pytest.mark.skipif(not CLONE, reason="SKILLOPT_CLONE does not name a clone of SkillOpt's repository")
def test_skillopts_own_trainer_finds_an_edit_and_is_replayed_for_nothing(model, reflector, make_repo, tmp_path):
    learnable(model, helps=lambda prompt: not prompt.endswith(" 0"))
    edits = {"edits": [{"op": "append", "content": RULE}]}
    reflector.reflection = lambda r: json.dumps({"patch": edits, "slow_update_content": "Go on."} | edits)
    options = ["--arms", "skillopt", "--skillopt", CLONE, "--seeds", "1", "2", "--jobs", "2", "--budgets", "0.01", "1"]
    repo, out = make_repo(), tmp_path / "out"

    first = gain(repo, out, model, reflector, *options)
    asked = len(reflector.requests)
    again = gain(repo, out, model, reflector, *options)

    assert first.returncode == 0, first.stderr
    assert "Traceback" not in first.stderr and first.stdout.startswith("Held-out")
    small, large = (rows(out / "held-out.csv", budget=budget)["skillopt"] for budget in ("0.01", "1.0"))
    assert (small["ran_out"], large["ran_out"]) == ("True", "False")
    assert small["scores"] == large["scores"] and float(large["score"]) > 0.9
    assert len({request.role for request in reflector.requests}) == 2
    assert (again.returncode, len(reflector.requests)) == (0, asked)
