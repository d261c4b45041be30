"""Revising a proposal: `/evolve` on its pull request, or a review that requests changes."""

from budwood.base.errors import InputError
from budwood.base.markdown import code, paragraphs
from budwood.base.values import Value
from budwood_handlers.dispatch import on
from budwood_handlers.flows.evolve import Evolve, require_can_start, without_shrink
from budwood_handlers.flows.ours import proposal_in, read_ledger
from budwood_handlers.github.events import Event, Pull, Text
from budwood_handlers.github.pulls import read_pull
from budwood_handlers.jobs import messages
from budwood_handlers.jobs.tasks import Context, Task
from budwood_handlers.slash import Request, command


class _Review(Value):
    id: int
    state: str
    body: Text = ""


class ReviewEvent(Event):
    review: _Review
    pull_request: Pull


@command("evolve", "Revise budwood's proposal, and measure it again", "[guidance]", place="pull")
def ask_to_revise(request: Request, context: Context) -> None:
    argument, is_shrink = without_shrink(request.command.argument)
    _queue(
        context, request.thread, paragraphs(argument, request.command.below), request.key, request.comment, is_shrink
    )


@on("pull_request_review", "submitted")
def hear_review(event: ReviewEvent, context: Context) -> None:
    pull, review = event.pull_request, event.review
    if review.state.lower() != "changes_requested" or event.sender.is_bot or not context.github.is_ours(pull.user):
        return
    if context.github.can_write(event.sender.login):
        context.jobs.enqueue(ReadReview(repo=context.repo, thread=pull.number, review=review), review.id)


class ReadReview(Task):
    kind = "read-review"

    thread: int
    review: _Review

    def perform(self, context: Context) -> None:
        pull = read_pull(context.github, self.thread)
        if pull.state != "open" or proposal_in(context, read_ledger(context), pull) is None:
            return
        notes = context.github.pages(f"/pulls/{self.thread}/reviews/{self.review.id}/comments")
        inline = [f"On {note['path']}{_line_under(note['diff_hunk'])}: {note['body']}" for note in notes]
        _queue(context, self.thread, paragraphs(self.review.body, *inline), f"review {self.review.id}")


def _line_under(hunk: str) -> str:
    """A comment's hunk ends with the line that it is about."""
    line = hunk.rpartition("\n")[2]
    return f', at "{line[1:].strip()}"' if line[1:].strip() and not line.startswith("@@") else ""


def _queue(
    context: Context, number: int, guidance: str, key: str, comment: int | None = None, is_shrink: bool = False
) -> None:
    pull = read_pull(context.github, number)
    proposal = proposal_in(context, read_ledger(context), pull)
    if proposal is None or pull.state != "open":
        raise InputError(
            "`/evolve` revises only an open proposal of budwood's.",
            "To measure a pull request, comment `/evolve measure`. To start a search, comment `/evolve` on an issue.",
        )
    if proposal.intent:
        raise InputError(
            "`/evolve` revises only what a search made.",
            "Push your edits to the branch, and they are measured. Or merge it, and then evolve the skill.",
        )
    if is_shrink and not proposal.is_shrink:
        raise InputError(
            "This proposal is no shrink, and a revision keeps its aim.",
            "Merge or close it, and then comment `/evolve NAME --shrink` on an issue.",
        )
    require_can_start(context)
    artifact = proposal.results[0].artifact
    task = Evolve.on(context, artifact, number, comment, guidance=guidance, is_revision=True, shrink=proposal.is_shrink)
    context.announce(task, key, messages.queued(f"a revision of the edit to {code(artifact.name)}"))
