"""Reading the ledger, and adding to it. Files are only ever added, so writers cannot undo each other."""

import functools
import hashlib
import json
import random
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import ValidationError

from budwood.artifacts.model import Artifact
from budwood.base.errors import InputError, describe_invalid
from budwood.base.markdown import code, listed
from budwood.ledger.files import LATEST_FORMAT, Envelope, files_of, read_run, replies_path, run_path, with_replies
from budwood.ledger.merges import Landings
from budwood.ledger.record import Event, Run
from budwood.repository.git import RemoteError, Repository

BRANCH = "budwood/ledger"
_ATTEMPTS = 30
T = TypeVar("T", Run, Event)


class Ledger:
    """The ledger as it was when this was made, with what was added through it.

    A file that cannot be read stops only what depends on it.
    """

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._inferred: dict[tuple[str, str], Event] = {}
        self._records: dict[str, Run | Event] = {}
        self._inputs: dict[str, str] = {}
        self._faults: dict[str, InputError] = {}
        self._open()

    @functools.cached_property
    def runs(self) -> list[Run]:
        """Those that can be read, oldest first. To report on one, take it `whole`."""
        paths = [path for path in self._paths if path.startswith("runs/") and path.endswith(".json")]
        return sorted(filter(None, (self._read(Run, path) for path in paths)), key=lambda run: run.time)

    @functools.cached_property
    def proposed(self) -> dict[Artifact, list[Run]]:
        """Give each artifact's proposals, newest first."""
        found: dict[Artifact, list[Run]] = {}
        for run in reversed(self.runs):
            if run.branch:
                found.setdefault(run.results[0].artifact, []).append(run)
        return found

    @property
    def unreadable(self) -> str:
        """Name, in a sentence, the files that have been skipped so far."""
        return f"Left out: the ledger's {listed(self._faults, 3)} could not be read." if self._faults else ""

    def whole(self, run: Run) -> Run:
        """Add the prompts and replies that are stored beside a large record."""
        path = replies_path(run.id)
        if path not in self._paths:
            return run
        try:
            return with_replies(run, self._paths[path].read(path))
        except ValueError:
            note = f"Replies: left out, since {code(path)} in the ledger is damaged."
            return run.model_copy(update={"notes": (*run.notes, note)})

    def find(self, run_id: str) -> Run | None:
        run = self._read(Run, run_path(run_id))
        if problem := self._faults.get(run_path(run_id)):
            raise problem
        return self.whole(run) if run else None

    def get(self, run_id: str) -> Run:
        if run := self.find(run_id.strip().lower()):
            return run
        raise InputError(f"There is no run {code(run_id)} in the ledger.", "`budwood history` lists them.")

    def event(self, run_id: str, kind: str) -> Event | None:
        path = _event_path(run_id, kind)
        found = self._read(Event, path) or self._inferred.get((run_id, kind))
        if found is None and path in self._faults and (run := self._read(Run, run_path(run_id))):
            # The file's name still says what became of the proposal.
            return Event.model_validate({"run": run_id, "kind": kind, "time": run.time})
        return found

    def texts_between(self, path: str, changes: Sequence[Event], tip: str) -> list[list[str]]:
        """Give the latest texts that a file had before some changes, between each two of them, and up to `tip`."""
        starts = [None, *(event.commit for event in changes)]
        ends = [*(event.parent or f"{event.commit}^" for event in changes), tip]
        return [self._repository.texts_of(path, *span, most=20) for span in zip(starts, ends, strict=True)]

    def require_event(self, run_id: str, kind: str) -> None:
        """Refuse work that needs the commit of an event whose file is damaged, unless the branch shows it."""
        event = self.event(run_id, kind)
        if (problem := self._faults.get(_event_path(run_id, kind))) and not (event and event.commit):
            raise problem

    def require_past_of(self, artifact: Artifact) -> None:
        """Refuse a search that could reuse held-out cases, since a record that names its artifact cannot be read."""
        names = [json.dumps(name, ensure_ascii=False).encode() for name in (artifact.name, artifact.path)]
        for path, problem in self._faults.items():
            if path.startswith("runs/") and any(name in self._paths[path].read(path) for name in names):
                raise problem

    def follow(self, tip: str) -> "Ledger":
        """Also know of the merges and reverts that people made with git alone, up to a commit."""
        # A revision's branch contains the earlier proposal's commit too, but only the last edit is merged.
        last = {run.branch: run for run in self.runs if run.branch}
        latest = [run for run in reversed(self.runs) if run.branch and last[run.branch] is run]
        proposals = [(run, edit) for run in latest if (edit := run.results[0].edit)]
        landings, claimed = Landings(self._repository, tip, proposals), set()
        for run, edit in proposals:
            is_settled = self.event(run.id, "reverted")
            found = [] if is_settled else list(landings.events(run, edit, self.event(run.id, "merged")))
            # Two searches can find the same edit. Its merge is the later one's, which replaced the other.
            if found and (found[0].commit, edit.id) not in claimed:
                self._inferred |= {(run.id, event.kind): event for event in found}
            if merge := self.event(run.id, "merged"):
                claimed.add((merge.commit, edit.id))
        return self

    def add(self, record: Run | Event) -> None:
        """Store a record, unless it already is."""
        if isinstance(record, Run):
            path, message = run_path(record.id), f"Record {record.id}: {record.action}, {record.verdict}"
            files = files_of(record)
        else:
            path, message = _event_path(record.run, record.kind), f"Record {record.run} as {record.kind}"
            files = {path: record.model_dump_json(indent=1).encode() + b"\n"}
        for attempt in range(_ATTEMPTS):
            if path in self._paths:
                return
            commit = self._repository.commit(self._tip, files, message, datetime.now(UTC))
            if not self._repository.move_branch(BRANCH, commit, self._own_tip):
                time.sleep(random.uniform(0, min(0.05 * attempt, 1)))
            self._open()
        raise RemoteError(
            f"The branch {code(BRANCH)} could not be written.",
            "Check that it is not checked out, and that no branch is named `budwood`.",
        )

    def _open(self) -> None:
        self._own_tip = self._tip = self._repository.refresh(BRANCH)
        # In a person's clone, the App's records arrive on a remote-tracking branch.
        fetched = self._repository.find(f"refs/remotes/origin/{BRANCH}")
        if fetched and (self._tip is None or self._repository.is_ancestor(self._tip, fetched)):
            self._tip = fetched
        trees = [self._repository.tree(tip) for tip in dict.fromkeys([fetched, self._tip]) if tip]
        self._paths = {path: tree for tree in trees for path in tree.paths}
        for cached in ("runs", "proposed"):
            vars(self).pop(cached, None)

    def _read(self, kind: type[T], path: str) -> T | None:
        if path in self._paths and path not in self._records and path not in self._faults:
            try:
                self._records[path] = self._parse(kind, path)
            except InputError as error:
                self._faults[path] = error
            except ValueError as error:
                self._faults[path] = _damaged(path, error)
        record = self._records.get(path)
        return record if isinstance(record, kind) else None

    def _parse(self, kind: type[T], path: str) -> Run | Event:
        data = self._paths[path].read(path)
        envelope = Envelope.model_validate_json(data)
        if envelope.format > LATEST_FORMAT:
            raise InputError(f"{code(path)} in the ledger is from a later release.", "Upgrade budwood.")
        return read_run(data, envelope, self._input) if kind is Run else Event.model_validate_json(data)

    def _input(self, path: str) -> str:
        if path not in self._inputs:
            data = self._paths[path].read(path) if path in self._paths else b""
            if not path.endswith(hashlib.sha256(data).hexdigest()):
                raise _damaged(path, ValueError("it is missing, or has been changed"))
            self._inputs[path] = data.decode()
        return self._inputs[path]


def _event_path(run_id: str, kind: str) -> str:
    return f"events/{run_id}-{kind}.json"


def _damaged(path: str, error: ValueError) -> InputError:
    reason = describe_invalid(error) if isinstance(error, ValidationError) else str(error)
    return InputError(f"{code(path)} on {code(BRANCH)} is damaged: {reason}.", "Restore it from that branch's history.")
