"""A forecast in words."""

from budwood.base.markdown import code, count, details, listed, paragraphs
from budwood.base.numbers import dollars, roughly
from budwood.ledger.record import Sacrifice
from budwood.models.budget import cap
from budwood.pipeline.compare_plan import ComparisonForecast
from budwood.pipeline.kind import kind_of
from budwood.pipeline.plan import Forecast

_SACRIFICES: dict[Sacrifice, str] = {
    "no skill": "skips the run with no skill",
    "neighbours": "measures fewer related skills",
    "repeats": "repeats cases less often",
    "search steps": "tries fewer edits",
    "target cases": "writes fewer cases",
}


def plan_report(plan: Forecast, control: bool) -> str:
    name, cases = code(plan.artifact.name), plan.cases
    run, edits = ("control", "random edits") if control else ("search", "edits")
    opening = f"**Dry run: a {run} on {name} would take {likely_cost(plan)}.** Nothing was changed or spent."
    if not kind_of(plan.artifact.kind).rests_on_a_model:
        asks = f"A model is asked at most {count(plan.search_rollouts, 'time')}, for a test that fails and for patches."
        return paragraphs(opening, f"{asks} One test can show a fix, and no statistical gain.")
    steps = _steps_for_a_request(plan) if plan.has_target else _steps(plan, run, edits)
    return paragraphs(
        opening,
        f"It has {cases['train']} training, {cases['val']} validation and {cases['holdout']} held-out cases.",
        "\n".join(f"{number}. {step}" for number, step in enumerate(filter(None, steps), 1)),
        "A control proposes nothing, and claims no gain." if control else smallest_gain(plan),
        small_print(plan),
    )


def small_print(plan: Forecast) -> str:
    return paragraphs(_fitting(plan), _left_out(plan), f"{_basis(plan.reply_tokens)} {_limits(plan)}")


def comparison_plan_report(plan: ComparisonForecast) -> str:
    if not plan.artifacts:
        return "**Dry run: nothing to measure, since no existing artifact changed.**"
    lines = [
        f"- {code(each.artifact.name)}, on {count(each.cases, 'case')}"
        + (f", with the related skills {listed(each.neighbours)}." if each.neighbours else ".")
        for each in plan.artifacts
    ]
    return paragraphs(
        f"**Dry run: the comparison would take {likely_cost(plan)}.** Nothing was changed or spent.",
        f"It would run cases about {count(plan.rollouts, 'time')}, to measure:",
        "\n".join(lines),
        *(f"It would leave out {code(each.artifact.name)}. {each.reason}" for each in plan.left_out),
        _fitting(plan),
        _left_out(plan),
        _limits(plan),
    )


def likely_cost(plan: "Forecast | ComparisonForecast") -> str:
    tokens = f"about {roughly(plan.tokens)} tokens"
    if plan.model is None:
        return f"{tokens}; no model is set"
    return f"{tokens} on {code(plan.model)}, {'at an unknown price' if plan.usd is None else dollars(plan.usd)}"


def smallest_gain(plan: Forecast) -> str:
    cases = count(plan.held_out, "held-out case")
    if plan.smallest_gain is None:
        return f"**No gain could be shown:** that takes {plan.cases_needed} held-out cases, and it has {plan.held_out}."
    return (
        f"**The smallest gain that {cases} could show is {plan.smallest_gain * 100:.0f} points**, if each passes or "
        f"fails whole. At least {plan.cases_needed} must get better, and more if any gets worse."
    )


def _steps(plan: Forecast, run: str, edits: str) -> list[str]:
    return [
        f"A model writes about {count(plan.cases_to_write, 'more case')}." if plan.cases_to_write else "",
        f"The {run} tries {edits} to {code(plan.artifact.path)}, running cases at most "
        f"{count(plan.search_rollouts, 'time')}.",
        f"The best edit is measured on its own cases{_with_related(plan)}",
    ]


def _steps_for_a_request(plan: Forecast) -> list[str]:
    return [
        "A model turns the request into a check. If the request is too vague, the run stops there with a question.",
        f"It writes a few cases to learn from. Then it writes {plan.held_out} held-out cases that test the request, "
        f"and {plan.counter_cases} nearby ones that catch a fix that goes too far.",
        f"The search tries edits to {code(plan.artifact.path)}, running cases at most "
        f"{count(plan.search_rollouts, 'time')}.",
        f"The best edit is measured on those and on its own cases{_with_related(plan)}",
    ]


def _with_related(plan: Forecast) -> str:
    others = f", and on those of {listed(plan.neighbours)}" if plan.neighbours else ""
    return f"{others}. That runs cases about {count(plan.final_rollouts, 'time')}."


def _fitting(plan: "Forecast | ComparisonForecast") -> str:
    if not plan.gave_up:
        return ""
    return f"To keep the cost down, the plan {'; '.join(_SACRIFICES[what] for what in plan.gave_up)}."


def _left_out(plan: "Forecast | ComparisonForecast") -> str:
    gaps = "\n".join(f"- {gap}" for gap in plan.goes_without)
    return details("What the run would leave out", gaps) if gaps else ""


def _basis(reply_tokens: int | None) -> str:
    if reply_tokens is None:
        return "No reply has been seen yet, so the cost is a guess from the length of the texts."
    return f"The cost assumes replies of {count(reply_tokens, 'token')}, as in the last run."


def _limits(plan: "Forecast | ComparisonForecast") -> str:
    return cap(plan.budget, is_priced=plan.usd is not None or plan.model is None)
