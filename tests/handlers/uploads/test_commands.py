"""`budwood upload`, `budwood traces` and `budwood token`."""

import gzip
import json
from dataclasses import astuple
from types import SimpleNamespace

import flask
import pytest

from budwood_handlers.sending import outbox
from budwood_handlers.store import repositories, tokens
from support.repos import budwood
from support.traces import FILES
from support.uploads import KEY, LOGIN, new_token, routes, serving, stored, transcript


@pytest.fixture
def server(world, repo, monkeypatch):
    """Keeps each body that arrives. `instead(n)` may give another answer to upload n."""
    server, app = SimpleNamespace(bodies=[], instead=lambda number: None), routes(world)

    @app.before_request
    def overhear():
        if flask.request.method != "POST":
            return None
        server.bodies.append(gzip.decompress(flask.request.get_data()).decode())
        return server.instead(len(server.bodies))

    with serving(app) as server.url:
        monkeypatch.setenv("BUDWOOD_URL", server.url)
        monkeypatch.setenv("BUDWOOD_TOKEN", new_token(world, repo))
        yield server


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Claude Code's folder, in a home of the test's own. The command runs in a folder above every session's."""
    monkeypatch.chdir("/")
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("HERMES_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    folder = tmp_path / ".claude" / "projects"
    folder.mkdir(parents=True)
    (folder / "one.jsonl").write_bytes(transcript())
    return folder


def counts(*arguments):
    status, out, err = astuple(budwood("upload", "--json", *arguments))
    assert status == 0, err
    return {name: number for name, number in json.loads(out).items() if number}


def test_only_what_is_new_or_has_grown_is_sent(server, folder):
    assert counts() == {"sessions": 1, "new": 1}
    assert (counts(), len(server.bodies)) == ({"unchanged": 1}, 1)

    (folder / "two.jsonl").write_bytes(transcript("s2") + b'{"type": "us')
    assert counts() == {"sessions": 1, "new": 1, "unchanged": 1, "skipped_records": 1}

    (folder / "two.jsonl").write_bytes(transcript("s2", turns=3))
    assert counts() == {"sessions": 1, "grown": 1, "unchanged": 1}
    assert counts("--again") == {"sessions": 2, "known": 2}


def test_neither_a_key_nor_the_local_login_leaves_the_machine(server, folder, monkeypatch):
    monkeypatch.setenv("LOGNAME", LOGIN)
    (folder / "one.jsonl").write_bytes(transcript(folder="/srv/billing"))

    status, out, err = astuple(budwood("upload", folder))

    assert (status, out) == (0, "**Sent 1 session:** 1 new, 0 grown, 0 known to the App.\n")
    assert "Use [secret] and ask [user]" in server.bodies[0]
    assert not [text for text in (KEY, LOGIN) if text in server.bodies[0] + err]


def test_with_no_path_it_keeps_to_one_project_unless_asked_for_all(server, folder, tmp_path, monkeypatch):
    project = tmp_path / "billing"
    project.mkdir()
    for name, ran_in in {"root": project, "below": project / "api", "beside": f"{project}-old", "nowhere": ""}.items():
        (folder / f"{name}.jsonl").write_bytes(transcript(name, folder=str(ran_in)))

    monkeypatch.chdir(project)
    status, out, err = astuple(budwood("upload", "--dry-run"))

    assert (status, server.bodies) == (0, [])
    assert "Would send 3 sessions" in out
    assert "- 1 in no known folder" in out
    assert "every project" in err
    assert counts("--project", project) == {"sessions": 2, "new": 2, "outside_project": 3}
    assert counts("--dry-run", "--all-projects")["sessions"] == 3


def test_a_dry_run_needs_no_address_or_token(folder):
    assert counts("--dry-run") == {"sessions": 1, "folders": {f"/home/{LOGIN}/billing": 1}}


def test_every_format_arrives_as_the_same_session_that_the_file_itself_would_give(world, repo, server, tmp_path):
    for name, data in FILES.items():
        (tmp_path / name).write_bytes(data)
        counts(tmp_path / name, "--again")

        headers = {"Authorization": f"Bearer {new_token(world, repo)}"}
        assert routes(world).test_client().post("/traces", data=data, headers=headers).json["known"] == 1, name


def test_batches_keep_under_the_limit_and_a_failed_upload_goes_on_where_it_stopped(server, folder, monkeypatch):
    monkeypatch.setattr(outbox, "BATCH_BYTES", 1000)
    monkeypatch.setattr(outbox, "NEW_BYTES", 5000)
    for number in range(4):
        (folder / f"s{number}.jsonl").write_bytes(transcript(f"more{number}"))
    (folder / "vast.jsonl").write_bytes(transcript("vast", turns=99))
    server.instead = lambda number: ({"error": "No \x1b[2Jroom."}, 413) if number == 2 else None

    status, _, err = astuple(budwood("upload"))

    assert status == 2
    assert "answered 413: No [2Jroom." in err
    assert counts() == {"sessions": 3, "new": 3, "unchanged": 2, "too_large": 1}
    assert max(map(len, server.bodies)) <= 1000


def test_a_busy_app_is_asked_again(server, folder):
    server.instead = lambda number: ({"error": "Busy."}, 503) if number == 1 else None

    assert counts() == {"sessions": 1, "new": 1}


def test_what_is_not_budwood_s_answer_is_not_taken_for_one(server, folder):
    for answer in ("<html>Welcome</html>", {"ok": True}, ("", 307, {"Location": f"{server.url}/traces"})):
        server.instead = lambda number, answer=answer: answer
        status, _, err = astuple(budwood("upload"))
        assert (status, "not as budwood does" in err) == (2, True)

    server.instead = lambda number: None
    assert (counts(), len(server.bodies)) == ({"sessions": 1, "new": 1}, 4)


def test_a_bad_token_or_address_is_named_and_no_token_is_printed(server, folder, monkeypatch):
    secret = "0123456789abcdef" * 3
    for token, url, reason in [
        ("", server.url, "`BUDWOOD_TOKEN` is not set"),
        (f"first\n{secret}", server.url, "is not an upload token"),
        (f"budwood_1_{secret}\r\n", f"{server.url}/traces/", "wrong or revoked"),
        (f"budwood_1_{secret}", "", "address is missing"),
        (f"budwood_1_{secret}", server.url.replace("//", f"//me:{secret}@"), "not a plain URL"),
    ]:
        monkeypatch.setenv("BUDWOOD_TOKEN", token)
        monkeypatch.setenv("BUDWOOD_URL", url)

        status, out, err = astuple(budwood("upload"))

        assert (status, reason in err, secret in out + err) == (2, True, False), err


def test_a_workflow_needs_no_token(world, repo, server, folder, issuer, monkeypatch):
    monkeypatch.delenv("BUDWOOD_TOKEN")
    for name, value in issuer.start_job(repo).items():
        monkeypatch.setenv(name, value)

    assert counts() == {"sessions": 1, "new": 1}
    assert len(stored(world, repo)) == 1


def test_a_deleted_session_stays_away_even_with_a_new_token(world, repo, server, folder, monkeypatch):
    (folder / "two.jsonl").write_bytes(transcript("s2"))
    counts()
    first, second = (each["id"] for each in json.loads(budwood("traces", "list", "--json").out)["sessions"])

    assert [budwood("traces", "delete", *slip).status for slip in ([], [""], ["."], [first, "--all"], ["a:b"])] == [
        2
    ] * 5
    assert budwood("traces", "delete", first).out == "Deleted 1 session.\n"
    monkeypatch.setenv("BUDWOOD_TOKEN", new_token(world, repo))
    assert counts() == {"unchanged": 2}
    listing = budwood("traces", "list").out
    assert (first in listing, second in listing) == (False, True)
    assert budwood("traces", "delete", "--all").out == "Deleted 1 session.\n"

    monkeypatch.setenv("BUDWOOD_TOKEN", new_token(world, world.repo_with_skill("acme/other")))
    assert counts() == {"sessions": 2, "new": 2}


def test_an_operator_makes_lists_and_revokes_tokens(world, repo, monkeypatch):
    monkeypatch.setenv("BUDWOOD_DATABASE_URL", str(world.database.url))
    first = budwood("token", "Acme/Skills", "--label", "laptop").out.strip()
    second = budwood("token", "create", "acme/skills").out.strip()
    assert tokens.use(world.database, first) == repo.id

    used, unused = budwood("token", "list", "acme/skills").out.splitlines()
    assert used.startswith(f"- {tokens.id_of(first)} `laptop`: made ")
    assert ("last used" in used, "never used" in unused) == (True, True)

    assert [budwood("token", "revoke", "acme/skills", *slip).status for slip in ([], ["0000"], [""])] == [2] * 3
    assert budwood("token", "revoke", "acme/skills", tokens.id_of(first)).out == "Revoked 1 token.\n"
    assert [tokens.use(world.database, token) for token in (first, second)] == [None, repo.id]
    budwood("token", "revoke", "acme/skills", "--all")
    assert json.loads(budwood("token", "list", "acme/skills", "--json").out) == {"tokens": []}


def test_a_repository_that_the_service_has_not_heard_of_is_looked_for_on_github(world, repo, monkeypatch):
    repositories.forget(world.database, repo.id)
    for name, value in {**world.github.env, "BUDWOOD_DATABASE_URL": str(world.database.url)}.items():
        monkeypatch.setenv(name, value)

    assert tokens.use(world.database, budwood("token", "acme/skills").out.strip()) == repo.id
    status, out, err = astuple(budwood("token", "acme/skils"))
    assert (status, out, "not known to be installed on `acme/skils`" in err) == (2, "", True)
