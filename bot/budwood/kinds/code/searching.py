"""Looking for a patch, with the output of tests as feedback."""

from collections import Counter

from budwood.artifacts.changes import unified_diff
from budwood.artifacts.model import Version
from budwood.base.markdown import fenced, paragraphs
from budwood.harnesses.outcome import Outcome
from budwood.kinds.code.hiding import hide
from budwood.kinds.code.rules import RULES
from budwood.kinds.code.trials import asking, run_command, run_test
from budwood.models.calls import OutOfBudget
from budwood.pipeline.context import RunContext
from budwood.sandbox.limits import Limit
from budwood.sandbox.testing import CommandResult
from budwood.search.job import SearchJob
from budwood.search.proposer import Proposer
from budwood.search.scoreboard import Attempted
from budwood.search.terms import Drop, SearchResult, Stop

_OUTPUT_CHARACTERS = 8000
_BUDGETS: tuple[Stop, ...] = ("tokens", "dollars", "minutes")


def search_for_patch(context: RunContext, job: SearchJob) -> SearchResult:
    """Stop at the first patch that passes the test and the part of the suite that may be seen."""
    start, case, command = job.start or job.baseline, job.train[0], context.settings.test_command
    hidden = hide(context.catalog.tree, context.settings, start.main)
    # A suite that cannot be run with a part cut out is hidden whole.
    shows_suite = bool(
        command and hidden.tests and run_command(context, context.base, hidden.files, command, "").passed
    )

    def trial(version: Version) -> CommandResult:
        files = hidden.files | version.files
        result = run_test(context, context.base, files, case)
        if command and shows_suite and result.passed:
            return run_command(context, context.base, {**files, **case.files}, command, "")
        return result

    def told(feedback: str) -> Attempted:
        return Attempted(case, Outcome(score=0, feedback=feedback))

    proposer = Proposer(job, start, asking(context, "looking for a patch"))
    failures = [told(_account("Now, the test", trial(start)))]
    best, halted = start, Counter[Limit]()
    stop: Stop = "attempts" if context.settings.code.attempts <= job.rollouts else "rollouts"
    for _ in range(min(context.settings.code.attempts, job.rollouts)):
        dropped, refused = Counter(proposer.dropped), proposer.refused
        try:
            child = proposer.propose(start, failures, must_reflect=True)
        except OutOfBudget as halt:
            stop = next((budget for budget in _BUDGETS if budget == str(halt)), "minutes")
            break
        if child is None:
            last = proposer.refused if proposer.refused is not refused else None
            failures.append(told(_refusal(job, start, next(iter(proposer.dropped - dropped)), last)))
        elif (result := trial(child)).passed:
            best, stop = child, "perfect"
            break
        else:
            halted.update(filter(None, [result.limit]))
            failures.append(told(paragraphs(_shown(start, child), _account("With that patch, the tests", result))))
    return SearchResult(
        files=best.files,
        candidates=len(proposer.moves) - 1,
        dropped=proposer.dropped,
        refused=proposer.refused.files if proposer.refused else {},
        halted=halted,
        moves=proposer.moves[best.hash],
        reason=proposer.reasons.get(best.hash, ""),
        stopped_by=stop,
    )


def _refusal(job: SearchJob, start: Version, reason: Drop, refused: Version | None) -> str:
    said = f"A patch was dropped: it {reason}."
    if refused:
        findings = RULES.check(job.baseline, refused, job.limits)
        return paragraphs(said, *(each.reason for each in findings if each.outcome == "fail"), _shown(start, refused))
    if reason == "did not apply":
        return f"{said} Each `find` must occur exactly once in the file, space for space, and overlap no other."
    return said


def _shown(start: Version, patch: Version) -> str:
    return f"The patch that was tried:\n{fenced(unified_diff(start, patch), 'diff')}"


def _account(opening: str, result: CommandResult) -> str:
    return f"{opening} {result.ending}:\n{fenced(result.output[-_OUTPUT_CHARACTERS:], '')}"
