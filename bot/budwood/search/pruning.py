"""The last pass of a search: taking out the parts of an edit that it does as well without."""

import contextlib
from collections.abc import Callable, Collection, Sequence

from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.models.calls import OutOfBudget
from budwood.search.hunks import Hunk, hunks_of, with_hunks
from budwood.search.scoreboard import Scoreboard

_BATCH_CASES = 8


def prune(
    start: Version,
    best: Version,
    cases: Sequence[Case],
    corrections: Collection[Hunk],
    scores: Scoreboard,
    is_allowed: Callable[[Version], bool],
) -> Version:
    """Try the edit without each part, smallest first. A part goes if no case is the worse for it.

    With no case won there is nothing to tell the parts apart by. A part that the budget leaves untried stays.
    """
    kept = hunks_of(start, best)
    # An agent can work round a script that is broken or wrongly described, and so hide that a part was needed.
    if any(hunk.path != start.main and hunk.path.endswith(".py") for hunk in kept):
        return best
    ran = scores.run_by_both(start, best, list({case.key: case for case in cases}.values()))
    won = [case for case in ran if scores.gain(start, best, [case]) > 0]
    at_stake = [case for case, outcome in zip(ran, scores.outcomes(best, ran), strict=True) if outcome.score]
    deciding = won + [case for case in at_stake if case not in won]
    doubtful = sorted((hunk for hunk in kept if hunk not in corrections), key=lambda hunk: len("".join(hunk.new)))
    with contextlib.suppress(OutOfBudget):
        for hunk in doubtful if won else ():
            rest = [other for other in kept if other != hunk]
            smaller = with_hunks(start, rest)
            # Corrections alone would leave the text agreeing with a rule that it no longer states.
            if set(rest) - set(corrections) and is_allowed(smaller) and _loses_none(best, smaller, deciding, scores):
                kept = rest
    return with_hunks(start, kept)


def _loses_none(best: Version, smaller: Version, cases: Sequence[Case], scores: Scoreboard) -> bool:
    """Stop at the first batch with a loss, since most parts are needed."""
    if not scores.can_afford(cases):
        return False
    for first in range(0, len(cases), _BATCH_CASES):
        batch = cases[first : first + _BATCH_CASES]
        pairs = scores.paired(best, smaller, batch)
        if len(pairs) < len(batch) or any(new < old for old, new in pairs):
            return False
    return True
