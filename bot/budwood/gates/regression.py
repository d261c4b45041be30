"""The gates that ask whether anything got worse."""

from collections.abc import Sequence

from budwood.base.markdown import code, count, listed
from budwood.base.numbers import p_value, percent, signed
from budwood.cases.model import Purpose
from budwood.gates import unanswered
from budwood.gates.comparison import Comparison, Quantity, change_in
from budwood.gates.finding import Basis, Finding
from budwood.gates.statistics import ALPHA, Change, cases_needed, drop_ruled_out, holm, points

BROKEN = "broken cases"
GATES = frozenset(
    {
        BROKEN,
        "regression",
        "target",
        "counter cases",
        "critical cases",
        "interventions",
        "neighbour",
        "neighbour's effort",
        "taken requests",
        unanswered.GATE,
    }
)
LARGEST_UNSEEN_DROP = 0.15
"""A comparison that cannot rule out this much has not shown the change to be safe."""
FEWEST_TESTABLE_CASES = 2 * cases_needed(ALPHA)
"""With fewer, the test notices nothing short of most cases failing, so one broken case counts."""
_COLLAPSE = 0.5
"""In a group of regression cases with that few, broken cases count only when its score falls by this much."""
_GATE_FOR: dict[Purpose, str] = {"own": "regression", "target": "target", "counter": "counter cases"}
_EFFORTS: dict[Quantity, str] = {"steps": "steps", "reply_tokens": "reply tokens"}


def check_regressions(comparisons: Sequence[Comparison], most_slowdown: float) -> list[list[Finding]]:
    """Give each comparison's findings. They are tested together, so that more skills do not mean more false alarms."""
    drops = holm([_p_drop(comparison) for comparison in comparisons])
    corrections = _adjusted(comparisons, "interventions")
    working = [c if c.relation and not any(pair.choices for pair in c.pairs) else None for c in comparisons]
    efforts = {quantity: _adjusted(working, quantity) for quantity in _EFFORTS}
    results = []
    for index, comparison in enumerate(comparisons):
        findings = [_check_drop(comparison, drops[index]), _check_critical(comparison)]
        findings.append(unanswered.check_unanswered(comparison))
        findings.append(_check_interventions(comparison, *corrections[index]) if index in corrections else None)
        for quantity, noun in _EFFORTS.items():
            if index in efforts[quantity]:
                findings.append(_check_effort(comparison, noun, *efforts[quantity][index], most_slowdown))
        results.append([finding for finding in findings if finding])
    return results


def rules_out_a_drop(comparison: Comparison) -> bool:
    """A gain on a goal's cases must not make up for a drop on the others."""
    change = change_in(pair for pair in comparison.pairs if pair.purpose != "target" or comparison.relation)
    sound = comparison.is_sound and not comparison.unscored_critical and not comparison.is_all_zero
    sound = sound and not comparison.unanswered_after
    return sound and change is not None and change.low >= -LARGEST_UNSEEN_DROP


def basis_of(comparison: Comparison) -> Basis:
    return "judged" if any(pair.judged for pair in comparison.pairs) else "measured"


def _purpose_of(comparison: Comparison) -> Purpose:
    return comparison.pairs[0].purpose if comparison.pairs else next(iter(comparison.unscored_by_purpose), "own")


def _p_drop(comparison: Comparison) -> float:
    """Gains on cases that a search saw could hide a drop on the others, so the held-out ones are also tested alone."""
    groups = [list(comparison.pairs)]
    if comparison.searched and 0 < len(comparison.held_out) < len(comparison.pairs):
        groups.append(comparison.held_out)
    changes = [change for change in map(change_in, groups) if change and comparison.is_sound]
    return min(holm([change.p_down for change in changes]), default=1.0)


def _adjusted(comparisons: Sequence[Comparison | None], quantity: Quantity) -> dict[int, tuple[Change, float]]:
    sound = {index: change_in(c.pairs, quantity) for index, c in enumerate(comparisons) if c and c.is_sound}
    changes = {index: change for index, change in sound.items() if change}
    adjusted = holm([change.p_up for change in changes.values()])
    return {index: (change, p) for (index, change), p in zip(changes.items(), adjusted, strict=True)}


def _finding(comparison: Comparison, gate: str, failed: bool | None, reason: str) -> Finding:
    return Finding(
        gate=gate,
        outcome="not_run" if failed is None else "fail" if failed else "pass",
        reason=f"{code(comparison.artifact.name)}: {reason}" if comparison.relation else reason,
        basis=basis_of(comparison),
        subject=comparison.artifact.address,
    )


def _check_drop(comparison: Comparison, p: float) -> Finding:
    gate = "neighbour" if comparison.relation else _GATE_FOR[_purpose_of(comparison)]
    change = change_in(comparison.pairs)
    if change is None or not comparison.is_sound:
        cause = f"{count(comparison.unscored, 'case')} could not be scored." if comparison.unscored else "No case ran."
        return _finding(comparison, gate, None, cause)
    numbers = f"{percent(change.before)} to {percent(change.after)} on {count(change.cases, 'case')}, {points(change)}"
    if p <= ALPHA:
        held_out = change_in(comparison.held_out)
        where = f" on the held-out ones, {points(held_out)}" if held_out and change.p_down > ALPHA else ""
        return _finding(comparison, gate, True, f"{numbers}: significantly worse{where} ({p_value(p)}).")
    broken = [pair.id for pair in comparison.pairs if pair.broken]
    has_fallen = change.size <= -_COLLAPSE if comparison.is_guard else change.size < 0
    if broken and has_fallen and change.cases < FEWEST_TESTABLE_CASES:
        return _finding(comparison, gate, True, f"{numbers}; fresh repeats confirm that {listed(broken)} broke.")
    seen = (
        "no case passes with either version, so no drop could show"
        if comparison.is_all_zero
        else drop_ruled_out(change)
    )
    return _finding(comparison, gate, False, f"{numbers}; {seen}.")


def _check_critical(comparison: Comparison) -> Finding | None:
    if not comparison.relation and _purpose_of(comparison) != "own":
        return None
    critical = [pair for pair in comparison.pairs if pair.critical]
    if (broken := [pair.id for pair in critical if pair.broken]) and comparison.is_sound:
        return _finding(comparison, "critical cases", True, f"{listed(broken)} broke, as fresh repeats confirm.")
    if missed := comparison.unscored_critical:
        return _finding(comparison, "critical cases", None, f"{missed} of {missed + len(critical)} went unscored.")
    if critical and comparison.is_sound:
        return _finding(comparison, "critical cases", False, f"None of {len(critical)} broke.")
    return None if comparison.relation else _finding(comparison, "critical cases", None, "None was measured.")


def _check_interventions(comparison: Comparison, change: Change, p: float) -> Finding:
    numbers = f"{change.before:.2f} to {change.after:.2f} a case, on {count(change.cases, 'case')}"
    verdict = f": significantly more ({p_value(p)})." if p <= ALPHA else "."
    return _finding(comparison, "interventions", p <= ALPHA, numbers + verdict)


def _check_effort(comparison: Comparison, noun: str, change: Change, p: float, most: float) -> Finding:
    over = change.size > most * change.before
    # A fix has many groups of regression cases, and each could fail by chance. So measures of effort share a limit.
    limit = ALPHA / len(_EFFORTS) if comparison.is_guard else ALPHA
    share = f" ({signed(change.size / change.before * 100)}%)" if change.before else ""
    doubt = ", but the rise may be noise" if over and p > limit else ""
    reason = f"{change.before:,.1f} to {change.after:,.1f} {noun} a case{share}; at most +{most:.0%} allowed{doubt}."
    return _finding(comparison, "neighbour's effort", over and p <= limit, reason)
