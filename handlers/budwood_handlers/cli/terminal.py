"""What every command shares: results on standard output, progress and errors on standard error."""

import contextlib
import json
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich import progress as bars
from rich.console import Console
from rich.markdown import Markdown

from budwood.base.markdown import code, listed
from budwood.config.operator import Operator, read_environment
from budwood.ledger.record import Run
from budwood.ledger.store import Ledger
from budwood.pipeline.environment import Environment, Progress
from budwood.reports.room import unfolded, without_background
from budwood.repository.git import Repository
from budwood.sandbox.launch import choose_sandbox

Repo = Annotated[Path, typer.Option("--repo", metavar="DIR", help="The repository's folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
_PLAIN_UPDATE_SECONDS = 20
told_of_uncommitted = threading.Event()


def notice(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _tell_of_uncommitted(repository: Repository) -> None:
    """Say once in a command that it reads commits, if the work tree has more."""
    if not told_of_uncommitted.is_set() and (paths := repository.uncommitted()):
        told_of_uncommitted.set()
        notice(f"budwood reads commits. Your uncommitted changes are left out, and left alone: {listed(paths, 5)}.")


def _tell_of_unsigned(repository: Repository) -> None:
    if failure := repository.key.failure:
        notice(f"git could not sign, so what was kept on `budwood/` branches is unsigned: {code(failure, 300)}.")


def show(markdown: str) -> None:
    """Print a report: rendered on a terminal, and as Markdown into a file or a pipe."""
    console = Console()
    # A terminal has no folds, so what GitHub would fold away is shown under its title.
    markdown = unfolded(markdown)
    if console.is_terminal:
        console.print(Markdown(markdown, hyperlinks=False), width=min(console.width, 120))
    else:
        print(markdown)


def brief(report: str, run_id: str) -> str:
    """On a terminal, leave the background of a recorded run's report to `budwood show`. A pipe gets it all."""
    return without_background(report, f"`budwood show {run_id}`") if Console().is_terminal else report


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2))


@contextlib.contextmanager
def open_ledger(repo: Path, reads_files: bool = True) -> Iterator[tuple[Repository, Ledger]]:
    with contextlib.closing(Repository(repo)) as repository:
        ledger = Ledger(repository).follow(repository.resolve("HEAD"))
        if reads_files:
            _tell_of_uncommitted(repository)
        yield repository, ledger
        _tell_of_unsigned(repository)
        if ledger.unreadable:
            notice(ledger.unreadable)


@contextlib.contextmanager
def open_environment(repo: Path) -> Iterator[Environment]:
    """Set up a run on a local repository, with progress shown for as long as the block lasts."""
    operator = read_environment(Operator)
    with contextlib.closing(Repository(repo)) as repository:
        _tell_of_uncommitted(repository)
        sandbox = choose_sandbox(operator, may_fall_back=True)
        if not sandbox.runs_untrusted_code:
            notice("No container engine here has budwood's image, so jobs run in a child process.")
        # Ending by an exception, as Ctrl-C does, is what takes the sandbox away.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with _progress() as watch:
                yield Environment(repository, operator, sandbox, watch=watch)
            _tell_of_unsigned(repository)
        finally:
            signal.signal(signal.SIGTERM, before)


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[Progress], None]]:
    console = Console(stderr=True)
    columns = (bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TimeElapsedColumn())
    tasks: dict[str, bars.TaskID] = {}
    last_line, cap = 0.0, ""

    def watch(progress: Progress) -> None:
        nonlocal last_line, cap
        if progress.cap and progress.cap != cap:
            notice(cap := progress.cap)
        stage = progress.stage[:1].upper() + progress.stage[1:].replace("`", "")
        text = f"{stage}: {progress.done} of at most {progress.total} case runs" if progress.total else stage
        if stage not in tasks:
            for earlier in tasks.values():
                display.update(earlier, total=1, completed=1)
            tasks[stage], last_line = display.add_task(text, total=progress.total or None), 0
        display.update(tasks[stage], description=text, completed=progress.done)
        if not console.is_terminal and time.monotonic() - last_line > _PLAIN_UPDATE_SECONDS:
            last_line = time.monotonic()
            notice(text)

    display = bars.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    with display if console.is_terminal else contextlib.nullcontext():
        yield watch


def exit_with(run: Run) -> None:
    verdicts = {result.verdict for result in run.results}
    for error in dict.fromkeys(result.error for result in run.results if result.error and not run.question):
        notice(f"Error: {error}")
    raise typer.Exit(1 if "regressed" in verdicts else 2 if "errored" in verdicts else 0)
