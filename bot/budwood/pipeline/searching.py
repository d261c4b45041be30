"""The host's side of a search: what it may spend, what it is given, and whether its answer can be used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from budwood.analysis.withheld import texts_of
from budwood.artifacts.model import Version
from budwood.base.errors import ProviderError, SandboxError
from budwood.base.markdown import code, count, listed, tame
from budwood.base.quoting import found_in
from budwood.base.secrets.scan import mask_secrets
from budwood.cases.goal import Goal
from budwood.cases.model import Case
from budwood.cases.splits import distinct, in_split
from budwood.catalog.entry import Entry
from budwood.gates.comparison import MOST_UNSCORED
from budwood.gates.regression import FEWEST_TESTABLE_CASES
from budwood.gates.text import SizeLimits
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.rules import rules_of
from budwood.ledger.record import Search
from budwood.models.budget import Reserve
from budwood.models.calls import Role
from budwood.pipeline.context import RunContext
from budwood.pipeline.costs import Cost
from budwood.pipeline.kind import kind_of
from budwood.pipeline.request import EvolveRequest
from budwood.search.job import SearchJob
from budwood.search.terms import Mandate, SearchResult

_SANDBOX_START_SECONDS = 5
_REASON_CHARACTERS = 1500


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

    def guarding(self, context: RunContext, broken: Mapping[str, set[str]]) -> "Plan":
        """Add the cases that reverted edits broke, a related skill's among them, given their keys by artifact."""
        # A related skill may have the same task as one that is held out here.
        own = {case.key for case in (*self.train, *in_split(self.final, "holdout"))}
        borrowed = [
            case.model_copy(update={"split": "train", "neighbour": entry.version})
            for path, keys in sorted(broken.items())
            if (entry := context.catalog.at(path)) and entry.is_usable
            for case in entry.cases
            if case.key in keys and case.key not in own and context.harness.can_score(case)
        ]
        guards = [case for case in self.train if any(case.key in keys for keys in broken.values())]
        return replace(self, train=(*self.train, *borrowed), guards=(*guards, *borrowed))


@dataclass(frozen=True)
class Brief:
    """What a search is told, besides its cases. `Terms` explains the fields."""

    request: EvolveRequest
    mandate: Mandate
    banned: tuple[str, ...]
    start: Version | None
    sessions: str = ""
    target: Goal | None = None
    known: Mapping[str, Outcome] = field(default_factory=dict)
    proposals: int | None = None


def search(
    context: RunContext, entry: Entry, plan: Plan, brief: Brief, rollouts: int, measuring: Cost, rollout: Cost
) -> tuple[dict[str, str], Search]:
    """Give the files that the best candidate changes, and an account.

    The cost of `measuring` is left over. `rollout` is what one of the search's own is expected to cost.
    """
    request, start, sessions = brief.request, brief.start, brief.sessions
    given = (*plan.train, *plan.val)
    scripts = [] if request.control else kind_of(entry.artifact.kind).patchable(context, entry, given)
    baseline, start = entry.usable_version().opening(scripts), start and start.opening(scripts)
    public = [*baseline.files.values(), *(start or baseline).files.values(), *texts_of(entry.cases)]
    public += [*baseline.assets.values(), *baseline.shared.values()]
    public += [text for case in given if case.replay for text in case.replay.files.values()]
    job = SearchJob(
        harness=context.harness,
        baseline=baseline,
        train=plan.train,
        val=plan.val,
        guards=plan.guards,
        guidance=request.words,
        mandate=brief.mandate,
        target=brief.target,
        known={case.key: brief.known[case.key] for case in plan.train if case.key in brief.known},
        proposals=brief.proposals,
        sessions=sessions,
        unquotable=context.withheld.marks([sessions, *texts_of(given)], public),
        rollouts=max(1, rollouts),
        tokens=context.budget.tokens,
        control=request.control,
        seed=request.seed,
        limits=SizeLimits(),
        banned=brief.banned,
        start=start,
    )
    meter = context.broker.meter
    meter.reserve = _reserve(context, measuring, rollout, context.harness.runs_code(given))
    try:
        found = kind_of(baseline.kind).search(context, entry, job)
    finally:
        meter.reserve = None
    rules = rules_of(baseline.kind)
    if problem := rules.check_edit(start or baseline, found.files):
        raise SandboxError(f"The search gave an edit that it may not make: {code(problem)}.")
    if taken := [p for p in found.files if p not in (start or baseline).files and p in context.catalog.tree.paths]:
        raise SandboxError(f"The search gave an edit that would overwrite {listed(taken)}.")
    problem = _too_much_unscored(found, context, may_quote=not job.unquotable)
    if not found.moves and not context.interruption:
        _require_answers(context, found, problem)
    if found_in([*found.files.values(), *found.refused.values()], job.unquotable):
        raise SandboxError("The search gave an edit that quotes a trace.")
    gates = rules.check(baseline, baseline.with_files(found.refused), SizeLimits())
    # A reason may mention the sessions that the search saw.
    reason = "" if job.unquotable else tame(found.reason, _REASON_CHARACTERS)
    account = Search(
        seed=request.seed,
        seen=seen_by(plan),
        candidates=found.candidates,
        tree=found.tree,
        dropped=found.dropped,
        refused=tuple(finding for finding in gates if finding.outcome == "fail"),
        halted=found.halted,
        moves=found.moves,
        reason=reason,
        pruned=found.pruned,
        stopped_by="interrupted" if context.interruption else found.stopped_by,
        fault=problem,
        usage=meter.usage(searching=True),
    )
    return {path: text for path, text in found.files.items() if text != baseline.files.get(path)}, account


def seen_by(plan: Plan) -> tuple[str, ...]:
    return tuple(sorted({case.key for case in (*plan.train, *plan.val)}))


def _too_much_unscored(found: SearchResult, context: RunContext, may_quote: bool) -> str:
    gap = found.unscored
    if gap is None or gap.missed <= MOST_UNSCORED * gap.of:
        return ""
    cause = _cause(context, gap.cause) if may_quote else ""
    return f"The search could not score {gap.missed} of {gap.of} {gap.what}{cause}."


def _cause(context: RunContext, said: str) -> str:
    """A provider's message can repeat what it was sent."""
    return f": {code(mask_secrets(said), 300)}" if said and not context.withheld.is_quoted_in(said) else ""


def _require_answers(context: RunContext, found: SearchResult, unscored: str) -> None:
    """A search that the provider failed has not shown that there is nothing better."""
    missed, proposals = found.dropped.get("got no answer", 0), found.candidates + sum(found.dropped.values())
    if found.stopped_by == "unscored":
        role: Role = "task"
        problem = "The search could score no case"
    elif missed > MOST_UNSCORED * proposals:
        role, problem = "reflection", f"The provider failed {count(missed, 'request')} for an edit"
    elif unscored:
        raise ProviderError(unscored, "Check the provider and those cases, then try again.")
    else:
        return
    cause = _cause(context, context.broker.last_failure)
    raise ProviderError(
        f"{problem} on {code(context.broker.models[role].label)}{cause}.", "Check the provider, then try again."
    )


def _reserve(context: RunContext, measuring: Cost, rollout: Cost, runs_code: bool) -> Reserve:
    settings = context.settings
    commands = len(settings.benchmarks) + (1 if settings.test_command else 0)
    tests = settings.test_timeout_seconds * commands
    return Reserve(
        rollouts=round(measuring.rollouts),
        usd_per_rollout=measuring.usd / max(1, measuring.rollouts),
        usd_per_search_rollout=rollout.usd,
        seconds=min(_SANDBOX_START_SECONDS * (2 + settings.max_neighbours) + tests, context.budget.minutes * 30),
        runs_code=runs_code,
    )
