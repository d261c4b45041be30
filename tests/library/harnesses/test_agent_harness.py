"""A scripted model works with real tools."""

import json
import threading
from pathlib import Path

import pytest

from budwood.harnesses import workspace
from budwood.models.calls import Call, Message, Reply, Tool
from budwood.models.local import json_tools
from budwood.sandbox.shell import can_isolate
from support.agents import SKILL, case, run, run_all
from support.model import Use, in_turn

ANY_REPLY = ("regex", "^")
SERVE = "python -m http.server $PORT --bind 127.0.0.1 & until curl -s 127.0.0.1:$PORT; do sleep 0.02; done"


def shell(command):
    return Use("shell", command=command)


@pytest.fixture(params=["namespaces", "one at a time"])
def isolation(request, monkeypatch):
    if request.param == "one at a time":
        monkeypatch.setattr(workspace, "can_isolate", lambda: False)
    elif not can_isolate():
        pytest.skip("This machine allows no user namespaces.")
    return request.param


def test_the_agent_reads_runs_and_writes_and_each_is_checked(model):
    model.task = in_turn(
        [Use("read", path="in/a.txt"), shell("./count.sh; cat made")],
        Use("write", path="out/b.txt", content="größe: 2"),
        "Done.",
    )
    checks = [
        ("trajectory:tool-sequence", ["read", "shell", "write"]),
        ("file-exists", "**/b.*"),
        ("not-file-exists", "*.tmp"),
        ("file-contains", {"path": "out/*.txt", "text": "größe"}),
        ("command", "test -s out/b.txt"),
        ("command", {"run": "exit 3", "status": 3}),
        ("file-contains", {"path": "missing", "text": "a"}),
    ]
    files = {"in/a.txt": "one\r\ntwo\r\n", "count.sh": "#!/bin/sh\nwc -l < in/a.txt"}

    outcome = run(case(*checks, files=files, setup=["echo by setup > made"]))

    assert model.requests[-1].results == ["one\r\ntwo\r\n", "2\nby setup\n[exit status 0]", "Wrote out/b.txt."]
    assert (outcome.held, outcome.steps) == ((True,) * 6 + (False,), 3)
    assert outcome.reply_tokens > 30
    assert '2. shell {"command": "./count.sh; cat made"} -> 2 by setup [exit status 0]' in outcome.actions


def test_the_skills_body_is_the_system_message_and_its_files_are_at_hand(model):
    version = SKILL.with_files({"skills/notes/references/tone.md": "Be plain."})
    version = version.model_copy(update={"assets": {"skills/notes/scripts/hi.sh": "#!/bin/sh\necho hi"}})
    model.task = in_turn(Use("read", path="../skills/notes/references/tone.md"), shell("$SKILL_DIR/scripts/hi.sh"))

    outcome = run(case(("not-file-exists", "**")), version)

    assert model.requests[0].system.startswith("Keep notes short.\n")
    assert "../skills/notes/" in model.requests[0].system
    assert model.requests[-1].results == ["Be plain.", "hi\n[exit status 0]"]
    assert outcome.score == 1


def test_a_skill_alongside_is_loaded_too_and_its_references_stay_on_disk(model):
    other = {"mail/SKILL.md": "---\nname: mail\n---\nSign every mail.", "mail/references/sign.md": "Regards"}
    model.task = in_turn(Use("read", path="../skills/mail/references/sign.md"))

    outcome = run(case(("equals", "Regards")), SKILL.model_copy(update={"alongside": other}), kind="agent")

    assert outcome.score == 1
    assert "Sign every mail." in model.requests[0].system
    assert "Regards" not in model.requests[0].system


def test_a_mocked_tool_gives_its_results_in_turn_and_can_replace_a_real_one(model):
    model.task = in_turn(*[Use("status", id=7)] * 3, shell("touch real"))
    tools = [{"name": "status", "results": ["starting", "up"]}, {"name": "shell", "results": ["mocked"]}]
    checks = ("trajectory:tool-args-match", {"name": "status", "args": {"id": 7}}), ("not-file-exists", "real")

    assert run(case(*checks, tools=tools)).score == 1
    assert model.requests[-1].results == ["starting", "up", "up", "mocked"]


@pytest.mark.parametrize(
    ("use", "told"),
    [
        (Use("fly"), "no tool named fly"),
        (Use("shell", cmd="ls"), "needs text for each of ['command']"),
        (Use("read", path="nothing"), "No such file"),
        (Use("read", path="pipe"), "Not a plain file"),
        (Use("read", path="a\0b"), "null byte"),
        (Use("read", path="empty"), "(empty)"),
        (Use("read", path="long"), "\n[the file may go on at offset 19998]"),
        (Use("read", path="long", offset=19998), "4222\n4223"),
        (Use("write", path="odd", content="\ud800"), "Wrote odd."),
        (shell("printf '\\377ok'; exit 4"), "\ufffdok\n[exit status 4]"),
        (shell("cat; seq 100000"), "bytes left out]"),
        (shell("yes"), "[stopped after 1 s]"),
        (shell("kill 0"), "[exit status 143]"),
    ],
)
def test_a_call_that_goes_wrong_is_told_so_and_the_agent_goes_on(model, use, told):
    model.task = in_turn(use, "ok")

    outcome = run(case(("equals", "ok"), setup=["mkfifo pipe; touch empty; seq 5000 > long"]), tool_seconds=1)

    assert outcome.score == 1
    assert told in model.requests[-1].results[0]
    assert len(model.requests[-1].results[0]) < 21_000


def test_an_agent_that_never_stops_scores_zero(model):
    model.task = lambda request: shell("true")

    outcome = run(case(("not-file-exists", "a"), corrections=["Stop."]), max_steps=3)

    assert (outcome.score, outcome.held, outcome.steps, outcome.interventions) == (0, (False,), 3, 2)
    assert outcome.feedback.startswith("The agent had not finished after 3 steps.")


@pytest.mark.parametrize("fields", [{"setup": ["echo no disk; false"]}, {"files": {"../a": ""}, "setup": ["true"]}])
def test_a_case_that_cannot_be_set_up_is_unscored_and_costs_nothing(model, fields):
    outcome = run(case(ANY_REPLY, **fields))

    assert (outcome.score, model.requests) == (None, [])
    assert "no disk" in outcome.feedback or "outside its directory" in outcome.feedback


def test_a_file_whose_name_looks_like_a_glob_is_found(model):
    assert run(case(("file-exists", "app/[id].tsx"), files={"app/[id].tsx": ""})).score == 1


def test_a_check_that_never_ends_fails_under_not_too(model):
    assert run(case(("command", "sleep 9"), ("not-command", "sleep 9")), tool_seconds=0.1).held == (False, False)


def test_a_correction_goes_on_in_the_same_directory(model):
    model.task = lambda request: in_turn(shell("echo x >> log"))(request)

    outcome = run(case(("command", "test $(wc -l < log) = 2"), corrections=["Again.", "Once more."]))

    assert (outcome.score, outcome.steps, outcome.interventions) == (0, 1, 1)
    assert outcome.feedback.endswith("The user then had to say: Again.")


@pytest.mark.parametrize("ending", ["true", "kill -9 $PPID"])
def test_what_a_case_starts_lives_until_it_ends_and_no_longer(model, isolation, ending):
    daemon = "setsid sleep 99" if ending == "true" else "sleep 99"
    model.task = in_turn(shell(f"({daemon} & echo $! | tee pid)"), shell(ending))

    outcome = run(case(("command", "kill -0 $(cat pid)")))

    state = Path("/proc", model.requests[1].results[0].split()[0], "stat")
    assert outcome.score == (ending == "true")
    assert not state.exists() or ") Z" in state.read_text()


def test_cases_that_run_at_once_share_no_port_directory_or_home(model, isolation):
    together = threading.Barrier(3 if isolation == "namespaces" else 1, timeout=20)

    def agent(request):
        if request.results:
            together.wait()
        return in_turn(shell(f"echo {request.said[0]} | tee -a who >> ~/who; {SERVE}"))(request)

    model.task = agent
    cases = [
        case(("command", f'test "$(curl -s 127.0.0.1:$PORT/who; cat ~/who)" = "{name}\n{name}"'), prompt=name)
        for name in "abc"
    ]

    assert [outcome.score for outcome in run_all(cases, concurrency=3)] == [1, 1, 1]


def test_a_secret_in_a_tools_result_reaches_neither_the_model_nor_the_feedback(model):
    token = "ghp_" + "a1B2" * 9
    model.task = in_turn(shell("cat .env; env"), Use("write", path="copy", content=token), "no")

    outcome = run(case(("equals", "ok"), files={".env": f"GH={token}"}))

    assert "GH=[secret]" in model.requests[-1].results[0]
    assert "API_KEY" not in model.requests[-1].results[0]
    assert token[:12] not in json.dumps([request.body for request in model.requests]) + outcome.model_dump_json()


def test_a_model_with_no_tool_calls_of_its_own_makes_them_in_json():
    call = Call(role="task", messages=[Message(role="user", text="List.")], tools=[Tool(name="ls")])
    made = json_tools.with_tool_calls(Reply(text='{"tool": "ls", "arguments": {"all": true}}'), call)
    result = Message(role="tool", text="a.txt", call_id=made.tool_calls[0].id)

    sent = json_tools.without_tools(call.model_copy(update={"messages": (*call.messages, made.as_message(), result)}))

    assert [(message.role, message.text) for message in sent.messages[1:]] == [
        ("assistant", '{"tool": "ls", "arguments": {"all": true}}'),
        ("user", "The tool's result:\na.txt"),
    ]
    assert [form["required"] for form in sent.json_schema["anyOf"]] == [["tool", "arguments"], ["reply"]]
    assert json_tools.with_tool_calls(Reply(text='{"reply": "One file."}'), call) == Reply(text="One file.")
    assert json_tools.with_tool_calls(Reply(text="{"), call) == Reply(text="{")
