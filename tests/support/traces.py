"""Made-up traces: sessions in the normal form, and one conversation as each agent would save it."""

import itertools
import json
import sqlite3
from contextlib import closing

from budwood.traces.outcomes import judge
from budwood.traces.session import Call, Session, SkillUse, Turn, session_id

REQUEST, REPLY, CORRECTION = "Deploy the billing service", "It is on production.", "Use the staging URL instead"
RESULTS = {"ls": "billing café", "./deploy.sh": "Error: no such file"}
TIME, ISO = 1_780_000_000, "2026-05-28T20:26:40Z"

_numbers = itertools.count()


def user(text):
    return Turn("user", text)


def agent(text="Done."):
    return Turn("assistant", text)


def call(result="fine", arguments="", tool="terminal", at=None):
    status, error = judge(result)
    return Call(tool, arguments, at, status, result, error)


def session(*steps, at=TIME):
    return Session(session_id("chat", str(next(_numbers))), list(steps), started_at=at, ended_at=at)


def with_skill(name, *steps, at=TIME):
    return session(user(REQUEST), SkillUse(name), *steps, at=at)


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def messages(results=RESULTS):
    made = [{"role": "user", "content": REQUEST}]
    for number, (command, result) in enumerate(results.items()):
        function = {"name": "terminal", "arguments": json.dumps({"command": command})}
        made.append({"role": "assistant", "content": None, "tool_calls": [{"id": f"c{number}", "function": function}]})
        made.append({"role": "tool", "tool_call_id": f"c{number}", "content": result})
    return [*made, {"role": "assistant", "content": REPLY}, {"role": "user", "content": CORRECTION}]


def open_hermes_db(path):
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(
        "CREATE TABLE sessions (id TEXT PRIMARY KEY, started_at REAL, parent_session_id TEXT, end_reason TEXT);"
        "CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_calls, tool_call_id, active)"
    )
    return database


def add_hermes_session(database, name, said, active=1):
    database.execute("INSERT OR IGNORE INTO sessions (id, started_at) VALUES (?, ?)", (name, TIME))
    for each in said:
        calls = json.dumps(each["tool_calls"]) if "tool_calls" in each else None
        row = (name, each["role"], each["content"], calls, each.get("tool_call_id"), active)
        database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)


def hermes_db():
    with closing(open_hermes_db(":memory:")) as database:
        add_hermes_session(database, "s1", messages())
        return database.serialize()


def claude_record(number, role, content, **more):
    message = {"role": role, "content": content}
    return {"type": role, "uuid": f"u{number}", "sessionId": "s1", "timestamp": ISO, "message": message, **more}


def codex_record(**payload):
    return {"type": "response_item", "timestamp": ISO, "payload": payload}


def otel_span(number, attributes, **more):
    pairs = [{"key": f"gen_ai.{key}", "value": {"stringValue": value}} for key, value in attributes.items()]
    start = str((TIME + number) * 10**9)
    return {"traceId": "t1", "spanId": f"s{number}", "startTimeUnixNano": start, "attributes": pairs, **more}


def _claude_code():
    said = [("user", REQUEST)]
    for command, result in RESULTS.items():
        said.append(("assistant", [{"type": "tool_use", "id": command, "name": "Bash", "input": {"command": command}}]))
        block = {"type": "tool_result", "tool_use_id": command, "content": result, "is_error": "Error" in result}
        said.append(("user", [block]))
    said += [("assistant", [{"type": "text", "text": REPLY}]), ("user", CORRECTION)]
    return [claude_record(number, *each) for number, each in enumerate(said)]


def _codex():
    def says(role, text):
        return codex_record(type="message", role=role, content=[{"type": "input_text", "text": text}])

    records = [{"type": "session_meta", "timestamp": ISO, "payload": {"id": "s1"}}, says("user", REQUEST)]
    for code, (command, result) in enumerate(RESULTS.items()):
        output = f"Process exited with code {code}\nOutput:\n{result}"
        records.append(codex_record(type="function_call", name="shell", call_id=command, arguments=command))
        records.append(codex_record(type="function_call_output", call_id=command, output=output))
    return [*records, says("assistant", REPLY), says("user", CORRECTION)]


def _atif():
    calls = [{"tool_call_id": command, "function_name": "bash", "arguments": {"cmd": command}} for command in RESULTS]
    results = [{"source_call_id": command, "content": result} for command, result in RESULTS.items()]
    steps = [
        {"source": "user", "message": REQUEST, "timestamp": ISO},
        {"source": "agent", "message": REPLY, "tool_calls": calls, "observation": {"results": results}},
        {"source": "user", "message": CORRECTION},
    ]
    return [{"schema_version": "ATIF-v1.4", "session_id": "s1", "agent": {"model_name": "m"}, "steps": steps}]


def _sharegpt():
    turns = [("system", '<tool_call>{"name": "example"}</tool_call>'), ("human", REQUEST)]
    for command, result in RESULTS.items():
        turns.append(("gpt", f"<tool_call>{json.dumps({'name': 'terminal', 'arguments': command})}</tool_call>"))
        turns.append(("tool", f"<tool_response>{json.dumps({'content': result})}</tool_response>"))
    turns += [("gpt", f"<think>Hmm.</think>{REPLY}"), ("human", CORRECTION)]
    return [{"conversations": [{"from": who, "value": text} for who, text in turns], "timestamp": ISO}]


def _otel():
    first = {"prompt.0.role": "user", "prompt.0.content": REQUEST}
    spans = [otel_span(0, first | {"completion.0.role": "assistant", "completion.0.content": REPLY})]
    for code, result in enumerate(RESULTS.values(), start=1):
        tool = {"operation.name": "execute_tool", "tool.name": "terminal", "tool.call.result": result}
        spans.append(otel_span(code, tool, status={"code": code}))
    later = [{"role": "user", "parts": [{"type": "text", "content": text}]} for text in (REQUEST, CORRECTION)]
    spans.append(otel_span(3, {"input.messages": json.dumps(later)}))
    return [{"resourceSpans": [{"scopeSpans": [{"spans": spans[::-1]}]}]}]


def gemini_call(name, status, output, /, **arguments):
    response = {"output" if status == "success" else "error": output}
    result = [{"functionResponse": {"id": output, "name": name, "response": response}}]
    return {"id": output, "name": name, "args": arguments, "status": status, "result": result}


def gemini_chat(*said):
    """Each of `said` is a type, the content and any calls."""
    header = {"sessionId": "s1", "projectHash": "0" * 64, "startTime": ISO}
    return [header] + [
        {"id": f"m{number}", "timestamp": ISO, "type": kind, "content": content, "toolCalls": calls}
        for number, (kind, content, *calls) in enumerate(said)
    ]


def _gemini():
    calls = [
        gemini_call("run_shell_command", "success", f"{result}\nExit Code: {code}", command=command)
        for code, (command, result) in enumerate(RESULTS.items())
    ]
    return gemini_chat(("user", [{"text": REQUEST}]), ("gemini", REPLY, *calls), ("user", [{"text": CORRECTION}]))


def copilot_log(*events, name="s1"):
    return [
        {"type": kind, "data": data, "id": f"{name}-e{number}", "timestamp": ISO}
        for number, (kind, data) in enumerate([("session.start", {"sessionId": name}), *events])
    ]


def copilot_call(name, arguments, **outcome):
    call_id = json.dumps([name, arguments])
    return [
        ("assistant.message", {"toolRequests": [{"toolCallId": call_id, "name": name, "arguments": arguments}]}),
        ("tool.execution_start", {"toolCallId": call_id, "toolName": name, "arguments": arguments}),
        ("tool.execution_complete", {"toolCallId": call_id, "success": "error" not in outcome, **outcome}),
    ]


def _copilot():
    events = [("user.message", {"content": REQUEST})]
    for code, (command, result) in enumerate(RESULTS.items()):
        events += copilot_call(
            "bash", {"command": command}, result={"content": f"{result}\n<exited with exit code {code}>"}
        )
    return copilot_log(*events, ("assistant.message", {"content": REPLY}), ("user.message", {"content": CORRECTION}))


def opencode_call(tool, arguments, **state):
    status = "error" if "error" in state else "completed"
    state = {"status": status, "input": arguments, **state}
    return {"type": "tool", "tool": tool, "callID": json.dumps([tool, arguments]), "state": state}


def opencode_export(*said, name="s1", **info):
    """Each of `said` is a role, or a message's own fields, and then its parts."""
    messages = [
        {
            "info": {"time": {"created": TIME * 1000 + number}, **({"role": who} if isinstance(who, str) else who)},
            "parts": [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts],
        }
        for number, (who, *parts) in enumerate(said)
    ]
    return [{"info": {"id": name, **info}, "messages": messages}]


def _opencode():
    calls = [
        opencode_call("bash", {"command": command}, output=result, metadata={"exit": code})
        for code, (command, result) in enumerate(RESULTS.items())
    ]
    return opencode_export(("user", REQUEST), ("assistant", REPLY, *calls), ("user", CORRECTION))


RECORDS = {
    "copilot-cli": _copilot(),
    "gemini-cli": _gemini(),
    "opencode": _opencode(),
    "atif": _atif(),
    "claude-code": _claude_code(),
    "codex": _codex(),
    "hermes-export": [{"id": "s1", "started_at": TIME, "messages": messages()}],
    "hermes-sharegpt": _sharegpt(),
    "openai-chat": messages(),
    "otel": _otel(),
}
FILES = {name: lines(records) for name, records in RECORDS.items()} | {"hermes-db": hermes_db()}
