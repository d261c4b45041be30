"""What a search for a patch is kept from: a third of the tests, the cases, the benchmarks and the settings."""

import ast
import contextlib
import math
import re
from dataclasses import dataclass

from budwood.artifacts.discovery import is_python_test
from budwood.base.errors import InputError
from budwood.base.values import digest
from budwood.config.settings import PATHS, Settings
from budwood.kinds.code.interface import definitions
from budwood.kinds.python_source import MAX_SOURCE_BYTES, Function, PythonSource
from budwood.repository.listing import Listing
from budwood.repository.tree import Tree, each_file_once, read_text

_HIDDEN_SHARE = 1 / 3


@dataclass(frozen=True)
class Hidden:
    files: dict[str, str | None]
    """How the search's copy of the repository differs. None is a file that it lacks."""
    tests: int
    of_tests: int


def hide(tree: Tree, settings: Settings, target: str) -> Hidden:
    """Tests are cut out of their files, so this works with any command that runs them."""
    sources: dict[str, PythonSource] = {}
    for path in each_file_once(tree, filter(is_python_test, tree.paths)):
        with contextlib.suppress(InputError):
            sources[path] = PythonSource(read_text(tree, path, MAX_SOURCE_BYTES))
    tests = [
        (digest(path, name), path, node)
        for path, source in sources.items()
        for name, node in definitions(source.module)
        if isinstance(node, Function) and node.name.startswith("test")
    ]
    hidden = sorted(tests, key=lambda test: test[0])[: math.ceil(len(tests) * _HIDDEN_SHARE)]
    cases = (path for path in tree.paths if "/evals/" in f"/{path}" and not path.endswith(".py"))
    files: dict[str, str | None] = dict.fromkeys([*PATHS, *cases, *_of_benchmarks(tree, settings, target)])
    for path in {path for _, path, _ in hidden} - files.keys():
        files[path] = _without(sources[path], [node for _, where, node in hidden if where == path])
    return Hidden(files, len(hidden), len(tests))


def _without(source: PythonSource, functions: list[ast.FunctionDef | ast.AsyncFunctionDef]) -> str:
    lines = list(source.lines)
    for node in sorted(functions, key=lambda node: -node.lineno):
        start = min(each.lineno for each in (node, *node.decorator_list)) - 1
        lines[start : node.end_lineno] = [f"{lines[node.lineno - 1][: node.col_offset]}pass\n"]
    return "".join(lines)


def _of_benchmarks(tree: Tree, settings: Settings, target: str) -> set[str]:
    """Give the files, folders and modules that benchmark commands name, and that the test command does not.

    A folder that holds the target is what is benchmarked, and the target needs the rest of it.
    """
    listing = Listing(tree.paths)

    def named_by(command: str) -> set[str]:
        words = {word.removeprefix("./").strip("/") for word in re.findall(r"[\w./-]+", command)} - {"", "."}
        words |= {spelling for word in words for spelling in (word.replace(".", "/"), f"{word.replace('.', '/')}.py")}
        words = {word for word in words if not f"{target}/".startswith(f"{word}/")}
        return {path for word in words for path in ([word] if word in tree.paths else listing.under(word))}

    return named_by(" ".join(settings.benchmarks.values())) - named_by(settings.test_command or "")
