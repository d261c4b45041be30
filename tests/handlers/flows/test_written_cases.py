"""`/evolve` on a skill that has few cases or none, with no settings file."""

import json

import pytest

from support.edits import add
from support.proposals import SKILL, check
from support.repos import RULE, cases, skill, skill_files
from support.writing import drafts, is_reading, is_writing, reading, writer

EVALS = "skills/shout/evals/evals.json"


@pytest.mark.parametrize("theirs", [[], cases(1, 0, 2)], ids=["none", "three"])
def test_the_pull_request_brings_its_cases_and_says_who_wrote_them(world, theirs):
    write = writer(["HEARD"])
    world.model.reflection = lambda r: reading("general") if is_reading(r) else write(r) if is_writing(r) else add(RULE)
    world.model.task = lambda r: "HEARD" if RULE in r.system else "?"
    repo = world.github.create_repo("acme/skills", skill_files(evals=theirs) if theirs else {SKILL: skill()})
    issue = repo.open_issue("Make it better", "/evolve")
    world.finish_jobs()

    (pull,) = repo.pulls
    (report,), rows = world.said(pull), json.loads(repo.read(EVALS, pull.head_sha))["evals"]
    origins = [row.get("origin") for row in rows]
    assert (
        sorted(pull.files) == [SKILL, EVALS]
        and rows[: len(theirs)] == theirs
        and f"#{pull.number}" in world.said(issue)[0]
    )
    assert (len(rows), origins.count("issue"), origins.count("model")) == (30, 0, 30 - len(theirs))
    assert f"{30 - len(theirs)} model-written" in report and "With no skill" in report
    assert ("On the 2 that no model wrote" if theirs else "12 model-written held-out cases") in report
    assert ("had 3 cases" if theirs else "had no cases") in report and "model-written" in pull.body
    assert check(pull).conclusion == "success" and f"For #{issue.number}" in pull.body

    pull.merge("squash")
    world.finish_jobs()
    assert world.said(pull)[1].startswith("**Kept")


def test_a_skill_with_nothing_to_observe_gets_a_comment_and_no_search(world):
    world.model.reflection = lambda request: reading("general") if is_reading(request) else drafts()
    repo = world.github.create_repo("acme/skills", {SKILL: skill(body="Be inspiring.\n")})
    issue = repo.open_issue("Make it better", "/evolve")
    world.finish_jobs()

    (comment,) = world.said(issue)
    assert comment.startswith("**Not searched: `shout` has no observable success criterion.**")
    assert repo.pulls == [] and world.model.asked("task") == []
