"""After a proposal merges: the recheck, the revert, and the weekly look for decay."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from support.model import Refusal
from support.proposals import SKILL, TEXT, deliver_again, edit, events, make_repo, propose, settings
from support.repos import RULE, cases, learnable, skill, skill_files

_QUIET = [case | {"assertions": [{"type": "regex", "value": "^[a-z 0-9]+$"}]} for case in cases(3, 2, 7, "hush")]
NEIGHBOUR = skill_files("whisper", skill("whisper", "Unlike the `shout` skill, keep the word as it is.\n"), _QUIET)


def harmful_proposal(world, more_settings=""):
    """The neighbour that the edit breaks arrives after the proposal was measured."""
    repo = make_repo(world, more_settings)
    issue, pull = propose(world, repo)
    repo.commit(NEIGHBOUR)
    return repo, issue, pull


def days_on(days):
    return datetime.now(UTC) + timedelta(days=days)


def test_a_merged_change_that_breaks_a_neighbour_is_reverted_and_teaches_the_next_search(world):
    repo, issue, pull = harmful_proposal(world)
    pull.merge("squash")
    repo.commit(edit(repo, "Someone gives", "A person gives"))
    for pattern in ("POST */pulls", "PUT */merge", "PATCH */issues/1", "POST */issues/1/comments"):
        world.github.faults.fail(pattern, after=True)
    world.finish_jobs()
    calls = len(world.model.requests)
    deliver_again(world)

    _, revert = repo.pulls
    assert revert.merged and repo.read(SKILL) == TEXT.replace("Someone gives", "A person gives")
    assert "Regression confirmed" in revert.body
    assert all(f"{which} run: `whisper`: 100% to 0% on 12 cases" in revert.body for which in ("First", "Second"))
    assert [run["action"] for run in world.ledger(repo)] == ["evolve", "recheck"] and len(world.model.requests) == calls
    assert events(repo) == ["merged", "reverted"] and len(world.said(pull)) == 2 and "#3" in world.said(pull)[1]
    assert issue.state == "open" and [text[:10] for text in world.said(issue)] == ["**Ready fo", "**Reopened"]

    issue.comment("/evolve shout")
    world.finish_jobs()
    assert len(repo.pulls) == 2 and world.said(issue)[-1].startswith("**No pull request")
    assert any(request.user.startswith("hush") for request in world.model.requests[calls:])
    assert not any(RULE in request.system for request in world.model.requests[calls:] if request.role == "task")


def test_an_outage_reverts_nothing_and_the_next_day_s_revert_waits_for_its_required_check(world):
    repo, _, pull = harmful_proposal(world)
    pull.merge("merge")
    repo.protect(checks=["budwood", "tests"])
    world.model.task = lambda request: Refusal(503)
    world.finish_jobs()
    assert repo.pulls == [pull] and RULE in repo.read(SKILL)
    assert all(words in world.said(pull)[1] for words in ("could not be measured", "tried again within a day"))

    learnable(world.model)
    repo.commit(settings("weekly_recheck: false"))
    world.run_periodic()
    _, revert = repo.pulls
    assert not revert.merged and "until its required checks pass" in world.said(revert)[0]

    revert.review("CHANGES_REQUESTED", "Wait, we need this edit.")
    repo.finish_ci(revert.head_sha, "success")
    world.finish_jobs()
    assert not revert.merged and "a review requests changes" in world.said(revert)[0]

    revert.review("APPROVED")
    world.finish_jobs()
    assert revert.merged and repo.read(SKILL) == TEXT
    assert [run["action"] for run in world.ledger(repo)] == ["evolve", "recheck", "recheck"]


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_revert_is_left_open_when_a_person_s_commits_landed_too(world, method):
    repo, _, pull = harmful_proposal(world)
    pull.push({"notes.txt": "One"}, message="Add notes")
    pull.push({"notes.txt": "Two"}, message="Edit notes")
    before = repo.commit({"README.md": "Later"}, message="Add notes")
    repo.rules.remove("required_signatures")  # GitHub cannot sign a rebase.
    pull.merge(method)
    world.finish_jobs()

    _, revert = repo.pulls
    merge = json.loads(repo.read(f"events/{world.ledger(repo)[0]['id']}-merged.json", "budwood/ledger"))
    assert (merge["commit"], merge["parent"]) == (repo.sha(), before)
    assert not revert.merged and revert.files == [SKILL] and "a person's commits were merged" in world.said(revert)[0]


def test_a_revert_that_conflicts_opens_one_issue_and_changes_nothing(world):
    repo, _, pull = harmful_proposal(world)
    repo.rules.remove("required_signatures")  # GitHub cannot sign a rebase.
    pull.merge("rebase")
    tip = repo.commit(edit(repo, RULE, f"{RULE} Always."))
    world.github.faults.fail("POST */issues", after=True)
    world.finish_jobs()
    pull.comment("/evolve revert")
    world.finish_jobs()

    _, conflict = repo.issues
    assert repo.sha() == tip and repo.pulls == [pull] and not any("revert" in branch for branch in repo.branches)
    assert "touch the same lines" in conflict.body and all("#3" in text for text in world.said(pull)[1:])


def test_failing_ci_starts_one_fresh_recheck_and_a_person_can_revert_by_hand(world, monkeypatch):
    repo = make_repo(world, "revert: open")
    issue, pull = propose(world, repo)
    landed = pull.merge()
    world.finish_jobs()
    repo.finish_ci(landed, "failure")
    repo.set_status(landed, "failure")
    theirs = repo.open_pull({"README.md": "Broken"})
    repo.finish_ci(theirs.merge(), "failure")
    theirs.comment("/evolve revert")
    world.finish_jobs()
    assert [run["action"] for run in world.ledger(repo)] == ["evolve", "recheck", "recheck"]
    assert world.said(pull)[1].startswith("**Kept") and "CI failed" in world.said(pull)[1]
    assert "reverts nothing else" in world.said(theirs)[0]

    monkeypatch.setenv("BUDWOOD_MONTHLY_USD", "0")
    pull.comment("/evolve revert")
    world.finish_jobs()
    assert "`revert` is set to `open`" in world.said(repo.pulls[-1])[0]
    repo.pulls[-1].close()
    issue.comment(f"/evolve revert {world.ledger(repo)[0]['id']}")
    world.finish_jobs()
    repo.pulls[-1].merge()
    world.finish_jobs()
    assert repo.read(SKILL) == TEXT and issue.state == "open" and events(repo) == ["merged", "reverted"]


def test_decay_keeps_one_issue_up_to_date_and_reverts_nothing(world):
    repo = make_repo(world)
    world.run_periodic(days_on(-7))
    clones = [request for request in world.github.requests if request.path.endswith("/info/refs")]
    assert len(clones) == 1  # To see whether it needs onboarding.
    _, pull = propose(world, repo)
    pull.merge()
    world.finish_jobs()

    world.model.task = lambda request: request.user
    world.run_periodic()
    world.run_periodic(days_on(7))
    _, decay = repo.issues
    assert "the model changed" in decay.body and world.ledger(repo)[-1]["id"] in decay.body and repo.pulls == [pull]

    decay.close()
    world.run_periodic(days_on(14))
    assert decay.state == "closed"

    decay.reopen()
    learnable(world.model)
    world.run_periodic(days_on(21))
    assert decay.state == "closed" and decay.body.startswith("**No drift")
