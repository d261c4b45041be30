"""Which tool description, tool code or prompt section is behind what went wrong in a session."""

import ast
import contextlib
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from budwood.analysis.causes import SETUP_CAUSES
from budwood.analysis.review import Review, Trouble
from budwood.base.errors import InputError
from budwood.base.words import terms_of
from budwood.catalog.entry import Entry
from budwood.catalog.parts import joined
from budwood.kinds.prompt.sections import sections_of
from budwood.kinds.python_source import Function, parse
from budwood.kinds.tool.listing import tools_in
from budwood.traces.session import Call, Session, Turn

_EXCEPTION = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b")
_CALLERS_ERRORS = {*SETUP_CAUSES, "wrong_arguments", "wrong_path"}
_LEAST_MESSAGE_CHARACTERS = 8
_LEAST_SHARED_TERMS = 2
_SECTION_CHARACTERS = 20_000


@dataclass(frozen=True)
class Charge:
    entry: Entry
    trouble: Trouble
    expected_tool: str = ""


@dataclass(frozen=True)
class _File:
    entry: Entry
    names: frozenset[str]
    refusals: tuple[str, ...]
    """The messages of the errors that it raises on purpose."""


class Blame:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._tools = {entry.artifact.name: entry for entry in entries if entry.artifact.kind == "tool"}
        self._files = [_read_file(entry) for entry in entries if entry.artifact.kind == "code"]
        self._sections = [(entry, _terms(entry)) for entry in entries if entry.artifact.kind == "prompt"]

    def charges(self, session: Session, review: Review) -> list[Charge]:
        choices = list(self._wrong_choices(session, review)) if self._tools else []
        explained = [charge.trouble.step for charge in choices]
        crashes = (Charge(entry, each) for each in review.failures if (entry := self._crashed(each)))
        unowned = (each for each in review.corrections if not each.skill and each.step not in explained)
        return [*choices, *crashes, *(Charge(entry, each) for each in unowned if (entry := self._section(each)))]

    def _wrong_choices(self, session: Session, review: Review) -> Iterator[Charge]:
        """The first tool called was turned down or corrected, and the next of its list worked and was let stand."""
        troubles = {id(each.step): each for each in (*review.failures, *review.corrections)}
        for request, steps in _exchanges(session, troubles):
            calls = [(at, step, entry) for at, step in enumerate(steps) if (entry := self._tool(step))]
            if not calls:
                continue
            start, first, wrong = calls[0]
            end, second, right = next((call for call in calls if call[2] is not wrong), calls[0])
            between = (troubles[id(step)] for step in steps[start:end] if id(step) in troubles)
            sign = next((t for t in between if isinstance(t.step, Turn) or t.cause == "wrong_arguments"), None)
            assert isinstance(first, Call) and isinstance(second, Call)
            if first.status == "rejected":
                sign = sign or Trouble(first, "redirected", "", request)
            stood = second.status == "ok" and not any(isinstance(step, Turn) for step in steps[end:])
            if sign and stood and wrong is not right and wrong.artifact.family == right.artifact.family:
                yield Charge(joined([wrong, right]), Trouble(sign.step, "redirected", "", request), right.artifact.name)

    def _tool(self, step: Call | Turn) -> Entry | None:
        return self._tools.get(step.tool) or self._tools.get(_bare(step.tool)) if isinstance(step, Call) else None

    def _crashed(self, trouble: Trouble) -> Entry | None:
        """An error that the code raises on purpose is a check at work, and not a bug."""
        call = trouble.step
        assert isinstance(call, Call)
        if trouble.cause in _CALLERS_ERRORS or not _EXCEPTION.search(call.result):
            return None
        suspects = [
            file
            for file in self._files
            if _bare(call.tool) in file.names
            or (f"/{posixpath.basename(file.entry.artifact.path)}" in call.arguments and "Traceback" in call.result)
        ]
        is_a_bug = len(suspects) == 1 and not any(message in call.error for message in suspects[0].refusals)
        return suspects[0].entry if is_a_bug else None

    def _section(self, trouble: Trouble) -> Entry | None:
        """Give the section whose words a correction shares most, if one stands out."""
        assert isinstance(trouble.step, Turn)
        said = set(terms_of(trouble.step.text))
        shared = [len(said & terms) for _, terms in self._sections]
        most = max(shared, default=0)
        stands_out = most >= _LEAST_SHARED_TERMS and shared.count(most) == 1
        return self._sections[shared.index(most)][0] if stands_out else None


def _exchanges(session: Session, troubles: dict[int, Trouble]) -> list[tuple[str, list[Call | Turn]]]:
    """Give each request with the calls and corrections that followed it."""
    exchanges: list[tuple[str, list[Call | Turn]]] = []
    for step in session.steps:
        if isinstance(step, Turn) and step.role == "user" and id(step) not in troubles:
            exchanges.append((step.text, []))
        elif exchanges and (isinstance(step, Call) or (isinstance(step, Turn) and step.role == "user")):
            exchanges[-1][1].append(step)
    return exchanges


def _bare(tool: str) -> str:
    """Agents put a server's name before those of its tools."""
    return tool.rpartition("__")[2]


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


def _terms(entry: Entry) -> set[str]:
    section = sections_of(entry.usable_version())[entry.artifact.name]
    return set(terms_of(f"{section.titles[0]} {section.spot.value}", _SECTION_CHARACTERS))
