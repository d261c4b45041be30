"""Bounded patches. Whatever a patch does not name stays byte for byte, and so does the front matter."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TypeVar

from budwood.artifacts.markdown import sections, split_lines
from budwood.artifacts.model import Version
from budwood.artifacts.skill import body_start
from budwood.search.job import Drop

T = TypeVar("T")
MAX_EDITS = 8
MAX_CHARACTERS = 3000
"""The most that one patch may add, and the most that it may remove."""
_LINE_END = re.compile(r"\r\n|\r|\n")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)]) |\|")


class Dropped(Exception):
    """A proposal cannot become a candidate."""

    def __init__(self, reason: Drop) -> None:
        self.reason = reason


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
        raise Dropped("did not apply")
    files = dict(version.files)
    for edit in reversed(ordered):
        line_end = Counter(_LINE_END.findall(version.files[edit.path]) or "\n").most_common(1)[0][0]
        text = files[edit.path]
        files[edit.path] = text[: edit.start] + _LINE_END.sub(line_end, edit.text) + text[edit.end :]
    return version.with_files(files)


def replacing(version: Version, paths: Sequence[str], find: str, replacement: str) -> Edit:
    """Replace the one place where some words stand, in the first of the files that has them."""
    for pattern in (re.escape(find.strip()), r"\s+".join(map(re.escape, find.split()))):
        for path in paths:
            text = version.files[path]
            places = list(re.compile(pattern).finditer(text, body_start(text)))
            if len(places) == 1 and find.strip():
                return Edit(path, *places[0].span(), replacement.strip())
            if places:
                raise Dropped("did not apply")
    raise Dropped("did not apply")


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


def rewriting(version: Version, rewritten: str) -> list[Edit]:
    """Turn a whole new text for the main file into edits of just the lines in its body that differ."""
    text = version.text
    old, new = (split_lines(whole[body_start(whole) :].rstrip()) for whole in (text, rewritten))
    # Blank lines above the body, and white space below it, are left as they are.
    first_old, first_new = (next((n for n, line in enumerate(lines) if line.strip()), 0) for lines in (old, new))
    offsets = list(accumulate(map(len, old), initial=body_start(text)))[first_old:]
    had, has = [line.rstrip() for line in old[first_old:]], [line.rstrip("\r\n") for line in new[first_new:]]
    if not had:
        return [adding(version, version.main, "", "\n".join(has))]
    edits = []
    matcher = difflib.SequenceMatcher(None, had, [line.rstrip() for line in has], autojunk=False)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        lines = has[new_start:new_end]
        if kind == "equal":
            continue
        if end < len(had):
            edits.append(Edit(version.main, offsets[start], offsets[end], "".join(f"{line}\n" for line in lines)))
        elif start == 0:
            edits.append(Edit(version.main, offsets[0], offsets[end], "\n".join(lines)))
        else:
            # The last line has no line end here, so this edit takes the one before it.
            begin = offsets[start - 1] + len(old[first_old + start - 1].rstrip("\r\n"))
            edits.append(Edit(version.main, begin, offsets[end], "".join(f"\n{line}" for line in lines)))
    return edits
