"""Which files declare tools. Those of one folder are offered together, and share the cases in its `evals`."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from budwood.artifacts.discovery import PUT_AWAY, is_put_away, is_python_test
from budwood.artifacts.model import JOINER, Artifact, Problem, Version
from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.cases import native
from budwood.cases.model import Case
from budwood.cases.suite import Suite, read_native_suite
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.catalog.parts import MAX_FILE_BYTES, configured
from budwood.config.settings import PATHS, Settings
from budwood.kinds.tool.listing import SUFFIXES, read_tools
from budwood.kinds.tool.model import ITSELF, Declared
from budwood.repository.tree import each_file_once, links_among, read_text

MAX_TOOLS = 500
_NAMED_FOR_TOOLS = re.compile(r"(?:^|[/._-])tools\.(?:json|ya?ml)$", re.I)


def find_tools(catalog: Catalog, settings: Settings) -> list[Entry]:
    folders: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for path, is_expected in sorted(_candidates(catalog, settings).items()):
        try:
            text = read_text(catalog.tree, path, MAX_FILE_BYTES)
            if read_tools(path, text):
                folders[posixpath.dirname(path)][path] = text
            elif is_expected:
                message = (
                    "It declares no tool in a form that budwood reads; docs/guides/tool-descriptions.md lists them."
                )
                catalog.report(Problem(path=path, level="warning", message=message))
            elif _NAMED_FOR_TOOLS.search(path):
                catalog.skip(path, "named like a list of tools, and declares none in a form that budwood reads")
        except InputError as error:
            catalog.report(Problem(path=path, level="error" if is_expected else "warning", message=str(error)))
    return [entry for folder, files in folders.items() for entry in _entries(catalog, folder, files)]


def _candidates(catalog: Catalog, settings: Settings) -> dict[str, bool]:
    """Give each file that may declare tools, and whether someone has said that it does."""
    found, paths = catalog.case_files, catalog.tree.paths
    with_cases = {
        folder
        for path in paths
        if f"/{path}".lower().endswith(f"/{native.FILE}")
        and (folder := path[: -len(native.FILE)].rstrip("/")) not in found.skill_folders
        and b'"expected_tool"' in catalog.tree.read(path).lower()
    }
    candidates = {
        path: bool(_NAMED_FOR_TOOLS.search(path)) and posixpath.dirname(path) in with_cases
        for path in paths
        if (_NAMED_FOR_TOOLS.search(path) or posixpath.dirname(path) in with_cases)
        and not (is_put_away(path) or is_python_test(path) or found.is_in_a_skill(path))
    }
    for pattern, matches in configured(settings.tools.files, paths).items():
        candidates |= {path: len(matches) == 1 for path in matches if "/evals/" not in f"/{path}"}
        if not any(path.lower().endswith(SUFFIXES) for path in matches):
            message = f"`tools.files` names {code(pattern)}, which is no JSON, YAML or Python file."
            catalog.report(Problem(path=PATHS[0], level="warning", message=message))
    for path in sorted(filter(_NAMED_FOR_TOOLS.search, paths)):
        if path not in candidates and is_put_away(path):
            catalog.skip(path, PUT_AWAY)
    once = each_file_once(catalog.tree, sorted(candidates))
    return {path: candidates[path] for path in once if path.lower().endswith(SUFFIXES)}


def _entries(catalog: Catalog, folder: str, files: dict[str, str]) -> Iterator[Entry]:
    tools = [(path, tool) for path, text in files.items() for tool in read_tools(path, text)]
    first = next(iter(files))
    if len(tools) > MAX_TOOLS:
        message = f"Its folder declares {len(tools):,} tools; the limit is {MAX_TOOLS}."
        catalog.report(Problem(path=first, level="error", message=message))
        return
    if folder in catalog.case_files.skill_folders:
        message = "Its tools are left out, since the cases beside it are a skill's. Move it to a folder of its own."
        catalog.report(Problem(path=first, level="warning", message=message))
        return
    places = [posixpath.join(folder, name) for name in (native.FILE, native.SECOND_FILE)]
    suite = read_native_suite(catalog.case_files, places, first, native.read_selections)
    cases = tuple(_checked(suite, [tool.name for _, tool in tools]))
    if twice := [name for name, times in Counter(tool.name for _, tool in tools).items() if times > 1]:
        suite.problems.append(Problem(path=first, level="error", message=f"Two tools are named {listed(twice)}."))
    for path, tool in tools:
        yield Entry(
            Artifact(kind="tool", name=tool.name, path=path),
            Version(kind="tool", main=path, files=files, links=links_among(catalog.tree, files), parts=(tool.name,)),
            cases=cases,
            problems=tuple(suite.problems),
            case_files=tuple(suite.files),
            dialects=tuple(suite.dialects),
            off_limits=_why_off_limits(tool),
        )


def _why_off_limits(tool: Declared) -> str:
    if JOINER in tool.name:
        return f"has a `{JOINER}` in its name, which here joins the names of tools"
    if tool.description or tool.locate(ITSELF):
        return ""
    return "has no description that is written out, and budwood changes only text that is there"


def _checked(suite: Suite, names: list[str]) -> Iterator[Case]:
    """Spell each expected tool as the list does, and report those that it lacks."""
    spellings = {name.casefold(): name for name in names} | {name: name for name in ("", *names)}
    unknown = set()
    for case in suite.cases:
        wanted = case.expected_tool or ""
        name = spellings.get(wanted, spellings.get(wanted.casefold()))
        unknown |= {wanted} if name is None else set()
        yield case if name in (None, wanted) else case.model_copy(update={"expected_tool": name})
    if unknown:
        message = (
            f"Its cases expect {listed(sorted(unknown))}, and the tools are {listed(names, 20)}. For none, write null."
        )
        suite.problems.append(Problem(path=suite.files[0], level="error", message=message))
