"""Putting a waiting write on top of what has changed since.

Git takes edits on neighbouring lines, and any two additions at the end of a file, for a conflict. Agents that write
side by side make those all the time, so a write is merged by its own lines, or by its entries for a memory.
"""

import difflib
from collections.abc import Sequence

from budwood.artifacts.discovery import SUPPORT_FOLDERS
from budwood.artifacts.markdown import split_lines
from budwood.artifacts.memory_document import Item, Memory
from budwood.base.errors import InputError
from budwood.base.markdown import code, plain
from budwood.catalog.memory_files import target_of
from budwood.features.writes.waiting import Write
from budwood.repository.draft import Draft
from budwood.repository.git import ConflictError, Repository

_Hunk = tuple[int, int, tuple[str, ...]]


def replayed(repository: Repository, base: str, head: str, tip: str) -> Draft:
    """Give `tip` with the change from `base` to `head`, or raise `ConflictError`."""
    trees, draft = [repository.tree(commit) for commit in (base, head, tip)], Draft(repository, tip)
    for path in repository.changed_paths(base, head):
        old, new, now = (tree.read(path) if path in tree.paths else None for tree in trees)
        if now == old:
            draft.put(path, new, trees[1].mode(path))
        elif now != new:
            merged = _merged(path, old, new, now)
            if merged is None:
                raise ConflictError(f"The same lines of {code(path)} have been edited since.")
            draft.put(path, merged.encode())
    return draft


def stacked(repository: Repository, tip: str, writes: Sequence[Write]) -> tuple[str, list[Write]]:
    """Give a commit that has the writes on top of `tip`, and those that it has. One that no longer fits is left out."""
    taken = []
    for write in writes:
        head = write.head
        if write.base != tip:
            try:
                head = replayed(repository, write.base, write.head, tip).commit(plain(write.summary, 100), write.time)
            except (ConflictError, InputError):
                continue
        if head != tip:
            taken.append(write)
        tip = head
    return tip, taken


def _merged(path: str, old: bytes | None, new: bytes | None, now: bytes | None) -> str | None:
    # A skill's `references/user.md` is a page like any other.
    is_memory = target_of(path) and set(path.split("/")).isdisjoint(SUPPORT_FOLDERS)
    if new is None or now is None or (old is None and not is_memory):
        return None
    try:
        texts = [data.decode() for data in (old or b"", new, now)]
    except UnicodeDecodeError:
        return None
    return merge_entries(*(Memory.parse(text, path) for text in texts)) if is_memory else merge_lines(*texts)


def merge_lines(old: str, new: str, now: str) -> str | None:
    """Make both edits, unless they change the same line, or one adds text beside a line that the other changes."""
    lines = split_lines(old)
    theirs = _hunks(lines, split_lines(now))
    ours = [hunk for hunk in _hunks(lines, split_lines(new)) if hunk not in theirs]
    if any(_clash(one, other) for one in ours for other in theirs):
        return None
    for start, end, added in sorted(theirs + ours, key=lambda hunk: hunk[:2])[::-1]:
        lines[start:end] = added
    is_run_together = any(not line.endswith(("\n", "\r")) for line in lines[:-1])
    return None if is_run_together else "".join(lines)


def merge_entries(old: Memory, new: Memory, now: Memory) -> str | None:
    """Add, replace and remove the same entries, unless one that is to go has been edited."""
    gone = {(entry.section, entry.text): entry for entry in old.entries if not _twin(new, entry)}
    added = [entry for entry in new.entries if not _twin(old, entry)]
    if not gone and not added:
        return None
    for going in gone.values():
        entry = next((each for each in added if each.section == going.section), None)
        added = [each for each in added if each is not entry]
        if present := _twin(now, going):
            now = now.replacing(present, entry.text) if entry else now.removing(present)
        elif not (entry and now.find(entry.text)):
            return None
    for entry in added:
        now = now.adding(entry.text, entry.section)
    return now.text


def _twin(memory: Memory, entry: Item) -> Item | None:
    """The same words under another heading are another entry."""
    return next((each for each in memory.entries if (each.section, each.text) == (entry.section, entry.text)), None)


def _hunks(old: list[str], new: list[str]) -> list[_Hunk]:
    steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [(start, end, tuple(new[first:last])) for kind, start, end, first, last in steps if kind != "equal"]


def _clash(one: _Hunk, other: _Hunk) -> bool:
    if (one[0] == one[1]) != (other[0] == other[1]):
        return one[0] <= other[1] and other[0] <= one[1]
    return one[0] < other[1] and other[0] < one[1]
