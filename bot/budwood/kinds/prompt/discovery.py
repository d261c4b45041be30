"""Which files are prompts. A file's sections share the cases in `evals/`, in a file named after it."""

import posixpath
from collections.abc import Iterator

from budwood.artifacts.discovery import PUT_AWAY, is_put_away
from budwood.artifacts.model import Artifact, Problem, Version
from budwood.artifacts.skill import is_skill_file
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.cases import native
from budwood.cases.suite import read_native_suite
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.catalog.parts import configured
from budwood.config.settings import PATHS, Settings
from budwood.kinds.prompt.sections import read_sections
from budwood.kinds.python_source import MAX_SOURCE_BYTES
from budwood.repository.tree import each_file_once, links_among, read_text

_USUAL = ("agents.md", "claude.md", "soul.md")
_MAX_SECTIONS = 300


def find_prompts(catalog: Catalog, settings: Settings) -> Iterator[Entry]:
    for path, (strings, is_configured) in sorted(_files(catalog, settings).items()):
        try:
            yield from _entries(catalog, settings, path, tuple(dict.fromkeys(strings)))
        except InputError as error:
            catalog.report(Problem(path=path, level="error" if is_configured else "warning", message=str(error)))


def _files(catalog: Catalog, settings: Settings) -> dict[str, tuple[list[str], bool]]:
    """Give each file with the strings that are named in it, and whether the settings name it."""
    files: dict[str, tuple[list[str], bool]] = {}
    usual = [path for path in sorted(catalog.tree.paths) if posixpath.basename(path).lower() in _USUAL]
    for path in usual:
        if not (is_put_away(path) or catalog.case_files.is_in_a_skill(path)):
            files[path] = ([], False)
    for given in settings.prompts.files:
        pattern, _, string = given.partition(":")
        matches = configured([pattern], catalog.tree.paths)[pattern]
        usable = [
            p
            for p in matches
            if p.endswith(".py") == bool(string) and "/evals/" not in f"/{p}" and not is_skill_file(p)
        ]
        for path in usable:
            files[path] = ([*files.get(path, ([], True))[0], *filter(None, [string.strip()])], True)
        if not usable:
            message = f"`prompts.files` names {code(given)}, which is no prompt. Give a file, or `file.py:NAME`."
            catalog.report(Problem(path=PATHS[0], level="warning", message=message))
    kept = {path: files[path] for path in each_file_once(catalog.tree, files)}
    for path in (path for path in usual if path not in kept):
        if path in files:
            catalog.skip(path, "the same file, through a link, as a prompt that is listed")
        elif is_put_away(path):
            catalog.skip(path, PUT_AWAY)
    return kept


def _entries(catalog: Catalog, settings: Settings, path: str, strings: tuple[str, ...]) -> Iterator[Entry]:
    files = {path: read_text(catalog.tree, path, MAX_SOURCE_BYTES)}
    links = links_among(catalog.tree, files)
    sections = read_sections(path, files[path], strings)
    if len(sections) > _MAX_SECTIONS:
        raise InputError(f"It has {len(sections):,} sections; the limit is {_MAX_SECTIONS}.", "Split it.")
    folder, name = posixpath.split(path)
    cases_file = posixpath.join(folder, "evals", f"{posixpath.splitext(name)[0]}.json")
    suite = read_native_suite(catalog.case_files, [cases_file], path, native.read)
    if any(case.should_trigger is not None for case in suite.cases):
        message = "A prompt is always loaded, so `should_trigger` means nothing here. Remove it."
        suite.problems.append(Problem(path=suite.files[0], level="error", message=message))
    for name, section in sections.items():
        if section.spot.value.strip():
            is_identity = section.is_identity(settings.prompts.identity)
            yield Entry(
                Artifact(kind="prompt", name=name, path=path),
                Version(kind="prompt", main=path, files=files, links=links, parts=(name,), strings=strings),
                cases=tuple(suite.cases),
                problems=tuple(suite.problems),
                case_files=tuple(suite.files),
                dialects=tuple(suite.dialects),
                off_limits="is an identity section, which budwood never edits" if is_identity else "",
                new_cases_file=cases_file,
            )
