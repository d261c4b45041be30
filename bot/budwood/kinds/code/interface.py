"""What callers of a file rely on: its signatures, and how its tools are registered."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from budwood.base.markdown import code
from budwood.kinds.python_source import Function, assigned, last_name, parse
from budwood.kinds.tool.listing import tools_in

Definition = Function | ast.ClassDef
_REGISTERS = re.compile(r"register\w*|add_tool|(?:\w+_)?tool")
_REGISTRY = re.compile(r"__all__|\w*(?:TOOLS|SCHEMAS?|REGISTRY|HANDLERS)", re.I)
_ALTERS = ("append", "extend", "insert", "update", "setdefault", "pop", "remove", "clear")


def definitions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, Definition]]:
    """Give the functions and classes that can be reached from outside, by their dotted names."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield f"{prefix}{child.name}", child
        if not isinstance(child, Function | ast.expr):
            yield from definitions(child, f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix)


def interface_changes(old: str, new: str) -> Iterator[str]:
    before, after = parse(old), parse(new)
    had, has = _signatures(before), _signatures(after)
    rebound = {found[0] for found in map(assigned, after.body) if found} - {
        f[0] for f in map(assigned, before.body) if f
    }
    for name, signatures in had.items():
        if has.get(name) != signatures or name in rebound:
            yield f"The signature of {code(name)} changes." if name in has else f"{code(name)} is removed."
    was, is_now = Counter(_registrations(before)), Counter(_registrations(after))
    for text in list((was - is_now) or (is_now - was)):
        yield f"A registration changes: {code(text, 100)}."
    offered = [{name: tool.offered() for name, tool in tools_in("source.py", text).items()} for text in (old, new)]
    for name in sorted(offered[0] | offered[1]):
        if offered[0].get(name) != offered[1].get(name):
            yield f"The tool {code(name)} is offered differently."


def _signatures(module: ast.Module) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    outer = list(definitions(module))
    known = {node for _, node in outer}
    # A function inside another is reached from outside too, once a decorator has it.
    inner = [(n.name, n) for n in ast.walk(module) if isinstance(n, Function) and n.decorator_list and n not in known]
    for name, node in (*outer, *inner):
        parts = [*node.bases, *node.keywords] if isinstance(node, ast.ClassDef) else [node.args, node.returns]
        spelt = [ast.dump(part) for part in (*node.decorator_list, *parts) if part]
        found.setdefault(name, []).append(f"{type(node).__name__} {spelt}")
    return found


def _registrations(module: ast.Module) -> Iterator[str]:
    """Give each, and the constants that it is given."""
    made = [node for node in ast.walk(module) if isinstance(node, ast.Call | ast.Subscript) and _registers(node)]
    given = {part.id for node in made for part in ast.walk(node) if isinstance(part, ast.Name)}
    yield from map(ast.unparse, made)
    for statement in module.body:
        if (found := assigned(statement)) and (_REGISTRY.fullmatch(found[0]) or found[0] in given):
            yield ast.unparse(statement)


def _registers(node: ast.Call | ast.Subscript) -> bool:
    match node:
        case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store() | ast.Del()):
            return name.isupper() and bool(_REGISTRY.fullmatch(name))
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr=method)) if method in _ALTERS:
            return name.isupper() and bool(_REGISTRY.fullmatch(name))
    return isinstance(node, ast.Call) and bool(_REGISTERS.fullmatch(last_name(node)))
