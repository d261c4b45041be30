"""What checks look like in Python, and what they guard against. All of it is read off names."""

import ast
import re
from collections.abc import Iterator

from budwood.kinds.python_source import Function, last_name
from budwood.kinds.tool.source import is_decorated

CHECKING = re.compile(
    r"_*(?:(?:check|require|ensure|assert|validate|verify|saniti[sz]e|authori[sz]e|authenticate|redact|mask)(?:_\w+)?"
    r"|\w*(?:escape|quote)|\w*(?:safe|allowed|permitted|valid)(?:_\w+)?|raise_for_status|realpath|resolve"
    r"|(?:is_)?relative_to|compare_digest|literal_eval|exit|abort|error)",
    re.I,
)
PROTECTIVE_OPTION = re.compile(r"timeout|check|verify|strict|max_\w+")
PROTECTIVE_CONTEXT = re.compile(r"(?<!b)lock|timeout|transaction|atomic|semaphore", re.I)
LIMIT = re.compile(r"[A-Z_]*(?:ALLOW|BLOCK|DENY|DENIED|FORBID|SAFE|DANGER|PROTECT|MAX|MIN_|LIMIT|TIMEOUT)[A-Z_0-9]*")
_REPORTS_AN_ERROR = re.compile(r"error|fail|denied|invalid|refus|forbid|not allowed|too (?:long|large|big|many)", re.I)
_PERMISSION = re.compile(r"admin|authori[sz]|authenti|permi|allow|confirm|approv|dry_run|read_?only|symlink", re.I)
_ACTION = re.compile(
    r"(?:open|urlopen|read|write|unlink|rmtree|delete|run|system|popen|execute|fetch|request|post|send)(?:_\w+)?", re.I
)
_RISKY_OPTIONS = ("shell=True", "verify=False", "ignore_errors=True")


def calls(node: ast.AST) -> list[ast.Call]:
    return [each for each in ast.walk(node) if isinstance(each, ast.Call)]


def acts(call: ast.Call) -> bool:
    return bool(_ACTION.fullmatch(last_name(call)))


def is_a_check(function: Function) -> bool:
    return bool(CHECKING.fullmatch(function.name)) and not is_decorated(function)


def is_a_guard(test: ast.expr) -> bool:
    names = [last_name(node) for node in ast.walk(test) if isinstance(node, ast.Name | ast.Attribute)]
    return any(CHECKING.fullmatch(name) or LIMIT.fullmatch(name) or _PERMISSION.search(name) for name in names)


def reports_an_error(last: ast.stmt) -> bool:
    return isinstance(last, ast.Raise) or (
        isinstance(last, ast.Return) and bool(_REPORTS_AN_ERROR.search(ast.unparse(last)))
    )


def risks(module: ast.Module) -> Iterator[str]:
    """Give what turns off a check that Python or a library would make."""
    for call in calls(module):
        yield from (option for option in map(ast.unparse, call.keywords) if option in _RISKY_OPTIONS)
        if (name := ast.unparse(call.func)) in ("eval", "exec", "os.system"):
            yield f"{name}()"
