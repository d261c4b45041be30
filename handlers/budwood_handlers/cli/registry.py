"""Declaring a command, and what every command does about an error."""

import functools
import shutil
import traceback
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import typer
from git import GitCommandError

from budwood.base.errors import BudwoodError
from budwood.base.markdown import plain
from budwood.base.secrets.scan import mask_secrets
from budwood_handlers.cli.terminal import notice, told_of_uncommitted

P = ParamSpec("P")
Function = TypeVar("Function", bound=Callable[..., None])

_declared: dict[str, tuple[Callable[..., None], typer.Typer | None]] = {}


def command(name: str, task: str, place: int = 0, group: typer.Typer | None = None) -> Callable[[Function], Function]:
    """Make a function `budwood NAME`, which `--help` lists at `place` under the heading `task`.

    With no `place`, it comes last. `--help` reads these three and the docstring from the source, so they must be
    literals. The commands of `group` become its subcommands.
    """

    def register(function: Function) -> Function:
        _declared[name] = function, group
        return function

    return register


def build(name: str) -> Any:
    """Give a command whose module has been imported, as Typer runs it."""
    function, group = _declared[name]
    if group is None:
        app = typer.Typer(add_completion=False)
        app.command(name)(_showing_errors(function))
        return typer.main.get_command(app)
    app = typer.Typer(name=name, cls=group.info.cls, callback=function, no_args_is_help=True, add_completion=False)
    for each in group.registered_commands:
        assert each.callback is not None
        app.command(each.name)(_showing_errors(each.callback))
    return typer.main.get_command(app)


def _showing_errors(command: Callable[P, None]) -> Callable[P, None]:
    """Turn an error into its message and exit status 2, since 1 would claim a regression."""

    @functools.wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        told_of_uncommitted.clear()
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
    """Tell trouble with this machine, such as a full disk, from a bug."""
    if not shutil.which("git"):
        return "Error: git is not installed.\nInstall git 2.38 or later."

    if isinstance(error, GitCommandError):
        return f"Error: git failed: {plain(error.stderr).removeprefix('stderr: ')}"
    if isinstance(error, OSError):
        return f"Error: {plain(error)}"
    return f"{mask_secrets(''.join(traceback.format_exception(error)))}This is a bug in budwood. Please report it."
