"""Slash commands: finding one in a comment, and the list of those that can be obeyed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from markdown_it import MarkdownIt

from budwood.base.values import Value
from budwood_handlers.github.events import Repo
from budwood_handlers.jobs.tasks import Context

Place = Literal["issue", "pull"]

_LINE = re.compile(r" {0,3}/([a-z]{2,20})(?:\s+(.*))?", re.IGNORECASE | re.ASCII)
_QUOTED = {"blockquote_open", "code_block", "fence", "html_block"}


class Command(Value):
    name: str
    """Such as `evolve` or `skills approve`."""
    argument: str = ""
    """The rest of its line."""
    below: str = ""
    """The text under that line."""

    @property
    def word(self) -> str:
        return first_word(self.argument)


class Request(Value):
    """A command from someone with write access."""

    repo: Repo
    thread: int
    command: Command
    by: str
    comment: int | None
    """None when it came from a label or from the issue's own text."""
    key: str
    """Names this request, for the key of the tasks that it queues."""


Obey = Callable[[Request, Context], None]


@dataclass(frozen=True)
class Offer:
    name: str
    arguments: str
    summary: str
    place: Place | None
    obey: Obey


offers: list[Offer] = []


def command(name: str, summary: str, arguments: str = "", place: Place | None = None) -> Callable[[Obey], Obey]:
    """Register `obey(request, context)` for a command, in one place or in both.

    It runs as a quick task: `context.say` replies, and so does raising a `BudwoodError`.
    """

    def register(obey: Obey) -> Obey:
        offers.append(Offer(name, arguments, summary, place, obey))
        return obey

    return register


def verbs() -> dict[str, list[str]]:
    """Give the first word of each command, with the second words that may follow it."""
    found: dict[str, list[str]] = {}
    for offer in offers:
        first, *second = offer.name.split()
        found.setdefault(first, []).extend(second)
    return found


def parse(body: str, is_ours: Callable[[str], object] = lambda word: word in verbs()) -> Command | None:
    """Find the first command that begins a line. One in a quote, a code block or HTML is only being talked about."""
    lines = re.split(r"\r\n?|\n", body.removeprefix("\ufeff").replace("\u00a0", " "))
    matches = enumerate(map(_LINE.fullmatch, lines))
    found = {number: match for number, match in matches if match and is_ours(match[1].lower())}
    if not found:
        return None
    for block in MarkdownIt().disable("inline").parse("\n".join(lines)):
        if block.type in _QUOTED and block.map:
            for number in range(*block.map):
                found.pop(number, None)
    for number, match in found.items():
        name, argument = match[1].lower(), (match[2] or "").strip()
        first, *rest = argument.split(maxsplit=1) or [""]
        if (verb := first.lower().rstrip(".,!")) in verbs().get(name, ()):
            name, argument = f"{name} {verb}", "".join(rest)
        return Command(name=name, argument=argument, below="\n".join(lines[number + 1 :]).strip())
    return None


def first_word(text: str) -> str:
    """Leave out the quotes and punctuation that people put around a name. A path may begin with a dot."""
    return next(iter(text.split()), "").lstrip("`'\",:;").rstrip("`'\",.:;")
