"""A run that was under way when jobs were still keyed in the journal by their module paths."""

import pytest

from budwood import startup
from budwood.harnesses.rollouts import MeasureJob
from budwood.search.job import SearchJob
from fake_github import Refusal
from support.crashes import WRITES
from support.edits import add
from support.repos import RULE, learnable

SKILL = "skills/shout/SKILL.md"
OLD_NAMES = {SearchJob: "budwood.search.job:SearchJob", MeasureJob: "budwood.harnesses.rollouts:MeasureJob"}
OTHER_EDIT = f"{RULE} Always."


def evolve_across_the_upgrade(world, issue, is_the_point):
    """Run with the old keys up to a request to GitHub, and start again with today's. Give the tokens that it cost."""
    tokens, stopped, respond = [], [], world.model.respond

    def counting(request):
        status, body = respond(request)
        tokens.append(body["usage"]["total_tokens"])
        return status, body

    def stop(request):
        if not world.waits and (stopped or is_the_point(request, issue.repo)):
            stopped.append(request)
            old_release.undo()
            # A model need not make the same edit twice.
            world.model.reflection = lambda request: add(OTHER_EDIT)
            raise Refusal(502, "The service is being upgraded.")

    world.model.respond = counting
    world.github.faults.before("*", stop, times=None)
    with pytest.MonkeyPatch.context() as old_release:
        for job, name in OLD_NAMES.items():
            old_release.setattr(job, "job_name", name)
            old_release.setitem(startup.JOBS, name, name)
        issue.comment("/evolve")
        world.finish_jobs()
    assert stopped and world.waits
    return sum(tokens)


@pytest.mark.parametrize(
    ("point", "edit"),
    [("the proposal's push", OTHER_EDIT), ("the ledger's push", OTHER_EDIT), ("the pull request", RULE)],
)
def test_a_run_that_was_under_way_at_the_upgrade_ends_once(world, point, edit):
    learnable(world.model)
    repo = world.repo_with_skill()
    issue = repo.open_issue("Too quiet")

    tokens = evolve_across_the_upgrade(world, issue, WRITES[point])

    (run,), (pull,) = world.ledger(repo), repo.pulls
    assert (run["results"][0]["verdict"], run["usage"]["tokens"]) == ("improved", tokens)
    assert len(world.said(issue)) == len(world.said(pull)) == 1
    assert set(repo.branches) == {"main", "budwood/ledger", run["branch"]}
    assert repo.read(SKILL, run["branch"]) == f"{repo.read(SKILL)}\n{edit}\n"
    assert f"+{edit}\n" in f"{run['results'][0]['edit']['diff']}\n"


def test_its_own_push_to_an_open_proposal_is_not_taken_for_a_person_s(world):
    learnable(world.model)
    repo = world.repo_with_skill()
    issue = repo.open_issue("Too quiet", "/evolve")
    world.finish_jobs()
    world.model.reflection = lambda request: add(f"{RULE} Please.")

    evolve_across_the_upgrade(
        world, issue, lambda request, repo: request.method == "PATCH" and request.path.endswith("ledger")
    )

    (first, second), (_,) = world.ledger(repo), repo.pulls
    assert (second["branch"], second["notes"]) == (first["branch"], [])
    assert repo.read(SKILL, second["branch"]) == f"{repo.read(SKILL)}\n{OTHER_EDIT}\n"
