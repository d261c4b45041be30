"""Which files contain a skill's cases: those in its folder, and those elsewhere that name it."""

import contextlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from budwood.artifacts.discovery import PUT_AWAY, SUPPORT_FOLDERS, is_material, is_put_away
from budwood.artifacts.model import Problem, Skipped
from budwood.artifacts.skill import is_skill_file
from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.cases import native
from budwood.cases.dialects import case_format_of, promptfoo, vally
from budwood.cases.plugin_folders import case_folders, is_skill_grader
from budwood.cases.source import Source, read_document
from budwood.repository.listing import Listing, folders_above, inside
from budwood.repository.tree import Tree, each_file_once

_NAMED_FOR_CASES = re.compile(
    r"evals\.json|budwood\.json|(?:.+\.)?evals?\.ya?ml|promptfooconfig(?:\..+)?\.(?:ya?ml|json)|eval[-_]queries\.json"
    r"|trigger[-_](?:tests|evals?|queries)\.(?:ya?ml|json)|(?:train|val|holdout|golden)\.jsonl"
)
_IN_EVALS = re.compile(r"evals?/[^/]+\.(?:jsonl?|ya?ml)")
_CASE_FOLDERS = ("", "evals", "eval", "tests", "benchmark", "datasets")
_STIMULI = re.compile(rb'(?:^|\r|\xef\xbb\xbf)stimuli *:|"stimuli" *: *\[', re.M)
_MOST_SNIFFED_BYTES = 2_000_000
_NO_SUBJECT = "a plugin's case with no `Skill` grader, tag or folder to say which skill's work it grades"
_SKILL_LINK = re.compile(r"file://[^\n]{0,500}?([^/\n]{1,100})/SKILL\.md", re.I)


class CaseFiles:
    """Sorts a repository's files of cases by skill, in one pass."""

    def __init__(self, tree: Tree, names: Mapping[str, str]) -> None:
        """`names` gives each skill's name by its path."""
        self.tree, self.listing, self.names = tree, Listing(tree.paths), names
        self.skill_folders = {posixpath.dirname(path) for path in tree.paths if is_skill_file(path)}
        self.owning_folders = {folder for folder in self.skill_folders if not is_material(folder, self.skill_folders)}
        """The files of a sample skill belong to the skill that has it."""
        self.unread = Listing(tree.unread)
        self.passed_over: list[Skipped] = []
        self.paths: set[str] = set()
        """Those that are named as files of cases are, whether or not a skill was found for them."""
        self.problems: list[Problem] = []
        self._by_skill: dict[str, list[str]] = defaultdict(list)
        self._documents: dict[str, Any] = {}
        self._skills = {posixpath.dirname(path): path for path in names}
        self._groups = {above for folder in self._skills for above in folders_above(folder) if above in self._skills}
        """The skills that contain others, whose cases may lie anywhere in the group."""
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path, name in names.items():
            for key in {name.casefold(), posixpath.basename(posixpath.dirname(path)).casefold()} - {""}:
                self._by_name[key].append(path)
        taken = self._sort_plugin_cases()
        for path in self.listing.under(""):
            if path.lower().endswith((".json", ".jsonl", ".yaml", ".yml")) and taken.isdisjoint(folders_above(path)):
                self._sort(path)

    def of(self, skill_path: str) -> list[str]:
        """List a skill's files, with the one that budwood adds to last, so that adding renames no case."""
        return sorted(
            each_file_once(self.tree, self._by_skill.get(skill_path, ())),
            key=lambda path: path.endswith(native.SECOND_FILE),
        )

    def spelt_like(self, paths: Iterable[str]) -> list[str]:
        found = (path if path in self.tree.paths else self._by_lower_case.get(path.lower()) for path in paths)
        return list(dict.fromkeys(filter(None, found)))

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        return {path.lower(): path for path in self.listing.under("")}

    def is_in_a_skill(self, path: str) -> bool:
        """A skill at the root does not own the whole repository."""
        return any(folder and folder in self.skill_folders for folder in folders_above(path))

    def document(self, path: str) -> Any:
        return self._documents[path] if path in self._documents else read_document(self.tree, path)

    def _sort_plugin_cases(self) -> set[str]:
        """Give the folders that are cases of `claude plugin eval`. The first file of each stands for it."""
        folders = list(case_folders(self.tree, self.listing, self.names))
        for folder in folders:
            path, owners = folder.files[0], folder.owners()
            self.paths.update(folder.files)
            self._documents[path] = folder
            for owner in owners:
                self._by_skill[owner].append(path)
            if folder.fault and not owners:
                self._warn(path, f"It was not read: {folder.fault}")
            elif not folder.subjects() and (not owners or not all(map(is_skill_grader, folder.graders))):
                self.passed_over.append(Skipped(path=path, reason=_NO_SUBJECT))
        return {folder.path for folder in folders}

    def _has_stimuli(self, path: str) -> bool:
        """Vally lets a project name its files as it likes."""
        is_likely = "eval" in path.lower() and path.lower().endswith((".yaml", ".yml"))
        return is_likely and self.tree.size(path) < _MOST_SNIFFED_BYTES and bool(_STIMULI.search(self.tree.read(path)))

    def _sort(self, path: str) -> None:
        home = next((folder for folder in folders_above(path) if folder in self.skill_folders), None)
        name = inside(home or "", path).lower()
        is_sample = bool(home) and name.partition("/")[0] in SUPPORT_FOLDERS
        has_stimuli = not is_sample and self._has_stimuli(path)
        is_named = is_named_for_cases(path) or has_stimuli
        is_placed = _IN_EVALS.fullmatch(name) or (is_named and posixpath.dirname(name) in _CASE_FOLDERS)
        if home in self._skills and (is_placed or (has_stimuli and not is_put_away(path))):
            owners = [self._skills[home]]
            if not home and is_named:
                owners = self._owners(path, default=owners)
        elif (
            is_named
            and (not home or home in self._groups)
            and not is_put_away(path)
            and not path.startswith(".github/workflows/")
        ):
            owners = self._owners(path, default=[])
        else:
            if is_named and path not in self.tree.links and not path.startswith(".github/workflows/"):
                reason = "named like a file of cases, in a place that no listed skill reads" if home else PUT_AWAY
                self.passed_over.append(Skipped(path=path, reason=reason))
            return
        if not owners:
            self.passed_over.append(Skipped(path=path, reason="named like a file of cases, and no skill's"))
        if is_named:
            self.paths.add(path)
        for owner in owners:
            self._by_skill[owner].append(path)

    def _owners(self, path: str, default: list[str]) -> list[str]:
        """Go by the skill that a file names, or else by the name of its folder."""
        folders = [part for part in path.split("/")[:-1] if part.lower() not in _CASE_FOLDERS]
        by_place = [name for name in folders[-1:] if name.casefold() in self._by_name]
        try:
            # A data set of JSON lines names no skill, and may be large.
            if not path.lower().endswith(".jsonl"):
                self._documents[path] = read_document(self.tree, path)
        except InputError as error:
            if not by_place and not default:
                self._warn(path, f"It was not read: {error}")
        names = _skills_named(self._documents.get(path))
        known = [name for name in names if name.casefold() in self._by_name] or by_place
        if by_place and isinstance(document := self._documents.get(path), dict) and "stimuli" in document:
            known = by_place  # The other skills that it names are only its neighbours.
        known = known or self._skills_used(path)
        if names and not known and not default and not path.lower().endswith(".json"):
            self._warn(path, f"Its cases are for {listed(names)}, and there is no such skill.")
        return [owner for name in known for owner in self._closest(path, name)] or default

    def _skills_used(self, path: str) -> list[str]:
        """List the skills that a promptfoo suite's assertions name. Its reader reports a part that is broken."""
        names: list[str] = []
        if case_format_of(document := self._documents.get(path)) == "promptfoo" and isinstance(document, dict):
            with contextlib.suppress(InputError):
                names = promptfoo.skills_named(Source(self.tree, self.listing, path, ""), document)
        return [name for name in dict.fromkeys(names) if name.casefold() in self._by_name]

    def _closest(self, path: str, name: str) -> list[str]:
        """Among skills of one name, take the one whose path has the most in common with the file's."""
        parts = set(path.split("/")[:-1])
        scores = {skill: len(parts.intersection(skill.split("/"))) for skill in self._by_name[name.casefold()]}
        most = max(scores.values())
        best = [skill for skill, score in scores.items() if score == most]
        if len(best) > 1:
            self._warn(path, f"Several skills are named {code(name)}: {listed(best)}. Move it into the one it tests.")
            return []
        return best

    def _warn(self, path: str, message: str) -> None:
        self.problems.append(Problem(path=path, level="warning", message=message, is_gap=True))


def is_named_for_cases(path: str) -> bool:
    return bool(_NAMED_FOR_CASES.fullmatch(posixpath.basename(path).lower()))


def skill_linked(value: Any) -> str | None:
    """Give the name of the folder whose `SKILL.md` a promptfoo `file://` value points to."""
    match = _SKILL_LINK.fullmatch(value.strip()) if isinstance(value, str) else None
    return match[1] if match else None


def _skills_named(document: Any) -> list[str]:
    if not isinstance(document, dict):
        return []
    if isinstance(name := document.get("skill") or document.get("skill_name"), str):
        return [name]
    if "stimuli" in document:
        return list(dict.fromkeys(vally.skills_named(document)))
    names, waiting = [], [document]
    for value in waiting:
        waiting += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        names.append(skill_linked(value))
    return [name for name in dict.fromkeys(names) if name]
