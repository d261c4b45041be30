"""`budwood doctor` names each fault, with its remedy."""

import dataclasses

import pytest

from budwood_handlers.store.database import write_mark
from support.model import KEY, Refusal
from support.repos import budwood


@pytest.fixture
def doctor(world, monkeypatch, tmp_path):
    """Run it as the world's operator, and give what is amiss, by check."""
    for name, value in {**world.github.env, "BUDWOOD_DATABASE_URL": f"sqlite:///{tmp_path}/budwood.sqlite"}.items():
        monkeypatch.setenv(name, value)

    def doctor(**variables):
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(f"BUDWOOD_{name}", str(value))
            ran = budwood("doctor", "--json")
        amiss = [each for each in ran.json["checks"] if each["status"] in ("failed", "warning")]
        assert all(each["remedy"] for each in amiss) and KEY not in ran.out
        assert ran.status == any(each["status"] == "failed" for each in amiss)
        return {each["check"]: f"{each['status']}: {each['message']} {each['remedy']}" for each in amiss}

    monkeypatch.setattr("budwood_handlers.doctor.machine.try_sandbox", lambda sandbox: None)
    return doctor


def test_it_finds_what_is_wrong_with_the_app(world, doctor):
    github = world.github
    assert "installed nowhere" in doctor()["accounts"]
    assert "are the same App's" in doctor(APP_ID=7)["credentials"]
    assert "cannot be read" in doctor(PRIVATE_KEY_FILE="missing.pem")["credentials"]
    assert "`BUDWOOD_WEBHOOK_SECRET` is not set" in doctor(WEBHOOK_SECRET="")["credentials"]

    world.repo_with_skill("acme/skills").open_issue("Hello")
    github.deliver(lambda headers, body: 401)
    assert doctor()["deliveries"].startswith("failed: GitHub's last one got status 401. Set `BUDWOOD_WEBHOOK_SECRET`")

    world.repo_with_skill("stranger/skills").open_issue("Hello")
    world.finish_jobs()
    assert "ignores `stranger`" in doctor()["accounts"]
    assert "2 accounts spend on your model's key" in doctor(ALLOWED_ACCOUNTS="*")["accounts"]
    found = doctor(ALLOWED_ACCOUNTS="Acme")
    assert "ignores `stranger`" in found["accounts"] and not found.keys() & {"credentials", "permissions", "deliveries"}

    less = {"permissions": github.app.permissions | {"checks": "read"}, "events": github.app.events[1:]}
    github.app = dataclasses.replace(github.app, **less)
    assert "lacks `checks: write`, `event issues`" in doctor()["permissions"]


def test_it_finds_what_is_wrong_with_the_machine(world, doctor, tmp_path, monkeypatch):
    found = doctor()
    assert "price is not known" in found["model"] and "can read your keys" in found["sandbox"]
    assert "no worker runs" in found["database"]
    assert "model" not in doctor(USD_PER_MILLION_INPUT_TOKENS=1, USD_PER_MILLION_OUTPUT_TOKENS=5)
    assert "No model is set" in doctor(MODEL="")["model"]
    assert "`BUDWOOD_MAX_USD`" in doctor(MAX_USD="plenty")["settings"]
    assert "budwood image" in doctor(SANDBOX="", SANDBOX_IMAGE="localhost/never-built")["sandbox"]

    world.model.judge = lambda request: Refusal(401, f"Bad key {KEY}")
    assert doctor()["model"].startswith("failed")

    with world.database.begin() as connection:
        write_mark(connection, "schema", 99)
    assert "Upgrade budwood" in doctor()["database"]
    (tmp_path / "notes").write_text("This is not a database, though it is long enough to have a header." * 9)
    assert "cannot be used" in doctor(DATABASE_URL=f"sqlite:///{tmp_path}/notes")["database"]
    assert "cannot be written" in doctor(DATABASE_URL=f"sqlite:///{tmp_path}/notes/inside")["database"]


def test_with_no_app_it_tries_a_real_job_and_leaves_nothing_behind(model, jobs, tmp_path):
    jobs.in_threads = False

    ran = budwood("doctor")

    assert ran.status == 0 and ran.out.startswith("skipped credentials  No App is set up.")
    assert "Jobs run in a child process" in ran.out and not (tmp_path / "home").exists()
