"""`budwood learn` and `budwood dream`."""

import contextlib
from pathlib import Path
from typing import Annotated, Literal

import typer

from budwood.catalog.catalog import Catalog
from budwood.features.learn.request import (
    LearnRequest,
)
from budwood.features.learn.run import learn
from budwood.features.memory.run import dream
from budwood.ledger.record import Run
from budwood.reports.authored import authored_report
from budwood.reports.summary import summary
from budwood.repository.git import Repository
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.sources import LocalReader
from budwood_handlers.cli.terminal import Json, Repo, brief, exit_with, open_environment, show, show_json

Words = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...", help="Files, folders, URLs, traces, `-` for standard input, and your own words."
    ),
]


@command("learn", "Add skills and memory", place=1)
def learn_command(
    words: Words,
    update: Annotated[str, typer.Option(metavar="NAME", help="Patch this skill, and never create one.")] = "",
    repo: Repo = Path(),
    json: Json = False,
) -> None:
    """Write one skill from some sources, measure it with and without, and leave it on a branch."""
    with contextlib.closing(Repository(repo)) as repository:
        material = LocalReader(repo, Catalog(repository.tree("HEAD"))).read(words, update)
    with open_environment(repo) as environment:
        run = learn(environment, LearnRequest(material))
    _show(run, json)


@command("dream", "Add skills and memory", place=2)
def dream_command(
    target: Annotated[Literal["memory", "user"], typer.Argument(help="`MEMORY.md` or `USER.md`.")] = "memory",
    repo: Repo = Path(),
    json: Json = False,
) -> None:
    """Consolidate dated notes into durable memory, and leave the result on a branch."""
    with open_environment(repo) as environment:
        run = dream(environment, target)
    _show(run, json)


def _show(run: Run, as_json: bool) -> None:
    show_json(summary(run)) if as_json else show(brief(authored_report(run), run.id))
    exit_with(run)
