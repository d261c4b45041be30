"""`budwood evolve`, from the command to the branch and the report."""

import json

import pytest

from support.edits import add, patch
from support.model import KEY, CutOff, Refusal
from support.repos import RULE, cases, learnable, skill, skill_files

SKILL = "skills/shout/SKILL.md"


def proposals(repo):
    return [branch for branch in repo.branches if branch not in ("main", "budwood/ledger")]


def test_a_gain_is_left_on_a_branch_with_the_bytes_that_were_measured(model, make_repo):
    learnable(model)
    repo = make_repo(settings="no_skill_cases: 5")
    repo.write({SKILL: "half an edit", "notes.txt": "staged"})
    repo.git("add", "notes.txt")
    before = repo.git("status", "--porcelain", "--branch")

    ran = repo.run("evolve", "shout", "--json")

    result = ran.json
    assert (ran.status, result["verdict"], result["before"], result["after"]) == (0, "improved", 0, 1)
    assert proposals(repo) == [result["branch"]]
    assert repo.git("rev-list", "--count", f"main..{result['branch']}") == "1"
    assert repo.git("diff", "--name-only", "main", result["branch"]) == SKILL
    measured = {request.system for request in model.asked("task") if "holdout" in request.user}
    assert measured == {repo.read(SKILL), repo.read(SKILL, result["branch"]), ""}
    assert result["usage"]["rollouts"] == len(model.asked("task"))
    assert "12 held out" in result["audit"]["signal"] and "No `test_command`" in result["audit"]["gate"]
    assert SKILL in result["audit"]["artifact"] and "trigger" in result["audit"]["unmeasured"]
    assert repo.git("status", "--porcelain", "--branch") == before and "uncommitted" in ran.err
    assert "With no skill at all, the model scores 0% on 5" in repo.run("show", result["run"]).out


def test_no_held_out_case_reaches_the_search(model, make_repo, jobs):
    learnable(model)
    evals = [*cases(), {**cases()[0], "id": "twin", "prompt": "WORD  train 0", "split": "holdout"}]

    result = make_repo(skill_files(evals=evals)).run("evolve", "shout", "--json").json

    (search,) = jobs.of("search")
    assert "holdout" not in json.dumps(search) and "twin" in json.dumps(search)
    assert not any("holdout" in request.text for request in model.asked("reflection"))
    assert result["cases"] == 12


def test_a_case_that_a_search_saw_is_never_held_out_again(model, make_repo):
    repo = make_repo()
    repo.run("evolve", "shout")
    relabelled = [{**case, "split": "holdout"} if case["id"] == "val-0" else case for case in cases()]
    repo.commit(skill_files(evals=relabelled))

    assert "9 training, 3 validation, 12 held out" in repo.run("evolve", "shout").out


def test_a_held_out_case_that_the_guidance_quotes_is_no_longer_held_out(model, make_repo):
    assert "9 training, 4 validation, 11 held out" in make_repo().run("evolve", "shout", 'Try "Word holdout 1".').out


def test_a_score_that_rises_with_no_change_in_the_text_is_no_gain(model, make_repo):
    model.task = lambda request: request.user.upper() if len(model.requests) > 6 else request.user
    model.reflection = lambda request: patch(("Repeat the word", "Repeat the word"))
    repo = make_repo()

    result = repo.run("evolve", "shout", "--json").json

    assert (result["verdict"], result["branch"], result["before"]) == ("no_gain", None, result["after"])
    assert repo.run("show", result["run"]).out.startswith("**No proposal: no change to `shout`.**")
    assert not proposals(repo)


def test_a_gain_on_training_cases_alone_is_not_proposed(model, make_repo):
    learnable(model, helps=lambda prompt: "holdout" not in prompt)
    repo = make_repo()

    ran = repo.run("evolve", "shout")

    assert (ran.status, proposals(repo)) == (0, [])
    assert ran.out.startswith("**No proposal: no gain on held-out cases.**")


def test_too_few_cases_are_never_improved_and_the_report_says_how_many_it_takes(model, make_repo):
    learnable(model)

    out = make_repo(skill_files(evals=cases(train=1, val=0, holdout=1))).run("evolve", "shout").out

    assert out.startswith("**Unproven:")
    assert "1 distinct held-out case cannot show a gain; that takes at least 6." in out


def test_with_no_held_out_case_nothing_is_spent(model, make_repo):
    ran = make_repo(skill_files(evals=cases(train=2, val=0, holdout=0))).run("evolve", "shout")

    assert (ran.status, model.requests) == (2, [])
    assert "0 distinct held-out cases" in ran.out and "at least 6" in ran.out


def test_the_case_that_got_worse_is_named_next_to_the_mean(model, make_repo):
    learnable(model)
    loud = model.task
    model.task = lambda r: (r.user if RULE in r.system else r.user.upper()) if "holdout 7" in r.user else loud(r)

    out = make_repo().run("evolve", "shout").out

    assert out.startswith("**Ready for review: `shout` scored 92% on 12 held-out cases, against 8% before.**")
    assert "11 cases got better, and 1 got worse: `holdout-7`." in out


def test_a_critical_case_that_breaks_blocks_a_gain(model, make_repo):
    learnable(model)
    critical = {"id": "quiet", "prompt": "hush", "critical": True, "split": "train"}
    critical["assertions"] = [{"type": "not-contains", "value": "HUSH"}]
    repo = make_repo(skill_files(evals=[*cases(), critical]))

    ran = repo.run("evolve", "shout")

    assert (ran.status, proposals(repo)) == (1, [])
    assert "`quiet` broke, as fresh repeats confirm" in ran.out


def test_each_search_on_one_held_out_set_must_meet_a_stricter_limit(model, make_repo):
    learnable(model)
    repo = make_repo(skill_files(evals=cases(holdout=6)))

    first, second = (repo.run("evolve", "shout", "--json").json for _ in range(2))

    assert (first["verdict"], second["verdict"]) == ("improved", "unproven")
    assert "against a limit of 0.0125" in second["audit"]["gate"]


def test_the_test_command_runs_on_the_candidate_and_blocks_it(model, make_repo):
    learnable(model)
    repo = make_repo(settings=f"test_command: '! grep capital {SKILL}'")

    ran = repo.run("evolve", "shout")

    assert (ran.status, proposals(repo)) == (0, [])
    assert "`shout` fails the tests.**" in ran.out and "exited 1, and passes without the change" in ran.out


def test_a_test_command_is_refused_where_nobody_agreed_to_run_code(model, make_repo, monkeypatch):
    monkeypatch.delenv("BUDWOOD_SANDBOX")
    monkeypatch.setenv("BUDWOOD_SANDBOX_IMAGE", "localhost/absent")

    ran = make_repo(settings="test_command: 'true'").run("evolve", "shout")

    assert (ran.status, model.requests) == (2, [])
    assert "jobs run in a child process" in ran.err and "BUDWOOD_SANDBOX=process" in ran.err


def test_an_edit_that_drops_sections_is_not_proposed_and_they_are_named(model, make_repo):
    tables = "".join(f"\n## Commands {n}\n\n" + f"| run step {n} | with care |\n" * 3 for n in ("one", "two"))
    model.task = lambda request: request.user if "Commands" in request.system else request.user.upper()
    model.reflection = lambda request: patch((tables, ""))
    repo = make_repo(skill_files(text=skill() + tables))

    out = repo.run("evolve", "shout").out

    assert not proposals(repo)
    assert "lost sections" in out and "`Commands one`, `Commands two`" in out


def test_a_file_saved_on_windows_keeps_its_front_matter_and_line_ends(model, make_repo):
    learnable(model)
    head = '\ufeff---\r\nname: shout\r\ndescription: >\r\n  Repeats\r\n  a word.\r\nnote: "a --- b"\r\n---\r\n'
    repo = make_repo(skill_files(text=f"{head}Repeat it.\r\n"))
    repo.git("config", "core.autocrlf", "true")

    branch = repo.run("evolve", "shout", "--json").json["branch"]

    assert repo.read(SKILL, branch) == f"{head}Repeat it.\r\n\r\n{RULE}\r\n"


def test_a_name_is_never_matched_by_its_prefix_or_in_an_archive(model, make_repo):
    ran = make_repo({**skill_files("git-hooks"), "skills/.archive/git/SKILL.md": skill("git")}).run("evolve", "git")

    left_out = "`skills/.archive/git/SKILL.md` is left out: it is in an archive, a dependency or test data."
    assert (ran.status, ran.err) == (2, f"Error: No such skill: `git`.\nNear names: `git-hooks`. {left_out}\n")


@pytest.mark.parametrize("path", ["skills/other/SKILL.md", "skills/other/evals/evals.json"])
def test_a_broken_file_is_named_and_other_skills_still_work(model, make_repo, path):
    learnable(model)
    repo = make_repo({**skill_files(), **skill_files("other"), path: "{ broken"})

    refused = repo.run("evolve", "other")

    assert refused.status == 2 and path in refused.err
    assert repo.run("evolve", "shout", "--json").json["verdict"] == "improved"


@pytest.mark.parametrize("status", [401, 503])
def test_a_refusing_provider_is_an_error_and_never_a_score(model, make_repo, status):
    model.task = lambda request: Refusal(status, f"bad key {KEY}")
    repo = make_repo()

    ran = repo.run("evolve", "shout", "--json")

    assert (ran.status, ran.json["verdict"], ran.json["before"], ran.json["after"]) == (2, "errored", None, None)
    assert "openai/task" in ran.err and str(status) in ran.err and len(model.requests) < 12
    assert KEY not in ran.out + ran.err + repo.git("log", "-p", "budwood/ledger")


@pytest.mark.parametrize(("lost", "verdict"), [(2, "no_gain"), (3, "errored")])
def test_a_candidate_gains_nothing_from_cases_that_the_baseline_lost_to_an_outage(model, make_repo, lost, verdict):
    down = {f"word holdout {n}" for n in range(lost)}
    learnable(model, helps=lambda prompt: "holdout" not in prompt or prompt in down)
    answer = model.task
    model.task = lambda r: Refusal(504) if r.user in down and RULE not in r.system else answer(r)

    result = make_repo().run("evolve", "shout", "--json").json

    assert (result["verdict"], result["cases"]) == (verdict, 12 - lost)
    assert f"{lost} could not be scored" in result["audit"]["signal"]


@pytest.mark.parametrize("parameter", ["temperature", "max_tokens"])
def test_a_parameter_that_the_model_refuses_is_left_out(model, make_repo, monkeypatch, parameter):
    monkeypatch.setenv("BUDWOOD_TEMPERATURE", "0")
    learnable(model)
    answer, spellings = model.task, {parameter, parameter.replace("max_", "max_completion_")}
    model.task = lambda r: Refusal(400, f"Unsupported: '{parameter}'") if spellings & r.body.keys() else answer(r)

    assert make_repo().run("evolve", "shout", "--json").json["verdict"] == "improved"


def test_a_reply_that_never_ends_scores_zero(model, make_repo):
    model.task = lambda request: CutOff(request.user.upper())

    assert make_repo().run("evolve", "shout", "--json").json["before"] == 0


@pytest.mark.parametrize(("flag", "unit"), [("--max-rollouts", "16 rollouts"), ("--max-tokens", "tokens")])
def test_a_budget_too_small_for_one_candidate_is_refused_unspent(model, make_repo, flag, unit):
    repo = make_repo()

    ran = repo.run("evolve", "shout", flag, 5)

    assert (ran.status, model.requests, repo.branches) == (2, [], ["main"])
    assert unit in ran.err


@pytest.mark.parametrize(
    ("flag", "unit", "most"), [("--max-rollouts", "rollouts", 30), ("--max-tokens", "tokens", 10_000)]
)
def test_the_search_stops_at_its_budget_and_the_measurement_comes_on_top(model, make_repo, flag, unit, most):
    model.reflection = lambda request: add(f"Rule {len(model.requests)}.")

    ran = make_repo().run("evolve", "shout", flag, most, "--json")

    assert most / 2 < ran.json["search_usage"][unit] <= most
    assert (ran.status, ran.json["cases"]) == (0, 12)


def test_dollars_are_a_hard_stop_that_leaves_enough_to_measure(model, make_repo, monkeypatch):
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_INPUT_TOKENS", "100")
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS", "1")
    model.task = lambda request: request.user * 6000
    model.reflection = lambda request: add(f"Rule {len(model.requests)}.")
    repo = make_repo(settings="budget: {usd: 1.5}")

    result = repo.run("evolve", "shout", "--json").json

    assert (result["verdict"], result["cases"]) == ("no_gain", 12) and result["usage"]["usd"] <= 1.5
    assert "the rest of the budget was needed for measuring" in repo.run("show", result["run"]).out


def test_a_search_that_the_plan_shortened_for_want_of_dollars_does_not_blame_max_rollouts(
    model, make_repo, monkeypatch
):
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_INPUT_TOKENS", "0.01")
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS", "100")
    model.task = lambda request: "soft" * 200
    model.reflection = lambda request: add(f"Rule {len(model.requests)}.")

    out = make_repo(settings="budget: {usd: 2}").run("evolve", "shout").out

    assert "raise the budget in dollars" in out and "max_rollouts" not in out


def test_a_secret_in_the_guidance_reaches_neither_the_model_nor_git(model, make_repo):
    learnable(model)
    token, repo = "ghp_" + "a1B2" * 9, make_repo()

    ran = repo.run("evolve", "shout", f"It fails with {token}")

    assert "It fails with" in model.asked("reflection")[0].text
    assert token not in "".join(r.text for r in model.requests) + ran.out + repo.git("log", "-p", "--all")
