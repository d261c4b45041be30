"""Traces that are pushed or pasted, and their going."""

import gzip
import json
from dataclasses import astuple
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from budwood.traces.reading import read_bytes, read_pasted
from budwood.traces.redaction import redact_session
from budwood_handlers import slash
from budwood_handlers.pasted import redact_pasted, redact_payload
from budwood_handlers.store import jobs, traces
from support.traces import FILES, messages
from support.uploads import KEY, LOGIN, bearer, new_token, routes, stored, transcript, upload

SETTINGS = ".github/budwood.yml"


def pasted(data):
    return f"It went wrong:\n\n```json\n{data.decode()}\n```\n"


def kinds(world):
    return {kind for kind, _, _ in jobs.counts(world.database)}


def test_a_trace_pasted_by_someone_with_write_access_is_stored_and_grows_with_an_edit(world, repo):
    issue = repo.open_issue("Wrong dates", pasted(transcript() + b'{"torn'))
    comment = issue.comment(pasted(transcript("s2")))
    issue.comment('No trace:\n```json\n{"a": 1}\n```')
    world.finish_jobs()
    comment.edit(pasted(transcript("s2", turns=4)))
    world.finish_jobs()

    assert sorted(session.length for session in stored(world, repo)) == [2, 4]
    first, second = world.said(issue)
    assert first.startswith("**Stored 1 session from the pasted trace.** Skipped 1 bad record.")
    assert "The text on GitHub is not" in second
    assert "watch" in kinds(world)


def test_a_stranger_s_trace_is_ignored_even_when_a_maintainer_edits_or_answers_it(world, repo):
    issue = repo.open_issue("Wrong dates", pasted(transcript()), by="stranger")
    issue.comment(pasted(transcript("s2")), by="stranger")
    issue.comment("Thank you.")
    issue.edit(title="Dates are wrong")
    world.finish_jobs()

    assert (stored(world, repo), world.said(issue)) == ([], [])


def test_a_full_repository_says_that_the_paste_was_not_stored(world, repo, monkeypatch):
    monkeypatch.setattr("budwood.config.operator.Operator.trace_storage_bytes", 10)
    issue = repo.open_issue("Wrong dates", pasted(transcript()))
    world.finish_jobs()

    assert world.said(issue)[0].startswith("**The trace was not stored.** This would take")


TRACE = transcript().decode()
PARTS = [
    "Some {words}.",
    f"```\n{TRACE}```",
    f"~~~~json\n{transcript('s2').decode()}torn\n~~~~",
    "".join(f"> {line}\n" for line in ["```", *transcript("s3").decode().splitlines(), "```"]),
    "- item\n\n" + "".join(f"  {line}\n" for line in ["```", *transcript("s4").decode().splitlines(), "```"]),
    f"```json\n{json.dumps(messages({'env': KEY}), indent=2)}\n```",
    '```\n{"not": "a trace"}\n```',
]


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(PARTS), unique=True), st.sampled_from(["\n", "\r\n"]))
def test_text_keeps_its_command_and_its_sessions_when_its_traces_are_redacted(parts, newline):
    text = "\n\n".join(["/learn this", *parts, "The end."]).replace("\n", newline)

    before, redacted = read_pasted(text), redact_pasted(text)
    after = read_pasted(redacted)

    assert list(after) == [redact_session(session) for session in before]
    assert after.skipped_records == before.skipped_records
    assert (KEY in redacted, LOGIN in redacted, redacted.endswith("The end.")) == (False, False, True)
    assert slash.parse(redacted).argument == "this"


@pytest.mark.parametrize("text", [f"/learn\n{TRACE}", "/learn\n\n" + "".join(f"    {x}\n" for x in TRACE.splitlines())])
def test_a_trace_with_no_fence_is_redacted_in_an_edit_too(text):
    payload = redact_payload(json.dumps({"comment": {"body": text}, "changes": {"body": {"from": text}}}))

    body = json.loads(payload)["comment"]["body"]
    assert KEY not in payload
    assert len(list(read_pasted(slash.parse(body).below))) == 1


def test_traces_pushed_to_the_folder_on_the_default_branch_are_read(world, repo):
    repo.commit({"logs/agent/one.jsonl": transcript(), "logs/agent-old/x.jsonl": transcript("outside")})
    world.finish_jobs()
    assert "traces-pushed" not in kinds(world)

    repo.commit({SETTINGS: "traces: {folder: ./logs/agent/}"})
    repo.commit({"logs/agent/side.jsonl": transcript("side")}, branch="side")
    world.finish_jobs()
    assert [session.source_id for session in stored(world, repo)] == ["s1"]

    more = {"bad.json": "{}", "README.md": "Traces.", "deep/TWO.JSONL.GZ": gzip.compress(FILES["codex"])}
    repo.commit({f"logs/agent/{name}": data for name, data in (more | {"one.jsonl": transcript(turns=3)}).items()})
    world.finish_jobs()

    claude, codex = sorted(stored(world, repo), key=lambda session: session.id)
    assert (claude.length, codex.id.partition(":")[0], KEY in str(claude)) == (3, "codex", False)
    assert [each["path"] for each in world.log if each["event"] == "pushed file not stored"] == ["logs/agent/bad.json"]
    assert "watch" in kinds(world)


def test_what_was_not_read_of_pushed_traces_is_told_in_one_issue(world, repo):
    repo.commit({SETTINGS: "traces: {folder: traces}", "traces/torn.jsonl": transcript() + b'{"torn'})
    world.finish_jobs()
    [issue] = [each for each in repo.issues if "not read" in each.title]
    assert "`traces/torn.jsonl`: Not read: 1 record." in issue.body

    repo.commit({"traces/bad.json": "{}"})
    world.finish_jobs()
    assert "`traces/bad.json`" in issue.body

    issue.close()
    repo.commit({"traces/good.jsonl": transcript("s2")})
    world.finish_jobs()
    assert issue.state == "closed"


def test_a_later_push_does_not_bring_back_a_deleted_session(world, repo):
    repo.commit({SETTINGS: "traces: {folder: traces}", "traces/one.jsonl": transcript()})
    world.finish_jobs()
    assert traces.delete(world.database, repo.id) == 1

    repo.commit({"traces/two.jsonl": transcript("s2")})
    world.finish_jobs()

    assert [session.source_id for session in stored(world, repo)] == ["s2"]


@pytest.mark.parametrize("folder", ["..", "/", "a/../.."])
def test_a_folder_that_is_not_inside_the_repository_is_named_by_check(make_repo, folder):
    status, out, _ = astuple(make_repo(settings=f"traces: {{folder: '{folder}'}}").run("check"))

    assert (status, "name a folder inside the repository" in out) == (1, True)


@pytest.mark.parametrize(
    ("text", "kept"),
    [("traces: {days: 7}", [5]), ("traces: {days: 99999999999}", [5, 20]), ("traces: [", [5, 20])],
)
def test_traces_expire_after_the_operator_s_days_or_the_repository_s_fewer(world, repo, monkeypatch, text, kept):
    monkeypatch.setenv("BUDWOOD_TRACE_DAYS", "30")
    repo.commit({SETTINGS: text})
    for days in (40, 20, 5):
        traces.add(world.database, repo.id, read_bytes(transcript(turns=days, name=f"s{days}", text="Go on")))
        with world.database.begin() as connection:
            then = (datetime.now(UTC) - timedelta(days=days)).timestamp()
            connection.execute(sa.text(f"UPDATE budwood_traces SET stored = {then} WHERE length = {days}"))

    world.run_periodic()

    assert sorted(session.length for session in stored(world, repo)) == kept


def test_an_uninstall_deletes_the_traces_and_ends_the_tokens(world, repo):
    token = new_token(world, repo)
    upload(world, repo, transcript())
    world.finish_jobs()

    world.github.uninstall(repo)
    world.finish_jobs()

    assert stored(world, repo) == []
    assert routes(world).test_client().post("/traces", data=transcript(), headers=bearer(token)).status_code == 401
