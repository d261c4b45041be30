"""The part of the pipeline that every change shares, whoever made it: measure, then gate."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from budwood.artifacts import changes
from budwood.artifacts.model import Artifact, Version
from budwood.artifacts.traits import traits_of
from budwood.base.errors import BudgetError, ProviderError, SandboxError
from budwood.base.markdown import code, count
from budwood.base.secrets.scan import mask_secrets
from budwood.cases.assertions import is_rubric, rubric_of
from budwood.cases.model import Case
from budwood.gates.addresses import check_addresses
from budwood.gates.comparison import Comparison
from budwood.gates.finding import Finding, Verdict
from budwood.gates.gain import JudgeTest
from budwood.gates.guards import parts_of
from budwood.gates.shrink import check_shrunk_text
from budwood.gates.text import SizeLimits
from budwood.gates.verdict import Evidence, decide
from budwood.harnesses.attempt import OVERFLOWED
from budwood.harnesses.rules import rules_of
from budwood.ledger.past import OVERUSED_AT_ATTEMPTS
from budwood.ledger.record import CaseCount, Edit, Result
from budwood.pipeline.agent_gaps import missing_packages, unloaded
from budwood.pipeline.context import RunContext
from budwood.pipeline.context_window import overflow
from budwood.pipeline.costs import tokens_in
from budwood.pipeline.kind import Subject, kind_of
from budwood.pipeline.measure import Runner, Sides, measure, measure_no_skill
from budwood.pipeline.related import RelatedArtifacts
from budwood.pipeline.repository_checks import check_repository
from budwood.pipeline.rubrics import set_aside_unmeasurable
from budwood.pipeline.tool_calls import unused_tools

_STOPS = (BudgetError, ProviderError, SandboxError)
_GROUPS = {"target": "goal case", "counter": "nearby case", "own": "own case"}
_OLD_CASES_DAYS = 180
_KEPT_DIFF_CHARACTERS = 40_000


def assess(
    context: RunContext, subjects: Sequence[Subject], head: str, judge: JudgeTest | None, attempt: str = ""
) -> list[Result]:
    """Measure each change and its related skills, and give each a verdict. Each `attempt` of a recheck is fresh."""
    tests = check_repository(context, head, attempt) if head != context.base else []
    if any(subject.shrink for subject in subjects):
        context.harness = context.harness.model_copy(update={"counts_loading": True})
    hoods = [_related_artifacts(context, subject) for subject in subjects]
    theirs = [case for hood in hoods for related in hood.measured for case in related.cases]
    set_aside_unmeasurable(context, [*(case for subject in subjects for case in subject.to_run), *theirs])
    subjects = [replace(s, to_run=[case for case in s.to_run if context.harness.can_score(case)]) for s in subjects]
    for hood in hoods:
        hood.keep_scorable(context.harness)
    gathered: dict[int, Evidence] = {}
    stopped: dict[int, Result] = {}
    # Should the money run out, it does so on the largest.
    for index in sorted(range(len(subjects)), key=lambda index: _weight(subjects[index])):
        try:
            gathered[index] = _gather(context, subjects[index], hoods[index], tests, judge, head, attempt)
        except _STOPS as error:
            if len(subjects) == 1:
                raise
            stopped[index] = Result(artifact=subjects[index].entry.artifact, verdict="errored", error=str(error))
    decisions = decide(list(gathered.values()), context.settings.max_neighbour_slowdown)
    found = stopped | {
        index: _result(context, subjects[index], evidence, hoods[index], *decision)
        for (index, evidence), decision in zip(gathered.items(), decisions, strict=True)
    }
    results = [found[index] for index in range(len(subjects))]
    return results if attempt else [_with_no_skill(context, *pair) for pair in zip(subjects, results, strict=True)]


def describe_edit(before: Version, after: Version) -> Edit | None:
    """Describe a change to any of an artifact's files, its scripts included."""
    pages = [path for path in before.assets | after.assets if path.lower().endswith(".md")]
    prose = [version.opening(pages).with_files(version.shared) for version in (before, after)]
    before, after = before.whole, after.whole
    paths = tuple(path for path, _, _ in changes.committed_files(before, after))
    if not paths:
        return None
    sections = changes.changed_sections(*prose) if traits_of(before.kind).has_sections else ()
    added, removed = changes.line_counts(before, after)
    return Edit(
        id=changes.change_id(before, after),
        undo_id=changes.change_id(after, before),
        paths=paths,
        added=added,
        removed=removed,
        sections=tuple(map(mask_secrets, sections)),
        diff=mask_secrets(changes.unified_diff(before, after))[:_KEPT_DIFF_CHARACTERS],
    )


def _weight(subject: Subject) -> float:
    return tokens_in(subject.versions[1]) * len(subject.to_run)


def _related_artifacts(context: RunContext, subject: Subject) -> RelatedArtifacts:
    before, after = subject.versions
    kind = kind_of(before.kind)
    return RelatedArtifacts() if before == after else kind.related_artifacts(context, subject.entry, subject.changed)


def _gather(
    context: RunContext,
    subject: Subject,
    hood: RelatedArtifacts,
    tests: list[Finding],
    judge: JudgeTest | None,
    head: str,
    attempt: str,
) -> Evidence:
    def compare(artifact: Artifact, cases: Sequence[Case], runner: Runner, **facts: object) -> Comparison:
        judged = {case.key for case in cases if context.harness.is_judged(case)}
        is_guarded, is_strict = subject.target is not None, subject.shrink is not None and "relation" not in facts
        comparison = measure(artifact, cases, judged, context.settings.repeats, runner, is_guarded, is_strict)
        return comparison.model_copy(update=facts)

    before, after = subject.versions
    kind, rules = kind_of(before.kind), rules_of(before.kind)
    runner = kind.runner(context, subject, head, attempt)
    own = compare(subject.changed.artifact, subject.to_run, runner, searched=subject.look > 0)
    try:
        own, neighbours, examined = kind.examine(context, subject, own, head, runner)
    except _STOPS as error:
        own, neighbours, examined = own.model_copy(update={"stopped_by": str(error)}), [], []
    neighbours = [*neighbours, *subject.comparisons]
    for related in hood.measured:
        artifact, theirs = related.entry.artifact, related.entry.usable_version()
        sides = Sides(
            context, artifact, rules.loaded(before, theirs), rules.loaded(after, theirs.sharing(after)), attempt
        )
        try:
            found = compare(artifact, related.cases, sides, relation=related.relation)
        except _STOPS as error:
            missed = len(related.cases)
            found = Comparison(artifact=artifact, relation=related.relation, unscored=missed, stopped_by=str(error))
        if found.is_sound or found.cause != OVERFLOWED:
            neighbours.append(found)
        else:
            hood.gaps.append(f"The related skill {code(found.artifact.name)}: the two do not fit the model together.")
    on_text = subject.findings
    if subject.shrink:
        on_text = check_shrunk_text(subject.shrink, before, after)
    elif on_text is None:
        on_text = rules.check(before, after, SizeLimits())
    on_text = [*on_text, *check_addresses(before, after, subject.cases)]
    findings = [*examined, *on_text, *tests] if before != after else tests
    was_asked_for = subject.was_asked_for and before != after
    return Evidence(own, neighbours, findings, subject.look, subject.reported, judge, was_asked_for, subject.shrink)


def _result(
    context: RunContext,
    subject: Subject,
    evidence: Evidence,
    hood: RelatedArtifacts,
    verdict: Verdict,
    findings: list[Finding],
) -> Result:
    before, after = subject.versions
    edit = describe_edit(before, after)
    if edit and (tests := tuple(case.program for case in subject.cases if case.program)):
        edit = edit.model_copy(update={"tests": tests})
    idle = kind_of(before.kind).idle_gates
    findings = [finding for finding in findings if finding.gate not in idle or finding.outcome == "fail"]
    tasks = {case.key: case for case in subject.cases if context.harness.can_score(case)}
    census = Counter((case.split or "holdout", case.origin) for case in tasks.values())
    gaps = kind_of(before.kind).gaps(context, subject)
    in_agent = [*unloaded(context, evidence.own), *missing_packages(context, subject.entry, subject.to_run)]
    gaps = [*unused_tools(context, evidence.own, subject.to_run), *gaps]
    if partly_seen := evidence.own.partly_seen:
        unchecked = "Checks whose code gave no verdict, or on parts of files that the judge could not be shown"
        gaps.append(f"{unchecked}: in {count(partly_seen, 'case')}.")
    return Result(
        artifact=subject.changed.artifact,
        verdict=verdict,
        error=_why_unsound(context, subject, evidence) if verdict == "errored" else "",
        edit=edit,
        hashes=(before.hash, after.hash),
        own=evidence.own,
        neighbours=tuple(evidence.neighbours),
        findings=tuple(findings if edit else (finding for finding in findings if finding.gate in ("judge", "tests"))),
        look=subject.look if edit else 0,
        census=tuple(CaseCount(split=split, origin=origin, cases=n) for (split, origin), n in sorted(census.items())),
        harnesses=tuple(sorted({context.harness.name_for(case) for case in subject.to_run})),
        gaps=(*_left_out(context, subject, hood), *gaps, *hood.gaps, *in_agent, *_gaps_of_the_run(context, subject)),
        proposal=subject.proposal,
        target=subject.target,
        shrink=subject.shrink,
        set_aside=tuple(sorted(rubric for rubric in _rubrics(subject) if context.harness.screened.get(rubric))),
    )


def _left_out(context: RunContext, subject: Subject, hood: RelatedArtifacts) -> list[str]:
    """Name the files and cases that were skipped, on either version or in a related skill that ran."""
    theirs = [gap for related in hood.measured for gap in related.entry.gaps]
    return list(dict.fromkeys([*subject.entry.gaps, *subject.changed.gaps, *theirs, *context.catalog.gaps]))


def _rubrics(subject: Subject) -> set[str]:
    """Those of a case from a trace may quote it, and so are never recorded."""
    checks = (check for case in subject.cases if case.origin != "trace" for check in case.assertions)
    return {rubric_of(check) for check in checks if is_rubric(check)}


def _with_no_skill(context: RunContext, subject: Subject, result: Result) -> Result:
    can_be_absent = kind_of(result.artifact.kind).can_be_absent and subject.versions[0].text
    if result.own is None or result.verdict == "errored" or not can_be_absent:
        return result
    no_skill = measure_no_skill(context, result.own, subject.versions[0], subject.to_run)
    return result.model_copy(update={"own": result.own.model_copy(update={"no_skill": no_skill})})


def _why_unsound(context: RunContext, subject: Subject, evidence: Evidence) -> str:
    unsound = next(c for c in (evidence.own, *evidence.neighbours) if c.stopped_by or not c.is_sound)
    if unsound.stopped_by:
        return unsound.stopped_by
    name = code(unsound.artifact.name)
    if not unsound.unscored:
        return f"{name} has no cases that can be run. Write some (docs/guides/write-cases.md), or run `budwood cases`."
    if unsound.cause == OVERFLOWED:
        is_chat = "chat" in map(context.harness.kind_for, subject.to_run)
        return str(overflow(context, unsound.artifact.name, subject.versions[0], is_chat))
    part = next((part for part in parts_of(unsound) if part.unscored and not part.is_sound), unsound)
    noun = _GROUPS[next(iter(part.unscored_by_purpose))] if part.is_guard else "case"
    total = count(part.unscored + len(part.pairs), noun)
    return f"{part.unscored} of the {total} of {name} could not be scored: {code(unsound.cause, 300)}."


def _gaps_of_the_run(context: RunContext, subject: Subject) -> list[str]:
    gaps, kind = [], kind_of(subject.entry.artifact.kind)
    written = context.repository.last_changed(context.base, subject.entry.case_files)
    if written and (context.time - written).days > _OLD_CASES_DAYS:
        gaps.append(f"Recent requests: the cases last changed on {written:%Y-%m-%d}.")
    if subject.target:
        gaps.append("Real requests of this kind: a model wrote the check and the cases, and no person has read them.")
    elif subject.shrink:
        gaps.append("Long tasks, and points that no case checks: each passage has a few cases, with brief replies.")
    elif subject.look >= OVERUSED_AT_ATTEMPTS:
        how_to_fix = "`budwood cases` replaces it" if kind.has_written_cases else "Replace it"
        gaps.append(f"Fresh cases: this held-out set has been used by {subject.look} searches. {how_to_fix}.")
    if context.broker.masked_a_secret:
        gaps.append("Text that looks like a secret: it was masked before the model saw it, in both versions.")
    if kind.rests_on_a_model:
        gaps.append(f"Any model but {code(context.broker.models['task'].label)}.")
    return gaps
