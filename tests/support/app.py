"""The App in this process: the fake GitHub, the scripted model, and the real handlers, tasks and tables.

    def test_help(world):
        issue = world.repo_with_skill().open_issue("Dates are wrong")
        issue.comment("/evolve help")
        world.finish_jobs()
        assert "/evolve cancel" in world.said(issue)[0]

The fake grants only what `app.yml` asks for, so a flow that needs more fails its tests.
"""

import contextlib
import json
from datetime import UTC, datetime
from pathlib import Path

import structlog
import yaml

from budwood.config.operator import Operator
from budwood_handlers.dispatch import Deliver, Envelope
from budwood_handlers.flows import load_flows
from budwood_handlers.github.app import App
from budwood_handlers.github.events import Repo
from budwood_handlers.jobs.inline import InlineJobs
from budwood_handlers.jobs.tasks import Runtime, enqueue_periodic
from budwood_handlers.pasted import redact_payload
from budwood_handlers.service.installations import sync_installation
from budwood_handlers.store import repositories
from budwood_handlers.store.database import open_database
from budwood_handlers.store.schema import migrate
from fake_github import FakeGitHub
from fake_github.auth import app_key
from support.repos import skill_files

MANIFEST = yaml.safe_load((Path(__file__).parents[2] / "app.yml").read_text())
QUICK_SETTINGS = "no_skill_cases: 0\nmin_cases: 0\ndashboard: false\n"

load_flows()


def fake_github(folder, **options):
    return FakeGitHub(folder, permissions=MANIFEST["default_permissions"], events=MANIFEST["default_events"], **options)


class Stage:
    """What a test can do whether the App runs in this process or in its own."""

    def __init__(self, github, model):
        self.github, self.model = github, model

    def repo_with_skill(self, full_name="acme/skills", files=(), **options):
        """Make a repository with the skill `shout` of `support.repos`, and any more `files`."""
        quick = {".github/budwood.yml": QUICK_SETTINGS}
        return self.github.create_repo(full_name, {**quick, **skill_files(), **dict(files)}, **options)

    def said(self, thread):
        """List the App's comments on an issue or pull request, as they read now."""
        return [comment.body for comment in thread.comments if comment.author == self.github.app.login]

    def ledger(self, repo):
        """List the run records that have been pushed, as JSON, oldest first."""
        paths = repo.files("budwood/ledger") if "budwood/ledger" in repo.branches else []
        runs = [json.loads(repo.read(path, "budwood/ledger")) for path in paths if path.startswith("runs/")]
        return sorted(runs, key=lambda run: run["time"])


class World(Stage):
    def __init__(self, github, model, folder, database_url=None):
        super().__init__(github, model)
        self.scratch = folder / "clones"
        self.scratch.mkdir()
        self.database = open_database(database_url or f"sqlite:///{folder}/budwood.sqlite")
        migrate(self.database)
        self.app = App(github.api_url, str(github.app_id), app_key(), pause_seconds=0)
        self.waits = []
        """The seconds for which jobs were put off. Nothing really waits."""
        self.jobs = InlineJobs(self.database, self.waits.append)

    @property
    def runtime(self):
        """Read the environment afresh, so that a test can set a `BUDWOOD_*` variable at any time."""
        return Runtime(Operator(), self.database, self.jobs, self.app.connect, self.scratch)

    def ref(self, repo):
        """Name one of the fake's repositories as a task does."""
        return Repo(id=repo.id, full_name=repo.full_name, installation=repo.installation.id)

    def receive(self, headers, body):
        envelope = Envelope.model_validate_json(body)
        if repo := envelope.repo:
            text = redact_payload(body.decode())
            task = Deliver(repo=repo, event=headers["X-GitHub-Event"], action=envelope.action, payload=text)
            self.jobs.enqueue(task, headers["X-GitHub-Delivery"])
        else:
            for repo in sync_installation(self.app, self.database, envelope.installation.id, lambda repository: None):
                enqueue_periodic(self.jobs, repo, datetime.now(UTC))
        return 202

    def answer(self):
        """Deliver the pending events and run the quick jobs, leaving paid ones queued. A model's script may call it."""
        while self.github.deliver(self.receive) or self.jobs.run_next(self.runtime, paid=False):
            pass

    def finish_jobs(self):
        """Go on until nothing is left to deliver or to do."""
        self.answer()
        while self.jobs.run_next(self.runtime, paid=True):
            self.answer()

    def run_periodic(self, now=None):
        """Do what the service does each hour, as if it were `now`."""
        for installation in self.app.installations():
            sync_installation(self.app, self.database, installation.id, drop_jobs=lambda repository: None)
        for repo in repositories.installed(self.database):
            enqueue_periodic(self.jobs, repo, now or datetime.now(UTC))
        self.finish_jobs()


@contextlib.contextmanager
def open_world(folder, model, database_url=None, **options):
    """A fault in a handler fails the test, unless the test has read it out of `world.log`."""
    with fake_github(folder / "github", **options) as github:
        world = World(github, model, folder, database_url)
        processors = [structlog.contextvars.merge_contextvars, structlog.processors.format_exc_info]
        with structlog.testing.capture_logs(processors) as world.log:
            yield world
        world.database.dispose()
    faults = [entry["exception"] for entry in world.log if "exception" in entry]
    assert not faults, "\n".join(faults)
