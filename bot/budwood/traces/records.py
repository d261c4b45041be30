"""JSON records from a file of lines or one document. A bad record is skipped and counted."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from pydantic_core import from_json

from budwood.traces.limits import MIB, NESTING, VALUES_PER_RECORD, Limits, UnreadableError, too_large

Record = dict[str, Any]

# What reading a record of the wrong shape raises.
MALFORMED = (AttributeError, LookupError, TypeError, ValueError)

# JavaScript agents cut long text by UTF-16 unit, which can leave half of an emoji.
_HALF_PAIR = re.compile(rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


@dataclass
class Skipped:
    """Counts bad records. As a context, it skips the record that is being read if its shape is wrong."""

    count: int = 0

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        malformed = isinstance(error, MALFORMED)
        self.count += malformed
        return malformed


def parse_record(data: bytes) -> Any:
    """Parse JSON. Raises ValueError if it is not JSON, and an InputError if it is past a limit."""
    if len(data) > VALUES_PER_RECORD and data.count(b",") + data.count(b"[") + data.count(b"{") > VALUES_PER_RECORD:
        raise too_large("A record", VALUES_PER_RECORD, "values")
    try:
        return from_json(data)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise UnreadableError(
                f"A record is nested more than {NESTING} levels deep.", hint="Remove that record."
            ) from None
        fixed = _HALF_PAIR.sub(lambda found: found[1] or rb"\ufffd", data)
        if fixed == data:
            raise
    return parse_record(fixed)


def decoded(value: Any) -> Any:
    """Give a list or an object that may have been stored as JSON text, once or twice over."""
    if value and isinstance(value, str):
        value = from_json(value)
        if isinstance(value, str):
            return from_json(value)
    return value


def read_records(file: IO[bytes], limits: Limits, skipped: Skipped) -> Iterator[Record]:
    """Yield each JSON object in a seekable file. A list stands for its items."""
    for value in _values(file, limits, skipped):
        for item in value if isinstance(value, list) else (value,):
            if isinstance(item, dict):
                yield item
            else:
                skipped.count += 1


def _values(file: IO[bytes], limits: Limits, skipped: Skipped) -> Iterator[Any]:
    first = True
    for line in _lines(file, limits):
        try:
            yield parse_record(line)
        except ValueError:
            if first and (document := _document(file, limits, indented=line.strip() in (b"{", b"["))) is not None:
                yield document
                return
            skipped.count += 1
        first = False


def _lines(file: IO[bytes], limits: Limits) -> Iterator[bytes]:
    # Counting first refuses a file of tiny lines before any is parsed.
    if limits.records is not None:
        if sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(MIB), b"")) > limits.records:
            raise too_large("The file", limits.records, "lines")
        file.seek(0)
    count = 0
    while line := file.readline(limits.record_bytes + 1):
        count += 1
        if len(line) > limits.record_bytes:
            raise too_large(f"Line {count:,}", limits.record_bytes)
        if not line.isspace():
            yield line.removeprefix(BOM_UTF8)


def _document(file: IO[bytes], limits: Limits, indented: bool) -> Any:
    """Read the whole file as one value. If it may be lines with a bad first one, return None and keep the place."""
    place = file.tell()
    file.seek(0)
    data = file.read(limits.record_bytes + 1)
    file.seek(place)
    if len(data) > limits.record_bytes:
        if indented:
            raise too_large("The JSON document", limits.record_bytes)
        return None
    try:
        return parse_record(data.removeprefix(BOM_UTF8))
    except ValueError as error:
        if indented and not re.search(rb'^\{"', data, re.MULTILINE):
            raise UnreadableError(
                f"The JSON document is not valid: {error}.", hint="Export it again, as UTF-8."
            ) from None
        return None
