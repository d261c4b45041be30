"""A plan fits itself to the budget, and a dry run shows that same plan."""

import pytest

from budwood.ledger.store import Ledger
from budwood.repository.git import Repository
from support import sized
from support.repos import RULE, cases, learnable, skill, skill_files

PATH = "skills/shout/SKILL.md"
COMPLAIN = ("evolve", "shout", "--report", sized.COMPLAINT)
COMPARE = ("compare", "HEAD~", "HEAD")
ORDER = ["no skill", "neighbours", "repeats", "search steps", "target cases"]
JUDGED = [{"prompt": f"Plan launch {n}", "assertions": ["Gives a plan"]} for n in range(6)]


@pytest.fixture
def repo(make_repo, model, monkeypatch):
    """A skill and its neighbour at Sonnet's prices. The last commit adds a line."""
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_INPUT_TOKENS", "3")
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS", "15")
    neighbour = skill_files("echo", skill("echo", "Use the `shout` skill first.\n"), JUDGED)
    made = make_repo(skill_files(evals=JUDGED) | neighbour, "{min_cases: 30, no_skill_cases: 20, max_neighbours: 1}")
    made.commit({PATH: f"{skill()}\nBe brief.\n"})
    return made


@pytest.fixture
def budget(monkeypatch):
    return lambda usd: monkeypatch.setenv("BUDWOOD_MAX_USD", str(usd))


def recorded(repo, ran):
    return Ledger(Repository(repo.path)).get(ran.json["run"])


def test_a_shrinking_budget_gives_things_up_in_order_and_the_plan_says_so(repo, budget):
    plans, usd = {}, 5.0
    budget(usd)
    while (ran := repo.run(*COMPLAIN, "--dry-run", "--json")).status == 0:
        plans.setdefault(len(ran.json["gave_up"]), (usd, ran.json))
        budget(usd := usd * 0.975)

    assert [plan["gave_up"] for _, plan in plans.values()] == [ORDER[:n] for n in range(len(ORDER) + 1)]
    assert all(plan["usd"] <= usd and plan["counter_cases"] == 18 for usd, plan in plans.values())
    usd, least = plans[len(ORDER)]
    assert (least["neighbours"], least["repeats"], least["search_rollouts"], least["held_out"]) == ([], 1, 16, 12)
    budget(usd)
    assert (
        "the plan skips the run with no skill; measures fewer related skills; repeats cases less often; "
        "tries fewer edits; writes fewer cases."
    ) in " ".join(repo.run(*COMPLAIN, "--dry-run").out.split())


def test_a_run_follows_its_dry_run_and_costs_about_what_that_said(repo, model, budget):
    sized.script(model)
    budget(3.6)
    plan = repo.run(*COMPLAIN, "--dry-run", "--json").json

    run = recorded(repo, repo.run(*COMPLAIN, "--json"))

    assert plan["gave_up"] and list(run.gave_up) == plan["gave_up"]
    assert len(run.results[0].own.telling) == plan["held_out"]
    assert plan["usd"] == pytest.approx(run.usage.usd, rel=0.3)


@pytest.mark.parametrize("command", [COMPLAIN, ("evolve", "shout"), COMPARE], ids=["complaint", "open", "compare"])
def test_a_dry_run_and_a_real_one_refuse_too_small_a_budget_in_the_same_words(repo, model, budget, command):
    budget(0.05)

    dry, real = repo.run(*command, "--dry-run"), repo.run(*command)

    assert (dry.status, real.status, model.requests) == (2, 2, [])
    assert "needs about $" in dry.err and dry.err.split() == real.err.split()


def test_a_dry_run_and_a_real_one_both_refuse_a_pinned_skill(make_repo, model):
    repo = make_repo(settings="skills: {pinned: [shout]}")

    dry, real = repo.run(*COMPLAIN, "--dry-run"), repo.run(*COMPLAIN)

    assert (dry.status, real.status, model.requests) == (2, 2, [])
    assert "pinned" in dry.err and dry.err == real.err


def test_a_dry_comparison_and_a_real_one_both_refuse_a_skill_that_cannot_be_read(repo, model):
    repo.commit({PATH: b"\xff\x00"})

    dry, real = repo.run(*COMPARE, "--dry-run"), repo.run(*COMPARE)

    assert (dry.status, real.status, model.requests) == (2, 2, [])
    assert PATH in dry.err and dry.err.split() == real.err.split()


@pytest.mark.parametrize("command", [COMPLAIN, COMPARE])
def test_a_dry_run_and_a_real_one_both_refuse_a_benchmark_that_gives_no_score(make_repo, model, command):
    repo = make_repo(skill_files(evals=JUDGED), "benchmarks: {speed: echo 12 of 20}")
    repo.commit({PATH: f"{skill()}\nBe brief.\n"})

    dry, real = repo.run(*command, "--dry-run"), repo.run(*command)

    assert (dry.status, real.status, model.requests) == (2, 2, [])
    refusal = dry.err.partition("Error:")[2]
    assert "printed no score" in refusal and refusal.split() == real.err.partition("Error:")[2].split()


def test_a_dry_run_and_a_real_one_both_refuse_a_skill_with_no_held_out_case(make_repo, model):
    repo = make_repo(skill_files(evals=cases(train=2, val=0, holdout=0)))

    dry, real = repo.run("evolve", "shout", "--dry-run"), repo.run("evolve", "shout")

    assert (dry.status, real.status, model.requests) == (2, 2, [])
    assert "0 distinct held-out cases" in dry.err and dry.err.split() == real.err.split()


def test_a_dry_run_and_a_real_one_both_refuse_a_pull_request_with_no_token(make_repo, model, monkeypatch):
    for name in ("GH_TOKEN", "GITHUB_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    repo = make_repo()

    dry, real = repo.run("evolve", "shout", "--pr", "--dry-run"), repo.run("evolve", "shout", "--pr")

    assert (dry.status, real.status, model.requests) == (2, 2, [])
    assert "needs a token" in dry.err and dry.err == real.err


def test_one_skill_that_cannot_be_read_stops_neither_the_plan_nor_the_comparison_of_another(make_repo, model):
    repo = make_repo(skill_files(evals=cases(0, 0, 2)) | skill_files("echo", skill("echo"), cases(0, 0, 2)))
    repo.commit({PATH: f"{skill()}\nBe brief.\n", "skills/echo/SKILL.md": b"\xff\x00"})

    plan, real = repo.run(*COMPARE, "--dry-run", "--json").json, repo.run(*COMPARE)

    assert [each["artifact"]["name"] for each in plan["artifacts"]] == ["shout"]
    [left_out] = plan["left_out"]
    assert left_out["artifact"]["name"] == "echo" and left_out["reason"] in " ".join(real.err.split())
    assert model.requests


def test_a_dry_comparison_names_what_it_would_measure_and_spends_nothing(repo, model):
    said, plan = repo.run(*COMPARE, "--dry-run").out, repo.run(*COMPARE, "--dry-run", "--json").json

    assert (model.requests, repo.branches) == ([], ["main"])
    assert "Nothing was changed or spent" in said and f"${plan['usd']:.2f}" in said
    assert "`shout`, on 6 cases, with the related skills `echo`" in said
    [planned] = plan["artifacts"]
    assert (planned["artifact"]["name"], planned["cases"], planned["neighbours"]) == ("shout", 6, ["echo"])
    assert (plan["rollouts"], plan["repeats"], plan["gave_up"]) == (2 * 2 * (6 + 6) + 6, 2, [])


def test_a_dry_comparison_with_no_change_has_nothing_to_measure(repo):
    assert "nothing to measure" in repo.run("compare", "HEAD", "HEAD", "--dry-run").out


def test_after_a_run_the_forecast_rests_on_real_replies(repo, model):
    sized.script(model, reply_tokens=100, proposals=1)
    guessed = repo.run(*COMPLAIN, "--dry-run", "--json").json
    repo.run(*COMPLAIN)

    known = repo.run(*COMPLAIN, "--dry-run", "--json").json

    assert (guessed["reply_tokens"], known["reply_tokens"]) == (None, pytest.approx(100, abs=2))
    assert known["usd"] < guessed["usd"] / 2
    assert f"replies of {known['reply_tokens']} tokens" in " ".join(repo.run(*COMPLAIN, "--dry-run").out.split())


def test_replies_three_times_as_long_as_was_guessed_shrink_the_plan_and_the_fix_is_still_measured(repo, model, budget):
    sized.script(model, reply_tokens=3000, proposals=1)
    budget(8)
    assert repo.run(*COMPLAIN, "--dry-run", "--json").json["gave_up"] == []

    run = recorded(repo, repo.run(*COMPLAIN, "--json"))

    assert "repeats" in run.gave_up and run.usage.usd <= 8
    assert run.results[0].verdict == "improved"


def test_a_long_skill_s_cached_tokens_leave_the_search_room_for_every_proposal(anthropic, make_repo):
    sized.script(anthropic, reply_tokens=50)
    files = skill_files(evals=JUDGED) | {"skills/shout/references/all.md": "Take care.\n" * 2000}
    repo = make_repo(files, "{harness: chat, min_cases: 30, budget: {tokens: 180000}}")

    run = recorded(repo, repo.run(*COMPLAIN, "--json"))

    assert (run.search.candidates, run.search.stopped_by) == (3, "perfect") and run.search.usage.tokens > 180_000


@pytest.mark.parametrize(("usd", "gave_up"), [(10, ()), (0.6, ("neighbours",))])
def test_a_proposal_does_not_merge_itself_if_a_guard_was_given_up(make_repo, model, budget, monkeypatch, usd, gave_up):
    learnable(model)
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_INPUT_TOKENS", "0")
    model.task = lambda request: ("WORD" if RULE in request.system else "word") * 200
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS", "15")
    budget(usd)
    passing = [row | {"assertions": [{"type": "icontains", "value": "word"}]} for row in cases(0, 0, 40)]
    neighbour = skill_files("echo", skill("echo", "Use the `shout` skill first.\n"), passing)
    repo = make_repo(skill_files() | neighbour, "skills: {write_approval: false}")

    ran = repo.run("evolve", "shout", "--json")

    assert (ran.json["verdict"], recorded(repo, ran).gave_up) == ("improved", gave_up)
    assert (RULE in repo.read(PATH)) == ran.json["merged"] == (not gave_up)
    assert ("The budget left some related skills unmeasured" in ran.err) == bool(gave_up)
