"""Putting a proposal's commit on a branch."""

import functools
import re
from collections.abc import Callable

from budwood.artifacts.model import Version
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.catalog.catalog import Catalog
from budwood.ledger.record import Run
from budwood.pipeline.context import RunContext
from budwood.pipeline.request import EvolveRequest
from budwood.repository.git import RefusedPushError


def place(context: RunContext, run: Run, request: EvolveRequest, start: Version | None) -> Run:
    """Put a proposal's commit on a branch. One that may not take an open proposal's place gets none, and a note."""
    assert run.head
    onto, result = request.rival_of(run), run.results[0]
    if onto and onto.branch and context.repository.refresh(onto.branch):
        if onto.id in request.proven and result.verdict != "improved":
            reason = "An unproven edit does not replace a proposal whose gain is proven."
        elif start and result.hashes and result.hashes[1] == start.hash:
            reason = "The search found no revision that is better than the text it started from."
        else:
            try:
                return _revise(context, run, onto, request.over)
            except RefusedPushError:
                note = "The branch rules refused a commit on the open proposal, so this one has a branch of its own."
                return on_new_branch(context, _noted(run, note))
        return _noted(run, reason)
    return on_new_branch(context, run)


def on_new_branch(context: RunContext, run: Run) -> Run:
    assert run.head
    branch = f"budwood/{slug(run.results[0].artifact.name)}-{run.id}"
    head = _move(context, run, branch, None, functools.partial(context.repository.stack, run.head))
    if head is None:
        raise InputError(f"The branch {code(branch)} could not be made.", "Rename any branch that is named `budwood`.")
    return run.model_copy(update={"branch": branch, "head": head})


def _revise(context: RunContext, run: Run, onto: Run, persons_head: str | None) -> Run:
    """Add to the open proposal's branch. Nothing on it is replaced, since branch rules may forbid that."""
    assert run.head and onto.head and onto.branch
    repository = context.repository
    if persons_head:
        if _move(context, run, onto.branch, persons_head, functools.partial(_over, context, run)):
            return run.model_copy(update={"branch": onto.branch})
    elif repository.find(onto.head):
        head = _move(context, run, onto.branch, onto.head, functools.partial(repository.stack, run.head))
        if head:
            return run.model_copy(update={"branch": onto.branch, "head": head})
    return _noted(run, "A person has pushed to the open proposal. Their commit stays; these numbers predate that push.")


def _move(context: RunContext, run: Run, branch: str, expected: str | None, after: Callable[[str], str]) -> str | None:
    """Move a branch from `expected`, or from this run's own earlier commit. `after` puts the change on a commit.

    A run that starts again on a new release cannot use its journal's jobs, and may find another edit than it pushed.
    """
    assert run.head
    repository = context.repository
    if head := repository.move_branch(branch, after(expected) if expected else run.head, expected):
        return head
    tip = repository.refresh(branch)
    # The message contains the run's id.
    if tip and repository.messages(tip, 1)[0].strip() == repository.messages(run.head, 1)[0].strip():
        return repository.move_branch(branch, after(tip), tip)
    return None


def _noted(run: Run, note: str) -> Run:
    return run.model_copy(update={"notes": (*run.notes, note)})


def _over(context: RunContext, run: Run, head: str) -> str:
    """Give a commit that puts the run's files on top of a person's."""
    assert run.head
    repository, tree = context.repository, context.repository.tree(run.head)
    version = Catalog(tree).find(run.results[0].artifact.address).usable_version()
    paths = {*version.files, *repository.changed_paths(run.base, run.head)}
    return repository.commit(head, {p: tree.read(p) for p in paths}, repository.messages(run.head, 1)[0], context.time)


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:64] or "skill"
