"""The tables of traces and tokens, on each database."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from budwood.analysis.readings import SessionReading
from budwood.traces.limits import TooLargeError
from budwood.traces.session import to_line
from budwood_handlers.github.events import Repo
from budwood_handlers.store import dojo, readings, repositories, tokens, traces
from budwood_handlers.store.database import open_database
from budwood_handlers.store.schema import migrate
from budwood_handlers.store.traces import Added
from support.postgres import new_database
from support.traces import TIME, call, session, user
from support.uploads import dump

OURS, THEIRS = 1, 2**40
THREE = [session() for _ in range(3)]


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    with new_database(request.param) as url:
        database = open_database(url or f"sqlite:///{tmp_path}/budwood.sqlite")
        migrate(database)
        for number in (OURS, THEIRS):
            repositories.remember(database, Repo(id=number, full_name=f"acme/{number}", installation=1))
        yield database
        database.dispose()


def test_a_database_from_before_readings_gains_them_and_each_goes_with_its_trace(database):
    with database.begin() as connection:
        connection.exec_driver_sql("DROP TABLE budwood_readings")
    traces.add(database, OURS, THREE)
    dojo.enrol(database, OURS, "UTC", datetime.now(UTC).date())
    dojo.update(database, OURS, refinement='{"kinds":{"chat:1#2":"omission"},"covered":{"gap:1":true}}')

    migrate(database)
    reading = SessionReading(steps=0, length=0, shape="")
    readings.keep(database, OURS, dict.fromkeys([*(each.id for each in THREE), "chat:pasted"], reading))

    assert dojo.refinement(database, OURS).kinds == {"chat:1#2": "omission"}
    traces.delete(database, OURS, THREE[0].id)
    assert readings.stored(database, OURS) == {each.id: reading for each in THREE[1:]}
    traces.expire(database, OURS, datetime.now(UTC) + timedelta(days=1))
    assert readings.stored(database, OURS) == {}


def of_length(one, turns):
    return replace(one, steps=[user("Go on")] * turns)


@settings(derandomize=True, max_examples=15, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(st.tuples(st.sampled_from(range(3)), st.integers(1, 4)), max_size=4), max_size=4))
def test_in_whatever_order_copies_come_each_session_is_stored_once_at_its_longest(database, uploads):
    traces.delete(database, OURS)
    for copies in uploads:
        added = traces.add(database, OURS, [of_length(THREE[which], turns) for which, turns in copies])
        assert added.new + added.grown + added.known == len(copies)

    longest = {THREE[which].id: turns for which, turns in sorted(copy for copies in uploads for copy in copies)}
    assert sorted((each.id, each.length) for each in traces.sessions(database, OURS)) == sorted(longest.items())


def test_a_result_that_comes_later_is_growth_and_only_growth_is_a_change(database):
    done = session(user("Go \0 on"), call())
    waiting = replace(done, steps=[done.steps[0], replace(call(""), status="unknown")])
    assert traces.last_change(database, OURS) is None

    assert traces.add(database, OURS, [waiting]) == Added(new=1)
    first = traces.last_change(database, OURS)
    assert traces.add(database, OURS, [done]) == Added(grown=1)
    second = traces.last_change(database, OURS)
    assert traces.add(database, OURS, [waiting, done]) == Added(known=2)

    assert first < second == traces.last_change(database, OURS)
    assert list(traces.sessions(database, OURS)) == [done]


def test_uploads_at_the_same_time_store_the_longest_and_count_it_new_once(database):
    with ThreadPoolExecutor(6) as pool:
        added = list(pool.map(lambda turns: traces.add(database, OURS, [of_length(THREE[0], turns)]), range(6, 0, -1)))

    assert sum(each.new for each in added) == 1
    assert [each.length for each in traces.sessions(database, OURS)] == [6]


def test_sessions_come_oldest_first_and_one_with_no_date_counts_from_its_arrival(database):
    dated, undated = [session(user("Go"), at=TIME + n) for n in range(120)], session(user("Go"), at=None)
    traces.add(database, OURS, [undated, *reversed(dated)])

    assert list(traces.sessions(database, OURS, datetime.fromtimestamp(TIME + 10, UTC))) == [*dated[10:], undated]


def test_past_a_limit_nothing_is_stored_and_a_session_that_grows_counts_once(database):
    small, large, other = of_length(THREE[0], 5), of_length(THREE[0], 6), of_length(THREE[1], 1)
    room = len(to_line(large))
    traces.add(database, THEIRS, [large, other])
    traces.add(database, OURS, [small], max_stored_bytes=room)

    for limit in ("max_stored_bytes", "max_new_bytes"):
        with pytest.raises(TooLargeError, match=f"limit of {room:,} bytes"):
            traces.add(database, OURS, [large, other], **{limit: room})

    assert list(traces.sessions(database, OURS)) == [small]
    assert traces.add(database, OURS, [large], room, room) == Added(grown=1)


def test_deleting_expiring_revoking_and_uninstalling_keep_to_one_repository(database):
    made = {number: tokens.create(database, number) for number in (OURS, THEIRS)}
    for number in (OURS, THEIRS):
        traces.add(database, number, THREE)
        traces.mark_read(database, number, f"blob-{number}")
    now = datetime.now(UTC)

    assert traces.delete(database, OURS, THREE[0].id) == 1
    assert [traces.expire(database, OURS, now + timedelta(days=days)) for days in (-1, 1)] == [0, 2]
    assert tokens.revoke(database, OURS, tokens.id_of(made[THEIRS])) == 0
    assert tokens.revoke(database, OURS, tokens.id_of(made[OURS])) == 1
    assert [tokens.use(database, token) for token in made.values()] == [None, THEIRS]
    assert [each.id for each in tokens.listed(database, THEIRS)] == [tokens.id_of(made[THEIRS])]
    assert len(traces.listed(database, THEIRS)) == 3
    assert made[THEIRS][-48:] not in dump(database)

    repositories.forget(database, THEIRS)

    assert str(THEIRS) not in dump(database)
