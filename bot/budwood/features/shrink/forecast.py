"""How many cases a shrink can afford, and what it will cost. A dry run and a real one share it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from budwood.base.errors import BudgetError
from budwood.base.markdown import code, count, listed, paragraphs
from budwood.base.numbers import dollars
from budwood.cases.assertions import RUBRIC
from budwood.cases.model import Assertion, Case, Split
from budwood.cases.splits import distinct, in_split
from budwood.catalog.entry import Entry
from budwood.features.shrink.editing import MOST_CHANGES
from budwood.features.shrink.writing import CASES_A_CALL
from budwood.gates.shrink import LARGEST_DROP, LEAST_SAVING, cases_to_rule_out
from budwood.harnesses.judge_probes import BUILT_IN
from budwood.harnesses.loaded import tokens_of
from budwood.models.budget import how_to_raise
from budwood.pipeline.context import RunContext
from budwood.pipeline.costs import Cost, Estimator
from budwood.pipeline.fitting import USABLE_SHARE, Size, fitted, spot_checked
from budwood.pipeline.measure import CONFIRMING_REPEATS
from budwood.pipeline.measuring_costs import Measuring
from budwood.pipeline.plan import Forecast
from budwood.reports.plan import likely_cost, small_print

AIM, NEAR_ENOUGH = 0.45, 0.35
"""Shares of the text to take out. Some of that goes to passages that are put back, and to references that are read."""
SECOND_LOOK_REPEATS = 2
SHARE_RUN_AGAIN = 0.05
"""Of the cases, those that are expected to look broken by chance."""
_SPARE_CASES = (36, 30, 24, 18, 12, 6, 2)
"""Held out beyond the fewest that could do, so that noise does not sink a harmless cut. See `benchmarks/shrink.py`."""
_SPARE_BEFORE_STEERING = 18
_MOST_HELD_OUT = 120
_SHARE_CHANGED = 0.75
_BRIEF_REPLY_TOKENS = 200
"""A case asks for about 150 words."""
_CHECK = Assertion(type=RUBRIC, value="." * 150)
_TO_BE_WRITTEN = Case(id="", prompt="." * 350, assertions=(_CHECK, _CHECK), origin="model")


class ShrinkForecast(Forecast):
    """Here `cases_needed` is the fewest held-out cases that can rule out a large drop, if none gets worse."""

    passages: int
    skill_tokens: int
    steering_cases: int
    """For each passage that is to change."""


@dataclass(frozen=True)
class _Pricing:
    measuring: Measuring
    own: Sequence[Case]
    changes: int
    no_skill_cases: int

    def steering_rollouts(self, steering: int) -> int:
        return math.ceil(2 * self.changes * steering * (1 + 2 * SHARE_RUN_AGAIN * SECOND_LOOK_REPEATS))

    def search(self, held_out: int, steering: int) -> Cost:
        estimator, version = self.measuring.estimator, self.measuring.entry.usable_version()
        written, with_files = held_out + self.changes * steering, estimator.harness.runs_code([self._stand_in])
        cost = estimator.writing(version.text, written, math.ceil(written / CASES_A_CALL), with_files)
        cost += estimator.rewriting(version.text) + estimator.judge_test(len(BUILT_IN))
        return cost + self._rollout * self.steering_rollouts(steering) + estimator.first_use(version, [self._stand_in])

    def final(self, held_out: int, size: Size) -> Cost:
        runs = 2 * (held_out + self.changes) * (size.settings.repeats + SHARE_RUN_AGAIN * CONFIRMING_REPEATS)
        bare = self._brief.rollouts(self.measuring.entry.usable_version().without_skill(), [self._stand_in])
        own = self.measuring.cost(self.own, size.settings.model_copy(update={"no_skill_cases": 0}))
        return self._rollout * runs + bare * min(held_out, self.no_skill_cases) + own

    @property
    def _stand_in(self) -> Case:
        return self.measuring.entry.adopt(_TO_BE_WRITTEN)

    @property
    def _brief(self) -> Estimator:
        is_long = self.measuring.estimator.harness.runs_code([self._stand_in])
        return replace(self.measuring.estimator, reply_tokens=None if is_long else _BRIEF_REPLY_TOKENS)

    @property
    def _rollout(self) -> Cost:
        """Give the mean of the old text's and the shorter one's, since each runs as often."""
        old = self.measuring.entry.usable_version()
        new = old.with_files({old.main: old.text[: round(len(old.text) * (1 - NEAR_ENOUGH))]})
        return (self._brief.rollouts(old, [self._stand_in]) + self._brief.rollouts(new, [self._stand_in])) * 0.5


def fit_shrink(context: RunContext, entry: Entry, own: Sequence[Case], passages: int, alpha: float) -> ShrinkForecast:
    """Have the context follow the largest plan that the budget covers, or refuse one that could prove nothing."""
    budget, settings, needed = context.budget, context.wished, cases_to_rule_out(alpha)
    if "repeats" not in settings.model_fields_set:  # A fresh case says more than a repeat, for the same cost.
        settings = settings.model_copy(update={"repeats": 1})
    estimator = Estimator.of(
        context.catalog, entry.artifact, settings, context.environment.operator, context.ledger, None, context.harness
    )
    measuring = Measuring(context.catalog, entry, replace(estimator, is_focused=True))
    changes = min(MOST_CHANGES, math.ceil(passages * _SHARE_CHANGED))
    pricing = _Pricing(measuring, own, changes, settings.no_skill_cases)

    def share_of_budget(held_out: int, steering: int, size: Size) -> float:
        search, final = pricing.search(held_out, steering), pricing.final(held_out, size)
        unpriced = 0 if estimator.is_priced else final.counted_tokens / budget.unpriced_tokens
        return max((search + final).usd / budget.usd, search.counted_tokens / budget.tokens, unpriced)

    options = [(spare, 2) for spare in _SPARE_CASES if spare >= _SPARE_BEFORE_STEERING]
    options += [(spare, 1) for spare in _SPARE_CASES]
    most = replace(pricing, changes=min(MOST_CHANGES, passages))
    options = [(spare, steering) for spare, steering in options if most.steering_rollouts(steering) <= budget.rollouts]
    name = code(entry.artifact.name)
    if not options:
        need = count(most.steering_rollouts(1), "rollout")
        raise BudgetError(
            f"Shrinking {name} needs {need}, and the budget is {budget.rollouts:,}.", how_to_raise("rollouts")
        )
    whole = spot_checked(Size(settings), measuring.related_usd, budget.usd, has_target=True)
    for spare, steering in options:
        held_out = max(needed, min(_MOST_HELD_OUT, needed + spare))
        size = fitted(whole, lambda size: share_of_budget(held_out, steering, size), USABLE_SHARE, [])  # noqa: B023
        if share_of_budget(held_out, steering, size) <= USABLE_SHARE:
            break
    final = pricing.final(held_out, size)
    total = pricing.search(held_out, steering) + final
    if share_of_budget(held_out, steering, size) > 1:
        need = f"about {count(round(total.counted_tokens), 'token')}, which is over the budget"
        hint = how_to_raise("tokens")
        if total.usd > budget.usd:
            need, hint = f"about {dollars(total.usd)}, and the budget is {dollars(budget.usd)}", how_to_raise("usd")
        raise BudgetError(f"Shrinking {name} with proof needs {need}.", hint)
    if (spare, steering) != (_SPARE_CASES[0], 2):
        size = size.giving_up("target cases")
    context.follow(size)
    return ShrinkForecast(
        artifact=entry.artifact,
        model=estimator.model,
        cases={split: distinct(in_split(own, split)) for split in get_args(Split)},
        cases_to_write=held_out + changes * steering,
        neighbours=tuple(other.artifact.name for other, _ in measuring.likely(size.settings)),
        held_out=held_out,
        alpha=alpha,
        cases_needed=needed,
        smallest_gain=None,
        search_rollouts=pricing.steering_rollouts(steering),
        final_rollouts=round(final.rollouts),
        tokens=round(total.tokens),
        usd=round(total.usd, 4) if estimator.is_priced else None,
        budget=budget,
        has_target=False,
        counter_cases=0,
        repeats=size.settings.repeats,
        gave_up=size.gave_up,
        reply_tokens=None,
        passages=passages,
        skill_tokens=round(tokens_of(entry.usable_version().text)),
        steering_cases=steering,
    )


def forecast_report(plan: ShrinkForecast) -> str:
    own = sum(plan.cases.values())
    others = f", on its {count(own, 'own case')}" if own else ""
    others += f", on those of {listed(plan.neighbours)}" if plan.neighbours else ""
    steps = [
        f"A model chooses which of the {plan.passages} passages of {code(plan.artifact.path)} (about "
        f"{plan.skill_tokens:,} tokens) to cut, tighten or move to a reference.",
        f"From the old text alone, a model writes about {plan.cases_to_write} cases, and {plan.held_out} are held out.",
        f"Both versions run on the others, about {count(plan.search_rollouts, 'time')}. A passage whose cases get "
        "worse is put back.",
        f"What is left is measured on the held-out cases{others}, and with no skill. That runs cases about "
        f"{count(plan.final_rollouts, 'time')}.",
    ]
    return paragraphs(
        f"**Dry run: shrinking {code(plan.artifact.name)} would take {likely_cost(plan)}.** "
        "Nothing was changed or spent.",
        "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1)),
        f"**It is `improved` only if it loads {LEAST_SAVING:.0%} fewer tokens, no case breaks, and a drop of more than "
        f"{LARGEST_DROP * 100:.0f} points is ruled out.** That takes {plan.cases_needed} held-out cases if none gets "
        "worse, and more if any does.",
        small_print(plan),
    )
