"""From sessions in which a skill went wrong to a fix that is measured on what the agent does."""

import json
from pathlib import Path

import pytest

from support import replays
from support.judging import tagged
from support.model import Refusal
from support.replays import BEHAVIOR, FIX, PATH, REQUESTS, STATUS, TEXT, TOO_FAR, VAGUE, WRONG, edits_asked, script
from support.repos import Repo


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "traces.jsonl").write_bytes(replays.sessions())
    return Repo(tmp_path / "repo", replays.files())


def improve(repo, *flags):
    ran = repo.run("dojo", "improve", repo.path.parent / "traces.jsonl", "--skill", "publish", "--json", *flags)
    [run] = ran.json["runs"]
    return run, repo.run("show", run["run"]).out


def all_in_git(repo):
    return repo.git("log", "--all", "-p")


def test_the_cure_in_the_sessions_becomes_a_proven_edit(repo, model):
    script(model)

    run, report = improve(repo, "--private")

    assert run["verdict"] == "improved" and run["target"] == {
        "behavior": BEHAVIOR,
        "before": 0,
        "after": 1,
        "cases": 18,
    }
    assert FIX in repo.read(PATH, run["branch"])
    assert repo.git("diff", "--name-only", "main", run["branch"]) == PATH
    for row in ("| Of those, real sessions | 2 | 0 | 2 |", "| Where it must not apply | 18 | 18 | 18 |"):
        assert row in report
    assert "| Corrections a case | 19 | 2.00 | 0.00 |" in report and "Adjacent regressions:" in report
    assert "The gain holds for simulated variants" in report and "9 came from the recordings" in report
    assert "-> building" in report and "Zanzibar" not in all_in_git(repo)

    [editing] = edits_asked(model)
    assert "until curl" in editing and "The cure, seen to work" in editing
    assert sum(request in editing for request in REQUESTS.values()) == 3
    held_out = [request for request in REQUESTS.values() if request not in editing]
    [diagnosing] = filter(replays.is_diagnosing, model.requests)
    assert not any(request in diagnosing.text for request in held_out)
    writing = [tagged(each, "recording") for each in filter(replays.is_writing_variants, model.requests)]
    assert all(sum(request in text for request in REQUESTS.values()) == 1 for text in writing)

    corrected = [each for each in model.asked("judge") if "Sorry." in tagged(each, "answer")]
    assert corrected and all(tagged(each, "corrections") for each in corrected)

    simulating = [each.text for each in filter(replays.is_simulating, model.requests)]
    assert simulating and not any("report its output" in text or "unless asked" in text for text in simulating)
    assert "echo Queued" in simulating[0]


@pytest.mark.parametrize("edit", [VAGUE, WRONG, TOO_FAR], ids=["vague", "wrong address", "too far"])
def test_advice_that_would_not_work_is_never_improved(repo, model, edit):
    script(model, edit)

    run, report = improve(repo, "--private")

    assert run["verdict"] != "improved" and run["branch"] is None
    assert ("addresses gate" in report) == (edit == WRONG)


def test_a_wrong_address_that_a_person_pushes_to_the_proposal_is_rejected(repo, model):
    script(model)
    run, _ = improve(repo, "--private")
    repo.git("switch", "-q", run["branch"])
    repo.commit({PATH: repo.read(PATH).replace(FIX, WRONG)})
    repo.git("switch", "-q", "main")

    [result] = repo.run("compare", "main", run["branch"], "--json").json["results"]

    assert result["verdict"] == "rejected" and result["after"] == 0


def test_replays_that_the_old_skill_passes_still_count_and_the_report_says_so(repo, model):
    script(model)
    careful = replays.Use("terminal", command=f"curl {STATUS}")

    def agent(request):
        is_lucky = request.said[0].startswith("Publish faq:") and request.said[0][-1] in "abcdefgh"
        return careful if is_lucky and 1 <= len(request.results) < 3 else replays.agent(request)

    model.task = agent
    run, report = improve(repo, "--private")

    passed = round(run["target"]["before"] * 18)
    assert run["target"]["cases"] == 18 and passed > 1
    assert f"{passed} replays did not reproduce the problem, and still counted." in report


def test_a_public_repository_gets_no_word_of_a_trace_and_is_told_what_that_cost(repo, model):
    script(model, behavior=f"Poll {STATUS} first.", too_far="Bothering the Zanzibar team.")

    run, report = improve(repo)

    assert run["verdict"] == "no_gain" and "A fix needs 1 detail that only the traces hold" in report
    assert not any(text in all_in_git(repo) + report for text in ("internal.test", "Zanzibar", *REQUESTS.values()))


def test_a_simulator_that_fails_is_no_score(repo, model):
    script(model)
    model.disturb = lambda request: Refusal(500) if replays.is_simulating(request) else None

    run, _ = improve(repo, "--private")

    assert run["verdict"] == "errored" and run["before"] is None


def test_sessions_that_no_edit_could_fix_start_no_search(repo, model):
    script(model, can_be_fixed="no")

    _, report = improve(repo, "--private")

    assert "nothing in the sessions that an edit to the skill could fix" in report and not model.asked("task")


def test_a_second_try_shares_the_limit_and_holds_out_no_session_that_the_first_saw(repo, model):
    script(model, VAGUE)
    improve(repo, "--private")
    seen = [request for request in REQUESTS.values() if request in edits_asked(model)[0]]
    model.requests.clear()
    script(model)

    run, _ = improve(repo, "--private")

    assert run["verdict"] == "improved"
    assert [request for request in REQUESTS.values() if request in edits_asked(model)[0]] == seen


def test_a_merged_fix_is_rechecked_on_its_replays_until_they_are_gone(repo, model, tmp_path):
    script(model)
    run, _ = improve(repo, "--private")
    repo.git("merge", "-q", "--no-ff", run["branch"])

    [result] = repo.run("recheck", run["run"], "--json").json["results"]
    assert (result["before"], result["after"], result["scored_on"]) == (0, 1, 18)

    [kept] = Path(tmp_path, "home", "trace-cases").iterdir()
    assert len(json.loads(kept.read_text())["cases"]) == 37
    kept.unlink()
    ran = repo.run("recheck", run["run"])
    assert "37 could not be run" in ran.out and TEXT not in ran.out
