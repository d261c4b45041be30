"""What follows an arrival of traces: issues, a recheck where a merged change does worse, and searches if allowed."""

from budwood.base.markdown import paragraphs
from budwood.features.dojo.study import Study
from budwood.reports.field import field_report
from budwood_handlers.flows.dashboard import RefreshDashboard
from budwood_handlers.flows.improve import start_searches
from budwood_handlers.flows.recheck import Recheck
from budwood_handlers.flows.studying import last_arrival, open_study
from budwood_handlers.flows.tracker import Tracker
from budwood_handlers.jobs.context import Context
from budwood_handlers.jobs.tasks import Task
from budwood_handlers.store import dojo

_FIELD_COMMENT = "field"


class Watch(Task):
    kind = "watch"

    def perform(self, context: Context) -> None:
        arrived, standing = last_arrival(context), dojo.find(context.database, self.repo.id)
        if arrived <= (standing.watched if standing else 0):
            return  # An earlier job has seen a whole burst of uploads.
        tracker = Tracker(context, open_study(context))
        tracker.update()
        context.jobs.enqueue(RefreshDashboard(repo=self.repo), context.run_id)
        recheck_drops(context, tracker.study)
        if context.settings.dojo.run_on_upload:
            start_searches(tracker, occasion="upload")
        dojo.update(context.database, self.repo.id, watched=arrived)


def recheck_drops(context: Context, study: Study) -> None:
    """Start one recheck for a merge. The comment comes last, and is the record that it was started."""
    for observed in study.observed:
        pull = observed.merge.pull
        if not (pull and observed.is_current and observed.comparison.dropped):
            continue
        if context.github.find_comment(pull, _FIELD_COMMENT) is None:
            context.jobs.enqueue(Recheck(repo=context.repo, thread=pull, cause="field"), [pull, "field"])
            started = "This has started a recheck on the skill's cases, which reverts the change only if it fails."
            context.github.comment(pull, _FIELD_COMMENT, paragraphs(field_report(observed.comparison), started))
