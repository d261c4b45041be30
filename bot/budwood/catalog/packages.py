"""The Python and system packages that a repository's skills declare. Only a name with its versions is passed on."""

import posixpath
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.catalog.entry import Entry
from budwood.repository.tree import Tree, read_text

_MOST_BYTES = 100_000
_MOST_PACKAGES = 200
_PYTHON = re.compile(r"[a-z0-9][a-z0-9-]*(?:\[[\w.,-]+\])?(?:[<>=!~][\w<>=!~.,*+-]+)?", re.ASCII)
# apt takes a last `-` as a request to remove the package.
_SYSTEM = re.compile(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]")
_COMMENT = re.compile(r"(?:^|\s)#.*|\s--hash[= ]\S+")
_SCRIPT_BLOCK = re.compile(r"^# /// script\n((?:#(?: .*)?\n)+?)# ///$", re.M)
_IMAGE = {
    "os_name": "posix",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "python_version": "3.11",
    "python_full_version": "3.11.2",
}


@dataclass
class Packages:
    python: set[str] = field(default_factory=set)
    system: set[str] = field(default_factory=set)
    refused: list[str] = field(default_factory=list)
    """A sentence for each declaration that is left out."""


def declared_packages(tree: Tree, skills: list[Entry]) -> Packages:
    """Read `requirements.txt` and `apt.txt` in each skill's folder and its `scripts`, and its scripts' own headers."""
    found = Packages()
    for skill in skills:
        for path in _declaring_files(tree, skill):
            try:
                for line in _declarations(tree, path):
                    _add(found, path, line)
            except InputError as error:
                found.refused.append(f"{code(path)} is left out: {error.message}")
    return found


def _declaring_files(tree: Tree, skill: Entry) -> Iterator[str]:
    for name in ("requirements.txt", "apt.txt", "scripts/requirements.txt", "scripts/apt.txt"):
        if (path := posixpath.join(skill.folder, name)) in tree.paths:
            yield path
    scripts = skill.version.whole.files if skill.version else {}
    yield from sorted(path for path, text in scripts.items() if path.endswith(".py") and "# /// script" in text)


def _declarations(tree: Tree, path: str) -> list[str]:
    text = "\n".join(read_text(tree, path, _MOST_BYTES).removeprefix("\ufeff").splitlines())
    if not path.endswith(".py"):
        lines = (_COMMENT.sub("", line).strip() for line in text.replace("\\\n", " ").split("\n"))
        return list(filter(None, lines))
    block = _SCRIPT_BLOCK.search(text)
    try:
        listed = tomllib.loads(re.sub(r"(?m)^# ?", "", block[1])).get("dependencies", []) if block else []
    except (tomllib.TOMLDecodeError, RecursionError):
        listed = None
    if not isinstance(listed, list):
        raise InputError("Its `script` block is not TOML with a list of `dependencies`.")
    return [str(item) for item in listed]


def _add(found: Packages, path: str, line: str) -> None:
    try:
        if len(found.python) + len(found.system) >= _MOST_PACKAGES:
            raise InputError(f"The skills declare over {_MOST_PACKAGES} packages.")
        if not path.endswith("apt.txt"):
            found.python.update(_python_package(line))
        elif _SYSTEM.fullmatch(line):
            found.system.add(line)
        else:
            raise ValueError(line)
    except (ValueError, RecursionError):
        found.refused.append(f"{code(path)}: {code(line, 80)} is left out, since it is not a package's name.")


def _python_package(line: str) -> list[str]:
    """Give it in one spelling, or nothing if it is for another system. An address or an option raises."""
    wanted = Requirement(line)
    if wanted.marker and not wanted.marker.evaluate(_IMAGE):
        return []
    extras = f"[{','.join(sorted(wanted.extras))}]" if wanted.extras else ""
    spelling = f"{canonicalize_name(wanted.name)}{extras}{wanted.specifier}"
    if wanted.url or not _PYTHON.fullmatch(spelling):
        raise ValueError(line)
    return [spelling]
