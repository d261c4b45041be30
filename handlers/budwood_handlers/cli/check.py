"""`budwood check`: what a repository has, and what is wrong with it."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from budwood.artifacts.model import by_reason
from budwood.base.errors import InputError
from budwood.base.markdown import count, plain
from budwood.catalog.catalog import Catalog
from budwood.catalog.survey import Survey, take_survey
from budwood.gates.gain import JudgeTest
from budwood.pipeline.context import RunContext
from budwood.pipeline.judge import check_judge
from budwood.pipeline.weak_cases import Weakness, find_weaknesses
from budwood.repository.reader import Reader
from budwood.repository.tree import FolderTree
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.terminal import Json, Repo, notice, open_environment, show, show_json

_SHOWN_ON_A_TERMINAL = 5


@command("check", "Get started", place=2)
def check_command(
    repo: Repo = Path(),
    judge: Annotated[bool, typer.Option("--judge", help="Also test the judge model on known answers.")] = False,
    as_json: Json = False,
) -> None:
    """List the artifacts and their cases, and what is wrong with them or the settings. Reads uncommitted files too."""
    catalog = Catalog(_files(repo))
    survey, weaknesses = take_survey(catalog), find_weaknesses(catalog)
    if not (repo / ".git").exists() and any((above / ".git").exists() for above in repo.resolve().parents):
        notice("This folder is inside a repository. Other commands read skills and settings from that one's root.")
    if not as_json:
        _show(survey, weaknesses)
    trial = _try_judge(repo) if judge else None
    if as_json:
        weak = {"weak_cases": [weakness.model_dump() for weakness in weaknesses]}
        show_json(survey.model_dump() | weak | ({"judge": trial.model_dump()} if trial else {}))
    elif trial:
        show(f"\n{trial.summary}")
    if survey.errors or (trial and not trial.trusted):
        raise typer.Exit(1)


def _files(repo: Path) -> FolderTree:
    """In a repository, leave out what no commit would hold, so that `check` lists what runs will find."""
    if (repo / ".git").exists():
        try:
            with contextlib.closing(Reader(repo)) as repository:
                return repository.tree_on_disk()
        except InputError as error:
            notice(f"Runs will not start here: {error.message}")
    return FolderTree(repo)


def _try_judge(repo: Path) -> JudgeTest:
    with open_environment(repo) as environment, RunContext(environment, "HEAD") as run_context:
        return check_judge(
            run_context, [case for entry in run_context.catalog.entries for case in entry.cases], thorough=True
        )


def _show(survey: Survey, weaknesses: list[Weakness]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000
    table = Table(box=None, pad_edge=False)
    for title in ("Name", "Cases", "Triggers", "Dialect", "Path"):
        table.add_column(title, justify="right" if title in ("Cases", "Triggers") else "left", overflow="fold")
    for row in survey.artifacts:
        cells = (row.label, row.cases, row.trigger_cases, ", ".join(row.dialects) or "none", row.path)
        table.add_row(*map(plain, cells))
    console.print(
        table
        if survey.artifacts
        else "No skills here. A skill is a folder with a SKILL.md; see docs/guides/write-cases.md."
    )
    for reason, paths in by_reason(survey.passed_over).items():
        console.print(f"\nSkipped, as each is {reason}:", style="bold", soft_wrap=True)
        shown = paths[:_SHOWN_ON_A_TERMINAL] if console.is_terminal else paths
        console.print("\n".join(f"  {plain(path)}" for path in shown), soft_wrap=True)
        if len(shown) < len(paths):
            console.print(f"  and {len(paths) - len(shown):,} more, which `--json` lists")
    path = None
    for problem in survey.problems:
        if problem.path != path:
            path = problem.path
            console.print(f"\n{plain(path)}", style="bold", soft_wrap=True)
        console.print(f"  {problem.level}: ", style="red" if problem.level == "error" else "yellow", end="")
        console.print(plain(problem.message), soft_wrap=True)
    if weaknesses:
        console.print("\nCases that could not tell two versions apart:", style="bold")
    for weakness in weaknesses:
        console.print(f"  {plain(weakness.name)}: {plain(weakness.message)}", soft_wrap=True)
    warnings = len(survey.problems) - survey.errors
    totals = {"artifact": len(survey.artifacts), "case": survey.cases, "error": survey.errors, "warning": warnings}
    console.print(f"\n{', '.join(count(number, noun) for noun, number in totals.items())}.")
