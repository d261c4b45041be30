"""Reading, redacting and storing one upload in a process of its own.

That can take a minute of processor time and much memory, which the process that answers GitHub cannot spare. The
upload reaches the child through a pipe, so that it is never on disk.
"""

import os
import subprocess
import sys
import traceback

import sqlalchemy as sa

from budwood.base.errors import InputError
from budwood.base.values import Value
from budwood.traces.limits import NEW_BYTES, TooLargeError
from budwood.traces.reading import read_bytes
from budwood_handlers.store import traces
from budwood_handlers.store.database import open_database

_MOST_SECONDS = 600


class Order(Value):
    database_url: str
    repository_id: int
    max_stored_bytes: int


class Receipt(traces.Added):
    format: str
    skipped_records: int


class Outcome(Value):
    """A receipt, or the HTTP status and message that refuse the upload."""

    receipt: Receipt | None = None
    status: int = 200
    error: str = ""
    fault: str = ""
    """For the log. It quotes nothing from the upload."""


def take_apart(order: Order, data: bytes) -> Outcome:
    command, given = [sys.executable, "-P", "-m", __name__], b"\n".join([order.model_dump_json().encode(), data])
    try:
        child = subprocess.run(command, input=given, capture_output=True, timeout=_MOST_SECONDS, check=True)
    except subprocess.TimeoutExpired:
        return Outcome(status=413, error=f"The upload took more than {_MOST_SECONDS} seconds. Split the file.")
    except subprocess.CalledProcessError as error:
        return _fault(f"The process ended with status {error.returncode}.")
    return Outcome.model_validate_json(child.stdout)


def take(order: Order, data: bytes) -> Outcome:
    database, reading = open_database(order.database_url), read_bytes(data)
    try:
        added = traces.add(database, order.repository_id, reading, NEW_BYTES, order.max_stored_bytes)
    except InputError as error:
        return Outcome(status=413 if isinstance(error, TooLargeError) else 400, error=str(error))
    except sa.exc.SQLAlchemyError as error:
        return Outcome(status=503, error="The database did not take the upload.", fault=type(error).__name__)
    except Exception as error:
        return _fault("".join([*traceback.format_tb(error.__traceback__), type(error).__name__]))
    finally:
        database.dispose()
    (name,) = reading.formats
    return Outcome(receipt=Receipt(**added.model_dump(), format=name, skipped_records=reading.skipped_records))


def _fault(cause: str) -> Outcome:
    return Outcome(status=500, error="budwood met an error of its own. Tell the operator of this App.", fault=cause)


if __name__ == "__main__":
    os.nice(10)
    print(take(Order.model_validate_json(sys.stdin.buffer.readline()), sys.stdin.buffer.read()).model_dump_json())
