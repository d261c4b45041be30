"""A search's part of the preflight: what it refuses before anything is spent, and the plan that it follows."""

from budwood.base.errors import BudgetError, InputError
from budwood.base.markdown import code, count
from budwood.base.numbers import dollars
from budwood.cases.model import Case
from budwood.catalog.entry import Entry
from budwood.catalog.protection import require_unpinned
from budwood.gates.statistics import cases_needed
from budwood.ledger.past import Past
from budwood.models.budget import how_to_raise
from budwood.pipeline import replays
from budwood.pipeline.context import RunContext
from budwood.pipeline.costs import spare_tokens
from budwood.pipeline.goals import likely_attempts
from budwood.pipeline.kind import kind_of
from budwood.pipeline.plan import Fitted, fit_search
from budwood.pipeline.replies import LONG_REPLY_TOKENS
from budwood.pipeline.request import EvolveRequest
from budwood.pipeline.run import UntestableError


def plan_search(context: RunContext, entry: Entry, request: EvolveRequest) -> Fitted:
    kind = kind_of(entry.artifact.kind)
    if request.control and not kind.rests_on_a_model:
        raise InputError("The control rewords text at random, which cannot fix code.", "Leave out `--control`.")
    written = [entry.blank_case] if kind.has_written_cases and context.settings.min_cases else []
    if context.harness.runs_code([*filter(context.harness.can_score, entry.cases), *written]):
        context.environment.sandbox.require_code(f"Measuring {code(entry.artifact.name)}")
    past = Past(context.ledger, entry.artifact)
    if lessons := replays.lessons_to_replay(context, request):
        stand_in = replays.likely_case(context, entry, lessons, past)
        plan = make_plan(context, entry, replays.likely_attempts(past, lessons), stand_in=stand_in)
    else:
        attempts = likely_attempts(past, request.words, request.revised)
        plan = make_plan(context, entry, attempts if may_have_goal(context, entry, request) else None)
    kind.require_can_start(context, entry, request)
    forecast = plan.forecast
    gets_more_cases = forecast.has_target or forecast.cases_to_write or request.lessons or request.onto
    held_out, seen = forecast.cases["holdout"], forecast.cases["train"] + forecast.cases["val"]
    if kind.rests_on_a_model and not gets_more_cases and not (held_out and seen):
        raise too_few_cases(held_out, seen, forecast.alpha)
    return plan


def too_few_cases(held_out: int, training: int, alpha: float) -> UntestableError:
    return UntestableError(
        f"It has {count(held_out, 'distinct held-out case')} and {training} to train on. "
        f"Showing a gain takes at least {cases_needed(alpha)} held out and 1 to train on.",
        "Add cases (docs/guides/write-cases.md).",
    )


def require_can_change(context: RunContext, entry: Entry) -> None:
    entry.usable_version()
    context.ledger.require_past_of(entry.artifact)
    require_unpinned(context.catalog, context.settings, entry)
    entry.require_changeable()


def may_have_goal(context: RunContext, entry: Entry, request: EvolveRequest) -> bool:
    """A revision is tested as its proposal was. With `min_cases: 0`, no case may be written."""
    if request.control or request.lessons or (request.revised and not request.revised.results[0].target):
        return False
    return bool(request.words and context.settings.min_cases and kind_of(entry.artifact.kind).rests_on_a_model)


def hangs_on_a_guess(context: RunContext, entry: Entry, plan: Fitted) -> bool:
    """Tell whether a plan with no goal has seen no real reply, and might be another if it had."""
    if plan.forecast.usd is None or plan.forecast.reply_tokens is not None:
        return False
    at_length = _fit(context, entry, None, LONG_REPLY_TOKENS)
    return bool(plan.size.gave_up) or at_length.size != plan.size


def fit_to_replies(context: RunContext, entry: Entry, reply_tokens: float | None) -> Fitted:
    """Fit a plan with no goal again. The search goes ahead if its result could still be measured."""
    plan = _fit(context, entry, None, reply_tokens)
    if plan.measuring.usd > context.budget.usd:
        raise _too_expensive(entry, plan, context.budget.usd)
    context.follow(plan.size)
    return plan


def make_plan(
    context: RunContext,
    entry: Entry,
    attempts: int | None,
    reply_tokens: float | None = None,
    stand_in: Case | None = None,
) -> Fitted:
    """Fit the run to its budget, or refuse a budget that could not try one edit and then measure it."""
    budget = context.budget
    plan = _fit(context, entry, attempts, reply_tokens, stand_in)
    spare_tokens(budget, entry, plan.least_rollouts)
    if plan.usd_at_worst > budget.usd:
        raise _too_expensive(entry, plan, budget.usd)
    context.follow(plan.size)
    return plan


def _fit(
    context: RunContext, entry: Entry, attempts: int | None, reply_tokens: float | None, stand_in: Case | None = None
) -> Fitted:
    operator, ledger = context.environment.operator, context.ledger
    return fit_search(
        context.catalog, entry, context.wished, operator, ledger, attempts, reply_tokens, stand_in, context.harness
    )


def _too_expensive(entry: Entry, plan: Fitted, usd: float) -> BudgetError:
    return BudgetError(
        f"Trying and measuring one edit to {code(entry.artifact.name)} needs about {dollars(plan.usd_at_worst)}, "
        f"and the budget is {dollars(usd)}.",
        how_to_raise("usd"),
    )
