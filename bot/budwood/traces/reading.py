"""The ways in: paths, bytes and pasted text. Each gives every session once, at its longest."""

import os
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from markdown_it import MarkdownIt

from budwood.base.errors import InputError
from budwood.traces.files import KNOWN, TraceFile
from budwood.traces.limits import LOCAL, UPLOAD, Limits, UnknownFormatError, UnreadableError
from budwood.traces.session import Call, Session, Turn, session_id

_DATABASES = (".db", ".sqlite", ".sqlite3")
SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz", *_DATABASES)


class Reading:
    """A stream of sessions. Errors are raised, and the counts are filled in, as it is iterated.

    `formats` counts files by format. `skipped_records` counts bad records. `ignored` says why files that were
    found, rather than named, could not be read. If a trace is `required`, finding none is an error.
    """

    def __init__(self, named: list[TraceFile], found: list[TraceFile], required: bool = False) -> None:
        self._required = required
        self._files = [(file, True) for file in named] + [(file, False) for file in found]
        self.formats: Counter[str] = Counter()
        self.skipped_records = 0
        self.ignored: list[str] = []

    def __iter__(self) -> Iterator[Session]:
        self.formats, self.skipped_records, self.ignored = Counter(), 0, []
        # Holding sessions back until their last copy is seen would take unbounded memory, so files are read twice.
        # A database holds a session once: the first can go unsurveyed, as it is read before anything else.
        files = sorted(self._files, key=lambda entry: not entry[0].name.lower().endswith(_DATABASES))
        first_is_database = bool(files) and files[0][0].name.lower().endswith(_DATABASES)
        copies = _Copies()
        for file, named in files[1:] if first_is_database else files:
            with suppress(*(() if named else (InputError,))):
                for session in file.sessions():
                    copies.survey(session)
        for file, named in files:
            try:
                yield from filter(copies.is_the_one, file.sessions())
            except InputError as error:
                if named:
                    raise
                self.ignored.append(error.message)
            else:
                self.formats[file.format] += 1
                self.skipped_records += file.skipped.count
        if self._required and not self.formats:
            raise UnknownFormatError(" ".join(["No trace was found.", *self.ignored[:1]]), hint=KNOWN)


class _Copies:
    """Chooses the longest copy of each session."""

    def __init__(self) -> None:
        self._longest: dict[str, int] = {}
        self._branches: dict[str, list[array[int]]] = {}

    def survey(self, session: Session) -> None:
        key = self._key(session)
        self._longest[key] = max(self._longest.get(key, 0), session.length)

    def is_the_one(self, session: Session) -> bool:
        session.id = self._key(session)
        longest = self._longest.get(session.id)
        if longest is None:
            return True
        if not 0 <= longest <= session.length:
            return False
        self._longest[session.id] = -1
        return True

    def _key(self, session: Session) -> str:
        """Two sessions named by the same opening are copies only if one continues the other."""
        if session.source_id or not session.id.startswith("chat:"):
            return session.id
        steps = array("q", (hash(_said(step)) for step in session.steps))
        branches = self._branches.setdefault(session.id, [])
        alike = (n for n, branch in enumerate(branches) if all(map(int.__eq__, branch, steps)))
        number = next(alike, len(branches))
        branches[number : number + 1] = [max(steps, *branches[number : number + 1], array("q"), key=len)]
        return session_id("chat", f"{session.id}#{number}") if number else session.id


def _said(step: object) -> object:
    return step.text if isinstance(step, Turn) else (step.tool, step.arguments) if isinstance(step, Call) else ""


def read_paths(paths: Iterable[Path], limits: Limits = LOCAL) -> Reading:
    """Read files and folders. In a folder, links are not followed and files that are not traces are passed over."""
    named: list[TraceFile] = []
    found: list[TraceFile] = []
    for path in paths:
        if path.is_dir():
            found += [TraceFile(each, str(each), limits) for each in _files_in(path)]
        elif path.is_file():
            named.append(TraceFile(path, str(path), limits))
        else:
            raise UnreadableError(f"{path}: no such file or folder.", hint="Name a trace file or a folder of them.")
    return Reading(named, found, required=True)


def read_bytes(data: bytes, name: str = "The upload", limits: Limits = UPLOAD) -> Reading:
    """Read one untrusted file. `name` is only for messages."""
    return Reading([TraceFile(data, name, limits)], [])


def read_pasted(markdown: str, limits: Limits = UPLOAD) -> Reading:
    """Read the traces in an issue's code blocks, or in its whole text. Text with no trace gives no sessions."""
    blocks = [token.content for token in MarkdownIt().parse(markdown) if token.type in ("fence", "code_block")]
    texts = enumerate(blocks or [markdown], start=1)
    return Reading([], [TraceFile(text.encode(errors="replace"), f"Block {n}", limits) for n, text in texts])


def usual_paths() -> list[Path]:
    """List the places on this machine where Hermes, Claude Code and Codex have left traces."""
    hermes = _home("HERMES_HOME", ".hermes")
    claude = _home("CLAUDE_CONFIG_DIR", ".claude")
    codex = _home("CODEX_HOME", ".codex")
    databases = [hermes / "state.db", *sorted(hermes.glob("profiles/*/state.db"))]
    folders = [claude / "projects", codex / "sessions", codex / "archived_sessions"]
    found = [path for path in databases if path.is_file()] + [path for path in folders if any(_files_in(path))]
    if not found:
        raise InputError("Hermes, Claude Code and Codex have left no traces here.", "Name a trace file or folder.")
    return found


def _home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - {".git", "node_modules", ".venv"})
        for name in sorted(names):
            path = Path(parent, name)
            if name.lower().endswith(SUFFIXES) and path.is_file() and not path.is_symlink():
                yield path
