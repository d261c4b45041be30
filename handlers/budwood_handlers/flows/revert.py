"""Taking a merged proposal back: the pull request, its merge, and the issue that is opened when it cannot be made."""

from budwood.base.errors import BudwoodError, InputError
from budwood.base.markdown import code, details, fenced, paragraphs
from budwood.ledger.record import Event, Run
from budwood.ledger.store import Ledger
from budwood.pipeline.kind import kind_of
from budwood.pipeline.recheck import merge_of, revert_branch, revert_commit
from budwood.reports.recheck import recheck_report
from budwood.repository.git import ConflictError, RemoteError
from budwood_handlers.flows.landing import landed_alone, record_merge
from budwood_handlers.flows.merging import held_back
from budwood_handlers.flows.ours import default_tip, fetch_head, proposal_in, read_ledger, reverted_in
from budwood_handlers.flows.outcomes import Outcome, tell_check, tell_comment
from budwood_handlers.github.checks import other_checks
from budwood_handlers.github.issues import raise_issue
from budwood_handlers.github.merging import merge_pull
from budwood_handlers.github.pulls import PullState, read_pull
from budwood_handlers.jobs.tasks import Context, Task
from budwood_handlers.slash import Request, command

RECHECK_COMMENT = "recheck"


@command("evolve revert", "Revert a merged change. On its own pull request, no run is needed", "[RUN]")
def ask_to_revert(request: Request, context: Context) -> None:
    ledger = read_ledger(context)
    wanted = request.command.word
    proposal = ledger.get(wanted) if wanted else _merged_here(context, ledger, request.thread)
    if "asked" not in context.journal.entries():
        merge_of(ledger, proposal)
        context.journal.write("asked", "")
    why = f"{code(request.by)} asked for this in #{request.thread}."
    context.say(take_back(context, ledger, proposal, why, is_asked_for=True))


def _merged_here(context: Context, ledger: Ledger, thread: int) -> Run:
    pull = read_pull(context.github, thread) if context.github.issue(thread).is_pull else None
    proposal = proposal_in(context, ledger, pull) if pull else None
    if pull is None or proposal is None or not pull.landed:
        raise InputError(
            "This is not a merged proposal of budwood's, and budwood reverts nothing else.",
            "Comment `/evolve revert` on that pull request, or `/evolve revert RUN` anywhere.",
        )
    record_merge(context, ledger, proposal, pull)
    return proposal


class Revert(Task):
    """Act on a recheck that has grounds. It is a job of its own, so that it starts from the branch as it is now."""

    kind = "revert"

    thread: int
    recheck: str

    def perform(self, context: Context) -> None:
        ledger = read_ledger(context)
        run = ledger.get(self.recheck)
        self._say(context, run, take_back(context, ledger, ledger.get(run.about), recheck_report(run)))

    def fail(self, context: Context, error: BudwoodError) -> None:
        self._say(context, read_ledger(context).get(self.recheck), f"**Not reverted.** {error}")

    def _say(self, context: Context, run: Run, ending: str) -> None:
        context.github.comment(self.thread, RECHECK_COMMENT, paragraphs(recheck_report(run, ending), ending))


def take_back(context: Context, ledger: Ledger, proposal: Run, why: str, is_asked_for: bool = False) -> str:
    """Open the revert and merge it if that is allowed. Say where it is."""
    github, branch = context.github, revert_branch(proposal)
    found = github.find_pull(branch)
    if ledger.event(proposal.id, "reverted"):
        return f"**Reverted{f' in #{found.number}' if found else ''}.**"
    if found and found.state == "closed" and not is_asked_for:
        return f"**Not reverted: #{found.number} was closed.** To open it afresh, comment `/evolve revert`."
    if found is None or found.state == "closed":
        merge = merge_of(ledger, proposal)
        try:
            _push(context, proposal, merge)
        except ConflictError as conflict:
            number = _report_conflict(context, proposal, merge, conflict, why)
            return f"**Not reverted: later edits touch the same lines.** Nothing was changed. See #{number}."
        body = paragraphs(
            f"**This reverts {_named(proposal, merge)}.** Later edits, and any cases that it added, stay. "
            "Once this merges, the edit is not proposed again.",
            why,
        )
        title = f"Revert the edit to {code(proposal.results[0].artifact.name, 80)}"
        found = github.open_pull(branch, github.details.default_branch, title, body, again=True)
    advance_revert(context, ledger, read_pull(github, found.number))
    return f"**The revert is #{found.number}.**"


def advance_revert(context: Context, ledger: Ledger, pull: PullState) -> bool:
    """Pass and merge a revert of ours, or say why it waits. Give False for any other pull request."""
    proposal = reverted_in(context, ledger, pull)
    merge = ledger.event(proposal.id, "merged") if proposal else None
    if proposal is None or merge is None or not _is_untouched(context, proposal, merge, fetch_head(context, pull)):
        return False
    check = Outcome("neutral", f"**Not measured: this only reverts the edit of run {code(proposal.id)}.**")
    tell_check(context, pull.head.sha, check)
    tell_comment(context, pull, Outcome("neutral", _merge(context, ledger, proposal, merge, pull)))
    return True


def _merge(context: Context, ledger: Ledger, proposal: Run, merge: Event, pull: PullState) -> str:
    try:
        reason = "`revert` is set to `open`." if context.settings.revert == "open" else ""
    except InputError as error:
        reason = f"the settings cannot be read. {error.message}"
    is_our_idea = any(run.about == proposal.id and run.grounds for run in ledger.runs)
    if is_our_idea and not kind_of(proposal.results[0].artifact.kind).may_merge_itself:
        reason = "it changes code."
    if not landed_alone(context.repository, proposal, merge):
        reason = "a person's commits were merged with budwood's. Their edits to the same files would be reverted too."
    if not reason and (objection := held_back(context, pull)):
        reason = f"{objection}."
    if not reason:
        attempt = merge_pull(context.github, pull.number, pull.head.sha)
        if attempt.state != "refused":
            done = "Merged" if attempt.state == "merged" else "Sent to the merge queue"
            return f"**{done} by budwood**, since `revert` is set to `merge`."
        refusal = attempt.reason
        reason = f"GitHub refused to merge it: {code(refusal, 300)}"
        if "check" in refusal.lower() and False not in other_checks(context.github, pull.head.sha).values():
            return f"**Left open until its required checks pass.** budwood then merges it. {code(refusal, 300)}"
    return paragraphs(f"**Left open for a person:** {reason}", "**Next:** merge to revert, or close to keep the edit.")


def _push(context: Context, proposal: Run, merge: Event) -> None:
    """Put the revert on its branch. One that a person has pushed to stays as it is."""
    repository, branch = context.repository, revert_branch(proposal)
    commit = revert_commit(repository, proposal, merge, default_tip(context))
    tip = repository.find(f"refs/heads/{branch}")
    if tip and not (repository.changed_paths(tip, commit) and _is_untouched(context, proposal, merge, tip)):
        return
    if not repository.move_branch(branch, repository.stack(commit, tip) if tip else commit, tip):
        raise RemoteError(f"The branch {code(branch)} has just moved.", "Try again.")


def _is_untouched(context: Context, proposal: Run, merge: Event, head: str) -> bool:
    """Tell whether a branch holds the revert and nothing else, by making the revert again."""
    repository = context.repository
    fork = repository.merge_base(default_tip(context), head)
    if fork is None:
        return False
    try:
        return not repository.changed_paths(head, revert_commit(repository, proposal, merge, fork))
    except (ConflictError, InputError):
        return False


def _report_conflict(context: Context, proposal: Run, merge: Event, conflict: ConflictError, why: str) -> int:
    result = proposal.results[0]
    assert result.edit
    text = paragraphs(
        f"**budwood could not revert {_named(proposal, merge)}.** {conflict.message} Nothing was changed.",
        details("The edit", fenced(result.edit.diff, "diff")),
        "**Next:** take the edit out by hand, or close this issue to keep it.",
        why,
    )
    title = f"Revert the edit to {code(result.artifact.name, 80)} by hand"
    return raise_issue(context.github, f"revert {proposal.id}", title, text)


def _named(proposal: Run, merge: Event) -> str:
    where = f"#{merge.pull}" if merge.pull else code(merge.commit[:7])
    return f"the edit to {code(proposal.results[0].artifact.name)} from {where} (run {code(proposal.id)})"
