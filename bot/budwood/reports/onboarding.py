"""The text of the onboarding pull request: what is here, what a run would cost, and what the reader can do."""

from collections.abc import Iterable, Sequence

from budwood.base.markdown import cell, code, count, paragraphs
from budwood.base.numbers import dollars, roughly
from budwood.base.tables import table
from budwood.catalog.catalog import Catalog
from budwood.config.operator import Operator
from budwood.config.settings import PATHS, Settings
from budwood.harnesses.agents.known import laid_out_for
from budwood.ledger.store import Ledger
from budwood.pipeline.plan import Forecast, fit_search
from budwood.reports.dashboard import MOST_ARTIFACTS, bullets, problems_section, section


def onboarding_body(catalog: Catalog, ledger: Ledger, operator: Operator) -> str:
    entries = catalog.scored_entries
    cases = sum({(entry.artifact.kind, entry.artifact.family): len(entry.cases) for entry in entries}.values())
    usable = sorted((entry for entry in entries if entry.is_usable), key=lambda entry: not entry.cases)
    plans = [fit_search(catalog, entry, Settings(), operator, ledger).forecast for entry in usable[:MOST_ARTIFACTS]]
    return paragraphs(
        f"**budwood found {count(len(entries), 'artifact')} and {count(cases, 'case')} here.** Nothing has been spent.",
        "When you ask, it searches for a better text for an artifact, measures that on cases that the search never "
        "saw, and opens a pull request with the scores.",
        _choices(operator),
        _found(plans, len(usable) - len(plans), operator),
        agent_advice(catalog.tree.paths),
        _thin(plans),
        problems_section(catalog.problems),
        _first_step(plans),
    )


def agent_advice(paths: Iterable[str]) -> str:
    """Suggest the agent that a repository is laid out for. It costs more, so a person has to choose it."""
    agent = laid_out_for(paths)
    if agent is None:
        return ""
    return (
        f"This repository is laid out for {agent.title}. To measure skills in {agent.label} itself, set "
        f"`harness: {agent.name}` in the settings. Its own prompt adds about {agent.prompt_tokens:,} tokens to each "
        f"call. Add it to the sandbox with `budwood image --agent {agent.name}`. The Action does that by itself."
    )


def _choices(operator: Operator) -> str:
    return section(
        "Merge or close",
        f"- **Merge** to add `{PATHS[0]}` and get a dashboard issue, with each score and a checkbox that starts a run. "
        "You can edit the settings on this branch first. Merging starts no run.\n"
        "- **Close** to do without both. budwood will not ask again.",
        "Either way, it obeys `/evolve` from people with write access, and measures their pull requests that change an "
        f"artifact. Those spend from a budget of {dollars(operator.max_usd)} a run and "
        f"{dollars(operator.monthly_usd)} a month. To stop all spending, set `budget.monthly_usd` to 0.",
    )


def _found(plans: Sequence[Forecast], unlisted: int, operator: Operator) -> str:
    if not plans:
        return ""
    rows = [
        (
            cell(plan.artifact.name),
            plan.artifact.kind,
            sum(plan.cases.values()),
            plan.cases["holdout"],
            f"{plan.smallest_gain * 100:.0f} points" if plan.smallest_gain else "None",
            f"{roughly(plan.tokens)} tokens" + ("" if plan.usd is None else f", {dollars(plan.usd)}"),
        )
        for plan in plans
    ]
    model = f", on {code(operator.model)}" if operator.model else ". No model is set yet"
    unpriced = operator.model and plans[0].usd is None
    return section(
        "What is here",
        table(
            ["Artifact", "Kind", "Cases:", "Held out:", "Smallest gain it could show:", "Likely cost of a run:"], rows
        ),
        f"{count(unlisted, 'more artifact')} did not fit. `budwood check` lists them." if unlisted else "",
        f"A cost is a guess from the length of the texts, for a search that uses all its rollouts{model}."
        + (" That model's price is not known, so each run is capped in tokens." if unpriced else "")
        + (
            " Both figures count the cases that a model would write first."
            if any(p.cases_to_write for p in plans)
            else ""
        ),
    )


def _thin(plans: Sequence[Forecast]) -> str:
    lines = [
        f"{code(plan.artifact.name)} has {count(plan.cases['holdout'], 'held-out case')}, and showing a gain takes "
        f"{plan.cases_needed}."
        + (f" A model would write about {count(plan.cases_to_write, 'case')} first." if plan.cases_to_write else "")
        for plan in plans
        if _is_thin(plan)
    ]
    advice = "Reports mark such cases as model-written. Your own, in `evals/evals.json`, are better evidence."
    return section("Too thin to measure", bullets(lines, "the table has them."), advice if lines else "")


def _first_step(plans: Sequence[Forecast]) -> str:
    if not plans:
        return "**Next:** fix the problems above. This text is then brought up to date."
    name = min(plans, key=_is_thin).artifact.name
    return (
        f"**Next:** merge, then open an issue that says what goes wrong, and comment {code(f'/evolve {name}')} on it."
    )


def _is_thin(plan: Forecast) -> bool:
    return plan.cases["holdout"] < plan.cases_needed
