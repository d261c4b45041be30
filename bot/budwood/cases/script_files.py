"""Gathering the code that an assertion names with `file://`, and the files that it imports. None of it is run."""

import posixpath
import re
from collections.abc import Iterator

from budwood.cases.source import Row, Source
from budwood.repository.listing import resolve

_SUFFIXES = {"python": (".py",), "javascript": (".js", ".cjs", ".mjs")}
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]+\(?([\w, ]*)|import[ \t]+([\w., ]+))", re.M)
_QUOTED = re.compile(r"""["'`]([\w./-]{1,200})["'`]""")
_ENDINGS = ("", ".js", ".cjs", ".mjs", ".json", "/index.js")
_MOST_FILES = 30


def script_in_file(source: Source, folder: str, language: str, link: str) -> Row | None:
    """Give the fields of a `Script`, or None if the link leads to no code in that language."""
    name, _, function = link.strip().removeprefix("file://").partition(":")
    path = resolve(folder, name)
    if not path or path not in source.tree.paths or not path.lower().endswith(_SUFFIXES[language]):
        return None
    files: dict[str, str] = {}
    waiting = [path]
    for each in waiting:
        if each not in files and len(files) < _MOST_FILES:
            files |= source.input_files("", each)
            waiting += (found for found in _named(each, files.get(each, "")) if _is_helper(source, found))
    return {"file": path, "function": function, "files": files} if path in files else None


def _is_helper(source: Source, path: str) -> bool:
    """A page of a skill is left out, since the check would read the old text whichever version ran."""
    return path in source.tree.paths and not path.lower().endswith(".md")


def _named(path: str, text: str) -> Iterator[str]:
    """List the paths that a file may import or open, from its own folder."""
    names = []
    if path.lower().endswith(".py"):
        for package, members, modules in _IMPORT.findall(text):
            parts = [f"{package}.{member.strip()}" for member in members.split(",")] if package else modules.split(",")
            for module in filter(str.strip, [package, *parts]):
                stem = module.split()[0].strip(".").replace(".", "/")
                names += [f"{stem}.py", f"{stem}/__init__.py"]
    if path.lower().endswith((*_SUFFIXES["python"], *_SUFFIXES["javascript"])):
        names += [name + ending for name in _QUOTED.findall(text) if "." in name for ending in _ENDINGS]
    return filter(None, (resolve(posixpath.dirname(path), name) for name in names))
