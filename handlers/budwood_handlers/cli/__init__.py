"""The `budwood` command. It finds the commands in this package's source, and imports only the one that is run."""

import ast
import atexit
import functools
import gc
import importlib
import os
import signal
import sys
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand, TyperGroup

_TASKS = (
    "Get started",
    "Improve and measure",
    "Review and revert",
    "Learn from traces",
    "Add skills and memory",
    "Run the GitHub App",
)
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


class _Listed(NamedTuple):
    name: str
    task: str
    place: int
    summary: str
    module: str


@functools.cache
def _declared_in(file: Path) -> list[_Listed]:
    """Read each `@command(...)` of a module without running it."""
    found = []
    for function in ast.parse(file.read_bytes()).body:
        if not isinstance(function, ast.FunctionDef):
            continue
        for call in function.decorator_list:
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "command":
                given = dict(zip(_Listed._fields, call.args, strict=False)) | {k.arg: k.value for k in call.keywords}
                name, task = ast.literal_eval(given["name"]), ast.literal_eval(given["task"])
                place = ast.literal_eval(given["place"]) if "place" in given else sys.maxsize
                found.append(_Listed(name, task, place, ast.get_docstring(function) or "", f"{__name__}.{file.stem}"))
    return found


class _Commands(TyperGroup):
    """It holds only each command's line of `--help`, until one is chosen."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        found = [each for folder in __path__ for file in Path(folder).glob("*.py") for each in _declared_in(file)]
        self._modules = {each.name: each.module for each in found}
        for each in sorted(found, key=lambda each: ([*_TASKS, each.task].index(each.task), each.place, each.name)):
            self.add_command(TyperCommand(each.name, help=each.summary, rich_help_panel=each.task))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        # Where there is no git, GitPython would otherwise refuse to be imported, even for a command that needs none.
        os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
        importlib.import_module(self._modules[str(name)])
        return name, importlib.import_module(f"{__name__}.registry").build(name), rest


app = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"budwood {metadata.version('budwood')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Evolve the skills of AI agents in git, and measure every change.

    Exit status 0: it ran. 1: a regression, or `check` found an error. 2: it could not run or measure.
    """


def main() -> None:
    """When the reader of the output leaves, end as other tools do. Typer's status for that, 1, means a regression."""
    # Modules make many objects and no garbage, and searching them for it slows both the start and the end.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        try:
            app(prog_name="budwood")
        finally:
            sys.stdout.flush()
    except (SystemExit, BrokenPipeError) as ending:
        if not isinstance(ending, BrokenPipeError) and not isinstance(ending.__context__, BrokenPipeError):
            raise
        # Python flushes once more as it ends.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
