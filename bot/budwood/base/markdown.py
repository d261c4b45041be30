"""Markdown in which untrusted text stays text."""

import re
from collections.abc import Iterable

from budwood.base.characters import INVISIBLE
from budwood.base.secrets.scan import mask_secrets


def code(text: object, limit: int = 200) -> str:
    """Quote text as one inline code span, where it can be no link, mention, tag or command."""
    line = " ".join(tame(str(text), limit).split()) or " "
    ticks = _ticks(line, 1)
    padding = " " if "`" in line else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def plain(text: object, limit: int = 2000) -> str:
    """Give text as one line that cannot steer a terminal."""
    return " ".join(tame(str(text), limit).split())


def cell(text: object, limit: int = 80) -> str:
    """Quote text as a code span that cannot end its table cell."""
    return code(str(text).replace("|", "\u00a6"), limit)


def fenced(text: str, language: str = "text", limit: int = 8000) -> str:
    """Quote text as a code block that nothing inside it can close."""
    body = tame(text, limit).strip("\n")
    ticks = _ticks(body, 3)
    return f"{ticks}{language}\n{body}\n{ticks}"


def listed(texts: Iterable[object], most: int = 8) -> str:
    """Quote the first few of some names, and count the rest."""
    names = list(texts)
    shown = ", ".join(code(name, 80) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def details(summary: str, body: str, is_open: bool = False) -> str:
    return f"<details{' open' if is_open else ''}><summary>{summary}</summary>\n\n{body}\n\n</details>"


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def tame(text: str, limit: int) -> str:
    # Masking looks past the cut, so that no secret is left half shown.
    safe = mask_secrets(INVISIBLE.sub("", text[: limit + 4000]).replace("\r", ""))
    return safe if len(safe) <= limit else safe[:limit] + "…"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
