"""Which of a skill's scripts a search may patch."""

import posixpath
import re
from collections.abc import Iterable

from budwood.artifacts.discovery import is_python_test
from budwood.artifacts.model import Version
from budwood.base.errors import InputError
from budwood.kinds.python_source import parse
from budwood.kinds.skill.scripts import is_script


def patchable(version: Version, checks: Iterable[str]) -> list[str]:
    """Leave out tests, links, and every script that one of the `checks` could run, directly or through another."""
    scripts = {path: text for path, text in version.assets.items() if is_script(path) and _is_python(text)}
    judging = [*checks]
    for text in judging:
        for path in [path for path in version.assets if _is_named(path, text)]:
            scripts.pop(path, None)
            if version.assets[path] not in judging:
                judging.append(version.assets[path])
    return sorted(path for path in scripts if path not in version.links and not is_python_test(path))


def _is_named(path: str, text: str) -> bool:
    name = posixpath.basename(path)
    stem = re.escape(name.removesuffix(".py"))
    return name in text or (is_script(path) and bool(re.search(rf"(?:import|from|-m) [\w., ]*\b{stem}\b", text)))


def _is_python(text: str) -> bool:
    try:
        return bool(parse(text).body)
    except InputError:
        return False
