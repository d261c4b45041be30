"""Traces from a folder or an artifact. They are read anew in each run, and a branch remembers which were seen."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from budwood.analysis.readings import UNREFINED, Refinement, SessionReading
from budwood.base.errors import BudwoodError, InputError
from budwood.base.markdown import code
from budwood.base.values import Value, digest
from budwood.features.dojo.schedule import last_day
from budwood.traces.reading import Reading, read_paths
from budwood.traces.session import Session
from budwood_handlers.flows.daily import Round, Watch
from budwood_handlers.flows.studying import last_arrival
from budwood_handlers.flows.traces import pushed_files, read_pushed
from budwood_handlers.jobs.tasks import Context, Task
from budwood_handlers.store import dojo, readings, traces

BRANCH = "budwood/studied"
_FILE = "studied.json"


class _Seen(Value):
    length: int
    arrived: float


class _Memory(Value):
    """It holds no text of a trace."""

    format: int = 1
    sessions: dict[str, _Seen] = {}
    watched: float = 0
    studied: float = 0
    refinement: Refinement = UNREFINED
    wordless: dict[str, SessionReading] = {}
    """The readings that found no episode. The others have text, so their sessions are read again."""


class LoadTraces(Task):
    kind = "load-traces"

    path: Path | None
    may_watch: bool
    is_daily: bool
    summary: Path
    """The job summary, which gets a line for whatever could not be read."""

    def perform(self, context: Context) -> None:
        try:
            settings = context.settings
        except InputError:
            return  # The event's own handler says what is wrong with them.
        memory, database = _recall(context), context.database
        seen = dict(memory.sessions)
        sources = [self._read(code(path), partial(read_pushed, context, path)) for path in pushed_files(context)]
        sources += [self._read("the `traces` input", partial(read_paths, [self.path]))] if self.path else []
        lifetime = timedelta(days=min(context.operator.trace_days, settings.traces.days or context.operator.trace_days))
        given = _dated(itertools.chain(*sources), seen, lifetime)
        traces.add(database, self.repo.id, given, max_stored_bytes=context.operator.trace_storage_bytes)
        if not traces.listed(database, self.repo.id):
            return
        if seen != memory.sessions:
            _write(context, memory.model_copy(update={"sessions": seen}))
        traces.set_last_change(database, self.repo.id, max(each.arrived for each in seen.values()))
        zone = settings.dojo.timezone
        dojo.enrol(database, self.repo.id, zone, last_day(datetime.now(UTC), zone))
        marks = memory.model_dump(include={"watched", "studied"})
        dojo.update(database, self.repo.id, refinement=memory.refinement.model_dump_json(), **marks)
        readings.keep(database, self.repo.id, memory.wordless)
        latest = last_arrival(context)
        if self.is_daily and latest > memory.studied:
            context.jobs.enqueue(Round(repo=self.repo), latest)
        elif self.may_watch and latest > max(memory.watched, memory.studied):
            context.jobs.enqueue(Watch(repo=self.repo), latest)

    def fail(self, context: Context, error: BudwoodError) -> None:
        self._note(f"**No traces were read.** {error.message}")

    def _read(self, name: str, read: Callable[[], Reading]) -> Iterator[Session]:
        """One source that cannot be read does not cost the others."""
        try:
            reading = read()
            yield from reading
            if reading.unread:
                self._note(f"**Read only part of {name}.** {reading.unread}")
        except InputError as error:
            self._note(f"**Skipped {name}:** {code(error.message, 400)}")

    def _note(self, line: str) -> None:
        with self.summary.open("a", encoding="utf-8") as file:
            print(line, end="\n\n", file=file)


class RememberTraces(Task):
    """Last of all, keep how far this run's jobs got."""

    kind = "remember-traces"

    def perform(self, context: Context) -> None:
        if standing := dojo.find(context.database, self.repo.id):
            marks = standing.model_dump(include={"watched", "studied"})
            refinement = dojo.refinement(context.database, self.repo.id)
            memory = _recall(context)
            read = readings.stored(context.database, self.repo.id)
            wordless = {session: reading for session, reading in read.items() if not reading.episodes}
            has_read_more = refinement != memory.refinement or any(
                reading != memory.wordless.get(session) for session, reading in wordless.items()
            )
            if has_read_more or any(mark > getattr(memory, name) for name, mark in marks.items()):
                _write(context, memory.model_copy(update={**marks, "refinement": refinement, "wordless": wordless}))


def _dated(sessions: Iterable[Session], seen: dict[str, _Seen], lifetime: timedelta) -> Iterator[Session]:
    """Note in `seen` each session that is new or has grown, and leave out those that the App would have let expire.

    One with no date takes that of its arrival.
    """
    now = time.time()
    for session in sessions:
        key = digest(session.id)[:16]
        if key not in seen or session.length > seen[key].length:
            seen[key] = _Seen(length=session.length, arrived=now)
        if now - seen[key].arrived < lifetime.total_seconds():
            yield replace(session, started_at=session.started_at or session.ended_at or seen[key].arrived)


def _recall(context: Context) -> _Memory:
    tip = context.repository.find(f"refs/heads/{BRANCH}")
    return _Memory.model_validate_json(context.repository.tree(tip).read(_FILE)) if tip else _Memory()


def _write(context: Context, memory: _Memory) -> None:
    """If another run has just written, its word stands. At worst, some sessions are studied twice."""
    repository, files = context.repository, {_FILE: memory.model_dump_json().encode()}
    tip = repository.find(f"refs/heads/{BRANCH}")
    repository.move_branch(BRANCH, repository.commit(tip, files, "Note which traces were seen", datetime.now(UTC)), tip)
