"""`/evolve` on an issue that says what went wrong, on default settings."""

import json

from support import complaints
from support.complaints import BEHAVIOR, COMPLAINT, EVALS, FIX, PATH, TEXT, edits_asked, files, script
from support.edits import add, patch
from support.judging import tagged
from support.proposals import SETTINGS, check, events
from support.writing import is_reading

SHORTER = f"{FIX} No exceptions."


def complain(world, repository=None, said=COMPLAINT):
    repo = world.github.create_repo("acme/skills", {SETTINGS: "dashboard: false", **(repository or files())})
    issue = repo.open_issue("Notes", f"/evolve\n\n{said}")
    world.finish_jobs()
    return repo, issue


def test_a_complaint_becomes_a_pull_request_with_its_cases_and_the_merge_is_kept(world):
    script(world.model)

    repo, issue = complain(world)

    (pull,), (run,) = repo.pulls, world.ledger(repo)
    assert not pull.draft and sorted(pull.files) == [PATH, EVALS] and f"Closes #{issue.number}" in pull.body
    assert repo.read(PATH, pull.head_sha) == f"{TEXT}\n{FIX}\n" and f"#{pull.number}" in world.said(issue)[0]
    rows = json.loads(repo.read(EVALS, pull.head_sha))["evals"]
    assert [row.get("origin") for row in rows] == [None] * 6 + ["issue"] + ["model"] * 4
    assert world.said(pull)[0].startswith("**Fixed") and BEHAVIOR in world.said(pull)[0]
    assert check(pull).conclusion == "success" and len(world.model.asked("task")) == run["usage"]["rollouts"]

    pull.merge("squash")
    world.finish_jobs()
    assert world.said(pull)[1].startswith("**Kept") and issue.state == "closed" and repo.pulls == [pull]


def test_what_a_person_said_reaches_the_model_once_and_without_the_command(world):
    script(world.model)

    complain(world)

    (read,) = filter(is_reading, world.model.asked("reflection"))
    assert tagged(read, "person_s_request") == f"Notes\n\n{COMPLAINT}"


def test_a_merged_fix_that_spoils_the_cases_nearby_is_reverted(world):
    script(world.model)
    repo, _ = complain(world)
    world.model.task = lambda request: "Hello. Reply STOP." if FIX in request.system else "Hello."

    repo.pulls[0].merge("squash")
    world.finish_jobs()

    assert repo.pulls[1].merged and repo.read(PATH) == TEXT


def test_a_fix_that_goes_against_a_check_is_a_draft_that_names_it_and_its_merge_stands(world):
    script(world.model, contradicted_checks=[2])
    rows = [
        {"prompt": f"Tell Europe of {topic}", "assertions": [complaints.GREETS, complaints.IS_SHORT], "critical": True}
        for topic in ("tea", "rain", "ships", "salt")
    ]
    settings = {SETTINGS: "dashboard: false\nskills: {write_approval: false}"}

    repo, _ = complain(world, {**files(), **settings, EVALS: json.dumps({"evals": rows})})

    (pull,) = repo.pulls
    assert pull.draft and not pull.merged and complaints.IS_SHORT in world.said(pull)[0]
    assert json.loads(repo.read(EVALS, pull.head_sha))["evals"][:4] == rows

    pull.set_draft(False)
    world.finish_jobs()
    assert not pull.merged
    pull.merge("squash")
    world.finish_jobs()
    assert repo.pulls == [pull] and FIX in repo.read(PATH) and world.said(pull)[1].startswith("**Kept")


def test_a_vague_issue_gets_a_question_and_its_answer_gets_a_fix(world):
    script(world.model, sort="vague", question="Which note was off, @everyone?")

    repo, issue = complain(world, said="It feels off.")

    (question,) = world.said(issue)
    assert "Which note was off" in question and " @everyone" not in question
    assert repo.pulls == [] and len(world.model.requests) == 1

    script(world.model)
    issue.comment(f"/evolve note {COMPLAINT}")
    world.finish_jobs()
    assert not repo.pulls[0].draft and world.ledger(repo)[-1]["results"][0]["look"] == 1


def test_a_revision_starts_from_the_proposal_and_is_tested_on_its_target_with_fresh_cases(world):
    script(world.model)
    repo, issue = complain(world)
    (pull,) = repo.pulls

    script(world.model, patch((FIX, SHORTER)), sort="text")
    pull.review("CHANGES_REQUESTED", "Say that there are no exceptions.")
    world.finish_jobs()

    first, second = world.ledger(repo)
    assert repo.pulls == [pull] and repo.read(PATH, pull.head_sha) == f"{TEXT}\n{SHORTER}\n"
    asked = tagged(edits_asked(world.model)[-1], "person_s_request")
    assert COMPLAINT in asked and "no exceptions" in asked
    assert second["results"][0]["target"] == first["results"][0]["target"] and second["results"][0]["look"] == 2
    tested = [{case["prompt"] for case in run["cases"] if case["split"] == "holdout"} for run in (first, second)]
    assert all(prompt.startswith("Write to Asia") for prompt in tested[0] & tested[1])
    assert len(json.loads(repo.read(EVALS, pull.head_sha))["evals"]) == 6 + 5
    assert not pull.draft and f"Closes #{issue.number}" in pull.body and events(repo) == ["replaced"]
    assert check(pull).conclusion == "success"


def test_a_revision_that_would_undo_the_fix_leaves_the_proposal_as_it_is(world):
    script(world.model)
    repo, _ = complain(world)
    (pull,), head = repo.pulls, repo.pulls[0].head_sha

    script(world.model, patch((FIX, "Mind Europe.")), sort="text")
    pull.comment("/evolve Make it shorter.")
    world.finish_jobs()

    assert pull.head_sha == head and not pull.draft and f"#{pull.number} is left as it is" in world.said(pull)[-1]


def test_a_run_that_must_start_again_pays_for_nothing_twice(world):
    script(world.model, add("Think of Europe."), add(FIX))
    world.github.faults.fail("POST */git/refs")

    repo, _ = complain(world)

    (pull,), (run,) = repo.pulls, world.ledger(repo)
    asked = [request.text for request in world.model.asked("reflection")]
    assert world.waits and len(set(asked)) == len(asked) and not pull.draft
    assert len(world.model.asked("task")) == run["usage"]["rollouts"]


def test_a_second_complaint_gets_its_own_pull_request_and_another_try_finds_the_right_one(world):
    script(world.model)
    repo, first = complain(world)
    head = repo.pulls[0].head_sha

    script(world.model, add(f"{FIX} It is the law."), behavior="Obey the law of the reader's country.")
    second = repo.open_issue("Unlawful", "/evolve\n\nOur lawyer says that these break the rules.")
    world.finish_jobs()

    one, two = repo.pulls
    assert (one.state, one.head_sha, events(repo)) == ("open", head, [])
    assert f"Closes #{first.number}" in one.body and f"Closes #{second.number}" in two.body

    script(world.model, add(SHORTER))
    first.comment("/evolve note Allow no exceptions.")
    world.finish_jobs()

    assert repo.pulls == [one, two] and two.state == "open" and events(repo) == ["replaced"]
    assert SHORTER in repo.read(PATH, one.head_sha) and "the law" in repo.read(PATH, two.head_sha)
