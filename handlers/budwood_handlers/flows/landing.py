"""Where a merged proposal landed, and on what."""

from budwood.ledger.record import Event, Run
from budwood.ledger.store import Ledger
from budwood.repository.git import ConflictError, Repository
from budwood_handlers.github.api import UnavailableError
from budwood_handlers.github.pulls import PullState, commit_messages
from budwood_handlers.jobs.tasks import Context


def record_merge(context: Context, ledger: Ledger, proposal: Run, pull: PullState) -> Event:
    assert pull.landed and pull.merged_at
    if context.repository.find(pull.landed) is None:
        raise UnavailableError(f"The commit that merged #{pull.number} is not on any branch.", "Try again later.")
    parent = _parent(context, pull.number, pull.landed)
    merge = Event(
        run=proposal.id, kind="merged", time=pull.merged_at, commit=pull.landed, parent=parent, pull=pull.number
    )
    ledger.add(merge)
    return merge


def _parent(context: Context, number: int, landed: str) -> str:
    """Give what the branch was at before. A merge or a squash is one step, and a rebase one for each commit."""
    repository, steps = context.repository, 0
    if repository.find(f"{landed}^2") is None:
        written = [message.strip() for message in commit_messages(context.github, number)]
        # A rebase keeps the messages and their order, but drops a commit that it has made empty.
        newest_first = reversed(written)
        for message in repository.messages(landed, len(written)):
            if message.strip() not in newest_first:
                break
            steps += 1
    return repository.resolve(f"{landed}~{max(1, steps)}")


def landed_alone(repository: Repository, proposal: Run, merge: Event) -> bool:
    """Tell whether the merge brought in the proposal's commit and nothing else."""
    if merge.pull is not None:
        repository.fetch(f"+refs/pull/{merge.pull}/head:refs/pull/{merge.pull}/head")
    if proposal.head is None or repository.find(proposal.head) is None:
        return False
    try:
        alone = repository.replay(proposal.base, proposal.head, merge.parent, "Merge", merge.time)
    except ConflictError:
        return False
    return not repository.changed_paths(alone, merge.commit)
