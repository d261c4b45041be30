"""Measuring the difference between two commits."""

from dataclasses import replace

from budwood.artifacts.changes import committed_files
from budwood.artifacts.model import Artifact, Version
from budwood.base.errors import BudgetError, InputError, ProviderError, SandboxError
from budwood.base.markdown import code, listed
from budwood.catalog.catalog import Catalog, finders
from budwood.catalog.entry import Entry
from budwood.config import settings
from budwood.ledger.past import Past
from budwood.ledger.record import Intent, Result, Run
from budwood.pipeline.assess import assess, describe_edit
from budwood.pipeline.authored import examine_again
from budwood.pipeline.compare_plan import ComparisonForecast, LeftOut, fit_comparison
from budwood.pipeline.context import RunContext
from budwood.pipeline.environment import Environment
from budwood.pipeline.judge import check_judge
from budwood.pipeline.kind import Subject, kind_of
from budwood.pipeline.repository_checks import require_baselines, require_tests_can_run
from budwood.pipeline.tool_calls import check_tool_calls
from budwood.repository.tree import through_links


def compare(environment: Environment, base: str, head: str, proposal: Run | None = None) -> Run:
    """Measure every artifact that differs. Cases and settings are the base's, so a change cannot weaken them."""
    with RunContext(environment, base) as context, context.ending_gently():
        run = compare_on(context, environment.repository.resolve(head), proposal)
        context.stop_if_interrupted(run)
        return run


def dry_run(environment: Environment, base: str, head: str) -> ComparisonForecast:
    """Give the plan that `compare` would follow, or raise what would stop it."""
    with RunContext(environment, base, is_dry=True) as context:
        head = environment.repository.resolve(head)
        subjects, unusable = _subjects(context, Catalog(context.repository.tree(head)), head, None, "")
        if unusable and not subjects:
            raise InputError(" ".join(result.error for result in unusable))
        plan = _preflight(context, subjects, "", may_sample=False)
        unread = (LeftOut(artifact=result.artifact, reason=result.error) for result in unusable)
        return plan.model_copy(update={"left_out": (*plan.left_out, *unread)})


def compare_on(context: RunContext, head: str, proposal: Run | None, attempt: str = "") -> Run:
    """A `proposal` says that the change to its artifact is budwood's. An `attempt` measures that one alone."""
    changed = Catalog(context.repository.tree(head))
    paths = context.repository.changed_paths(context.base, head)
    intent = proposal.intent if proposal else None
    authored = [examine_again(context, head, proposal, attempt)] if proposal and intent else []
    subjects, unusable = _subjects(context, changed, head, proposal, attempt)
    judge, results = None, []
    if subjects:
        try:
            check_tool_calls(context, [case for subject in subjects for case in subject.to_run])
            plan = _preflight(context, subjects, attempt, may_sample=True)
            reasons = {each.artifact: each.reason for each in plan.left_out}
            affordable = [subject for subject in subjects if subject.entry.artifact not in reasons]
            judged = [case for subject in affordable for case in subject.to_run if context.harness.is_judged(case)]
            judge = check_judge(context, judged) if judged else None
            results = assess(context, affordable, head, judge, attempt)
            results += [
                Result(artifact=artifact, verdict="errored", error=f"{reason} Raise the budget.")
                for artifact, reason in reasons.items()
            ]
        except (BudgetError, ProviderError, SandboxError) as error:
            results = [Result(artifact=s.entry.artifact, verdict="errored", error=str(error)) for s in subjects]
    source = "the run's record" if any(subject.proposal for subject in subjects) else "the base"
    notes = (*notes_on(context.catalog, changed, paths, source if subjects else None, intent), *context.withheld.notes)
    results = [*authored, *results, *unusable]
    return context.record(action="compare", head=head, results=tuple(results), judge=judge, notes=notes)


def _preflight(context: RunContext, subjects: list[Subject], attempt: str, may_sample: bool) -> ComparisonForecast:
    """Refuse what can be refused, and fit the rest to the budget. A dry run is this and no more."""
    if subjects:
        require_tests_can_run(context)
        require_baselines(context, attempt)
    return fit_comparison(context, subjects, may_sample)


def _subjects(
    context: RunContext, changed: Catalog, head: str, proposal: Run | None, attempt: str
) -> tuple[list[Subject], list[Result]]:
    """Give the changes to measure, and a result for each that cannot be read."""
    subjects, unusable = [], []
    proposed = proposal.results[0].artifact if proposal else None
    paths = context.repository.changed_paths(context.base, head)
    for entry, successor in changed_artifacts(context.catalog, changed, paths, proposed):
        is_own = proposed and (entry.artifact.kind, entry.artifact.name) == (proposed.kind, proposed.name)
        own = proposal if is_own else None
        if (attempt and not own) or (own and own.intent):
            continue
        try:
            subjects.append(_subject(context, entry, successor, head, own))
        except InputError as error:
            unusable.append(Result(artifact=entry.artifact, verdict="errored", error=str(error)))
    return [replace(s, to_run=list(filter(context.harness.can_score, s.cases))) for s in subjects], unusable


def changed_artifacts(
    base: Catalog, head: Catalog, paths: list[str], proposed: Artifact | None = None
) -> list[tuple[Entry, Entry]]:
    """Pair each artifact that differs with what it became. A proposal's edit is measured once, as what it was."""
    paths = through_links(base.tree, head.tree, paths)
    pairs = [pair for finder in finders() for pair in finder.changed(base, head, paths)]
    old, new = (catalog.at(proposed.address) if proposed else None for catalog in (base, head))
    if not (old and new and (own := _edited(old, new))):
        return pairs
    others = [(a, b) for a, b in pairs if a.artifact != old.artifact and not (_edited(a, b) or {""}) <= own]
    return [(old, new), *others]


def _edited(old: Entry, new: Entry) -> set[str]:
    if not (old.version and new.version):
        return set()
    return {path for path, _, _ in committed_files(old.version.whole, new.version.whole)}


def _subject(context: RunContext, entry: Entry, changed: Entry, head: str, proposal: Run | None) -> Subject:
    before, after = entry.usable_version(), _readable(changed)
    past = Past(context.ledger, entry.artifact)
    edit = describe_edit(before, after)
    for run, result in reversed(past.proposals()):
        same_edit = bool(edit and result.edit and edit.id == result.edit.id)
        if (run.id == proposal.id) if proposal else (same_edit or _brings_in(context, head, run)):
            # Measuring again until chance gives a gain is one more attempt, unless the gain was already shown.
            cases = context.withheld.cases_of(run)
            measurements = past.attempts(result.target) if result.target else past.measurements(cases)
            if result.shrink:
                measurements = max(measurements, past.shrinks(cases))
            attempt = result.look if same_edit and result.verdict == "improved" else measurements + 1
            subject = Subject(entry, changed, cases, (), attempt, run.growth.reported, run.id, target=result.target)
            was_asked_for = bool(run.request) and kind_of(before.kind).rests_on_a_model
            return replace(subject, was_asked_for=was_asked_for, shrink=result.shrink)
    return Subject(entry, changed, past.split(entry.cases), ())


def _readable(entry: Entry) -> Version:
    return entry.version or entry.usable_version()


def _brings_in(context: RunContext, head: str, proposal: Run) -> bool:
    contains = context.repository.is_ancestor
    return bool(proposal.head and contains(proposal.head, head) and not contains(proposal.head, context.base))


def notes_on(
    base: Catalog,
    head: Catalog,
    paths: list[str],
    source: str | None,
    intent: Intent | None,
    checks_settings: bool = True,
) -> tuple[str, ...]:
    """Say what else a change does. `source` is where the cases came from, if any were run.

    A caller that reports broken settings itself turns off `checks_settings`.
    """
    paths = through_links(base.tree, head.tree, paths)
    successors = {entry.artifact.path: head.successor(entry, base) for entry in base.entries}
    kept = {successor.artifact.path for successor in successors.values() if successor}
    if intent:  # The skill that it adds or archives is in its own result.
        kept.add(intent.artifact.path)
        successors.pop(intent.archived, None)
    case_files = {path for catalog in (base, head) for entry in catalog.all_entries for path in entry.case_files}
    notes = []
    if checks := [path for path in paths if path in case_files or path in settings.PATHS]:
        effect = f"Those in {source} were used." if source else "Once it is merged, they judge later changes."
        notes.append(f"This changes cases or settings ({listed(checks)}). {effect}")
    notes += [
        f"After this change, no run can read {problem}"
        for problem in _new_problems(base, head, checks, checks_settings)
    ]
    if unread := _unread_changes(base, head, paths):
        notes.append(f"Runs leave out these, so their changes were not measured: {listed(unread)}.")
    if added := [entry.artifact.name for entry in head.entries if entry.artifact.path not in kept]:
        notes.append(f"New, so not measured: {listed(added)}.")
    gone = (path for path in paths if path not in head.tree.paths and path not in successors)
    others = {entry.artifact.path for entry in base.all_entries if entry.artifact.traits.is_part}.intersection(gone)
    if removed := [*(path for path, successor in successors.items() if successor is None), *sorted(others)]:
        notes.append(f"Removed, so not measured: {listed(removed)}.")
    return tuple(notes)


def _unread_changes(base: Catalog, head: Catalog, paths: list[str]) -> list[str]:
    """List the changed files that an agent might load and budwood does not, such as a submodule or an image."""
    unread = {path for catalog in (base, head) for path in catalog.unread_paths}
    return [path for path in paths if path in unread]


def _new_problems(base: Catalog, head: Catalog, paths: list[str], checks_settings: bool) -> list[str]:
    """Give the first error in each of these files of cases or settings that had none."""

    def faults(catalog: Catalog) -> dict[str, str]:
        problems = [problem for entry in catalog.entries for problem in entry.problems if problem.level == "error"]
        found = {p.path: f"{code(p.path)}: {p.message}" for p in reversed(problems) if p.path in paths}
        try:
            if checks_settings:
                settings.read_settings(catalog.tree)
        except InputError as error:
            found["settings"] = error.message
        return found

    if not paths:
        return []
    known = faults(base)
    return [fault for path, fault in faults(head).items() if path not in known]
