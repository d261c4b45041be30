"""Having a model refine an analysis of traces."""

from collections.abc import Iterable, Sequence

from budwood.analysis.analyze import active_sessions, analyze
from budwood.analysis.findings import UNREFINED, KnownSkill, Refinement
from budwood.analysis.model_review import refine_job
from budwood.base.errors import ProviderError
from budwood.pipeline.context import RunContext
from budwood.traces.session import Session

_MOST_REMEMBERED = 20_000


def refine(
    context: RunContext,
    sessions: Iterable[Session],
    skills: Sequence[KnownSkill],
    days: float | None,
    earlier: Refinement = UNREFINED,
) -> Refinement:
    """Give what `analyze` takes as its `refinement`. No turn of `earlier` is paid for again.

    The sessions are iterated twice.
    """
    job = refine_job(active_sessions(sessions, days), analyze(sessions, skills, days).gaps, skills, earlier.kinds)
    if not job.exchanges and not job.gaps:
        return Refinement(kinds=earlier.kinds)
    found = context.perform(job, Refinement, "reading users' turns")
    if not found.kinds and not found.covered:
        raise ProviderError("The judge model gave no usable answer.", "Check it and the budget, or drop `--refine`.")
    kinds = list((earlier.kinds | found.kinds).items())[-_MOST_REMEMBERED:]
    return Refinement(kinds=dict(kinds), covered=found.covered)
