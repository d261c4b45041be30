"""History that a fork, a resumed session or a migration copied counts once."""

import json
import sqlite3
from contextlib import closing
from uuid import UUID

import pytest

from budwood.analysis.analyze import analyze
from budwood.traces.copies import without_copied_history
from budwood.traces.reading import read_bytes, read_paths
from budwood.traces.session import from_line, to_line
from support import traces
from support.traces import CORRECTION, RECORDS, REPLY, REQUEST, lines, messages

MORE = "You forgot the changelog."


CLAUDE = [record | {"uuid": str(UUID(int=number))} for number, record in enumerate(RECORDS["claude-code"])]


def claude_fork(parent, **marker):
    copied = [record | {"sessionId": "s2"} | marker for record in parent]
    return [*copied, traces.claude_record(99, "user", MORE, sessionId="s2")]


def codex_fork():
    header = {"type": "session_meta", "payload": {"id": "s2", "forked_from_id": "s1"}}
    copied = [record | {"timestamp": "2026-06-01T00:00:00Z"} for record in RECORDS["codex"]]
    return [header, *copied, traces.codex_record(type="message", role="user", content=MORE)]


def opencode_fork():
    [parent] = RECORDS["opencode"]
    more = {"info": {"role": "user"}, "parts": [{"type": "text", "text": MORE}]}
    return [{"info": {"id": "s2", "title": "Deploy (fork #1)"}, "messages": [*parent["messages"], more]}]


def copilot_fork():
    more = {"type": "user.message", "id": "new", "data": {"content": MORE}}
    return [*traces.copilot_log(name="s2"), *RECORDS["copilot-cli"][1:], more]


def gemini_fork():
    header, *copied = RECORDS["gemini-cli"]
    return [header | {"startTime": "2026-06-01T00:00:00Z"}, *copied, {"id": "new", "type": "user", "content": MORE}]


def atif_fork():
    [parent] = RECORDS["atif"]
    return [parent | {"session_id": "s1-cont-1", "steps": [*parent["steps"], {"source": "user", "message": MORE}]}]


FORKS = [
    (RECORDS["claude-code"], claude_fork(RECORDS["claude-code"], forkedFrom={"sessionId": "s1"})),
    (CLAUDE, claude_fork(CLAUDE)),
    (RECORDS["codex"], codex_fork()),
    (RECORDS["opencode"], opencode_fork()),
    (RECORDS["copilot-cli"], copilot_fork()),
    (RECORDS["gemini-cli"], gemini_fork()),
    (RECORDS["atif"], atif_fork()),
]


def totals(sessions):
    found = analyze(sessions)
    return found.tool_calls, found.failed_tool_calls, found.corrections


@pytest.mark.parametrize(("parent", "fork"), FORKS)
@pytest.mark.parametrize("file", ["a.jsonl", "z.jsonl"])
def test_a_forks_history_counts_once_with_its_parent_or_without(tmp_path, parent, fork, file):
    (tmp_path / file).write_bytes(lines(fork))
    assert totals(read_paths([tmp_path])) == (2, 1, 2)

    (tmp_path / "m.jsonl").write_bytes(lines(parent))
    assert totals(read_paths([tmp_path])) == (2, 1, 2)


@pytest.mark.parametrize(("parent", "fork"), FORKS)
def test_a_fork_that_was_stored_apart_from_its_parent_counts_once(parent, fork):
    stored = [to_line(session) for records in (parent, fork) for session in read_bytes(lines(records))]

    assert totals(without_copied_history(map(from_line, stored))) == (2, 1, 2)


def test_sessions_that_only_went_alike_both_count():
    header, *rest = RECORDS["codex"]
    again = [header | {"payload": {"id": "s2"}}, *rest]

    assert totals(read_bytes(lines(RECORDS["codex"] + again))) == (4, 2, 2)


@pytest.mark.parametrize("ending", ["branched", "compression"])
def test_a_hermes_session_that_goes_on_from_another_counts_only_what_is_new(tmp_path, ending):
    later = [*messages(), {"role": "assistant", "content": "Moved."}, {"role": "user", "content": MORE}]
    child = {"id": "s2", "started_at": 2, "parent_session_id": "s1", "messages": later}
    parent = {"id": "s1", "started_at": 1, "end_reason": ending, "messages": messages()}
    with closing(traces.open_hermes_db(tmp_path / "state.db")) as database:
        for each in (parent, child):
            traces.add_hermes_session(database, each["id"], each["messages"])
        database.execute("UPDATE sessions SET end_reason = ? WHERE id = 's1'", (ending,))
        database.execute("UPDATE sessions SET parent_session_id = 's1' WHERE id = 's2'")

    assert totals(read_paths([tmp_path])) == totals(read_bytes(lines([child, parent]))) == (2, 1, 2)


def test_an_opencode_database_gives_each_session_once_whichever_version_wrote_it(tmp_path):
    [export] = RECORDS["opencode"]
    failure = {"type": "tool", "id": "c", "name": "edit", "state": {"status": "error", "error": {"message": "No file"}}}
    typed = [("s1", "user", {"text": REQUEST}), ("s0", "user", {"text": MORE}), ("s0", "synthetic", {"text": "No."})]
    with closing(sqlite3.connect(tmp_path / "opencode.db")) as database, database:
        database.executescript(
            "CREATE TABLE session (id, parent_id, directory); INSERT INTO session VALUES ('s1', NULL, '/srv/shop');"
            "CREATE TABLE message (id, session_id, time_created, data);"
            "CREATE TABLE part (id, message_id, session_id, data);"
            "CREATE TABLE session_message (session_id, type, seq, data);"
        )
        for number, message in enumerate(export["messages"]):
            database.execute(
                "INSERT INTO message VALUES (?, 's1', ?, ?)", (9 - number, number + 1, json.dumps(message["info"]))
            )
            for place, part in enumerate(message["parts"]):
                database.execute("INSERT INTO part VALUES (?, ?, 's1', ?)", (place, 9 - number, json.dumps(part)))
        database.execute("INSERT INTO part VALUES (0, 0, 's1', '{')")
        for number, (name, kind, data) in enumerate([*typed, ("s0", "assistant", {"content": [failure]})]):
            database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?)", (name, kind, number, json.dumps(data)))

    for reading in (read_paths([tmp_path]), read_bytes((tmp_path / "opencode.db").read_bytes())):
        first, second = reading

        assert ([turn.text for turn in first.turns], first.directory) == ([REQUEST, REPLY, CORRECTION], "/srv/shop")
        assert ([turn.text for turn in second.turns], [call.error for call in second.calls]) == ([MORE], ["No file"])
        assert (reading.formats, reading.skipped_records) == ({"opencode": 1}, 1)
