"""The tools in a version's files, and giving them new descriptions."""

import contextlib
import functools
from collections.abc import Iterable, Mapping

from budwood.artifacts.model import Version
from budwood.base.errors import InputError
from budwood.kinds.spots import with_value
from budwood.kinds.tool.documents import read_json, read_yaml
from budwood.kinds.tool.model import ITSELF, Declared
from budwood.kinds.tool.source import read_python

_READERS = {"json": read_json, "yaml": read_yaml, "yml": read_yaml, "py": read_python}
SUFFIXES = tuple(f".{suffix}" for suffix in _READERS)


@functools.lru_cache(maxsize=256)
def read_tools(path: str, text: str) -> list[Declared]:
    try:
        return _READERS[path.rpartition(".")[2].lower()](text)
    except RecursionError:
        raise InputError("It is nested too deeply.", "Simplify it.") from None


def tools_in(path: str, text: str) -> dict[str, Declared]:
    """A file that cannot be read offers no tool."""
    with contextlib.suppress(InputError):
        return {tool.name: tool for tool in read_tools(path, text)}
    return {}


def tools_of(version: Version) -> dict[str, Declared]:
    return {name: tool for file in sorted(version.files.items()) for name, tool in tools_in(*file).items()}


def as_text(tools: Iterable[Declared]) -> str:
    """List tools and their parameters, for a model to read."""
    lines = []
    for tool in tools:
        lines.append(f"{tool.name}: {tool.description}")
        lines += [f"  - {name}: {text}" for name, text in tool.descriptions.items() if name != ITSELF]
    return "\n".join(lines)


def edited(before: Version, after: Version) -> set[str]:
    """Name the tools that an agent is offered differently, or for the first time."""
    had = {name: tool.offered() for name, tool in tools_of(before).items()}
    return {name for name, tool in tools_of(after).items() if had.get(name) != tool.offered()}


def described(version: Version, descriptions: Mapping[tuple[str, str], str]) -> Version | None:
    """Rewrite descriptions, given by tool and parameter. None if one is not written there, or will not read back."""
    files = dict(version.files)
    for (name, parameter), description in descriptions.items():
        wanted = " ".join(description.split())
        path = next((path for path in files if name in tools_in(path, files[path])), None)
        spot = tools_in(path, files[path])[name].locate(parameter) if path else None
        if path is None or spot is None:
            return None
        if spot.value.split() != wanted.split():
            files[path] = with_value(files[path], spot, wanted)
        tool = tools_in(path, files[path]).get(name)
        if tool is None or tool.descriptions.get(parameter, "").split() != wanted.split():
            return None
    return version.with_files(files)
