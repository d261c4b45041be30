"""Tools in Python: decorated functions, and schemas written as literals."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from budwood.kinds.python_source import STRING, Function, PythonSource, escaped, last_name, value_of
from budwood.kinds.spots import Spot
from budwood.kinds.tool.documents import Route, as_tool
from budwood.kinds.tool.model import ITSELF, SCHEMA_KEYS, Declared

_DECORATOR = re.compile(r"(?:function_|beta_|beta_async_)?tool(?:_plain)?")
_TYPES = {"int": "integer", "float": "number", "bool": "boolean", "list": "array", "dict": "object"}
_SECTION = re.compile(
    r"^[ \t]*(?:(?:Args|Arguments|Parameters|Returns?|Raises|Yields|Examples?)(?::[ \t]*\r?$|\r?\n[ \t]*---)"
    r"|:(?:param|returns?|raises)\b|>>> )",
    re.M,
)
_DEEPEST, _MOST_VALUES = 12, 20_000
_NARROWEST = 88


def read_python(text: str) -> list[Declared]:
    source = PythonSource(text)
    nodes = [node for node in ast.walk(source.module) if isinstance(node, Function | ast.Dict | ast.Call)]
    tools = (
        _decorated(source, node) if isinstance(node, Function) else _literal(source, node)
        for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset))
    )
    return list(filter(None, tools))


def is_decorated(function: Function) -> bool:
    return any(_DECORATOR.fullmatch(last_name(decorator)) for decorator in function.decorator_list)


def _members(source: PythonSource, node: ast.expr | None) -> dict[Any, ast.expr]:
    node = source.constants.get(node.id) if isinstance(node, ast.Name) else node
    if isinstance(node, ast.Dict):
        return {k.value: value for k, value in zip(node.keys, node.values, strict=True) if isinstance(k, ast.Constant)}
    return {word.arg: word.value for word in node.keywords if word.arg} if isinstance(node, ast.Call) else {}


def _literal(source: PythonSource, node: ast.Dict | ast.Call) -> Declared | None:
    members = _members(source, node)
    if "name" not in members or members.keys().isdisjoint(SCHEMA_KEYS):
        return None
    allowance = iter(range(_MOST_VALUES))

    def value(part: ast.expr | None, depth: int = 0) -> Any:
        """Whatever is only known when the code runs is left out."""
        if depth > _DEEPEST or next(allowance, None) is None:
            return None
        if spot := source.string(part):
            return spot.value
        part = source.constants.get(part.id) if isinstance(part, ast.Name) else part
        if isinstance(part, ast.List | ast.Tuple):
            return [item for each in part.elts if (item := value(each, depth + 1)) is not None]
        if isinstance(part, ast.Dict) or part is node:
            items = ((str(key), value(each, depth + 1)) for key, each in _members(source, part).items())
            return {key: item for key, item in items if item is not None}
        return part.value if isinstance(part, ast.Constant) and isinstance(part.value, int | float) else None

    def find(route: Route) -> Spot | None:
        part: ast.expr | None = node
        for step in route:
            part = _members(source, part).get(step)
        return source.string(part)

    return as_tool(value(node), find)


def _decorated(source: PythonSource, function: Function) -> Declared | None:
    if not is_decorated(function):
        return None
    decorator = next(each for each in function.decorator_list if _DECORATOR.fullmatch(last_name(each)))
    given = list(decorator.args) if isinstance(decorator, ast.Call) else []
    options = dict(zip(("name", "description"), given, strict=False)) | _members(source, decorator)
    name, said = (source.string(options.get(key) or options.get(f"{key}_override")) for key in ("name", "description"))
    docstring = _Docstring(source, function)
    spots = {ITSELF: said or docstring.summary()}
    properties, required = {}, []
    for argument, default in _arguments(function):
        spot = spots[argument.arg] = _annotated(source, argument, default) or docstring.parameter(argument.arg)
        words = re.findall(r"\w+", ast.unparse(argument.annotation).lower()) if argument.annotation else []
        kind = next((word for word in words if word not in ("annotated", "optional", "typing")), "")
        schema = {"type": _TYPES.get(kind, "string")} | ({"items": {"type": "string"}} if kind == "list" else {})
        properties[argument.arg] = schema | ({"description": spot.value} if spot else {})
        if default is None:
            required.append(argument.arg)
    own = spots[ITSELF]
    schema_of_all = {"type": "object", "properties": properties, "required": required}
    return Declared(name.value if name else function.name, own.value if own else "", schema_of_all, spots.get)


def _arguments(function: Function) -> Iterator[tuple[ast.arg, ast.expr | None]]:
    """Give those that the agent fills in, each with its default."""
    given = function.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [*[None] * (len(positional) - len(given.defaults)), *given.defaults, *given.kw_defaults]
    for argument, default in zip([*positional, *given.kwonlyargs], defaults, strict=True):
        is_context = argument.annotation and re.match(r"[\w.]*Context", ast.unparse(argument.annotation))
        if argument.arg not in ("self", "cls") and not is_context:
            yield argument, default


def _annotated(source: PythonSource, argument: ast.arg, default: ast.expr | None) -> Spot | None:
    """Find `Annotated[int, "..."]`, or a `Field(description="...")` there or as the default."""
    notes: list[ast.expr] = []
    match argument.annotation:
        case ast.Subscript(value=outer, slice=ast.Tuple(elts=[_, *rest])) if last_name(outer) == "Annotated":
            notes = rest
    fields = [_members(source, each).get("description") for each in (*notes, default) if isinstance(each, ast.Call)]
    return next(filter(None, map(source.string, [*fields, *notes])), None)


class _Docstring:
    def __init__(self, source: PythonSource, function: Function) -> None:
        self._source, self._token = source, None
        first = function.body[0]
        if ast.get_docstring(function) is not None and isinstance(first, ast.Expr):
            start, end = source.span(first.value)
            token = STRING.match(source.text, start, end)
            self._token = token if token and token.end() == end else None
        self._indent = re.split(r"\S", source.lines[first.lineno - 1], maxsplit=1)[0]
        self._body = self._token["body"] if self._token else ""
        section = _SECTION.search(self._body)
        self._sections_start = section.start() if section else len(self._body)

    def summary(self) -> Spot | None:
        """Give all that comes before the sections on arguments and results."""
        return self._spot(0, self._sections_start, self._indent)

    def parameter(self, name: str) -> Spot | None:
        """Find it in the style of Google, Sphinx or NumPy."""
        styles = (
            rf"^([ \t]*)(?:{name}(?: \([^\r\n]*?\))?|:param (?:\S+ )?{name}):[ \t]+(\S.*(?:\n\1[ \t]+\S.*)*)",
            rf"^([ \t]*){name}(?: :.*)?\r?\n(\1[ \t]+\S.*(?:\n\1[ \t]+\S.*)*)",
        )
        found = (re.compile(style, re.M).search(self._body, self._sections_start) for style in styles)
        match = next(filter(None, found), None)
        return self._spot(*match.span(2), f"{match[1]}    ") if match else None

    def _spot(self, start: int, end: int, indent: str) -> Spot | None:
        token, text, written = self._token, self._source.text, self._body[start:end]
        if token is None or not written.strip():
            return None
        start += token.start("body") + len(written) - len(written.lstrip())
        column = start - text.rfind("\n", 0, start) - 1

        def spell(value: str) -> str:
            if len(token["quote"]) == 1:
                return escaped(token, value)
            lines = textwrap.wrap(
                escaped(token, value),
                max(_NARROWEST, *(len(line) for line in self._body.splitlines())) - len(token["quote"]),
                initial_indent=" " * column,
                subsequent_indent=indent,
                break_long_words=False,
                break_on_hyphens=False,
            )
            return self._source.line_end.join(lines).lstrip()

        return Spot(start, start + len(written.strip()), inspect.cleandoc(value_of(token, written.strip())), spell)
