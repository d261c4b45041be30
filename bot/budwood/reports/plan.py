"""A forecast in words."""

from typing import TYPE_CHECKING

from budwood.kinds import kind_of
from budwood.reports.numbers import dollars, roughly
from budwood.reports.text import code, count, listed, paragraphs

if TYPE_CHECKING:
    from budwood.pipeline.plan import Forecast


def plan_report(plan: "Forecast", control: bool) -> str:
    name, cases = code(plan.artifact.name), plan.cases
    run, edits = ("control", "random edits") if control else ("search", "edits")
    opening = f"**Dry run: a {run} on {name} would take {likely_cost(plan)}.** Nothing was changed or spent."
    if not kind_of(plan.artifact.kind).rests_on_a_model:
        asks = f"A model is asked at most {count(plan.search_rollouts, 'time')}, for a test that fails and for patches."
        return paragraphs(opening, f"{asks} One test can show a fix, and no statistical gain.")
    steps = [
        f"A model writes about {count(plan.cases_to_write, 'more case')}." if plan.cases_to_write else "",
        f"The {run} tries {edits} to {code(plan.artifact.path)}, in at most {count(plan.search_rollouts, 'rollout')}.",
        f"The best edit is measured in about {count(plan.final_rollouts, 'rollout')}, "
        + (f"with the neighbours {listed(plan.neighbours)}." if plan.neighbours else "on its own cases."),
    ]
    return paragraphs(
        opening,
        f"It has {cases['train']} training, {cases['val']} validation and {cases['holdout']} held-out cases.",
        "\n".join(f"{number}. {step}" for number, step in enumerate(filter(None, steps), 1)),
        "A control proposes nothing, and claims no gain." if control else smallest_gain(plan),
        "The cost is a guess from the length of the texts, for a search that uses all its rollouts. "
        f"The run stops at {dollars(plan.budget.usd)}, where the price is known, or after {plan.budget.minutes:g} "
        "minutes.",
    )


def likely_cost(plan: "Forecast") -> str:
    tokens = f"about {roughly(plan.tokens)} tokens"
    if plan.model is None:
        return f"{tokens}; no model is set"
    return f"{tokens} on {code(plan.model)}, {'at an unknown price' if plan.usd is None else dollars(plan.usd)}"


def smallest_gain(plan: "Forecast") -> str:
    cases = count(plan.held_out, "held-out case")
    if plan.smallest_gain is None:
        return f"**No gain could be shown:** that takes {plan.cases_needed} held-out cases, and it has {plan.held_out}."
    return (
        f"**The smallest gain that {cases} could show is {plan.smallest_gain * 100:.0f} points**, if each passes or "
        f"fails whole. At least {plan.cases_needed} must get better, and more if any gets worse."
    )
