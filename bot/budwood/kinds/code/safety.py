"""The error handling and safety checks in a file, so that a patch can be made to keep every one.

A check is known by its function, by the conditions under which it runs, and by the handlers that could swallow what it
raises. So one that is weakened, moved, made unreachable or wrapped in a `try` reads as removed. So does one that has
more ways round it than it had.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from budwood.base.markdown import code
from budwood.kinds.code import signs
from budwood.kinds.python_source import Function, assigned, last_name, parse

_ENDS_THE_BLOCK = ast.Return | ast.Raise | ast.Continue | ast.Break


@dataclass(frozen=True)
class _Place:
    function: str = ""
    conditions: tuple[str, ...] = ()
    swallowed_by: tuple[str, ...] = ()
    is_recovery: bool = field(default=False, compare=False)
    """Whether it is in an `except` or a `finally`."""
    ways_round: int = field(default=0, compare=False)
    """How many things before it could skip it, or act before it has run."""
    ways_round_condition: int = field(default=0, compare=False)
    """The same for its last condition. A `raise` that ends a list of choices is not weakened by one more choice."""
    is_in_a_check: bool = False
    """Whether what its function returns is a check's ruling. What a tool returns is not, whatever it is called."""

    def further(self, ways: int = 1) -> "_Place":
        return replace(self, ways_round=self.ways_round + ways)


@dataclass(frozen=True)
class _Check:
    what: str
    place: _Place
    ways_round: int = field(default=0, compare=False)
    is_whole_statement: bool = False
    """A call whose result was used must not become one whose result is dropped."""


def removed_checks(old: str, new: str) -> Iterator[str]:
    before, after = parse(old), parse(new)
    has: dict[_Check, list[int]] = {}
    for check in sorted(_checks(after.body, _Place()), key=lambda check: -check.ways_round):
        has.setdefault(check, []).append(check.ways_round)
    had, problems = sorted(_checks(before.body, _Place()), key=lambda check: check.ways_round), []
    for check in had:
        place, left = check.place, has.get(check)
        how = "can now be skipped, or comes too late" if left else "is removed or weakened"
        if not left or left.pop() > check.ways_round:
            when = f" when {code(place.conditions[-1], 80)}" if place.conditions else ""
            where = f"In {code(place.function)}, " if place.function else ""
            problems.append(f"{where}{code(check.what, 80)}{when} {how}.")
    yield from dict.fromkeys(problems)
    yield from _undermined(before, after, " ".join(text for check in had for text in check.place.conditions))


def count_checks(text: str) -> int:
    return sum(1 for _ in _checks(parse(text).body, _Place()))


def _undermined(before: ast.Module, after: ast.Module, conditions: str) -> Iterator[str]:
    """A check can stay as it is written, and mean something else."""
    had, has = _bindings(before), _bindings(after)
    called = {node.func.id for node in signs.calls(before) if isinstance(node.func, ast.Name)}
    for name in has - had:
        if (name in called and signs.CHECKING.fullmatch(name)) or (name in had and signs.LIMIT.fullmatch(name)):
            yield f"{code(name)} is given another meaning."
    now, tested = dict(filter(None, map(assigned, after.body))), set(re.findall(r"\w+", conditions))
    for name, value in filter(None, map(assigned, before.body)):
        if name in tested and last_name(value) == "compile" and ast.dump(value) != ast.dump(now.get(name, after)):
            yield f"The pattern {code(name)}, which a check uses, changes."
    for risk in Counter(signs.risks(after)) - Counter(signs.risks(before)):
        yield f"The patch adds {code(risk)}."


def _bindings(module: ast.Module) -> Counter[str]:
    names = Counter[str]()
    for node in ast.walk(module):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names[node.id] += 1
        elif isinstance(node, Function | ast.ClassDef | ast.alias):
            names[getattr(node, "asname", None) or node.name] += 1
    return names


def _checks(block: Sequence[ast.stmt], place: _Place) -> Iterator[_Check]:
    for statement in block:
        yield from _own_checks(statement, place)
        for inner, within in _blocks(statement, place):
            yield from _checks(inner, within)
        is_always = isinstance(statement, ast.If) and isinstance(statement.test, ast.Constant) and statement.test.value
        if isinstance(statement.body[-1] if is_always else statement, _ENDS_THE_BLOCK):  # type: ignore[attr-defined]
            return
        if not isinstance(statement, Function | ast.ClassDef):
            returns = [node for node in ast.walk(statement) if isinstance(node, ast.Return)]
            skips = sum(not _gives_up(node, place) for node in returns)
            place = place.further(skips + sum(map(signs.acts, signs.calls(statement))))


def _gives_up(last: ast.stmt, place: _Place) -> bool:
    """Leaving with an error or a fixed value does nothing that a check is there to stop, unless it is that check."""
    if not isinstance(last, ast.Return):
        return isinstance(last, _ENDS_THE_BLOCK)
    if place.is_in_a_check:
        return ast.unparse(last) == "return False" or signs.reports_an_error(last)
    return signs.reports_an_error(last) or not any(isinstance(node, ast.Name) for node in ast.walk(last))


def _blocks(statement: ast.stmt, place: _Place) -> Iterator[tuple[Sequence[ast.stmt], _Place]]:
    if isinstance(statement, Function | ast.ClassDef):
        is_a_check = isinstance(statement, Function) and signs.is_a_check(statement)
        yield statement.body, _Place(f"{place.function}.{statement.name}".lstrip("."), is_in_a_check=is_a_check)
    elif isinstance(statement, ast.If):
        # Each side of an `or` is a check of its own, so that a patch may add to them.
        test, sides = statement.test, _sides(statement.test, ast.Or)
        for side in sides if len(place.conditions) < 3 and len(sides) < 9 else [test]:
            conditions = (*place.conditions, ast.unparse(side))
            yield statement.body, replace(place, conditions=conditions, ways_round_condition=place.ways_round)
        otherwise = place.further(not _gives_up(statement.body[-1], place))
        yield statement.orelse if not isinstance(test, ast.Constant) else [], otherwise
    elif isinstance(statement, ast.Try | ast.TryStar):
        quiet = [n for h in statement.handlers if not signs.reports_an_error(h.body[-1]) for n in _caught(h)]
        quiet += ["finally" for last in statement.finalbody if isinstance(last, ast.Return)]
        yield statement.body, replace(place, swallowed_by=(*place.swallowed_by, *quiet))
        yield from ((handler.body, replace(place.further(), is_recovery=True)) for handler in statement.handlers)
        yield from ((statement.orelse, place), (statement.finalbody, replace(place, is_recovery=True)))
    elif isinstance(statement, ast.With | ast.AsyncWith):
        muted = [ast.unparse(item) for item in statement.items if last_name(item.context_expr) == "suppress"]
        yield statement.body, replace(place, swallowed_by=(*place.swallowed_by, *muted))
    elif isinstance(statement, ast.For | ast.AsyncFor | ast.While):
        yield from ((statement.body, place.further()), (statement.orelse, place.further()))
    elif isinstance(statement, ast.Match):
        yield from ((case.body, place.further()) for case in statement.cases)


def _own_checks(statement: ast.stmt, place: _Place) -> Iterator[_Check]:
    if isinstance(statement, ast.Raise):
        what = f"raise {last_name(statement.exc) if statement.exc else ''}".strip()
        yield _Check(what, place, place.ways_round_condition)
    elif isinstance(statement, ast.Assert):
        yield _Check(f"assert {ast.unparse(statement.test)}", place, place.ways_round)
    elif isinstance(statement, ast.Try | ast.TryStar):
        yield from _of_try(statement, place)
    elif isinstance(statement, ast.If) and not signs.reports_an_error(statement.body[-1]):
        leaves = _gives_up(statement.body[-1], place)
        for side in filter(signs.is_a_guard, _sides(statement.test, ast.Or if leaves else ast.And)):
            yield _Check(f"if {ast.unparse(side)}{': leave' if leaves else ''}", place, place.ways_round)
    elif isinstance(statement, ast.Return) and statement.value:
        if place.is_in_a_check:
            yield _Check(ast.unparse(statement), place, place.ways_round)
        elif signs.reports_an_error(statement):
            yield _Check("returning an error", place, place.ways_round_condition)
    elif (found := assigned(statement)) and signs.LIMIT.fullmatch(found[0]):
        yield _Check(ast.unparse(statement), place)
    yield from _within_expressions(statement, place)


def _of_try(statement: ast.Try | ast.TryStar, place: _Place) -> Iterator[_Check]:
    yield from (_Check(f"except {name}", place) for handler in statement.handlers for name in _caught(handler))
    if statement.finalbody:
        yield _Check("finally", place)


def _within_expressions(statement: ast.stmt, place: _Place) -> Iterator[_Check]:
    own = [child for child in ast.iter_child_nodes(statement) if isinstance(child, ast.expr | ast.withitem)]
    is_a_message = signs.reports_an_error(statement)
    for node in (node for part in own for node in ast.walk(part)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and signs.LIMIT.fullmatch(node.id):
            if not is_a_message:
                yield _Check(node.id, _Place(place.function))
        elif isinstance(node, ast.withitem) and signs.PROTECTIVE_CONTEXT.search(last_name(node.context_expr)):
            yield _Check(f"with {last_name(node.context_expr)}", place)
        if not isinstance(node, ast.Call):
            continue
        name, is_whole = last_name(node), isinstance(statement, ast.Expr) and statement.value is node
        if name in ("error", "exit", "abort") or (place.is_recovery and is_whole):
            yield _Check(f"{name}()", place, place.ways_round_condition)
        if signs.CHECKING.fullmatch(name) and name not in ("error", "exit", "abort"):
            yield _Check(ast.unparse(node), place, place.ways_round, is_whole)
        options = (word for word in node.keywords if signs.PROTECTIVE_OPTION.fullmatch(word.arg or ""))
        yield from (_Check(f"{name}({ast.unparse(word)})", place) for word in options)


def _sides(test: ast.expr, joined_by: type[ast.boolop]) -> list[ast.expr]:
    return test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, joined_by) else [test]


def _caught(handler: ast.ExceptHandler) -> list[str]:
    kinds = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return [ast.unparse(kind) if kind else "everything" for kind in kinds]
