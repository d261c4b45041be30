"""When the daily run is due. Days go by the local clock, so summer time neither adds nor drops one."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

HOUR = 6


def due_day(now: datetime, timezone: str, last: date) -> date | None:
    """Give today's date if its run is due. A day that was missed whole is not made up for."""
    local = now.astimezone(ZoneInfo(timezone))
    return local.date() if local.hour >= HOUR and local.date() > last else None


def last_day(now: datetime, timezone: str) -> date:
    """Give the last day whose hour has come."""
    return (now.astimezone(ZoneInfo(timezone)) - timedelta(hours=HOUR)).date()
