"""What a search will do and cost, fitted to the budget. It needs no model, and a dry run and a real one share it."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from budwood.artifacts.model import Artifact
from budwood.base.values import Value
from budwood.cases.assertions import RUBRIC
from budwood.cases.model import Assertion, Case, Purpose, Split
from budwood.cases.splits import distinct, in_split
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.config.operator import Operator
from budwood.config.settings import Settings
from budwood.gates.gain import LEAST_GAIN
from budwood.gates.statistics import alpha_for, cases_needed
from budwood.harnesses.judge_probes import BUILT_IN
from budwood.harnesses.rollouts import Harness
from budwood.harnesses.rules import rules_of
from budwood.ledger.past import Past
from budwood.ledger.record import Sacrifice
from budwood.ledger.store import Ledger
from budwood.models.budget import Budget
from budwood.pipeline.costs import Cost, Estimator
from budwood.pipeline.fitting import USABLE_SHARE, Size, fitted, spot_checked
from budwood.pipeline.kind import kind_of
from budwood.pipeline.measuring_costs import Measuring
from budwood.pipeline.searching import Plan
from budwood.pipeline.written_cases import SEEN_SPLITS, held_out_wanted
from budwood.search.terms import least_rollouts, minibatch_size, validation_size

GOAL_CASES, COUNTER_CASES = 18, 18
"""Held out. `benchmarks/targets.py` shows what these numbers can tell apart."""
TRAINING_CASES: dict[Purpose, int] = {"target": 5, "counter": 3}
PROPOSALS = 3
FEWEST_OWN_CASES = 4
"""An artifact with fewer gets this many written, so that something catches regressions in its ordinary work."""
_MOST_REGRESSION_CASES = 60
_MORE_CASES_AN_ATTEMPT, _MOST_GOAL_CASES = 2, 30
_LIKELY_PROPOSALS = 8
_TO_BE_WRITTEN = Case(id="", prompt="." * 400, assertions=(Assertion(type=RUBRIC, value="." * 200),), origin="model")


class Forecast(Value):
    """The fields are public, as the JSON of `evolve --dry-run`."""

    artifact: Artifact
    model: str | None
    cases: dict[Split, int]
    """The distinct cases that can be scored today."""
    cases_to_write: int
    neighbours: tuple[str, ...]
    held_out: int
    """Those that can show a gain, once the missing cases are written."""
    alpha: float
    cases_needed: int
    """How many held-out cases must get better, with none getting worse, for a gain to be shown."""
    smallest_gain: float | None
    """For cases that pass or fail whole. None: no gain could be shown."""
    search_rollouts: int
    final_rollouts: int
    tokens: int
    usd: float | None
    """What the fitted plan is expected to cost. None when no model is set or its price is not known."""
    budget: Budget
    has_target: bool
    counter_cases: int
    repeats: int
    gave_up: tuple[Sacrifice, ...]
    reply_tokens: int | None
    """The length of real replies, if the cost rests on any."""
    goes_without: tuple[str, ...] = ()
    """The files and cases that the run would leave out."""


@dataclass(frozen=True)
class Fitted:
    forecast: Forecast
    size: Size
    least_rollouts: int
    """What it takes to try one edit."""
    measuring: Cost
    """What the search must leave over."""
    rollout: Cost
    """One of the search's."""
    usd_at_worst: float


def fit_search(
    catalog: Catalog,
    entry: Entry,
    settings: Settings,
    operator: Operator,
    ledger: Ledger,
    attempts: int | None = None,
    reply_tokens: float | None = None,
    replay: Case | None = None,
    harness: Harness | None = None,
) -> Fitted:
    """`attempts` counts the earlier attempts at the run's goal, and is None for a run with no goal.

    `replay` stands for the goal's cases, where they are replays. `harness` is the run's, if one is under way.
    """
    entry.require_changeable()
    estimator = Estimator.of(catalog, entry.artifact, settings, operator, ledger, reply_tokens, harness)
    budget, past = Budget.lower_of(operator, settings.budget), Past(ledger, entry.artifact)
    carried = past.unmerged_cases() if attempts is None else ()
    cases = [
        case for case in past.split([*entry.cases, *map(entry.adopt, carried)]) if estimator.harness.can_score(case)
    ]
    measuring = Measuring(catalog, entry, estimator)
    if attempts is None:
        work = _open_search(measuring, cases, settings, past)
    else:
        work = _targeted(measuring, cases, attempts, replay)

    # The tokens may end a search sooner. That only lowers the forecast, since replies may be shorter than was thought.
    in_tokens = max(work.least, int(budget.tokens / work.rollout.counted_tokens))

    def before_measuring(size: Size) -> Cost:
        return work.before_measuring(replace(size, search_rollouts=min(size.search_rollouts, in_tokens)))

    def usd_at_worst(size: Size) -> float:
        return (before_measuring(size) + measuring.cost(work.final(size), size.settings, at_worst=True)).usd

    most = kind_of(entry.artifact.kind).most_rollouts(settings, budget.rollouts)
    steps = [work.rollouts_for(proposals) for proposals in range(PROPOSALS, 0, -1)]
    size = Size(settings, min(most, steps[0]), work.goal_cases)
    size = spot_checked(size, measuring.related_usd, budget.usd, has_target=attempts is not None)
    usable = USABLE_SHARE * budget.usd
    size = fitted(size, usd_at_worst, usable, [*steps, work.least])
    if attempts is None:  # An open search takes what is left.
        lengths = range(size.search_rollouts, most + 1)
        fitting = bisect.bisect(lengths, usable, key=lambda n: usd_at_worst(replace(size, search_rollouts=n)))
        size = replace(size, search_rollouts=lengths[max(0, fitting - 1)])

    final = measuring.cost(work.final(size), size.settings)
    total = before_measuring(size) + final
    if attempts is not None:  # The search ends at its first fix, which may be any of its proposals.
        shortest = replace(size, search_rollouts=work.least)
        total = (total + before_measuring(shortest) + final) * 0.5
    held_out, needed = size.goal_cases or work.held_out, cases_needed(work.alpha)
    forecast = Forecast(
        artifact=entry.artifact,
        model=estimator.model,
        cases={split: distinct(in_split(cases, split)) for split in get_args(Split)},
        cases_to_write=work.to_write + size.goal_cases,
        neighbours=tuple(other.artifact.name for other, _ in measuring.likely(size.settings)),
        held_out=held_out,
        alpha=work.alpha,
        cases_needed=needed,
        smallest_gain=max(LEAST_GAIN, needed / held_out) if held_out >= needed else None,
        search_rollouts=size.search_rollouts,
        final_rollouts=round(final.rollouts),
        tokens=round(total.tokens),
        usd=round(total.usd, 4) if estimator.is_priced else None,
        budget=budget,
        has_target=attempts is not None,
        counter_cases=0 if attempts is None else COUNTER_CASES,
        repeats=size.settings.repeats,
        gave_up=size.gave_up,
        reply_tokens=None if estimator.reply_tokens is None else round(estimator.reply_tokens),
    )
    reserved = measuring.cost(work.final(size), size.settings, at_worst=True)
    return Fitted(forecast, size, work.least, reserved, work.rollout, usd_at_worst(size))


def goal_cases_for(attempts: int) -> int:
    """Each further attempt at a behaviour must meet a stricter limit, so it gets more cases."""
    return min(_MOST_GOAL_CASES, GOAL_CASES + _MORE_CASES_AN_ATTEMPT * attempts)


def own_regression_cases(cases: Sequence[Case]) -> list[Case]:
    """Choose a fix's regression cases among the artifact's own: all critical ones, then held-out ones first."""
    ranked = sorted(cases, key=lambda case: (case.split != "holdout", case.key))
    keys = set(list(dict.fromkeys(case.key for case in ranked))[:_MOST_REGRESSION_CASES])
    return [case for case in cases if case.critical or case.key in keys]


@dataclass(frozen=True)
class _Work:
    """A run's cases, with a placeholder for each that is yet to be written."""

    measuring: Measuring
    seen: Sequence[Case]
    kept_back: Sequence[Case]
    stand_in: Case
    to_write: int
    writing_calls: int
    alpha: float
    least: int
    held_out: int = 0
    goal_cases: int = 0

    @property
    def rollout(self) -> Cost:
        version = self.measuring.entry.usable_version()
        sample = self.seen[:20] or [self.stand_in]
        loaded = rules_of(version.kind).loaded(version, None)
        return self.measuring.estimator.rollouts(loaded, sample) * (1 / len(sample))

    def final(self, size: Size) -> list[Case]:
        return [*self.kept_back, *[self.stand_in.model_copy(update={"purpose": "target"})] * size.goal_cases]

    def rollouts_for(self, proposals: int) -> int:
        return max(self.least, self._step(0) * (1 + proposals))

    def before_measuring(self, size: Size) -> Cost:
        estimator, version = self.measuring.estimator, self.measuring.entry.usable_version()
        rules, step = rules_of(version.kind), self._step(size.search_rollouts)
        proposals = max(1, min(_LIKELY_PROPOSALS, size.search_rollouts // step - 1))
        loaded = rules.loaded(version, None)
        first_use = estimator.first_use(loaded, self.seen)
        cost = self.rollout * min(size.search_rollouts, step * (1 + _LIKELY_PROPOSALS)) + first_use
        cost += (estimator.proposal(loaded, self.seen) + first_use) * proposals
        written, with_files = self.to_write + size.goal_cases, estimator.harness.runs_code([self.stand_in])
        cost += estimator.writing(rules.as_read(version), written, self.writing_calls, with_files)
        if self.to_write or any(map(estimator.harness.is_judged, self.kept_back)):
            cost += estimator.judge_test(len(BUILT_IN))
        return cost

    def _step(self, rollouts: int) -> int:
        """Give the rollouts that one candidate takes."""
        if self.goal_cases:
            return len(self.seen)
        validated = validation_size(rollouts)
        return max(1, min(len(self.seen), validated + minibatch_size(rollouts, validated)))


def _targeted(measuring: Measuring, cases: Sequence[Case], attempts: int, replay: Case | None) -> _Work:
    version = measuring.entry.usable_version()
    is_choice = bool(rules_of(version.kind).choices(version))
    stand_in = (
        Case(id="", prompt=_TO_BE_WRITTEN.prompt, expected_tool="")
        if is_choice
        else measuring.entry.adopt(_TO_BE_WRITTEN)
    )
    stand_in = replay or stand_in
    seen, own = [stand_in] * sum(TRAINING_CASES.values()), own_regression_cases(cases)
    missing = max(0, FEWEST_OWN_CASES - distinct(own)) if kind_of(version.kind).has_written_cases and not replay else 0
    counters = [stand_in.model_copy(update={"purpose": "counter", "corrections": ()})] * COUNTER_CASES
    reported = stand_in.model_copy(update={"purpose": "target"})
    return _Work(
        measuring,
        seen,
        kept_back=[*own, *[stand_in] * missing, *counters, reported],
        stand_in=stand_in,
        to_write=len(seen) + COUNTER_CASES + missing,
        writing_calls=5,
        alpha=alpha_for(attempts + 1),
        least=2 * len(seen),
        goal_cases=goal_cases_for(attempts),
    )


def _open_search(measuring: Measuring, cases: Sequence[Case], settings: Settings, past: Past) -> _Work:
    fresh = in_split(cases, "holdout")
    alpha = alpha_for(past.measurements(fresh) + 1)
    needed, held_out = cases_needed(alpha), distinct(fresh)
    min_cases = settings.min_cases if kind_of(measuring.entry.artifact.kind).has_written_cases else 0
    to_write = max(0, min_cases - distinct(cases))
    if min_cases and (to_write or held_out < needed):
        held_out = max(held_out, held_out_wanted(min_cases, needed))
        to_write = max(to_write, held_out - distinct(fresh))
    hidden, plan = held_out - distinct(fresh), Plan.of(cases)
    stand_in = measuring.entry.adopt(_TO_BE_WRITTEN)
    seen = [*plan.train, *plan.val, *[stand_in] * (to_write - hidden)]
    validating = len(plan.val) + (to_write - hidden) // len(SEEN_SPLITS)
    final = [case for case in plan.final if case.split == "holdout" or case.critical] if hidden else plan.final
    return _Work(
        measuring,
        seen,
        kept_back=[*final, *[stand_in] * hidden],
        stand_in=stand_in,
        to_write=to_write,
        writing_calls=2 if to_write else 0,
        alpha=alpha,
        least=least_rollouts(len(seen) - validating, validating),
        held_out=held_out,
    )
