"""Bounded patches. Whatever a patch does not name stays byte for byte, and so does the front matter."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from budwood.artifacts.indents import indented_to_fit
from budwood.artifacts.markdown import sections
from budwood.artifacts.model import Version
from budwood.artifacts.skill import body_start
from budwood.search.terms import Drop

T = TypeVar("T")
MAX_EDITS = 12
MAX_CHARACTERS = 8000
"""The most that one patch may add, and the most that it may remove."""
_LINE_END = re.compile(r"\r\n|\r|\n")
_REST_OF_LINE = re.compile(r"[ \t]*(?:\r\n|\r|\n)")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)]) |\|")


class Dropped(Exception):
    """A proposal cannot become a candidate."""

    def __init__(self, reason: Drop, detail: str = "", gate: str = "") -> None:
        """`detail` is for the model that tries next. `gate` is the one that the edit failed, if any."""
        self.reason, self.detail, self.gate = reason, detail, gate


def required(edited: T | None) -> T:
    if edited is None:
        raise Dropped("did not apply")
    return edited


@dataclass(frozen=True)
class Edit:
    """Puts `text` in place of the characters from `start` to `end`."""

    path: str
    start: int
    end: int
    text: str


def apply_edits(version: Version, edits: Sequence[Edit]) -> Version:
    """Make all the edits or none. New lines end as most lines of their file do."""
    added, removed = sum(len(edit.text) for edit in edits), sum(edit.end - edit.start for edit in edits)
    if len(edits) > MAX_EDITS or max(added, removed) > MAX_CHARACTERS:
        raise Dropped("changed too much")
    ordered = sorted(edits, key=lambda edit: (edit.path, edit.start, edit.end))
    if any(one.path == other.path and one.end > other.start for one, other in pairwise(ordered)):
        raise Dropped("did not apply", "Two changes overlap.")
    files = dict(version.files)
    for edit in reversed(ordered):
        line_end = Counter(_LINE_END.findall(version.files.get(edit.path, version.text)) or "\n").most_common(1)[0][0]
        text = files.get(edit.path, "")
        files[edit.path] = text[: edit.start] + _LINE_END.sub(line_end, edit.text) + text[edit.end :]
    return version.with_files(files)


def replacing(version: Version, paths: Sequence[str], find: str, replacement: str) -> Edit:
    """Replace the one place where some words stand, in the first of the files that has them."""
    for pattern in (re.escape(find.strip()), r"\s+".join(map(re.escape, find.split()))):
        for path in paths:
            text = version.files[path]
            places = list(re.compile(pattern).finditer(text, body_start(text)))
            if len(places) == 1 and find.strip():
                start, end = places[0].span()
                is_exact = places[0][0] == find.strip() or not replacement.strip()
                fitted = (
                    (start, replacement.strip()) if is_exact else indented_to_fit(text, start, end, find, replacement)
                )
                if fitted is None:
                    raise Dropped("did not apply", f"These lines are indented otherwise in the text: {find}")
                return _in_place_of(path, text, fitted[0], end, fitted[1])
            if places:
                raise Dropped("did not apply", f"These words occur more than once: {find}")
    raise Dropped("did not apply", f"These words are not in the text that may change: {find}")


def _in_place_of(path: str, text: str, start: int, end: int, replacement: str) -> Edit:
    """Lines that are removed whole take their line end with them, and a paragraph its blank line."""
    above, below = text[:start].rstrip(" \t"), _REST_OF_LINE.match(text, end)
    if replacement or below is None or above[-1:] not in ("", "\n", "\r"):
        return Edit(path, start, end, replacement)
    blank = _REST_OF_LINE.match(text, below.end())
    if blank and above.replace("\r\n", "\n").endswith("\n\n"):
        below = blank
    return Edit(path, len(above), below.end(), "")


def adding(version: Version, path: str, title: str, addition: str) -> Edit:
    """Add lines at the end of a section, which is made if there is none. With no title, at the end of the file."""
    text, addition, title = version.files[path], addition.strip(), title.strip("# \t")
    section = next((found for found in sections(text) if title and found.title.casefold() == title.casefold()), None)
    if title and section is None:
        addition = f"## {title}\n\n{addition}"
    written = text[: section.end if section else len(text)].rstrip()
    line_end = _LINE_END.search(text, len(written))
    last_line = _LINE_END.split(written)[-1]
    gap = "" if not written or (_LIST_ITEM.match(last_line) and _LIST_ITEM.match(addition)) else "\n"
    if line_end is None:
        return Edit(path, len(text), len(text), f"\n{gap}{addition}" if written else addition)
    return Edit(path, line_end.end(), line_end.end(), f"{gap}{addition}\n")
