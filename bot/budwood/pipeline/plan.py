"""What a search would do and cost, worked out with no model and no sandbox."""

from collections.abc import Sequence
from typing import get_args

from budwood.artifacts.catalog import Catalog, Entry
from budwood.artifacts.model import Artifact, Version
from budwood.cases.model import Case, Split
from budwood.cases.splits import distinct, in_split
from budwood.config.operator import Operator
from budwood.config.settings import Settings
from budwood.gates.gain import LEAST_GAIN
from budwood.gates.statistics import alpha_for, cases_needed
from budwood.harnesses.rollouts import Harness
from budwood.kinds import kind_of, rules_of
from budwood.ledger.past import Past
from budwood.ledger.store import Ledger
from budwood.models.budget import Budget
from budwood.models.choice import choose_models
from budwood.models.provider import price_of
from budwood.pipeline.grow import held_out_wanted
from budwood.pipeline.searching import GUESSED_REPLY_TOKENS, Plan, input_tokens
from budwood.values import Value

_GUESSED_AGENT_CALLS = 4
_GUESSED_JUDGE_TOKENS = 600


class Forecast(Value):
    """The fields are public, as the JSON of `evolve --dry-run`."""

    artifact: Artifact
    model: str | None
    cases: dict[Split, int]
    """The distinct cases that can be scored today."""
    cases_to_write: int
    neighbours: tuple[str, ...]
    held_out: int
    """Once the missing cases are written."""
    alpha: float
    cases_needed: int
    """How many held-out cases must get better, with none getting worse, for a gain to be shown."""
    smallest_gain: float | None
    """For cases that pass or fail whole. None: no gain could be shown."""
    search_rollouts: int
    final_rollouts: int
    tokens: int
    usd: float | None
    """None when no model is set or its price is not known."""
    budget: Budget


def forecast(catalog: Catalog, entry: Entry, settings: Settings, operator: Operator, ledger: Ledger) -> Forecast:
    """Estimate a run that uses its whole budget of rollouts."""
    entry.require_changeable()
    kind, loaded = kind_of(entry.artifact.kind), rules_of(entry.artifact.kind).loaded
    version, past = entry.usable_version(), Past(ledger, entry.artifact)
    harness, budget = Harness.of(settings, 1, {}, catalog.tree), Budget.lower_of(operator, settings.budget)
    cases = [case for case in past.split([*entry.cases, *past.unmerged_cases()]) if harness.can_score(case)]
    fresh = in_split(cases, "holdout")
    alpha = alpha_for(past.looks(fresh) + 1)
    needed, held_out = cases_needed(alpha), distinct(fresh)
    min_cases = settings.min_cases if kind.has_written_cases else 0
    to_write = max(0, min_cases - distinct(cases))
    if min_cases and (to_write or held_out < needed):
        held_out = max(held_out, held_out_wanted(min_cases, needed))
        to_write = max(to_write, held_out - distinct(fresh))

    each = _rollout(harness, loaded(version, None), cases)
    final = len(Plan.of(cases).final) + held_out - distinct(fresh)
    search = min(kind.most_rollouts(settings, budget.rollouts), budget.tokens // sum(each))
    bare = min(final, settings.no_skill_cases) if kind.can_be_absent else 0
    work = [(search + to_write, each), (2 * settings.repeats * final + bare, each)]
    near = kind.likely_neighbours(catalog, entry, settings)
    for other, number in near:
        tokens = _rollout(harness, loaded(version, other.usable_version()), other.cases)
        work.append((2 * settings.repeats * number, tokens))

    model = choose_models(operator, settings)["task"] if operator.model else None
    price = price_of(model, operator) if model else None
    return Forecast(
        artifact=entry.artifact,
        model=model,
        cases={split: distinct(in_split(cases, split)) for split in get_args(Split)},
        cases_to_write=to_write,
        neighbours=tuple(other.artifact.name for other, _ in near),
        held_out=held_out,
        alpha=alpha,
        cases_needed=needed,
        smallest_gain=max(LEAST_GAIN, needed / held_out) if held_out >= needed else None,
        search_rollouts=search,
        final_rollouts=sum(rollouts for rollouts, _ in work[1:]),
        tokens=sum(rollouts * sum(tokens) for rollouts, tokens in work),
        usd=sum(rollouts * price.of(*tokens) for rollouts, tokens in work) if price else None,
        budget=budget,
    )


def _rollout(harness: Harness, version: Version, cases: Sequence[Case]) -> tuple[int, int]:
    """Guess the input and reply tokens of one rollout."""
    calls = _GUESSED_AGENT_CALLS if harness.runs_code(cases) else 1
    judged = sum(map(harness.is_judged, cases)) / len(cases) if cases else 0
    read = calls * input_tokens(version, cases) + judged * _GUESSED_JUDGE_TOKENS
    return round(read), round((calls + judged) * GUESSED_REPLY_TOKENS)
