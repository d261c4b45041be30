"""`/evolve NAME --shrink`, from the comment to what follows the merge."""

import pytest

from support.proposals import SETTINGS, check, events
from support.repos import skill
from support.shrinking import LONG, PATH, PLAN, ask_for_less_proof, is_planning, script


@pytest.fixture
def repo(world, monkeypatch):
    ask_for_less_proof(monkeypatch)
    script(world.model)
    files = {PATH: LONG, "skills/shout/evals/evals.json": '{"evals": []}', "skills/brief/SKILL.md": skill("brief")}
    return world.repo_with_skill(files=files | {SETTINGS: "no_skill_cases: 0\nrepeats: 1"})


def test_a_shrink_is_proposed_revised_as_a_shrink_and_checked_again_once_merged(world, repo):
    issue = repo.open_issue("It is too long", "/evolve shout —shrink Keep the greetings.")
    world.finish_jobs()
    (pull,) = repo.pulls
    assert (pull.title, pull.draft, check(pull).status) == ("Shrink `shout`", False, "completed")
    assert world.said(issue)[0].startswith("**Shrunk: `shout` loads") and "2 cut, 1 tightened" in world.said(pull)[0]

    script(world.model, PLAN | {"History": ("keep", "")})
    pull.comment("/evolve Keep the history too.")
    world.finish_jobs()
    asked = list(filter(is_planning, world.model.asked("reflection")))[-1].user
    assert "Keep the greetings." in asked and "Keep the history too." in asked and "Say CODE-Pricing." in asked
    assert repo.pulls == [pull] and "## History" in repo.read(PATH, pull.head_sha) and not pull.draft

    pull.merge("squash")
    world.finish_jobs()
    recheck = world.ledger(repo)[-1]
    assert (recheck["action"], recheck["results"][0]["verdict"]) == ("recheck", "improved")
    assert events(repo) == ["merged", "replaced"] and "## Manners" not in repo.read(PATH)


def test_a_merged_shrink_that_the_model_turns_out_to_need_is_reverted(world, repo):
    repo.open_issue("It is too long", "/evolve --shrink shout")
    world.finish_jobs()

    script(world.model, knows=())
    repo.pulls[0].merge("squash")
    world.finish_jobs()

    assert events(repo) == ["merged", "reverted"] and repo.read(PATH) == LONG
    assert "skills/shout/references/regions.md" not in repo.files("main")


def test_a_short_skill_is_refused_at_once(world, repo):
    issue = repo.open_issue("Shorter, please", "/evolve brief --shrink")

    world.finish_jobs()

    assert world.said(issue)[0].startswith("**Not started.** `brief` has") and not world.model.requests
