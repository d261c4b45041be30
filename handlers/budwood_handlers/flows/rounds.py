"""What is done each day and each week. These clone a repository only if there is something to do."""

import itertools
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from budwood.ledger.store import Ledger
from budwood.pipeline.drift import recheck_all
from budwood.pipeline.proposals import state_of
from budwood.reports.recheck import drift_headlines, weekly_report
from budwood_handlers.flows.checks import queue_review
from budwood_handlers.flows.closing import Settle
from budwood_handlers.flows.ours import LANDING_PREFIX, default_tip, has_ledger, our_open_pulls, read_ledger, write_on
from budwood_handlers.flows.recheck import Recheck, is_owed
from budwood_handlers.github.checks import find_check
from budwood_handlers.github.issues import find_issue, raise_issue, settle_issue
from budwood_handlers.github.pulls import PullState, open_pulls
from budwood_handlers.jobs.paid import open_environment
from budwood_handlers.jobs.tasks import Context, Task, every

_ISSUE = "decay"
_RECENT = timedelta(days=35)
_MOST_CHECKS_A_DAY = 30


@every("day")
class CatchUp(Task):
    """Make up for events that never came, and try again the rechecks and merges that had to wait."""

    kind = "catch-up"

    def perform(self, context: Context) -> None:
        is_in_use = has_ledger(context)
        for pull in itertools.islice(_unchecked(context), _MOST_CHECKS_A_DAY):
            # Installing budwood must not by itself pay to measure the pull requests that were already open.
            queue_review(context, pull, may_pay=is_in_use)
        if not is_in_use:
            return
        ledger = read_ledger(context)
        for branch in _unsettled_branches(context, ledger):
            found = context.github.find_pull(branch)
            if found and found.state == "closed" and context.github.is_ours(found.user):
                context.jobs.enqueue(Settle(repo=self.repo, thread=found.number), [found.number, context.run_id])
        for run in ledger.runs:
            merge = ledger.event(run.id, "merged")
            if run.branch and merge and merge.pull and is_owed(ledger, run):
                task = Recheck(repo=self.repo, thread=merge.pull, cause="retry")
                context.jobs.enqueue(task, [merge.pull, context.run_id])
        for pull in our_open_pulls(context):
            queue_review(context, pull, may_pay=False)


def _unchecked(context: Context) -> Iterator[PullState]:
    """GitHub starts no workflow for a pull request that conflicts, and none for a newcomer's until that is approved."""
    for pull in open_pulls(context.github):
        if datetime.now(UTC) - pull.updated_at < _RECENT:
            check = find_check(context.github, pull.head.sha)
            if check is None or check.is_abandoned:
                yield pull


def _unsettled_branches(context: Context, ledger: Ledger) -> list[str]:
    """Give the branches whose pull requests may have been closed without the ledger's hearing of it."""
    landings = {branch: write_on(ledger, branch) for branch in context.repository.branches(LANDING_PREFIX)}
    latest = {run.branch: run for run in ledger.runs if run.branch} | landings
    return [branch for branch, run in latest.items() if run and not _is_settled(ledger, run.id)]


def _is_settled(ledger: Ledger, run: str) -> bool:
    if merge := ledger.event(run, "merged"):
        # A merge that only git's history tells of has had no recheck.
        return merge.pull is not None or datetime.now(UTC) - merge.time > _RECENT
    return any(ledger.event(run, kind) for kind in ("declined", "replaced"))


@every("week")
class Weekly(Task):
    kind = "weekly"

    def perform(self, context: Context) -> None:
        if has_ledger(context) and context.settings.weekly_recheck:
            ledger = read_ledger(context)
            if any(run.branch and state_of(ledger, run) == "merged" for run in ledger.runs):
                context.jobs.enqueue(FindDecay(repo=self.repo), context.run_id)


class FindDecay(Task):
    kind = "decay"
    paid = True

    def perform(self, context: Context) -> None:
        with open_environment(context) as environment:
            run = recheck_all(environment, default_tip(context))
        if run.verdict == "regressed":
            # Whoever closed the issue has accepted the decay that it names.
            known = find_issue(context.github, _ISSUE)
            if not (known and known.state == "closed" and all(line in known.body for line in drift_headlines(run))):
                raise_issue(context.github, _ISSUE, "A merged gain has drifted", weekly_report(run))
        elif run.results and run.verdict != "errored":
            settle_issue(context.github, _ISSUE, weekly_report(run))
