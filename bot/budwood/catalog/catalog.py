"""Everything in a repository that budwood can work on, with what is wrong with it."""

import difflib
import posixpath
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from budwood.artifacts.discovery import SUPPORT_FOLDERS, is_put_away, sort_skill_files
from budwood.artifacts.model import JOINER, Artifact, Problem, Skipped, Version
from budwood.artifacts.skill import MAX_SKILL_BYTES, departures, is_skill_file, parse_skill
from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.base.registry import kind_names, part_of
from budwood.cases.discovery import CaseFiles, is_named_for_cases
from budwood.cases.suite import read_suite
from budwood.catalog.contents import read_contents
from budwood.catalog.entry import Entry
from budwood.catalog.needs import needs_of
from budwood.catalog.parts import joined
from budwood.config.settings import Settings, read_settings
from budwood.repository.links import Unread
from budwood.repository.listing import folders_above
from budwood.repository.tree import Tree, links_among, read_text

_USUAL_FILE = re.compile(
    r"(?:agents|claude|soul|memory|user)\.md|budwood\.ya?ml|(?:.*[._-])?tools\.(?:json|ya?ml)", re.I
)
_USUAL_FOLDERS = {"skills", "plugins", "evals", "memories"}


class Catalog:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        paths, self._other_skill_files = sort_skill_files(tree)
        skills = [_read_skill(tree, path) for path in paths]
        found = CaseFiles(tree, {skill.artifact.path: skill.artifact.name for skill in skills})
        self.entries = [_completed(skill, found) for skill in skills]
        """The skills."""
        self.case_files = found
        self._unread, passed_over = _sort_unread(found)
        self._problems = self._unread + found.problems + _name_clashes(self.entries)
        self._skipped = self._other_skill_files + passed_over + found.passed_over

    @cached_property
    def all_entries(self) -> list[Entry]:
        """The artifacts of every kind. Broken settings, which stop every run, hide only those that they name."""
        try:
            settings = read_settings(self.tree)
        except InputError:
            settings = Settings()
        return [entry for finder in finders() for entry in finder.find(self, settings)]

    @cached_property
    def others(self) -> list[Entry]:
        """The artifacts that are not skills."""
        skills = {entry.artifact for entry in self.entries}
        return [entry for entry in self.all_entries if entry.artifact not in skills]

    @property
    def problems(self) -> list[Problem]:
        own = [problem for entry in self.all_entries for problem in entry.problems]
        return list(dict.fromkeys(own + self._problems))

    @property
    def passed_over(self) -> list[Skipped]:
        """What is left out by design. A file that another artifact turned out to read is not."""
        own = [each for entry in self.all_entries for each in entry.passed_over]
        used = {path for entry in self.all_entries for path in entry.case_files}
        return list({each.path: each for each in own + self._skipped if each.path not in used}.values())

    @property
    def gaps(self) -> list[str]:
        """Say what could not be read, and may contain any skill's cases or related skills."""
        gaps = [problem.as_gap() for problem in self.case_files.problems]
        if unread := [problem.path for problem in self._unread]:
            gaps.append(f"Skills and cases that cannot be read: any in {listed(unread)}; `budwood check` says why.")
        return gaps

    @property
    def unread_paths(self) -> set[str]:
        """The paths that an agent might load, and that no skill's version has."""
        unread = {problem.path for problem in self._unread}.union(*(entry.unread for entry in self.entries))
        return unread.difference(*(entry.version.whole.files for entry in self.entries if entry.version))

    def skip(self, path: str, reason: str) -> None:
        self._skipped.append(Skipped(path=path, reason=reason))

    def report(self, problem: Problem) -> None:
        """Note a problem that is no artifact's own."""
        self._problems.append(problem)

    @property
    def scored_entries(self) -> list[Entry]:
        """Those that a search can start on with no report: the skills, and any others that have cases."""
        return [*self.entries, *(entry for entry in self.others if entry.cases and not entry.off_limits)]

    def of_kind(self, kind: str) -> list[Entry]:
        return [entry for entry in self.all_entries if entry.artifact.kind == kind]

    def touched_by(self, paths: Iterable[str]) -> list[Entry]:
        """List the artifacts whose own or linked files are among some changed paths. Cases are not their own."""
        changed = set(paths)
        # A deleted file is in no version, and a binary one never was.
        emptied = {
            above
            for path in changed
            for folder in folders_above(path)
            for above, _, name in [folder.rpartition("/")]
            if name in SUPPORT_FOLDERS
        }
        return [entry for entry in self.entries if entry.folder in emptied or not changed.isdisjoint(entry.paths)]

    def at(self, address: str) -> Entry | None:
        if skill := next((entry for entry in self.entries if entry.artifact.path == address), None):
            return skill
        exact = (entry for entry in self.all_entries if entry.artifact.address == address)
        return next(exact, None) or (self._together(address) if "#" in address else None)

    def successor(self, skill: Entry, earlier: "Catalog") -> Entry | None:
        """Find what became of an earlier catalog's skill, which may have moved."""
        moved = (e for e in self.entries if _is_named(e, skill.artifact.name) and not earlier.at(e.artifact.path))
        return self.at(skill.artifact.path) or next(moved, None)

    def skills_named(self, wanted: str) -> list[Entry]:
        return [entry for entry in self.entries if _is_named(entry, wanted)]

    def matching(self, wanted: str) -> list[Entry]:
        """List the artifacts that `name`, `kind:name` or a path stands for. A part of a name stands for none.

        A skill has the first claim to a name. The path of a list of tools stands for all of them together.
        """
        if skills := self.skills_named(wanted):
            return skills
        if exact := self.at(wanted):
            return [exact]
        found = [entry for entry in self.all_entries if _is_named(entry, wanted)]
        families = {(entry.artifact.kind, entry.artifact.family) for entry in found}
        if len(families) == 1 and found[0].artifact.traits.shares_folder:
            return [joined(found)]
        return found or list(filter(None, [self._together(wanted)]))

    def _together(self, wanted: str) -> Entry | None:
        """Read `A+B`, with or without a kind or a path in front."""
        first, *others = wanted.split(JOINER)
        for entry in (entry for entry in self.all_entries if others and _is_named(entry, first)):
            kin = [e for e in self.of_kind(entry.artifact.kind) if e.artifact.family == entry.artifact.family]
            rest = [next((e for e in kin if e.artifact.name.casefold() == o.casefold()), None) for o in others]
            if all(rest):
                return joined([entry, *filter(None, rest)])
        return None

    def find(self, wanted: str) -> Entry:
        found = self.matching(wanted)
        if len(found) == 1:
            return found[0]
        if found:
            paths = listed(entry.artifact.address for entry in found)
            raise InputError(f"Several {_noun(found)}s are named {code(wanted)}: {paths}.", "Give the one you mean.")
        noun, names = _noun(self.all_entries), [entry.artifact.name for entry in self.all_entries]
        near = self.near_names(wanted.rpartition(":")[2], self.all_entries)
        hint = f"Near names: {listed(near)}." if near else f"The {noun}s here: {listed(names, 20) or 'none'}."
        raise InputError(f"No such {noun}: {code(wanted)}.", " ".join([hint, *self._where_else(wanted)]))

    def _where_else(self, wanted: str) -> list[str]:
        """Mention the skill files of that name that were skipped, and the places that cannot be read."""
        unread = {problem.path: self.tree.unread[problem.path] for problem in self._unread}
        reasons = unread | {each.path: each.reason for each in self._other_skill_files}
        name = f"/{wanted.removeprefix('skill:').strip('/').casefold()}/"
        paths = [path for path in reasons if name in f"/{path.casefold()}/"] or list(unread)
        return [f"{code(path)} is left out: it is {reasons[path]}." for path in paths[:3]]

    def near_names(self, wanted: str, among: list[Entry] | None = None) -> list[str]:
        names = {entry.artifact.name.casefold(): entry.artifact.name for entry in among or self.likely_entries}
        holding = [name for name in names if wanted.casefold() in re.split(r"[-_ ]", name)]
        near = holding + difflib.get_close_matches(wanted.casefold(), names, cutoff=0.7)
        return [names[name] for name in dict.fromkeys(near)]

    @property
    def likely_entries(self) -> list[Entry]:
        """Those that a request may be about without naming them."""
        return [entry for entry in self.all_entries if entry.artifact.traits.has_telling_name]

    def mentioned_in(self, text: str) -> list[Entry]:
        """List the skills whose whole name is a word of the text, or else the other artifacts whose name is.

        Where there are skills, another's name counts only if it is written as code is, and so is no ordinary word.
        """
        words = {word.strip("-_") for word in re.findall(r"[\w-]+", text.casefold())}
        named = [entry for entry in self.likely_entries if entry.artifact.name.casefold() in words]
        skills = [entry for entry in self.entries if entry.artifact.name.casefold() in words]
        return skills or [entry for entry in named if not self.entries or _is_spelt_as_code(entry.artifact.name, text)]


class Finder(ABC):
    """What the catalog asks of a kind."""

    @abstractmethod
    def find(self, catalog: Catalog, settings: Settings) -> list[Entry]:
        """List a repository's artifacts of this kind that can be evolved. The catalog has read its skills by then."""

    @abstractmethod
    def changed(self, base: Catalog, head: Catalog, paths: Sequence[str]) -> list[tuple[Entry, Entry]]:
        """Pair each artifact that a change to `paths` is to be measured on with what it became."""

    def only_checked(self, catalog: Catalog) -> tuple[list[Entry], list[Skipped]]:
        """Give what `budwood check` lists or skips besides, and no search can start on."""
        return [], []


def finders() -> list[Finder]:
    return [part_of(kind, "FINDER") for kind in kind_names()]


def _is_spelt_as_code(name: str, text: str) -> bool:
    return bool(re.search(r"_|[a-z][A-Z]", name)) or any(spelling in text for spelling in (f"`{name}`", f"{name}.py"))


def _is_named(entry: Entry, wanted: str) -> bool:
    artifact = entry.artifact
    names = [artifact.name, artifact.path, artifact.address]
    names += [str(PurePosixPath(artifact.path).parent)] if artifact.traits.is_named_by_folder else []
    return wanted.casefold().rstrip("/").removeprefix(f"{artifact.kind}:") in map(str.casefold, names)


def _noun(entries: list[Entry]) -> str:
    return "skill" if all(entry.artifact.traits.has_bare_name for entry in entries) else "artifact"


def _read_skill(tree: Tree, path: str) -> Entry:
    folder_name = PurePosixPath(path).parent.name
    artifact, version = Artifact(kind="skill", name=folder_name or "skill", path=path), None
    try:
        version = Version(kind="skill", main=path, files={path: read_text(tree, path, MAX_SKILL_BYTES)})
        skill = parse_skill(version.text)
    except InputError as error:
        return Entry(artifact, version, problems=(Problem(path=path, level="error", message=str(error)),))
    problems = [Problem(path=path, level="warning", message=message) for message in departures(skill, folder_name)]
    if not skill.description:
        message = "The front matter has no `description`. Say what the skill does and when to use it."
        problems.insert(0, Problem(path=path, level="error", message=message))
    return Entry(
        Artifact(kind="skill", name=skill.name or artifact.name, path=path),
        version,
        skill.description,
        problems=tuple(problems),
        allowed_tools=skill.allowed_tools,
        related=skill.related,
        offer=skill.offer,
    )


def _completed(entry: Entry, found: CaseFiles) -> Entry:
    """Add a skill's cases and its other files."""
    path = entry.artifact.path
    suite = read_suite(found, path)
    if entry.version:
        contents = read_contents(found, path, entry.version.text, suite)
        entry = replace(
            entry,
            version=contents.version,
            linked=tuple(contents.linked),
            passed_over=tuple({each.path: each for each in contents.passed_over + suite.passed_over}.values()),
            unread=tuple(contents.unread),
            needs=needs_of(contents.version),
        )
        suite.problems[:0] = contents.problems
    if entry.description and not entry.offer and any(case.should_trigger for case in suite.cases):
        message = "`disable-model-invocation` keeps agents from picking it, so cases that should trigger it all fail."
        suite.problems.append(Problem(path=path, level="warning", message=message, is_gap=True))
    return replace(
        entry,
        cases=tuple(map(entry.adopt, suite.cases)),
        problems=(*entry.problems, *suite.problems),
        case_files=tuple(dict.fromkeys([*suite.files, *links_among(found.tree, suite.files).values()])),
        dialects=tuple(suite.dialects),
    )


def _name_clashes(entries: list[Entry]) -> list[Problem]:
    counts = Counter(entry.artifact.name.casefold() for entry in entries)
    return [
        Problem(path=a.path, level="warning", message=f"Another skill is named {code(a.name)}. Ask for it by its path.")
        for a in (entry.artifact for entry in entries)
        if counts[a.name.casefold()] > 1
    ]


def _sort_unread(found: CaseFiles) -> tuple[list[Problem], list[Skipped]]:
    """Warn of unreadable paths that may matter, and list the other links. Each skill reports those in its folder."""
    problems, passed_over = [], []
    for path, reason in sorted(found.tree.unread.items()):
        may_hold_skills = reason is not Unread.IGNORED and not _USUAL_FOLDERS.isdisjoint(path.lower().split("/")[-3:])
        is_usual = is_named_for_cases(path) or _USUAL_FILE.fullmatch(posixpath.basename(path))
        is_skill = is_skill_file(path)
        if found.is_in_a_skill(path) and not is_skill:
            continue
        if not is_put_away(path) and (is_skill or is_usual or may_hold_skills or reason is Unread.SUBMODULE):
            problems.append(Problem(path=path, level="warning", message=f"Runs cannot read it: it is {reason}."))
        elif is_skill or reason is not Unread.IGNORED:
            passed_over.append(Skipped(path=path, reason=reason))
    return problems, passed_over
