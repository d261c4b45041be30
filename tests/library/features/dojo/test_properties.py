"""What must hold for any sessions and any date."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from budwood.analysis.evidence import Evidence
from budwood.analysis.lessons import split
from budwood.base.quoting import found_in, marks_of
from budwood.base.words import is_near_duplicate
from budwood.features.dojo.curve import learning_curve
from budwood.features.dojo.schedule import due_day, last_day
from support.traces import TIME, session, user

WORDS = ["deploy", "billing", "staging", "invoice", "rotate", "backup", "search", "index"]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe"])
def test_a_year_of_hourly_ticks_gives_one_run_a_day_soon_after_six(zone):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    last, runs = last_day(start, zone), []
    for now in (start + timedelta(hours=hour) for hour in range(365 * 24)):
        if day := due_day(now, zone, last):
            assert day == last + timedelta(days=1)
            last = day
            runs.append(now.astimezone(ZoneInfo(zone)).hour)

    assert set(runs) == {6} and len(runs) in (364, 365)


def test_a_curve_starts_and_ends_on_a_session_and_an_old_one_does_not_coarsen_it():
    def curve(ages):
        return learning_curve([session(user("Hi"), at=TIME - 86_400 * age) for age in ages], {}, "UTC")

    chance = random.Random(0)
    for _ in range(100):
        points = curve(chance.sample(range(150), 4)).points
        assert points[0].sessions and points[-1].sessions and len(points) <= 14
    assert [point.sessions for point in curve([0, 2, 300]).points] == [1, 0, 1]


def test_no_held_out_session_is_like_one_that_the_search_sees():
    chance, held_out = random.Random(0), 0
    for trial in range(60):
        requests = (" ".join(chance.sample(WORDS, 4)) for _ in range(chance.randint(1, 25)))
        evidence = [
            Evidence(session=f"{trial}-{n}", at=None, request=request, failures=(), corrections=())
            for n, request in enumerate(requests)
        ]

        shown, hidden = split(evidence, [])

        assert shown and len(shown) + len(hidden) == len(evidence)
        assert not any(is_near_duplicate(each.request, [seen.request for seen in shown]) for each in hidden)
        held_out += len(hidden)
    assert held_out > 100


@pytest.mark.parametrize(
    ("edit", "quotes"),
    [
        ("SEND the invoice, to the client", True),
        ("Use `db-7.internal` for it.", True),
        ("Write to northwind first.", True),
        ("Send each invoice on the day that it is made.", False),
    ],
)
def test_an_edit_quotes_a_trace_by_a_run_of_words_a_host_or_a_name(edit, quotes):
    marks = marks_of(["Please send the invoice to the client at Northwind, from db-7.internal"])

    assert bool(found_in([edit], marks)) == quotes
