"""Measuring a proposal again once it has merged: at once, later if that fails, and when CI or traces cast doubt."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from budwood.base.errors import BudwoodError
from budwood.base.markdown import paragraphs
from budwood.ledger.record import Run
from budwood.ledger.store import Ledger
from budwood.pipeline.recheck import recheck
from budwood.reports.recheck import recheck_report
from budwood_handlers.flows.landing import record_merge
from budwood_handlers.flows.ours import proposal_in, read_ledger
from budwood_handlers.flows.revert import RECHECK_COMMENT, Revert
from budwood_handlers.github.pulls import read_pull
from budwood_handlers.jobs.paid import open_environment
from budwood_handlers.jobs.tasks import Context, Task

_MOST_TRIES = 5
_TRIED_FOR = timedelta(days=35)
"""Long enough for a month's budget to be renewed."""
_DOUBTS = {
    "ci": "The repository's CI failed on the merge commit, which started this recheck.",
    "field": "The skill has done worse in agents' traces since the merge, which started this recheck.",
}
_NO_GROUNDS = "That alone reverts nothing. To revert the change anyway, comment `/evolve revert`."


class Recheck(Task):
    kind = "recheck"
    paid = True

    thread: int
    cause: Literal["merge", "ci", "field", "retry"]

    def perform(self, context: Context) -> None:
        pull, ledger = read_pull(context.github, self.thread), read_ledger(context)
        proposal = proposal_in(context, ledger, pull)
        if proposal is None or ledger.event(proposal.id, "reverted"):
            return
        merge = record_merge(context, ledger, proposal, pull)
        run = ledger.find(context.run_id) or next((run for run in _rechecks(ledger, proposal) if run.grounds), None)
        if run is None:
            if self.cause not in _DOUBTS and not is_owed(ledger, proposal):
                return
            with open_environment(context) as environment:
                run = recheck(environment, proposal, merge)
        if run.grounds:
            context.jobs.enqueue(Revert(repo=self.repo, thread=self.thread, recheck=run.id), run.id)
            return
        doubt = f"{_DOUBTS[self.cause]} {_NO_GROUNDS}" if self.cause in _DOUBTS else ""
        later = _next_attempt(is_owed(read_ledger(context), proposal)) if run.verdict == "errored" else ""
        ending = paragraphs(doubt, later)
        context.github.comment(self.thread, RECHECK_COMMENT, paragraphs(recheck_report(run, ending), ending))

    def fail(self, context: Context, error: BudwoodError) -> None:
        ledger = read_ledger(context)
        proposal = proposal_in(context, ledger, read_pull(context.github, self.thread))
        earlier = _rechecks(ledger, proposal) if proposal else []
        text = paragraphs(
            recheck_report(earlier[-1]) if earlier else "",
            f"**Kept, but not rechecked{' again' if earlier else ''}: the change could not be measured.** {error}",
            _DOUBTS.get(self.cause, ""),
            _next_attempt(proposal is not None and is_owed(ledger, proposal)),
        )
        context.github.comment(self.thread, RECHECK_COMMENT, text)


def is_owed(ledger: Ledger, proposal: Run) -> bool:
    """Tell whether a merged proposal still lacks a recheck that could measure it, and it is not too late."""
    merge, tries = ledger.event(proposal.id, "merged"), _rechecks(ledger, proposal)
    if merge is None or ledger.event(proposal.id, "reverted") or any(run.grounds for run in tries):
        return False
    is_unmeasured = not tries or tries[-1].verdict == "errored"
    return is_unmeasured and len(tries) < _MOST_TRIES and datetime.now(UTC) - merge.time < _TRIED_FOR


def _rechecks(ledger: Ledger, proposal: Run) -> list[Run]:
    return [run for run in ledger.runs if run.about == proposal.id]


def _next_attempt(is_coming: bool) -> str:
    then = "The recheck is tried again within a day." if is_coming else "To try again, run `budwood recheck RUN`."
    return f"Nothing was reverted. {then}"
