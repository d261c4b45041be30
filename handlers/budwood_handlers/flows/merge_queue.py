"""The check on a merge queue's commits. It repeats the pull request's verdict, and measures nothing."""

import re

from budwood_handlers.dispatch import on
from budwood_handlers.flows.outcomes import Outcome, tell_check
from budwood_handlers.github.checks import find_check
from budwood_handlers.github.events import Event
from budwood_handlers.github.pulls import read_pull
from budwood_handlers.jobs.tasks import Context, Task

_QUEUE_REF = re.compile(r"refs/heads/gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+")


class _Push(Event):
    ref: str
    after: str
    deleted: bool = False


@on("push")
def hear_push(event: _Push, context: Context) -> None:
    """The App goes by the queue's branches, since the event `merge_group` would take one more permission."""
    if _QUEUE_REF.fullmatch(event.ref) and not event.deleted:
        context.jobs.enqueue(CheckQueued(repo=context.repo, ref=event.ref, head=event.after), [event.ref, event.after])


class CheckQueued(Task):
    kind = "check-queued"

    ref: str
    head: str

    def perform(self, context: Context) -> None:
        github, entry = context.github, _QUEUE_REF.fullmatch(self.ref)
        # A branch that only has such a name must not wipe the result of a commit that was measured.
        if entry is None or find_check(github, self.head):
            return
        pull = read_pull(github, int(entry[1]))
        check = find_check(github, pull.head.sha)
        if check and check.conclusion == "failure":
            outcome = Outcome("failure", f"**#{pull.number} failed its own check.** Its comment says why.")
        else:
            outcome = Outcome("neutral", f"**Not measured in the merge queue: #{pull.number} has no failed check.**")
        tell_check(context, self.head, outcome)
