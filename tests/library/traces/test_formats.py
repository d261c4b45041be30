import gzip
import json
import os
from contextlib import closing

import pytest

from budwood.traces.files import zstd
from budwood.traces.limits import UnreadableError
from budwood.traces.reading import read_bytes, read_pasted, read_paths
from budwood.traces.session import from_line, to_line
from support import traces
from support.traces import CORRECTION, FILES, RECORDS, REPLY, REQUEST, claude_record, codex_record, lines, messages


def one(records):
    [session] = read_bytes(lines(records))
    return session


def said(session):
    return [turn.text for turn in session.turns]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd.compress])
def test_every_format_is_known_by_its_content_and_tells_the_same_story(name, pack):
    reading = read_bytes(pack(FILES[name]))
    [session] = reading

    assert (reading.formats, reading.skipped_records) == ({name: 1}, 0)
    assert said(session) == [REQUEST, REPLY, CORRECTION]
    assert [(call.status, call.error) for call in session.calls] == [("ok", ""), ("failed", "Error: no such file")]
    assert from_line(to_line(session)) == session == next(iter(read_bytes(to_line(session))))


@pytest.mark.parametrize("name", RECORDS)
@pytest.mark.parametrize(
    "save",
    [
        lambda records: b"\xef\xbb\xbf" + lines(records).replace(b"\n", b"\r\n"),
        lambda records: b"\n  \n" + lines(records).replace(b"\n", b"\n\n").rstrip(),
        lambda records: json.dumps(records, indent=2, sort_keys=True).encode(),
    ],
)
def test_other_ways_of_saving_give_the_same_session(name, save):
    [session] = read_bytes(save(RECORDS[name]))

    assert said(session) == [REQUEST, REPLY, CORRECTION]
    assert [call.status for call in session.calls] == ["ok", "failed"]


@pytest.mark.parametrize(
    ("result", "status"),
    [
        ('{"exit_code": 0, "output": "no error found"}', "ok"),
        ('{"failed": 0, "error": null}', "ok"),
        ('{"output": "", "exit_code": 1}', "failed"),
        ('{"success": false, "error": "bad id"}', "failed"),
        ('{"exit_code": 0, "output": "Error: shown on purpose"}', "ok"),
        ('{"exit_code": 2, "error": null}\n\n[Warning: you are in a loop]', "failed"),
        ('{"status": "failed", "build": 7}', "ok"),
        ("Process exited with code 0\nOutput:\nERROR: harmless\nExit code: 1", "ok"),
        ("Traceback (most recent call last):\nKeyError: 1", "failed"),
        ("The log mentions an error twice.", "ok"),
        ("", "ok"),
        ('{"error": "BLOCKED: User denied this command"}', "rejected"),
        ('{"error": "BLOCKED: policy forbids it"}', "failed"),
    ],
)
def test_status_fields_decide_before_wording(result, status):
    assert [call.status for call in one(messages({"run": result})).calls] == [status]


def test_a_call_with_no_result_neither_worked_nor_failed():
    assert [call.status for call in one(messages()[:2]).calls] == ["unknown"]


def test_claude_code_gives_skills_and_refusals_but_not_injected_text_or_a_sub_agents_calls():
    def uses(name, **arguments):
        return [{"type": "tool_use", "id": name, "name": name, "input": arguments}]

    def returns(name, text, **flag):
        return [{"type": "tool_result", "tool_use_id": name, "content": text, **flag}]

    refusal = f"The user doesn't want to proceed with this tool use. the user said:\n{CORRECTION}"
    main, side = read_bytes(
        lines(
            [
                {"type": "file-history-snapshot"},
                claude_record(0, "user", f"<system-reminder>That's wrong.</system-reminder>{REQUEST}"),
                claude_record(1, "assistant", uses("Skill", skill="ops:deploy")),
                claude_record(2, "user", returns("Skill", "Launching")),
                claude_record(3, "user", "The skill's text", isMeta=True, sourceToolUseID="Skill"),
                claude_record(4, "assistant", uses("Grep"), isSidechain=True),
                claude_record(5, "assistant", uses("Bash")),
                claude_record(6, "user", returns("Bash", refusal, is_error=True)),
                claude_record(7, "user", "[Request interrupted by user for tool use]"),
            ]
        )
    )

    assert (main.skills, said(main)) == (["deploy"], [REQUEST, CORRECTION])
    assert [call.status for call in main.calls] == ["ok", "rejected"]
    assert side.delegated and [call.tool for call in side.calls] == ["Grep"]


def test_codex_uses_a_skill_by_reading_it_and_not_by_listing_or_editing_it():
    records = [codex_record(type="message", role="user", content="# AGENTS.md instructions\nskills/listed/SKILL.md")]
    for tool, command in [("shell", "cat skills/deploy/SKILL.md"), ("apply_patch", "cat skills/edited/SKILL.md")]:
        records.append(codex_record(type="function_call", name=tool, call_id=tool, arguments=command))
        records.append(codex_record(type="function_call_output", call_id=tool, output="Exit code: 0"))

    assert one(records).skills == ["deploy"]


def test_a_database_in_use_is_read_with_its_log_and_left_as_it_was(tmp_path):
    path = tmp_path / "state?.db"
    with closing(traces.open_hermes_db(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        traces.add_hermes_session(database, "committed", messages())
        database.execute("BEGIN IMMEDIATE")
        traces.add_hermes_session(database, "unfinished", messages())
        before = path.read_bytes()

        assert [session.source_id for session in read_paths([path])] == ["committed"]
        assert path.read_bytes() == before


@pytest.mark.parametrize("column", ["messages SET content", "sessions SET end_reason"])
def test_a_row_that_is_not_utf_8_costs_no_other_row(tmp_path, column):
    with closing(traces.open_hermes_db(tmp_path / "state.db")) as database:
        for name in "abc":
            traces.add_hermes_session(database, name, [{"role": "user", "content": REQUEST}])
        database.execute(f"UPDATE {column} = CAST(x'6361e9' AS TEXT) WHERE rowid = 2")

    texts = [turn.text for session in read_paths([tmp_path]) for turn in session.turns]

    assert texts == [REQUEST, "ca\ufffd" if "content" in column else REQUEST, REQUEST]


def test_the_copies_that_compaction_makes_are_not_counted(tmp_path):
    with closing(traces.open_hermes_db(tmp_path / "state.db")) as database:
        traces.add_hermes_session(database, "s", messages(), active=0)
        traces.add_hermes_session(database, "s", [*messages()[3:], {"role": "assistant", "content": "Moved."}])
    [session] = read_paths([tmp_path])

    assert (len(session.calls), said(session)) == (2, [REQUEST, REPLY, CORRECTION, "Moved."])


@pytest.mark.parametrize("name", ["claude-code", "codex", "openai-chat"])
@pytest.mark.parametrize("grown", ["a.jsonl", "z.jsonl"])
def test_a_session_that_grew_keeps_its_id_and_counts_once_at_its_longest(tmp_path, name, grown):
    (tmp_path / "m.jsonl").write_bytes(lines(RECORDS[name][:4]))
    (tmp_path / grown).write_bytes(FILES[name])

    assert list(read_paths([tmp_path])) == [one(RECORDS[name])]
    assert one(RECORDS[name][:4]).id == one(RECORDS[name]).id


def test_a_database_and_its_export_are_one_session(tmp_path):
    (tmp_path / "state.db").write_bytes(FILES["hermes-db"])
    (tmp_path / "export.jsonl").write_bytes(FILES["hermes-export"])

    assert len(list(read_paths([tmp_path]))) == 1


def test_sessions_with_no_id_that_only_open_alike_are_kept_apart(tmp_path):
    for ending in ("Thanks", "Again"):
        (tmp_path / f"{ending}.jsonl").write_bytes(lines([*messages(), {"role": "user", "content": ending}]))

    assert len({session.id for session in read_paths([tmp_path])}) == 2


def test_a_folder_gives_its_traces_and_follows_no_link(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/trace.JSONL").write_bytes(FILES["codex"])
    (tmp_path / "in/package.json").write_text("{}")
    (tmp_path / "outside.json").write_bytes(FILES["atif"])
    (tmp_path / "in/link.json").symlink_to(tmp_path / "outside.json")
    os.mkfifo(tmp_path / "in/pipe.json")
    reading = read_paths([tmp_path / "in"])

    assert len(list(reading)) == 1
    assert reading.ignored == [
        f"{tmp_path}/in/package.json: This is not a trace in a known format.",
        f"{tmp_path}/in/link.json: It is a link.",
        f"{tmp_path}/in/pipe.json: It is not named like a trace, or is not a file.",
    ]
    assert reading.unread == "Not read: 3 files."


def test_a_trace_pasted_in_an_issue_is_found_among_other_blocks():
    issue = f"It broke:\n```sh\nmake\n```\n```json\n{FILES['codex'].decode()}```"

    assert list(read_pasted(issue)) == [one(RECORDS["codex"])]
    assert list(read_pasted("Only words.")) == []


def test_a_stored_session_of_the_first_version_opens_and_a_later_one_asks_for_an_upgrade():
    line = '{"budwood_trace":1,"id":"chat:0123456789abcdef0123","steps":[{"type":"turn","role":"user","text":"Hi"}]}'

    assert said(from_line(line)) == ["Hi"]
    with pytest.raises(UnreadableError, match="Upgrade budwood"):
        from_line(line.replace(":1,", ":3,"))
