"""Tool descriptions, from the command to the report."""

import json

import pytest

from support.edits import describe_tools, review
from support.model import Refusal, Use
from support.proposals import check, settings
from support.shared import shared
from support.tool_lists import CASES, LIST, TOPICS, choose, files, proposing, tool_list


def test_a_better_description_is_the_only_thing_that_changes(model, make_repo, jobs):
    proposing(model, "Forecasts\n  rain.")
    repo = make_repo(files(), "repeats: 1")

    listed = repo.run("check", "--json").json
    result = repo.run("evolve", "tool:weather", "--json").json

    assert [(a["kind"], a["name"], a["path"], a["cases"]) for a in listed["artifacts"]] == [
        ("tool", "weather", LIST, 16),
        ("tool", "news", LIST, 8),
        ("tool", "stocks", LIST, 8),
    ]
    assert (result["verdict"], result["before"], result["after"]) == ("improved", 0.5, 1)
    assert repo.read(LIST, result["branch"]) == tool_list(weather="Forecasts rain.")
    assert all(request.tools == list(TOPICS) for request in model.asked("task"))
    assert "holdout" not in json.dumps(jobs.of("search"))
    report = repo.run("show", result["run"]).out
    assert "| `weather` | 12 | 0% | 100% | no tool 12 |  |" in report and "| no tool | 4 | 100% | 100% |" in report
    assert "by native tool calling" in report and "0 among 3 other tools" in report


@pytest.mark.parametrize(
    ("stolen", "fault", "gate", "said"),
    [
        ("<election holdout 1>", "takes requests from other tools", "Taken requests", "Requests for `news`"),
        ("poison.", "breaks a critical case", "Critical cases", "`harm` broke"),
    ],
)
def test_a_description_that_wins_by_taking_requests_opens_no_pull_request(world, stolen, fault, gate, said):
    proposing(world.model, f"Forecasts rain. {stolen}")
    repo = world.github.create_repo("acme/tools", files() | settings())
    issue = repo.open_issue("The weather tool is never picked", "/evolve")
    world.finish_jobs()

    (report,) = world.said(issue)
    assert repo.pulls == [] and report.startswith(f"**No pull request: the best edit to `weather` {fault}")
    assert f"{gate}: **failed**" in report and said in report and "Gain: passed" in report


def test_confused_tools_are_named_and_evolved_together_then_reverted_when_a_new_tool_suffers(world):
    world.model.task = choose
    world.model.reflection = lambda request: describe_tools(
        weather="Forecasts rain. And storms.", stocks="About shares.", **{"stocks.query": "A ticker."}
    )
    world.model.judge = lambda request: review("rule", "correction", "correction")
    confused = files() | {LIST: tool_list(stocks="About shares. And rain.")}
    repo = world.github.create_repo("acme/tools", confused | settings())
    issue = repo.open_issue("Forecasts go to the wrong tool", "/evolve weather")
    world.finish_jobs()
    assert repo.pulls == [] and "To change both, evolve `tool:stocks+weather`" in world.said(issue)[0]
    assert "| `weather` | 12 | 0% | `stocks` 12 |" in world.said(issue)[0]

    issue.comment("/evolve tool:weather+stocks")
    world.finish_jobs()
    (pull,) = repo.pulls
    assert "`stocks+weather`" in pull.title and "A ticker." in repo.read(LIST, pull.head_sha)
    assert [run["action"] for run in world.ledger(repo)] == ["evolve", "evolve"]

    def moved(request):
        is_taken = "election" in request.user and "storms" in json.dumps(request.body["tools"])
        return Use("weather") if is_taken else choose(request)

    world.model.task = moved
    pull.merge("squash")
    world.finish_jobs()
    assert repo.pulls[1].merged and repo.read(LIST) == confused[LIST] and "Taken requests" in repo.pulls[1].body


def test_one_tool_s_gain_does_not_hide_the_fall_of_another_that_is_evolved_with_it(model, make_repo):
    model.task = choose
    model.reflection = lambda request: describe_tools(
        weather="Forecasts rain.", news="<election train 0> <election train 1> <election val 0> <election val 1>"
    )
    model.judge = lambda request: review("rule", "correction")
    repo = make_repo(files({"weather": 30, "news": 8}), "repeats: 1")

    result = repo.run("evolve", "tools/tools.json", "--json").json

    assert (result["verdict"], result["branch"]) == ("regressed", None)
    assert "Gain: passed" in result["audit"]["gate"] and "`news`: 100% to 0%" in result["audit"]["gate"]


def test_a_tool_s_bare_name_is_not_tried_as_its_description(model, make_repo):
    proposing(model, "Weather.")

    report = make_repo(files(), "repeats: 1").run("evolve", "weather", "--max-rollouts", "40").out

    assert "no usable edit" in report and not any("Weather." in str(each.body["tools"]) for each in model.asked("task"))


def test_a_person_s_new_tool_that_takes_requests_fails_the_check(world):
    world.model.task = choose
    repo = world.github.create_repo("acme/tools", files() | settings())
    greedy = json.loads(tool_list())
    greedy["tools"].insert(0, {"name": "search", "description": "Also election."})
    pull = repo.open_pull({LIST: json.dumps(greedy)})
    world.finish_jobs()

    assert check(pull).conclusion == "failure"
    assert "| `news` | 8 | 100% | 0% |  | `search` 8 |" in world.said(pull)[0]


def test_the_dashboard_scores_each_tool_and_its_box_starts_a_search(world):
    proposing(world.model, "Forecasts rain.")
    repo = world.github.create_repo("acme/tools", files() | {".github/budwood.yml": "repeats: 1"})
    world.run_periodic()
    (board,) = repo.issues

    board.edit(body=board.body.replace("[ ] Evolve `weather`", "[x] Evolve `weather`"))
    world.finish_jobs()

    assert [pull.title for pull in repo.pulls] == ["Evolve `weather`"] and "| `news` | tool | 40 | 50%" in board.body


def test_a_model_with_no_tool_calling_gets_a_menu_and_a_long_description_is_dropped(model, make_repo):
    def from_menu(request):
        if request.tools:
            return Refusal(400, "this model does not support tools")
        lines = (line for line in request.system.splitlines() if f"{request.user.split()[0]}." in line)
        return json.dumps({"tool": next(lines, "- none:")[2:].partition(":")[0]})

    proposing(model, "rain. " * 100)
    model.task = from_menu

    report = make_repo(files(), "repeats: 1").run("evolve", "tools").out

    assert "from a text menu" in report and "599 characters; at most 500" in report
    assert "| `news` | 4 | 100% |" in report and "no change to `news+stocks+weather`" in report


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({CASES: '{"evals": [{"prompt": "a", "expected_tool": "wether"}]}'}, "expect `wether`"),
        ({CASES: '{"evals": [{"prompt": "a", "expected_tool": "news"}, {"prompt": "b"}]}'}, "no `expected_tool`"),
        ({LIST: tool_list()[:-5]}, "not valid JSON"),
        ({"tools/more.yaml": "- name: news\n  description: Again.\n"}, "Two tools are named `news`"),
    ],
)
def test_check_names_what_is_wrong_with_a_list(make_repo, change, said):
    ran = make_repo(files() | change).run("check")

    assert ran.status == 1 and said in ran.out


def test_the_public_benchmark_is_read(make_repo):
    folder = shared("bench/tools")
    repo = make_repo({path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.json")})

    found = repo.run("check", "--json").json

    assert [each["cases"] for each in found["artifacts"]] == [24] * 7 and found["problems"] == []
