"""The task that a workflow run's event asks for, and the events that GitHub withholds."""

import json
from typing import Any

from budwood_action.runner import Payload
from budwood_handlers.dispatch import Deliver
from budwood_handlers.flows.checks import queue_review
from budwood_handlers.flows.merge_queue import CheckQueued
from budwood_handlers.github.client import WORKFLOW_LOGIN, GitHub
from budwood_handlers.github.events import Repo
from budwood_handlers.github.pulls import open_pulls
from budwood_handlers.jobs.tasks import Context, Jobs, Task

_SENDER = {"login": WORKFLOW_LOGIN, "type": "Bot"}
_RECENT = {"state": "closed", "sort": "updated", "direction": "desc", "per_page": 30}


def task_for(repo: Repo, event: str, payload: Payload, text: str) -> Task:
    """Two events are the Action's alone. The App hears of the same things in other ways."""
    if group := payload.merge_group:
        return CheckQueued(repo=repo, ref=group.head_ref, head=group.head_sha)
    if relay := payload.workflow_run:
        return ReviewRelayed(repo=repo, head=relay.head_sha)
    return Deliver(repo=repo, event=event, action=payload.action, payload=text)


class ReviewRelayed(Task):
    """Stand in for a run that could not write. The commit finds the pull request, as the event names none of a fork."""

    kind = "review-relayed"

    head: str

    def perform(self, context: Context) -> None:
        for pull in open_pulls(context.github):
            if pull.head.sha == self.head:
                queue_review(context, pull)


class Echo:
    """What `GITHUB_TOKEN` does starts no workflow, yet a merge needs its recheck.

    An event that is really another run's or a person's is delivered twice, which handlers allow.
    """

    def __init__(self, github: GitHub, repo: Repo, jobs: Jobs) -> None:
        self._github, self._repo, self._jobs = github, repo, jobs
        self._known = set(self._closed())

    def deliver(self) -> bool:
        """Queue the closing of each pull request of ours since the last call, and say whether there was any."""
        fresh = {number: pull for number, pull in self._closed().items() if number not in self._known}
        self._known |= set(fresh)
        for number, pull in fresh.items():
            self._queue("pull_request", number, action="closed", pull_request=pull)
            if pull["merged_at"]:
                ref, repository = f"refs/heads/{pull['base']['ref']}", self._github.details.model_dump()
                self._queue("push", number, ref=ref, after=pull["merge_commit_sha"], repository=repository)
        return bool(fresh)

    def _closed(self) -> dict[int, Any]:
        if self._github.login != _SENDER["login"]:
            return {}
        pulls = self._github.call("GET", "/pulls", **_RECENT)
        return {pull["number"]: pull for pull in pulls if pull["user"] and pull["user"]["login"] == _SENDER["login"]}

    def _queue(self, event: str, number: int, **fields: Any) -> None:
        payload = json.dumps({**fields, "sender": _SENDER})
        task = Deliver(repo=self._repo, event=event, action=fields.get("action"), payload=payload)
        self._jobs.enqueue(task, ["echo", event, number])
