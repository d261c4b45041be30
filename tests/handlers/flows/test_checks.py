"""The check and the comment on people's pull requests."""

import pytest

from support.model import Refusal
from support.proposals import SETTINGS, SKILL, TEXT, check, deliver_again, edit, make_repo
from support.repos import RULE, cases, learnable, skill_files

EVALS = "skills/shout/evals/evals.json"


@pytest.fixture
def repo(world):
    learnable(world.model)
    return make_repo(world, files={SKILL: f"{TEXT}{RULE}\n"}, holdout=20)


def test_a_regression_fails_on_the_base_s_cases_and_its_fix_passes_in_the_same_comment(world, repo):
    weakened = {EVALS: skill_files(evals=[{"prompt": "A", "assertions": [{"type": "equals", "value": "A"}]}])[EVALS]}
    pull = repo.open_pull(edit(repo, RULE, "Answer in any letters.") | weakened, branch="budwood/shout-r-00000000")
    world.github.faults.fail("POST */check-runs", after=True)
    world.github.faults.fail("POST */issues/1/comments", after=True)
    world.github.faults.fail("PATCH */check-runs/*", after=True)
    world.finish_jobs()

    (comment,), (run,) = world.said(pull), world.ledger(repo)
    assert [each.conclusion for each in repo.checks] == ["failure"]
    assert comment.startswith("**Regression") and "Those in the base were used" in comment
    assert len(world.model.requests) == run["usage"]["rollouts"]

    pull.push({"notes.txt": "A push that is overtaken."})
    pull.push(edit(repo, "want it back", "would like it back"))
    world.finish_jobs()
    calls = len(world.model.requests)
    deliver_again(world)

    (comment,) = world.said(pull)
    assert check(pull).conclusion == "success" and comment.startswith("**No regression") and "failed" not in comment
    assert (len(world.ledger(repo)), len(repo.checks), len(world.model.requests)) == (2, 2, calls)

    check(pull).rerequest()
    world.finish_jobs()
    assert len(world.ledger(repo)) == 3 and check(pull).conclusion == "success" and len(world.said(pull)) == 1


def test_a_failed_check_is_not_lifted_by_a_run_that_could_not_measure(world, repo):
    repo.protect(checks=["budwood"])
    pull = repo.open_pull(edit(repo, RULE, "Answer in any letters."), by="stranger", fork=True)
    pull.comment("/evolve measure")
    world.finish_jobs()
    assert "change them first" in world.said(pull)[0] and "What gate approved" not in world.said(pull)[0]
    world.model.task = lambda request: Refusal(401)

    for cause, *steps in [
        ("it was cancelled", lambda: pull.comment("/evolve measure"), lambda: pull.comment("/evolve cancel")),
        ("HTTP 401", lambda: pull.comment("/evolve measure")),
        ("comes from a fork", lambda: pull.push({"notes.txt": "The skill is as it was."}, by="stranger")),
    ]:
        for step in steps:
            step()
            world.answer()
        world.finish_jobs()
        report = world.said(pull)[0]
        assert check(pull).conclusion == "failure" and report.startswith("**Regression")
        assert cause in report and report.count("**Next:**") == 1


def test_a_change_that_breaks_the_cases_or_the_settings_is_told_so(world, repo):
    pull = repo.open_pull({EVALS: '{"evals": [,]}', SETTINGS: "budgit: 1"})
    world.finish_jobs()

    (comment,) = world.said(pull)
    assert f"no run can read `{EVALS}`: Line 1" in comment and comment.count(f"`{SETTINGS}`: Line 1: `budgit`") == 1


def test_a_change_to_no_skill_costs_nothing_and_still_gets_its_check(world, repo):
    repo.commit({SETTINGS: "budgit: 1"})
    plain = repo.open_pull({"README.md": "Other words"}, by="stranger", fork=True)
    repair = repo.open_pull({SETTINGS: "repeats: 1"})
    new = repo.open_pull(skill_files("whisper"))
    blocked = repo.open_pull(edit(repo, "want it back", "would like it back"))
    world.finish_jobs()

    assert [check(pull).conclusion for pull in repo.pulls] == ["neutral"] * 4
    assert world.said(plain) == [] and world.model.requests == []
    assert "changes cases or settings" in world.said(repair)[0]
    assert "New, so not measured: `whisper`" in world.said(new)[0]
    assert "did you mean `budget`" in check(blocked).summary


def test_a_fork_is_measured_only_at_the_head_that_a_maintainer_asked_for(world, repo):
    pull = repo.open_pull(edit(repo, RULE, "Answer in any letters."), by="stranger", fork=True)
    reader = repo.open_pull(edit(repo, RULE, "Answer softly."), by=repo.add_user("reader", "read"))
    pull.comment("/evolve measure", by="stranger")
    world.finish_jobs()
    assert "comes from a fork" in check(pull).title and "without write access" in check(reader).title
    assert world.model.requests == []

    pull.comment("/evolve measure")
    world.finish_jobs()
    repo.commit({"README.md": "The base moves on."})
    check(pull).rerequest()
    world.finish_jobs()
    assert check(pull).conclusion == "failure"
    calls = len(world.model.requests)

    pull.comment("/evolve measure")
    world.answer()
    pull.push(edit(repo, RULE, "Pushed while the run waits."), by="stranger")
    pull.comment("/evolve measure")
    world.github.advance(seconds=5)
    pull.push(edit(repo, RULE, "Pushed before the comment is delivered."), by="stranger")
    world.finish_jobs()
    assert "comes from a fork" in check(pull).title and "pushed to after that comment" in world.said(pull)[-1]
    assert len(world.model.requests) == calls and all(each.conclusion for each in repo.checks)


def test_a_person_may_outgrow_the_size_limit_but_not_break_the_front_matter(world, repo):
    repo.commit(skill_files(text=repo.read(SKILL), evals=cases(1, 1, 2)))
    long = repo.open_pull({SKILL: repo.read(SKILL) + "More detail. " * 200})
    broken = repo.open_pull(edit(repo, "name: shout", "name: ''"))
    few = repo.open_pull(edit(repo, "want it back", "would like it back"))
    world.finish_jobs()

    assert [check(pull).conclusion for pull in (long, broken, few)] == ["neutral", "failure", "neutral"]
    assert "does not fail the check" in world.said(long)[0] and check(few).title.startswith("Inconclusive")


def test_whatever_goes_wrong_the_check_completes_with_the_reason(world, repo, monkeypatch):
    conflicting = repo.open_pull(edit(repo, "want it back", "need it back"))
    repo.commit(edit(repo, "want it back", "expect it back"))
    cancelled = repo.open_pull(edit(repo, RULE, "One."))
    world.answer()
    assert check(cancelled).status == "in_progress"
    assert "stops at 2,000,000 tokens" in world.said(cancelled)[0]
    cancelled.comment("/evolve cancel")
    unanswered = repo.open_pull(edit(repo, RULE, "Two."))
    world.model.task = lambda request: Refusal(401)
    world.finish_jobs()
    monkeypatch.setenv("BUDWOOD_MONTHLY_USD", "0")
    unpaid = repo.open_pull(edit(repo, RULE, "Three."))
    world.finish_jobs()

    reasons = {conflicting: "conflicts", cancelled: "cancelled", unanswered: "not a score", unpaid: "month's budget"}
    for pull, words in reasons.items():
        assert check(pull).conclusion == "neutral" and words in check(pull).summary and words in world.said(pull)[0]
