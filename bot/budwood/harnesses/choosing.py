"""Choosing the harness that a repository's settings ask for. Only the host does this, never a sandbox."""

from collections.abc import Mapping

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.config.settings import Settings
from budwood.harnesses.agents.known import AGENTS
from budwood.harnesses.agents.running import Installation
from budwood.harnesses.command import Program
from budwood.harnesses.rollouts import Harness
from budwood.repository.tree import Tree, read_text, real_path

_MAX_PROGRAM_BYTES = 10_000_000


def choose_harness(
    settings: Settings, concurrency: int, descriptions: Mapping[str, str], tree: Tree | None = None
) -> Harness:
    """`agent_files` are read from `tree`."""
    is_real = settings.harness in AGENTS
    return Harness(
        kind="command" if is_real else settings.harness,
        real=Installation(name=settings.harness, seconds=settings.agent_timeout_seconds) if is_real else None,
        program=_program(settings, tree) if settings.harness == "command" else None,
        concurrency=concurrency,
        max_steps=settings.max_steps,
        tool_seconds=settings.tool_timeout_seconds,
        descriptions=dict(descriptions),
        calling=settings.tools.calling,
    )


def _program(settings: Settings, tree: Tree | None) -> Program:
    return Program(
        command=settings.agent_command or "",
        skills_folder=settings.agent_skills_folder,
        seconds=settings.agent_timeout_seconds,
        files=_read_program(settings.agent_files, tree) if tree else {},
    )


def _read_program(wanted: tuple[str, ...], tree: Tree) -> dict[str, str]:
    paths = set()
    for name in wanted:
        prefix = name.removeprefix("./").rstrip("/") + "/"
        # A folder of cases would show the agent its checks.
        found = {p for p in tree.paths if f"{p}/".startswith(prefix)}
        found = {p for p in found if not any("/evals/" in f"/{name}" for name in (p, real_path(tree, p)))}
        if not found:
            raise InputError(
                f"`agent_files` names {code(name)}, which has no file for the agent.",
                "Give a file or folder by its path from the repository's root, outside any `evals` folder.",
            )
        paths |= found
    if sum(map(tree.size, paths)) > _MAX_PROGRAM_BYTES:
        raise InputError(
            f"`agent_files` contain over {_MAX_PROGRAM_BYTES:,} bytes.", "Put the agent in the image instead."
        )
    files = {}
    for path in sorted(paths):
        try:
            files[f"../agent/{path}"] = read_text(tree, path)
        except InputError as error:
            raise InputError(f"{code(path)}, in `agent_files`: {error.message}", "Name only text files.") from error
    return files
