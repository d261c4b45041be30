"""A run as JSON. These fields are public: they may be added to, never removed or given a new meaning."""

from statistics import fmean
from typing import Any

from budwood.ledger.record import Result, Run
from budwood.models.budget import Usage
from budwood.reports.audit import audit
from budwood.reports.evidence import shown_pairs
from budwood.reports.shrink import share_saved, shrink_summary


def summary(run: Run) -> dict[str, Any]:
    """`usage` is the whole run's. `search_usage` is the part that `--max-rollouts` and `--max-tokens` bound."""
    results = [result_summary(run, result) for result in run.results]
    common = {"run": run.id, "usage": run.usage.model_dump()}
    if run.action != "evolve" and not run.is_authored:
        return {**common, "results": results, "notes": run.notes}
    if run.is_authored:
        entries = [change.model_dump() for change in run.intent.entries] if run.intent else []
        return {**common, **results[0], "branch": run.branch, "notes": run.notes, "entries": entries}
    search = (run.search.usage if run.search else Usage()).model_dump(include={"rollouts", "tokens"})
    facts = {"branch": run.branch, "search_usage": search, "control": run.control, "question": run.question or None}
    facts["unmeasured_edit"] = edit.diff if run.unmeasured and (edit := run.results[0].edit) else None
    facts["shrink"] = shrink_summary(run.results[0])
    return {**common, **results[0], **facts, "target": _target(run.results[0], results[0])}


def _target(result: Result, scores: dict[str, Any]) -> dict[str, Any] | None:
    """With a goal, a result's scores are those of its held-out goal cases."""
    if result.target is None:
        return None
    return {
        "behavior": result.target.behavior,
        "before": scores["before"],
        "after": scores["after"],
        "cases": scores["scored_on"],
    }


def result_summary(run: Run, result: Result) -> dict[str, Any]:
    return {**result_scores(result), "audit": audit(run, result).model_dump()}


def result_scores(result: Result) -> dict[str, Any]:
    pairs = shown_pairs(result.own) if result.own and result.own.is_sound else []
    is_scored = bool(pairs) and result.verdict != "errored"
    ran = len(result.own.pairs) if result.own else 0
    return {
        **result.artifact.model_dump(),
        "verdict": result.verdict,
        "before": round(fmean(pair.before.score for pair in pairs), 6) if is_scored else None,
        "after": round(fmean(pair.after.score for pair in pairs), 6) if is_scored else None,
        "cases": ran,
        "scored_on": len(pairs),
        "error": result.error or None,
        **({"saving": share_saved(result)} if result.shrink else {}),
    }
