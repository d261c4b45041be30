"""A write's pipeline: apply, gate, record, and then wait for a person or commit. No model is involved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from budwood.artifacts.model import Artifact
from budwood.base.errors import InputError
from budwood.base.markdown import code, listed, plain
from budwood.base.values import new_run_id
from budwood.features.writes.applying import apply, describe
from budwood.features.writes.merging import replayed, stacked
from budwood.features.writes.operations import MemoryOperation, Operation, subject_of
from budwood.features.writes.waiting import Write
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
    waits_for: tuple[str, ...] = ()
    """The ids of the writes that have to be approved before it."""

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


def commit_now(repository: Repository, operations: Sequence[Operation]) -> Trial | None:
    """Commit to the current branch and work tree. The caller holds the repository's lock."""
    trial = prepare(repository, repository.resolve("HEAD"), operations, new_run_id(), datetime.now(UTC))
    if trial.write.head == trial.write.base:
        return None
    commit = land(repository, Ledger(repository), trial)
    return replace(trial.as_committed(commit), write=replace(trial.write, head=commit))


def artifact_of(repository: Repository, write: Write) -> Artifact:
    if record := Ledger(repository).find(write.run):
        return record.results[0].artifact
    return structural_result(
        repository, write.base, write.head, Artifact(kind="skill", name=write.id, path="")
    ).artifact


def try_on(repository: Repository, write: Write, tip: str, waiting: Sequence[Write] = ()) -> Trial:
    """Gate a waiting write again, as it would be committed now. It may need some that are `waiting` before it."""
    alone = _try_alone(repository, write, tip)
    if not write.branch or not (alone.obstacle or alone.run.head == tip):
        return alone
    earlier, name = [each for each in waiting if each.branch], artifact_of(repository, write).name
    changed = set(repository.changed_paths(write.base, write.head))
    related = [
        each
        for each in earlier
        if artifact_of(repository, each).name == name
        or changed.intersection(repository.changed_paths(each.base, each.head))
    ]
    for candidates in (related, earlier):
        commit, beneath = stacked(repository, tip, candidates)
        if beneath and not (later := _try_alone(repository, write, commit)).obstacle and later.run.head != commit:
            as_staged = _record(write, write.base, write.head, later.run.results[0])
            return Trial(write, as_staged, waits_for=tuple(each.id for each in beneath))
    return alone


def _try_alone(repository: Repository, write: Write, tip: str) -> Trial:
    """Its pending file goes in the same commit."""
    unnamed = Artifact(kind="skill", name=write.id, path=write.file or "")
    as_staged = structural_result(repository, write.base, write.head, unnamed)
    stuck = _record(write, write.base, write.head, as_staged)
    if write.fault:
        return Trial(write, stuck, write.fault)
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
    if trial.waits_for:
        raise InputError(
            f"Write {code(trial.write.id)} has to wait. It builds on {listed(trial.waits_for)}.",
            f"Approve {code(trial.waits_for[0])} first.",
        )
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


def _record(write: Write, base: str, head: str, result: Result) -> Run:
    """It has no `branch`, which would make it the artifact's one open proposal."""
    origin = f" Hermes staged it as {code(write.file)}." if write.file else ""
    notes = (f"{code(write.summary)}.{origin}",)
    return Run(id=write.run, action="write", time=write.time, base=base, head=head, results=(result,), notes=notes)


def _failures(result: Result) -> str:
    return " ".join(f"It fails the {f.gate} gate: {f.reason}" for f in result.findings if f.outcome == "fail")
