"""A version as GEPA holds it: in named parts, so that it can merge two edits that changed different ones."""

import bisect
import json
from collections import defaultdict
from dataclasses import astuple
from itertools import pairwise

from budwood.artifacts.markdown import sections, split_lines
from budwood.artifacts.model import Version
from budwood.search.hunks import Hunk, hunks_of, with_hunks

Packed = dict[str, str]
_NEW_FILES = "new files"


class Components:
    """A component is a section of a Markdown file, or a line of any other. Its text lists the hunks that begin there.

    GEPA needs every candidate to have the same components, so they are those of the start.
    """

    def __init__(self, start: Version) -> None:
        self._start = start
        self._first_lines = {path: _first_lines(path, text) for path, text in start.files.items()}

    def packed(self, version: Version) -> Packed:
        found: defaultdict[str, list[object]] = defaultdict(list)
        for hunk in hunks_of(self._start, version):
            found[self._name_of(hunk)].append(astuple(hunk))
        names = [f"{path}:{line}" for path, lines in self._first_lines.items() for line in lines]
        return {name: json.dumps(found[name]) if name in found else "" for name in [*names, _NEW_FILES]}

    def unpacked(self, candidate: Packed) -> Version | None:
        """Give None for a merge whose hunks overlap."""
        rows = (row for text in candidate.values() if text for row in json.loads(text))
        hunks = [Hunk(path, start, tuple(old), tuple(new)) for path, start, old, new in rows]
        hunks.sort(key=lambda hunk: (hunk.path, hunk.start))
        if any(one.path == other.path and one.start + len(one.old) > other.start for one, other in pairwise(hunks)):
            return None
        return with_hunks(self._start, hunks)

    def _name_of(self, hunk: Hunk) -> str:
        if hunk.path not in self._first_lines:
            return _NEW_FILES
        lines = self._first_lines[hunk.path]
        # Lines that are added just above a heading belong to the section that ends there.
        line = hunk.start if hunk.old else max(0, hunk.start - 1)
        return f"{hunk.path}:{lines[bisect.bisect(lines, line) - 1]}"


def _first_lines(path: str, text: str) -> list[int]:
    if not path.lower().endswith(".md"):
        return list(range(max(1, len(split_lines(text)))))
    return sorted({0, *(len(split_lines(text[: section.start])) for section in sections(text))})
