"""Python source, read without running it: where its nodes are, and its strings as spots."""

import ast
import contextlib
import re
import warnings
from collections.abc import Sequence
from itertools import accumulate

from budwood.artifacts.markdown import split_lines
from budwood.base.characters import BOM
from budwood.base.errors import InputError
from budwood.kinds.spots import Spot, line_end_of

MAX_SOURCE_BYTES = 500_000
STRING = re.compile(
    r"""#[^\r\n]*|(?P<prefix>[rRuUfF]{0,2})(?P<quote>"{3}|'{3}|"|')(?P<body>(?:\\.|[^\\])*?)(?P=quote)""", re.S
)
_NARROWEST = 60

Function = ast.FunctionDef | ast.AsyncFunctionDef


def parse(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.removeprefix(BOM))
    except SyntaxError as error:
        raise InputError(f"Line {error.lineno or 1} is not valid Python.", "Correct that line.") from None
    except (ValueError, RecursionError, MemoryError):
        raise InputError("It is not Python that can be read.", "Correct it.") from None


def computed_in(path: str, text: str) -> list[str]:
    """Give what the f-strings of a Python file compute. It is code, though it is written inside a text."""
    with contextlib.suppress(InputError, RecursionError):
        nodes = ast.walk(parse(text)) if path.lower().endswith(".py") else ()
        return [ast.dump(node) for node in nodes if isinstance(node, ast.FormattedValue)]
    return []


def last_name(node: ast.expr) -> str:
    """Give `tool` for `tool`, `server.tool` and `server.tool()`."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def assigned(statement: ast.AST) -> tuple[str, ast.expr] | None:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            return name, value
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as annotated):
            return name, annotated
    return None


class PythonSource:
    def __init__(self, text: str) -> None:
        self.text, self.module, self.line_end = text, parse(text), line_end_of(text)
        body = text.removeprefix(BOM)
        self.lines = split_lines(body)
        self.line_starts = list(accumulate(map(len, self.lines), initial=len(text) - len(body)))
        self.constants = dict(filter(None, map(assigned, self.module.body)))

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def string(self, node: ast.expr | None) -> Spot | None:
        """Find the literal that an expression is, names, or trims. An f-string's value is its template."""
        node = self.constants.get(node.id) if isinstance(node, ast.Name) else node
        while isinstance(node, ast.Call) and last_name(node) in ("strip", "lstrip", "rstrip", "dedent", "cleandoc"):
            is_method = "strip" in last_name(node) and isinstance(node.func, ast.Attribute)
            node = node.func.value if is_method else next(iter(node.args), None)  # type: ignore[attr-defined]
        if not (isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))):
            return None
        start, end = self.span(node)
        tokens = [token for token in STRING.finditer(self.text, start, end) if token["quote"]]
        try:
            values = [value_of(token, token["body"]) for token in tokens]
        except InputError:
            return None
        return Spot(start, end, "".join(values), lambda value: self._spelt(tokens, values, value))

    def _offset(self, line: int, column: int) -> int:
        return self.line_starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())

    def _spelt(self, tokens: list[re.Match[str]], values: list[str], value: str) -> str:
        """Of strings that are written one after another, spell again only those that change."""
        first, last, middle = _changing(values, value, least=1)
        model = tokens[first]
        if len(model["quote"]) == 3:
            bodies = [self._long_body(model, middle)]
        elif len(tokens) == 1:
            bodies = [escaped(model, middle)]
        else:
            width = max(_NARROWEST, *map(len, values))
            pieces = re.findall(rf"[^\n]{{0,{width}}}(?:\n|\Z)|[^\n]{{1,{width}}} |[^ \n]+[ \n]?| ", middle)
            bodies = [escaped(model, piece) for piece in pieces if piece] or [""]
        gap = self.text[tokens[0].end() : tokens[1].start()] if len(tokens) > 1 else ""
        spelt = re.sub(r"[ \t]*#[^\r\n]*", "", gap).join(
            f"{model['prefix']}{model['quote']}{b}{model['quote']}" for b in bodies
        )
        return (
            self.text[tokens[0].start() : model.start()] + spelt + self.text[tokens[last - 1].end() : tokens[-1].end()]
        )

    def _long_body(self, token: re.Match[str], value: str) -> str:
        lines = split_lines(token["body"])
        first, last, middle = _changing([value_of(token, line) for line in lines], value, least=0)
        return "".join([*lines[:first], escaped(token, middle).replace("\n", self.line_end), *lines[last:]])


def value_of(token: re.Match[str], body: str) -> str:
    """Read a part of a string's body, as that string would have it."""
    prefix, quote = token["prefix"].lower().replace("f", ""), token["quote"]
    match parse(f"{prefix}{quote}{body}.{quote}").body:
        case [ast.Expr(value=ast.Constant(value=str(value)))]:
            return value[:-1]
    raise InputError("A string cannot be read.")


def escaped(token: re.Match[str], value: str) -> str:
    if "r" in token["prefix"].lower():
        return value
    mark, value = token["quote"][0], value.replace("\\", "\\\\").replace("\r", "\\r")
    if len(token["quote"]) == 1:
        return value.replace(mark, f"\\{mark}").replace("\n", "\\n")
    return re.sub(rf"{mark}(?={mark}|\Z)|\A{mark}", rf"\\{mark}", value)


def _changing(values: Sequence[str], new: str, least: int) -> tuple[int, int, str]:
    """Give the run of pieces that must be replaced, at least so many, and the text that takes their place."""
    first, last = 0, len(values)
    while last - first > least and new.startswith(values[first]):
        new, first = new.removeprefix(values[first]), first + 1
    while last - first > least and new.endswith(values[last - 1]):
        new, last = new.removesuffix(values[last - 1]), last - 1
    return first, last, new
