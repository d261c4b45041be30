"""What a run has found or measured is kept, and what it could not measure is never passed off as a result."""

import errno
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading

import pytest

from budwood.base.errors import CancelledError
from budwood.ledger.store import Ledger
from budwood.pipeline.context import RunContext
from budwood.repository.git import Repository
from support import complaints
from support.model import Refusal
from support.proposals import check
from support.repos import RULE, cases, learnable, skill, skill_files

PATH, SLOW = "skills/shout/SKILL.md", "Think forever."
COMPARE = ("compare", "HEAD~", "HEAD")


def failing(model, when):
    """Make the task model fail some requests, and give a function that mends it."""
    usual = model.task
    model.task = lambda request: Refusal(500, "it broke") if when(request) else usual(request)
    return lambda: setattr(model, "task", usual)


def at_sonnets_prices(monkeypatch, usd):
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_INPUT_TOKENS", "3")
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS", "15")
    monkeypatch.setenv("BUDWOOD_MAX_USD", str(usd))


@pytest.mark.parametrize(("lost", "status", "opening"), [(14, 1, "Regression"), (2, 0, "Inconclusive")])
def test_cases_that_only_the_new_text_cannot_answer_are_named_and_never_pass(model, make_repo, lost, status, opening):
    repo = make_repo(skill_files(evals=cases(0, 0, 25)))
    repo.commit({PATH: f"{skill()}{SLOW}\n"})
    model.task = lambda request: request.user.upper()
    failing(model, lambda request: SLOW in request.system and int(request.user.split()[-1]) < lost)

    ran = repo.run(*COMPARE)

    assert ran.status == status and ran.out.startswith(f"**{opening}")
    assert f"{lost} cases went unscored with the new text only: `holdout-0`" in ran.out.partition("Every gate")[0]


def test_a_fault_that_passes_on_one_side_costs_no_case(model, make_repo):
    repo = make_repo()
    repo.commit({PATH: f"{skill()}Be brief.\n"})
    model.task = lambda request: request.user.upper()
    failing(model, lambda request: "brief" in request.system and "val" in request.user and len(model.requests) <= 96)

    (result,) = repo.run(*COMPARE, "--json").json["results"]

    assert (result["verdict"], result["cases"], result["after"]) == ("no_gain", 24, 1)


def test_a_targets_guards_must_be_scored_themselves_and_its_edit_is_measured_later_on_the_same_cases(model, make_repo):
    complaints.script(model)
    repo = make_repo(complaints.files(), "min_cases: 30")
    mend = failing(model, lambda request: request.user in ("Write to Asia, on topic 0", "Write to Asia, on topic 1"))

    first = repo.run("evolve", "note", "--report", complaints.COMPLAINT, "--json").json
    mend()
    model.requests.clear()
    second = repo.run("measure", first["run"], "--json").json

    assert first["verdict"] == "errored" and "2 of the 6 own cases" in first["error"]
    assert (second["verdict"], second["target"]["cases"], model.asked("reflection")) == ("improved", 18, [])
    earlier, later = Ledger(Repository(repo.path)).runs
    assert earlier.cases == later.cases and later.results[0].look == 1


def test_a_small_group_does_not_break_by_losing_one_check_of_many(model, make_repo):
    checks = [{"type": "contains", "value": word} for word in "abcd"]
    repo = make_repo(skill_files(evals=[{"prompt": f"Task {n}", "assertions": checks} for n in range(6)]))
    repo.commit({PATH: f"{skill()}Be brief.\n"})
    verdicts = []
    for brief in ("a b c", "a b"):
        model.task = lambda r, brief=brief: brief if "brief" in r.system and r.user == "Task 0" else "a b c d"
        verdicts.append(repo.run(*COMPARE, "--json").json["results"][0]["verdict"])

    assert verdicts == ["no_gain", "regressed"]


def two_changes(make_repo, model):
    """`shout` regresses, and `wide` has ten times the cases."""
    wide = skill_files("wide", evals=cases(0, 0, 120, "item"))
    repo = make_repo(skill_files(text=f"{skill()}{RULE}\n", evals=cases(0, 0, 12)) | wide, "max_neighbours: 0")
    repo.commit({PATH: skill(), "skills/wide/SKILL.md": f"{skill('wide')}Be brief.\n"})
    model.task = lambda request: ("LOUD" if RULE in request.system else "soft") * 1000
    return repo


def test_a_change_that_the_budget_cannot_cover_is_refused_and_the_other_still_fails(model, make_repo, monkeypatch):
    at_sonnets_prices(monkeypatch, 2)

    ran = two_changes(make_repo, model).run(*COMPARE, "--json")

    shout, wide = ran.json["results"]
    assert (ran.status, shout["verdict"], wide["verdict"]) == (1, "regressed", "errored")
    assert "needs about" in wide["error"] and sum("item" in request.user for request in model.requests) == 4


def test_a_provider_that_dies_on_a_second_change_does_not_hide_the_first(model, make_repo):
    repo = two_changes(make_repo, model)
    failing(model, lambda request: "item" in request.user)

    ran = repo.run(*COMPARE, "--json")

    assert (ran.status, [result["verdict"] for result in ran.json["results"]]) == (1, ["regressed", "errored"])


def with_ctrl_c(model, repo, when, *arguments):
    """Run a command, and signal all of its process group at a request, as a terminal does."""
    usual, is_time, has_ended = model.task, threading.Event(), threading.Event()

    def task(request):
        if when(request):
            is_time.set()
            has_ended.wait(60)
        return usual(request)

    model.task = task
    program = "import signal as s, budwood_handlers.cli as c; s.signal(s.SIGINT, s.default_int_handler); c.main()"
    command = [sys.executable, "-c", program, *arguments, "--repo", repo.path, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert is_time.wait(60)
        os.killpg(process.pid, signal.SIGINT)
        output, _ = process.communicate()
    has_ended.set()
    assert process.returncode == 130
    return json.loads(output)


def test_ctrl_c_in_a_comparison_shows_what_was_measured(model, make_repo):
    repo = two_changes(make_repo, model)

    shout, wide = with_ctrl_c(model, repo, lambda request: "item" in request.user, *COMPARE)["results"]

    assert (shout["verdict"], wide["verdict"], wide["error"]) == ("regressed", "errored", "The run was cancelled.")


def test_ctrl_c_after_a_search_keeps_its_edit(model, make_repo):
    learnable(model)
    repo = make_repo()

    shown = with_ctrl_c(model, repo, lambda request: "holdout" in request.user, "evolve", "shout")

    assert f"+{RULE}" in shown["unmeasured_edit"] and Ledger(Repository(repo.path)).get(shown["run"]).unmeasured


def test_a_cancel_does_not_lift_a_regression_that_its_own_run_had_found(world, monkeypatch):
    learnable(world.model)
    files = skill_files(text=f"{skill()}{RULE}\n", evals=cases(0, 0, 12)) | skill_files("wide", evals=cases(0, 0, 40))
    repo = world.repo_with_skill(files=files)

    def cancel(run_context, stage, *progress):
        if stage == "measuring `wide`":
            raise CancelledError("Cancelled.")

    monkeypatch.setattr(RunContext, "say", cancel)
    pull = repo.open_pull({PATH: skill(), "skills/wide/SKILL.md": f"{skill('wide')}Be brief.\n"})
    world.finish_jobs()

    assert check(pull).conclusion == "failure" and "`shout` does worse" in world.said(pull)[0]


def test_an_edit_outlasts_an_outage_and_later_commits_and_is_measured_once_with_no_search(model, make_repo):
    learnable(model)
    repo, mend = make_repo(), failing(model, lambda request: "holdout" in request.user)

    ran = repo.run("evolve", "shout")

    assert ran.status == 2 and f"+{RULE}" in ran.out and "it broke" in ran.out and "`budwood measure r-" in ran.out
    assert repo.run("skills", "pending", "--json").json["proposals"] == []
    mend()
    model.requests.clear()
    repo.commit({"notes.txt": "Later."})
    measured = repo.run("measure", "--json").json
    assert (measured["verdict"], measured["scored_on"], model.asked("reflection")) == ("improved", 12, [])
    assert repo.run("measure", "--json").json["results"][0]["verdict"] == "improved"
    assert repo.run("skills", "approve").status == 0 and RULE in repo.read(PATH) and repo.read("notes.txt")


@pytest.mark.parametrize("stop", [KeyboardInterrupt, CancelledError("Cancelled.")])
def test_an_edit_outlasts_a_stop_in_the_middle_of_the_search(model, make_repo, monkeypatch, stop):
    learnable(model, helps=lambda prompt: not prompt.endswith("0"))
    propose, is_asking_again, has_stopped = model.reflection, threading.Event(), threading.Event()

    def reflection(request):
        if len(model.asked("reflection")) > 1:
            is_asking_again.set()
            has_stopped.wait(30)
        return propose(request)

    def press(run_context, *progress):
        if is_asking_again.is_set():
            raise stop

    model.reflection = reflection
    repo = make_repo()
    with monkeypatch.context() as patch:
        patch.setattr(RunContext, "say", press)
        ran = repo.run("evolve", "shout")
    has_stopped.set()

    assert ran.status in (2, 130) and "cancelled" in ran.out and f"+{RULE}" in ran.out
    assert repo.run("measure", "--json").json["verdict"] == "improved"


def test_a_result_is_shown_when_the_disk_fills_and_its_edit_can_be_measured_later(model, make_repo, monkeypatch):
    learnable(model)
    repo, real = make_repo(), tempfile.TemporaryFile

    def full(*arguments, **options):
        if any("holdout" in request.user for request in model.requests):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "TemporaryFile", full)
        ran = repo.run("evolve", "shout")

    assert ran.status == 2 and "No space left" in ran.err and f"+{RULE}" in ran.out and "scored 100%" in ran.out
    assert repo.run("measure", "shout", "--json").json["verdict"] == "improved"
    assert not list(repo.path.glob(".git/budwood/unrecorded/*"))


def test_on_github_a_kept_edit_is_measured_from_its_issue(world):
    learnable(world.model)
    mend = failing(world.model, lambda request: "holdout" in request.user)
    issue = world.repo_with_skill().open_issue("Too quiet", "")
    issue.comment("/evolve shout")
    world.finish_jobs()

    assert issue.repo.pulls == [] and RULE in world.said(issue)[0] and "`/evolve measure r-" in world.said(issue)[0]
    mend()
    world.model.requests.clear()
    issue.comment("/evolve measure")
    world.finish_jobs()

    (pull,) = issue.repo.pulls
    assert world.said(pull)[0].startswith("**Ready for review") and world.model.asked("reflection") == []


def test_a_search_whose_training_cases_are_all_refused_says_so(model, make_repo):
    learnable(model)
    failing(model, lambda request: "train" in request.user)

    ran = make_repo().run("evolve", "shout")

    assert ran.status == 2 and "could not score 8 of 8 training cases" in ran.out and "it broke" in ran.out
    assert "stopped helping" not in ran.out


def test_a_search_with_no_request_fits_its_plan_again_to_long_replies(model, make_repo, monkeypatch):
    at_sonnets_prices(monkeypatch, 2)
    learnable(model)
    model.task = lambda request: ("LOUD" if RULE in request.system else "soft") * 1700
    repo = make_repo()
    assert repo.run("evolve", "shout", "--dry-run", "--json").json["gave_up"] == []

    found = repo.run("evolve", "shout", "--json").json

    assert found["verdict"] == "improved" and found["usage"]["usd"] <= 2
    assert "repeats" in Ledger(Repository(repo.path)).get(found["run"]).gave_up


@pytest.mark.parametrize(("settings", "neighbours"), [("", 1), ("max_neighbours: 3", 3)])
def test_neighbours_get_a_quarter_of_the_budget_unless_the_settings_count_them(
    model, make_repo, monkeypatch, settings, neighbours
):
    at_sonnets_prices(monkeypatch, 2)
    files = skill_files()
    for name in ("one", "two", "three"):
        files |= skill_files(name, skill(name, "Use the `shout` skill first.\n"), cases(word=name))

    plan = make_repo(files, settings).run("evolve", "shout", "--dry-run", "--json").json

    assert len(plan["neighbours"]) == neighbours
