"""A home that an earlier release kept under `~/.cache` is moved to the platform's data folder."""

import contextlib
import errno
import itertools
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from budwood.config import home
from budwood.config.operator import Operator
from budwood_handlers.service.heartbeat import claim_name
from budwood_handlers.service.settings import AppSettings

STATE = {
    "app/app.pem": "the key",
    "app/app.env": 'BUDWOOD_APP_ID="7"\n',
    "dojo/0123.json": "{}",
    "sent/abc.v1": "\nclaude-code:one 4\n",
    "trace-cases/r-1.json": '{"format":1,"cases":{}}',
    "workers/0.name": "w-0123",
}
# The service is killed, so its last row is only in the database's log.
KILLED_SERVICE = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE spent (usd); INSERT INTO spent VALUES (12)")
os._exit(0)
"""


def make_old_home(user, monkeypatch):
    monkeypatch.delenv("BUDWOOD_HOME", raising=False)
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("XDG_DATA_HOME", str(user / "data"))
    old = user / ".cache/budwood"
    for name, text in {**STATE, "models/owner--model/q4.gguf": "weights"}.items():
        (old / name).parent.mkdir(parents=True, exist_ok=True)
        (old / name).write_text(text)
    (old / "app/app.pem").chmod(0o600)
    subprocess.run([sys.executable, "-c", KILLED_SERVICE, old / "budwood.sqlite"], check=True)
    return old, user / "data/budwood"


@pytest.fixture
def homes(tmp_path, monkeypatch):
    return make_old_home(tmp_path, monkeypatch)


def start():
    home._settle.cache_clear()
    return Operator()


def assert_whole(folder):
    assert {name: (folder / name).read_text() for name in STATE} == STATE
    assert (folder / "app/app.pem").stat().st_mode & 0o777 == 0o600
    assert AppSettings.read(folder).app_id == "7"
    with contextlib.closing(sqlite3.connect(folder / "budwood.sqlite")) as database:
        assert database.execute("SELECT usd FROM spent").fetchall() == [(12,)]


def failing(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


def test_the_state_outlives_the_cache_and_the_models_are_not_fetched_again(homes):
    old, new = homes

    assert (start().home, (start().models / "owner--model/q4.gguf").read_text()) == (new, "weights")
    assert_whole(old)
    assert new.stat().st_mode & 0o777 == 0o700

    shutil.rmtree(old)
    assert_whole(start().home)
    assert not start().models.is_relative_to(new)


def test_a_home_that_is_named_holds_everything_and_nothing_is_moved(homes, tmp_path, monkeypatch):
    monkeypatch.setenv("BUDWOOD_HOME", str(tmp_path / "volume"))

    assert (start().home, start().models) == (tmp_path / "volume", tmp_path / "volume/models")
    assert not homes[1].exists()


def test_processes_that_start_together_all_find_the_whole_home(homes):
    program = "from budwood.config.home import default_home as h; print(h(), (h() / 'workers/0.name').read_text())"
    started = [subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) for _ in range(4)]

    assert {each.communicate()[0] for each in started} == {f"{homes[1]} w-0123\n"}
    assert_whole(homes[1])


def test_a_move_to_another_disk_that_is_cut_short_at_any_step_is_finished_at_the_next_start(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", failing(errno.EXDEV))
    for steps in itertools.count():
        old, new = make_old_home(tmp_path / str(steps), monkeypatch)
        taken = itertools.count()

        def cut(step, taken=taken, steps=steps):
            def take(*arguments):
                if next(taken) == steps:
                    raise KeyboardInterrupt
                return step(*arguments)

            return take

        with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
            for owner, name in ((Path, "rename"), (Path, "symlink_to"), (shutil, "copy2"), (shutil, "rmtree")):
                patch.setattr(owner, name, cut(getattr(owner, name)))
            start()
            break

        assert start().home == new
        assert_whole(new)
        assert [entry.name for entry in old.iterdir() if not entry.is_symlink()] == ["models"]
    assert steps > 20


def test_with_no_room_the_old_home_is_used_whole(homes, monkeypatch):
    monkeypatch.setattr(os, "link", failing(errno.EXDEV))
    monkeypatch.setattr(shutil, "copy2", failing(errno.ENOSPC))

    assert start().home == homes[0]
    assert_whole(homes[0])


@pytest.mark.parametrize("process", ["web", "worker"])
def test_the_home_is_not_moved_from_under_a_running_service(homes, process):
    old, new = homes
    with contextlib.ExitStack() as running:
        if process == "web":
            database = running.enter_context(contextlib.closing(sqlite3.connect(old / "budwood.sqlite")))
            database.execute("SELECT * FROM spent").fetchall()
        else:
            running.enter_context(claim_name(old / "workers"))

        assert start().home == old

    assert start().home == new
    assert_whole(new)


def test_nothing_in_the_new_home_is_overwritten(homes):
    old, new = homes
    (new / "app").mkdir(parents=True)
    (new / "app/app.pem").write_text("another key")

    assert (start().home / "app/app.pem").read_text() == "another key"
    assert_whole(old)
