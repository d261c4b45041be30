"""Setting aside the rubrics that need files or tools, where a case runs without them."""

from collections.abc import Sequence

from budwood.cases import assertions
from budwood.cases.model import Case
from budwood.harnesses.screening import Screened, ScreeningJob
from budwood.pipeline.context import RunContext
from budwood.pipeline.tool_calls import check_tool_calls


def set_aside_unmeasurable(context: RunContext, cases: Sequence[Case]) -> None:
    """Replace `context.harness` with one that leaves such rubrics out. Some cases may then have no check left."""
    check_tool_calls(context, cases)
    for kind in ("chat", "reader"):
        _screen(context, [case for case in cases if context.harness.kind_for(case) == kind], kind == "reader")


def _screen(context: RunContext, cases: Sequence[Case], can_read: bool) -> None:
    harness = context.harness
    rubrics = {
        assertions.rubric_of(check)
        for case in cases
        if harness.screens(case)
        for check in case.assertions
        if check.weight and assertions.is_rubric(check)
    }
    new = tuple(sorted(rubrics - harness.screened.keys()))
    if not new:
        return
    job = ScreeningJob(rubrics=new, concurrency=harness.concurrency, can_read=can_read)
    named = context.perform(job, Screened, "looking for checks that need files or tools").unmeasurable
    screened = harness.screened | {rubric: rubric in named for rubric in new}
    context.harness = harness.model_copy(update={"screened": screened})
