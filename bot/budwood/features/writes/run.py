"""A write's pipeline: apply, gate, record, and then wait for a person or commit. No model is involved."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from budwood.artifacts.model import Artifact
from budwood.base.errors import InputError
from budwood.base.markdown import code, plain
from budwood.base.values import new_run_id
from budwood.catalog.catalog import Catalog
from budwood.catalog.protection import protections
from budwood.config.settings import Settings, read_settings
from budwood.features.writes.applying import apply, describe
from budwood.features.writes.merging import replayed
from budwood.features.writes.operations import MemoryOperation, Operation, SkillOperation, subject_of
from budwood.features.writes.skills import require_as_viewed
from budwood.features.writes.waiting import BRANCH_PREFIX, Write, staged_writes
from budwood.ledger.record import Event, Result, Run
from budwood.ledger.store import Ledger
from budwood.pipeline.authored import structural_result
from budwood.repository.git import ConflictError, Repository


@dataclass(frozen=True)
class Trial:
    """A write on top of a branch as it is now."""

    write: Write
    run: Run
    """Its `base` is the branch's tip, and its `head` what approving would leave there."""
    obstacle: str = ""
    """Why it cannot be approved."""

    def as_committed(self, commit: str) -> "Trial":
        """Name the signed copy of its head, which is the one that others will have."""
        return replace(self, run=self.run.model_copy(update={"head": commit}))


def prepare(repository: Repository, base: str, operations: Sequence[Operation], run: str, now: datetime) -> Trial:
    """Carry the operations out on `base`, and raise if they cannot be or fail a gate."""
    write = Write(run, run, describe(operations), now, base, apply(repository, base, operations, now))
    kind = "memory" if isinstance(operations[0], MemoryOperation) else "skill"
    result = structural_result(
        repository, base, write.head, Artifact(kind=kind, name=plain(subject_of(operations[0])), path="")
    )
    if result.verdict == "rejected":
        raise InputError(f"Nothing was written. {_failures(result)}")
    return Trial(write, _record(write, base, write.head, result))


def write_for_agent(repository: Repository, operations: Sequence[Operation], viewed: dict[str, bytes]) -> Write | None:
    """Stage an agent's write on a branch, or commit it if approval is off. Give None if it changes nothing.

    `viewed` has the files as this agent last saw them, and follows its own commits.
    """
    with repository.lock():
        tip, ledger = repository.resolve("HEAD"), Ledger(repository)
        before = repository.tree(tip)
        require_as_viewed(before, operations, viewed.copy())
        if not _needs_approval(repository, tip, read_settings(before), operations):
            trial, after = commit_now(repository, operations), repository.tree("HEAD")
            current = [
                path for path, data in viewed.copy().items() if path in before.paths and before.read(path) == data
            ]
            viewed.update({path: after.read(path) for path in current if path in after.paths})
            return trial.write if trial else None
        trial = _prepare_on_staged(repository, ledger, tip, operations)
        if trial.write.head == trial.write.base:
            return None
        return _stage(repository, ledger, trial, operations)


def commit_now(repository: Repository, operations: Sequence[Operation]) -> Trial | None:
    """Commit to the current branch and work tree. The caller holds the repository's lock."""
    trial = prepare(repository, repository.resolve("HEAD"), operations, new_run_id(), datetime.now(UTC))
    if trial.write.head == trial.write.base:
        return None
    commit = land(repository, Ledger(repository), trial)
    return replace(trial.as_committed(commit), write=replace(trial.write, head=commit))


def try_on(repository: Repository, write: Write, tip: str, waiting: Sequence[Write] = ()) -> Trial:
    """Gate a waiting write again, as it would be committed now. Its pending file goes in the same commit."""
    unnamed = Artifact(name=write.id, path=write.file or "")
    as_staged = structural_result(repository, write.base, write.head, unnamed)
    stuck = _record(write, write.base, write.head, as_staged)
    if write.fault:
        return Trial(write, stuck, write.fault)
    if first := next((other for other in waiting if other.branch and other.head == write.base), None):
        return Trial(write, stuck, f"It builds on {code(first.id)}, which has to be approved first.")
    try:
        draft = replayed(repository, write.base, write.head, tip)
        message, time = plain(write.summary, 100), max(write.time, repository.time_of(tip))
        head = draft.commit(message, time)
        result = structural_result(repository, tip, head, as_staged.artifact)
    except (ConflictError, InputError) as error:
        return Trial(write, stuck, f"{error.message} Those edits are kept.")
    if result.verdict == "rejected":
        return Trial(write, stuck, _failures(result))
    if write.file and write.file in draft.paths:
        draft.put(write.file, None)
        head = draft.commit(message, time)
    return Trial(write, _record(write, tip, head, result))


def require_current(trial: Trial) -> str:
    """Give the commit to merge."""
    if trial.obstacle:
        raise InputError(f"Write {code(trial.write.id)} is out of date. {trial.obstacle}", "Nothing was changed.")
    assert trial.run.head
    return trial.run.head


def land(repository: Repository, ledger: Ledger, trial: Trial) -> str:
    """Move a local repository's branch and work tree on to a write. Git refuses if that would lose an edit."""
    commit = repository.fast_forward(require_current(trial))
    merge = Event(run=trial.run.id, kind="merged", time=datetime.now(UTC), commit=commit)
    settle(repository, ledger, trial.as_committed(commit), merge)
    return commit


def settle(repository: Repository, ledger: Ledger, trial: Trial, event: Event) -> None:
    """Record what became of a write, and clear away what held it."""
    write = trial.write
    ledger.add(trial.run)
    ledger.add(event.model_copy(update={"parent": event.parent or trial.run.base}) if event.commit else event)
    if write.branch:
        repository.delete_branch(write.branch, write.head)
    if write.file and not repository.is_bare:
        (repository.work_tree / write.file).unlink(missing_ok=True)


def without_file(repository: Repository, write: Write, tip: str) -> str | None:
    """Give the commit that removes a rejected write's pending file, if that file was committed."""
    if write.file is None or write.file not in repository.tree(tip).paths:
        return None
    return repository.commit(tip, {write.file: None}, "Remove a rejected write", repository.time_of(tip))


def _needs_approval(repository: Repository, tip: str, settings: Settings, operations: Sequence[Operation]) -> bool:
    """A skill that is pinned, bundled or vendored changes only when a person says so."""
    if isinstance(operations[0], MemoryOperation) and settings.memory.write_approval is not None:
        return settings.memory.write_approval
    if settings.skills.write_approval:
        return True
    catalog = Catalog(repository.tree(tip))
    named = (entry for each in operations if isinstance(each, SkillOperation) for entry in catalog.matching(each.name))
    return not protections(catalog, settings).keys().isdisjoint(entry.artifact.path for entry in named)


def _prepare_on_staged(repository: Repository, ledger: Ledger, tip: str, operations: Sequence[Operation]) -> Trial:
    """An agent that has staged a new skill goes on to write its files, so a write may build on one that waits."""
    now = datetime.now(UTC)
    try:
        return prepare(repository, tip, operations, "", now)
    except InputError:
        name = subject_of(operations[0])
        records = ((write, ledger.find(write.run)) for write in reversed(staged_writes(repository, ledger)))
        earlier = next((write for write, run in records if run and run.results[0].artifact.name == name), None)
        if earlier is None or not isinstance(operations[0], SkillOperation):
            raise
    return prepare(repository, earlier.head, operations, "", now)


def _stage(repository: Repository, ledger: Ledger, trial: Trial, operations: Sequence[Operation]) -> Write:
    """The operations name the write, so one that is sent again is staged once, and one that was rejected stays so."""
    repository.require_room_for_branches()
    asked = [operation.model_dump() for operation in operations]
    for run in (new_run_id([asked, number]) for number in itertools.count()):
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


def _record(write: Write, base: str, head: str, result: Result) -> Run:
    """It has no `branch`, which would make it the artifact's one open proposal."""
    origin = f" Hermes staged it as {code(write.file)}." if write.file else ""
    notes = (f"{code(write.summary)}.{origin}",)
    return Run(id=write.run, action="write", time=write.time, base=base, head=head, results=(result,), notes=notes)


def _failures(result: Result) -> str:
    return " ".join(f"It fails the {f.gate} gate: {f.reason}" for f in result.findings if f.outcome == "fail")
