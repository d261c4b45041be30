"""What one check finds."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from budwood.base.errors import BudwoodError
from budwood.base.values import Value


class Diagnosis(Value):
    """The fields are public."""

    check: str
    status: Literal["ok", "warning", "failed", "skipped"]
    message: str
    remedy: str = ""


def guarded(check: str, examine: Callable[[], Iterable[Diagnosis]]) -> Iterator[Diagnosis]:
    """Turn an error into a failed check, so that the others still run."""
    try:
        yield from examine()
    except BudwoodError as error:
        yield Diagnosis(check=check, status="failed", message=error.message, remedy=error.hint)
