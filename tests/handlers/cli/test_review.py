"""Reviewing, rechecking and reverting proposals from the command line."""

import pytest

from budwood.sandbox.host import Conversation
from support.model import Refusal
from support.repos import RULE, budwood, cases, learnable, skill, skill_files

SKILL = "skills/shout/SKILL.md"
LONG = skill(body="First line.\n\n" + "".join(f"Line {n}.\n" for n in range(8)))


@pytest.fixture
def repo(model, make_repo):
    """A repository with one open proposal, `repo.proposal`."""
    learnable(model)
    repo = make_repo(skill_files(text=LONG))
    repo.proposal = repo.run("evolve", "shout", "--json").json
    return repo


def state(repo):
    return repo.run("show", repo.proposal["run"], "--json").json["state"]


def turn_sour(model):
    model.task = lambda request: request.user if RULE in request.system else request.user.upper()


def test_a_proposal_is_listed_shown_and_approved(repo):
    repo.commit({"README.md": "Unrelated."})
    repo.write({"README.md": "Not yet committed."})
    assert repo.proposal["run"] in repo.run("skills", "pending").out
    assert f"+{RULE}" in repo.run("skills", "diff", "shout").out

    assert repo.run("skills", "approve").status == 0

    assert (repo.path / SKILL).read_text() == repo.read(SKILL) == f"{LONG}\n{RULE}\n"
    assert (repo.path / "README.md").read_text() == "Not yet committed."
    assert repo.run("skills", "pending", "--json").json == {"proposals": []}
    assert "| improved | 0% to 100% on 12 cases | merged |" in repo.run("history").out
    shown = repo.run("show", repo.proposal["run"]).out
    assert shown.startswith("**This proposal has since been merged") and "skills approve" not in shown


def test_of_two_searches_that_find_the_same_edit_only_the_later_is_merged(repo):
    repo.run("evolve", "shout")

    repo.run("skills", "approve")

    assert [row["state"] for row in repo.run("history", "--json").json["runs"]] == ["merged", "replaced"]


def test_approving_never_overwrites_an_uncommitted_edit(repo):
    repo.write({SKILL: LONG.replace("First", "My")})

    ran = repo.run("skills", "approve")

    assert (ran.status, state(repo)) == (2, "open") and "My line." in (repo.path / SKILL).read_text()


def test_a_proposal_whose_lines_a_person_has_edited_is_out_of_date(repo):
    repo.commit({SKILL: f"{LONG}\nMy own ending.\n"})

    ran = repo.run("skills", "approve")

    assert ran.status == 2 and "out of date" in ran.err
    assert repo.read(SKILL).endswith("My own ending.\n") and "out of date" in repo.run("skills", "pending").out


def test_a_proposal_is_measured_again_before_it_joins_another_edit(repo):
    repo.commit({SKILL: LONG.replace("First", "My")})
    assert "budwood measure" in repo.run("skills", "approve").err

    assert repo.run("measure").status == repo.run("skills", "approve").status == 0

    assert "My line." in repo.read(SKILL) and RULE in repo.read(SKILL)


def test_a_declined_edit_is_not_proposed_again(repo):
    repo.run("skills", "reject", repo.proposal["run"])
    repo.commit({SKILL: LONG.replace("First", "My")})

    again = repo.run("evolve", "shout")

    assert state(repo) == "declined" and "was declined before" in again.out
    assert repo.branches == ["budwood/ledger", "main"]


def test_rejecting_in_a_clone_says_that_the_pull_request_is_still_open(repo, tmp_path):
    repo.git("clone", "-q", ".", str(tmp_path / "clone"))

    ran = budwood("skills", "reject", "--repo", tmp_path / "clone")

    assert ran.status == 0 and "only in this clone" in ran.err and state(repo) == "open"


@pytest.mark.parametrize("merge", [["--no-ff", "-m", "Merge"], ["--squash"], ["--ff-only"]])
def test_a_merged_change_is_reverted_and_later_edits_stay(repo, merge):
    repo.git("merge", *merge, repo.proposal["branch"])
    repo.commit({})
    repo.commit({SKILL: repo.read(SKILL).replace("First", "My")})

    branch = repo.run("revert", repo.proposal["run"], "--json").json["branch"]

    assert RULE in repo.read(SKILL) and state(repo) == "merged"
    repo.git("merge", branch)
    assert repo.read(SKILL) == LONG.replace("First", "My") and state(repo) == "reverted"
    assert "already been reverted" in repo.run("revert", repo.proposal["run"]).err
    assert repo.run("evolve", "shout", "--json").json["branch"] is None


def test_a_revert_that_conflicts_changes_nothing(repo):
    assert "has no merged change" in repo.run("revert", repo.proposal["run"]).err
    repo.run("skills", "approve")
    repo.commit({SKILL: repo.read(SKILL).replace("capital", "big")})

    ran = repo.run("revert", repo.proposal["run"])

    assert (ran.status, repo.branches) == (2, ["budwood/ledger", "main"]) and SKILL in ran.err


def test_a_recheck_needs_two_runs_to_agree_and_the_cases_that_broke_then_train(repo, model, jobs):
    repo.run("skills", "approve")
    run, asked = repo.proposal["run"], len(model.requests)
    model.task = lambda r: r.user if RULE in r.system and len(model.requests) <= asked + 96 else r.user.upper()
    once = repo.run("recheck", run)
    model.task = lambda request: Refusal(503)
    outage = repo.run("recheck", run)
    turn_sour(model)
    twice = repo.run("recheck", run)

    assert (once.status, outage.status, twice.status) == (0, 2, 1)
    assert "did not confirm" in once.out and outage.out.startswith("**Kept, but not rechecked")
    assert twice.out.startswith("**Regression confirmed")
    its_own_id = repo.run("history", "--json").json["runs"][0]["run"]
    assert f"the edit of run `{run}`" in repo.run("revert", its_own_id).err
    repo.git("merge", repo.run("revert", run, "--json").json["branch"])
    repo.commit(skill_files(text=LONG, evals=cases() + cases(0, 0, 6, word="new")))
    repo.run("evolve", "shout")
    assert "word holdout 3" in [case["prompt"] for case in jobs.of("search")[-1]["train"]]


def test_a_recheck_that_is_interrupted_says_what_its_first_run_found_and_records_nothing(repo, model, monkeypatch):
    repo.run("skills", "approve")
    turn_sour(model)
    run_job = Conversation.run

    def press(conversation, order, *more):
        if order.job["attempt"].startswith("second"):
            raise KeyboardInterrupt
        return run_job(conversation, order, *more)

    monkeypatch.setattr(Conversation, "run", press)
    ran = repo.run("recheck", repo.proposal["run"])

    assert ran.status == 130 and "A first run found a regression" in ran.out and "cancelled" in ran.out
    assert [row["action"] for row in repo.run("history", "--json").json["runs"]] == ["evolve"]


def test_tests_that_fail_on_the_merge_and_pass_on_its_parent_are_grounds_even_in_an_outage(repo, model):
    repo.commit({".github/budwood.yml": f"test_command: '! grep capital {SKILL}'"})
    repo.git("merge", "-m", "Merge", repo.proposal["branch"])
    model.task = lambda request: Refusal(503)

    ran = repo.run("recheck", repo.proposal["run"])

    assert ran.status == 1 and "failed twice" in ran.out


def test_decay_is_traced_to_the_model_or_to_the_text(repo, model):
    asked = len(model.requests)
    assert "Nothing to recheck" in repo.run("recheck").out and len(model.requests) == asked
    repo.run("skills", "approve")
    lasting = repo.run("recheck")
    model.task = lambda request: request.user
    new_model = repo.run("recheck")
    learnable(model)
    repo.commit({SKILL: repo.read(SKILL).replace("capital", "small")})
    new_text = repo.run("recheck")

    assert (lasting.status, new_model.status, new_text.status) == (0, 1, 1)
    assert "because the model changed." in new_model.out and "because its text was edited." in new_text.out


@pytest.mark.parametrize(
    ("origin", "helps", "waits"),
    [("repository", "word", ""), ("model", "word", "model-written"), ("repository", "holdout 1", "not proven")],
)
def test_with_approval_off_only_a_proven_gain_on_peoples_cases_merges_itself(model, make_repo, origin, helps, waits):
    learnable(model, helps=lambda prompt: helps in prompt or "holdout" not in prompt)
    evals = [{**case, "origin": origin} for case in cases()]
    repo = make_repo(skill_files(evals=evals), "skills: {write_approval: false}")

    ran = repo.run("evolve", "shout", "--json")

    assert (RULE in repo.read(SKILL)) == ran.json["merged"] == (not waits)
    assert waits in ran.err


def test_a_neighbours_broken_case_is_not_lent_to_a_search_that_holds_the_same_task_out(model, make_repo, jobs):
    learnable(model)
    echo = skill_files("echo", skill("echo", "Use the `shout` skill first.\n"), cases(0, 0, 14))
    repo = make_repo({**skill_files(), **echo}, "repeats: 1")
    run = repo.run("evolve", "shout", "--json").json["run"]
    repo.run("skills", "approve")
    model.task = lambda r: r.user.upper() if (RULE in r.system) != ("echo" in r.system) else r.user
    repo.run("recheck", run)
    repo.git("merge", repo.run("revert", run, "--json").json["branch"])

    repo.run("evolve", "shout")

    lent = {case["prompt"] for case in jobs.of("search")[-1]["train"] if case["neighbour"]}
    assert lent == {"word holdout 12", "word holdout 13"}
