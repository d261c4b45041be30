"""`benchmarks/gain` with a scripted model: what it counts, what each arm may see, and resuming."""

import csv
import subprocess
import sys

from support.edits import add
from support.model import Refusal
from support.paths import ROOT
from support.repos import RULE, learnable

GAIN = ROOT / "benchmarks" / "gain"


def gain(repo, out, *arguments):
    command = [sys.executable, GAIN, repo.path, "--out", out, "--seeds", "1", "--budgets", "8000", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def rows(path):
    return {row["arm"]: row for row in csv.DictReader(path.read_text().splitlines())}


def test_every_arm_can_find_an_edit_within_the_budget_and_none_sees_a_held_out_case(model, make_repo, tmp_path):
    def reflect(request):
        if "response_format" in request.body:
            return add(RULE)
        return f'[{{"op": "add", "content": "{RULE}"}}]' if "JSON" in request.text else f"```\n{RULE}\n```"

    learnable(model)
    model.reflection = reflect

    ran = gain(make_repo(), tmp_path / "out")

    assert ran.returncode == 0, ran.stderr
    found = rows(tmp_path / "out" / "held-out.csv")
    scores = {arm: float(row["score"]) for arm, row in found.items()}
    assert scores == {"unchanged": 0, "control": 0, "gepa": 1, "skillopt": 1, "budwood": 1}
    assert all(0 < int(row["tokens"]) <= 8000 for arm, row in found.items() if arm != "unchanged")
    assert all(0 < int(found[arm]["found_after"]) < int(found[arm]["tokens"]) for arm in scores if scores[arm])
    assert not any("holdout" in request.text for request in model.asked("reflection"))
    assert "against control at 8,000: +100.0 points" in ran.stdout
    assert (tmp_path / "out" / "held-out.png").read_bytes().startswith(b"\x89PNG")


def test_an_interrupted_run_goes_on_and_counts_what_the_endpoint_answered(model, make_repo, tmp_path):
    learnable(model)
    repo, shout, answered = make_repo(), model.task, []
    model.task = lambda request: Refusal(503) if RULE in request.system else shout(request)
    respond = model.respond

    def counting(request):
        status, answer = respond(request)
        answered.extend([(request, answer["usage"]["total_tokens"])] if status == 200 else [])
        return status, answer

    model.respond = counting

    stopped = gain(repo, tmp_path / "out", "--arms", "budwood")
    model.task = shout
    gain(repo, tmp_path / "out", "--arms", "budwood")

    assert stopped.returncode == 1 and "Run the same command" in stopped.stderr
    assert len({request.text for request, _ in answered}) == len(answered)
    searched = [(request.role, tokens) for request, tokens in answered if "holdout" not in request.text]
    row = rows(tmp_path / "out" / "held-out.csv")["budwood"]
    assert (float(row["score"]), int(row["tokens"])) == (1, sum(tokens for _, tokens in searched))
    assert int(row["rollouts"]) == sum(role == "task" for role, _ in searched)


def test_a_peer_whose_provider_refused_gets_no_score(model, make_repo, tmp_path):
    model.reflection = lambda request: Refusal(401, "bad key")

    ran = gain(make_repo(), tmp_path / "out", "--arms", "gepa")

    assert (ran.returncode, ran.stdout) == (1, "") and "bad key" in ran.stderr


def test_tuning_runs_no_held_out_case(model, make_repo, tmp_path):
    learnable(model)

    gain(make_repo(), tmp_path / "out", "--arms", "budwood", "--tune")

    assert float(rows(tmp_path / "out" / "tuning.csv")["budwood"]["score"]) == 1
    assert not any("holdout" in request.text for request in model.requests)
