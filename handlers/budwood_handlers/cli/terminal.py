"""What every command shares: results on standard output, progress and errors on standard error."""

import contextlib
import functools
import json
import shutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ParamSpec

import typer
from rich.console import Console

if TYPE_CHECKING:
    from budwood.ledger.store import Ledger
    from budwood.pipeline.environment import Environment, Progress
    from budwood.repository.git import Repository

Repo = Annotated[Path, typer.Option("--repo", metavar="DIR", help="The repository's folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
P = ParamSpec("P")
_PLAIN_UPDATE_SECONDS = 20
_told_of_uncommitted = threading.Event()


def notice(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _tell_of_uncommitted(repository: "Repository") -> None:
    """Say once in a command that it reads commits, if the work tree has more."""
    from budwood.base.markdown import listed

    if not _told_of_uncommitted.is_set() and (paths := repository.uncommitted()):
        _told_of_uncommitted.set()
        notice(f"budwood reads commits. Your uncommitted changes are left out, and left alone: {listed(paths, 5)}.")


def _tell_of_unsigned(repository: "Repository") -> None:
    from budwood.base.markdown import code

    if failure := repository.key.failure:
        notice(f"git could not sign, so what was kept on `budwood/` branches is unsigned: {code(failure, 300)}.")


def show(markdown: str) -> None:
    """Print a report: rendered on a terminal, and as Markdown into a file or a pipe."""
    from budwood.reports.room import unfolded

    console = Console()
    # A terminal has no folds, so what GitHub would fold away is shown under its title.
    markdown = unfolded(markdown)
    if console.is_terminal:
        from rich.markdown import Markdown

        console.print(Markdown(markdown, hyperlinks=False), width=min(console.width, 120))
    else:
        print(markdown)


def brief(report: str, run_id: str) -> str:
    """On a terminal, leave the background of a recorded run's report to `budwood show`. A pipe gets it all."""
    from budwood.reports.room import without_background

    return without_background(report, f"`budwood show {run_id}`") if Console().is_terminal else report


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def showing_errors(command: Callable[P, None]) -> Callable[P, None]:
    """Turn an error into its message and exit status 2, since 1 would claim a regression."""

    @functools.wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        from budwood.base.errors import BudwoodError

        _told_of_uncommitted.clear()
        try:
            command(*args, **kwargs)
        except (typer.Exit, typer.BadParameter, BrokenPipeError):
            raise
        except BudwoodError as error:
            notice(f"Error: {error.message}\n{error.hint}".strip())
            raise typer.Exit(2) from None
        except Exception as error:
            notice(_explain(error))
            raise typer.Exit(2) from None

    return guarded


def _explain(error: Exception) -> str:
    """Tell trouble with this machine, such as a full disk, from a fault of ours."""
    if not shutil.which("git"):
        return "Error: git is not installed.\nInstall git 2.38 or later."

    from git import GitCommandError

    from budwood.base.markdown import plain
    from budwood.base.secrets.scan import mask_secrets

    if isinstance(error, GitCommandError):
        return f"Error: git failed: {plain(error.stderr).removeprefix('stderr: ')}"
    if isinstance(error, OSError):
        return f"Error: {plain(error)}"
    return f"{mask_secrets(''.join(traceback.format_exception(error)))}This is a fault in budwood. Please report it."


@contextlib.contextmanager
def open_ledger(repo: Path, reads_files: bool = True) -> Iterator[tuple["Repository", "Ledger"]]:
    from budwood.ledger.store import Ledger
    from budwood.repository.git import Repository

    with contextlib.closing(Repository(repo)) as repository:
        ledger = Ledger(repository).follow(repository.resolve("HEAD"))
        if reads_files:
            _tell_of_uncommitted(repository)
        yield repository, ledger
        _tell_of_unsigned(repository)
        if ledger.unreadable:
            notice(ledger.unreadable)


@contextlib.contextmanager
def open_environment(repo: Path) -> Iterator["Environment"]:
    """Set up a run on a local repository, with progress shown for as long as the block lasts."""
    from budwood.config.operator import Operator, read_environment
    from budwood.pipeline.environment import Environment
    from budwood.repository.git import Repository
    from budwood.sandbox.launch import choose_sandbox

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
def _progress() -> Iterator[Callable[["Progress"], None]]:
    from rich import progress as bars

    console = Console(stderr=True)
    columns = (bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TimeElapsedColumn())
    tasks: dict[str, bars.TaskID] = {}
    last_line, cap = 0.0, ""

    def watch(progress: "Progress") -> None:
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
