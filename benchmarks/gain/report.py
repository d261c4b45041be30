"""The rows as a table, as the answers to the targets, and as a plot."""

import csv
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from trial import Row


def _where(rows: Sequence[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(getattr(row, name) == value for name, value in wanted.items())]


def _each(rows: Sequence[Row], field: str) -> list[Any]:
    return list(dict.fromkeys(getattr(row, field) for row in rows))


def _mean(rows: Sequence[Row], field: str) -> float:
    return fmean(getattr(row, field) for row in rows)


def write_rows(rows: Sequence[Row], path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, Row.model_fields, lineterminator="\n")
        writer.writeheader()
        writer.writerows(row.model_dump() for row in rows)


def table(rows: Sequence[Row]) -> str:
    """Each score is the mean over the seeds, with the lowest and the highest."""
    tasks = _each(rows, "task")
    names = " | ".join(f"`{task}`" for task in tasks)
    lines = [
        f"| Budget | Arm | {names} | Mean | Tokens | Found after | Rollouts | Pass the text gates |",
        f"| ---: | --- |{' ---: |' * (len(tasks) + 5)}",
    ]
    for budget in sorted(_each(rows, "budget")):
        for arm in _each(_where(rows, budget=budget), "arm"):
            own = _where(rows, budget=budget, arm=arm)
            cells = [f"{budget:,}", arm, *(_spread(_where(own, task=task)) for task in tasks)]
            cells.append(f"{_mean(own, 'score'):.0%}")
            cells += [f"{_mean(own, cost):,.0f}" for cost in ("tokens", "found_after", "rollouts")]
            lines.append(f"| {' | '.join(cells)} | {len(_where(own, passes_gates=True))} of {len(own)} |")
    return "\n".join(lines)


def _spread(rows: Sequence[Row]) -> str:
    low, high = (f"{pick(row.score for row in rows) * 100:.0f}" for pick in (min, max))
    return f"{_mean(rows, 'score'):.0%}" + (f" ({low} to {high})" if low != high else "")


def leads(rows: Sequence[Row]) -> str:
    """Set budwood at each budget against each other arm at the same one, and against gepa at the largest."""
    most, lines = max(_each(rows, "budget")), []
    for budget in sorted(_each(_where(rows, arm="budwood"), "budget")):
        ours = _where(rows, arm="budwood", budget=budget)
        for arm, its_budget in dict.fromkeys([*((arm, budget) for arm in _each(rows, "arm")), ("gepa", most)]):
            theirs = _where(rows, arm=arm, budget=its_budget)
            if arm != "budwood" and theirs:
                by_task = (f"{t} {_lead(_where(ours, task=t), _where(theirs, task=t))}" for t in _each(rows, "task"))
                tokens = f"{_mean(ours, 'tokens'):,.0f} tokens to {_mean(theirs, 'tokens'):,.0f}"
                lines.append(
                    f"budwood at {budget:,} against {arm} at {its_budget:,}: {_lead(ours, theirs)} points "
                    f"({', '.join(by_task)}), with {tokens}."
                )
    return "\n".join(lines)


def _lead(ours: Sequence[Row], theirs: Sequence[Row]) -> str:
    return f"{(_mean(ours, 'score') - _mean(theirs, 'score')) * 100:+.1f}"


def plot(rows: Sequence[Row], model: str, split: str, path: Path) -> None:
    """A dot is one run. A line joins an arm's means, from the unchanged text through each budget."""
    from matplotlib.figure import Figure

    tasks = _each(rows, "task")
    figure = Figure(figsize=(max(7, 3.6 * len(tasks)), 3.9), layout="constrained")
    for task, axes in zip(tasks, figure.subplots(1, len(tasks), sharey=True, squeeze=False)[0], strict=True):
        start = _where(rows, task=task, arm="unchanged")
        axes.axhline(_mean(start, "score") * 100, color="grey", linestyle=":", label="unchanged")
        for arm, marker in zip([arm for arm in _each(rows, "arm") if arm != "unchanged"], "s^Do", strict=False):
            own = _where(rows, task=task, arm=arm)
            steps = [start, *(_where(own, budget=budget) for budget in sorted(_each(own, "budget")))]
            means = [_mean(step, "tokens") / 1000 for step in steps], [_mean(step, "score") * 100 for step in steps]
            (line,) = axes.plot(*means, marker=marker, markevery=slice(1, None), label=arm)
            dots = [row.tokens / 1000 for row in own], [row.score * 100 for row in own]
            axes.scatter(*dots, s=12, marker=marker, color=line.get_color(), alpha=0.4)
        axes.set(title=f"{task} ({start[0].cases} cases)", xlabel="Thousands of tokens spent", ylim=(-4, 104))
    figure.supylabel(f"{split} score (%)", fontsize="medium")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.suptitle(model)
    figure.savefig(path, dpi=110)
