"""`/skills curate`, and the weekly curation of repositories that have traces."""

from datetime import UTC, datetime

from budwood.base.markdown import paragraphs
from budwood.features.curate.report import dead_references, upkeep_report
from budwood.features.curate.run import curate
from budwood.features.curate.survey import Plan, Upkeep, survey
from budwood_handlers.flows.authoring import publish
from budwood_handlers.flows.ours import default_tip, read_ledger
from budwood_handlers.github.issues import find_issue, raise_issue, settle_issue
from budwood_handlers.jobs.paid import open_environment
from budwood_handlers.jobs.tasks import Context, Task, every
from budwood_handlers.slash import Request, command
from budwood_handlers.store import traces

_ISSUE = "dead references"


@command("skills curate", "Propose archiving unused skills and merging duplicates, and list dead references")
def ask_to_curate(request: Request, context: Context) -> None:
    context.say(upkeep_report(_start(context, request.thread)))


@every("week")
class WeeklyCuration(Task):
    kind = "weekly-curation"

    def perform(self, context: Context) -> None:
        if not traces.listed(context.database, self.repo.id) or not context.settings.curator.weekly:
            return
        github, listing = context.github, dead_references(_start(context, None))
        known = find_issue(github, _ISSUE)
        if not listing:
            settle_issue(github, _ISSUE, "**No skill or memory names a file that is gone.**")
        elif not (known and known.state == "closed" and listing in known.body):
            text = paragraphs(
                "**Skills or memories name files that no longer exist.**", listing, "**Next:** correct each name."
            )
            raise_issue(github, _ISSUE, "Skills or memories name files that are gone", text)


def _start(context: Context, thread: int | None) -> Upkeep:
    sessions = traces.sessions(context.database, context.repo.id)
    upkeep = survey(context.repository, read_ledger(context), default_tip(context), sessions, datetime.now(UTC))
    for plan in upkeep.plans:
        context.jobs.enqueue(Curate(repo=context.repo, thread=thread, plan=plan), [context.run_id, plan.archive])
    return upkeep


class Curate(Task):
    kind = "curate"
    paid = True

    plan: Plan

    def perform(self, context: Context) -> None:
        with open_environment(context, shows_progress=True) as environment:
            run = curate(environment, self.plan, context.github.details.default_ref, unattended=self.thread is None)
        publish(context, run)
