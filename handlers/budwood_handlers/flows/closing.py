"""Recording what became of a pull request of ours, once it is closed."""

from datetime import UTC, datetime

from budwood.base.errors import BudwoodError
from budwood.base.markdown import code, paragraphs
from budwood.ledger.record import Event, Run
from budwood.ledger.store import Ledger
from budwood_handlers.dispatch import on
from budwood_handlers.flows.checks import PullEvent
from budwood_handlers.flows.landing import record_merge
from budwood_handlers.flows.ours import proposal_in, read_ledger, reverted_in, we_opened, write_on
from budwood_handlers.flows.recheck import Recheck
from budwood_handlers.github.api import RefusedError
from budwood_handlers.github.pulls import PullState, read_pull
from budwood_handlers.jobs.tasks import Context, Task


@on("pull_request", "closed")
def hear_closed(event: PullEvent, context: Context) -> None:
    if context.github.is_ours(event.pull_request.user):
        context.jobs.enqueue(Settle(repo=context.repo, thread=event.pull_request.number), context.run_id)


class Settle(Task):
    kind = "settle"

    thread: int

    def perform(self, context: Context) -> None:
        pull = read_pull(context.github, self.thread)
        if pull.state == "open" or (pull.landed and pull.base.ref != context.github.details.default_branch):
            return
        ledger = read_ledger(context)
        proposal = proposal_in(context, ledger, pull)
        if proposal and pull.landed:
            record_merge(context, ledger, proposal, pull)
            context.jobs.enqueue(Recheck(repo=self.repo, thread=self.thread, cause="merge"), [self.thread, "merge"])
        elif proposal and not ledger.event(proposal.id, "replaced"):
            ledger.add(Event(run=proposal.id, kind="declined", time=datetime.now(UTC), pull=pull.number))
        elif pull.landed and (reverted := reverted_in(context, ledger, pull)):
            _record_revert(context, ledger, reverted, pull)
        elif pull.landed and we_opened(context, pull) and (write := write_on(ledger, pull.head.ref)):
            record_merge(context, ledger, write, pull)

    def fail(self, context: Context, error: BudwoodError) -> None:
        context.say(f"**The ledger does not know that this was closed.** {error}")


def _record_revert(context: Context, ledger: Ledger, proposal: Run, pull: PullState) -> None:
    assert pull.landed and pull.merged_at
    ledger.add(Event(run=proposal.id, kind="reverted", time=pull.merged_at, commit=pull.landed, pull=pull.number))
    if proposal.issue is None:
        return
    has_grounds = any(run.about == proposal.id and run.grounds for run in ledger.runs)
    text = paragraphs(
        f"**Reopened: the edit to {code(proposal.results[0].artifact.name)} was reverted in #{pull.number}.** "
        f"It will not be proposed again.{' Any cases that it broke guide the next search.' if has_grounds else ''}",
        "**Next:** to look for another edit, comment `/evolve`.",
    )
    github, key = context.github, f"reverted {proposal.id}"
    try:
        # The comment comes last, so that a repeat does not reopen what a person has closed again.
        if github.find_comment(proposal.issue, key) is None:
            github.call("PATCH", f"/issues/{proposal.issue}", {"state": "open"})
            github.comment(proposal.issue, key, text)
    except RefusedError as error:
        if error.status not in (404, 410):  # The issue was deleted.
            raise
