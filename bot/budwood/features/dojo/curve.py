"""The learning curve: how sessions went, day by day or week by week."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from budwood.analysis.readings import UNREFINED, Refinement
from budwood.analysis.review import Review
from budwood.base.values import Value
from budwood.ledger.record import Event
from budwood.traces.session import Session

_MOST_DAYS = 14
_MOST_WEEKS = 14


class Change(Value):
    skill: str
    kind: str
    run: str
    pull: int | None


class Point(Value):
    """`uses` counts each skill once a session, unless it met only setup problems or how it went could not be seen.

    `calls` had an outcome.
    """

    start: date
    sessions: int = 0
    uses: int = 0
    good_uses: int = 0
    calls: int = 0
    good_calls: int = 0
    corrections: int = 0
    changes: tuple[Change, ...] = ()


class Curve(Value):
    skill: str
    period: Literal["day", "week"]
    timezone: str
    points: tuple[Point, ...]
    """From the first period with a session to the last, the empty ones included, within the last 14 weeks of them."""
    undated_sessions: int
    """Those with no date, or one in the future."""


def learning_curve(
    sessions: Iterable[Session],
    changes: Mapping[str, Sequence[Event]],
    timezone: str,
    skill: str = "",
    refinement: Refinement = UNREFINED,
) -> Curve:
    """With `skill`, count only the sessions that loaded it."""
    zone, latest = ZoneInfo(timezone), (datetime.now(UTC) + timedelta(days=1)).timestamp()
    days: defaultdict[date, Counter[str]] = defaultdict(Counter)
    undated = 0
    for session in sessions:
        at = session.started_at or session.ended_at
        if skill and skill not in session.skills:
            continue
        if at is None or at > latest:
            undated += 1
        else:
            days[datetime.fromtimestamp(at, zone).date()].update(_counts(Review(session, refinement), skill))
    last = max(days, default=date.min)
    reach = 7 * (_MOST_WEEKS - 1) + last.weekday()
    first = min((day for day in days if (last - day).days <= reach), default=last)
    length = 1 if (last - first).days < _MOST_DAYS else 7
    first -= timedelta(days=first.weekday() % length)
    dated = [
        (event.time.astimezone(zone).date(), Change(skill=name, kind=event.kind, run=event.run, pull=event.pull))
        for name, events in changes.items()
        for event in events
        if skill in ("", name)
    ]
    points = []
    for offset in range(0, (last - first).days + 1, length) if days else ():
        within = [first + timedelta(days=offset + day) for day in range(length)]
        totals = sum((days[day] for day in within), Counter[str]())
        points.append(Point(start=within[0], changes=tuple(c for day, c in dated if day in within), **totals))
    period: Literal["day", "week"] = "day" if length == 1 else "week"
    return Curve(skill=skill, period=period, timezone=timezone, points=tuple(points), undated_sessions=undated)


def _counts(review: Review, skill: str) -> dict[str, int]:
    uses = [use for name, use in review.uses.items() if skill in ("", name) and not (use.blocked or use.unseen)]
    good_calls = sum(call.status == "ok" for call in review.calls)
    return {
        "sessions": 1,
        "uses": len(uses),
        "good_uses": sum(not use.troubles for use in uses),
        "calls": good_calls + len(review.failures),
        "good_calls": good_calls,
        "corrections": sum(use.corrections for use in uses) if skill else len(review.corrections),
    }
