"""In a run with a goal, the cases that can fail a change but never add to its gain."""

from collections.abc import Sequence
from typing import get_args

from budwood.base.markdown import code, count
from budwood.base.numbers import percent
from budwood.cases.model import Purpose
from budwood.gates.comparison import Comparison, change_in
from budwood.gates.finding import Basis, Finding, finding_of

GATE = "doubt"
FEWEST_COUNTER_CASES = 8
_DOUBTFUL_DROP = 0.2
"""A few cases seldom make a real drop significant. One of this size keeps a gain from being claimed, if chance is
unlikely to explain it."""
_DOUBTFUL_P, _DOUBTFUL_COUNTER_P = 0.1, 0.2
"""Counter cases are written where a fix is likeliest to do harm, so less evidence is asked of them."""


def parts_of(comparison: Comparison) -> list[Comparison]:
    """Give the goal, counter and own cases as comparisons of their own. With no goal, there is one part."""
    missed = comparison.unscored_by_purpose
    if not (comparison.with_purpose("target") or "target" in missed):
        return [comparison]
    parts = []
    for purpose in get_args(Purpose):
        facts = {
            "pairs": tuple(comparison.with_purpose(purpose)),
            "searched": False,
            "is_guard": True,
            "unscored": missed.get(purpose, 0),
            "unscored_by_purpose": {purpose: missed[purpose]} if purpose in missed else {},
            "unanswered": tuple(case for case in comparison.unanswered if case.purpose == purpose),
        }
        if purpose == "own" or facts["pairs"] or facts["unscored"]:
            parts.append(comparison.model_copy(update=facts))
    return parts


def check_doubt(own: Comparison, neighbours: Sequence[Comparison]) -> Finding | None:
    if not own.with_purpose("target"):
        return None
    counters = own.with_purpose("counter")
    groups = {"The nearby cases": counters, "Its own cases": own.with_purpose("own")}
    groups |= {f"The cases of {code(other.artifact.name)}": list(other.pairs) for other in neighbours}
    problems = []
    for name, pairs in groups.items():
        change = change_in(pairs)
        limit = _DOUBTFUL_COUNTER_P if pairs is counters else _DOUBTFUL_P
        if change and change.size <= -_DOUBTFUL_DROP and change.p_down <= limit:
            worse = sum(pair.move < 0 for pair in pairs)
            problems.append(
                f"{name} fell from {percent(change.before)} to {percent(change.after)}: "
                f"{worse} of {change.cases} got worse."
            )
    if len(counters) < FEWEST_COUNTER_CASES:
        problems.append(f"Only {count(len(counters), 'nearby case')} could show whether the fix goes too far.")
    basis: Basis = "judged" if any(pair.judged for pair in counters) else "measured"
    return finding_of(GATE, problems, "No group of cases fell far enough to put the gain in doubt.", basis)
