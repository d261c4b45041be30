"""The memory files as `budwood check` lists them."""

import posixpath

from budwood.artifacts.model import Artifact, PassedOver, Problem
from budwood.base.errors import InputError
from budwood.catalog.entry import Entry
from budwood.catalog.memory_files import TARGETS, memory_path, read_memory, target_of
from budwood.config.settings import Settings, read_settings
from budwood.repository.tree import Tree


def memory_entries(tree: Tree) -> list[Entry]:
    try:
        settings = read_settings(tree)
    except InputError:
        settings = Settings()  # That is a problem of its own.
    artifacts = (Artifact(kind="memory", name=target, path=memory_path(tree, settings, target)) for target in TARGETS)
    return [Entry(each, problems=_problems(tree, settings, each.path)) for each in artifacts if each.path in tree.paths]


def other_memories(tree: Tree, used: list[Entry]) -> list[PassedOver]:
    """List the other files that are named as a memory is. In lower case, the names are those of ordinary pages."""
    named = {path for path in tree.paths if target_of(path) and posixpath.basename(path)[:-3].isupper()}
    others = named - {entry.artifact.path for entry in used}
    return [PassedOver(path=path, reason="a memory outside the folder in `memory.folder`") for path in sorted(others)]


def _problems(tree: Tree, settings: Settings, path: str) -> tuple[Problem, ...]:
    try:
        file = read_memory(tree, settings, path)
    except InputError as error:
        return (Problem(path=path, level="error", message=str(error).removeprefix(f"`{path}`: ")),)
    message = (
        f"It has {file.memory.size:,} characters, over its cap of {file.cap:,}, so nothing can be added. "
        f"Shorten it, or raise `memory.{file.target}_char_limit`."
    )
    return (Problem(path=path, level="warning", message=message),) if file.memory.size > file.cap else ()
