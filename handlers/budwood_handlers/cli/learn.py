"""`budwood learn` and `budwood dream`."""

import getpass
import itertools
import os.path
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from budwood.base.errors import InputError
from budwood.config.settings import read_settings
from budwood.features.learn.fetch import is_url
from budwood.features.learn.request import (
    LearnRequest,
    Material,
    best_lesson,
    fetch_all,
    is_prose,
    is_spelt_as_a_path,
    no_such_source,
    sessions_in,
)
from budwood.features.learn.run import learn
from budwood.features.learn.sources import MAX_SOURCE_BYTES, Source, read_file, read_folder
from budwood.features.memory.run import dream
from budwood.ledger.record import Run
from budwood.reports.authored import authored_report
from budwood.reports.summary import summary
from budwood.repository.tree import FolderTree
from budwood.traces.limits import UnknownFormatError
from budwood.traces.reading import SUFFIXES, read_pasted, read_paths
from budwood_handlers.cli.registry import command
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
    with open_environment(repo) as environment:
        least = read_settings(environment.repository.tree("HEAD")).dojo.min_sessions
        run = learn(environment, LearnRequest(_material(words, repo, update, least)))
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


def own_logins() -> tuple[str, ...]:
    """A trace or a note may hold this machine's login where nothing shows that it is one."""
    try:
        return (getpass.getuser(),)
    except (KeyError, OSError):
        return ()


def _show(run: Run, as_json: bool) -> None:
    show_json(summary(run)) if as_json else show(brief(authored_report(run), run.id))
    exit_with(run)


def _material(words: list[str], repo: Path, update: str, least_sessions: int) -> Material:
    sources, traces, sessions = [], [], []
    said: list[str] = []
    for word in (word for word in words if not is_url(word)):
        path = None if is_prose(word, said) else _existing(word, repo)
        if word == "-":
            text = sys.stdin.read(MAX_SOURCE_BYTES + 1)
            if len(text) > MAX_SOURCE_BYTES:
                raise InputError(f"Standard input has over {MAX_SOURCE_BYTES:,} characters.", "Give a part, or a file.")
            sessions += (pasted := list(read_pasted(text)))
            sources += [] if pasted else [Source(name="notes", text=text)]
        elif path and _holds_traces(path):
            traces.append(path)
        elif path:
            for source in _read(path):
                sessions += (found := sessions_in(source))
                sources += [] if found else [source]
        elif is_spelt_as_a_path(word):
            raise no_such_source(word)
        else:
            said.append(word)
    sources += fetch_all(list(filter(is_url, words)), public_only=False)
    wish, logins = " ".join(said), own_logins()
    every = itertools.chain(read_paths(traces) if traces else (), sessions)
    lesson = best_lesson(every, wish, least_sessions, logins) if traces or sessions else None
    if len(said) == len(words):
        sources, wish = [Source(name="notes", text=wish)], ""
    return Material(sources=tuple(sources), wish=wish, update=update, lesson=lesson, logins=logins)


def _existing(word: str, repo: Path) -> Path | None:
    """A path is looked for from here, and then in the repository."""
    places = (Path(os.path.expanduser(word)), repo / word) if word else ()  # noqa: PTH111
    return next(filter(os.path.exists, places), None)


def _holds_traces(path: Path) -> bool:
    """A folder counts only if traces are most of what it has."""
    names = [name.lower() for name in (FolderTree(path).paths if path.is_dir() else [path.name])]
    if 2 * sum(name.endswith(SUFFIXES) for name in names) <= len(names):
        return False
    try:
        return next(iter(read_paths([path])), None) is not None
    except UnknownFormatError:
        return False


def _read(path: Path) -> list[Source]:
    """A source is named from its own folder down, since the path to it says nothing about the job."""
    path = path.resolve()
    if not path.is_dir():
        return [read_file(FolderTree(path.parent, only=path.name), path.name)]
    return [each.model_copy(update={"name": f"{path.name}/{each.name}"}) for each in read_folder(FolderTree(path), "")]
