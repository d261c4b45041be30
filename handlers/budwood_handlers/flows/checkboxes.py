"""What a person does to the dashboard: ticking a box starts a run, and reopening it brings it up to date."""

from budwood.base.errors import InputError
from budwood.base.values import Value
from budwood.catalog.catalog import Catalog
from budwood.reports.dashboard import box_of, ticked_in
from budwood_handlers.dispatch import on
from budwood_handlers.flows.dashboard import RefreshDashboard, is_dashboard
from budwood_handlers.flows.evolve import queue_search
from budwood_handlers.github.events import IssueEvent, Text
from budwood_handlers.jobs import messages
from budwood_handlers.jobs.tasks import Context, Task
from budwood_handlers.slash import Command, Request


class _Changes(Value):
    body: dict[str, Text] | None = None


class EditEvent(IssueEvent):
    changes: _Changes = _Changes()


@on("issues", "edited", "reopened")
def hear_edit(event: EditEvent, context: Context) -> None:
    issue, repo, by = event.issue, context.repo, event.sender.login
    if event.sender.is_bot or not is_dashboard(context, issue):
        return
    # The event says who ticked what. The issue itself may since have been ticked by another, or rewritten.
    boxes = ticked_in(issue.body) - ticked_in(event.changes.body.get("from", "")) if event.changes.body else set()
    if boxes and not context.github.can_write(by):
        context.github.comment(issue.number, f"access {by}", messages.needs_write_access(by))
    elif issue.state == "open":
        for box in sorted(boxes):
            key = f"box {box} {issue.updated_at.timestamp():.0f}"
            request = Request(
                repo=repo, thread=issue.number, command=Command(name="evolve"), by=by, comment=None, key=key
            )
            context.jobs.enqueue(EvolveTicked(repo=repo, thread=issue.number, request=request, box=box), key)
    context.jobs.enqueue(RefreshDashboard(repo=repo), context.run_id)


class EvolveTicked(Task):
    kind = "checkbox"

    request: Request
    box: str

    def perform(self, context: Context) -> None:
        entry = next(
            (entry for entry in Catalog(context.tree).scored_entries if box_of(entry.artifact) == self.box), None
        )
        if entry is None:
            raise InputError("That artifact has since been moved or removed.", "Reload this page, and tick another.")
        queue_search(context, self.request, entry, guidance="", about=None)
