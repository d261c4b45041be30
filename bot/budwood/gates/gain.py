"""The gates that stand between a higher score and the word `improved`."""

from budwood.base.markdown import count
from budwood.base.numbers import p_value, percent
from budwood.base.values import Value
from budwood.gates.comparison import Comparison, change_in
from budwood.gates.finding import Finding
from budwood.gates.regression import basis_of
from budwood.gates.statistics import cases_needed, points

GATES = frozenset({"gain", "judge", "people's cases", "reported case", "doubt", "saving", "bound", "coverage"})
"""Failing one of these rejects nothing. It only means that less is claimed."""
LEAST_GAIN = 0.05


class JudgeTest(Value):
    """How the judge did on answers known to be right or wrong."""

    trusted: bool
    summary: str
    """One sentence of Markdown with the counts."""


def check_gain(comparison: Comparison, p: float, alpha: float) -> Finding:
    """Pass a gain that is significant and large enough. `p` is already adjusted for other artifacts."""
    change = change_in(comparison.telling)
    noun = "distinct held-out case" if comparison.searched else "distinct case"
    cases, needed = len(comparison.telling), cases_needed(alpha)
    too_few = f"{count(cases, noun)} cannot show a gain; that takes at least {needed}."
    if change is None or not comparison.is_sound:
        return Finding(
            gate="gain", outcome="not_run", reason=too_few if comparison.is_sound else "Too little was scored."
        )
    numbers = f"{points(change)} on {count(cases, noun)}, {p_value(p)} against a limit of {alpha:.3g}."
    if cases < needed:
        lack = too_few
    elif change.size <= 0:
        lack = "That is no gain."
    elif p > alpha:
        lack = "Chance could explain that."
    else:
        lack = f"That is under {LEAST_GAIN * 100:.0f} points." if change.size < LEAST_GAIN else ""
    reason = f"{numbers} {lack}".strip()
    return Finding(gate="gain", outcome="fail" if lack else "pass", reason=reason, basis=basis_of(comparison))


def check_judge(comparison: Comparison, trial: JudgeTest | None) -> Finding | None:
    if not any(pair.judged for pair in comparison.telling):
        return None
    if trial is None:
        return Finding(gate="judge", outcome="not_run", reason="The judge was not tried on known answers.")
    return Finding(gate="judge", outcome="pass" if trial.trusted else "fail", reason=trial.summary)


def check_peoples_cases(comparison: Comparison) -> Finding | None:
    """A gain on model-written cases does not make up for a loss on the others."""
    change = change_in(pair for pair in comparison.telling if pair.is_peoples)
    if change is None or change.cases == len(comparison.telling):
        return None
    reason = f"{percent(change.before)} to {percent(change.after)} on the {change.cases} that no model wrote."
    outcome = "fail" if change.size < 0 else "pass"
    return Finding(gate="people's cases", outcome=outcome, reason=reason, basis=basis_of(comparison))


def check_reported(comparison: Comparison, key: str) -> Finding | None:
    pair = next((pair for pair in comparison.pairs if pair.key == key), None)
    if pair is None:
        return None
    fixed = pair.after.score == 1 > pair.before.score
    if pair.purpose == "target" and pair.before.score == pair.after.score == 1:
        reason = "It passed before the edit too, so the problem did not show on it."
        return Finding(gate="reported case", outcome="not_run", reason=reason)
    return Finding(
        gate="reported case",
        outcome="pass" if fixed else "fail",
        reason=f"{percent(pair.before.score)} before, {percent(pair.after.score)} after. It is not held out.",
        basis="judged" if pair.judged else "measured",
    )
