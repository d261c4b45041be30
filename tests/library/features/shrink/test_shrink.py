"""`budwood evolve --shrink`, from the command to the branch."""

import json
import re

import pytest

from budwood.catalog.catalog import Catalog
from budwood.ledger.scores import trend_of
from budwood.ledger.store import Ledger
from budwood.repository.git import Repository
from support.model import Refusal
from support.repos import skill, skill_files
from support.shrinking import LONG, PATH, PLAN, ask_for_less_proof, is_planning, script, section

SETTINGS = "min_cases: 30\nno_skill_cases: 8"
REGIONS = "skills/shout/references/regions.md"


@pytest.fixture
def repo(make_repo, monkeypatch):
    ask_for_less_proof(monkeypatch)
    return make_repo({PATH: LONG}, SETTINGS)


def shrink(repo, *more):
    return repo.run("evolve", "shout", "--shrink", "--json", *more).json


def fates(found):
    return {each["title"]: each["put_back"] or each["action"] for each in found["shrink"]["passages"]}


def is_short(request):
    return "## Pricing\n\nSay" in request.system


def test_a_long_skill_saved_on_windows_loses_what_the_model_does_anyway_and_keeps_what_it_needs(model, make_repo):
    script(model, PLAN | {"Refunds": ("cut", "")})
    text = "\ufeff" + LONG.replace("\n", "\r\n")
    repo = make_repo({PATH: text}, SETTINGS)
    plan = repo.run("evolve", "shout", "--shrink", "--dry-run", "--json").json
    assert not model.requests

    found = shrink(repo, "Keep the greetings.")

    assert (found["verdict"], found["scored_on"]) == ("improved", plan["held_out"])
    assert list(fates(found).values()) == ["cut", "tightened", "moved", "cut", "worse"]
    rest = f"## Pricing\n\nSay CODE-Pricing.\n\n## Regions\n\n{PLAN['Regions'][1]}\n\n{section('Refunds').rstrip()}\n"
    assert repo.read(PATH, found["branch"]) == text[: text.index("## Manners")] + rest.replace("\n", "\r\n")
    assert repo.read(REGIONS, found["branch"]) == section("Regions").rstrip().replace("\n", "\r\n") + "\r\n"
    planning, *writing = model.asked("reflection")
    assert "Keep the greetings." in planning.user and not any("Say CODE-Pricing" in each.text for each in writing)
    assert len({request.system for request in model.asked("task") if request.system.count("##")}) == 3

    report = repo.run("show", found["run"]).out
    before, after = found["shrink"]["tokens_before"], found["shrink"]["tokens_after"]
    assert report.startswith(f"**Shrunk: `shout` loads {int(100 - after / before * 100)}% fewer tokens, {after} from")
    assert after > len(repo.read(PATH, found["branch"]).replace("\r", "")) / 4 + 20, "It read the reference."
    assert "| `Regions` | moved to `references/regions.md` | `It is ¦ known.` | 15 | 15 | 15 |" in report
    assert re.findall(r"drop of more than (\d+)", report) == ["5", "5"] and not re.search(r"\d to \+\d", report)
    assert "about as well" not in report and report.count("With no skill") == 1


def test_a_later_check_of_its_branch_holds_it_to_the_same_proof_and_it_can_be_merged(model, repo):
    script(model, knows=("Greetings", "Manners", "Pricing", "Regions", "History", "Refunds"))
    found = shrink(repo)
    report = repo.run("show", found["run"]).out
    assert "about as well on 8 of these cases:** 100%" in report and "consider dropping the skill" in report
    assert report.count("With no skill") == 1

    assert repo.run("compare", "main", found["branch"]).out.startswith("**Improved: `shout` loads 5")
    assert repo.run("skills", "approve", found["run"]).status == 0
    assert re.search(r"100% on 13 cases, with 5\d% fewer tokens \| merged", repo.run("history").out)
    assert repo.git("log", "-1", "--format=%s").strip() == "Shrink shout"
    assert "CODE-Regions" in repo.read(REGIONS)
    git = Repository(repo.path)
    entry = Catalog(git.tree("main")).find("shout")
    assert not trend_of(git, Ledger(git), entry, "main").scores, "Its cases are no score for the dashboard."


def test_a_break_that_only_a_held_out_case_shows_stops_it_and_the_next_try_keeps_that_passage(model, repo):
    tried = []

    def forgets(request):
        if request.user.startswith("Manners") and is_short(request) and request.user not in tried:
            tried.append(request.user)
        return is_short(request) and request.user in tried[1:2]

    script(model, forgets=forgets)

    first = shrink(repo)

    assert (first["verdict"], first["branch"]) == ("regressed", None)
    assert "1 case broke, on `Manners`" in first["audit"]["gate"]
    used, calls = (
        {request.user for request in model.asked("task") if request.user.startswith("History")},
        len(model.requests),
    )
    second = shrink(repo)
    assert (second["verdict"], list(fates(second))) == ("improved", ["Pricing", "Regions", "History"])
    assert "at 0.0125" in second["audit"]["gate"]
    assert used.isdisjoint(request.user for request in model.requests[calls:])


def test_cases_that_fail_once_by_chance_break_nothing_but_leave_the_shrink_unproven(model, repo):
    runs = []

    def forgets(request):
        is_first = is_short(request) and request.user.startswith("History") and request.user not in runs
        runs.extend([request.user] * is_first)
        return is_first and len(runs) <= 3

    script(model, forgets=forgets)

    found = shrink(repo)

    assert (found["verdict"], found["shrink"]["unmet"], fates(found)["History"]) == ("unproven", ["bound"], "cut")
    assert "but is not shown to do as well.**" in repo.run("show", found["run"]).out and found["branch"]


def test_references_that_are_read_for_every_request_save_nothing(model, repo):
    line = "Always read [references/all.md](references/all.md)."
    script(model, dict.fromkeys(("Manners", "Pricing", "Regions"), ("move", line)))

    found = shrink(repo)

    assert (found["verdict"], found["branch"], found["shrink"]["unmet"]) == ("no_gain", None, ["saving"])


def test_references_that_are_pasted_in_count_whole_and_nothing_is_moved_to_one(model, repo):
    script(model)
    repo.commit({".github/budwood.yml": "harness: chat", "skills/shout/references/more.md": section("More") * 12})

    found = shrink(repo)

    assert (found["verdict"], list(fates(found))) == ("no_gain", ["Manners", "Pricing", "History"])
    assert found["shrink"]["tokens_before"] == round(len(LONG + section("More") * 12) / 4)


def test_a_passage_whose_cases_the_old_text_fails_stays_and_too_small_a_cut_spends_no_held_out_case(model, repo):
    script(model, {"Manners": ("cut", ""), "History": ("cut", "")}, forgets=lambda r: r.user.startswith("History"))

    found = shrink(repo)

    assert (found["verdict"], found["cases"]) == ("no_gain", 0)
    assert fates(found) == {"Manners": "cut", "History": "untested"}
    assert "That took out only 3" in list(filter(is_planning, model.asked("reflection")))[1].user
    assert "Only 16% of the text could go" in repo.run("show", found["run"]).out


def test_a_shrink_that_an_outage_cut_short_is_measured_later_with_no_new_search(model, repo):
    script(model)
    act = model.task
    model.task = lambda request: Refusal(401) if len(model.asked("task")) > 14 else act(request)
    found = shrink(repo)
    assert found["verdict"] == "errored" and "-## Manners" in found["unmeasured_edit"]
    model.task, asked = act, len(model.asked("reflection"))

    resumed = repo.run("measure", found["run"], "--json").json

    assert resumed["verdict"] == "improved" and resumed["shrink"]["tokens_after"] < resumed["shrink"]["tokens_before"]
    assert len(model.asked("reflection")) == asked


def test_an_outage_while_the_cuts_are_tried_is_not_taken_for_a_skill_that_needs_every_line(model, repo):
    script(model)
    act = model.task
    model.task = lambda request: Refusal(503) if request.user.startswith(("Manners", "History")) else act(request)

    found = shrink(repo)

    assert found["verdict"] == "errored" and "2 of 4 cases could not be scored" in found["error"]


def test_the_skill_s_own_cases_count_and_its_trigger_cases_do_not(model, repo):
    script(model, forgets=lambda request: is_short(request) and request.user == "Greetings to all")
    own = {"id": "hello", "prompt": "Greetings to all", "split": "train", "assertions": ["It says CODE-Greetings"]}
    trigger = {"id": "picked", "prompt": "Shout this", "should_trigger": True}
    repo.commit(skill_files(text=LONG, evals=[own, trigger]))

    found = shrink(repo)

    assert found["verdict"] == "regressed" and not any("Shout this" in each.text for each in model.requests)
    assert not any("Greetings to all" in each.text for each in model.asked("reflection"))


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        (["brief"], SETTINGS, "Under 3,000"),
        (["tool:find"], f"{SETTINGS}\ntools: {{files: tools.json}}", "Only a skill"),
        (["shout", "--control"], SETTINGS, "random edits"),
        (["shout", "--report", "It is wrong."], SETTINGS, "asks for a fix"),
        (["shout", "--max-rollouts", 5], SETTINGS, "the budget is 5"),
        (["shout"], "min_cases: 0", "`min_cases: 0` forbids"),
    ],
)
def test_what_cannot_be_shrunk_is_refused_before_anything_is_spent(model, make_repo, arguments, settings, words):
    tools = json.dumps({"tools": [{"name": "find", "description": "Finds.", "inputSchema": {"type": "object"}}]})
    repo = make_repo({PATH: LONG, "skills/brief/SKILL.md": skill("brief"), "tools.json": tools}, settings)

    ran = repo.run("evolve", *arguments, "--shrink")

    assert ran.status == 2 and words in ran.err and not model.requests and repo.branches == ["main"]


def test_a_skill_of_over_25_000_characters_fits_the_default_budget_at_sonnet_s_prices(anthropic, make_repo):
    text = skill(body="".join(section(f"Topic{letter}{other}") for letter in "abcdefg" for other in "abcdef"))
    repo = make_repo({PATH: text}, "min_cases: 30\nno_skill_cases: 20")

    plan = repo.run("evolve", "shout", "--shrink", "--dry-run", "--json").json

    assert len(text) > 25_000 and plan["usd"] < 8 and (plan["held_out"], plan["cases_needed"]) == (72, 36)
    repo.commit({".github/budwood.yml": "budget: {usd: 1}"})
    refusal = repo.run("evolve", "shout", "--shrink", "--dry-run").err
    assert "and the budget is $1.00" in refusal and "`BUDWOOD_MAX_USD`, and `budget.usd`" in refusal


def test_the_forecast_is_above_the_tokens_that_a_run_takes_and_well_under_twice_them(model, make_repo, monkeypatch):
    ask_for_less_proof(monkeypatch)
    script(model)
    repo = make_repo({PATH: LONG.replace("with care", "with care" + " and more care" * 12)}, SETTINGS)
    plan = repo.run("evolve", "shout", "--shrink", "--dry-run", "--json").json

    shrink(repo)

    read = sum(len(request.text) for request in model.requests) / 4
    assert read < plan["tokens"] < 2 * read


def test_a_shrink_never_merges_itself_though_people_s_own_cases_show_it_safe(model, repo):
    script(model)
    check = {"split": "holdout", "assertions": [{"type": "contains", "value": "CODE-Greetings"}]}
    evals = [{"id": f"c{n}", "prompt": f"Greetings to guest {n}", **check} for n in range(24)]
    settings = f"{SETTINGS}\nskills: {{write_approval: false}}"
    repo.commit(skill_files(text=LONG, evals=evals) | {".github/budwood.yml": settings})

    ran = repo.run("evolve", "shout", "--shrink", "--json")

    assert ran.json["verdict"] == "improved" and "It is a shrink" in ran.err and repo.read(PATH) == LONG
