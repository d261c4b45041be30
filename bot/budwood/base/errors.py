"""Errors that a person can act on. Each says what is wrong, where, and what to do."""

from pydantic import ValidationError

from budwood.base.markdown import code


class BudwoodError(Exception):
    """A problem to show as it is, with no traceback."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class InputError(BudwoodError):
    """A file, setting or request cannot be used as it is."""

    def __init__(self, message: str, hint: str = "", line: int | None = None) -> None:
        super().__init__(message, hint)
        self.line = line
        self.detail = message
        """The message without the file that it opens with, for where that is shown apart."""

    def in_file(self, path: str) -> "InputError":
        error = InputError(f"{code(path)}: {self.message}", self.hint, self.line)
        error.detail = self.message
        return error


class BudgetError(BudwoodError):
    """The budget does not cover the work."""


class ProviderError(BudwoodError):
    """The model's provider is dead, refuses us or cannot be set up."""


class SandboxError(BudwoodError):
    """The sandbox did not start, broke a limit or gave an unusable result."""


class SandboxKilledError(SandboxError):
    """Something in it used more memory than it has."""


class DiskError(BudwoodError):
    """The repository's disk takes no more."""


class CancelledError(BudwoodError):
    """A person stopped the run."""


def describe_invalid(error: ValidationError) -> str:
    """Name the first few fields that are wrong. Their values are left out, since one may be a secret."""
    problems = []
    for problem in error.errors()[:3]:
        place = ".".join(str(part) for part in problem["loc"])
        reason = problem["msg"].removeprefix("Value error, ")
        problems.append(f"`{place}`: {reason}" if place else reason)
    return "; ".join(problems).rstrip(".")
