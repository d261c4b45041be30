"""From measurements and findings to verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass

from budwood.gates import gain, guards, regression
from budwood.gates.comparison import Comparison, change_in
from budwood.gates.finding import Finding, Verdict
from budwood.gates.shrink import SAVING, Shrink, check_shrink, without_second_bound
from budwood.gates.statistics import alpha_for, holm

_MOSTLY = 0.75
"""With no gain, an edit has made the change that was asked for only if this share of the goal cases pass."""


@dataclass(frozen=True)
class Evidence:
    """All that is known about a change to one artifact."""

    own: Comparison
    neighbours: Sequence[Comparison] = ()
    findings: Sequence[Finding] = ()
    """From the gates that need no model."""
    look: int = 0
    reported: str = ""
    judge: gain.JudgeTest | None = None
    was_asked_for: bool = False
    """A person asked for this change outright, so it is theirs to weigh though it shows no gain."""
    shrink: Shrink | None = None
    """Set when the change is to be shorter and no worse, and so needs no gain."""

    @property
    def comparisons(self) -> list[Comparison]:
        """Give each group of cases that is tested for a drop."""
        parts = guards.parts_of(self.own)
        return [*parts, *(other.model_copy(update={"is_guard": parts[0].is_guard}) for other in self.neighbours)]


def decide(changes: Sequence[Evidence], most_slowdown: float) -> list[tuple[Verdict, list[Finding]]]:
    """Judge the artifacts of one change together, and give each one's verdict with its reasons."""
    comparisons = [comparison for evidence in changes for comparison in evidence.comparisons]
    regressions = iter(regression.check_regressions(comparisons, most_slowdown))
    gains = [change_in(evidence.own.telling) for evidence in changes]
    decisions = []
    for evidence, p in zip(changes, holm([change.p_up if change else 1 for change in gains]), strict=True):
        alpha, on_judge = alpha_for(evidence.look), gain.check_judge(evidence.own, evidence.judge)
        if evidence.shrink:
            claims = [*check_shrink(evidence.shrink, evidence.own, alpha), on_judge]
        else:
            claims = [
                gain.check_gain(evidence.own, p, alpha),
                on_judge,
                gain.check_peoples_cases(evidence.own),
                gain.check_reported(evidence.own, evidence.reported),
                guards.check_doubt(evidence.own, evidence.neighbours),
            ]
        findings = [finding for finding in claims if finding]
        for _ in evidence.comparisons:
            findings += next(regressions)
        if evidence.shrink:
            findings = [without_second_bound(finding) for finding in findings]
        findings += evidence.findings
        decisions.append((_verdict(evidence, findings), findings))
    return decisions


def _verdict(evidence: Evidence, findings: list[Finding]) -> Verdict:
    failed = {finding.gate for finding in findings if finding.outcome == "fail"}
    if failed & regression.GATES:
        return "regressed"
    if failed - gain.GATES:
        return "rejected"
    comparisons = (evidence.own, *evidence.neighbours)
    if not all(comparison.is_sound and not comparison.stopped_by for comparison in comparisons):
        return "errored"
    claims = {finding.gate: finding.outcome == "pass" for finding in findings if finding.gate in gain.GATES}
    fixed = claims.pop("reported case", False)
    is_complete = not evidence.own.unscored_critical and not any(each.unanswered_after for each in comparisons)
    if all(claims.values()) and is_complete:
        return "improved"
    if evidence.shrink:
        return "unproven" if claims[SAVING] else "no_gain"
    change = change_in(evidence.own.telling)
    if fixed or (change and change.size > 0):
        return "unproven"
    has_failed_to = evidence.own.with_purpose("target") and (change is None or change.after < _MOSTLY)
    return "unproven" if evidence.was_asked_for and not has_failed_to else "no_gain"
