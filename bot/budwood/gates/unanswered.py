"""The gate on cases that could be scored with one version and not with the other."""

from typing import Literal

from budwood.base.markdown import code, count, listed
from budwood.gates.comparison import Comparison
from budwood.gates.finding import Finding
from budwood.gates.statistics import ALPHA, sign_flip

GATE = "unanswered cases"


def check_unanswered(comparison: Comparison) -> Finding | None:
    """Fail a change that keeps more cases from being answered than chance would, or a critical one."""
    lost = comparison.unanswered_after
    cases = lost or comparison.unanswered
    if not cases:
        return None
    confirmed = [case for case in lost if case.is_confirmed]
    moves = [1.0 for _ in confirmed] + [-1.0 for case in comparison.unanswered if case.side == "before"]
    is_provider_reliable = comparison.unscored == len(comparison.unanswered)
    is_telling = sign_flip(moves) <= ALPHA or (is_provider_reliable and any(case.critical for case in confirmed))
    # If the new text got no answer at all, nothing shows that the provider could have served it.
    failed = is_telling and bool(comparison.pairs)
    owner = f" of {code(comparison.artifact.name)}" if comparison.relation else ""
    reason = (
        f"{count(len(cases), 'case')}{owner} went unscored with the {'new' if lost else 'old'} text only: "
        f"{listed((case.id for case in cases), 20)}. The cause: {code(cases[0].cause, 300)}."
    )
    outcome: Literal["pass", "fail", "not_run"] = "fail" if failed else "not_run" if lost else "pass"
    return Finding(gate=GATE, outcome=outcome, reason=reason, subject=comparison.artifact.address)
