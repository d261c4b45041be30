"""One open proposal for each aim: where a search's result is to go, and putting it there."""

import dataclasses
from datetime import UTC, datetime

from budwood.base.errors import InputError
from budwood.base.markdown import code, paragraphs
from budwood.base.values import Value
from budwood.ledger.record import Event, Run
from budwood.ledger.store import Ledger
from budwood.models.journal import pin
from budwood.pipeline.proposals import standing, trial_merge
from budwood.pipeline.request import EvolveRequest
from budwood.reports import run as reports
from budwood_handlers.flows.checks import queue_review
from budwood_handlers.flows.ours import default_tip, fetch_head, open_proposals, read_ledger
from budwood_handlers.github.pulls import PullState, edit_pull, read_pull, set_draft
from budwood_handlers.jobs.tasks import Context


class Target(Value):
    """The artifact's open proposal, as it was when the run began."""

    run: str = ""
    pull: int | None = None
    head: str = ""
    merges_cleanly: bool = False
    is_proven: bool = False
    others: tuple["Target", ...] = ()
    """Its open proposals that have other aims."""


def find_target(context: Context, path: str, revised: int | None) -> Target:
    """Pinned, since the run itself goes on to move that proposal's branch."""
    pinned = pin(context.journal, "target", lambda: _find(context, path, revised).model_dump_json())
    return Target.model_validate_json(pinned)


def _find(context: Context, path: str, revised: int | None) -> Target:
    ledger, found = read_ledger(context), []
    # One with no target comes first, since the search is given the cases from traces that it was measured on.
    for run, pull in sorted(open_proposals(context, ledger), key=lambda each: each[0].results[0].target is not None):
        artifact = run.results[0].artifact
        if artifact.address != path or revised not in (None, pull.number):
            continue
        now = standing(context.repository, ledger, run, default_tip(context), fetch_head(context, pull))
        if now.was_pushed_to and not (revised and now.trial):
            raise InputError(
                f"A person has pushed to #{pull.number}, the open proposal for {code(artifact.name)}. Their commit "
                f"stays, so no new search can take its place. The numbers of run {code(run.id)} predate that push.",
                f"{'Resolve its conflict, then comment' if now.trial is None else 'Comment'} `/evolve` and what to "
                f"change on #{pull.number}, to build on their commit. Or merge or close it first.",
            )
        verdict = now.measured[1].verdict if now.measured else run.verdict
        is_proven = now.trial is not None and verdict == "improved"
        found.append(
            Target(run=run.id, pull=pull.number, head=now.head, merges_cleanly=bool(now.trial), is_proven=is_proven)
        )
    if found:
        return found[0].model_copy(update={"others": tuple(found[1:])})
    if revised:
        raise InputError("This pull request was closed before the revision began.")
    return Target()


def aimed_at(context: Context, request: EvolveRequest, target: Target, is_revision: bool) -> EvolveRequest:
    if not target.run:
        return request
    repository = context.repository
    ledger = Ledger(repository)
    onto = ledger.get(target.run)
    if not is_revision:
        others = tuple(ledger.get(other.run) for other in target.others)
        proven = frozenset(each.run for each in (target, *target.others) if each.is_proven)
        return dataclasses.replace(request, onto=onto, others=others, proven=proven)
    start = target.head if target.merges_cleanly else None
    # If a person has since replaced the head, the text to start from is in the journal.
    if start and repository.find(start):
        start = trial_merge(repository, pin(context.journal, "base", lambda: default_tip(context)), start)
    over = target.head if target.head != onto.head else None
    return dataclasses.replace(request, onto=onto, issue=onto.issue, start=start, over=over, is_revision=True)


def narrowed(target: Target, rival: Run | None) -> Target:
    """Give the one open proposal that a run turned out to compete with, if any."""
    return next((each for each in (target, *target.others) if rival and each.run == rival.id), Target())


def publish(context: Context, run: Run, base: str, target: Target) -> None:
    """Give a proposal its pull request, or else put the report in the job's own comment."""
    github = context.github
    if run.branch is None:
        stands = f"#{target.pull} is left as it is." if target.pull else ""
        context.say(paragraphs(reports.report(run, on_github=True), stands))
        return
    title, body, is_draft = reports.pull_title(run), reports.pull_body(run), run.is_draft
    found = github.find_pull(run.branch)
    # The pull request that it was meant for may have been closed during the search.
    again = found is not None and found.number == target.pull
    pull = read_pull(github, github.open_pull(run.branch, base, title, body, is_draft, again).number)
    where = f"The change and its report are in #{pull.number}."
    if pull.number == target.pull:
        Ledger(context.repository).add(Event(run=target.run, kind="replaced", time=datetime.now(UTC), pull=pull.number))
        is_marked = set_draft(github, pull, is_draft)
        edit_pull(github, pull, f"Draft: {title}" if is_draft and not is_marked else title, body)
        where = f"It replaces run {code(target.run)} in #{pull.number}, whose report is brought up to date."
    elif target.pull:
        _close_replaced(context, target, read_pull(github, target.pull), pull.number)
    context.say(paragraphs(f"**{reports.headline(run, on_github=True)}**", where))
    queue_review(context, pull, context.repository.refresh(run.branch) or "")


def _close_replaced(context: Context, target: Target, old: PullState, successor: int) -> None:
    """Branch rules can keep a result off the open proposal's branch. That one then gives way, unless it has changed."""
    if (old.state, old.head.sha) != ("open", target.head):
        return
    Ledger(context.repository).add(Event(run=target.run, kind="replaced", time=datetime.now(UTC), pull=successor))
    context.github.comment(old.number, "replaced", f"**Closed, since #{successor} takes its place.**")
    context.github.call("PATCH", f"/pulls/{old.number}", {"state": "closed"})
