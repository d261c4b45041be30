"""`budwood history`, `show`, `recheck` and `revert`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from budwood.base.errors import InputError
from budwood.catalog.catalog import Catalog
from budwood.ledger.record import Run
from budwood.pipeline.drift import recheck_all
from budwood.pipeline.proposals import state_of
from budwood.pipeline.recheck import merge_of, recheck, revert_branch, revert_commit
from budwood.reports.history import full_report, history_rows, history_table
from budwood.reports.run_page import run_page
from budwood.reports.summary import summary
from budwood.repository.git import ConflictError, Repository
from budwood_handlers.cli import terminal
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.terminal import Json, Repo, exit_with, open_environment, open_ledger, show_json

RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, from `budwood history`.")]


@command("history", "Review and revert", place=2)
def history_command(
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="Only this skill's runs.")] = "",
    repo: Repo = Path(),
    json: Json = False,
) -> None:
    """List past runs, newest first, with what became of each proposal."""
    with open_ledger(repo, reads_files=False) as (_, ledger):
        rows = [row for row in history_rows(ledger, json) if name.casefold() in ("", row["name"].casefold())]
    show_json({"runs": rows}) if json else terminal.show(history_table(rows, name))


@command("show", "Review and revert", place=3)
def show_command(
    run: RunId,
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="Where `--html` puts the page.")] = None,
    repo: Repo = Path(),
    json: Json = False,
    html: Annotated[bool, typer.Option("--html", help="Write one page: to FILE, a pipe, or else RUN.html.")] = False,
) -> None:
    """Print a past run's report."""
    if (html and json) or (file and not html):
        raise typer.BadParameter("Give either --json, or --html with or without a file.")
    with open_ledger(repo, reads_files=False) as (repository, ledger):
        record = ledger.get(run)
        state = state_of(ledger, record) if record.branch or record.action == "write" else None
        if html:
            _write_page(repository, record, state, file)
            return
    if json:
        show_json(summary(record) | {"state": state})
    else:
        terminal.show(full_report(record, state))


def _write_page(repository: Repository, run: Run, state: str | None, file: Path | None) -> None:
    entries = Catalog(repository.tree(repository.find(run.base) or "HEAD")).all_entries
    cases = (*(case for entry in entries for case in entry.cases), *run.cases, *run.growth.cases)
    page = run_page(run, state, {case.key: case.prompt for case in cases}).encode()
    if file is None and not sys.stdout.isatty():
        sys.stdout.buffer.write(page)
        return
    file = file or Path(f"{run.id}.html")
    file.write_bytes(page)
    terminal.notice(f"Wrote {file}.")


@command("recheck", "Review and revert", place=4)
def recheck_command(
    run: Annotated[str, typer.Argument(metavar="[RUN]", help="Compare this merged run with its parent.")] = "",
    repo: Repo = Path(),
    json: Json = False,
) -> None:
    """Measure merged changes again. With no run, look for drift in all of them, as the App does each week."""

    def rescue(stopped: Run) -> None:
        show_json(summary(stopped)) if json else terminal.show(full_report(stopped))

    with open_ledger(repo) as (_, ledger), open_environment(repo) as opened:
        environment = replace(opened, rescue=rescue)
        proposal = ledger.get(run) if run else None
        record = (
            recheck(environment, proposal, merge_of(ledger, proposal)) if proposal else recheck_all(environment, "HEAD")
        )
    advice = f"\n\n**Next:** revert it with `budwood revert {record.about}`." if record.grounds else ""
    show_json(summary(record)) if json else terminal.show(terminal.brief(full_report(record) + advice, record.id))
    if record.grounds:
        raise typer.Exit(1)
    exit_with(record)


@command("revert", "Review and revert", place=5)
def revert_command(run: RunId, repo: Repo = Path(), json: Json = False) -> None:
    """Leave a branch that reverts a merged change, and keeps later edits."""
    with open_ledger(repo) as (repository, ledger):
        proposal = ledger.get(run)
        branch, head = revert_branch(proposal), repository.resolve("HEAD")
        try:
            commit = revert_commit(repository, proposal, merge_of(ledger, proposal), head)
        except ConflictError as conflict:
            raise InputError(f"{conflict.message} Nothing was changed.", "Take the edit out by hand.") from None
        if not repository.move_branch(branch, commit, None):
            raise InputError(f"The branch `{branch}` already exists.", "Merge it, or delete it and try again.")
    if json:
        show_json({"run": proposal.id, "branch": branch})
    else:
        terminal.show(
            f"**The revert is one commit on `{branch}`.** Your files are untouched.\n\n"
            f"**Next:** `git merge {branch}`. Once it is merged, the edit is not proposed again."
        )
