"""The Action on the fake GitHub. The workflow is that of `budwood init`, and each run starts with nothing."""

import contextlib
import itertools
import json
import threading
from dataclasses import dataclass
from pathlib import Path

import structlog
import yaml

from budwood_action.runner import Runner
from budwood_action.session import handle
from fake_github import FakeGitHub
from support.app import Stage

ROOT = Path(__file__).parents[2]
_TEMPLATE = (ROOT / "handlers/budwood_handlers/cli/workflow.yml").read_text()
WORKFLOW = yaml.safe_load(_TEMPLATE.replace("@", ""))
TRIGGERS = WORKFLOW[True]  # YAML 1.1 reads `on` as true.
RELAY = yaml.safe_load((ROOT / "handlers/budwood_handlers/cli/forks.yml").read_text())
EVENTS = [name for name in TRIGGERS if name not in ("schedule", "workflow_dispatch", "workflow_run")]
PERMISSIONS = {name.replace("-", "_"): level for name, level in WORKFLOW["jobs"]["budwood"]["permissions"].items()}


@dataclass
class Finished:
    status: int
    outputs: dict
    summary: str


class Actions(Stage):
    def __init__(self, github, model, folder):
        super().__init__(github, model)
        self.folder, self.inputs, self._numbers = folder, {}, itertools.count(1)
        self.interrupted = threading.Event()

    def events(self):
        """Take the pending events that start the workflow. What `GITHUB_TOKEN` does starts none."""
        return [delivery for delivery in self.github.take() if self._starts(delivery)]

    def finish_jobs(self):
        finished = []
        while deliveries := self.events():
            for delivery in deliveries:
                finished.append(self.run(delivery.event, delivery.payload))
                if _is_relayed(delivery):
                    ended = {"name": RELAY["name"], "head_sha": delivery.payload["pull_request"]["head"]["sha"]}
                    payload = {"action": "completed", "workflow_run": ended, "sender": delivery.payload["sender"]}
                    finished.append(self.run("workflow_run", payload))
        return finished

    def run_schedule(self):
        return self.run("schedule", {"schedule": TRIGGERS["schedule"][0]["cron"]})

    def run(self, event, payload):
        variables = self.variables(event, payload)
        status = handle(Runner(**{name.lower(): value for name, value in variables.items()}), self.interrupted)
        return self.finished(status, variables)

    def variables(self, event, payload):
        """Give what a runner would set for one run."""
        number, repo = next(self._numbers), next(iter(self.github.repos.values()))
        event_file = self.folder / f"event-{number}.json"
        event_file.write_text(json.dumps({key: value for key, value in payload.items() if key != "installation"}))
        is_untrusted = _is_untrusted(event, payload)
        permissions = dict.fromkeys(PERMISSIONS, "read") if is_untrusted else None
        return {
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(event_file),
            "GITHUB_REPOSITORY": repo.full_name,
            "GITHUB_REPOSITORY_ID": str(repo.id),
            "GITHUB_RUN_ID": str(number),
            "GITHUB_API_URL": self.github.url,
            "GITHUB_OUTPUT": str(self.folder / f"output-{number}"),
            "GITHUB_STEP_SUMMARY": str(self.folder / f"summary-{number}"),
            "INPUT_TOKEN": self.github.auth.mint(repo.installation.id, permissions).value,
            **self.inputs,
            **({"INPUT_PRIVATE_KEY": ""} if is_untrusted else {}),
        }

    def finished(self, status, variables):
        outputs = dict(line.split("=", 1) for line in Path(variables["GITHUB_OUTPUT"]).read_text().splitlines())
        return Finished(status, outputs, Path(variables["GITHUB_STEP_SUMMARY"]).read_text())

    def _starts(self, delivery):
        payload, trigger = delivery.payload, TRIGGERS[delivery.event]
        if payload["sender"]["login"] == "github-actions[bot]":
            return False
        pull = payload.get("pull_request")
        if pull and not pull.get("merged") and pull["merge_commit_sha"] is None:
            return False  # A pull request's workflows run on its trial merge, and one that conflicts has none.
        return payload["ref"] == "refs/heads/main" if delivery.event == "push" else delivery.action in trigger["types"]


def _is_untrusted(event, payload):
    """The runs of a fork's or Dependabot's pull request get no secrets, and a token that only reads."""
    if not event.startswith("pull_request"):
        return False
    pull = payload["pull_request"]
    return pull["head"]["repo"]["id"] != pull["base"]["repo"]["id"] or payload["sender"]["login"] == "dependabot[bot]"


def _is_relayed(delivery):
    is_heard = delivery.action in RELAY[True].get(delivery.event, {}).get("types", ())
    is_followed = RELAY["name"] in TRIGGERS["workflow_run"]["workflows"]
    return is_heard and is_followed and _is_untrusted(delivery.event, delivery.payload)


@contextlib.contextmanager
def open_actions(folder, model, slug="github-actions"):
    with (
        FakeGitHub(folder / "github", permissions=PERMISSIONS, events=EVENTS, slug=slug) as github,
        structlog.testing.capture_logs([structlog.processors.format_exc_info]) as log,
    ):
        yield Actions(github, model, folder)
    faults = [entry["exception"] for entry in log if "exception" in entry]
    assert not faults, "\n".join(faults)
