"""`budwood history`, `show`, `recheck` and `revert`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from budwood_handlers.cli import terminal
from budwood_handlers.cli.runs import exit_with
from budwood_handlers.cli.terminal import Json, Repo, open_environment, open_ledger, show_json

if TYPE_CHECKING:
    from budwood.ledger.record import Run
    from budwood.repository.git import Repository

RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, from `budwood history`.")]


def history(
    name: Annotated[str, typer.Argument(metavar="[NAME]", help="Only this skill's runs.")] = "",
    repo: Repo = Path(),
    json: Json = False,
) -> None:
    """List past runs, newest first, with what became of each proposal."""
    from budwood.reports.history import history_rows, history_table

    with open_ledger(repo, reads_files=False) as (_, ledger):
        rows = [row for row in history_rows(ledger, json) if name.casefold() in ("", row["name"].casefold())]
    show_json({"runs": rows}) if json else terminal.show(history_table(rows, name))


def show(
    run: RunId,
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="Where `--html` puts the page.")] = None,
    repo: Repo = Path(),
    json: Json = False,
    html: Annotated[bool, typer.Option("--html", help="Write one page: to FILE, a pipe, or else RUN.html.")] = False,
) -> None:
    """Print a past run's report."""
    from budwood.pipeline.proposals import state_of
    from budwood.reports.history import full_report
    from budwood.reports.summary import summary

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


def _write_page(repository: "Repository", run: "Run", state: str | None, file: Path | None) -> None:
    from budwood.catalog.catalog import Catalog
    from budwood.reports.run_page import run_page

    entries = Catalog(repository.tree(repository.find(run.base) or "HEAD")).all_entries
    cases = (*(case for entry in entries for case in entry.cases), *run.cases, *run.growth.cases)
    page = run_page(run, state, {case.key: case.prompt for case in cases}).encode()
    if file is None and not sys.stdout.isatty():
        sys.stdout.buffer.write(page)
        return
    file = file or Path(f"{run.id}.html")
    file.write_bytes(page)
    terminal.notice(f"Wrote {file}.")


def recheck(
    run: Annotated[str, typer.Argument(metavar="[RUN]", help="Compare this merged run with its parent.")] = "",
    repo: Repo = Path(),
    json: Json = False,
) -> None:
    """Measure merged changes again. With no run, look for decay in all of them, as the App does each week."""
    from budwood.pipeline.decay import recheck_all
    from budwood.pipeline.recheck import merge_of, recheck
    from budwood.reports.history import full_report
    from budwood.reports.summary import summary

    def rescue(stopped: "Run") -> None:
        show_json(summary(stopped)) if json else terminal.show(full_report(stopped))

    with open_ledger(repo) as (_, ledger), open_environment(repo) as opened:
        environment = replace(opened, rescue=rescue)
        proposal = ledger.get(run) if run else None
        record = (
            recheck(environment, proposal, merge_of(ledger, proposal)) if proposal else recheck_all(environment, "HEAD")
        )
    advice = f"\n\n**Next:** take it back with `budwood revert {record.about}`." if record.grounds else ""
    show_json(summary(record)) if json else terminal.show(terminal.brief(full_report(record) + advice, record.id))
    if record.grounds:
        raise typer.Exit(1)
    exit_with(record)


def revert(run: RunId, repo: Repo = Path(), json: Json = False) -> None:
    """Leave a branch that takes a merged change back, and keeps later edits."""
    from budwood.base.errors import InputError
    from budwood.pipeline.recheck import merge_of, revert_branch, revert_commit
    from budwood.repository.git import ConflictError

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
