"""The writes that wait for a person: budwood's, each a commit on a branch, and Hermes's own pending files."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field, ValidationError

from budwood.artifacts.discovery import is_put_away
from budwood.base.errors import InputError, describe_invalid
from budwood.base.markdown import code
from budwood.base.values import Value, new_run_id
from budwood.features.writes.applying import apply, describe
from budwood.features.writes.operations import Operation, read_operations
from budwood.ledger.store import Ledger
from budwood.repository.documents import parse_json
from budwood.repository.git import Repository
from budwood.repository.tree import FolderTree, Tree, read_text

BRANCH_PREFIX = "budwood/write-"
_RUN_ID = re.compile(r"r-[0-9a-f]{8}")
_PENDING = re.compile(r"(?:(?P<home>.*)/)?pending/(?P<subsystem>skills|memory)/(?P<id>[^/]+)\.json")


@dataclass(frozen=True)
class Write:
    """The change from `base` to `head`."""

    id: str
    """What a person calls it: its run's id, or Hermes's."""
    run: str
    summary: str
    time: datetime
    base: str
    head: str
    branch: str | None = None
    file: str | None = None
    """Hermes's pending file."""
    fault: str = ""
    """Why that file cannot be carried out."""


class _Pending(Value):
    summary: str | None = None
    created_at: float = Field(0, ge=0, le=1e11)
    action: str | None = None
    payload: dict[str, Any]


def staged_writes(repository: Repository, ledger: Ledger) -> list[Write]:
    """Oldest first. A branch contains all of its write, so one that is pushed alone can be approved elsewhere."""
    found = []
    for branch, head in repository.branches(BRANCH_PREFIX).items():
        run = branch.removeprefix(BRANCH_PREFIX)
        if _RUN_ID.fullmatch(run) and not is_settled(ledger, run) and (base := repository.find(f"{head}^")):
            record, summary = ledger.find(run), repository.messages(head, 1)[0].partition("\n")[0]
            found.append(
                Write(run, run, summary, record.time if record else repository.time_of(head), base, head, branch)
            )
    return sorted(found, key=lambda write: write.time)


def waiting_writes(repository: Repository, ledger: Ledger, tip: str) -> list[Write]:
    """Hermes's files count whether or not they have been committed."""
    tree: Tree = repository.tree(tip) if repository.is_bare else FolderTree(repository.work_tree)
    places = (match for path in sorted(tree.paths) if (match := _PENDING.fullmatch(path)))
    files = [
        _from_file(repository, tree, tip, place) for place in places if not is_put_away(posixpath.dirname(place[0]))
    ]
    writes = staged_writes(repository, ledger) + [write for write in files if not is_settled(ledger, write.run)]
    return sorted(writes, key=lambda write: write.time)


def is_settled(ledger: Ledger, run: str) -> bool:
    return any(ledger.event(run, kind) for kind in ("merged", "declined"))


def _from_file(repository: Repository, tree: Tree, tip: str, place: re.Match[str]) -> Write:
    path, home = place[0], place["home"] or ""
    subsystem: Literal["skills", "memory"] = "skills" if place["subsystem"] == "skills" else "memory"
    write = Write(place["id"], new_run_id(path), "", datetime.fromtimestamp(0, UTC), tip, tip, file=path)
    try:
        pending = _Pending.model_validate(parse_json(read_text(tree, path)))
        operations = read_operations(subsystem, {"action": pending.action} | pending.payload)
        time = datetime.fromtimestamp(pending.created_at, UTC)
        write = replace(write, summary=pending.summary or describe(operations), time=time)
        base, head = _carried_out(repository, list(_bases(repository, tip, path, time)), operations, home)
    except ValidationError as error:
        return replace(write, fault=f"{code(path)} is not a pending write: {describe_invalid(error)}.")
    except InputError as error:
        return replace(write, fault=f"{code(path)}: {error.message}")
    return replace(write, base=base, head=head)


def _bases(repository: Repository, tip: str, path: str, time: datetime) -> Iterator[str]:
    """The file does not say what text it was written against. The older the guess, the fewer edits it can undo."""
    added = repository.last_commit(tip, [path]) if path in repository.tree(tip).paths else tip
    yield from dict.fromkeys(filter(None, (repository.commit_before(added, time), added, tip)))


def _carried_out(repository: Repository, bases: list[str], operations: list[Operation], home: str) -> tuple[str, str]:
    for base in bases[:-1]:
        try:
            if (head := apply(repository, base, operations, repository.time_of(base), home)) != base:
                return base, head
        except InputError:
            continue
    return bases[-1], apply(repository, bases[-1], operations, repository.time_of(bases[-1]), home)
