"""One agent's dealings with a repository: what it has read, and the writes that it has staged."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TypeVar

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.base.values import new_run_id
from budwood.catalog.catalog import Catalog
from budwood.catalog.protection import protections
from budwood.config.settings import read_settings
from budwood.features.writes.merging import stacked
from budwood.features.writes.operations import MemoryOperation, Operation, SkillOperation, subject_of
from budwood.features.writes.run import Trial, artifact_of, commit_now, prepare
from budwood.features.writes.skills import require_as_viewed
from budwood.features.writes.waiting import BRANCH_PREFIX, Write, staged_writes
from budwood.ledger.store import Ledger
from budwood.repository.git import Repository
from budwood.repository.tree import Tree

T = TypeVar("T")


@dataclass
class Agent:
    """It sees the last commit with its own staged writes on top.

    What another session has staged is not approved, so it reaches this agent only when the agent asks for it by name.
    """

    viewed: dict[str, bytes] = field(default_factory=dict)
    """The files as it last saw them."""
    staged: set[str] = field(default_factory=set)
    """The ids of its writes."""

    def read(self, repository: Repository, name: str, work: Callable[[Tree, list[Write]], T]) -> T:
        """Give `work` the files as the agent sees them, and the staged writes among them."""

        def on(commit: str, writes: list[Write]) -> T:
            return work(repository.tree(commit), writes)

        return self._seeing(repository, name, on)

    def write(self, repository: Repository, operations: Sequence[Operation]) -> Write | None:
        """Stage a write on a branch, or commit it if approval is off. Give None if it changes nothing."""
        first = operations[0]
        name = subject_of(first) if isinstance(first, SkillOperation) and first.action != "create" else ""
        with repository.lock():
            write = self._seeing(repository, name, lambda seen, own: self._write(repository, seen, own, operations))
        if write and write.branch:
            self.staged.add(write.id)
        return write

    def _seeing(self, repository: Repository, name: str, work: Callable[[str, list[Write]], T]) -> T:
        """Where that fails, take in what was staged for `name` elsewhere, as by this agent before a restart."""
        tip, waiting = repository.resolve("HEAD"), staged_writes(repository, Ledger(repository))
        try:
            return work(*stacked(repository, tip, [write for write in waiting if write.id in self.staged]))
        except InputError as error:
            others = (write for write in waiting if name and write.id not in self.staged)
            named = {write.id for write in others if artifact_of(repository, write).name.casefold() == name.casefold()}
            if not named:
                raise
            is_new = not Catalog(repository.tree(tip)).matching(name)
            try:
                result = work(*stacked(repository, tip, [each for each in waiting if each.id in self.staged | named]))
            except InputError:
                if is_new:
                    raise
                raise error from None
        self.staged |= named
        return result

    def _write(
        self, repository: Repository, seen: str, own: list[Write], operations: Sequence[Operation]
    ) -> Write | None:
        tip, now = repository.resolve("HEAD"), datetime.now(UTC)
        ids = set(itertools.islice(_ids(operations), 100))
        repeated = [write for write in own if write.id in ids]
        if repeated and repeated[-1] is own[-1]:
            return own[-1]
        try:
            require_as_viewed(repository.tree(seen), operations, self.viewed.copy())
            trial = prepare(repository, seen, operations, "", now)
        except InputError:
            if repeated:
                return repeated[-1]
            raise
        if trial.write.head == seen:
            return repeated[-1] if repeated else None
        after = trial.write.head
        # Its branch holds only those of the agent's other writes that it may need.
        changed, artifact = set(repository.changed_paths(seen, after)), trial.run.results[0].artifact
        beneath = [
            write
            for write in own
            if changed.intersection(repository.changed_paths(write.base, write.head))
            or artifact_of(repository, write).path == artifact.path
            or artifact_of(repository, write).name in map(subject_of, operations)
        ]
        if not beneath and not _needs_approval(repository.tree(tip), operations):
            done = commit_now(repository, operations)
            write = done.write if done else None
        else:
            if beneath != own:
                trial = prepare(repository, stacked(repository, tip, beneath)[0], operations, "", now)
            write = _stage(repository, trial, operations, {each.id for each in own})
        self._follow(repository.tree(seen), repository.tree(after))
        return write

    def _follow(self, before: Tree, after: Tree) -> None:
        """The agent knows what its own write did to a file that it had just seen."""
        for path, data in self.viewed.copy().items():
            if path in before.paths and path in after.paths and before.read(path) == data:
                self.viewed[path] = after.read(path)


def _needs_approval(tree: Tree, operations: Sequence[Operation]) -> bool:
    """A skill that is pinned, bundled or vendored changes only when a person says so."""
    settings = read_settings(tree)
    if isinstance(operations[0], MemoryOperation) and settings.memory.write_approval is not None:
        return settings.memory.write_approval
    if settings.skills.write_approval:
        return True
    catalog = Catalog(tree)
    named = (entry for each in operations if isinstance(each, SkillOperation) for entry in catalog.matching(each.name))
    return not protections(catalog, settings).keys().isdisjoint(entry.artifact.path for entry in named)


def _ids(operations: Sequence[Operation]) -> Iterator[str]:
    """The operations name the write, so one that is sent again is staged once, and one that was rejected stays so."""
    asked = [operation.model_dump() for operation in operations]
    return (new_run_id([asked, number]) for number in itertools.count())


def _stage(repository: Repository, trial: Trial, operations: Sequence[Operation], taken: set[str]) -> Write:
    repository.require_room_for_branches()
    ledger = Ledger(repository)
    for run in (run for run in _ids(operations) if run not in taken):
        if ledger.event(run, "declined"):
            raise InputError(f"A person has rejected this same write ({code(run)}), so it is not staged again.")
        write, earlier = replace(trial.write, id=run, run=run, branch=BRANCH_PREFIX + run), ledger.find(run)
        head = repository.find(f"refs/heads/{write.branch}")
        if head and not repository.changed_paths(head, write.head):
            return write
        if not head and not earlier and (made := repository.move_branch(BRANCH_PREFIX + run, write.head, None)):
            ledger.add(trial.run.model_copy(update={"id": run, "head": made}))
            return write
        if not head and not earlier:
            break
    raise InputError("The write's branch could not be made.", "Check that `.git` can be written.")
