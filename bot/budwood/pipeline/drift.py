"""Whether merged gains have lasted, and if not, whether the model or the artifact changed."""

from dataclasses import dataclass

from budwood.artifacts.model import Artifact, Version
from budwood.base.errors import BudgetError, ProviderError, SandboxError
from budwood.base.markdown import code, listed
from budwood.cases.model import Case
from budwood.catalog.catalog import Catalog
from budwood.gates.comparison import Comparison
from budwood.gates.drift import check_drift
from budwood.ledger.record import Result, Run
from budwood.pipeline.assess import describe_edit
from budwood.pipeline.context import RunContext
from budwood.pipeline.environment import Environment
from budwood.pipeline.kind import kind_of
from budwood.pipeline.measure import Sides, measure
from budwood.pipeline.proposals import state_of
from budwood.pipeline.tool_calls import check_tool_calls


@dataclass(frozen=True)
class _Watched:
    artifact: Artifact
    proposal: Run
    reference: Run
    """The run whose scores the ledger has for the text that was merged."""
    recorded: Comparison
    set_aside: tuple[str, ...]
    then: Version
    now: Version
    cases: list[Case]


def recheck_all(environment: Environment, base: str) -> Run:
    """Measure each artifact's last merged text and its present one again. With no merged change, nothing is spent."""
    with RunContext(environment, base) as context, context.ending_gently():
        if run := context.ledger.find(environment.run_id):
            return run
        merged = [run for run in context.ledger.runs if run.branch and state_of(context.ledger, run) == "merged"]
        artifacts = [(run.results[0].artifact, run) for run in merged]
        latest = {artifact.address: run for artifact, run in artifacts if kind_of(artifact.kind).rests_on_a_model}
        watched = [found for proposal in latest.values() if (found := _watch(context, proposal))]
        results = [_check(context, one, len(watched)) for one in watched]
        run = context.record(action="weekly", results=results)
        now = listed(run.served_by)
        notes = [
            f"{code(one.artifact.name)} was recorded on {listed(one.reference.served_by)}; now {now} answers."
            for one in watched
            if run.served_by and not set(run.served_by) <= set(one.reference.served_by)
        ]
        notes += [note for one in watched if (note := _upgrade_note(context, one))]
        run = run.model_copy(update={"notes": (*notes, *context.withheld.notes)})
        context.stop_if_interrupted(run)
        if results:
            context.ledger.add(run)
        return run


def _upgrade_note(context: RunContext, one: _Watched) -> str:
    """A release of budwood may pin a later version of a real agent, which can move scores as a new model does."""
    real = context.harness.real
    if real is None or not any(case.measured_by == real.name for case in one.cases):
        return ""
    if any(real.cli.label in result.harnesses for result in one.reference.results):
        return ""
    return f"{code(one.artifact.name)} was recorded in another version of its agent; now {real.cli.label} runs it."


def _watch(context: RunContext, proposal: Run) -> _Watched | None:
    artifact, merge = proposal.results[0].artifact, context.ledger.event(proposal.id, "merged")
    if merge is None or context.repository.find(merge.commit) is None:
        return None
    then, now = (
        Catalog(context.repository.tree(merge.commit)).at(artifact.address),
        context.catalog.at(artifact.address),
    )
    if not (then and then.version and now and now.version):
        return None
    # The latest is best: the proposal's own scores were chosen for being high.
    for run in reversed(context.ledger.runs):
        for result in run.results:
            same_text = result.hashes and result.hashes[1] in (then.version.hash, then.version.hash_of_texts)
            if proposal.id in (run.id, result.proposal) and same_text and result.own and result.own.is_sound:
                pairs = result.own.pairs if result.target else result.own.telling or result.own.pairs
                keys = {pair.key for pair in pairs}
                cases = [case for case in context.withheld.cases_of(proposal) if case.key in keys]
                return _Watched(artifact, proposal, run, result.own, result.set_aside, then.version, now.version, cases)
    return None


def _check(context: RunContext, one: _Watched, among: int) -> Result:
    if not one.cases:
        return Result(artifact=one.artifact, verdict="errored", error="Its cases have expired with their traces.")
    # Scores can be set beside the recorded ones only if the same checks count.
    context.harness = context.harness.model_copy(update={"screened": dict.fromkeys(one.set_aside, True)})
    repeats = 1 if one.recorded.with_purpose("target") else context.settings.repeats

    def attempt(name: str) -> Comparison:
        judged = {case.key for case in one.cases if context.harness.is_judged(case)}
        sides = Sides(context, one.artifact, one.then, one.now, name)
        return measure(one.artifact, one.cases, judged, repeats, sides)

    try:
        check_tool_calls(context, one.cases)
        found = attempt("first")
        findings = check_drift(one.recorded, found, among, edited=one.then != one.now)
        if failed := {finding.gate for finding in findings if finding.outcome == "fail"}:
            found = attempt("second")
            findings = check_drift(one.recorded, found, among, edited=one.then != one.now, only=failed)
    except (BudgetError, ProviderError, SandboxError) as error:
        return Result(artifact=one.artifact, verdict="errored", error=str(error))
    has_regressed = any(finding.outcome == "fail" for finding in findings)
    if not found.is_sound and not has_regressed:
        return Result(
            artifact=one.artifact, verdict="errored", error=f"Too few cases were scored: {code(found.cause)}."
        )
    return Result(
        artifact=one.artifact,
        verdict="regressed" if has_regressed else "no_gain",
        edit=describe_edit(one.then, one.now),
        own=found,
        findings=tuple(findings),
        proposal=one.proposal.id,
    )
