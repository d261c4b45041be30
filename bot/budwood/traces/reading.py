"""The ways in: paths, bytes and pasted text. Each gives every session once, at its longest."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile

from markdown_it import MarkdownIt

from budwood.base.errors import InputError
from budwood.base.markdown import count
from budwood.traces.copies import Copies, without_copied_history
from budwood.traces.files import KNOWN, TraceFile
from budwood.traces.folders import files_in
from budwood.traces.formats import AGENTS
from budwood.traces.limits import LOCAL, UPLOAD, Limits, UnknownFormatError, UnreadableError
from budwood.traces.session import Session
from budwood.traces.spool import Spool

_DATABASES = (".db", ".sqlite", ".sqlite3")
SUFFIXES = (".json", ".jsonl", ".ndjson", ".gz", ".zst", ".zstd", *_DATABASES)


class Reading:
    """A stream of sessions. Errors are raised, and the counts are filled in, as it is iterated.

    `formats` counts files by format. `skipped_records` counts records that could not be read. `ignored` says why
    files that were found, rather than named, were not read, and ends with those that were `unopened`. If a trace is
    `required`, finding none is an error.
    """

    def __init__(
        self, named: list[TraceFile], found: list[TraceFile], required: bool = False, unopened: Iterable[str] = ()
    ) -> None:
        self._required, self._unopened = required, list(unopened)
        self._files = [(file, True) for file in named] + [(file, False) for file in found]
        self.formats: Counter[str] = Counter()
        self.skipped_records = 0
        self.ignored: list[str] = []

    def __iter__(self) -> Iterator[Session]:
        self.formats, self.skipped_records, self.ignored = Counter(), 0, []
        yield from without_copied_history(self._longest())
        self.ignored += self._unopened
        if self._required and not self.formats:
            raise UnknownFormatError(" ".join(["No trace was found.", *self.ignored[:1]]), hint=KNOWN)

    @property
    def unread(self) -> str:
        """Count what was not read, in a sentence for a report. It is empty if everything was."""
        counts = ((len(self.ignored), "file"), (self.skipped_records, "record"))
        parts = [count(number, noun) for number, noun in counts if number]
        return f"Not read: {' and '.join(parts)}." if parts else ""

    def _longest(self) -> Iterator[Session]:
        """Sessions wait in a spool until their last copy has been seen. Bytes that were uploaded stay off the disk."""
        # A database contains a session once, so the first need not wait.
        first = next((each for each in self._files if each[0].name.lower().endswith(_DATABASES)), None)
        copies = Copies()
        is_local = all(isinstance(file.source, Path) for file, _ in self._files)
        with TemporaryFile() if is_local else io.BytesIO() as room:
            spool = Spool(room)
            for session in chain.from_iterable(self._read(*each) for each in self._files if each is not first):
                copies.survey(session)
                spool.add(session)
            yield from filter(copies.is_the_one, chain(self._read(*first) if first else (), spool))

    def _read(self, file: TraceFile, named: bool) -> Iterator[Session]:
        try:
            yield from file.sessions()
        except InputError as error:
            if named:
                raise
            self.ignored.append(error.message)
        else:
            self.formats[file.format] += 1
            self.skipped_records += file.skipped.count


def read_paths(paths: Iterable[Path], limits: Limits = LOCAL) -> Reading:
    """Read files and folders. In a folder, links are not followed and files that are not traces are skipped."""
    named: list[TraceFile] = []
    found: list[TraceFile] = []
    unopened: list[str] = []
    unlisted: list[OSError] = []
    for path in paths:
        if path.is_dir():
            for each in files_in(path, unlisted):
                if _may_be_trace(each):
                    found.append(TraceFile(each, str(each), limits))
                else:
                    why = "It is a link." if each.is_symlink() else "It is not named like a trace, or is not a file."
                    unopened.append(f"{each}: {why}")
        elif path.is_file():
            named.append(TraceFile(path, str(path), limits))
        else:
            raise UnreadableError(f"{path}: no such file or folder.", hint="Name a trace file or a folder of them.")
    closed = [f"{error.filename}: {error.strerror}." for error in unlisted]
    return Reading(named, found, required=True, unopened=closed + unopened)


def read_bytes(data: bytes, name: str = "The upload", limits: Limits = UPLOAD) -> Reading:
    """Read one untrusted file. `name` is only for messages."""
    return Reading([TraceFile(data, name, limits)], [])


def read_pasted(markdown: str, limits: Limits = UPLOAD) -> Reading:
    """Read the traces in an issue's code blocks, or in its whole text. Text with no trace gives no sessions."""
    blocks = [token.content for token in MarkdownIt().parse(markdown) if token.type in ("fence", "code_block")]
    texts = enumerate(blocks or [markdown], start=1)
    return Reading([], [TraceFile(text.encode(errors="replace"), f"Block {n}", limits) for n, text in texts])


def usual_paths() -> list[Path]:
    """List the places on this machine where the known agents have left traces."""
    paths = [path for agent in AGENTS for path in agent.usual_paths()]
    found = [path for path in paths if path.is_file() or any(map(_may_be_trace, files_in(path, [])))]
    if not found:
        raise InputError("The agents that budwood knows have left no traces here.", "Name a trace file or folder.")
    return found


def _may_be_trace(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and path.is_file() and not path.is_symlink()
