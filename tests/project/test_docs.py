"""The manual names every command, and its links lead somewhere."""

import re

import pytest
import typer

from budwood_handlers import slash
from budwood_handlers.cli import app
from budwood_handlers.flows import load_flows
from support.paths import ROOT

DOCS = ROOT / "docs"
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted(DOCS.rglob("*.md")),
    *sorted(ROOT.glob("examples/*/README.md")),
]


def test_every_command_is_on_the_page_of_commands():
    load_flows()
    page = (ROOT / "docs/reference/commands.md").read_text()
    names = [f"budwood {name}" for name in typer.main.get_command(app).commands]
    assert [name for name in [*names, *(f"/{offer.name}" for offer in slash.offers)] if f"`{name}" not in page] == []


def test_the_index_lists_every_page():
    index = (DOCS / "README.md").read_text()
    pages = [page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")]
    assert [page for page in pages if f"({page})" not in index] == ["README.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], path
