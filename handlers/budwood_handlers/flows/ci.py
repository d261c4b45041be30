"""Hearing from the repository's own CI, which can free a merge of ours or cast doubt on one."""

from budwood.base.values import Value
from budwood_handlers.dispatch import on
from budwood_handlers.flows.checks import queue_review
from budwood_handlers.flows.ours import our_open_pulls, we_opened
from budwood_handlers.flows.recheck import Recheck
from budwood_handlers.github.checks import CheckApp
from budwood_handlers.github.events import Event
from budwood_handlers.github.pulls import merged_by
from budwood_handlers.jobs.tasks import Context

_FAILED = ("failure", "error", "timed_out")


class _Suite(Value):
    head_sha: str
    conclusion: str | None = None
    app: CheckApp


class SuiteEvent(Event):
    check_suite: _Suite


class StatusEvent(Event):
    sha: str
    state: str


@on("check_suite", "completed")
def hear_suite(event: SuiteEvent, context: Context) -> None:
    suite = event.check_suite
    if not context.github.is_ours(suite.app.user):
        _finished(context, suite.head_sha, suite.conclusion in _FAILED)


@on("status")
def hear_status(event: StatusEvent, context: Context) -> None:
    if event.state != "pending":
        _finished(context, event.sha, event.state in _FAILED)


def _finished(context: Context, commit: str, has_failed: bool) -> None:
    for pull in our_open_pulls(context):
        if pull.head.sha == commit:
            queue_review(context, pull, may_pay=False)
    for pull in merged_by(context.github, commit) if has_failed else ():
        if we_opened(context, pull) and pull.base.ref == context.github.details.default_branch:
            context.jobs.enqueue(Recheck(repo=context.repo, thread=pull.number, cause="ci"), [pull.number, "ci"])
