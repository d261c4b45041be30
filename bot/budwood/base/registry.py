"""What the top of the library hands down: the kinds of artifact, and the program that a sandbox runs.

`budwood.startup` fills it in. Each layer takes from it only the part of a kind that the layer itself declares.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Registry:
    kinds: dict[str, Callable[[str], object]] = field(default_factory=dict)
    """For each kind's name, what gives one of its parts."""
    program: str = ""
    """The module whose `main` knows the same kinds inside a sandbox."""


REGISTRY = Registry()


def kind_names() -> list[str]:
    return list(_loaded().kinds)


def part_of(kind: str, part: str) -> Any:
    if kind not in _loaded().kinds:
        raise LookupError(f"No kind of artifact is named {kind!r}. The kinds are {', '.join(kind_names())}.")
    return REGISTRY.kinds[kind](part)


def sandbox_program() -> str:
    return _loaded().program


def _loaded() -> Registry:
    """The bug is the program's, so the error is one that nothing takes for bad input."""
    if not REGISTRY.kinds:
        raise RuntimeError("No kinds of artifact are loaded. Call `budwood.startup.load_kinds()` first.")
    return REGISTRY
