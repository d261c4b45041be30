"""Traces lead to searches on tool descriptions, tool code and prompt sections."""

import hashlib
import json
import time
from datetime import UTC, datetime, timedelta

from support import timers, tool_lists
from support.dojo import PRIVATE, posted, send, sessions
from support.edits import describe_tools
from support.judging import tagged
from support.repos import skill_files
from support.traces import lines

CRASH = "Traceback (most recent call last):\nTypeError: unsupported operand type(s) for divmod(): 'str' and 'int'"
STYLE = "Begin each radio message with the sender. End it with a sign-off, so that the listener knows when to speak.\n"


def chats(batch, number, request, *steps):
    """Each step is the user's words, or a tool with its arguments and result."""

    def record(session):
        words = hashlib.sha256(session.encode()).hexdigest().translate(str.maketrans("0123456789", "ghijklmnop"))
        messages = [{"role": "user", "content": f"{request} {words[:8]} {words[8:16]}"}]
        for n, step in enumerate(steps):
            if isinstance(step, str):
                messages += [{"role": "assistant", "content": "There."}, {"role": "user", "content": step}]
            else:
                call = {"id": f"c{n}", "function": {"name": step[0], "arguments": json.dumps(step[1])}}
                messages.append({"role": "assistant", "tool_calls": [call]})
                messages.append({"role": "tool", "tool_call_id": f"c{n}", "content": step[2]})
        return {"session_id": session, "timestamp": time.time() - 86_400, "messages": messages}

    return lines(record(f"{batch}-{n}") for n in range(number))


def wrong_choices(number):
    steps = [("mcp__ours__news", {}, "Headlines."), "Use the weather tool instead", ("weather", {}, "Dry.")]
    return chats("choice", number, f"rain {PRIVATE}", *steps)


def crashes(number):
    return chats("crash", number, "Show the timer", ("format_duration", {"seconds": "4711"}, CRASH))


def everything(settings=""):
    listed = {path.replace("tools/", "mcp/", 1): text for path, text in tool_lists.files().items()}
    return timers.files(settings) | listed | {"AGENTS.md": f"## Radio\n\n{STYLE}\n## Git\n\nCommit often.\n"}


def test_weaknesses_of_every_kind_are_ranked_together_and_what_is_no_fault_is_left_out(make_repo, tmp_path):
    repo = make_repo(everything() | skill_files())
    forgot = "You forgot the sign-off in that radio message."
    batches = [wrong_choices(5), sessions("skill", 4), crashes(3), sessions("prompt", 2, forgot, name="")]
    batches.append(chats("two tools", 2, "Plan my morning", ("news", {}, "Headlines."), ("stocks", {}, "Up.")))
    batches.append(chats("refusal", 2, "Set a timer", ("parse_duration", {}, "ValueError: not a duration: soon")))
    (tmp_path / "traces.jsonl").write_bytes(b"".join(batches))

    found = repo.run("dojo", tmp_path / "traces.jsonl", "--json").json["weaknesses"]

    assert [(each["kind"], each["subject"], each["sessions"]) for each in found if each["kind"] != "gap"] == [
        ("description", "news+weather", 5),
        ("skill", "shout", 4),
        ("code", "timers", 3),
        ("prompt", "radio", 2),
    ]


def test_a_dry_run_plans_each_kind(make_repo, monkeypatch):
    monkeypatch.setenv("BUDWOOD_SANDBOX", "process")
    repo = make_repo(everything("min_cases: 30") | skill_files())

    asked = (["weather"], ["radio"], ["timers", "--report", "It crashes."])
    tool, section, script = (repo.run("evolve", *words, "--dry-run", "--json").json for words in asked)

    assert (tool["cases_to_write"], tool["held_out"], tool["final_rollouts"]) == (0, 24, 48)
    assert (section["cases_to_write"], section["neighbours"], script["search_rollouts"]) == (30, ["shout"], 9)


def test_one_night_mends_a_description_and_a_crash_and_quotes_neither_trace_in_public(world, monkeypatch):
    monkeypatch.setenv("BUDWOOD_OIDC_ISSUER", world.github.url)
    fixed = timers.SOURCE.replace("divmod(seconds, 60)", "divmod(int(seconds), 60)")
    tests = ['assert format_duration("4711") == "1:18:31"', 'assert format_duration("60") == "0:01:00"']
    fix = timers.patch(("divmod(seconds, 60)", "divmod(int(seconds), 60)"))
    timers.script(world.model, [fix], list(map(timers.unit_test, tests)))
    fixing = world.model.reflection
    better = describe_tools(weather="Forecasts rain.")
    world.model.reflection = lambda request: better if tagged(request, "tools_that_may_change") else fixing(request)
    world.model.task = tool_lists.choose
    repo = world.github.create_repo("acme/agent", everything("dojo: {refine: false}"), private=False)
    world.finish_jobs()
    send(world, repo, wrong_choices(8), crashes(3))

    world.run_periodic((datetime.now(UTC) + timedelta(days=1)).replace(hour=6))

    pulls = {pull.title: pull for pull in repo.pulls}
    assert sorted(pulls) == ["Evolve `news+weather`", "Evolve `timers` (unproven)"]
    assert "They made 8 new cases" in world.said(pulls["Evolve `news+weather`"])[0]
    assert any(PRIVATE in request.user and request.tools for request in world.model.asked("task"))
    assert repo.read(timers.TOOL, pulls["Evolve `timers` (unproven)"].head_sha) == fixed
    assert PRIVATE not in posted(world, repo) and '"4711"' not in posted(world, repo).replace("'", '"')


def test_wrong_choices_in_a_private_repository_s_traces_are_committed_as_cases(model, make_repo, tmp_path):
    tool_lists.proposing(model, "Forecasts rain.")
    repo = make_repo({tool_lists.LIST: tool_lists.tool_list()}, "{repeats: 1, dojo: {refine: false}}")
    (tmp_path / "traces.jsonl").write_bytes(wrong_choices(12))

    ran = repo.run("dojo", "improve", tmp_path / "traces.jsonl", "--skill", "weather", "--private", "--json")

    (run,) = ran.json["runs"]
    cases = json.loads(repo.read(tool_lists.CASES, run["branch"]))["evals"]
    assert {(case["expected_tool"], case["origin"]) for case in cases} == {("weather", "trace")} and len(cases) == 12
    repo.git("merge", run["branch"])
    assert repo.run("check", "--json").json["artifacts"][0]["cases"] == 12
