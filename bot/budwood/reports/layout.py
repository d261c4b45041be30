"""The shape that every report on a measured change has: what a busy reviewer needs, and then the folds."""

from collections.abc import Callable, Sequence

from budwood.base.markdown import details, fenced, paragraphs
from budwood.base.prose import prose
from budwood.gates.finding import Finding
from budwood.ledger.record import Result, Run
from budwood.pipeline.kind import kind_of
from budwood.reports import checks, shrink, standing
from budwood.reports.answers import four_answers
from budwood.reports.audit import audit_section, describe_finding
from budwood.reports.conduct import cost_of, how_it_was_run
from budwood.reports.evidence import evidence, small_table
from budwood.reports.room import GATES, SCORES, Room, fitted, words_shown
from budwood.reports.wording import wording_of

_REPLY_BYTES = 9000
_DIFF_CHARACTERS, _DRAFT_CHARACTERS = 8000, 25_000
"""The second is for a learned skill that was never measured, of which the report is the only copy."""


def lay_out(
    run: Run,
    result: Result,
    headline: str,
    lead: Callable[[Room], str] = lambda room: "",
    *,
    failures: Sequence[Finding] | None = None,
    notes: Sequence[str] = (),
    diff_title: str = "",
    beside: str = "",
) -> str:
    """`failures` are the findings to open with, and `beside` is text that is to show with it, and so counts."""
    kind, is_alone = kind_of(result.artifact.kind), len(run.results) == 1
    failed = standing.failures(result) if failures is None else failures
    worse, reply_bytes = checks.worse_pairs(result, failed), max(500, _REPLY_BYTES // len(run.results))
    broken = checks.broken_replies(worse, reply_bytes)
    sample = "" if broken else checks.sample(result, reply_bytes)
    wording = wording_of(result.artifact.kind)
    own_evidence = wording.evidence(run, result)
    most = _DRAFT_CHARACTERS if run.action == "learn" and not result.own else _DIFF_CHARACTERS
    diff = details(diff_title, fenced(result.edit.diff, "diff", most)) if diff_title and result.edit else ""
    is_scored = kind.rests_on_a_model and result.verdict != "errored"
    numbers = (
        paragraphs(evidence(result), checks.old_problems(result), checks.every_flip(result))
        if kind.rests_on_a_model
        else ""
    )
    gates = paragraphs(
        audit_section(run, result) if result.own or result.findings else "",
        " ".join(run.growth.notes),
        how_it_was_run(run) if is_alone else "",
    )
    gates = details(f"{GATES}, and cost ({cost_of(run)})" if is_alone else GATES, gates) if gates else ""

    unshown = paragraphs(reason(run, result, Room(1000)) if failed else "", _goal_in_full(result))
    table = paragraphs(small_table(result), standing.size_of_gain(run, result)) if is_scored else ""

    def write(room: Room) -> str:
        is_long = words_shown(own_evidence) > 2 * room.words
        error = f"{room.trim(result.error, 3)} This is not a score." if result.error else ""
        top = paragraphs(
            f"**{headline}**\n{'' if run.growth.no_criterion else error}".strip(),
            checks.what_broke(worse, room),
            broken,
            room.bullets([describe_finding(finding) for finding in failed], 12),
            asked(run, result, room),
            lead(room),
            standing.warnings(run, result, room),
            room.trim(" ".join(notes), 2),
            table,
            shrink.what_went(result),
            details(wording.evidence_title, own_evidence) if is_long else own_evidence,
            reason(run, result, room) if not failed else "",
            sample,
            checks.flipped(result, room) if not worse and room.words > 4 else "",
            four_answers(run, result, room) if result.own or (result.findings and not result.shrink) else "",
        )
        rest = paragraphs(*room.whole, unshown, numbers)
        return paragraphs(top, diff, details(SCORES, rest) if rest else "", gates)

    return fitted(write, beside)


def asked(run: Run, result: Result, room: Room) -> str:
    """One quotation that can be read says more than two that are cut short, so the goal may go into the fold."""
    goal = "**Goal** (a model's words):"
    return paragraphs(
        room.quote("**Asked:**", run.request, 1.3, most_bytes=9000) if run.request else "",
        room.quote(goal, result.target.behavior, needs=30 if run.request else 0) if result.target else "",
    )


def reason(run: Run, result: Result, room: Room) -> str:
    if not (run.search and run.search.reason and result.edit):
        return ""
    return room.quote("**Why** (a model's words):", run.search.reason, 1.3, needs=8)


def _goal_in_full(result: Result) -> str:
    if result.target is None:
        return ""
    parts = {
        "The check that decides it": result.target.check,
        "Words that a reply must contain": result.target.phrase,
        "How a fix could go too far": result.target.too_far,
    }
    return paragraphs(*(f"{name} (a model's words): “{prose(text, 1000)}”" for name, text in parts.items() if text))
