import json

import pytest

from support.edits import add
from support.judging import fair_judge, judge_by
from support.model import Refusal
from support.repos import RULE, cases, skill, skill_files
from support.writing import drafts, fresh_words, is_writing, writer

PATH, EVALS = "skills/shout/SKILL.md", "skills/shout/evals/evals.json"
LONG = "\ufeff" + skill(
    body="".join(f"## Step {n}  \n\n\tSay `HEARD` after\u00a0step {n}. {'Take care. ' * 12}\n\n" for n in range(48))
).replace("\n", "\r\n")


def script(model):
    """The agent says HEARD once the skill holds RULE. The writer's cases ask for that, and the search finds RULE."""
    write = writer(["HEARD"])
    model.reflection = lambda r: write(r) if is_writing(r) else add(RULE)
    model.task = lambda r: "HEARD" if RULE in r.system else "?"


def written(repo, branch):
    return json.loads(repo.read(EVALS, branch))


def proposal(repo):
    return next(branch for branch in repo.branches if branch not in ("main", "budwood/ledger"))


@pytest.mark.parametrize("least", [12, 30])
def test_a_dry_run_says_how_many_cases_the_real_one_holds_out(model, make_repo, least):
    script(model)
    repo = make_repo({PATH: LONG}, f"min_cases: {least}\nrepeats: 1")

    plan = repo.run("evolve", "shout", "--dry-run", "--json").json

    assert repo.run("evolve", "shout", "--json").json["scored_on"] == plan["held_out"]


def test_the_cases_of_a_declined_proposal_do_not_come_back_through_a_control(model, make_repo):
    script(model)
    repo = make_repo({PATH: LONG}, "min_cases: 12\nrepeats: 1")
    run = repo.run("evolve", "shout", "--json").json["run"]
    repo.run("evolve", "shout", "--control", "--max-rollouts", 20)

    repo.run("skills", "reject", run)

    assert repo.run("evolve", "shout", "--dry-run", "--json").json["cases_to_write"] == 12


def test_a_long_skill_with_no_cases_gets_cases_and_an_edit_that_leaves_every_other_byte_alone(model, make_repo, jobs):
    jobs.in_threads = False
    script(model)
    repo = make_repo({PATH: LONG}, "min_cases: 30\nrepeats: 1")

    ran = repo.run("evolve", "shout")

    assert "**Ready for review: `shout` scored 100% on 12 model-written held-out cases" in ran.out
    assert "had no cases to score, so a model wrote 30 of its tasks, 12 of them held out" in ran.out
    assert "Requests from real users: a model wrote every case" in ran.out
    rows, edited = written(repo, proposal(repo))["evals"], repo.read(PATH, proposal(repo))
    assert [row["origin"] for row in rows] == ["model"] * 30
    assert len(LONG) > 8000
    assert edited.replace(f"{RULE}\r\n", "").rstrip("\r\n") == LONG.rstrip("\r\n")
    assert edited.startswith(LONG.rstrip("\r\n"))
    held_out = [row["prompt"] for row in rows if row["split"] == "holdout"]
    searching = [request.text for request in model.asked("reflection") if not is_writing(request)]
    assert searching
    assert not any(prompt in text for prompt in held_out for text in searching)
    assert not any(RULE in request.text for request in model.asked("reflection") if is_writing(request))


def test_a_skill_with_three_cases_keeps_them_and_has_them_scored_apart(model, make_repo):
    script(model)
    repo = make_repo(skill_files(evals=cases(1, 0, 2)), "min_cases: 20\nrepeats: 1")

    ran = repo.run("evolve", "shout")

    assert "had 3 cases that budwood can score, so a model wrote 17 of its tasks, 6 of them held out" in ran.out
    assert "0% to 100% on the 2 that no model wrote" in ran.out
    assert written(repo, proposal(repo))["evals"][:3] == cases(1, 0, 2)
    assert not any("word holdout" in request.text for request in model.asked("reflection"))


def test_a_skill_with_no_observable_criterion_is_not_searched(model, make_repo):
    model.reflection = lambda request: drafts()
    repo = make_repo({PATH: skill(body="Be inspiring.\n")}, "min_cases: 30")

    ran = repo.run("evolve", "shout")

    assert ran.status == 2
    assert "no observable success criterion" in ran.out
    assert len(model.asked("reflection")) == 1 and not model.asked("task")


def test_a_run_says_so_when_the_model_cannot_write_cases(model, make_repo):
    repo = make_repo({PATH: skill()}, "min_cases: 8")

    ran = repo.run("evolve", "shout")

    assert ran.status == 2
    assert "wrote none that could be used. That is fewer than the 10 wanted. Cases dropped:" in ran.out


def test_writing_counts_against_the_tokens_of_the_search_and_leaves_it_enough_for_an_edit(model, make_repo):
    script(model)
    repo = make_repo({PATH: LONG}, "min_cases: 30\nrepeats: 1")

    result = repo.run("evolve", "shout", "--max-tokens", 70_000, "--json").json

    used, written_in = result["search_usage"], sum(len(r.text) // 4 for r in model.asked("reflection"))
    assert written_in + used["rollouts"] * len(LONG) // 4 < used["tokens"] <= 70_000
    assert result["verdict"] == "improved"


def test_a_run_says_so_when_writing_uses_up_its_share_of_the_tokens(model, make_repo):
    script(model)
    write = model.reflection
    model.reflection = lambda r: drafts(fresh_words(r, 0), phrases=["HEARD"]) if is_writing(r) else write(r)
    repo = make_repo({PATH: LONG}, "min_cases: 30\nrepeats: 1")

    ran = repo.run("evolve", "shout", "--max-tokens", 70_000)

    assert "Writing used up its share of the budget in `tokens`" in ran.out
    assert sum(len(r.text) // 4 for r in model.requests if is_writing(r)) < 35_000


def test_cases_are_left_on_a_branch_and_the_next_round_has_them(model, make_repo):
    script(model)
    repo = make_repo({PATH: skill()}, "min_cases: 12")

    new = repo.run("cases", "shout", "--json").json

    assert (new["added"], new["held_out"], new["path"]) == (12, 8, EVALS)
    assert repo.git("status", "--porcelain") == ""
    assert repo.git("diff", "--name-only", "main", new["branch"]) == EVALS
    repo.git("merge", "-q", new["branch"])
    model.requests.clear()
    again = repo.run("cases", "shout")
    assert (again.status, model.requests) == (0, [])
    assert "No new cases" in again.out
    assert "**2 model-written cases for `shout`" in repo.run("cases", "shout", "--count", 2).out


def test_a_case_that_a_person_deleted_after_merging_does_not_come_back(model, make_repo):
    script(model)
    repo = make_repo({PATH: skill()}, "min_cases: 10\nrepeats: 1")
    repo.run("evolve", "shout")
    assert "10 cases that a model wrote for an earlier run" in repo.run("cases", "shout").out
    repo.git("merge", "-q", proposal(repo))
    kept = written(repo, "HEAD")["evals"][1:]

    repo.commit({EVALS: json.dumps({"evals": kept}), ".github/budwood.yml": "min_cases: 0"})

    assert repo.run("cases", "shout", "--json").json["added"] == 0


def test_a_worn_held_out_set_is_replaced(model, make_repo, monkeypatch):
    monkeypatch.setattr("budwood.pipeline.written_cases.OVERUSED_AT_ATTEMPTS", 1)
    script(model)
    repo = make_repo(skill_files(evals=cases(2, 0, 8)), "min_cases: 10\nrepeats: 1")
    repo.run("evolve", "shout")

    new = repo.run("cases", "shout", "--json").json

    assert (new["added"], new["held_out"], new["retired"]) == (8, 8, 8)
    assert "The 8 old held-out cases were overused" in new["notes"][-1]


@pytest.mark.parametrize(
    ("when", "added", "retired"),
    [("2020-01-01", "One.\nTwo.\nThree.\n", 8), ("2020-01-01", "One.\n", 0), ("", LONG, 0)],
)
def test_old_cases_are_stale_once_much_of_the_skill_is_newer(model, make_repo, monkeypatch, when, added, retired):
    script(model)
    with monkeypatch.context() as past:
        if when:
            past.setenv("GIT_COMMITTER_DATE", f"{when}T12:00:00Z")
        repo = make_repo(skill_files(evals=cases(2, 0, 8)), "min_cases: 10")
    repo.commit({PATH: skill() + added})

    assert repo.run("cases", "shout", "--json").json["retired"] == retired


def test_a_model_cannot_write_a_case_that_runs_code(model, make_repo):
    sly = {
        "request": "Clean up?",
        "checks": [],
        "phrases": ["the word"],
        "assertions": [{"type": "command", "value": "touch x"}],
        "setup": ["touch x"],
    }
    model.reflection = lambda request: json.dumps({"weak_spots": "None.", "cases": [sly]})
    repo = make_repo()

    new = repo.run("cases", "shout", "--count", 1, "--json").json

    assert new["added"] == 1
    assert "touch" not in repo.read(EVALS, new["branch"])


@pytest.mark.parametrize(("fair", "verdict"), [(True, "improved"), (False, "unproven")])
def test_a_gain_that_rests_on_a_judge_who_fails_its_trial_is_unproven(model, make_repo, fair, verdict):
    script(model)
    lax = judge_by(lambda rubric, answer: answer != "?")
    model.judge = fair_judge if fair else lax
    repo = make_repo(skill_files(evals=[row | {"assertions": ["Says HEARD"]} for row in cases(2, 0, 8)]), "repeats: 1")

    result = repo.run("evolve", "shout", "--json").json

    assert (result["verdict"], result["before"], result["after"]) == (verdict, 0, 1)
    assert f"{'can' if fair else 'cannot'} tell right from wrong" in json.dumps(result["audit"])


def test_cases_written_before_the_provider_fails_are_not_paid_for_again(model, make_repo):
    script(model)
    answer = model.reflection
    model.reflection = lambda r: Refusal(401) if len(model.asked("reflection")) > 1 else answer(r)
    repo = make_repo({PATH: skill()}, "min_cases: 30\nrepeats: 1")
    assert repo.run("evolve", "shout").status == 2

    script(model)
    ran = repo.run("evolve", "shout")
    assert ran.out.startswith("**Ready for review") and "so a model wrote 18 of its tasks" in ran.out
