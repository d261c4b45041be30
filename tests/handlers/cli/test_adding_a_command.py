"""A slash command and its terminal twin are two new files, and no edit to any other."""

import sys

import pytest

from budwood_handlers import cli, flows, slash
from support.repos import budwood

ON_GITHUB = """
from budwood.catalog.catalog import Catalog
from budwood_handlers.slash import command


@command("census skills", "Count the skills")
def count_skills(request, context):
    context.say(f"Skills here: {len(Catalog(context.tree).entries)}.")
"""
IN_A_TERMINAL = """
from pathlib import Path

from budwood.catalog.catalog import Catalog
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.terminal import Repo, open_ledger, show


@command("census", "Get started")
def census_command(repo: Repo = Path()):
    '''Count the skills.'''
    with open_ledger(repo) as (repository, _):
        show(f"Skills here: {len(Catalog(repository.tree('HEAD')).entries)}.")
"""


@pytest.fixture(autouse=True)
def _two_new_files(tmp_path, monkeypatch):
    monkeypatch.setattr(slash, "offers", list(slash.offers))
    for package, source in ((flows, ON_GITHUB), (cli, IN_A_TERMINAL)):
        folder = tmp_path / package.__name__
        folder.mkdir()
        (folder / "census.py").write_text(source)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    yield
    for package in (flows, cli):
        sys.modules.pop(f"{package.__name__}.census", None)


def test_it_is_obeyed_listed_and_suggested_on_github(world):
    flows.load_flows()
    issue = world.repo_with_skill().open_issue("How many are there?")

    for comment in ("/census skills", "/evolve help", "/census skils"):
        issue.comment(comment)
        world.finish_jobs()

    answer, table, suggestion = world.said(issue)
    assert answer.startswith("Skills here: 1.")
    assert "| `/census skills` | Either | Count the skills |" in table
    assert "Did you mean `/census skills`?" in suggestion


def test_it_is_listed_and_run_in_a_terminal(make_repo, tmp_path):
    listing = budwood("--help").out

    assert listing.index("Get started") < listing.index("Count the skills.") < listing.index("Improve and measure")
    assert "budwood_handlers.cli.census" not in sys.modules
    assert make_repo().run("census").out == "Skills here: 1.\n"
    refused = budwood("census", "--repo", tmp_path / "nowhere")
    assert refused.status == 2 and refused.err.startswith("Error: ")
