"""The sections of the dashboard. Each gives Markdown, or nothing when it has nothing to say."""

import re
from collections.abc import Collection, Sequence
from datetime import datetime

from budwood.artifacts.model import Artifact, Problem
from budwood.base.markdown import cell, code, count, paragraphs
from budwood.base.numbers import dollars, percent
from budwood.base.tables import table
from budwood.base.values import digest
from budwood.catalog.entry import Entry
from budwood.ledger.scores import Trend
from budwood.ledger.store import Ledger

MOST_ARTIFACTS = 100
_MOST_LISTED, _MOST_SCORES = 10, 6
_TICKED = re.compile(r"^- \[[xX]\] .*<!-- budwood:evolve (\w+) -->\s*$", re.MULTILINE)


def section(title: str, *parts: str) -> str:
    return paragraphs(f"## {title}", *parts) if any(parts) else ""


def bullets(lines: Sequence[str], rest: str) -> str:
    """List the first few, and say where the `rest` are."""
    more = [f"{len(lines) - _MOST_LISTED} more: {rest}"] if len(lines) > _MOST_LISTED else []
    return "\n".join(f"- {line}" for line in [*lines[:_MOST_LISTED], *more])


def problems_section(problems: Sequence[Problem]) -> str:
    errors = [f"{code(problem.path)}: {problem.message}" for problem in problems if problem.level == "error"]
    return section("Problems", bullets(errors, "`budwood check` lists them."))


def scores_section(trends: Sequence[tuple[Entry, Trend]], unlisted: int) -> str:
    if not trends:
        return section("Scores", "The default branch has no artifact, such as a `SKILL.md`.")
    rows = [
        (cell(entry.artifact.name), entry.artifact.kind, len(entry.cases), *_standing(trend)) for entry, trend in trends
    ]
    caution = "A trend's scores come from separate runs, whose cases and model may differ. Only a report shows a gain."
    return section(
        "Scores",
        table(["Artifact", "Kind", "Cases:", "Score", "Trend", "Run"], rows),
        f"{count(unlisted, 'more artifact')} did not fit. `budwood check` lists them." if unlisted else "",
        caution if any(len(trend.scores) > 1 for _, trend in trends) else "",
    )


def weaknesses_section(issues: Sequence[tuple[int, str]]) -> str:
    """Take the number and title of each open issue about a weakness. Anyone with triage access can change a title."""
    if not issues:
        return section("Weaknesses", "None is open. They are found in your agents' traces: see `/dojo status`.")
    rows = [(f"#{number}", cell(title.replace("`", ""), 120)) for number, title in issues[:MOST_ARTIFACTS]]
    return section("Weaknesses", table(["Issue", "Found in traces"], rows), "`/dojo analyze` ranks them.")


def start_section(entries: Sequence[Entry]) -> str:
    names = [entry.artifact.name for entry in entries]
    boxes = [
        f"- [ ] Evolve {code(a.name, 80)}{f' in {code(a.path)}' if names.count(a.name) > 1 else ''} "
        f"<!-- budwood:evolve {box_of(a)} -->"
        for a in (entry.artifact for entry in entries if entry.is_usable)
    ]
    lead = "Tick a box to search for a better text. That spends from the budget, and reports in a comment below."
    return section("Start a run", lead, "\n".join(boxes)) if boxes else ""


def box_of(artifact: Artifact) -> str:
    return digest(artifact.kind, artifact.name, artifact.path)[:12]


def ticked_in(body: str) -> set[str]:
    return set(_TICKED.findall(body))


def reverts_section(ledger: Ledger, waiting: Collection[tuple[str, int]]) -> str:
    """`waiting` gives the proposal and the pull request of each revert that is still open."""
    names = {run.id: code(run.results[0].artifact.name) for run in ledger.runs if run.branch}
    grounded = {run.about for run in ledger.runs if run.grounds}
    lines = [f"**Open:** #{pull} reverts the edit to {names[run]} (run {code(run)})." for run, pull in waiting]
    for run in reversed(names):
        if event := ledger.event(run, "reverted"):
            where = f"#{event.pull}" if event.pull else code(event.commit[:7])
            why = "after it failed its recheck" if run in grounded else "at a person's wish"
            lines.append(f"{event.time:%Y-%m-%d}: {where} reverted the edit to {names[run]} (run {code(run)}), {why}.")
    return section("Reverts", bullets(lines, "`budwood history` lists them.") or "None.")


def spending_section(ledger: Ledger, now: datetime, counted_usd: float, budget_usd: float) -> str:
    """`counted_usd` is what the month's budget has been charged, which includes work that left no record."""
    month = [run for run in ledger.runs if (run.time.year, run.time.month) == (now.year, now.month)]
    rows = []
    for title, runs in ((f"{now:%B %Y} (UTC)", month), ("In all", ledger.runs)):
        usd = sum(run.usage.usd or 0 for run in runs)
        unpriced = sum(run.usage.usd is None for run in runs)
        parts = [dollars(usd)] if usd or not unpriced else []
        parts += [f"{count(unpriced, 'run')} at an unknown price"] if unpriced else []
        rows.append((title, len(runs), sum(run.usage.tokens for run in runs), " and ".join(parts)))
    used = max(counted_usd, sum(run.usage.usd or 0 for run in month))
    left = f"{dollars(max(0, budget_usd - used))} of this month's {dollars(budget_usd)} is left."
    return section("Spending", table(["Period", "Runs:", "Tokens:", "Cost:"], rows), left)


def _standing(trend: Trend) -> tuple[str, str, str]:
    if not trend.scores:
        return "Not measured", "", ""
    last = trend.scores[-1]
    noun = "held-out case" if last.is_held_out else "case"
    cases = count(last.cases, f"model-written {noun}" if last.is_model_written else noun)
    score = f"{percent(last.value)} on {cases}" if trend.is_current else "Edited since it was measured"
    line = " → ".join(percent(each.value) for each in trend.scores[-_MOST_SCORES:])
    is_news = len(trend.scores) > 1 or not trend.is_current
    return score, line if is_news else "", f"{code(last.run.id)}, {last.run.time:%Y-%m-%d}"
