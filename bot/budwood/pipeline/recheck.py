"""Measuring a merged proposal on what was actually merged, and making the commit that reverts it."""

from budwood.base.errors import BudgetError, InputError, SandboxError
from budwood.base.markdown import code
from budwood.gates import regression
from budwood.gates.finding import Finding
from budwood.ledger.record import Event, Result, Run
from budwood.ledger.store import Ledger
from budwood.pipeline.compare import compare_on
from budwood.pipeline.context import RunContext
from budwood.pipeline.environment import Environment
from budwood.pipeline.repository_checks import BENCHMARK_GATE, require_tests_can_run, run_tests
from budwood.repository.git import Repository


def recheck(environment: Environment, proposal: Run, merge: Event) -> Run:
    """Compare what was merged with its parent, and record it. The run's `grounds` say whether to revert."""
    with RunContext(environment, merge.parent) as context, context.ending_gently():
        if run := context.ledger.find(environment.run_id):
            return run
        grounds = _tests_broken_by(context, merge.commit)
        run = compare_on(context, merge.commit, proposal, "first")
        notes = tuple(context.withheld.notes)
        if any(map(regressions, run.results)):
            second = compare_on(context, merge.commit, proposal, "second")
            twice = [finding for pair in zip(run.results, second.results, strict=True) for finding in confirmed(*pair)]
            grounds, notes, run = grounds + twice, (*notes, _second_opinion(twice, second)), second
        run = run.model_copy(
            update={"action": "recheck", "about": proposal.id, "grounds": tuple(grounds), "notes": notes}
        )
        context.stop_if_interrupted(run)
        context.ledger.add(run)
        return run


def regressions(result: Result) -> dict[tuple[str, str], Finding]:
    gates = {*regression.GATES, BENCHMARK_GATE}
    return {(f.gate, f.subject): f for f in result.findings if f.outcome == "fail" and f.gate in gates}


def confirmed(first: Result, second: Result) -> list[Finding]:
    """Give both runs' findings for each gate that failed twice, for the same artifact."""
    again = regressions(second)
    return [
        found.model_copy(update={"reason": f"{which} run: {found.reason}"})
        for key, finding in regressions(first).items()
        if key in again
        for which, found in (("First", finding), ("Second", again[key]))
    ]


def merge_of(ledger: Ledger, proposal: Run) -> Event:
    """Give the merge of a proposal that is still in place."""
    merge = ledger.event(proposal.id, "merged")
    if merge is None:
        origin = proposal.about or next((result.proposal for result in proposal.results if result.proposal), "")
        hint = f"It measured the edit of run {code(origin)}. Name that one." if origin else ""
        raise InputError(
            f"Run {code(proposal.id)} has no merged change.", hint or "`budwood history` shows which ones do."
        )
    if ledger.event(proposal.id, "reverted"):
        raise InputError(f"Run {code(proposal.id)} has already been reverted.")
    ledger.require_event(proposal.id, "merged")
    return merge


def revert_branch(proposal: Run) -> str:
    return f"budwood/revert-{proposal.id}"


def revert_commit(repository: Repository, proposal: Run, merge: Event, tip: str) -> str:
    """Write a commit on `tip` that takes the edit back. Later edits and the cases that it added stay."""
    edit, before = proposal.results[0].edit, repository.tree(merge.parent)
    assert edit
    message, when = f"Revert {proposal.id}\n\nThis reverts the edit in {merge.commit}.", repository.time_of(tip)
    files = {path: before.read(path) if path in before.paths else None for path in (*edit.paths, *edit.tests)}
    commit = repository.replay(merge.commit, repository.commit(merge.commit, files, message, when), tip, message, when)
    if not repository.changed_paths(tip, commit):
        raise InputError(
            f"The edit of run {code(proposal.id)} is no longer in the text, so there is nothing to revert."
        )
    return commit


def _tests_broken_by(context: RunContext, merged: str) -> list[Finding]:
    command = context.settings.test_command
    if not command:
        return []
    require_tests_can_run(context)
    try:
        fails_twice = not any(run_tests(context, merged, attempt).passed for attempt in ("first", "second"))
        if not fails_twice or not run_tests(context, context.base, "first").passed:
            return []
    except (BudgetError, SandboxError):
        return []  # The comparison meets the same problem, and reports it.
    reason = f"{code(command)} failed twice on {code(merged[:7])}, and passed on its parent {code(context.base[:7])}."
    return [Finding(gate="tests", outcome="fail", reason=reason)]


def _second_opinion(twice: list[Finding], second: Run) -> str:
    if twice:
        return "Two separate paired runs found it. The numbers below are the second's."
    outcome = "could not be measured" if second.verdict == "errored" else "did not confirm it"
    return f"A first run found a regression, and a second, fresh one {outcome}. The numbers below are the second's."
