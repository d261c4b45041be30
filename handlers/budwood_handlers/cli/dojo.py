"""`budwood dojo`: the twins of `/dojo`, on trace files and a local repository."""

from pathlib import Path
from typing import Annotated

import typer

from budwood_handlers.cli.analyze import Days
from budwood_handlers.cli.terminal import Json, Repo, open_ledger

_COMMANDS = ("analyze", "improve", "report", "history", "status", "auto")

Words = Annotated[
    list[str] | None,
    typer.Argument(
        metavar=f"[{'|'.join(_COMMANDS)}] [PATH]...",
        help="What to do, by default `analyze`. Then trace files or folders, by default this machine's agents'.",
    ),
]
Skill = Annotated[str, typer.Option(metavar="NAME", help="For `improve` and `history`: only this skill.")]
Private = Annotated[bool, typer.Option("--private", help="The repository is private, so it may quote traces.")]


def dojo(
    words: Words = None,
    repo: Repo = Path(),
    days: Days = None,
    skill: Skill = "",
    private: Private = False,
    as_json: Json = False,
) -> None:
    """Learn from an agent's traces: rank weaknesses, search for fixes, and show how it is going."""
    from budwood.base.errors import InputError
    from budwood.base.markdown import code, listed
    from budwood_handlers.cli.local_dojo import LocalDojo

    first, *rest = words or ["analyze"]
    name, paths = (first.lower(), rest) if first.lower() in _COMMANDS else ("analyze", [first, *rest])
    if first.lower() not in _COMMANDS and not Path(first).expanduser().exists():
        raise InputError(f"{code(first)} is no command, file or folder.", f"The commands are {listed(_COMMANDS)}.")
    if skill and name not in ("improve", "history"):
        raise InputError("`--skill` goes only with `improve` and `history`.")
    with open_ledger(repo) as (repository, _):
        local = LocalDojo(repo, repository, [Path(path) for path in paths], days, skill, private, as_json)
        if name == "auto" and paths in (["on"], ["off"]):
            local.switch(paths == ["on"])
        else:
            getattr(local, name)()
