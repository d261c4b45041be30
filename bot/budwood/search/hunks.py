"""The separate parts of an edit, and the edit without some of them."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass

from budwood.artifacts.changes import changed_files
from budwood.artifacts.markdown import split_lines
from budwood.artifacts.model import Version

_CONTEXT_LINES = 3


@dataclass(frozen=True)
class Hunk:
    """Puts `new` in place of the `old` lines, which begin at line `start` of the file as it was."""

    path: str
    start: int
    old: tuple[str, ...]
    new: tuple[str, ...]


def hunks_of(before: Version, after: Version) -> list[Hunk]:
    """Changes with only blank lines between them are one hunk."""
    hunks = []
    for path, old_text, new_text in changed_files(before, after):
        old, new = split_lines(old_text), split_lines(new_text)
        spans: list[tuple[int, int, int, int]] = []
        for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
            if kind == "equal":
                continue
            if spans and not "".join(old[spans[-1][1] : start]).strip():
                start, _, new_start, _ = spans.pop()
            spans.append((start, end, new_start, new_end))
        hunks += [Hunk(path, a, tuple(old[a:b]), tuple(new[c:d])) for a, b, c, d in spans]
    return hunks


def with_hunks(before: Version, hunks: Collection[Hunk]) -> Version:
    lines = {hunk.path: split_lines(before.files.get(hunk.path, "")) for hunk in hunks}
    # In a merge, lines can be added just above a line that changes. That line has to change first.
    for hunk in sorted(hunks, key=lambda hunk: (-hunk.start, -len(hunk.old))):
        lines[hunk.path][hunk.start : hunk.start + len(hunk.old)] = hunk.new
    return before.with_files({path: "".join(text) for path, text in lines.items()})


def as_diff(before: Version, hunk: Hunk) -> str:
    lines, end = split_lines(before.files.get(hunk.path, "")), hunk.start + len(hunk.old)
    above, below = lines[max(0, hunk.start - _CONTEXT_LINES) : hunk.start], lines[end : end + _CONTEXT_LINES]
    parts = [(" ", above), ("-", list(hunk.old)), ("+", list(hunk.new)), (" ", below)]
    return "\n".join(sign + line.rstrip("\r\n") for sign, part in parts for line in part)
