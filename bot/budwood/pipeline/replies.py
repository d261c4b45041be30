"""Learning how long a model's replies are, before a plan that rests on a guess is paid for."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import get_args

from budwood.base.markdown import code
from budwood.cases.model import Case, TaskHarness
from budwood.catalog.entry import Entry
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.rollouts import MeasureJob, Outcomes
from budwood.pipeline.context import RunContext
from budwood.pipeline.written_cases import perform_for_search

LONG_REPLY_TOKENS = 3000
"""A plan that the budget covers with replies this long needs no sample."""
_SAMPLE_CASES = 4


def sample_replies(
    context: RunContext, entry: Entry, cases: Sequence[Case], for_search: bool = False
) -> dict[str, Outcome]:
    """Run the text as it is on a few cases, and give the outcomes by the case's key."""
    tasks = [case for case in cases if context.harness.kind_for(case) in get_args(TaskHarness)][:_SAMPLE_CASES]
    if not tasks:
        return {}
    sides = {"before": entry.usable_version()}
    job = MeasureJob(harness=context.harness, sides=sides, cases=tuple(tasks), repeats=1, attempt="sample")
    stage = f"sizing the replies of {code(entry.artifact.name)}"
    if for_search:
        found = perform_for_search(context, job, Outcomes, stage, len(tasks))
    else:
        found = context.perform(job, Outcomes, stage, len(tasks))
    return {case.key: outcomes[0] for case, outcomes in zip(tasks, found.by_side["before"], strict=True)}


def mean_reply_tokens(outcomes: Iterable[Outcome]) -> float | None:
    lengths = [outcome.reply_tokens for outcome in outcomes if outcome.score is not None]
    return fmean(lengths) if lengths else None
