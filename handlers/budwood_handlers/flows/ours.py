"""Which pull requests are budwood's own. Anyone can name a branch, so its author and the ledger both have to say so."""

import re

from budwood.ledger.record import Run
from budwood.ledger.store import BRANCH, Ledger
from budwood.pipeline.recheck import revert_branch
from budwood_handlers.github.api import RefusedError, UnavailableError
from budwood_handlers.github.pulls import PullState, open_pulls
from budwood_handlers.jobs.tasks import Context

LANDING_PREFIX = "budwood/land-"
_LANDING = re.compile(rf"{LANDING_PREFIX}(r-[0-9a-f]{{8}})-r-[0-9a-f]{{8}}")


def default_tip(context: Context) -> str:
    return context.repository.resolve(context.github.details.default_ref)


def read_ledger(context: Context) -> Ledger:
    return Ledger(context.repository).follow(default_tip(context))


def has_ledger(context: Context) -> bool:
    """Ask without cloning."""
    try:
        context.github.call("GET", f"/git/ref/heads/{BRANCH}")
    except RefusedError as error:
        if error.status in (404, 409):  # The second is for an empty repository.
            return False
        raise
    return True


def we_opened(context: Context, pull: PullState) -> bool:
    return context.github.is_ours(pull.user) and not pull.is_from_fork


def our_open_pulls(context: Context) -> list[PullState]:
    return [pull for pull in open_pulls(context.github) if we_opened(context, pull)]


def proposal_in(context: Context, ledger: Ledger, pull: PullState) -> Run | None:
    """Give the proposal that a pull request holds. A closed one does not follow its branch to a later proposal."""
    runs = [run for run in reversed(ledger.runs) if run.branch == pull.head.ref and we_opened(context, pull)]
    return next((run for run in runs if run.head == pull.head.sha), next(iter(runs), None))


def reverted_in(context: Context, ledger: Ledger, pull: PullState) -> Run | None:
    """Give the proposal that a pull request of ours takes back."""
    runs = (run for run in ledger.runs if run.branch and revert_branch(run) == pull.head.ref)
    return next(runs, None) if we_opened(context, pull) else None


def landing_branch(write: str, approval: str) -> str:
    """Name a branch by the runs of a write and of its approval, since a write can be approved again."""
    return f"{LANDING_PREFIX}{write}-{approval}"


def write_on(ledger: Ledger, branch: str) -> Run | None:
    """Give the write that a branch was made to land."""
    match = _LANDING.fullmatch(branch)
    return ledger.find(match[1]) if match else None


def open_proposals(context: Context, ledger: Ledger) -> list[tuple[Run, PullState]]:
    """Newest first. GitHub says what is open, since a declined proposal can be reopened."""
    return [(run, pull) for pull in our_open_pulls(context) if (run := proposal_in(context, ledger, pull))]


def fetch_head(context: Context, pull: PullState) -> str:
    """Bring a pull request's head into the clone, though its branch is in a fork or is gone."""
    repository = context.repository
    if repository.find(pull.head.sha) is None:
        repository.fetch(f"+refs/pull/{pull.number}/head:refs/pull/{pull.number}/head")
    if repository.find(pull.head.sha) is None:
        raise UnavailableError(f"The head of #{pull.number} could not be fetched.", "Try again later.")
    return pull.head.sha
