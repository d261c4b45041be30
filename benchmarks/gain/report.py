"""The rows as tables, and as the answers to the targets."""

import csv
import io
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from judge import Verdict
from trial import Row

from budwood.gates.statistics import paired


def _where(rows: Sequence[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(getattr(row, name) == value for name, value in wanted.items())]


def _each(rows: Sequence[Row], field: str) -> list[Any]:
    return list(dict.fromkeys(getattr(row, field) for row in rows))


def _mean(rows: Sequence[Row], field: str) -> float:
    """Every task weighs the same, however many seeds it has."""
    return fmean(fmean(getattr(row, field) for row in _where(rows, task=task)) for task in _each(rows, "task"))


def _table(titles: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (titles, ["---"] * len(titles), *lines))


def _csv(records: Sequence[dict[str, Any]]) -> str:
    writer = csv.DictWriter(text := io.StringIO(), records[0] if records else (), lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def rows_as_csv(rows: Sequence[Row]) -> str:
    return _csv(
        [
            row.model_dump(exclude={"diff", "setting", "scores"})
            | {"score": round(row.score, 4), "scores": " ".join(f"{score:.3g}" for score in row.scores)}
            for row in rows
        ]
    )


def scores(rows: Sequence[Row]) -> str:
    """Each score is the mean over the seeds, with the lowest and the highest."""
    tasks, lines = _each(rows, "task"), []
    for budget in sorted(_each(rows, "budget")):
        for arm in _each(_where(rows, budget=budget), "arm"):
            own = _where(rows, budget=budget, arm=arm)
            mean = f"{_mean(own, 'score'):.1%}" if len(_each(own, "task")) == len(tasks) else "not run"
            costs = [f"${_mean(own, 'dollars'):.3f}", f"{_mean(own, 'characters'):,.0f}"]
            gates = f"{len(_where(own, passes_gates=True))} of {len(own)}"
            lines.append([f"${budget:g}", arm, *(_spread(_where(own, task=t)) for t in tasks), mean, *costs, gates])
    titles = ["Budget", "Arm", *(f"`{task}`" for task in tasks), "Mean", "Spent", "Characters", "Pass the text gates"]
    return _table(titles, lines)


def _spread(rows: Sequence[Row]) -> str:
    if not rows:
        return "not run"
    low, high = (f"{pick(row.score for row in rows) * 100:.0f}" for pick in (min, max))
    return f"{_mean(rows, 'score'):.0%}" + (f" ({low} to {high})" if low != high else "")


def leads(rows: Sequence[Row]) -> str:
    """Set budwood at each budget against each other arm at the same one."""
    tasks, lines = _each(rows, "task"), []
    for budget in sorted(_each(_where(rows, arm="budwood"), "budget")):
        ours = _where(rows, arm="budwood", budget=budget)
        others = [row for row in rows if row.arm == "unchanged" or (row.arm != "budwood" and row.budget == budget)]
        for arm in _each(others, "arm"):
            theirs = _where(others, arm=arm)
            by_task = [_lead(_where(ours, task=task), theirs) for task in tasks]
            lines.append([f"${budget:g}", arm, *by_task, _lead(ours, theirs)])
    if not lines:
        return ""
    return (
        "budwood's lead in points, with a 95% interval and a two-sided sign-flip test. Cases are paired, and seeds are "
        "averaged within a case, so the intervals leave out the luck of the search.\n\n"
    ) + _table(["Budget", "Against", *(f"`{task}`" for task in tasks), "Together"], lines)


def _lead(ours: Sequence[Row], theirs: Sequence[Row]) -> str:
    tasks = [task for task in _each(ours, "task") if _where(theirs, task=task)]
    if not tasks:
        return "not run"
    change = paired(list(zip(_by_case(theirs, tasks), _by_case(ours, tasks), strict=True)))
    chance = min(1, 2 * min(change.p_up, change.p_down))
    return f"{change.size * 100:+.1f} ({change.low * 100:+.1f} to {change.high * 100:+.1f}, p = {chance:.2g})"


def _by_case(rows: Sequence[Row], tasks: Sequence[str]) -> list[float]:
    seeds = ([row.scores for row in _where(rows, task=task)] for task in tasks)
    return [fmean(case) for runs in seeds for case in zip(*runs, strict=True)]


def for_a_third(rows: Sequence[Row]) -> str:
    """Say whether budwood reaches gepa's final score for a third of its cost."""
    most = max(_each(_where(rows, arm="gepa"), "budget"), default=0)
    small = [budget for budget in _each(_where(rows, arm="budwood"), "budget") if round(budget * 3, 6) <= most]
    ours, theirs = _where(rows, arm="budwood", budget=max(small, default=0)), _where(rows, arm="gepa", budget=most)
    ours, theirs = ([r for r in own if _where(other, task=r.task)] for own, other in ((ours, theirs), (theirs, ours)))
    if not ours:
        return "For a third of gepa's cost: not measured, as budwood has no run at a third of gepa's largest budget."
    reaches = round(_mean(ours, "score") - _mean(theirs, "score"), 9) >= 0
    is_cheap = _mean(ours, "dollars") * 3 <= _mean(theirs, "dollars")
    groups = [(f"`{t}`", _where(ours, task=t), _where(theirs, task=t)) for t in _each(ours, "task")]
    lines = [
        [name, *(f"{_mean(side, 'score'):.1%} for ${_mean(side, 'dollars'):.3f}" for side in sides), _lead(*sides)]
        for name, *sides in (*groups, ("Together", ours, theirs))
    ]
    return (
        f"With a third of the budget, budwood {'reaches' if reaches else 'does not reach'} gepa's final score, "
        f"and spends {'at most' if is_cheap else 'more than'} a third of what gepa spends.\n\n"
    ) + _table(["Task", f"budwood at ${max(small):g}", f"gepa at ${most:g}", "Lead"], lines)


def merges(rows: Sequence[Row], verdicts: Sequence[Verdict]) -> str:
    lines = []
    for arm in _each(rows, "arm"):
        own = [(row, verdict) for row, verdict in zip(rows, verdicts, strict=True) if row.arm == arm]
        lines.append([arm, f"{sum(v.merge for _, v in own)} of {len(own)}", str(sum(not row.diff for row, _ in own))])
    title = "Edits at the largest budget that would be merged as they stand (model-judged, blind to the arm)."
    return f"{title}\n\n{_table(['Arm', 'Merged', 'Unchanged, so not merged'], lines)}"


def verdicts_as_csv(rows: Sequence[Row], verdicts: Sequence[Verdict]) -> str:
    pairs = zip(rows, verdicts, strict=True)
    return _csv([row.model_dump(include={"task", "arm", "seed"}) | verdict.model_dump() for row, verdict in pairs])
