"""Artifacts that share a file, and that may be changed together."""

import fnmatch
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from budwood.artifacts.model import JOINER, Problem
from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.catalog.entry import Entry
from budwood.repository.tree import Tree, read_text

MAX_FILE_BYTES = 1_000_000


def joined(entries: Sequence[Entry]) -> Entry:
    """Make one artifact of several that have the same files and cases. Their order does not matter."""
    entries = sorted({entry.artifact.name: entry for entry in entries}.values(), key=lambda entry: entry.artifact.name)
    first, names = entries[0], tuple(entry.artifact.name for entry in entries)
    if len(entries) == 1:
        return first
    if (
        not first.artifact.traits.is_part
        or len({(entry.artifact.kind, entry.artifact.family) for entry in entries}) > 1
    ):
        raise InputError(
            f"{listed(names)} cannot be changed together.", "Name tools of one list, or sections of one prompt."
        )
    return replace(
        first,
        artifact=first.artifact.model_copy(update={"name": JOINER.join(names)}),
        version=first.version and first.version.model_copy(update={"parts": names}),
        problems=tuple(dict.fromkeys(problem for entry in entries for problem in entry.problems)),
        off_limits=next(
            (f"includes {code(e.artifact.name)}, which {e.off_limits}" for e in entries if e.off_limits), ""
        ),
    )


def configured(patterns: Iterable[str], paths: Collection[str]) -> dict[str, list[str]]:
    """Give the files that each of a setting's patterns stands for: itself, what is in it, or what it matches."""
    found = {}
    for pattern in patterns:
        plain = pattern.strip().replace("\\", "/").removeprefix("./").rstrip("/")
        spellings = {plain, plain.replace("**/", ""), f"{plain}/*"}
        matches = {path for spelling in spellings for path in fnmatch.filter(paths, spelling)}
        found[pattern] = [plain] if plain in paths else sorted(matches)
    return found


def as_it_became(entry: Entry, tree: Tree, more: Iterable[str] = ()) -> Entry | None:
    """Read an artifact's files, and any more, from another tree, whether or not they parse. None if all are gone."""
    assert entry.version
    files = {}
    for path in (path for path in dict.fromkeys([*entry.version.files, *more]) if path in tree.paths):
        try:
            files[path] = read_text(tree, path, MAX_FILE_BYTES)
        except InputError as error:
            return replace(entry, version=None, problems=(Problem(path=path, level="error", message=str(error)),))
    version = entry.version.model_copy(update={"files": {entry.version.main: ""} | files})
    return replace(entry, version=version) if files else None
