"""What an earlier release stored opens whole, and no table changes without a migration.

`tests/stored/database` has a database of version 1, then one file for each table that came later, as it first was.
"""

import contextlib
import importlib
import json
import pkgutil
import sqlite3
from datetime import date

import pytest
import sqlalchemy as sa

from budwood_handlers import store
from budwood_handlers.flows import load_flows
from budwood_handlers.jobs import tasks
from budwood_handlers.store import dojo, jobs, repositories, schema, spending, tokens, traces, workers
from budwood_handlers.store.database import metadata, open_database
from budwood_handlers.store.journal import SqlJournal
from budwood_handlers.store.trace_cases import SqlVault
from support.paths import ROOT

STORED = ROOT / "tests/stored/database"
RELEASES = sorted(STORED.glob("*.sql"))
KINDS_OF_VERSION_1 = """capture catch-up checkbox command curate daily-dream dashboard decay delivery dream evolve
improve learn measure read-review recheck report revert review round settle tick traces-expire traces-pushed watch
weekly weekly-curation welcome"""
ADD_A_MIGRATION = (
    "`{}` is not the same in an upgraded database as in a new one. Append a step to `_MIGRATIONS` in "
    "handlers/budwood_handlers/store/schema.py that makes the change, and leave tests/stored/database as it is."
)


@pytest.fixture
def database_of(tmp_path):
    """Give the database that some SQL files leave, not yet migrated."""
    with contextlib.ExitStack() as stack:

        def make(name, files):
            with contextlib.closing(sqlite3.connect(tmp_path / name)) as connection:
                connection.executescript("\n".join(file.read_text() for file in files))
            database = open_database(f"sqlite:///{tmp_path / name}")
            stack.callback(database.dispose)
            return database

        yield make


def shapes(database):
    inspector = sa.inspect(database)
    return {
        table: (
            {c["name"]: (str(c["type"]), c["nullable"], c["default"]) for c in inspector.get_columns(table)},
            inspector.get_pk_constraint(table)["constrained_columns"],
            sorted(map(repr, inspector.get_foreign_keys(table))),
            sorted(map(repr, inspector.get_indexes(table))),
            sorted(map(repr, inspector.get_unique_constraints(table))),
            sorted(map(repr, inspector.get_check_constraints(table))),
        )
        for table in inspector.get_table_names()
    }


def tables_that_differ(database_of, files):
    old, new = database_of("old", files), database_of("new", [])
    schema.migrate(old)
    schema.migrate(new)
    upgraded, fresh = shapes(old), shapes(new)
    return sorted(table for table in upgraded | fresh if upgraded.get(table) != fresh.get(table))


@pytest.mark.parametrize("last", RELEASES, ids=lambda file: file.stem)
def test_an_upgraded_database_has_the_tables_of_a_new_one(database_of, last):
    differing = tables_that_differ(database_of, RELEASES[: RELEASES.index(last) + 1])

    assert not differing, ADD_A_MIGRATION.format(differing[0])


def test_a_column_with_no_migration_is_noticed(database_of, monkeypatch):
    changed = sa.MetaData()
    for table in metadata.sorted_tables:
        table.to_metadata(changed)
    changed.tables["budwood_workers"].append_column(sa.Column("host", sa.Text))
    monkeypatch.setattr(schema, "metadata", changed)

    assert tables_that_differ(database_of, RELEASES) == ["budwood_workers"]


def test_every_table_is_created_and_has_its_first_form_on_record(database_of):
    for module in pkgutil.iter_modules(store.__path__, f"{store.__name__}."):
        loaded = importlib.import_module(module.name)
        if any(isinstance(value, sa.Table) and value is not schema.marks for value in vars(loaded).values()):
            assert loaded in schema._MODULES, f"Add {module.name} to `_MODULES` in store/schema.py."
    recorded = sa.inspect(database_of("old", RELEASES)).get_table_names()

    for table in metadata.sorted_tables:
        statements = [sa.schema.CreateTable(table), *map(sa.schema.CreateIndex, table.indexes)]
        sql = "".join(f"{each.compile(dialect=sa.dialects.sqlite.dialect())};\n" for each in statements)
        assert table.name in recorded, f"Put this in the next numbered file in tests/stored/database:\n{sql}"


def test_a_database_of_version_1_opens_whole(database_of):
    database = database_of("old", RELEASES[:1])
    tables = sa.inspect(database).get_table_names()

    def count_rows():
        with database.connect() as connection:
            return {name: connection.scalar(sa.select(sa.func.count()).select_from(sa.table(name))) for name in tables}

    before = count_rows()
    schema.migrate(database)

    assert count_rows() == before and all(before.values())
    [repo] = repositories.installed(database)
    assert repo.full_name == "acme/skills"
    sessions = list(traces.sessions(database, repo.id))
    assert [session.length for session in sessions] == [6, 6, 6]
    assert {case.session for case in SqlVault(database, repo.id).cases("r-c77b6208")} == {
        session.id for session in sessions
    }
    assert traces.files_read(database, repo.id) == {"a" * 40} and traces.last_change(database, repo.id).year == 2026
    assert dojo.find(database, repo.id).day == date(2026, 12, 29) and not dojo.refinement(database, repo.id).kinds
    assert [token.label for token in tokens.listed(database, repo.id)] == ["", "laptop"]
    assert spending.of_job(database, "repo-1001-improve-e73a912f58237f52f8bfb54c").calls == 61
    waiting = "repo-1001-evolve-cf4ca8150f3e01b3c938876e"
    assert jobs.find(database, waiting).state == "waiting" and "allowance" in SqlJournal(database, waiting).entries()
    assert list(workers.beats(database)) == ["worker-1"]


def test_tasks_that_version_1_queued_can_still_be_read():
    load_flows()

    assert set(KINDS_OF_VERSION_1.split()) <= set(tasks._kinds)
    for kind, fields in json.loads((STORED / "queued-tasks.json").read_text()).items():
        assert tasks.read_task(kind, json.dumps(fields)).model_dump(mode="json").items() >= fields.items()
