"""The check and the comment on every pull request. Both follow from its present state, whatever event led here."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from budwood.base.errors import BudwoodError, InputError
from budwood.base.values import Value
from budwood.ledger.record import Run
from budwood.ledger.store import Ledger
from budwood.models.journal import pin
from budwood.pipeline.cap import cap_of
from budwood.pipeline.compare import compare
from budwood_handlers.dispatch import on
from budwood_handlers.flows import outcomes
from budwood_handlers.flows.change import Change, read_change
from budwood_handlers.flows.merging import merge_unattended
from budwood_handlers.flows.ours import default_tip, our_open_pulls, read_ledger, we_opened
from budwood_handlers.flows.outcomes import Outcome, tell, tell_check, tell_comment
from budwood_handlers.flows.revert import advance_revert
from budwood_handlers.github.checks import find_check
from budwood_handlers.github.events import Event, Pull
from budwood_handlers.github.pulls import PullState, open_pulls, read_pull
from budwood_handlers.jobs.paid import open_environment
from budwood_handlers.jobs.tasks import Context, Task
from budwood_handlers.slash import Request


class PullEvent(Event):
    action: str
    pull_request: Pull
    changes: dict[str, Any] = {}


class _Stance(Value):
    state: str


class ApprovalEvent(Event):
    review: _Stance
    pull_request: Pull


class PushEvent(Event):
    ref: str


class _Checked(Value):
    head_sha: str


class RerunEvent(Event):
    check_run: _Checked | None = None
    check_suite: _Checked | None = None


@on("pull_request", "opened", "reopened", "synchronize", "edited", "ready_for_review")
def hear_pull(event: PullEvent, context: Context) -> None:
    pull = event.pull_request
    # The job that opens or moves a pull request of ours sees to its check, once the ledger has its record.
    if context.github.is_ours(event.sender) or (event.action == "edited" and "base" not in event.changes):
        return
    if event.action != "ready_for_review" or context.github.is_ours(pull.user):
        queue_review(context, pull)


@on("pull_request_review", "submitted", "dismissed")
def hear_approval(event: ApprovalEvent, context: Context) -> None:
    """It may be all that a merge of ours was waiting for."""
    if context.github.is_ours(event.pull_request.user) and event.review.state.lower() in ("approved", "dismissed"):
        queue_review(context, event.pull_request, may_pay=False)


@on("check_run", "rerequested")
@on("check_suite", "rerequested")
def hear_rerun(event: RerunEvent, context: Context) -> None:
    checked = event.check_run or event.check_suite
    for pull in open_pulls(context.github):
        if checked and pull.head.sha == checked.head_sha:
            queue_review(context, pull, afresh=True)


@on("push")
def hear_push(event: PushEvent, context: Context) -> None:
    if event.ref == context.github.details.default_ref:
        for pull in our_open_pulls(context):
            queue_review(context, pull)


def queue_review(context: Context, pull: Pull, head: str = "", *, may_pay: bool = True, afresh: bool = False) -> None:
    task = Review(repo=context.repo, thread=pull.number, head=head or pull.head.sha, may_pay=may_pay, afresh=afresh)
    context.jobs.enqueue(task, [context.run_id, pull.number])


def ask_to_measure(request: Request, context: Context) -> None:
    pull = read_pull(context.github, request.thread)
    if pull.state != "open":
        raise InputError("This pull request is closed.")
    head = pin(context.journal, "head", lambda: _head_when_asked(context, pull, request))
    task = Measure(repo=request.repo, thread=pull.number, asked_in=request.comment, head=head, afresh=True)
    if pull.head.sha == head:
        task.begin(context, read_change(context, read_ledger(context), pull, default_tip(context)))


def _head_when_asked(context: Context, pull: PullState, request: Request) -> str:
    """A delivery can be late, and a maintainer vouches only for what was there to read."""
    pushed = pull.head.repo.pushed_at if pull.is_from_fork and pull.head.repo else None
    if pushed and request.comment:
        asked = datetime.fromisoformat(context.github.call("GET", f"/issues/comments/{request.comment}")["created_at"])
        if pushed > asked:
            raise InputError("The fork was pushed to after that comment.", "Read the push, then comment again.")
    return pull.head.sha


class _OnHead(Task):
    thread: int
    head: str
    afresh: bool = False
    """Whether to measure again what the ledger already has."""

    def current(self, context: Context) -> PullState | None:
        """Give the pull request, unless it has been closed or pushed to."""
        pull = read_pull(context.github, self.thread)
        return pull if (pull.state, pull.head.sha) == ("open", self.head) else None

    def conclude(self, context: Context, outcome: Outcome, is_proposal: bool = False) -> None:
        if pull := self.current(context):
            tell(context, pull, outcome, is_proposal)
        else:
            tell_check(context, self.head, outcome)

    def fail(self, context: Context, error: BudwoodError) -> None:
        self.conclude(context, outcomes.stopped(error))


class Review(_OnHead):
    """Say what can be said for nothing, and queue a measurement if one is needed and allowed."""

    kind = "review"

    may_pay: bool = True

    def perform(self, context: Context) -> None:
        pull = read_pull(context.github, self.thread)
        # GitHub may still show the head from before our own push, and no later event will bring us back.
        if pull.head.sha != self.head and we_opened(context, pull):
            tip = context.repository.find(f"refs/heads/{pull.head.ref}")
            pull = pull.model_copy(update={"head": pull.head.model_copy(update={"sha": tip or pull.head.sha})})
        if (pull.state, pull.head.sha) != ("open", self.head):
            return
        ledger = read_ledger(context)
        if not advance_revert(context, ledger, pull):
            self._review(context, read_change(context, ledger, pull, default_tip(context)))

    def _review(self, context: Context, change: Change) -> None:
        pull, github = change.pull, context.github
        is_trusted = bool(change.own or we_opened(context, pull) or _is_by_a_writer(context, pull))
        if outcome := _without_measuring(change):
            # Two pull requests can share a commit, and so its check. One to a side branch must not wipe a result.
            if pull.base.ref == github.details.default_branch or not _is_taken(context, pull):
                tell(context, pull, outcome, bool(change.own))
        elif change.measured and not (self.afresh and is_trusted and _is_worth_repeating(change)):
            outcome = outcomes.measured(change, change.measured)
            tell_check(context, self.head, outcome)  # Branch rules may ask for it before a merge.
            ending = merge_unattended(context, change, outcome.ending)
            tell_comment(context, pull, replace(outcome, ending=ending), bool(change.own))
        elif not is_trusted:
            if not _is_taken(context, pull):
                tell(context, pull, outcomes.awaiting_a_maintainer(change))
        elif self.may_pay:
            Measure(repo=self.repo, thread=self.thread, head=self.head, afresh=self.afresh).begin(context, change)


class Measure(_OnHead):
    kind = "measure"
    paid = True

    def begin(self, context: Context, change: Change) -> None:
        """Each job that says "under way" queues a measurement of its own, so that none can say so after the last."""
        if outcome := _without_measuring(change):
            tell(context, change.pull, outcome, bool(change.own))
            if self.asked_in:
                context.say(f"**{outcome.headline}** Nothing was spent.")
            return
        if "told" not in context.journal.entries():
            cap = cap_of(context.operator, context.settings)
            tell(context, change.pull, outcomes.under_way(change, cap), bool(change.own))
            context.journal.write("told", "")
        context.jobs.enqueue(self, context.run_id)

    def perform(self, context: Context) -> None:
        pull = self.current(context)
        if pull is None:
            if (check := find_check(context.github, self.head)) and not check.conclusion:
                tell_check(context, self.head, Outcome("neutral", "**Not measured: it was closed or pushed to.**"))
            return
        base, ledger = pin(context.journal, "base", lambda: default_tip(context)), read_ledger(context)
        change = read_change(context, ledger, pull, base)
        outcome = _without_measuring(change) or self._measure(context, ledger, change, base)
        self.conclude(context, outcome, bool(change.own))
        # Where earlier numbers stand, a review would write them again and hide why this run failed.
        if change.own and (outcome.run_id == context.run_id or not self.afresh):
            queue_review(context, pull, may_pay=False)

    def fail(self, context: Context, error: BudwoodError) -> None:
        outcome, pull = outcomes.stopped(error), read_pull(context.github, self.thread)
        try:
            change = read_change(context, read_ledger(context), pull, default_tip(context))
        except InputError:
            change = None
        if change is None or pull.head.sha != self.head:
            self.conclude(context, outcome)
        else:
            self.conclude(context, outcomes.or_earlier(change, outcome), bool(change.own))

    def _measure(self, context: Context, ledger: Ledger, change: Change, base: str) -> Outcome:
        def keep_a_regression(cancelled: Run) -> None:
            if any(result.verdict == "regressed" for result in cancelled.results):
                ledger.add(cancelled)

        assert change.trial
        run = ledger.find(context.run_id) or (None if self.afresh else change.measured)
        if run is None:
            with open_environment(context) as environment:
                if change.pull.is_from_fork and not environment.sandbox.engine:
                    # A child process could read the keys of its parent.
                    environment = replace(environment, sandbox=replace(environment.sandbox, runs_untrusted_code=False))
                proposal = change.own.proposal if change.own else None
                run = compare(replace(environment, rescue=keep_a_regression), base, change.trial, proposal)
            ledger.add(run)
        return outcomes.measured(change, run)


def _without_measuring(change: Change) -> Outcome | None:
    if change.broken_settings:
        return outcomes.broken_settings(change, *change.broken_settings)
    if change.trial is None and (change.touches_artifacts or change.own):
        return outcomes.conflicting(change)
    return None if change.touches_artifacts else outcomes.nothing_to_measure(change)


def _is_by_a_writer(context: Context, pull: PullState) -> bool:
    return not pull.is_from_fork and pull.user is not None and context.github.can_write(pull.user.login)


def _is_worth_repeating(change: Change) -> bool:
    return change.own is None or (change.measured is not None and change.measured.verdict == "errored")


def _is_taken(context: Context, pull: PullState) -> bool:
    """Tell whether the head has been measured, or is being."""
    check = find_check(context.github, pull.head.sha)
    return check is not None and not check.is_abandoned and bool(check.external_id or not check.conclusion)
