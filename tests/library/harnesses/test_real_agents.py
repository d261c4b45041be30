"""The real agents' own programs, in the real container, against a scripted model."""

import json
import re

import pytest

from budwood.harnesses.agents.known import AGENTS
from budwood.harnesses.agents.running import Installation
from budwood.harnesses.rollouts import Harness
from support.agents import SKILL, case, measure_in_container
from support.edits import add
from support.image import agent_image
from support.judging import grade
from support.model import KEY, AfterThinking, Use
from support.real_agents import calls_made, load, shell
from support.repos import RULE, skill_files

OTHER = SKILL.model_copy(
    update={
        "main": "skills/dates/SKILL.md",
        "files": {"skills/dates/SKILL.md": "---\nname: dates\ndescription: Dates.\n---\nWrite the year first.\n"},
    }
)


@pytest.fixture
def use_image(monkeypatch):
    def use_image(name):
        monkeypatch.setenv("BUDWOOD_SANDBOX", "container")
        monkeypatch.setenv("BUDWOOD_SANDBOX_IMAGE", agent_image(name))

    return use_image


def in_agent(name, *cases, model="task"):
    real = Installation(name=name, seconds=120).for_run(model, 2, [SKILL, OTHER])
    return measure_in_container(Harness(kind="command", real=real, concurrency=2), cases, seconds=600)


def scripted(request):
    """Load the skill that the request is about, run one command, and reply."""
    if "Say sorry." in request.text:
        return "Sorry." if "Wrote it." in request.text else "What about?"
    wanted = [name for name in ("notes", "dates", "missing") if f"Task about {name}" in request.text]
    command = "(python -c 'import sys; print(sys.prefix, 6 * 7)'; echo port $PORT; env) > out; head -n 2 out"
    steps = [*(load(request, name) for name in wanted), shell(request, command), "Wrote it."]
    return steps[calls_made(request)]


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_finishes_a_case_and_a_loaded_skill_is_told_from_one_that_is_not(model, use_image, name):
    use_image(name)
    model.task = scripted
    holds = [("file-contains", {"path": "out", "text": text}) for text in ("/opt/budwood 42", "port 8000")]
    checks = ("equals", "Wrote it."), *holds, ("not-file-contains", {"path": "out", "text": KEY})
    checks += ("skill-used", "notes"), ("not-skill-used", "dates")

    loaded, failed_to_load, picked, passed_over = in_agent(
        name,
        case(*checks, prompt="- Task about notes: it's $(this) `one`."),
        case(("equals", "Sorry."), prompt="Task about missing.", corrections=["Say sorry."]),
        case(prompt="Task about notes.", should_trigger=True),
        case(prompt="Task about dates.", should_trigger=True),
    )

    assert (loaded.score, loaded.loaded, loaded.steps) == (1, True, 2), loaded
    assert loaded.held[-2:] == (True, True)
    assert "/opt/budwood 42" in loaded.actions
    assert any("- Task about notes: it's $(this) `one`." in request.text for request in model.requests)
    assert (failed_to_load.score, failed_to_load.loaded, failed_to_load.interventions) == (0, False, 1), failed_to_load
    assert "did not load the skill" in failed_to_load.feedback
    assert (picked.score, picked.reply) == (1, "notes")
    assert (passed_over.score, passed_over.reply) == (0, "dates")
    # Nothing was asked in the background, the trigger case ended at the load, and one cached prompt serves them all.
    assert len(model.requests) == 3 + 4 + 1 + 3
    assert len({json.dumps([request.system, request.body["tools"]]) for request in model.requests}) == 1


def test_codex_runs_the_free_text_tool_that_it_gives_its_own_models(model, use_image):
    use_image("codex")
    patch = "*** Begin Patch\n*** Add File: out\n+patched\n*** End Patch\n"
    model.task = lambda request: "ok" if calls_made(request) else Use("apply_patch", input=patch)

    (outcome,) = in_agent("codex", case(("file-contains", {"path": "out", "text": "patched"})), model="openai/gpt-5.5")

    assert outcome.score == 1, outcome


def test_a_search_and_its_measurement_run_in_the_agent_and_the_report_names_it(anthropic, make_repo, use_image):
    use_image("claude-code")

    def obedient(request):
        if "Task 9" in request.text:
            return "I need no skill."
        if not calls_made(request):
            return AfterThinking(20, load(request, "shout"))
        return "YES" if RULE in request.text else "no"

    anthropic.task, anthropic.reflection = obedient, lambda request: add(RULE)
    splits = ["train", "train", "val", *["holdout"] * 7]
    checks = [{"type": "equals", "value": "YES"}]
    evals = [{"prompt": f"Task {number}", "split": split, "assertions": checks} for number, split in enumerate(splits)]
    repo = make_repo(skill_files(evals=evals), "{harness: claude-code, repeats: 1}")

    result = repo.run("evolve", "shout", "--json").json

    assert (result["verdict"], result["before"], result["after"]) == ("improved", 0, pytest.approx(6 / 7)), result
    assert f"in the Claude Code {AGENTS['claude-code'].version} harness" in result["audit"]["signal"]
    assert "did not load it: 1 of 10 cases before the change, and 1 after" in str(result["audit"]["unmeasured"])
    # The stand-in objects to a tool call that comes back without its signed thoughts.
    assert anthropic.objected == []
    _, *later = [usage for request, usage in anthropic.usages if request.role == "task"]
    assert all(usage["cache_read_input_tokens"] > 20_000 for usage in later)


@pytest.mark.parametrize("name", AGENTS)
def test_the_judge_is_shown_the_workbook_that_an_agent_left_and_none_of_its_own_files(model, use_image, name):
    use_image(name)
    program = "import openpyxl; b = openpyxl.Workbook(); b.active.freeze_panes = 'A2'; b.save('out.xlsx')"
    model.task = lambda request: "Done." if calls_made(request) else shell(request, f'python -c "{program}"')
    model.judge = lambda request: grade("Frozen panes: the top 1 row" in request.user)

    [outcome] = in_agent(name, case(("llm-rubric", "The header row is frozen.")))

    assert outcome.score == 1, outcome
    assert re.findall(r"^It wrote (.*):$", model.asked("judge")[0].user, re.M) == ["out.xlsx"]
