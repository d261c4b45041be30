"""Publishing a change that was written outright."""

from budwood.base.markdown import paragraphs
from budwood.ledger.record import Run
from budwood.reports import authored
from budwood_handlers.flows.checks import queue_review
from budwood_handlers.github.pulls import read_pull
from budwood_handlers.jobs.tasks import Context


def publish(context: Context, run: Run) -> None:
    """Give a proposal its pull request, or else put the report in the job's own comment, if it has one."""
    github = context.github
    if run.branch is None:
        context.say(authored.authored_report(run, on_github=True))
        return
    title, body = authored.pull_title(run), authored.pull_body(run)
    opened = github.open_pull(run.branch, github.details.default_branch, title, body, run.is_draft)
    context.say(
        paragraphs(
            f"**{authored.headline(run, on_github=True)}**", f"The change and its report are in #{opened.number}."
        )
    )
    queue_review(context, read_pull(github, opened.number), run.head or "")
