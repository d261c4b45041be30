"""Telling from a session that a tool's code crashed."""

import ast
import contextlib
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from budwood.analysis.blame import Blame, Charge, bare_name
from budwood.analysis.causes import SETUP_CAUSES
from budwood.analysis.review import Review, Trouble
from budwood.base.errors import InputError
from budwood.catalog.entry import Entry
from budwood.kinds.code.reproducing import EXCEPTION
from budwood.kinds.python_source import Function, parse
from budwood.kinds.tool.listing import tools_in
from budwood.traces.session import Call, Session

_CALLERS_ERRORS = {*SETUP_CAUSES, "wrong_arguments", "wrong_path"}
_LEAST_MESSAGE_CHARACTERS = 8


@dataclass(frozen=True)
class _File:
    entry: Entry
    names: frozenset[str]
    refusals: tuple[str, ...]
    """The messages of the errors that it raises on purpose."""


class CodeBlame(Blame):
    weakness = "code"
    action = "patch"

    @cached_property
    def _files(self) -> list[_File]:
        return [_read_file(entry) for entry in self.entries]

    def charges(self, session: Session, review: Review, earlier: Sequence[Charge]) -> Iterator[Charge]:
        return (Charge(entry, each) for each in review.failures if (entry := self._crashed(each)))

    def _crashed(self, trouble: Trouble) -> Entry | None:
        """An error that the code raises on purpose is a check at work, and not a bug."""
        call = trouble.step
        assert isinstance(call, Call)
        if trouble.cause in _CALLERS_ERRORS or not EXCEPTION.search(call.result):
            return None
        suspects = [
            file
            for file in self._files
            if bare_name(call.tool) in file.names
            or (f"/{posixpath.basename(file.entry.artifact.path)}" in call.arguments and "Traceback" in call.result)
        ]
        is_a_bug = len(suspects) == 1 and not any(message in call.error for message in suspects[0].refusals)
        return suspects[0].entry if is_a_bug else None


def _read_file(entry: Entry) -> _File:
    text, names, refusals = entry.usable_version().text, set[str](), []
    with contextlib.suppress(InputError):
        module = parse(text)
        is_a_script = "scripts/" in entry.artifact.path
        functions = [] if is_a_script else [node.name for node in module.body if isinstance(node, Function)]
        names = {*functions, *tools_in(entry.artifact.path, text)}
        raised = (part for node in ast.walk(module) if isinstance(node, ast.Raise) for part in ast.walk(node))
        refusals = [
            part.value.strip() for part in raised if isinstance(part, ast.Constant) and isinstance(part.value, str)
        ]
    return _File(entry, frozenset(names), tuple(each for each in refusals if len(each) >= _LEAST_MESSAGE_CHARACTERS))
