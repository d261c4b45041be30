"""What a comparison will run and cost, fitted to the budget. A dry run and a real one share it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from budwood.artifacts.model import Artifact
from budwood.base.errors import BudgetError
from budwood.base.markdown import code, listed
from budwood.base.numbers import dollars
from budwood.base.values import Value
from budwood.cases.splits import distinct
from budwood.harnesses.judge_probes import BUILT_IN
from budwood.ledger.record import Sacrifice
from budwood.models.budget import Budget, how_to_raise
from budwood.pipeline.agent_gaps import scripts_left_out
from budwood.pipeline.context import RunContext
from budwood.pipeline.costs import Cost, Estimator
from budwood.pipeline.fitting import USABLE_SHARE, Size, fitted, spot_checked
from budwood.pipeline.kind import Subject
from budwood.pipeline.measuring_costs import Measuring
from budwood.pipeline.replies import LONG_REPLY_TOKENS, mean_reply_tokens, sample_replies


class Planned(Value):
    artifact: Artifact
    cases: int
    neighbours: tuple[str, ...]


class LeftOut(Value):
    artifact: Artifact
    reason: str


class ComparisonForecast(Value):
    """The fields are public, as the JSON of `compare --dry-run`."""

    model: str | None
    artifacts: tuple[Planned, ...]
    left_out: tuple[LeftOut, ...] = ()
    """The changes that the budget does not cover, or that cannot be read."""
    repeats: int
    rollouts: int
    tokens: int
    usd: float | None
    """What the fitted plan is expected to cost. None when no model is set or its price is not known."""
    budget: Budget
    gave_up: tuple[Sacrifice, ...]
    goes_without: tuple[str, ...] = ()
    """The files and cases that the run would leave out."""


@dataclass(frozen=True, eq=False)
class _Work:
    subject: Subject
    measuring: Measuring

    def cost(self, size: Size, at_worst: bool) -> Cost:
        return self.measuring.cost(self.subject.to_run, size.settings, at_worst)

    def with_replies_of(self, tokens: float | None) -> "_Work":
        estimator = replace(self.measuring.estimator, reply_tokens=tokens)
        return replace(self, measuring=replace(self.measuring, estimator=estimator))


def fit_comparison(context: RunContext, subjects: Sequence[Subject], may_sample: bool) -> ComparisonForecast:
    """Have the context follow the largest plan that what is left of the budget covers.

    The costliest changes are left out until the rest fit, and if none fits, the run is refused. With `may_sample`, a
    few cases are run first wherever the plan hangs on a guess at the length of replies.
    """
    work = [_work_for(context, subject) for subject in subjects]
    size, work, left_out = _fit(context, work)
    guessed = [each for each in work if each.measuring.estimator.reply_tokens is None]
    at_length = [each.with_replies_of(LONG_REPLY_TOKENS) if each in guessed else each for each in work]
    if may_sample and guessed and _cost(context, at_length, size, at_worst=True).usd > _left(context):
        size, work, more = _fit(context, [_sampled(context, each) if each in guessed else each for each in work])
        left_out += more
    if left_out and not work:
        raise BudgetError(left_out[0].reason, how_to_raise("usd"))
    context.follow(size)
    expected = _cost(context, work, size, at_worst=False)
    gaps = [gap for each in subjects for gap in (*scripts_left_out(context, each.entry), *each.entry.gaps)]
    return ComparisonForecast(
        model=work[0].measuring.estimator.model if work else context.environment.operator.model,
        artifacts=tuple(
            Planned(
                artifact=each.subject.entry.artifact,
                cases=distinct(each.subject.to_run),
                neighbours=tuple(other.artifact.name for other, _ in each.measuring.likely(size.settings)),
            )
            for each in work
        ),
        left_out=tuple(left_out),
        repeats=size.settings.repeats,
        rollouts=round(expected.rollouts),
        tokens=round(expected.tokens),
        usd=round(expected.usd, 4) if all(each.measuring.estimator.is_priced for each in work) else None,
        budget=context.budget,
        gave_up=size.gave_up,
        goes_without=(*gaps, *context.catalog.gaps),
    )


def fit_what_is_left(context: RunContext, subject: Subject) -> None:
    """After a search, cut the measurement down if the replies that it saw were longer than the plan allowed for."""
    work = _work_for(context, subject)
    if seen := context.broker.meter.mean_reply_tokens():
        work = work.with_replies_of(seen)
    size = Size(context.settings, gave_up=context.gave_up)
    context.follow(fitted(size, lambda size: work.cost(size, at_worst=False).usd, _left(context), []))


def _work_for(context: RunContext, subject: Subject) -> _Work:
    if context.harness.runs_code(subject.to_run):
        context.environment.sandbox.require_code(f"Measuring {code(subject.entry.artifact.name)}")
    estimator = Estimator.of(
        context.catalog,
        subject.entry.artifact,
        context.wished,
        context.environment.operator,
        context.ledger,
        harness=context.harness,
    )
    estimator = replace(estimator, is_focused=subject.shrink is not None)
    return _Work(subject, Measuring(context.catalog, subject.entry, estimator))


def _sampled(context: RunContext, work: _Work) -> _Work:
    outcomes = sample_replies(context, work.subject.entry, work.subject.to_run)
    return work.with_replies_of(mean_reply_tokens(outcomes.values()))


def _fit(context: RunContext, work: list[_Work]) -> tuple[Size, list[_Work], list[LeftOut]]:
    size, left = Size(context.wished), _left(context)
    for each in work:
        if each.subject.target:
            size = spot_checked(size, each.measuring.related_usd, context.budget.usd, has_target=True)
    size = fitted(size, lambda size: _cost(context, work, size, at_worst=True).usd, USABLE_SHARE * left, [])
    if not all(each.measuring.estimator.is_priced for each in work):
        tokens = USABLE_SHARE * context.budget.unpriced_tokens
        size = fitted(size, lambda size: _cost(context, work, size, at_worst=True).counted_tokens, tokens, [])
    if not work or (needed := _cost(context, work, size, at_worst=True).usd) <= left:
        return size, work, []
    most_expensive = max(work, key=lambda each: each.cost(size, at_worst=True).usd)
    names = listed(each.subject.entry.artifact.name for each in work)
    reason = f"Measuring {names} needs about {dollars(needed)}, and {dollars(left)} of the budget is left."
    size, work, left_out = _fit(context, [each for each in work if each is not most_expensive])
    return size, work, [LeftOut(artifact=most_expensive.subject.entry.artifact, reason=reason), *left_out]


def _cost(context: RunContext, work: list[_Work], size: Size, at_worst: bool) -> Cost:
    total = sum((each.cost(size, at_worst) for each in work), Cost())
    if any(context.harness.is_judged(case) for each in work for case in each.subject.to_run):
        total += work[0].measuring.estimator.judge_test(len(BUILT_IN))
    return total


def _left(context: RunContext) -> float:
    return max(0, context.budget.usd - (context.usage.usd or 0))
