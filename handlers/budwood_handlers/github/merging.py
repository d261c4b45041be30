"""Merging a pull request, at once or through a merge queue."""

from dataclasses import dataclass
from typing import Literal

from budwood.base.markdown import code
from budwood_handlers.github.api import RefusedError
from budwood_handlers.github.client import WORKFLOW_LOGIN, GitHub
from budwood_handlers.github.pulls import read_pull

_METHODS = ("squash", "merge", "rebase")
_ENQUEUE = "mutation($input: EnqueuePullRequestInput!) { enqueuePullRequest(input: $input) { clientMutationId } }"


@dataclass(frozen=True)
class Merge:
    state: Literal["merged", "queued", "refused"]
    reason: str = ""
    """Why it was refused."""


def merge_pull(github: GitHub, number: int, head: str, is_asked_for: bool = False) -> Merge:
    """Merge exactly `head`, in a way that the repository allows."""
    reasons = []
    for method in _METHODS:
        try:
            github.call("PUT", f"/pulls/{number}/merge", {"merge_method": method, "sha": head})
        except RefusedError as error:
            if "merge queue" in error.reason.lower():
                return _enqueue(github, number, head, is_asked_for)
            reasons.append(error.reason)
            if error.status != 405:
                break
        else:
            return Merge("merged")
    if read_pull(github, number).landed:
        return Merge("merged")
    return Merge("refused", next((reason for reason in reasons if "not allowed" not in reason), reasons[0]))


def _enqueue(github: GitHub, number: int, head: str, is_asked_for: bool) -> Merge:
    if github.login == WORKFLOW_LOGIN:
        # No workflow would start for the entry, so it would hold up everyone else's until it timed out.
        return Merge("refused", "The branch has a merge queue, to which a person has to add this.")
    key = f"queued {head}"
    # What has left the queue failed there, or was taken out by a person. Neither is overruled unasked.
    if is_asked_for or github.find_comment(number, key) is None:
        entry = {"pullRequestId": read_pull(github, number).node_id, "expectedHeadOid": head}
        reason = " ".join(error["message"] for error in github.api.graphql(_ENQUEUE, input=entry).get("errors") or ())
        if reason and "already in the queue" not in reason.lower():
            return Merge("refused", reason)
        text = f"**Added {code(head[:7])} to the merge queue.** If it leaves unmerged, a person has to add it again."
        github.comment(number, key, text)
    return Merge("queued")
