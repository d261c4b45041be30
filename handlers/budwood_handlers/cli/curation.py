"""`budwood skills archive`, `restore`, `pin` and `curate`, and `budwood graph`."""

import os.path
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

import typer

from budwood.base.errors import BudwoodError
from budwood.base.markdown import code, paragraphs
from budwood.catalog.catalog import Catalog
from budwood.config.settings import read_settings
from budwood.features.curate.graph import build_graph
from budwood.features.curate.graph_page import graph_page
from budwood.features.curate.graph_report import mermaid
from budwood.features.curate.report import upkeep_report
from budwood.features.curate.run import curate
from budwood.features.curate.survey import survey
from budwood.features.writes.operations import Shelving
from budwood.features.writes.run import commit_now
from budwood.reports.authored import authored_report
from budwood.reports.summary import summary
from budwood.repository.tree import FolderTree
from budwood.traces.reading import read_paths
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.terminal import Json, Repo, brief, notice, open_environment, open_ledger, show, show_json

Name = Annotated[str, typer.Argument(metavar="NAME", help="A skill's name or path.")]
Traces = Annotated[
    list[Path] | None, typer.Argument(metavar="[PATH]...", help="Trace files or folders, for each skill's use.")
]


def archive(name: Name, repo: Repo = Path(), json: Json = False) -> None:
    """Move a skill to `.archive`, in one commit."""
    _shelve("archive", name, repo, json)


def restore(name: Name, repo: Repo = Path(), json: Json = False) -> None:
    """Bring an archived skill back, in one commit."""
    _shelve("restore", name, repo, json)


def pin(
    name: Name,
    off: Annotated[bool, typer.Option("--off", help="Remove the pin.")] = False,
    repo: Repo = Path(),
    json: Json = False,
) -> None:
    """Keep a skill from being archived, evolved or changed unattended."""
    _shelve("unpin" if off else "pin", name, repo, json)


def curate_skills(paths: Traces = None, repo: Repo = Path(), json: Json = False) -> None:
    """Propose archiving unused skills and merging duplicates, and list references to files that are gone."""
    with open_ledger(repo) as (repository, ledger):
        upkeep = survey(
            repository, ledger, repository.resolve("HEAD"), read_paths(paths) if paths else (), datetime.now(UTC)
        )
    runs = []
    for plan in upkeep.plans:
        try:
            with open_environment(repo) as environment:
                runs.append(curate(environment, plan))
        except BudwoodError as error:
            notice(f"Error: {error}")
    if json:
        show_json({"runs": list(map(summary, runs)), **upkeep.model_dump(exclude={"plans"})})
    else:
        show(paragraphs(upkeep_report(upkeep), *(brief(authored_report(run), run.id) for run in runs)))
    raise typer.Exit(2 if len(runs) < len(upkeep.plans) or any(run.verdict == "errored" for run in runs) else 0)


@command("graph", "Add skills and memory", place=5)
def graph_command(
    paths: Traces = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an interactive page there.")] = None,
    repo: Repo = Path(),
    json: Json = False,
) -> None:
    """Draw the skills and memory entries, and the links between them, in Mermaid. Reads uncommitted files too."""
    tree = FolderTree(repo)
    found = build_graph(Catalog(tree), read_settings(tree), read_paths(paths) if paths else ())
    if html:
        root = Path(os.path.relpath(repo.resolve(), html.resolve().parent)).as_posix()
        html.write_text(graph_page(found, f"./{quote(root)}/"), "utf-8")
        notice(f"Wrote {html}: {len(found.nodes):,} nodes and {len(found.edges):,} links.")
    if json:
        show_json(found.model_dump())
    elif not html:
        print(mermaid(found))


def _shelve(action: Literal["archive", "restore", "pin", "unpin"], name: str, repo: Path, as_json: bool) -> None:
    with open_ledger(repo) as (repository, _), repository.lock():
        trial = commit_now(repository, [Shelving(action=action, name=name)])
    if as_json:
        show_json({"run": trial and trial.run.id, "commit": trial and trial.write.head})
    elif trial:
        show(f"**Committed as `{trial.write.head[:7]}`: {action} {code(name)}.**")
    else:
        show(f"**Nothing to do: {code(name)} is {'already' if action == 'pin' else 'not'} pinned.**")
