"""An open proposal: replaced, revised, pushed to, out of date, declined, approved, or merging itself."""

import pytest

from support.edits import add
from support.model import Refusal
from support.proposals import SKILL, check, edit, events, make_repo, propose
from support.repos import RULE, learnable

BETTER = "Use capital letters for every word."


def teach(world, rule, helps=lambda prompt: True):
    """From now on the model follows only `rule`, and proposes it."""
    world.model.task = lambda r: r.user.upper() if rule in r.system and helps(r.user) else r.user
    world.model.reflection = lambda r: add(rule)


def barely(prompt):
    return "holdout" not in prompt or prompt.endswith(" 0")


def test_a_new_result_takes_the_open_proposal_s_place_unless_it_is_weaker(world):
    repo = make_repo(world)
    issue, pull = propose(world, repo)
    (first,), head = world.ledger(repo), pull.head_sha
    assert check(pull).conclusion == "success" and len(world.model.asked("task")) == first["usage"]["rollouts"]

    teach(world, "Be loud.", barely)
    issue.comment("/evolve")
    world.finish_jobs()
    assert pull.head_sha == head and world.said(issue)[-1].startswith("**Not proposed")

    teach(world, BETTER)
    other = repo.open_issue("Still quiet", "/evolve")
    world.github.faults.fail("PATCH */budwood/ledger")
    world.github.faults.fail("PATCH */pulls/2", after=True)
    world.finish_jobs()
    (report,) = world.said(pull)
    assert repo.pulls == [pull] and len(pull.commits) == 2 and BETTER in repo.read(SKILL, pull.head_sha)
    assert f"For #{other.number}." in pull.body and world.ledger(repo)[-1]["id"] in report
    assert events(repo) == ["replaced"] and check(pull).conclusion == "success"

    teach(world, "Be loud.", barely)
    world.github.faults.fail("PATCH */git/refs/heads/budwood/shout-*", after=True)
    pull.review("CHANGES_REQUESTED", "Not this.", by="stranger")
    pull.review("CHANGES_REQUESTED", "Say it simply.", comments=[(SKILL, 12, "Mention loudness.")])
    world.finish_jobs()
    asked, text = world.model.asked("reflection")[-1].text, repo.read(SKILL, pull.head_sha)
    assert "Say it simply." in asked and "Mention loudness." in asked and len(world.ledger(repo)) == 4
    assert BETTER in text and "Be loud." in text and f"#{other.number}" in pull.body
    assert pull.draft and "(unproven)" in pull.title and world.said(pull)[0].startswith("**Unproven")


def test_a_person_s_commit_stays_whenever_it_is_pushed(world):
    repo = make_repo(world)
    issue, pull = propose(world, repo)
    teach(world, BETTER)
    pushed = []

    def push_meanwhile(request):
        pushed.append(pushed[0] if pushed else pull.push({"notes.txt": "Mine"}))
        return add(BETTER)

    world.model.reflection = push_meanwhile
    issue.comment("/evolve")
    world.finish_jobs()
    calls = len(world.model.requests)
    issue.comment("/evolve")
    world.finish_jobs()

    assert repo.pulls == [pull] and pull.head_sha == pushed[0] and len(world.model.requests) == calls
    assert all("predate that push" in text for text in [*world.said(issue)[1:], *world.said(pull)])

    mine = pull.push(edit(repo, "want it back", "need it back", pull.head_sha))
    world.answer()
    assert "predate a push to this branch" in world.said(pull)[0]
    pull.comment("/evolve be explicit")
    world.finish_jobs()

    text = repo.read(SKILL, pull.head_sha)
    assert repo.git.is_ancestor(mine, pull.head_sha) and "need it back" in text and BETTER in text
    assert world.said(pull)[0].startswith("**Ready for review") and check(pull).conclusion == "success"


def test_an_edit_on_the_base_puts_a_proposal_out_of_date_and_survives(world):
    repo = make_repo(world)
    issue, pull = propose(world, repo)
    calls = len(world.model.requests)
    repo.commit({"README.md": "Unrelated"})
    world.finish_jobs()
    assert len(world.model.requests) == calls and len(pull.comments[0].history) == 1

    world.model.task = lambda request: Refusal(401)
    pull.comment("/evolve measure")
    world.finish_jobs()
    assert all(text.startswith("**Ready for review") for text in (world.said(pull)[0], pull.body))
    assert "HTTP 401" in world.said(pull)[0]
    learnable(world.model)

    repo.commit(edit(repo, "Someone gives", "A person gives"))
    issue.comment("/skills approve")
    issue.comment("/skills pending")
    world.answer()
    assert all(text.startswith("**Out of date") for text in (world.said(pull)[0], pull.body))
    assert "out of date" in world.said(issue)[-2] and "| out of date |" in world.said(issue)[-1]
    world.finish_jobs()
    assert world.said(pull)[0].startswith("**Improved") and check(pull).conclusion == "success"

    tip = repo.commit({SKILL: repo.read(SKILL) + "Never add a word.\n"})
    pull.comment("/skills approve")
    world.finish_jobs()
    assert repo.sha() == tip and "Those edits are kept" in world.said(pull)[0] and check(pull).conclusion == "neutral"

    pull.comment("/evolve")
    world.finish_jobs()
    issue.comment("/skills diff shout")
    issue.comment("/skills approve")
    world.github.faults.fail("PUT */merge", after=True)
    world.answer()
    assert f"+{RULE}" in world.said(issue)[-2] and world.said(issue)[-1].startswith("**Merged #2")
    assert all(words in repo.read(SKILL) for words in ("A person gives", "Never add a word.", RULE))


@pytest.mark.parametrize("decline", [lambda pull: pull.close(), lambda pull: pull.comment("/skills reject")])
def test_a_declined_edit_is_not_proposed_again_but_can_be_reopened(world, decline):
    repo = make_repo(world)
    _, pull = propose(world, repo)
    decline(pull)
    again = repo.open_issue("Another title", "/evolve")
    world.finish_jobs()
    assert pull.state == "closed" and repo.pulls == [pull] and events(repo) == ["declined"]
    assert world.said(again)[0].startswith("**No pull request")

    pull.reopen()
    pull.comment("/skills approve")
    world.answer()
    assert pull.merged and events(repo) == ["declined", "merged"]


def test_with_approval_off_a_proven_proposal_merges_itself_once_every_check_passes(world):
    repo = make_repo(world, "skills: {write_approval: false}", holdout=20)
    repo.merge_methods, repo.rules = {"rebase"}, repo.rules - {"required_signatures"}
    repo.protect(checks=["budwood"])
    repo.finish_ci("main", "success")
    _, pull = propose(world, repo)
    assert "CI has not reported" in world.said(pull)[0]

    repo.set_status(pull.head_sha, "pending")
    repo.finish_ci(pull.head_sha, "failure")
    world.answer()
    assert "Failed: `tests`" in world.said(pull)[0]
    repo.finish_ci(pull.head_sha, "success")
    world.answer()
    assert "Not finished: `ci`" in world.said(pull)[0] and not pull.merged

    repo.protect(checks=["budwood"], reviews=1)
    repo.set_status(pull.head_sha, "success")
    world.answer()
    assert "approving review is required" in world.said(pull)[0]

    pull.comment("/evolve Say it more briefly.")
    world.answer()
    pull.review("APPROVED")
    world.answer()
    assert not pull.merged and "while a revision is queued" in world.said(pull)[0]

    pull.comment("/evolve cancel")
    world.answer()
    repo.finish_ci(pull.head_sha, "success", name="lint")
    world.finish_jobs()
    report, _, recheck = world.said(pull)
    assert pull.merged and "**Merged by budwood**" in report and recheck.startswith("**Kept")
    assert "merge to adopt" not in report


def test_with_approval_off_an_unproven_proposal_says_why_it_waits(world):
    repo = make_repo(world, "skills: {write_approval: false}")
    teach(world, RULE, barely)
    repo.open_issue("Too quiet", "/evolve")
    world.finish_jobs()

    (pull,) = repo.pulls
    assert not pull.merged and "waits for a person**, since its gain is not proven" in world.said(pull)[0]
