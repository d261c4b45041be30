"""The gates that compare today's scores with the ledger's."""

from collections.abc import Collection
from typing import Literal

from budwood.base.markdown import count
from budwood.base.numbers import p_value, percent
from budwood.cases.model import Purpose
from budwood.gates import unanswered
from budwood.gates.comparison import Comparison
from budwood.gates.finding import Finding
from budwood.gates.regression import basis_of
from budwood.gates.statistics import ALPHA, drop_ruled_out, paired, points

MODEL, ARTIFACT = "changed model", "changed artifact"
_GATES = (MODEL, ARTIFACT, unanswered.GATE)
_TESTS = {MODEL: "The merged text, then and now", ARTIFACT: "The merged text and the present one"}
_GROUPS: dict[Purpose, str] = {"target": "goal case", "counter": "nearby case", "own": "own case"}


def check_drift(
    recorded: Comparison, today: Comparison, among: int, edited: bool, only: Collection[str] = _GATES
) -> list[Finding]:
    """`today` compares the text that was merged with the present one. `among` artifacts share the 0.05.

    If the same bytes score lower than they did, the model changed. If the present text scores lower than those
    bytes do today, the artifact did. Only the gates in `only` can fail.
    """
    then = {pair.key: pair.after.score for pair in recorded.pairs}
    groups = {name: pairs for purpose, name in _GROUPS.items() if (pairs := today.with_purpose(purpose))}
    findings = []
    for gate, what in _TESTS.items():
        if not today.is_sound or (gate == ARTIFACT and not edited):
            reason = "The text is as it was merged." if today.is_sound else "Too little was scored."
            findings.append(Finding(gate=gate, outcome="not_run", reason=reason))
            continue
        # Each group is tested alone, so that a rise in one cannot hide a fall in another.
        for name, pairs in groups.items():
            now = [(p.before.score, p.after.score) for p in pairs]
            change = paired([(then[pair.key], pair.before.score) for pair in pairs] if gate == MODEL else now)
            failed = gate in only and change.p_down <= ALPHA / among / len(groups)
            cases = count(change.cases, name if len(groups) > 1 else "case")
            ending = f"significantly worse ({p_value(change.p_down)})" if failed else drop_ruled_out(change)
            numbers = f"{percent(change.before)} and {percent(change.after)} on {cases}, {points(change)}"
            reason = f"{what}: {numbers}; {ending}."
            outcome: Literal["pass", "fail"] = "fail" if failed else "pass"
            findings.append(Finding(gate=gate, outcome=outcome, reason=reason, basis=basis_of(today)))
    if (found := unanswered.check_unanswered(today)) and (found.outcome != "fail" or found.gate in only):
        findings.append(found)
    return findings
