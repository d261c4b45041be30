"""What budwood has to know about an agent's command line."""

import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

BIN = "/opt/agents/bin"
"""Where the image has them. No program of the same name elsewhere is ever started."""


@dataclass(frozen=True)
class Session:
    """What an agent is told when it starts."""

    url: str
    """The endpoint's, with no path."""
    model: str
    seconds: int
    """How long it may wait for the model."""
    is_resumed: bool


@dataclass(frozen=True)
class Launch:
    command: str
    """For bash, with the message on standard input. It holds no text from a repository or a model."""
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """By their paths from the home folder."""


@dataclass(frozen=True)
class Cli:
    name: str
    """The value of `harness`."""
    title: str
    registry: Literal["npm", "pip"]
    package: str
    version: str
    skills_folder: str
    """From the working directory."""
    instructions_file: str
    signs: tuple[str, ...]
    """Files and folders that show that a repository is laid out for it."""
    tools: tuple[str, ...]
    prompt_tokens: int
    """About how long its system prompt and its tools are."""
    launch: Callable[[Session], Launch]
    reply: Callable[[str], str]
    """Takes its last words from its standard output."""

    @property
    def pinned(self) -> str:
        """The package at its version, as its registry's client spells it."""
        return f"{self.package}{'@' if self.registry == 'npm' else '=='}{self.version}"

    def is_some_version(self, pinned: str) -> bool:
        return pinned.startswith(self.pinned.removesuffix(self.version))

    @property
    def label(self) -> str:
        return f"{self.title} {self.version}"


def events(output: str) -> Iterator[dict[str, Any]]:
    """Read a JSON object from each line that holds one."""
    for line in output.split("\n"):
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(event := json.loads(line), dict):
                yield event
