"""Which files are tool code: those that the settings name, and the Python in a skill's `scripts`."""

import posixpath
from collections.abc import Iterator

from budwood.artifacts.discovery import is_python_test
from budwood.artifacts.model import Artifact, Problem, Version
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.catalog.parts import configured
from budwood.config.settings import PATHS, Settings
from budwood.kinds.python_source import MAX_SOURCE_BYTES
from budwood.repository.tree import read_text, real_path


def find_code(catalog: Catalog, settings: Settings) -> Iterator[Entry]:
    texts = {
        real_path(catalog.tree, path): text
        for skill in catalog.entries
        for path, text in (skill.version.assets.items() if skill.version else ())
        if path.startswith(posixpath.join(skill.folder, "scripts/")) and _is_code(path)
    }
    for pattern, matches in configured(settings.code.files, catalog.tree.paths).items():
        if not any(map(_is_code, matches)):
            message = f"`code.files` names {code(pattern)}, which is no Python file, or only tests."
            catalog.report(Problem(path=PATHS[0], level="warning", message=message))
        for path in filter(_is_code, matches):
            try:
                texts[real_path(catalog.tree, path)] = read_text(catalog.tree, path, MAX_SOURCE_BYTES)
            except InputError as error:
                catalog.report(Problem(path=path, level="error", message=str(error)))
    for path, text in sorted(texts.items()):
        if text.strip():
            artifact = Artifact(kind="code", name=posixpath.basename(path).removesuffix(".py"), path=path)
            yield Entry(artifact, Version(kind="code", main=path, files={path: text}))


def skills_with(catalog: Catalog, path: str) -> list[Entry]:
    return [
        skill
        for skill in catalog.entries
        if skill.version and path in map(skill.version.real_path, skill.version.assets)
    ]


def _is_code(path: str) -> bool:
    return path.endswith(".py") and not is_python_test(path)
