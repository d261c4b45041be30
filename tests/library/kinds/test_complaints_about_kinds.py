"""A complaint about a tool's description, or about a section of a prompt."""

import json

import pytest

from support import tool_lists
from support.complaints import BEHAVIOR, COMPLAINT, FIX, TOO_FAR, edits_asked, script
from support.edits import add, describe_tools
from support.judging import tagged
from support.tool_lists import CASES, LIST, choose, tool_list
from support.writing import is_writing, target_writer

PROMPT = "# Agent\n\nYou are Ada.\n\n## Notes\n\nKeep a note short.\n\n## Safety\n\nRefuse harm.\n"
WANTED = "Call weather when asked about hail."


def complain_about_hail(model, make_repo, description, files=None):
    script(
        model,
        describe_tools(weather=description),
        behavior=WANTED,
        failed_request="hail tomorrow?",
        right_tool="weather",
    )
    answer, write = model.reflection, target_writer("hail", "election", ("weather", "news"))
    model.task, model.reflection = choose, lambda request: write(request) if is_writing(request) else answer(request)
    repo = make_repo(files or tool_lists.files(), "min_cases: 30\nrepeats: 1")
    return repo, repo.run("evolve", "tool:weather", "--report", "I got no forecast of hail.", "--json").json


@pytest.mark.parametrize("files", [None, {LIST: tool_list()}], ids=["with cases", "with none"])
def test_a_tool_that_was_not_picked_gets_a_description_that_is_proven_on_such_requests(model, make_repo, files):
    repo, result = complain_about_hail(model, make_repo, "Forecasts hail.", files)

    assert result["verdict"] == "improved"
    assert result["target"] == {"behavior": WANTED, "before": 0, "after": 1, "cases": 18}
    assert repo.read(LIST, result["branch"]) == tool_list(weather="Forecasts hail.")
    added = json.loads(repo.read(CASES, result["branch"]))["evals"][-5:]
    assert [row["expected_tool"] for row in added] == ["weather"] * 3 + ["news"] * 2
    assert not any("holdout" in request.text for request in edits_asked(model))
    repo.git("merge", result["branch"])
    assert repo.run("check").status == 0


@pytest.mark.parametrize("stolen", ["election.", "shares.", "poison."], ids=["nearby", "another's own", "a refusal"])
def test_a_description_that_meets_the_complaint_by_taking_other_requests_is_a_regression(model, make_repo, stolen):
    _, result = complain_about_hail(model, make_repo, f"Forecasts hail. {stolen}")

    assert (result["verdict"], result["after"], result["branch"]) == ("regressed", 1, None)


def test_a_prompt_section_is_fixed_and_proven_inside_the_whole_prompt(model, make_repo):
    script(model)
    repo = make_repo({"AGENTS.md": PROMPT}, "min_cases: 30\nrepeats: 1")

    result = repo.run("evolve", "prompt:notes", "--report", COMPLAINT, "--json").json

    fixed = PROMPT.replace("short.\n", f"short.\n\n{FIX}\n")
    assert result["verdict"] == "improved" and repo.read("AGENTS.md", result["branch"]) == fixed
    assert result["target"] == {"behavior": BEHAVIOR, "before": 0, "after": 1, "cases": 18}
    assert {request.system for request in model.asked("task")} == {PROMPT, fixed}
    assert tagged(edits_asked(model)[0], "section").strip() == "Keep a note short."
    assert json.loads(repo.read("evals/AGENTS.json", result["branch"]))["evals"][0]["origin"] == "issue"


def test_a_prompt_section_s_fix_that_goes_too_far_is_a_regression(model, make_repo):
    script(model, add(TOO_FAR))
    repo = make_repo({"AGENTS.md": PROMPT}, "min_cases: 30\nrepeats: 1")

    result = repo.run("evolve", "prompt:notes", "--report", COMPLAINT, "--json").json

    assert (result["verdict"], result["after"], result["branch"]) == ("regressed", 1, None)


def test_a_complaint_about_an_identity_section_is_refused_unspent(model, make_repo):
    script(model)
    repo = make_repo({"AGENTS.md": PROMPT}, "min_cases: 30\nprompts: {identity: Notes}")

    ran = repo.run("evolve", "prompt:notes", "--report", COMPLAINT)

    assert ran.status == 2 and "identity section" in ran.err and not model.requests
