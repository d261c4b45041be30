"""Which tools are chosen for which requests, for a report."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from budwood.artifacts.model import JOINER
from budwood.base.markdown import cell, code, paragraphs
from budwood.base.numbers import percent
from budwood.gates.comparison import Pair
from budwood.kinds.tool.stolen_requests import NO_TOOL, by_expected_tool
from budwood.ledger.record import Result
from budwood.reports.evidence import shown_pairs

Side = Literal["before", "after"]
_MOST_ROWS, _MOST_RIVALS = 40, 3
_CONFUSED_CASES = 2


def confusion(result: Result, is_adopted: bool) -> str:
    """Counts are of cases, so that one which goes both ways in two repeats counts a half."""
    if result.own is None or not result.own.is_sound:
        return ""
    groups = by_expected_tool(shown_pairs(result.own))
    sides: tuple[Side, ...] = ("before", "after") if result.edit else ("before",)
    titles = ["Before", "After", "Chosen instead, before", "Chosen instead, after"]
    rows = [["Expected", "Cases", *(titles if result.edit else ["Right", "Chosen instead"])]]
    rows.append(["---", *["---:"] * (1 + len(sides)), *["---"] * len(sides)])
    shown = sorted(groups, key=lambda name: sum(pair.after.score - 1 + pair.move for pair in groups[name]))[:_MOST_ROWS]
    for name, pairs in groups.items():
        if name in shown:
            scores = [percent(fmean(getattr(pair, side).score for pair in pairs)) for side in sides]
            rivals = [_instead(pairs, side).most_common(_MOST_RIVALS) for side in sides]
            told = [", ".join(f"{_named(rival)} {round(n, 1):g}" for rival, n in found) for found in rivals]
            rows.append([_named(name), str(len(pairs)), *scores, *told])
    rest = (
        f"{len(groups) - len(shown)} more tools, chosen best, are in the run's record." if groups.keys() - shown else ""
    )
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return paragraphs(table, rest, _advice(result, groups, "after" if is_adopted else "before"))


def _instead(pairs: Sequence[Pair], side: Side) -> Counter[str | None]:
    counts: Counter[str | None] = Counter()
    for choices in filter(None, (pair.choices for pair in pairs)):
        chosen = getattr(choices, side)
        counts.update({name: chosen.count(name) / len(chosen) for name in chosen if name != choices.expected})
    return counts


def _named(name: str | None) -> str:
    return cell(name) if name else "no answer" if name is None else NO_TOOL


def _advice(result: Result, groups: dict[str, list[Pair]], side: Side) -> str:
    mixed: Counter[tuple[str, ...]] = Counter()
    for name, pairs in groups.items():
        mixed.update({tuple(sorted((name, rival))): n for rival, n in _instead(pairs, side).items() if name and rival})
    for names, cases in mixed.most_common(1):
        if cases >= _CONFUSED_CASES and not set(names) <= set(result.artifact.name.split(JOINER)):
            together = code(f"tool:{JOINER.join(names)}")
            return f"{code(names[0])} and {code(names[1])} are confused most. To change both, evolve {together}."
    return ""
