"""Gating and measuring a change that was written outright: a learned skill, a consolidation, a merge or an archiving.

It reads two commits and the change's `Intent`, so a proposal is examined again just as it was the first time.
"""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass

from budwood.artifacts.model import Artifact
from budwood.base.errors import BudgetError, InputError, ProviderError, SandboxError
from budwood.base.markdown import code
from budwood.cases.model import Case
from budwood.catalog.entry import Entry
from budwood.config.settings import read_settings
from budwood.gates.authoring import check_triggers
from budwood.gates.comparison import Comparison, change_in
from budwood.gates.finding import Finding
from budwood.gates.writes import check_write, files_in
from budwood.ledger.past import Past
from budwood.ledger.record import Intent, Result, Run
from budwood.pipeline.assess import assess, describe_edit
from budwood.pipeline.context import RunContext
from budwood.pipeline.judge import check_judge
from budwood.pipeline.kind import Subject, authored_of, kind_of
from budwood.pipeline.measure import Sides, measure
from budwood.pipeline.repository_checks import check_repository
from budwood.pipeline.tool_calls import check_tool_calls
from budwood.pipeline.triggers import measure_triggers
from budwood.repository.git import Repository
from budwood.repository.listing import Listing
from budwood.repository.tree import Tree


@dataclass(frozen=True)
class Candidate:
    head: str
    intent: Intent
    cases: Sequence[Case] = ()
    reported: str = ""
    look: int = 0


def fingerprints(repository: Repository, base: str, head: str, intent: Intent) -> tuple[str, str]:
    """Give the hashes, before and after, of all that a change's numbers depend on."""
    return _fingerprint(repository.tree(base), intent), _fingerprint(repository.tree(head), intent)


def structural_result(repository: Repository, base: str, head: str, fallback: Artifact) -> Result:
    """Gate a change by its structure alone. Passing is `unproven`, since nothing was measured."""
    before, after, paths = repository.tree(base), repository.tree(head), repository.changed_paths(base, head)
    if not paths:
        return Result(artifact=fallback, verdict="no_gain")
    artifacts, findings = check_write(before, after, paths, read_settings(before))
    old, new = files_in(before, paths), files_in(after, paths)
    edit = describe_edit(old, new)
    return Result(
        artifact=artifacts[0] if artifacts else fallback,
        verdict="rejected" if any(finding.outcome == "fail" for finding in findings) else "unproven",
        edit=edit and edit.model_copy(update={"paths": tuple(paths)}),
        hashes=(old.hash, new.hash),
        findings=tuple(findings),
        gaps=("Its effect on any task: no case ran.",),
    )


def screen(context: RunContext, candidate: Candidate) -> Result:
    """Apply the gates that need no model, so that nothing is spent on a change that fails one."""
    intent, tree = candidate.intent, context.repository.tree(candidate.head)
    result = structural_result(context.repository, context.base, candidate.head, intent.artifact)
    findings = [*intent.provenance, *result.findings]
    edit = result.edit
    if edit and result.verdict != "rejected" and intent.archived != intent.artifact.path:
        old, new = (entry.usable_version() for entry in _entries(context, candidate))
        findings += authored_of(intent.artifact.kind).screen(context, tree, (old, new), intent, candidate.cases)
        edit = edit if intent.archived else describe_edit(old, new)
    is_rejected = any(finding.outcome == "fail" for finding in findings)
    return Result(
        artifact=intent.artifact,
        verdict="rejected" if is_rejected else "unproven" if edit else "no_gain",
        edit=edit,
        hashes=fingerprints(context.repository, context.base, candidate.head, intent),
        findings=tuple(findings),
        gaps=result.gaps,
    )


def examine(context: RunContext, candidate: Candidate, attempt: str = "") -> Result:
    intent, screened = candidate.intent, screen(context, candidate)
    if screened.verdict != "unproven":
        return screened
    if intent.archived == intent.artifact.path:
        tests = check_repository(context, candidate.head, attempt)
        verdict = "rejected" if any(finding.outcome == "fail" for finding in tests) else "unproven"
        return screened.model_copy(update={"verdict": verdict, "findings": (*screened.findings, *tests)})
    old, new = _entries(context, candidate)
    findings, comparisons = list(screened.findings), _on_absorbed(context, new, intent, attempt)
    gaps: list[str] = []
    if kind_of(intent.artifact.kind).is_picked and not old.usable_version().text:
        comparisons, gaps = measure_triggers(context, new, attempt)
        findings.append(check_triggers(comparisons))
    to_run = [case for case in candidate.cases if context.harness.can_score(case)]
    judged = [case for case in to_run if context.harness.is_judged(case)]
    subject = Subject(
        old,
        new,
        candidate.cases,
        to_run,
        candidate.look,
        candidate.reported,
        findings=findings,
        comparisons=comparisons,
    )
    [result] = assess(context, [subject], candidate.head, check_judge(context, judged) if judged else None, attempt)
    gaps = [*_own_gaps(intent), *gaps, *result.gaps]
    kept = tuple(
        finding for finding in result.findings if intent.archived or not _is_summed_up(finding, result, comparisons)
    )
    facts = {"edit": screened.edit, "hashes": screened.hashes, "gaps": tuple(gaps), "findings": kept}
    return result.model_copy(update=facts | ({"verdict": "unproven"} if _is_harmless_tidying(result, intent) else {}))


def examine_again(context: RunContext, head: str, proposal: Run, attempt: str) -> Result:
    """Measure a proposal as it would merge now, or as it was merged."""
    assert proposal.intent
    intent, first = proposal.intent, proposal.results[0]
    if first.hashes and _fingerprint(context.repository.tree(head), intent) != first.hashes[1]:
        reason = "The text has been edited since, and the sources were not kept."
        lapsed = (f.model_copy(update={"outcome": "not_run", "reason": reason}) for f in intent.provenance)
        intent = intent.model_copy(update={"provenance": tuple(lapsed)})
    # Measuring again until chance gives a gain is one more attempt, unless the gain was already shown.
    is_settled = not first.look or (first.verdict == "improved" and intent == proposal.intent)
    look = first.look if is_settled else Past(context.ledger, intent.artifact).measurements(proposal.cases) + 1
    try:
        result = examine(context, Candidate(head, intent, proposal.cases, proposal.growth.reported, look), attempt)
    except (BudgetError, InputError, ProviderError, SandboxError) as error:
        result = Result(artifact=intent.artifact, verdict="errored", error=str(error))
    return result.model_copy(update={"proposal": proposal.id})


def _entries(context: RunContext, candidate: Candidate) -> tuple[Entry, Entry]:
    artifact, tree = candidate.intent.artifact, context.repository.tree(candidate.head)
    read = authored_of(artifact.kind).read
    return read(context, context.catalog.tree, artifact), read(context, tree, artifact)


def _fingerprint(tree: Tree, intent: Intent) -> str:
    path = intent.artifact.path
    if intent.archived:
        listing = Listing(tree.paths)
        return files_in(
            tree, [path, *listing.under(posixpath.dirname(intent.archived)), *listing.under(posixpath.dirname(path))]
        ).hash
    return authored_of(intent.artifact.kind).fingerprint(tree, intent.artifact)


def _on_absorbed(context: RunContext, keeper: Entry, intent: Intent, attempt: str) -> list[Comparison]:
    """The merged skill must do the archived one's work as well as that did."""
    absorbed, cases = context.catalog.at(intent.archived), intent.archived_cases
    if absorbed is None:
        return []
    check_tool_calls(context, cases)
    sides = Sides(context, absorbed.artifact, absorbed.usable_version(), keeper.usable_version(), attempt)
    judged = {case.key for case in cases if context.harness.is_judged(case)}
    found = measure(absorbed.artifact, cases, judged, context.settings.repeats, sides)
    return [found.model_copy(update={"relation": f"{code(keeper.artifact.name)} takes its place"})]


def _is_summed_up(finding: Finding, result: Result, triggers: list[Comparison]) -> bool:
    """The triggers gate speaks for each skill that was only offered its requests, unless something failed."""
    offered = {each.artifact.path for each in triggers} - {
        n.artifact.path for n in result.neighbours if n not in triggers
    }
    return finding.outcome == "pass" and finding.subject in offered


def _is_harmless_tidying(result: Result, intent: Intent) -> bool:
    """A consolidation or a merge is worth proposing with no gain, so long as no score fell. It claims none."""
    is_tidying = intent.archived or authored_of(intent.artifact.kind).is_tidying(intent)
    changes = [change_in(each.pairs) for each in (result.own, *result.neighbours) if each]
    return bool(is_tidying) and result.verdict == "no_gain" and all(change and change.size >= 0 for change in changes)


def _own_gaps(intent: Intent) -> list[str]:
    if intent.archived:
        return [f"Whether requests for the archived skill now reach {code(intent.artifact.name)}."]
    return authored_of(intent.artifact.kind).gaps(intent)
