"""Only the text of descriptions may change."""

from collections.abc import Callable, Iterator

from budwood.artifacts.changes import changed_files
from budwood.artifacts.model import Version
from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.cases.model import Case
from budwood.gates.finding import Finding, finding_of
from budwood.gates.text import SizeLimits, check_secrets
from budwood.harnesses.rules import Rules
from budwood.kinds.python_source import computed_in
from budwood.kinds.spots import around
from budwood.kinds.tool.listing import as_text, described, read_tools, tools_in, tools_of
from budwood.kinds.tool.model import ITSELF, Declared
from budwood.kinds.tool.moves import (
    MOST_CHARACTERS,
    MOST_FOR_A_PARAMETER,
    SMALL_FIX_CHARACTERS,
    redescribe,
    with_examples,
)
from budwood.models.calls import Tool
from budwood.search.moves import Moves, Offered, Position
from budwood.search.patch import required
from budwood.search.scoreboard import Attempted
from budwood.search.terms import check_spelling


class ToolRules(Rules):
    def check(self, before: Version, after: Version, limits: SizeLimits) -> list[Finding]:
        had, has = tools_of(before), tools_of(after)
        shapes = [{name: tool.shape for name, tool in tools.items()} for tools in (had, has)]
        reshaped = sorted(name for name in had | has if shapes[0].get(name) != shapes[1].get(name))
        problems = [f"Names, types or required lists differ for {listed(reshaped)}."] if reshaped else []
        return [
            finding_of("structure", list(_unreadable(before, after)), "Every file still reads as a list of tools."),
            finding_of("schema", problems, "Names, types and required lists are as they were."),
            _check_size(had, has),
            check_secrets(before, after),
        ]

    def check_edit(self, baseline: Version, files: dict[str, str]) -> str | None:
        if problem := check_spelling(baseline, files):
            return problem
        for path, old, new in changed_files(baseline, baseline.with_files(files)):
            had, has = tools_in(path, old), tools_in(path, new)
            rewritten = _rewritten(had, has)
            if others := sorted({name for name, _ in rewritten} - set(baseline.parts)):
                return f"It changes the description of {listed(others)}."
            if had.keys() != has.keys() or _rest(old, had, rewritten) != _rest(new, has, rewritten):
                return f"It changes more of {code(path)} than descriptions."
            if computed_in(path, old) != computed_in(path, new):
                return f"It changes what an f-string in {code(path)} computes."
        return None

    def loaded(self, version: Version, related: Version | None) -> Version:
        """Its related tools are in the same list."""
        return version

    def as_read(self, version: Version) -> str:
        return f"The request is about: {', '.join(version.parts)}\n\n{as_text(tools_of(version).values())}"

    def choices(self, version: Version) -> dict[str, Tool]:
        return {name: tool.offered() for name, tool in tools_of(version).items()}


class ToolMoves(Moves):
    def concerns(self, version: Version, case: Case) -> bool:
        return case.expected_tool in version.parts

    def can_fix(self, version: Version, failure: Attempted) -> bool:
        return not {failure.case.expected_tool, failure.outcome.chosen}.isdisjoint(version.parts)

    def offer(self, at: Position) -> Offered:
        moves: Offered = {"description": lambda: redescribe(at)}
        examples = None if at.must_reflect or at.target else with_examples(at.parent, at.failures_to_show())
        if examples and at.is_new(examples):
            moves["examples"] = lambda: examples
        return moves

    def reworded(self, at: Position, change: Callable[[str], str]) -> Version:
        name = at.parent.parts[at.turn % len(at.parent.parts)]
        return required(described(at.parent, {(name, ITSELF): change(tools_of(at.parent)[name].description)}))


def _rewritten(had: dict[str, Declared], has: dict[str, Declared]) -> list[tuple[str, str]]:
    return [
        (name, parameter)
        for name, tool in has.items()
        for parameter, text in tool.descriptions.items()
        if name not in had or had[name].descriptions.get(parameter) != text
    ]


def _rest(text: str, tools: dict[str, Declared], places: list[tuple[str, str]]) -> list[str]:
    return around(text, filter(None, (tools[name].locate(parameter) for name, parameter in places)))


def _unreadable(before: Version, after: Version) -> Iterator[str]:
    for path, _, new in changed_files(before, after):
        try:
            if path in after.files:
                read_tools(path, new)
        except InputError as error:
            yield f"{code(path)}: {error.message}"


def _check_size(had: dict[str, Declared], has: dict[str, Declared]) -> Finding:
    sizes, problems = [], []
    for name, parameter in _rewritten(had, has):
        length = len(has[name].descriptions[parameter].strip())
        most = MOST_CHARACTERS if parameter == ITSELF else MOST_FOR_A_PARAMETER
        if name in had:
            most = max(most, len(had[name].descriptions.get(parameter, "").strip()) + SMALL_FIX_CHARACTERS)
        sizes.append(f"{code(f'{name} {parameter}')}: {length:,} characters; at most {most} allowed.")
        if length > most:
            problems.append(sizes[-1])
    return finding_of("size", problems, " ".join(sizes[:8]) or "No description changed.")


RULES = ToolRules()
MOVES = ToolMoves()
