"""The folders of `claude plugin eval`: which are cases, what their files say, and which skills each is about."""

import contextlib
import json
import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import regex

from budwood.artifacts.discovery import is_material, is_put_away
from budwood.artifacts.skill import body_start, parse_skill
from budwood.base.errors import InputError
from budwood.cases.assertions import compile_pattern
from budwood.cases.source import Row, mapping, read_document, several
from budwood.repository.listing import Listing, folders_above, inside, resolve
from budwood.repository.tree import Tree, read_text

_MANIFEST = ".claude-plugin/plugin.json"
_CASE_FILES = ("case.yaml", "prompt.md")


@dataclass
class CaseFolder:
    path: str
    suite: str
    """The folder of evals that it lies in."""
    files: list[str]
    """Those that make the case: its prompt, its fields and its graders."""
    plugin: str = ""
    """The plugin's name."""
    skills: dict[str, str] = field(default_factory=dict)
    """The path of each of the plugin's skills, by its folder's name."""
    names: dict[str, str] = field(default_factory=dict)
    """The name in each one's front matter, by its path. Claude may call it by that too."""
    fields: Row = field(default_factory=dict)
    graders: list[Row] = field(default_factory=list)
    fault: InputError | None = None

    def skills_meant(self, grader: Row) -> list[str]:
        """List the skills whose loading a grader would count."""
        if not is_skill_grader(grader):
            return []
        pattern = str(grader.get("input_match") or "")
        with contextlib.suppress(InputError, TimeoutError):
            compile_pattern(pattern)
            return [
                name
                for name, path in self.skills.items()
                if any(regex.search(pattern, call, timeout=1) for call in _calls(self.plugin, {name, self.names[path]}))
            ]
        return []

    def subjects(self) -> list[str]:
        """List the skills whose work the case grades: those that it expects to load, or else is named or tagged for."""
        wanting = (each for each in self.graders if each.get("min") != 0 and each.get("input_match"))
        labels = [*inside(self.suite, self.path).split("/"), *map(str, several(self.fields.get("tags")))]
        command = regex.match(r"\s*/(?:[\w-]+:)?([\w-]+)", str(self.fields.get("prompt")))
        return (
            list(dict.fromkeys(name for grader in wanting for name in self.skills_meant(grader)))
            or [name for name in self.skills if name in labels or (command and name == command[1])]
            or (list(self.skills) if len(self.skills) == 1 else [])
        )

    def owners(self) -> list[str]:
        """Give the paths of its subjects, and of the skills that it forbids."""
        forbidden = [name for each in self.graders if each.get("max") == 0 for name in self.skills_meant(each)]
        return [self.skills[name] for name in dict.fromkeys(self.subjects() + forbidden)]


def is_skill_grader(grader: Row) -> bool:
    return (grader.get("type"), grader.get("tool")) == ("tool_used", "Skill")


def case_folders(tree: Tree, listing: Listing, skills: Mapping[str, str]) -> Iterator[CaseFolder]:
    """`skills` gives each skill's name by its path. Whatever lies in a case's folder is that case's own."""
    candidates = {posixpath.dirname(path) for path in tree.paths if posixpath.basename(path) in _CASE_FILES}
    taken: set[str] = set()
    homes = set(map(posixpath.dirname, skills))
    for path in sorted(candidates):
        suite = _suite_of(tree, path)
        if suite is None or taken.intersection(folders_above(path)):
            continue
        above = posixpath.dirname(suite)
        if is_put_away(above) or (above not in homes and is_material(above, homes)):
            continue
        own = [file for name in _CASE_FILES if (file := f"{path}/{name}") in tree.paths]
        graders = [file for file in listing.under(f"{path}/graders") if file.endswith(".md")]
        graders = sorted(file for file in graders if posixpath.dirname(file) == f"{path}/graders")
        folder = CaseFolder(path, suite, own + graders)
        try:
            _read(tree, folder)
        except InputError as error:
            folder.fault = error
        # Other tools have a `prompt.md` or a `case.yaml` too.
        is_ours = any("type" in each for each in folder.graders) and ("prompt" in folder.fields or bool(graders))
        if is_ours or (folder.fault and (graders or _names_graders(tree, own[0]))):
            taken.add(path)
            _find_skills(tree, folder, skills)
            yield folder


def page(tree: Tree, path: str) -> tuple[Row, str]:
    """Give a Markdown file's front matter, if it has any, and its body."""
    try:
        text = regex.sub(r"\r\n?", "\n", read_text(tree, path))
        head, body = text[: body_start(text)], text[body_start(text) :]
        return parse_skill(text).fields if head.strip("\ufeff- \t\n") else {}, body.strip()
    except InputError as error:
        raise error.in_file(path) from error


def _read(tree: Tree, folder: CaseFolder) -> None:
    """`prompt.md` overrides `case.yaml`, and the files in `graders` come after the graders that it lists."""
    for path in folder.files:
        if path == f"{folder.path}/case.yaml":
            top = mapping(read_document(tree, path), "The file")
            folder.graders += [mapping(each, "A grader") for each in several(top.pop("graders", None))]
            for key in ("execution", "context"):
                folder.fields |= mapping(top.pop(key, None), f"Its `{key}`")
            folder.fields |= top
            continue
        fields, body = page(tree, path)
        if path == f"{folder.path}/prompt.md":
            folder.fields |= fields | ({"prompt": body} if body else {})
        elif fields or posixpath.basename(path).lower() != "readme.md":
            folder.graders.append({"pattern" if fields.get("type") == "regex" else "criteria": body} | fields)


def _names_graders(tree: Tree, path: str) -> bool:
    return b"schema_version" in (data := tree.read(path)) and b"graders" in data


def _suite_of(tree: Tree, case: str) -> str | None:
    """The folder of evals is the one that the nearest plugin's manifest names, or else `evals`."""
    above = list(folders_above(case))
    root = next((folder for folder in above if posixpath.join(folder, _MANIFEST) in tree.paths), None)
    experimental = _manifest(tree, root).get("experimental") if root is not None else None
    named = resolve(root or "", str(experimental.get("evals"))) if isinstance(experimental, dict) else None
    suite = next((folder for folder in above if folder == named or posixpath.basename(folder) == "evals"), None)
    return None if suite is None or inside(suite, case).split("/")[0] in ("results", "mocks") else suite


def _find_skills(tree: Tree, folder: CaseFolder, skills: Mapping[str, str]) -> None:
    above = list(folders_above(folder.suite))
    homes = {posixpath.dirname(path): path for path in skills}
    nearest = next((each for each in above if posixpath.join(each, _MANIFEST) in tree.paths), above[0])
    given = [resolve(folder.path, str(path)) for path in several(folder.fields.get("plugins"))]
    roots = [root for root in given if root is not None] or [nearest]
    folder.plugin = str(_manifest(tree, roots[0]).get("name") or posixpath.basename(roots[0]))
    home = next((homes[each] for each in above if each and each in homes), None)
    paths = [home] if home else [path for path in skills if set(roots).intersection(folders_above(path))]
    folder.names = {path: skills[path] for path in paths}
    folder.skills = {posixpath.basename(posixpath.dirname(path)) or skills[path]: path for path in paths}


def _manifest(tree: Tree, root: str) -> dict[str, Any]:
    path = posixpath.join(root, _MANIFEST)
    with contextlib.suppress(InputError):
        return mapping(read_document(tree, path), "The manifest") if path in tree.paths else {}
    return {}


def _calls(plugin: str, names: set[str]) -> list[str]:
    return [json.dumps({"skill": each}, separators=(",", ":")) for name in names for each in (name, f"{plugin}:{name}")]
