"""Replays of awkward sessions, and runs that are cut short."""

import json
import sys
from pathlib import Path

from budwood.pipeline.evolution import Evolution
from support import replays
from support.judging import tagged
from support.model import Refusal
from support.replays import REQUESTS, script
from support.repos import Repo

CUSTOMER = "Invoice INV-20417 is overdue for Okonkwo Freight"


def improve(tmp_path, sessions, *flags):
    (tmp_path / "traces.jsonl").write_bytes(sessions)
    repo = Repo(tmp_path / "repo", replays.files())
    return repo, repo.run("dojo", "improve", tmp_path / "traces.jsonl", "--skill", "publish", "--json", *flags)


def all_in_git(repo):
    return repo.git("log", "--all", "-p")


def test_two_sessions_with_one_request_keep_their_recordings_apart_out_of_git_and_cached(tmp_path, anthropic):
    script(anthropic)
    usual = anthropic.judge
    recorded = json.dumps({"state": "", "recorded_call": 2, "result": "", "changes_anything": "no"})
    anthropic.judge = lambda r: recorded if "publish.sh" in tagged(r, "latest_call") else usual(r)
    anthropic.task = lambda r: replays.agent(r) if r.results else replays.Use("terminal", command="sh publish.sh")
    sessions = replays.sessions(
        dict.fromkeys(["pricing", "imprint"], "/publish"),
        lambda page: [(f"look_up_{page}", {}, f"{CUSTOMER}\n" + "and so on " * 300)],
    )

    repo, ran = improve(tmp_path, sessions, "--private")

    assert ran.json["runs"][0]["verdict"] == "improved"
    assert "Okonkwo" not in all_in_git(repo) and "(as in the recording)" in all_in_git(repo)
    assert len(anthropic.asked("task")[0].tools) == 2 and len(anthropic.asked("task")[-1].tools) == 3
    simulated = [usage for request, usage in anthropic.usages if replays.is_simulating(request)]
    assert sum(u["cache_read_input_tokens"] for u in simulated) > 2 * sum(u["input_tokens"] for u in simulated)


def test_a_provider_that_repeats_a_trace_when_asked_for_an_edit_is_not_quoted(tmp_path, model):
    script(model)
    refusal = Refusal(500, "Cannot process: Zanzibar office still gets the old build")
    model.disturb = lambda request: refusal if tagged(request, "failed_cases") else None

    repo, ran = improve(tmp_path, replays.sessions())

    assert ran.json["runs"][0]["verdict"] == "errored"
    assert "Zanzibar" not in all_in_git(repo) + ran.out + ran.err


def test_a_killed_runs_edit_is_measured_on_its_replays_and_expired_ones_are_unmeasured(tmp_path, model, monkeypatch):
    script(model)
    with monkeypatch.context() as killed:
        killed.setattr(Evolution, "assess", lambda *_: sys.exit(9))
        repo, _ = improve(tmp_path, replays.sessions(dict(list(REQUESTS.items())[:2])), "--private")
    [kept] = Path(tmp_path, "home", "trace-cases").iterdir()
    model.requests.clear()

    cases = kept.read_bytes()
    kept.unlink()
    refused = repo.run("measure", kept.stem)
    assert "are gone" in refused.err and not model.requests

    kept.write_bytes(cases)
    run = repo.run("measure", kept.stem, "--json").json
    assert run["verdict"] == "improved" and not model.asked("reflection")

    repo.git("merge", "-q", "--no-ff", run["branch"])
    assert [each["verdict"] for each in repo.run("recheck", "--json").json["results"]] == ["no_gain"]
    for file in kept.parent.iterdir():
        file.unlink()
    weekly = repo.run("recheck")
    assert "Not measured" in weekly.out and "expired with their traces" in weekly.out and "Drift" not in weekly.out
