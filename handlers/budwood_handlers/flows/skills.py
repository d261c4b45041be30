"""`/skills pending`, `diff`, `approve` and `reject`."""

from datetime import UTC, datetime

from budwood.base.errors import InputError
from budwood.base.markdown import code, fenced, paragraphs
from budwood.features.writes.review import choose_waiting, write_place, write_row
from budwood.features.writes.run import Trial
from budwood.ledger.record import Event, Run
from budwood.ledger.store import Ledger
from budwood.models.journal import pin
from budwood.pipeline.proposals import require_approvable, standing
from budwood.reports.history import pending_row, pending_table
from budwood_handlers.flows import outcomes, writes
from budwood_handlers.flows.change import read_change
from budwood_handlers.flows.ours import default_tip, fetch_head, open_proposals, proposal_in, read_ledger
from budwood_handlers.github.merging import merge_pull
from budwood_handlers.github.pulls import PullState, read_pull, set_draft
from budwood_handlers.jobs.tasks import Context
from budwood_handlers.slash import Request, command

_WHICH = "[RUN\\|NAME]"
_DIFF_CHARACTERS = 14_000
"""At four bytes each, this still fits in a comment with its fence closed."""


@command("skills pending", "List the open proposals and staged writes")
def list_pending(request: Request, context: Context) -> None:
    ledger, base = read_ledger(context), default_tip(context)
    found = open_proposals(context, ledger)
    rows = [
        pending_row(standing(context.repository, ledger, run, base, fetch_head(context, pull))) for run, pull in found
    ]
    staged = writes.waiting(context, ledger)
    places = [*(f"#{pull.number}" for _, pull in found), *map(write_place, staged)]
    context.say(pending_table([*rows, *map(write_row, staged)], places))


@command("skills diff", "Show all that a proposal changes", _WHICH)
def show_diff(request: Request, context: Context) -> None:
    ledger = read_ledger(context)
    if write := _chosen_write(context, ledger, request):
        writes.show_diff(context, ledger, write, _DIFF_CHARACTERS)
        return
    run, pull = _chosen(context, ledger, request)
    diff = context.repository.diff(default_tip(context), fetch_head(context, pull))
    rest = f"That is only its beginning. #{pull.number} has it all." if len(diff) > _DIFF_CHARACTERS else ""
    lead = f"**What proposal {code(run.id)} (#{pull.number}) changes:**"
    context.say(paragraphs(lead, fenced(diff, "diff", _DIFF_CHARACTERS), rest))


@command("skills approve", "Merge a proposal, if its numbers still apply", _WHICH)
def approve(request: Request, context: Context) -> None:
    ledger = read_ledger(context)
    if write := _chosen_write(context, ledger, request):
        writes.approve(context, ledger, write)
        return
    run, pull = _chosen(context, ledger, request)
    if not pull.landed:
        change = read_change(context, ledger, pull, default_tip(context))
        assert change.own
        if change.broken_settings:
            raise change.broken_settings[1]
        require_approvable(change.own, "/evolve measure")
        if change.measured is None or outcomes.measured(change, change.measured).conclusion == "failure":
            raise InputError(f"#{pull.number} also changes another skill, which has not passed its check.")
        set_draft(context.github, pull, False)
        merge = merge_pull(context.github, pull.number, pull.head.sha, is_asked_for=True)
        if merge.state == "queued":
            context.say(f"**Sent #{pull.number} to the merge queue.** It is rechecked once it has merged.")
            return
        if merge.state == "refused":
            set_draft(context.github, read_pull(context.github, pull.number), pull.draft)
            reason = code(merge.reason, 300)
            raise InputError(f"GitHub refused to merge #{pull.number}: {reason}", "Meet that rule first.")
    context.say(f"**Merged #{pull.number}.** It is rechecked next. To revert it, comment `/evolve revert {run.id}`.")


@command("skills reject", "Close a proposal. The same edit is not proposed again", _WHICH)
def reject(request: Request, context: Context) -> None:
    ledger = read_ledger(context)
    if write := _chosen_write(context, ledger, request):
        writes.reject(context, ledger, write)
        return
    run, pull = _chosen(context, ledger, request)
    if pull.landed:
        raise InputError(f"#{pull.number} has been merged.", f"To revert it, comment `/evolve revert {run.id}`.")
    context.github.call("PATCH", f"/pulls/{pull.number}", {"state": "closed"})
    ledger.add(Event(run=run.id, kind="declined", time=datetime.now(UTC), pull=pull.number))
    context.say(f"**Declined {code(run.id)}, and closed #{pull.number}.** That edit will not be proposed again.")


def _chosen_write(context: Context, ledger: Ledger, request: Request) -> str | None:
    """Give its run's id, if the request is about a staged write."""
    choice = _choice(context, ledger, request)
    return None if choice.isdigit() else choice


def _chosen(context: Context, ledger: Ledger, request: Request) -> tuple[Run, PullState]:
    pull = read_pull(context.github, int(_choice(context, ledger, request)))
    run = proposal_in(context, ledger, pull)
    assert run
    return run, pull


def _choice(context: Context, ledger: Ledger, request: Request) -> str:
    """The choice is pinned: begun again, a command must not go on to the proposal that is left."""
    return pin(context.journal, "pull", lambda: str(_choose(context, ledger, request)))


def _choose(context: Context, ledger: Ledger, request: Request) -> int | str:
    found = open_proposals(context, ledger)
    numbers = {run.id: pull.number for run, pull in found}
    wanted = request.command.word
    if not wanted and context.github.issue(request.thread).is_pull:
        if request.thread not in numbers.values():
            raise InputError("This is not an open proposal of budwood's.", "Name one from `/skills pending`.")
        return request.thread
    chosen = choose_waiting([run for run, _ in found], writes.waiting(context, ledger), wanted)
    return chosen.run.id if isinstance(chosen, Trial) else numbers[chosen.id]
