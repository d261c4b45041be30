"""How much of a trace file is read, and the errors that refuse one."""

from dataclasses import dataclass

from budwood.base.errors import InputError

MIB = 1024 * 1024
# The JSON parser's own bound, which it enforces before building anything deeper.
NESTING = 200
# Parsed values take many times the room of their text, so bytes alone do not bound memory.
VALUES_PER_RECORD = 2_000_000
# What is new in one upload, in the normal form. Redacting it takes about a minute, and the sender waits.
NEW_BYTES = 16 * MIB


class TooLargeError(InputError):
    """The input is past a size limit. Over HTTP this is 413."""


class UnreadableError(InputError):
    """The input is damaged, nested too deeply or not a trace. Over HTTP this is 400."""


class UnknownFormatError(UnreadableError):
    """The input is in none of the known formats."""


@dataclass(frozen=True)
class Limits:
    """Bounds on one file. A record is a line, a whole JSON document or a database row. None means no bound."""

    file_bytes: int | None = 32 * MIB
    expanded_bytes: int = 256 * MIB
    record_bytes: int = 32 * MIB
    records: int | None = 1_000_000


UPLOAD = Limits()
LOCAL = Limits(file_bytes=None, records=None)


def too_large(what: str, limit: int, unit: str = "bytes") -> TooLargeError:
    return TooLargeError(f"{what} is over the limit of {limit:,} {unit}.", hint="Split it into smaller files.")
