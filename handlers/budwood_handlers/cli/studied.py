"""What the home folder keeps of one repository's traces, so that none is paid for twice."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from budwood.analysis.findings import KnownSkill
from budwood.analysis.readings import UNREFINED, Refinement, SessionReading
from budwood.base.values import Value, digest
from budwood.config.operator import Operator, read_environment
from budwood.features.reading.run import Read, Reader
from budwood.pipeline.context import RunContext
from budwood.traces.session import Session
from budwood_handlers.cli.terminal import open_environment


class _Memory(Value):
    """It holds no text of a trace."""

    format: int = 1
    studied: str = ""
    refinement: Refinement = UNREFINED


class _Kept(Value):
    format: int = 1
    session: str
    sources: tuple[str, ...]
    """The files and folders among which its trace was found."""
    expires: float
    reading: SessionReading


class Studied:
    """A reading holds text, so only its owner can open it, and it goes when it expires or its trace is found gone."""

    def __init__(self, folder: Path, sources: Sequence[Path], days: int | None = None) -> None:
        """`days` is the repository's wish for how long traces are kept."""
        operator, name = read_environment(Operator), digest(str(folder.resolve()))[:16]
        self._folder, self._sources = folder, tuple(str(path.expanduser().resolve()) for path in sources)
        self._memory_file, self._readings = operator.home / "dojo" / f"{name}.json", operator.home / "readings" / name
        self._seconds = min(operator.trace_days, days or operator.trace_days) * 86_400

    def memory(self) -> _Memory:
        try:
            return _Memory.model_validate_json(self._memory_file.read_bytes())
        except (OSError, ValueError):
            return _Memory()

    def remember(self, **facts: object) -> None:
        _write(self._memory_file, self.memory().model_copy(update=facts))

    def refinement(self) -> Refinement:
        readings = {kept.session: kept.reading for kept in self._kept().values()}
        return self.memory().refinement.model_copy(update={"readings": readings})

    def keep(self, refinement: Refinement) -> None:
        """A trace that came from no file could never be found gone, so its reading is not kept."""
        if not self._sources:
            return
        self.remember(refinement=refinement)
        before = {kept.session: kept for kept in self._kept().values()}
        for session, reading in refinement.readings.items():
            kept = before.get(session)
            if kept and kept.reading == reading:
                continue
            if kept is None or kept.reading.steps != reading.steps:
                kept = _Kept(
                    session=session, sources=self._sources, expires=time.time() + self._seconds, reading=reading
                )
            _write(self._readings / f"{digest(session)[:20]}.json", kept.model_copy(update={"reading": reading}))

    def forget_deleted(self, sessions: Iterable[Session]) -> None:
        """Delete the readings of the sessions that are no longer where they were found. Give all that are there."""
        looked_for = {path: kept for path, kept in self._kept().items() if set(kept.sources) <= set(self._sources)}
        present = {session.id for session in sessions} if looked_for else set()
        for path, kept in looked_for.items():
            if kept.session not in present:
                path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def open_context(self) -> Iterator[RunContext]:
        with open_environment(self._folder) as environment, RunContext(environment, "HEAD") as run_context:
            yield run_context

    def read(
        self, sessions: Callable[[], Iterable[Session]], skills: Sequence[KnownSkill], logins: Sequence[str]
    ) -> Read:
        return Reader(self.open_context, self.keep, logins).read(sessions, skills, self.refinement())

    def _kept(self) -> dict[Path, _Kept]:
        """Give this repository's readings, and delete any repository's that are past keeping."""
        found = {}
        for path in sorted(self._readings.parent.glob("*/*.json")):
            with contextlib.suppress(OSError, ValueError):
                kept = _Kept.model_validate_json(path.read_bytes())
                if kept.expires < time.time() or not any(Path(source).exists() for source in kept.sources):
                    path.unlink()
                elif path.parent == self._readings:
                    found[path] = kept
        return found


def _write(path: Path, value: Value) -> None:
    """A temporary file is made for its owner alone, and moving it leaves no half-written file behind."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(value.model_dump_json().encode())
    Path(file.name).replace(path)
