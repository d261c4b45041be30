"""`budwood image`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.catalog.catalog import Catalog
from budwood.catalog.packages import declared_packages
from budwood.config.operator import Operator, read_environment
from budwood.config.settings import read_settings
from budwood.harnesses.agents.known import AGENTS
from budwood.repository.reader import Reader
from budwood.sandbox.container import any_engine, find_engine, holdings
from budwood.sandbox.launch import choose_sandbox
from budwood.sandbox.probe import try_sandbox
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.terminal import Repo, notice, show
from budwood_handlers.image.building import Contents, build


@command("image", "Get started", place=3)
def image_command(
    options: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- OPTION...]", help="Options to pass to podman's or Docker's `build`."),
    ] = None,
    agent: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"Add an agent: {', '.join(AGENTS)}. It can be repeated.")
    ] = None,
    packages: Annotated[bool, typer.Option(help="Install the packages that the checked-out skills declare.")] = True,
    repo: Repo = Path(),
) -> None:
    """Build the sandbox's image with podman or Docker. It gets the agent that `harness` names, and any that it had."""
    names = set(agent or ())
    if unknown := names - AGENTS.keys():
        raise InputError(f"There is no agent named {listed(sorted(unknown))}.", f"Choose from {listed(AGENTS)}.")
    contents = Contents()
    if repo != Path() or any((folder / ".git").exists() for folder in (Path.cwd(), *Path.cwd().parents)):
        with contextlib.closing(Reader(repo)) as repository:
            tree = repository.tree_on_disk()
            names.add(read_settings(tree).harness)
            if packages:
                contents = Contents(packages=declared_packages(tree, Catalog(tree).of_kind("skill")))
    for sentence in contents.packages.refused:
        notice(sentence)
    operator = read_environment(Operator)
    tag = operator.sandbox_image
    if engine := find_engine(tag):
        names |= {cli.name for cli in AGENTS.values() if any(map(cli.is_some_version, holdings(engine, tag)))}
    agents = [cli for cli in AGENTS.values() if cli.name in names]
    build(engine or any_engine("podman", "docker"), tag, Contents(agents, contents.packages), options or ())
    try_sandbox(choose_sandbox(operator.model_copy(update={"sandbox": "container"}), may_fall_back=False))
    held = [*(cli.label for cli in agents), *map(code, sorted(contents.words))]
    show(f"Built {code(tag)}, and ran a job in it. It contains {', '.join(['budwood', *held])}.")
