"""The host's side of a search: what it may spend, what it is given, and whether its answer can be used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from budwood.artifacts.catalog import Entry
from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.cases.splits import distinct, in_split
from budwood.dojo.quoting import found_in
from budwood.dojo.withheld import texts_of
from budwood.errors import BudgetError, ProviderError, SandboxError
from budwood.gates.comparison import MOST_UNSCORED
from budwood.gates.regression import FEWEST_TESTABLE_CASES
from budwood.gates.text import SizeLimits
from budwood.kinds import kind_of, rules_of
from budwood.ledger.record import Search
from budwood.models.budget import Budget, Reserve
from budwood.models.calls import Role
from budwood.pipeline.bench import Bench
from budwood.pipeline.measure import CONFIRMING_REPEATS
from budwood.reports.numbers import dollars
from budwood.reports.text import code, count
from budwood.search.job import SearchJob, SearchResult, least_rollouts

if TYPE_CHECKING:
    from budwood.pipeline.evolve import EvolveRequest

_CHARACTERS_A_TOKEN = 4
GUESSED_REPLY_TOKENS = 200
_LEAST_OTHER_TOKENS = 25
"""For a short reply, and the marks around each message."""
_REFLECTION_CHARACTERS = 1500
"""The instructions and the feedback in a request for an edit."""
_SANDBOX_START_SECONDS = 5
_GROWN_CHARACTERS = SizeLimits().growth_characters


@dataclass(frozen=True)
class Plan:
    """Which cases a search is given, and which are kept back to measure its result."""

    train: tuple[Case, ...]
    val: tuple[Case, ...]
    final: tuple[Case, ...]
    guards: tuple[Case, ...] = ()

    @classmethod
    def of(cls, cases: Sequence[Case], reported: str = "") -> "Plan":
        train, val = in_split(cases, "train"), in_split(cases, "val")
        # With few held-out cases, the others run too. They can show a drop, though never a gain.
        few = distinct(in_split(cases, "holdout")) < FEWEST_TESTABLE_CASES
        final = tuple(
            c for c in cases if few or c.split == "holdout" or c.critical or c.origin == "issue" or c.key == reported
        )
        return cls(train, val, final) if train else cls(val, (), final)

    def guarding(self, bench: Bench, broken: Mapping[str, set[str]]) -> "Plan":
        """Add the cases that reverted edits broke, a neighbour's among them, given their keys by artifact."""
        # A neighbour may have the same task as one that is held out here.
        own = {case.key for case in (*self.train, *in_split(self.final, "holdout"))}
        borrowed = [
            case.model_copy(update={"split": "train", "neighbour": entry.version})
            for path, keys in sorted(broken.items())
            if (entry := bench.catalog.at(path)) and entry.is_usable
            for case in entry.cases
            if case.key in keys and case.key not in own and bench.harness.can_score(case)
        ]
        guards = [case for case in self.train if any(case.key in keys for keys in broken.values())]
        return replace(self, train=(*self.train, *borrowed), guards=(*guards, *borrowed))


def require_budget(bench: Bench, entry: Entry, plan: Plan) -> None:
    """Refuse a budget that could not try one candidate and then measure it."""
    name, budget = code(entry.artifact.name), bench.budget
    rollouts = least_rollouts(len(plan.train), len(plan.val))
    spare_tokens(budget, entry, rollouts)
    reserve = _reserve(bench, entry, plan)
    usd, left = (rollouts + reserve.rollouts) * reserve.usd_per_rollout, budget.usd - (bench.usage.usd or 0)
    if left < usd:
        raise BudgetError(
            f"Trying and measuring one edit to {name} needs about {dollars(usd)}, and {dollars(left)} is left.",
            "Raise the budget.",
        )


def spare_tokens(budget: Budget, entry: Entry, rollouts: int) -> int:
    """Give the tokens that a search of so many rollouts can do without, or refuse a budget too small for it."""
    version = entry.usable_version()
    each = input_tokens(rules_of(version.kind).loaded(version, None), entry.cases)
    # The broker admits a call only if the budget has a token for each of its bytes.
    reflection = each * _CHARACTERS_A_TOKEN + _REFLECTION_CHARACTERS
    tokens = (rollouts + 1) * (each + _LEAST_OTHER_TOKENS) + reflection if rollouts else 0
    if budget.rollouts < rollouts:
        need, have = count(rollouts, "rollout"), budget.rollouts
    elif budget.tokens < tokens:
        need, have = f"about {count(tokens, 'token')}", budget.tokens
    else:
        return budget.tokens - tokens
    raise BudgetError(
        f"Trying one edit to {code(entry.artifact.name)} needs {need}, and the budget is {have:,}.", "Raise the budget."
    )


def search(
    bench: Bench,
    entry: Entry,
    plan: Plan,
    request: "EvolveRequest",
    guidance: str,
    banned: tuple[str, ...],
    start: Version | None,
    sessions: str,
) -> tuple[dict[str, str], Search]:
    """Give the files that the best candidate changes, and an account of the search."""
    baseline, given = entry.usable_version(), (*plan.train, *plan.val)
    public = [*baseline.files.values(), *(start or baseline).files.values(), *texts_of(entry.cases)]
    public += baseline.assets.values()
    job = SearchJob(
        harness=bench.harness,
        baseline=baseline,
        train=plan.train,
        val=plan.val,
        guards=plan.guards,
        guidance=guidance,
        sessions=sessions,
        unquotable=bench.withheld.marks([sessions, *texts_of(given)], public),
        rollouts=bench.budget.rollouts,
        tokens=bench.budget.tokens,
        control=request.control,
        seed=request.seed,
        limits=SizeLimits(),
        banned=banned,
        start=start,
    )
    meter = bench.broker.meter
    meter.reserve = _reserve(bench, entry, plan)
    try:
        found = kind_of(baseline.kind).search(bench, entry, job)
    finally:
        meter.reserve = None
    rules = rules_of(baseline.kind)
    if fault := rules.check_edit(start or baseline, found.files):
        raise SandboxError(f"The search gave an edit that it may not make: {code(fault)}.")
    if not found.moves:
        _require_answers(bench, found)
    if found_in([*found.files.values(), *found.refused.values()], job.unquotable):
        raise SandboxError("The search gave an edit that quotes a trace.")
    gates = rules.check(baseline, baseline.with_files(found.refused), SizeLimits())
    account = Search(
        seed=request.seed,
        seen=seen_by(plan),
        candidates=found.candidates,
        tree=found.tree,
        dropped=found.dropped,
        refused=tuple(finding for finding in gates if finding.outcome == "fail"),
        halted=found.halted,
        moves=found.moves,
        stopped_by=found.stopped_by,
        usage=meter.usage(searching=True),
    )
    return {path: text for path, text in found.files.items() if text != baseline.files.get(path)}, account


def seen_by(plan: Plan) -> tuple[str, ...]:
    return tuple(sorted({case.key for case in (*plan.train, *plan.val)}))


def _require_answers(bench: Bench, found: SearchResult) -> None:
    """A search that the provider failed has not shown that there is nothing better."""
    missed, proposals = found.dropped.get("got no answer", 0), found.candidates + sum(found.dropped.values())
    if found.stopped_by == "unscored":
        role: Role = "task"
        fault = "The search could score no case"
    elif missed > MOST_UNSCORED * proposals:
        role, fault = "reflection", f"The provider failed {count(missed, 'request')} for an edit"
    else:
        return
    cause = f": {code(bench.broker.last_failure, 300)}" if bench.broker.last_failure else ""
    raise ProviderError(
        f"{fault} on {code(bench.broker.models[role].label)}{cause}.", "Check the provider, then try again."
    )


def input_tokens(version: Version, cases: Sequence[Case]) -> int:
    prompt = sum(len(case.prompt) for case in cases) // max(1, len(cases))
    texts = (*version.preamble.values(), *version.files.values(), *version.alongside.values())
    return (sum(map(len, texts)) + prompt) // _CHARACTERS_A_TOKEN


def _reserve(bench: Bench, entry: Entry, plan: Plan) -> Reserve:
    own = entry.usable_version()
    neighbours, loaded = kind_of(own.kind).neighbourhood(bench, entry, None).measured, rules_of(own.kind).loaded
    work = [(loaded(own, None), plan.final)]
    work += [(loaded(own, neighbour.entry.usable_version()), tuple(neighbour.cases)) for neighbour in neighbours]
    price, rollouts, usd = bench.broker.models["task"].price, 0, 0.0
    for version, cases in work:
        runs = 2 * (len(cases) * bench.settings.repeats + CONFIRMING_REPEATS * sum(case.critical for case in cases))
        read = input_tokens(version, cases) + _GROWN_CHARACTERS // _CHARACTERS_A_TOKEN // 2
        rollouts += runs
        usd += runs * price.of(read, GUESSED_REPLY_TOKENS) if price else 0
    tests = bench.settings.test_timeout_seconds * (bool(bench.settings.test_command) + len(bench.settings.benchmarks))
    return Reserve(
        rollouts=rollouts,
        usd_per_rollout=usd / max(1, rollouts),
        seconds=min(_SANDBOX_START_SECONDS * (2 + len(neighbours)) + tests, bench.budget.minutes * 30),
    )
