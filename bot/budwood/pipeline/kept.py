"""Edits that were found and not measured, and runs that the ledger could not yet take."""

import contextlib
from pathlib import Path

from git import GitCommandError

from budwood.base.binary import unpack
from budwood.base.errors import DiskError, InputError
from budwood.base.markdown import code
from budwood.base.secrets.scan import mask_secrets
from budwood.ledger.record import Run
from budwood.ledger.store import Ledger
from budwood.pipeline.context import RunContext
from budwood.repository.git import ConflictError, Repository


def set_aside(repository: Repository, run: Run) -> None:
    """Put a record by while the disk has room, so that the edit outlasts a full disk or a killed process."""
    with contextlib.suppress(OSError):
        _file(repository, run.id).parent.mkdir(parents=True, exist_ok=True)
        _file(repository, run.id).write_bytes(run.model_dump_json().encode())


def store(context: RunContext, run: Run) -> None:
    """Add a run to the ledger, with the one that it resumes, in place of the records that were put by."""
    runs = [*(earlier for earlier in _set_aside(context.repository) if earlier.id == run.resumes), run]
    try:
        for each in runs:
            context.ledger.add(each)
            with contextlib.suppress(OSError):
                _file(context.repository, each.id).unlink()
    except (GitCommandError, OSError):
        context.repository.require_space()
        raise


def machine_error(repository: Repository, error: Exception) -> str:
    try:
        repository.require_space()
    except DiskError as full:
        return str(full)
    return f"This machine failed: {code(mask_secrets(str(error)), 300)}."


def commit_again(context: RunContext, run: Run, message: str) -> str:
    """Write a commit that makes a run's unmeasured edit on the context's base, which may have moved on."""
    assert run.unmeasured
    repository, files = context.repository, {path: unpack(text) for path, text in run.unmeasured.files.items()}
    head = repository.commit(repository.resolve(run.base), files, message, context.time)
    try:
        return (
            head if run.base == context.base else repository.replay(run.base, head, context.base, message, context.time)
        )
    except ConflictError as conflict:
        raise InputError(f"The edit is out of date. {conflict.message}", "Search again.") from None


def is_set_aside(repository: Repository, run_id: str) -> bool:
    return any(run.id == run_id for run in _set_aside(repository))


def unmeasured_runs(repository: Repository, ledger: Ledger) -> list[Run]:
    """List, oldest first, the runs whose edits still wait to be measured."""
    runs = {run.id: run for run in (*_set_aside(repository), *ledger.runs)}.values()
    resumed = {run.resumes for run in runs}
    return sorted((run for run in runs if run.unmeasured and run.id not in resumed), key=lambda run: run.time)


def require_unmeasured(repository: Repository, ledger: Ledger, run_id: str) -> Run:
    for run in unmeasured_runs(repository, ledger):
        if run.id == run_id.lower():
            return run
    raise InputError(f"Run {code(run_id)} has no edit that waits to be measured.")


def _set_aside(repository: Repository) -> list[Run]:
    runs = []
    for file in _file(repository, "any").parent.glob("*.json"):
        # The disk may have filled while it was being written.
        with contextlib.suppress(OSError, ValueError):
            runs.append(Run.model_validate_json(file.read_bytes()))
    return runs


def _file(repository: Repository, run_id: str) -> Path:
    return repository.git_folder / "budwood" / "unrecorded" / f"{run_id}.json"
