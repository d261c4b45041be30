"""The program that reads one file from standard input, and prints a `Reading` of it."""

import contextlib
import io
import pkgutil
import resource
import sys
import zipfile
from collections.abc import Iterable

from budwood.harnesses.documents.viewing import READ_CHARACTERS, Reading

_MEMORY_BYTES = 400_000_000
_CPU_SECONDS = 20
_MOST_EXPANDED_BYTES = 100_000_000
_MOST_PARTS = 5000
_PACKAGE = "budwood.harnesses.documents"
_READERS = {"workbook": "workbook", "document": "word", "slide deck": "slides", "PDF": "pdf", "image": "picture"}
"""Only the one that is needed is imported."""


def main(format_name: str) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    sys.stdout.buffer.write(read(format_name, sys.stdin.buffer.read()).model_dump_json().encode())


def read(format_name: str, data: bytes) -> Reading:
    reader = pkgutil.resolve_name(f"{_PACKAGE}.{_READERS[format_name]}:read")
    try:
        if _is_a_bomb(data):
            return Reading(text=f"[Not shown: it is a zip bomb, or expands to over {_MOST_EXPANDED_BYTES:,} bytes.]")
        found = reader(io.BytesIO(data))
        return found if isinstance(found, Reading) else _start_of(found)
    except (MemoryError, RecursionError):
        return Reading(text="[Not shown: its reader ran out of memory.]")
    except Exception as error:  # A damaged file can raise anything in the library that reads it.
        cause = _printable(f"{type(error).__name__}: {error}")[:200]
        return Reading(text=f"[The file is broken: it is no {format_name} that can be opened ({cause}).]")


def _is_a_bomb(data: bytes) -> bool:
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        return len(parts) > _MOST_PARTS or sum(part.file_size for part in parts) > _MOST_EXPANDED_BYTES
    return False


def _start_of(lines: Iterable[str]) -> Reading:
    kept, room = [], READ_CHARACTERS
    for line in lines:
        kept.append(line[:room])
        room -= len(line) + 1
        if room <= 0:
            break
    return Reading(text=_printable("\n".join(kept)))


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
