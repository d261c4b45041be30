"""`budwood mcp`, and `budwood memory`, which is a person's way to do what the server's `memory` tool does."""

import contextlib
from pathlib import Path
from typing import Annotated, Literal

import typer

from budwood.base.errors import InputError
from budwood.base.markdown import code, paragraphs
from budwood.catalog.memory_files import open_memory
from budwood.config.settings import read_settings
from budwood.features.writes.memory import MemoryFullError
from budwood.features.writes.operations import read_operations
from budwood.features.writes.run import commit_now
from budwood.repository.git import Repository
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.terminal import Json, Repo, open_ledger, show, show_json
from budwood_handlers.mcp import build_server

_ARGUMENTS = {"read": (), "add": ("content",), "replace": ("old_text", "content"), "remove": ("old_text",)}


@command("mcp", "Add skills and memory", place=4)
def mcp_command(repo: Repo = Path()) -> None:
    """Serve the repository's skills and memory to an agent, by MCP over standard input and output."""
    with contextlib.closing(Repository(repo)) as repository:
        repository.resolve("HEAD")
    build_server(repo.absolute()).run("stdio")


@command("memory", "Add skills and memory", place=3)
def memory_command(
    action: Annotated[Literal["read", "add", "replace", "remove"], typer.Argument()] = "read",
    texts: Annotated[
        list[str] | None, typer.Argument(metavar="[OLD] [NEW]", help="A part of an entry, and a whole one.")
    ] = None,
    target: Annotated[Literal["memory", "user"], typer.Option(help="`MEMORY.md` or `USER.md`.")] = "memory",
    repo: Repo = Path(),
    json: Json = False,
) -> None:
    """List a memory's entries, or commit a change to one."""
    fields = _ARGUMENTS[action]
    if len(texts or ()) != len(fields):
        raise InputError(
            f"`{action}` takes {('no text', 'one text', 'two texts')[len(fields)]}.", "Put each in quotes."
        )
    with open_ledger(repo) as (repository, _), repository.lock():
        try:
            payload = {"action": action, "target": target, **dict(zip(fields, texts or (), strict=True))}
            trial = commit_now(repository, read_operations("memory", payload)) if fields else None
        except MemoryFullError as error:
            entries = "".join(f"\n- {code(text, 2000)}" for text in error.file.memory.texts)
            raise InputError(error.message + entries, error.hint) from None
        tree = repository.tree("HEAD")
        file = open_memory(tree, read_settings(tree), target)
    if json:
        show_json({"path": file.path, "entries": file.memory.texts, "usage": file.usage, "run": trial and trial.run.id})
        return
    done = f"Committed as `{tree.commit[:7]}`. " if trial else ""
    listing = "\n".join(f"- {code(text, 2000)}" for text in file.memory.texts)
    show(paragraphs(f"**{done}{code(file.path)} is at {file.usage} characters.**", listing))
