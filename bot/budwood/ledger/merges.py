"""Finding, in a branch's history, where proposals were merged or reverted."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from budwood.artifacts.changes import change_id
from budwood.artifacts.model import Version
from budwood.ledger.record import Edit, Event, Run
from budwood.repository.git import Repository

_Changes = tuple[tuple[str, str, str], ...]
"""Each changed file's path, old blob and new blob."""


class Landings:
    """The edit identifies a proposal, so a squash, a rebase and a `git revert` are all recognised."""

    def __init__(self, repository: Repository, tip: str, proposals: Sequence[tuple[Run, Edit]]) -> None:
        """`proposals` are newest first."""
        paths = {path for _, edit in proposals for path in edit.paths}
        self._history = repository.history(tip, [run.base for run, _ in proposals], paths)
        self._ids: dict[_Changes, str] = {}
        self._steps_by_id: dict[tuple[str, ...], dict[str, list[int]]] = {}

    def events(self, proposal: Run, edit: Edit, merge: Event | None) -> Iterator[Event]:
        """Give a proposal's merge, and then its revert. `merge` is the one on record, if there is one."""
        history = self._history
        start = history.first_after(proposal.base)
        if start is None:
            return
        merged = history.step_with(merge.commit) if merge else None
        if merged is None:
            found = (self._making(edit.id, edit.paths, start), self._bringing(proposal.head or "", edit.paths, start))
            merged = min((number for number in found if number is not None), default=None)
        if merged is None:
            return
        step = history.steps[merged]
        yield Event(run=proposal.id, kind="merged", time=step.time, commit=step.commit, parent=step.parent)
        if (undone := self._making(edit.undo_id, edit.paths, merged + 1)) is not None:
            step = history.steps[undone]
            yield Event(run=proposal.id, kind="reverted", time=step.time, commit=step.commit)

    def _bringing(self, head: str, paths: tuple[str, ...], start: int) -> int | None:
        """Give the first step that has the proposal's own commit, and changes its files."""
        brought = self._history.step_with(head)
        if brought is None:
            return None
        found = (_first_from(self._history.touching[path], max(brought, start)) for path in paths)
        return min((number for number in found if number is not None), default=None)

    def _making(self, edit_id: str, paths: tuple[str, ...], start: int) -> int | None:
        if paths not in self._steps_by_id:
            steps = self._steps_by_id[paths] = {}
            for number in sorted({number for path in paths for number in self._history.touching[path]}):
                blobs = self._history.steps[number].blobs
                changes = tuple((path, *blobs[path]) for path in paths if path in blobs)
                steps.setdefault(self._id_of(changes), []).append(number)
        return _first_from(self._steps_by_id[paths].get(edit_id, []), start)

    def _id_of(self, changes: _Changes) -> str:
        if changes not in self._ids:
            before, after = {}, {}
            for path, old, new in changes:
                sides = self._history.read(old), self._history.read(new)
                # Only in code do the lines around an edit bear on its id.
                had, has = sides if path.endswith(".py") else _without_common_ends(*sides)
                before[path], after[path] = had.decode(errors="replace"), has.decode(errors="replace")
            main = changes[0][0]
            self._ids[changes] = change_id(
                Version(kind="skill", main=main, files=before), Version(kind="skill", main=main, files=after)
            )
        return self._ids[changes]


def _first_from(numbers: list[int], start: int) -> int | None:
    index = bisect_left(numbers, start)
    return numbers[index] if index < len(numbers) else None


def _without_common_ends(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    had, has = old.splitlines(keepends=True), new.splitlines(keepends=True)
    for _ in range(2):
        while had and has and had[-1] == has[-1]:
            del had[-1], has[-1]
        had.reverse()
        has.reverse()
    return b"".join(had), b"".join(has)
