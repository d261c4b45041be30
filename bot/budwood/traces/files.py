"""One file's sessions, whatever its format, plain, gzip or Zstandard."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from budwood.base.errors import InputError
from budwood.traces.database import MAGIC, snapshot
from budwood.traces.formats import DATABASE_FORMATS, JSON_FORMATS, NAMES
from budwood.traces.limits import MIB, Limits, UnknownFormatError, UnreadableError, too_large
from budwood.traces.records import Record, Skipped, read_records
from budwood.traces.session import Session

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

KNOWN = f"The known formats are {', '.join(NAMES)}: SQLite or UTF-8 JSON, plain, gzip or Zstandard."

_GZIP = b"\x1f\x8b"
# Zstandard opens with a frame of data or, from its parallel tool, with one to skip.
_PACKED = (_GZIP, b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
# Transcripts can open with bookkeeping that belongs to no format.
_OPENING_RECORDS = 1_000
_BUFFER_BYTES = 256 * 1024


@dataclass
class TraceFile:
    """A path, or bytes that never touch the disk. `format` is set once the content has been recognised."""

    source: Path | bytes
    name: str
    limits: Limits
    skipped: Skipped = field(default_factory=Skipped)
    format: str = ""

    def sessions(self) -> Iterator[Session]:
        self.skipped = Skipped()
        try:
            with (
                io.BytesIO(self.source)
                if isinstance(self.source, bytes)
                else self.source.open("rb", _BUFFER_BYTES) as file
            ):
                yield from self._unpacked(file)
        except InputError as error:
            hint = KNOWN if isinstance(error, UnknownFormatError) else error.hint
            raise type(error)(f"{self.name}: {error.message}", hint) from None
        except OSError as error:
            raise UnreadableError(
                f"{self.name}: {error.strerror}.", hint="Check the path and its permissions."
            ) from None

    def _unpacked(self, file: IO[bytes]) -> Iterator[Session]:
        if self.limits.file_bytes is not None and file.seek(0, io.SEEK_END) > self.limits.file_bytes:
            raise too_large("The file", self.limits.file_bytes)
        if not _starts_with(file, *_PACKED):
            yield from self._read(file, self.source if isinstance(self.source, Path) else None)
        elif isinstance(self.source, bytes):
            with io.BytesIO() as in_memory:
                self._expand(file, in_memory)
                yield from self._read(in_memory, None)
        else:
            with TemporaryDirectory() as folder, Path(folder, "trace").open("w+b") as expanded:
                self._expand(file, expanded)
                yield from self._read(expanded, Path(expanded.name))

    def _expand(self, packed: IO[bytes], expanded: IO[bytes]) -> None:
        """Unpack before parsing anything, so that a bomb costs no more than its inflation up to the limit."""
        is_gzip = _starts_with(packed, _GZIP)
        try:
            with gzip.GzipFile(fileobj=packed, mode="rb") if is_gzip else zstd.ZstdFile(packed) as stream:
                while chunk := stream.read1(MIB):
                    if expanded.tell() + len(chunk) > self.limits.expanded_bytes:
                        raise too_large("The expanded file", self.limits.expanded_bytes)
                    expanded.write(chunk)
        except EOFError:
            self.skipped.count += 1
        except (gzip.BadGzipFile, zlib.error, zstd.ZstdError):
            kind = "gzip" if is_gzip else "Zstandard"
            raise UnreadableError(f"The {kind} data is damaged.", hint="Compress the file again.") from None
        expanded.flush()

    def _read(self, file: IO[bytes], path: Path | None) -> Iterator[Session]:
        if _starts_with(file, MAGIC):
            yield from self._read_database(path or file.read())
            return
        file.seek(0)
        records = read_records(file, self.limits, self.skipped)
        opening: list[Record] = []
        for record in islice(records, _OPENING_RECORDS):
            opening.append(record)
            if found := next((each for each in JSON_FORMATS if each.recognises(record)), None):
                self.format = found.NAME
                yield from found.read(chain(opening, records), self.skipped)
                return
        cause = "" if opening else ": it contains no valid JSON object" if self.skipped.count else ": it is empty"
        raise UnknownFormatError(f"This is not a trace in a known format{cause}.")

    def _read_database(self, source: Path | bytes) -> Iterator[Session]:
        with snapshot(source, self.limits, live=source == self.source) as database:
            found = next((each for each in DATABASE_FORMATS if each.recognises_database(database)), None)
            if found is None:
                raise UnknownFormatError("The database has no Hermes or OpenCode tables.")
            self.format = found.NAME
            yield from found.read_database(database, self.limits, self.skipped)


def _starts_with(file: IO[bytes], *magic: bytes) -> bool:
    file.seek(0)
    head = file.read(len(MAGIC))
    file.seek(0)
    return head.startswith(magic)
