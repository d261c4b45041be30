"""What a report says in the less usual outcomes."""

from budwood.gates.finding import Finding
from budwood.ledger.store import Ledger
from budwood.reports.run import pull_body, report
from budwood.repository.git import Repository
from support.model import Refusal
from support.repos import RULE, cases, learnable, skill, skill_files


def test_a_gain_that_leaves_the_reported_case_failing_says_so_and_leaves_the_issue_open(model, make_repo):
    learnable(model)
    repo = make_repo()
    repo.run("evolve", "shout")
    (run,) = Ledger(Repository(repo.path)).runs
    unfixed = Finding(gate="reported case", outcome="fail", reason="0% before, 0% after.")
    result = run.results[0].model_copy(update={"findings": (*run.results[0].findings, unfixed)})

    run = run.model_copy(update={"issue": 7, "results": (result,)})

    assert "The reported case is not fixed." in report(run)
    assert pull_body(run).endswith("For #7.")
    assert repo.run("history", "other").out == "The ledger has no run on `other`.\n"


def test_a_gain_held_back_by_an_unscored_critical_case_says_why(model, make_repo):
    learnable(model)
    answer, evals = model.task, cases()
    evals[-1]["critical"] = True
    model.task = lambda request: Refusal(504) if request.user == evals[-1]["prompt"] else answer(request)

    out = make_repo(skill_files(evals=evals)).run("evolve", "shout").out

    assert "The evidence that is missing:\n\n- Critical cases: did not run. 1 of 1 went unscored." in out


def test_a_change_that_could_not_be_measured_is_not_said_to_be_no_change(model, make_repo):
    model.task = lambda request: Refusal(401)
    repo = make_repo()
    repo.commit({"skills/shout/SKILL.md": skill() + RULE})

    (result,) = repo.run("compare", "HEAD~", "HEAD", "--json").json["results"]

    assert result["audit"]["artifact"].endswith("Its change was not measured.")
