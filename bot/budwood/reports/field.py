"""A skill in the field before and after a change, as Markdown."""

from datetime import UTC, datetime

from budwood.analysis.before_after import Estimate, FieldComparison
from budwood.base.markdown import code, count, paragraphs
from budwood.base.tables import table


def field_report(comparison: FieldComparison) -> str:
    """Report a skill before and after a change. It contains no text from a trace."""
    before, after, skill = comparison.before, comparison.after, code(comparison.skill)
    day = f"{datetime.fromtimestamp(comparison.at, UTC):%Y-%m-%d %H:%M} UTC"
    if comparison.success_change is None:
        return (
            f"**No comparison yet for {skill}:** {count(before.sessions, 'session')} before {day} "
            f"and {after.sessions:,} after."
        )
    verdict = "did worse" if comparison.dropped else "did better" if comparison.success_change.low > 0 else ""
    rates = (before.success, after.success)
    corrections = (before.corrections_per_session, after.corrections_per_session)
    rows = [
        ["Sessions with no fault seen", *(f"{side.succeeded:,} of {side.sessions:,}" for side in (before, after)), ""],
        [
            "No fault seen, %",
            *(_range(rate, ".0f", 100) for rate in rates),
            _range(comparison.success_change, "+.0f", 100),
        ],
        ["Corrections", f"{before.corrections:,}", f"{after.corrections:,}", ""],
        ["Per session", *(_range(rate, ".2f") for rate in corrections), _range(comparison.corrections_change, "+.2f")],
    ]
    return paragraphs(
        f"**{skill} {verdict or 'shows no clear change in success'} after {day}.** This is observed, not controlled: "
        "users, tasks and models may have changed too.",
        table(["With 95% intervals", "Before:", "After:", "Change:"], rows),
    )


def _range(estimate: Estimate | None, spec: str, scale: int = 1) -> str:
    if estimate is None:
        return "no data"
    return f"{estimate.value * scale:{spec}} ({estimate.low * scale:{spec}} to {estimate.high * scale:{spec}})"
