"""Jobs and their tables: retries, takeovers, periodic tasks, expiry and uninstalls."""

import time
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from budwood.base.errors import InputError
from budwood_handlers.github.api import UnavailableError
from budwood_handlers.jobs import tasks
from budwood_handlers.jobs.attempt import attempt
from budwood_handlers.jobs.tasks import Job, Task, every
from budwood_handlers.service.heartbeat import Heartbeat, claim_name
from budwood_handlers.service.upkeep import redeliver
from budwood_handlers.store import database, jobs, schema, spending, workers
from support.app import open_world
from support.postgres import new_database

on_both_databases = pytest.mark.parametrize("world", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture
def world(request, tmp_path, model):
    with new_database(getattr(request, "param", "sqlite")) as url, open_world(tmp_path, model, url) as world:
        yield world


@pytest.fixture
def issue(world):
    return world.repo_with_skill().open_issue("Too quiet")


@pytest.fixture
def job_that(world, issue, monkeypatch):
    """Make a paid job out of a function of the context."""
    monkeypatch.setattr(tasks, "_kinds", dict(tasks._kinds))

    def make(work):
        class Trial(Task):
            kind, paid = "trial", True

            def perform(self, context):
                work(context)

        task = Trial(repo=world.ref(issue.repo), thread=issue.number)
        world.jobs.enqueue(task, "key")
        return Job.of(task, "key")

    return make


def rows(world):
    with world.database.connect() as connection:
        tables = [table for name, table in database.metadata.tables.items() if name != "budwood_marks"]
        return {table.name: found for table in tables if (found := connection.execute(table.select()).all())}


@on_both_databases
def test_the_journal_outlives_an_attempt_and_goes_with_the_job(world, job_that):
    seen = []

    def work(context):
        seen.append(context.journal.entries())
        context.journal.write("note", "a\0b 日本語")
        if len(seen) == 1:
            raise UnavailableError("GitHub is down.")

    job_that(work)
    world.finish_jobs()

    assert seen == [{}, {"note": "a\0b 日本語"}]
    assert "budwood_journal" not in rows(world)


def test_a_task_that_fails_for_good_says_so_once_github_is_back(world, issue, job_that):
    world.github.faults.fail("GET */info/refs", times=None)
    world.github.faults.fail("POST */comments")

    job_that(lambda context: context.repository)
    world.finish_jobs()

    (comment,) = world.said(issue)
    assert "could not be fetched" in comment
    assert world.waits == [2, 10, 30, 90, 300, 900, 1800, 1800]


def test_a_rate_limit_never_fails_a_job(world, issue, job_that):
    world.github.faults.rate_limit("POST */comments", retry_after=120, times=12)

    job_that(lambda context: context.say("Done."))
    world.finish_jobs()

    assert world.said(issue)[0].startswith("Done.") and world.waits == [120] * 12


def test_a_fault_of_ours_is_logged_under_the_run_that_the_comment_names(world, issue, job_that):
    job_that(lambda context: {}["private words"])

    world.finish_jobs()

    (fault,), (comment,) = [entry for entry in world.log if entry.pop("exception", None)], world.said(issue)
    assert f"look for run `{fault['run']}`" in comment and "private words" not in comment


@on_both_databases
def test_a_worker_that_stalled_stops_once_another_has_its_job(world, issue, job_that):
    lives = []

    def work(context):
        lives.append(name := f"Life {len(lives)}.")
        if len(lives) == 1:
            attempt(world.runtime, job, 0)
            time.sleep(0.3)
        context.raise_if_cancelled()
        context.say(name)

    job = job_that(work)
    world.finish_jobs()

    assert [text[:7] for text in issue.comments[0].history] == ["Life 1."]
    assert jobs.find(world.database, job.id).state == "done"


def test_a_job_that_keeps_killing_its_worker_is_given_up(world, issue, job_that):
    def work(context):
        raise SystemExit

    job = job_that(work)
    for _ in range(10):
        with pytest.raises(SystemExit):
            attempt(world.runtime, job, 0)
    world.finish_jobs()

    assert "The worker stopped 10 times" in world.said(issue)[0]


def test_a_periodic_task_runs_once_a_period_for_each_repository(world, monkeypatch):
    monkeypatch.setattr(tasks, "_periodic", {})
    monkeypatch.setattr(tasks, "_kinds", dict(tasks._kinds))
    performed = []

    @every("week")
    class Weekly(Task):
        kind = "weekly trial"

        def perform(self, context):
            performed.append(self.repo.full_name)

    for name in ("acme/one", "other/two"):
        world.github.create_repo(name)
    for day in (7, 7, 13, 14):
        world.run_periodic(datetime(2030, 1, day, tzinfo=UTC))

    assert sorted(performed) == ["acme/one"] * 2 + ["other/two"] * 2


@pytest.mark.parametrize("how", ["uninstall", "remove_from_installation"])
@on_both_databases
def test_an_uninstall_deletes_what_is_stored_even_in_the_middle_of_a_run(world, issue, job_that, how):
    kept = world.repo_with_skill("other/skills")
    kept.open_issue("A question", "/evolve help")

    def work(context):
        context.journal.write("note", "private")
        spending.record(world.database, job.id, context.repo.id, spending.Spent(calls=1, usd=1))
        issue.comment("/evolve")
        late = world.github.take()
        getattr(world.github, how)(issue.repo)
        world.answer()
        world.github.deliver(world.receive, late)
        context.journal.write("later", "private")

    job = job_that(work)
    world.finish_jobs()

    left = rows(world)
    assert [row.id for row in left.pop("budwood_repositories")] == [kept.id]
    assert {row.repository for table in left.values() for row in table} == {kept.id}
    assert world.said(issue) == []


def test_a_late_uninstall_event_deletes_nothing_after_a_new_install(world, issue):
    world.answer()
    world.github.remove_from_installation(issue.repo)
    world.github.install(issue.repo)

    world.github.deliver(world.receive, world.github.take()[::-1])

    assert [row.state for row in rows(world)["budwood_jobs"] if row.kind == "delivery"] == ["done"]


@on_both_databases
def test_spending_is_counted_once_a_job_and_starts_afresh_each_month(world, issue, job_that, monkeypatch):
    job = job_that(lambda context: None)
    world.finish_jobs()

    for usd in (1, 1.5):
        spending.record(world.database, job.id, issue.repo.id, spending.Spent(calls=2, usd=usd, unpriced_tokens=7))

    assert spending.this_month(world.database, issue.repo.id) == spending.Spent(calls=2, usd=1.5, unpriced_tokens=7)
    monkeypatch.setattr(spending, "_month", lambda: "2999-01")
    assert spending.this_month(world.database) == spending.Spent()


@on_both_databases
def test_cancel_reaches_a_paid_job_that_no_comment_asked_for(world, issue, job_that):
    world.answer()
    job_that(lambda context: context.say("Done."))
    issue.comment("/evolve cancel")

    world.finish_jobs()

    assert world.said(issue)[0].startswith("**Cancelled")


@on_both_databases
def test_paid_jobs_are_kept_longer_than_others(world, job_that):
    job_that(lambda context: None)
    world.finish_jobs()

    jobs.expire(world.database, before=time.time(), paid_before=0)
    assert jobs.counts(world.database) == [("trial", "done", 1)]
    jobs.expire(world.database, before=time.time(), paid_before=time.time())
    assert jobs.counts(world.database) == []


def test_only_deliveries_that_never_arrived_are_asked_for_again(world, issue):
    for number in range(5):
        issue.comment(f"Comment {number}")
    timed_out, failed, made_good, malformed, *fine = world.github.take()
    for status, deliveries in ((502, [failed, failed, made_good]), (400, [malformed]), (202, [made_good, *fine * 60])):
        world.github.deliver(lambda headers, body, status=status: status, deliveries)

    redeliver(world.app, world.database)

    assert [delivery.guid for delivery in world.github.pending] == [timed_out.guid, failed.guid]
    world.answer()
    redeliver(world.app, world.database)
    assert world.github.pending == []


def test_a_worker_is_dead_when_its_beat_stands_still_whatever_its_clock_says(world):
    taken = []
    heartbeat = Heartbeat(world.database, "me", 0.05, taken.append)
    workers.beat(world.database, "dead", time.time() + 9000)

    for beat in (1, 2):
        workers.beat(world.database, "slow clock", beat)
        heartbeat.beat()
        time.sleep(0.06)

    assert taken == ["dead"] and set(workers.beats(world.database)) == {"me", "slow clock"}


def test_a_new_worker_takes_the_name_of_a_dead_one_and_never_of_a_live_one(tmp_path):
    with claim_name(tmp_path) as first, claim_name(tmp_path) as second:
        assert first != second
    with claim_name(tmp_path) as again:
        assert again == first


@on_both_databases
def test_tables_are_migrated_once_and_a_later_release_s_are_refused(world, monkeypatch):
    add_column = sa.text("ALTER TABLE budwood_workers ADD COLUMN host TEXT")
    with monkeypatch.context() as later_release:
        later_release.setattr(schema, "_MIGRATIONS", [*schema._MIGRATIONS, lambda c: c.execute(add_column)])
        schema.migrate(world.database)
        schema.migrate(world.database)

    assert "host" in [column["name"] for column in sa.inspect(world.database).get_columns("budwood_workers")]
    with pytest.raises(InputError, match="Upgrade budwood"):
        schema.migrate(world.database)
