"""The ledger, for people: past runs and open proposals."""

from collections.abc import Callable, Sequence
from typing import Any

from budwood.base.markdown import cell, code, count, paragraphs
from budwood.base.numbers import percent
from budwood.gates.shrink import fewer
from budwood.ledger.record import Run
from budwood.ledger.store import Ledger
from budwood.pipeline.proposals import Standing, state_of
from budwood.reports import authored
from budwood.reports.comparison import comparison_report
from budwood.reports.recheck import recheck_report, weekly_report
from budwood.reports.run import account, report
from budwood.reports.summary import result_scores, result_summary

_REPORTS: dict[str, Callable[[Run], str]] = {
    "evolve": report,
    "compare": comparison_report,
    "recheck": recheck_report,
    "weekly": weekly_report,
}


def full_report(run: Run, state: str | None = None) -> str:
    """`state` is a proposal's, which decides what the reader can still do."""
    if state in (None, "open"):
        return authored.authored_report(run) if run.is_authored else _REPORTS[run.action](run)
    undo = f" To revert it, run `budwood revert {run.id}`." if state == "merged" else ""
    since = f"**This proposal has since been {state}.**{undo} Its report follows."
    return paragraphs(since, (authored.account if run.is_authored else account)(run, beside=since))


def history_rows(ledger: Ledger, with_audits: bool = False) -> list[dict[str, Any]]:
    """Give a row for each result, newest first. The fields are public."""
    return [
        {
            "run": run.id,
            "time": run.time.isoformat(),
            "action": run.action,
            "control": run.control,
            **(result_summary(run, result) if with_audits else result_scores(result)),
            "branch": run.branch,
            "state": state_of(ledger, run) if run.branch or run.action == "write" else None,
        }
        for run in reversed(ledger.runs)
        for result in run.results
    ]


def history_table(rows: Sequence[dict[str, Any]], name: str = "") -> str:
    if not rows:
        return f"The ledger has no run on {code(name)}." if name else "The ledger has no runs yet."
    lines = [
        f"| {cell(row['run'])} | {row['time'][:10]} | {'control' if row['control'] else row['action']} "
        f"| {cell(row['name'])} | {row['verdict']} | {_scores(row)} | {row['state'] or ''} |"
        for row in rows
    ]
    return "\n".join(["| Run | Date | Action | Skill | Verdict | Scores | Proposal |", "| --- " * 7 + "|", *lines])


def pending_row(now: Standing) -> dict[str, Any]:
    """The fields are public."""
    run, result = now.measured or (now.proposal, now.proposal.results[0])
    facts = {"run": now.proposal.id, "branch": now.proposal.branch, "out_of_date": now.measured is None}
    return result_summary(run, result) | facts


def pending_table(rows: Sequence[dict[str, Any]], places: Sequence[str]) -> str:
    """`places` say where each proposal is, as Markdown."""
    if not rows:
        return "**No proposal is open.**"
    lines = [
        f"| {cell(row['run'])} | {cell(row['name'])} | {_standing(row)} "
        f"| {'' if row['out_of_date'] else _scores(row)} | {place} |"
        for row, place in zip(rows, places, strict=True)
    ]
    table = "\n".join(["| Run | Skill | Verdict | Scores | Where |", "| --- " * 5 + "|", *lines])
    return paragraphs(f"**{count(len(rows), 'open proposal')}.**", table)


def _standing(row: dict[str, Any]) -> str:
    return "out of date" if row["out_of_date"] else "staged" if "summary" in row else str(row["verdict"])


def _scores(row: dict[str, Any]) -> str:
    if row["before"] is None:
        return ""
    shorter = "" if row.get("saving") is None else f", with {fewer(row['saving'])} tokens"
    return f"{percent(row['before'])} to {percent(row['after'])} on {count(row['scored_on'], 'case')}{shorter}"
