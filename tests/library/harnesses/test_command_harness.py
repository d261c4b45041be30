"""A team's own agent program, which reaches a scripted model through the broker."""

import json

import pytest

from budwood.base.errors import InputError
from budwood.config.settings import read_settings
from budwood.harnesses.choosing import choose_harness
from budwood.models.calls import OutOfBudget
from budwood.repository.tree import FolderTree
from support.agents import SKILL, TEXT, case
from support.asking import connect
from support.gemini import FakeGemini
from support.image import build_image
from support.model import KEY, Refusal, Use, in_turn
from support.repos import RULE, skill, skill_files

# Its skills are its system message, and its one tool is `Bash`.
PROGRAM = """#!/usr/bin/env python
import glob, json, os, subprocess, sys, urllib.request

skills = "".join(open(path).read() for path in glob.glob(".agents/skills/*/SKILL.md"))
history = json.load(open(os.environ["BUDWOOD_HISTORY_FILE"]))
messages = [{"role": "system", "content": skills}, *history, {"role": "user", "content": sys.stdin.read()}]
tools = [{"type": "function", "function": {"name": "Bash", "parameters": {"type": "object"}}}]
while True:
    body = json.dumps({"messages": messages, "tools": tools, "stream": "--stream" in sys.argv}).encode()
    text = urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body).read().decode()
    if "--stream" in sys.argv:
        chunk, done = [event.removeprefix("data: ") for event in text.split("\\n\\n") if event]
        assert done == "[DONE]"
        messages.append(json.loads(chunk)["choices"][0]["delta"])
    else:
        messages.append(json.loads(text)["choices"][0]["message"])
    if not messages[-1].get("tool_calls"):
        break
    for call in messages[-1]["tool_calls"]:
        output = subprocess.getoutput(json.loads(call["function"]["arguments"])["command"])
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
print(messages[-1]["content"])
"""
OURS = "$AGENT_DIR/tools/agent"
SAYS_OK = ("equals", "ok")


@pytest.fixture
def harness(tmp_path):
    def harness(command=OURS, **more):
        settings = {"harness": "command", "agent_command": command, "agent_files": ["tools/"], **more}
        files = {".github/budwood.yml": json.dumps(settings), "tools/agent": PROGRAM, "tools/evals/evals.json": "[]"}
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        tree = FolderTree(tmp_path)
        return choose_harness(read_settings(tree), 1, {}, tree)

    return harness


def run(harness, given, version=SKILL):
    return harness.run([(version, given, "only")], connect()[0])[0]


def test_gemini_gets_each_steps_signature_back_though_the_program_drops_them(harness, monkeypatch):
    with FakeGemini() as gemini:
        for name, value in gemini.env.items():
            monkeypatch.setenv(name, value)
        gemini.task = in_turn(Use("Bash", command="echo one"), Use("Bash", command="echo two"), "ok")

        outcome = run(harness(), case(SAYS_OK))

    assert (outcome.score, outcome.steps, gemini.objected) == (1, 2, [])
    assert gemini.requests[-1].results == ["one", "two"]


@pytest.mark.parametrize("flag", ["", "--stream"])
def test_the_program_gets_the_skill_and_its_tool_calls_are_counted(model, harness, flag):
    model.task = in_turn(Use("Bash", command="cat in | tee out; echo $OPENAI_API_KEY; ls $AGENT_DIR/tools"), "ok")
    checks = SAYS_OK, ("trajectory:tool-used", "Bash"), ("file-exists", "out"), ("not-file-exists", "**/*.md")

    outcome = run(harness(f"{OURS} {flag}"), case(*checks, prompt="Copy $(it).", files={"in": "text\n"}))

    assert (outcome.held, outcome.steps) == ((True,) * 4, 1)
    assert (model.requests[0].system, model.requests[0].user) == (TEXT, "Copy $(it).")
    assert model.requests[-1].results == ["text\nbudwood\nagent"]


def test_in_the_real_container_the_program_reaches_the_model_and_never_its_key(model, make_repo, monkeypatch):
    monkeypatch.setenv("BUDWOOD_SANDBOX", "container")
    monkeypatch.setenv("BUDWOOD_SANDBOX_IMAGE", build_image())
    model.task = lambda r: in_turn(Use("Bash", command="env; touch out"), "ok")(r) if RULE in r.system else "no"
    checks = [{"type": "file-exists", "value": "out"}, {"type": "trajectory:tool-used", "value": "Bash"}]
    evals = [{"prompt": f"Task {number}", "assertions": checks} for number in range(5)]
    settings = {"harness": "command", "agent_command": OURS, "agent_files": ["tools/"], "repeats": 1}
    repo = make_repo(skill_files(evals=evals) | {"tools/agent": PROGRAM}, json.dumps(settings))
    repo.commit({"skills/shout/SKILL.md": skill() + RULE})

    out = repo.run("compare", "HEAD~", "HEAD").out

    assert "scored 100% on 5 cases, against 0% before" in out
    assert "in the command harness" in out and ", in a container" in out
    seen = model.requests[-1].text + "".join(result for request in model.requests for result in request.results)
    assert "OPENAI_BASE_URL" in seen and KEY not in seen and "BUDWOOD_API_KEY" not in seen


def test_with_no_skill_none_is_installed(model, harness):
    run(harness(), case(SAYS_OK), SKILL.without_skill())

    assert model.requests[0].system == ""


def test_a_correction_runs_the_program_again_with_the_conversation_so_far(model, harness):
    model.task = lambda request: "ok" if request.said == ["Do it.", "Say ok."] else "no"

    outcome = run(harness(), case(SAYS_OK, corrections=["Say ok."]))

    assert (outcome.score, outcome.interventions) == (0, 1)


@pytest.mark.parametrize(("line", "score"), [('{"name": "Edit", "args": {"line": 3}}', 1), ("Edit", None)])
def test_the_program_can_report_its_own_steps(model, harness, line, score):
    given = case(("trajectory:tool-args-match", {"name": "Edit", "args": {"line": 3}}))

    assert run(harness(f"{OURS}; echo '{line}' >> $BUDWOOD_STEPS_FILE"), given).score == score


@pytest.mark.parametrize(
    ("command", "answer", "score", "cause"),
    [
        ("no-such-agent", "ok", None, "command not found"),
        ("echo ok", "ok", None, "no reply from the model"),
        (f"{OURS}; echo ok", Refusal(503), None, "503"),
        (f"{OURS}; echo gave up >&2; exit 2", "ok", 0, "exited with 2. gave up"),
        (OURS, Refusal(400, "This model's maximum context length is 10 tokens"), 0, "did not fit the model"),
        (OURS, Use("Bash", command="true"), 0, "not finished after 2 steps"),
    ],
)
def test_a_broken_setup_is_unscored_and_a_lost_case_is_zero(model, harness, command, answer, score, cause):
    model.task = lambda request: answer

    outcome = run(harness(command, max_steps=2), case(SAYS_OK))

    assert outcome.score == score
    assert cause in outcome.feedback


def test_a_spent_budget_ends_the_job_however_the_program_retries(harness):
    def ask(call):
        raise OutOfBudget("dollars")

    with pytest.raises(OutOfBudget):
        harness(f"until {OURS}; do :; done").run([(SKILL, case(SAYS_OK), "only")], ask)


def test_a_request_that_the_endpoint_cannot_answer_is_refused_with_the_reason(model, harness):
    probes = "for to in files chat/completions; do curl -s $OPENAI_BASE_URL/$to -d '{}'; echo; done | cut -d '\"' -f 10"

    outcome = run(harness(f"({probes}) >&2"), case(SAYS_OK))

    assert "only /v1/models, /v1/chat/completions, /v1/messages and /v1/responses" in outcome.feedback
    assert "KeyError('messages')" in outcome.feedback


def test_a_case_with_mocked_tools_cannot_be_scored(harness):
    assert not harness().can_score(case(SAYS_OK, tools=[{"name": "search"}]))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"agent_files": ["tool"]}, "has no file"),
        ({"harness": "auto"}, "go together"),
        ({"agent_skills_folder": "../.."}, "agent_skills_folder"),
    ],
)
def test_settings_that_cannot_work_are_refused(harness, settings, cause):
    with pytest.raises(InputError, match=cause):
        harness(**settings)
