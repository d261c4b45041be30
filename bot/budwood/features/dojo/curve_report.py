"""The learning curve, drawn for a comment or a terminal. It contains no text from a trace."""

from budwood.base.markdown import cell, code, count, paragraphs
from budwood.base.numbers import percent
from budwood.base.tables import table
from budwood.features.dojo.curve import Change, Curve, Point

_BAR_CELLS = 40
_NO_DATA = "no data"


def curve_report(curve: Curve, on_github: bool) -> str:
    of = f" for {code(curve.skill)}" if curve.skill else ""
    undated = ""
    if curve.undated_sessions:
        undated = f"Left out: {count(curve.undated_sessions, 'session')} with no usable date."
    if not curve.points:
        return paragraphs(f"**No data: there are no dated sessions{of}.**", undated)
    of_skills = any(point.uses for point in curve.points)
    what = "Skill success" if of_skills else "Tool success"
    shares = [(p, *((p.good_uses, p.uses) if of_skills else (p.good_calls, p.calls))) for p in curve.points]
    known = [(point, good, total) for point, good, total in shares if total]
    ends = [f"{_share(good, total)} {_when(curve, point)}" for point, good, total in known[:1] + known[1:][-1:]]
    chart = _mermaid(what, known) if on_github else _bars(shares)
    is_broken = on_github and 0 < len(known) < len(shares)
    return paragraphs(
        f"**{what}{of}: {', and '.join(ends) or _NO_DATA}.** "
        "This is observed, not controlled: users, tasks and models change too.",
        chart if known else "",
        f"The chart leaves out each {curve.period} with no data." if is_broken else "",
        _table(curve),
        "A skill succeeds in a session if no call fails and no correction is found while it is active. Setup problems "
        "are not held against it, and a session whose reply nothing could judge is left out. "
        f"Dates are in {code(curve.timezone)}. {undated}".strip(),
    )


def _when(curve: Curve, point: Point) -> str:
    return f"on {point.start}" if curve.period == "day" else f"in the week of {point.start}"


def _share(good: int, total: int) -> str:
    return f"{percent(good / total)} ({good:,} of {total:,})" if total else _NO_DATA


def _mermaid(what: str, known: list[tuple[Point, int, int]]) -> str:
    labels = ", ".join(f'"{point.start:%m-%d}"' for point, _, _ in known)
    values = ", ".join(f"{100 * good / total:.1f}" for _, good, total in known)
    # A line through one point draws nothing.
    series = "line" if len(known) > 1 else "bar"
    lines = [f"x-axis [{labels}]", f'y-axis "{what}, %" 0 --> 100', f"{series} [{values}]"]
    return "\n".join(["```mermaid", "xychart-beta", *(f"    {line}" for line in lines), "```"])


def _bars(shares: list[tuple[Point, int, int]]) -> str:
    lines = []
    for point, good, total in shares:
        bar = ("█" * (_BAR_CELLS * good // total)).ljust(_BAR_CELLS, "·") if total else ""
        lines.append(f"{point.start} {bar} {percent(good / total)}" if total else f"{point.start} {_NO_DATA}")
    return "\n".join(["```text", *lines, "```"])


def _table(curve: Curve) -> str:
    headings = ["Sessions:", "Skill success:", "Tool success:", "Corrections a session:", "Changes"]
    rows = [
        [
            str(point.start),
            point.sessions,
            _share(point.good_uses, point.uses),
            _share(point.good_calls, point.calls),
            f"{point.corrections / point.sessions:.2f}" if point.sessions else _NO_DATA,
            ", ".join(map(_change, point.changes)),
        ]
        for point in curve.points
    ]
    return table(["Day" if curve.period == "day" else "Week of", *headings], rows)


def _change(change: Change) -> str:
    return f"{cell(change.skill)} {change.kind} ({f'#{change.pull}' if change.pull else cell(change.run)})"
