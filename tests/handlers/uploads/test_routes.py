"""`/traces`, as someone with `curl` or a workflow meets it."""

import gzip
import io
import sqlite3
import tempfile
import time
from contextlib import closing

import pytest

from budwood.traces.formats import NAMES
from budwood.traces.limits import MIB
from budwood_handlers.service import intake
from budwood_handlers.store import jobs, tokens
from support.traces import FILES, add_hermes_session, messages, open_hermes_db
from support.uploads import KEY, LOGIN, bearer, dump, new_token, routes, stored, transcript, upload


class Unread(io.BytesIO):
    def read(self, *_):
        raise AssertionError("The body was read.")

    readinto = readline = read


def as_form(*files):
    head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="trace"\r\n\r\n'
    body = b"".join(head + file + b"\r\n" for file in files) + b"--edge--\r\n"
    return {"data": body, "content_type": "multipart/form-data; boundary=edge"}


def watches(world):
    world.finish_jobs()
    return sum(number for kind, _, number in jobs.counts(world.database) if kind == "watch")


def test_every_format_is_taken_as_a_body_or_a_form_plain_or_gzip_without_touching_the_disk(world, repo, monkeypatch):
    client, headers = routes(world).test_client(), bearer(new_token(world, repo))
    monkeypatch.setattr(tempfile, "tempdir", "/no/such/folder")
    for name, data in FILES.items():
        padded = data if name == "hermes-db" else data + b" " * MIB
        as_curl = {"data": data, "content_type": "application/x-www-form-urlencoded"}
        for request in (as_curl, {"data": gzip.compress(data)}, as_form(padded), as_form(gzip.compress(data))):
            reply = client.post("/traces", headers=headers, **request)

            assert reply.json == {"format": name, "new": 1, "grown": 0, "known": 0, "skipped_records": 0}
            assert client.delete("/traces", headers=headers).json == {"deleted": 1}


def test_a_database_in_write_ahead_mode_is_read(world, repo, tmp_path):
    with closing(open_hermes_db(tmp_path / "state.db")) as database:
        database.execute("PRAGMA journal_mode=WAL")
        add_hermes_session(database, "s1", messages())

    assert upload(world, repo, (tmp_path / "state.db").read_bytes()).json["new"] == 1


def test_a_session_is_stored_redacted_and_once_and_each_change_is_looked_at_once(world, repo):
    torn = upload(world, repo, transcript(turns=3)[:-20]).json
    assert (torn["new"], torn["skipped_records"], watches(world)) == (1, 1, 1)
    assert (upload(world, repo, transcript(turns=4)).json["grown"], watches(world)) == (1, 2)
    assert (upload(world, repo, transcript(turns=3)).json["known"], watches(world)) == (1, 2)

    (session,) = stored(world, repo)
    assert [turn.text for turn in session.turns] == ["Use [secret] and ask [user]"] * 4
    assert not [text for text in (KEY, LOGIN) if text in dump(world.database) + str(world.log)]


def test_an_upload_token_that_an_agent_has_printed_is_redacted(world, repo):
    upload(world, repo, transcript(turns=1, text=f"It gave {new_token(world, repo)} back"))

    assert stored(world, repo)[0].turns[0].text == "It gave [secret] back"


def test_without_a_good_credential_the_body_is_not_read(world, repo):
    revoked, client = new_token(world, repo), routes(world).test_client()
    tokens.revoke(world.database, repo.id)
    good = new_token(world, repo)
    wrong = [bearer(text) for text in (revoked, good[:-1], "", "a.b.c", "é", "budwood_é")]

    for headers in [{}, {"Authorization": f"Basic {good}"}, *wrong]:
        for method in (client.post, client.get, client.delete):
            reply = method("/traces", input_stream=Unread(b"trace"), headers=headers)
            assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_a_token_reads_and_writes_nothing_of_another_repository(world, repo):
    other, client = world.repo_with_skill("acme/other"), routes(world).test_client()
    upload(world, other, transcript())
    (theirs,) = stored(world, other)
    token = new_token(world, repo)
    ours = {"headers": bearer(token)}

    assert client.get("/traces", **ours).json == {"sessions": [], "bytes": 0, "max_bytes": 200_000_000}
    assert client.delete(f"/traces/{theirs.id}", **ours).status_code == 404
    assert client.post("/traces", data=transcript(turns=4), **ours).json["new"] == 1
    assert client.delete("/traces", **ours).json == {"deleted": 1}
    renamed = token.replace(f"_{repo.id}_", f"_{other.id}_")
    assert client.get("/traces", headers=bearer(renamed)).status_code == 401
    assert stored(world, other) == [theirs]


def test_a_slip_in_naming_one_session_does_not_delete_them_all(world, repo):
    upload(world, repo, transcript())
    client, headers, name = routes(world).test_client(), bearer(new_token(world, repo)), stored(world, repo)[0].id

    assert client.delete(f"/traces?session={name}", headers=headers).status_code == 400
    assert client.delete("/traces", json={"session": name}, headers=headers).status_code == 400
    assert [client.delete(path, headers=headers).status_code for path in ("/traces/", "/traces/%00")] == [404, 404]
    assert client.delete(f"/traces/{name}", headers=headers).json == {"deleted": 1}


def test_bad_input_is_refused_with_the_known_formats_and_nothing_is_stored(world, repo):
    client, headers = routes(world).test_client(), bearer(new_token(world, repo))
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE other (a)")
        not_hermes = database.serialize()
    refused = [
        ({"data": b""}, 400, "it is empty"),
        ({"data": b"name,score\n"}, 400, "no valid JSON object"),
        ({"data": not_hermes}, 400, "no Hermes"),
        ({"data": FILES["hermes-db"][:17]}, 400, "cannot be read"),
        ({"data": b"\x1f\x8b" + b"damaged" * 9}, 400, "damaged"),
        ({"data": transcript() + b"[" * 300}, 400, "200 levels"),
        (as_form(), 400, "contains 0"),
        (as_form(transcript(), transcript()), 400, "contains 2"),
        ({"data": b"x", "content_type": "multipart/form-data"}, 400, "contains 0"),
        ({"input_stream": Unread(bytes(33 * MIB))}, 413, "33,554,432 bytes"),
        ({"data": bytes(32 * MIB + 1)}, 413, "33,554,432 bytes"),
        ({"data": gzip.compress(bytes(MIB)) * 257}, 413, "expanded"),
        ({"data": transcript(turns=900, text="word " * 4000)}, 413, "16,777,216 bytes"),
    ]
    for request, status, reason in refused:
        reply = client.post("/traces", headers=headers, **request)

        assert (reply.status_code, reply.json["formats"]) == (status, NAMES)
        assert reason in reply.json["error"]
    assert (stored(world, repo), watches(world)) == ([], 0)


def test_a_full_repository_refuses_more_and_keeps_what_it_has(world, repo, monkeypatch):
    monkeypatch.setenv("BUDWOOD_TRACE_STORAGE_MB", "1")
    upload(world, repo, transcript())

    reply = upload(world, repo, transcript("s2", turns=60, text="word " * 4000))

    assert reply.status_code == 413
    assert "limit of 1,000,000 bytes" in reply.json["error"]
    assert len(stored(world, repo)) == 1


def test_an_upload_past_those_admitted_is_told_to_come_back_and_a_refusal_frees_its_place(world, repo, monkeypatch):
    monkeypatch.setattr("budwood_handlers.service.traces._UPLOADS_ADMITTED", 1)
    app, headers, meanwhile = routes(world), bearer(new_token(world, repo)), []

    def take(order, data):
        meanwhile.append(app.test_client().post("/traces", input_stream=Unread(b"trace"), headers=headers))
        return intake.Outcome(status=400, error="No.")

    monkeypatch.setattr(intake, "take", take)

    assert [app.test_client().post("/traces", data=b"x", headers=headers).status_code for _ in range(2)] == [400, 400]
    assert [(reply.status_code, reply.headers["Retry-After"]) for reply in meanwhile] == [(503, "10")] * 2


def test_a_fault_in_reading_is_logged_without_the_trace(world, repo, monkeypatch):
    def fail(session):
        raise RuntimeError(session.turns[0].text)

    monkeypatch.setattr(intake.traces, "redact_session", fail)

    reply = upload(world, repo, transcript())

    assert reply.status_code == 500
    assert "RuntimeError" in str(world.log)
    assert KEY not in str(world.log) + reply.text


def test_a_workflow_uploads_to_the_repository_whose_id_its_token_has(world, repo, issuer):
    other, client = world.repo_with_skill("acme/other"), routes(world).test_client()
    world.finish_jobs()

    token = issuer.sign(repo, repository=other.full_name)

    assert client.post("/traces", data=transcript(), headers=bearer(token)).json["new"] == 1
    assert (len(stored(world, repo)), stored(world, other)) == (1, [])


def test_other_workflow_tokens_are_refused_before_the_body_is_read(world, repo, issuer):
    client = routes(world).test_client()
    refused = [
        ({"key": "another"}, 401, "signed by"),
        ({"iss": f"{issuer.url}/another"}, 401, "signed by"),
        ({"aud": "https://github.com/acme"}, 401, "Ask for `budwood`"),
        ({"exp": time.time() - 600}, 401, "expired"),
        *(({claim: None}, 401, "signed by") for claim in ("exp", "aud", "iss", "repository_id", "event_name")),
        *(({"event_name": name}, 403, "only on") for name in ("pull_request", "pull_request_target", "workflow_run")),
        ({"repository_id": str(repo.id + 999)}, 403, "not installed"),
    ]
    for changes, status, reason in refused:
        reply = client.post("/traces", input_stream=Unread(b"trace"), headers=bearer(issuer.sign(repo, **changes)))

        assert (reply.status_code, reason in reply.json["error"]) == (status, True), changes


@pytest.mark.parametrize("part", ["down", "keys"])
def test_while_the_issuer_is_away_a_workflow_is_told_to_try_again(world, repo, issuer, part):
    client, headers = routes(world).test_client(), bearer(issuer.sign(repo))
    with pytest.MonkeyPatch.context() as patch:
        if part == "down":
            patch.setattr(issuer, "down", True)
        else:
            patch.setitem(issuer.app.view_functions, "keys", lambda: ("", 500))
        assert client.get("/traces", headers=headers).status_code == 503

    assert client.get("/traces", headers=headers).status_code == 200
