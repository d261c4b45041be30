"""The routes, the checks at start and the logs, in this process."""

import hmac
import json
import logging
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import pytest
import sqlalchemy as sa
import structlog
from dbos import DBOSClient

from budwood_handlers.github.app import UninstalledError
from budwood_handlers.github.events import Repo
from budwood_handlers.service.queue import DurableJobs
from budwood_handlers.service.setup import Setup
from budwood_handlers.service.web import MAX_DELIVERY_BYTES, create_app
from budwood_handlers.store import repositories
from budwood_handlers.store.database import open_database
from budwood_handlers.store.inbox import Inbox
from support.app import fake_github
from support.model import KEY
from support.repos import budwood


@pytest.fixture
def github(tmp_path, monkeypatch, model):
    """Set the App's variables, and afterwards undo what starting the service does to logging."""
    for name in (None, "dbos", "gunicorn.error"):
        monkeypatch.setattr(logging.getLogger(name), "handlers", [])
    with fake_github(tmp_path / "github") as github:
        for name, value in github.env.items():
            monkeypatch.setenv(name, value)
        yield github
    structlog.reset_defaults()
    logging.captureWarnings(False)


@pytest.fixture
def setup(github):
    setup = Setup.read()
    setup.prepare_database()
    return setup


@pytest.fixture
def client(setup):
    return create_app(setup).test_client()


@pytest.fixture
def delivery(github):
    github.create_repo("acme/skills").open_issue("Trop silencieux: 静か & 100%")
    return github.take()[0]


def signed(github, delivery, body, **headers):
    signature = hmac.digest(github.webhook_secret.encode(), body, "sha256").hex()
    return {"data": body, "headers": delivery.headers | {"X-Hub-Signature-256": f"sha256={signature}"} | headers}


def stored(client):
    (line,) = [line for line in client.get("/metrics").text.splitlines() if 'depth{queue="quick"}' in line]
    return float(line.split()[-1])


def test_a_delivery_is_stored_once_whether_it_comes_as_json_or_as_a_form(github, client, delivery):
    form = urlencode({"payload": delivery.body}).encode()
    as_form = signed(github, delivery, form, **{"Content-Type": "application/x-www-form-urlencoded"})

    assert (client.post("/webhook", **as_form).status_code, stored(client)) == (202, 1)
    assert (client.post("/webhook", **signed(github, delivery, delivery.body)).status_code, stored(client)) == (202, 1)
    assert 'budwood_deliveries_total{status="202"} 2.0' in client.get("/metrics").text


def test_deliveries_are_answered_while_a_worker_holds_the_database_and_each_is_queued_once(github, setup, delivery):
    app, database = create_app(setup), open_database(setup.database_url)

    def send(key):
        request = signed(github, delivery, delivery.body, **{"X-GitHub-Delivery": str(key)})
        return app.test_client().post("/webhook", **request).status_code

    with database.begin() as connection, ThreadPoolExecutor(8) as clients:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        assert set(clients.map(send, [*range(30), *range(30)])) == {202}
    queue = DurableJobs(setup.database_url, database)
    assert queue.collect() and send(0) == 202
    while queue.collect():
        pass

    assert len(DBOSClient(system_database_url=setup.database_url).list_workflows()) == stored(app.test_client()) == 30


@pytest.mark.parametrize("step", [(DBOSClient, "enqueue_in_transaction"), (Inbox, "remove")], ids=lambda step: step[1])
def test_a_worker_that_stops_while_it_collects_loses_and_doubles_nothing(github, setup, client, delivery, step):
    client.post("/webhook", **signed(github, delivery, delivery.body))
    queue = DurableJobs(setup.database_url, open_database(setup.database_url))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(*step, lambda *_: sys.exit())
        queue.collect()

    assert (queue.collect(), queue.collect(), stored(client)) == (True, False, 1)


def test_an_uninstall_takes_a_waiting_delivery_with_it_and_no_text_stays_in_the_inbox(github, setup, client, delivery):
    database = open_database(setup.database_url)
    queue, path = DurableJobs(setup.database_url, database), Path(database.url.database)
    repository = json.loads(delivery.body)["repository"]

    def is_on_disk():
        return any(repository["full_name"].encode() in f.read_bytes() for f in path.parent.glob(f"{path.name}-inbox*"))

    client.post("/webhook", **signed(github, delivery, delivery.body))
    queue.drop(repository["id"] * 10)
    assert stored(client) == 1 and is_on_disk()
    queue.drop(repository["id"])
    assert stored(client) == 0 and not is_on_disk()

    client.post("/webhook", **signed(github, delivery, delivery.body))
    queue.collect()
    queue.expire(3600)
    assert stored(client) == 1 and not is_on_disk()


def test_a_new_inbox_is_as_private_as_its_database(tmp_path):
    (tmp_path / "db").touch(0o600)

    Inbox.beside(open_database(f"sqlite:///{tmp_path}/db")).close()

    assert (tmp_path / "db-inbox").stat().st_mode & 0o777 == 0o600


def test_entries_that_can_never_be_queued_hold_up_no_other(github, setup, client, delivery):
    queue = DurableJobs(setup.database_url, open_database(setup.database_url))
    with sa.create_engine(f"{setup.database_url}-inbox").begin() as connection:
        connection.exec_driver_sql("INSERT INTO inbox VALUES ('taken', 'sync', '[1]')")
    queue.collect()
    with sa.create_engine(f"{setup.database_url}-inbox").begin() as connection:
        connection.exec_driver_sql("INSERT INTO inbox VALUES ('torn', 'job', '[\"a'), ('taken', 'job', '[]')")
    client.post("/webhook", **signed(github, delivery, delivery.body))

    assert (queue.collect(), queue.collect(), stored(client)) == (True, False, 2)


def test_a_delivery_that_cannot_be_stored_is_refused(github, setup, client, delivery):
    with sa.create_engine(f"{setup.database_url}-inbox").begin() as connection:
        connection.exec_driver_sql("DROP TABLE inbox")

    assert client.post("/webhook", **signed(github, delivery, delivery.body)).status_code == 503


@pytest.mark.parametrize(("accounts", "kept"), [("other, @ACME", 1), ("acme-labs", 0), ("", 1), ("*", 1)])
def test_only_an_allowed_account_s_delivery_is_stored(github, setup, delivery, monkeypatch, accounts, kept):
    monkeypatch.setenv("BUDWOOD_ALLOWED_ACCOUNTS", accounts)
    client = create_app(Setup.read()).test_client()

    assert client.post("/webhook", **signed(github, delivery, delivery.body)).status_code == 202
    assert stored(client) == kept


def test_a_public_app_works_only_for_its_owner_unless_told_otherwise(github, setup, client):
    theirs = github.create_repo("stranger/skills")
    theirs.open_issue("Spend their money", "/evolve")

    answers = [
        client.post("/webhook", **signed(github, each, each.body)) for each in github.take() if each.event == "issues"
    ]

    assert ([answer.json["status"] for answer in answers], stored(client)) == (["ignored"], 0)
    repo = Repo(id=theirs.id, full_name="stranger/skills", installation=theirs.installation.id)
    with pytest.raises(UninstalledError):
        setup.settings.app().connect(repo).token()


def test_the_owner_s_delivery_is_kept_while_github_does_not_say_who_that_is(github, setup, delivery, monkeypatch):
    monkeypatch.setenv("BUDWOOD_APP_ID", "1")
    client = create_app(Setup.read()).test_client()

    assert (client.post("/webhook", **signed(github, delivery, delivery.body)).status_code, stored(client)) == (202, 1)


@pytest.mark.parametrize("signature", [None, "", "sha256=", "sha256=" + "0" * 64, "sha256=é"])
def test_a_wrong_signature_starts_nothing(client, delivery, signature):
    headers = {name: value for name, value in (delivery.headers | {"X-Hub-Signature-256": signature}).items() if value}

    assert client.post("/webhook", data=delivery.body, headers=headers).status_code == 401
    assert stored(client) == 0


@pytest.mark.parametrize(
    ("body", "status"),
    [(b'{"zen": "A ping."}', 202), (b"[]", 400), (b"\xff", 400), (b'{"installation": {"id": "x"}}', 400), (None, 413)],
)
def test_a_signed_body_that_is_no_event_is_not_stored(github, client, delivery, body, status):
    response = client.post("/webhook", **signed(github, delivery, body or b" " * (MAX_DELIVERY_BYTES + 1)))

    assert (response.status_code, response.is_json, stored(client)) == (status, True, 0)


def test_finished_records_go_when_old_or_of_no_installed_repository(github, setup, client):
    for name in ("acme/kept", "acme/gone"):
        github.create_repo(name).open_issue("Too quiet")
    github.deliver(lambda headers, body: client.post("/webhook", data=body, headers=headers).status_code)
    database, kept = open_database(setup.database_url), github.repos["acme/kept"]
    repositories.remember(database, Repo(id=kept.id, full_name=kept.full_name, installation=1))
    queue, records = DurableJobs(setup.database_url, database), DBOSClient(system_database_url=setup.database_url)

    def left():
        return [record.workflow_id for record in records.list_workflows()]

    queue.collect()
    queue.expire(0)
    assert len(left()) == 2
    records.cancel_workflows(left())
    queue.expire(3600)
    assert [name.split("-")[1] for name in left()] == [str(kept.id)]
    queue.expire(0)
    assert left() == []


def test_health_follows_the_database(setup, client):
    assert client.get("/healthz").json == {"status": "ok", "workers": 0}
    with open_database(setup.database_url).begin() as connection:
        connection.exec_driver_sql("DROP TABLE budwood_workers")

    assert client.get("/healthz").status_code == 503


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"WEBHOOK_SECRET": ""}, "`BUDWOOD_WEBHOOK_SECRET` is not set"),
        ({"APP_ID": ""}, "`BUDWOOD_APP_ID` is not set"),
        ({"PRIVATE_KEY_FILE": "-----BEGIN RSA PRIVATE KEY----- hunter2"}, "private key cannot be read"),
        ({"PRIVATE_KEY_FILE": __file__}, "is not an RSA private key"),
        ({"GITHUB_API_URL": "localhost"}, "`BUDWOOD_GITHUB_API_URL`"),
        ({"MODEL": ""}, "No model is set"),
        ({"SANDBOX": "", "SANDBOX_IMAGE": "localhost/no-such-image"}, "No container engine here has the image"),
        ({"DATABASE_URL": "mysql://user:hunter2@localhost/name"}, "names no PostgreSQL database"),
        ({"DATABASE_URL": "hunter2"}, "is not a URL"),
        ({"DATABASE_URL": f"sqlite:///{__file__}/state.sqlite"}, "The database cannot be used"),
        ({}, "cannot be used: `Address already in use"),
    ],
)
def test_a_wrong_setting_is_named_before_anything_starts(github, monkeypatch, variables, words):
    for name, value in variables.items():
        monkeypatch.setenv(f"BUDWOOD_{name}", value)

    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = budwood("serve", "--port", taken.getsockname()[1])

    assert ran.status == 2 and words in ran.err and "hunter2" not in ran.err


def test_logs_are_json_with_the_run_and_no_secret(github, capsys):
    Setup.read()
    token = "ghs_" + "a1" * 18

    with structlog.contextvars.bound_contextvars(run="r-1"):
        logging.getLogger("a.library").error("sent %s", token, exc_info=ValueError(f"{KEY}\n{github.webhook_secret}"))

    entry = json.loads(capsys.readouterr().err)
    assert (entry["run"], entry["event"], entry["exception"]) == (
        "r-1",
        "sent [secret]",
        "ValueError: [secret]\n[secret]",
    )
