"""The task that a workflow run's event asks for."""

from budwood_action.runner import Payload
from budwood_handlers.dispatch import Deliver
from budwood_handlers.flows.checks import queue_review
from budwood_handlers.flows.merge_queue import CheckQueued
from budwood_handlers.github.events import Repo
from budwood_handlers.github.pulls import open_pulls
from budwood_handlers.jobs.tasks import Context, Task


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
