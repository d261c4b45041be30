"""What differs between two versions."""

import difflib
from collections import Counter

from budwood.artifacts.markdown import sections, split_lines
from budwood.artifacts.model import Version
from budwood.artifacts.skill import body_start
from budwood.base.characters import BOM
from budwood.base.values import digest


def changed_files(before: Version, after: Version) -> list[tuple[str, str, str]]:
    """List the path, old text and new text of each file that differs. An absent file is empty."""
    texts = [(path, before.files.get(path, ""), after.files.get(path, "")) for path in before.files | after.files]
    return [(path, old, new) for path, old, new in texts if old != new]


def committed_files(before: Version, after: Version) -> list[tuple[str, str, str]]:
    """List the changed files as a commit has them, in which an edit to a link is one to its target."""
    links = before.links | after.links
    return list(dict.fromkeys((links.get(path, path), old, new) for path, old, new in changed_files(before, after)))


def plain_lines(text: str) -> list[str]:
    """Give the lines that say something, with their spacing evened out."""
    return [" ".join(words) for line in split_lines(text.removeprefix(BOM)) if (words := line.split())]


def change_id(before: Version, after: Version) -> str:
    """Name an edit by the lines that it adds and removes, whatever their order, spacing or surroundings."""
    edits: dict[str, list[list[str]]] = {}
    for path, old, new in committed_files(before, after):
        had, has = Counter(plain_lines(old)), Counter(plain_lines(new))
        if path.endswith(".py"):
            edits |= _code_edit(path, old, new)
        elif had != has:
            edits[path] = [sorted((has - had).elements()), sorted((had - has).elements())]
    return digest(edits)[:16]


def _code_edit(path: str, old: str, new: str) -> dict[str, list[list[str]]]:
    """In code, indentation and order mean something."""
    had, has = ([line.rstrip() for line in split_lines(text) if line.strip()] for text in (old, new))
    lines = list(difflib.unified_diff(had, has, n=0))[2:]
    return {path: [[line for line in lines if line.startswith(sign)] for sign in "+-"]} if lines else {}


def unified_diff(before: Version, after: Version) -> str:
    lines = [
        line
        for path, old, new in committed_files(before, after)
        for line in difflib.unified_diff(split_lines(old), split_lines(new), f"a/{path}", f"b/{path}")
    ]
    return "".join(line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n" for line in lines)


def line_counts(before: Version, after: Version) -> tuple[int, int]:
    """Count the lines that the diff adds and removes."""
    added = removed = 0
    for _, old, new in committed_files(before, after):
        had, has = split_lines(old), split_lines(new)
        kept = sum(block.size for block in difflib.SequenceMatcher(None, had, has).get_matching_blocks())
        added, removed = added + len(has) - kept, removed + len(had) - kept
    return added, removed


def changed_sections(before: Version, after: Version) -> list[str]:
    """List the titles of the sections that were added, edited or removed."""
    titles = []
    for _, old, new in changed_files(before, after):
        had, has = _parts(old), _parts(new)
        titles += [title for title, _ in (has - had) + (had - has)]
    return list(dict.fromkeys(titles))


def _parts(text: str) -> Counter[tuple[str, str]]:
    parts = [(section.title or "opening text", section.content.strip()) for section in sections(text)]
    return Counter([("front matter", text[: body_start(text)]), *parts])
