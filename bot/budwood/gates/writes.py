"""The structural gates on a write: all that can be checked at once, with no model."""

import posixpath
from collections.abc import Sequence

from budwood.artifacts.model import Artifact, Version
from budwood.artifacts.skill import parse_skill
from budwood.base.markdown import code, listed
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.catalog.memory_files import read_memory, target_of
from budwood.catalog.places import ARCHIVE, USAGE_FILE
from budwood.config.settings import Settings
from budwood.gates.finding import Finding, finding_of
from budwood.gates.memory import added_entries, check_cap, check_screening
from budwood.gates.text import check_secrets, check_structure
from budwood.repository.listing import folders_above
from budwood.repository.tree import Tree, each_file_once, real_path, through_links


def files_in(tree: Tree, paths: Sequence[str]) -> Version:
    """Give some files as text to compare. One that is absent is left out."""
    return Version(
        kind="skill", main=paths[0], files={p: tree.read(p).decode(errors="replace") for p in paths if p in tree.paths}
    )


def check_write(
    before: Tree, after: Tree, paths: Sequence[str], settings: Settings
) -> tuple[list[Artifact], list[Finding]]:
    """Give the artifacts that some changed paths belong to, and the findings."""
    had, has = ({entry.folder: entry for entry in Catalog(tree).entries} for tree in (before, after))
    owners = {path: _owner(path, had | has) for path in paths}
    skills = {entry.folder: entry for entry in owners.values() if entry}
    reached = each_file_once(after, filter(target_of, through_links(before, after, paths)))
    unowned = {path for path in paths if not owners[path] and not _is_archive(path)}
    memories = [path for path in reached if real_path(after, path) in unowned]
    strays = sorted(unowned - {real_path(after, path) for path in memories})
    problems = [f"{listed(strays)} would be in no skill and no memory."] if strays else []
    findings = [finding_of("reach", problems, "It changes only skills' own folders and memory.")]
    findings += [_check_skill(had.get(folder), has[folder]) for folder in skills if folder in has]
    artifacts = [entry.artifact for entry in skills.values()]
    for path in memories:
        old, new = (read_memory(tree, settings, path) for tree in (before, after))
        findings += [check_cap(old.memory, new.memory, new.cap), check_screening(added_entries(old.memory, new.memory))]
        artifacts.append(new.artifact)
    # A file that only moves to or from the archive adds nothing.
    moved = {before.read(path) for path in paths if path in before.paths}
    written = [path for path in paths if path in after.paths and after.read(path) not in moved]
    return artifacts, [*findings, check_secrets(*(files_in(tree, written or [""]) for tree in (before, after)))]


def _owner(path: str, skills: dict[str, Entry]) -> Entry | None:
    """A skill at the root owns only what is its own."""
    holding = (skills[folder] for folder in folders_above(path) if folder and folder in skills)
    linking = (entry for entry in skills.values() if entry.version and path in entry.version.links.values())
    root = skills.get("")
    return next(holding, None) or next(linking, root if root and path in root.paths else None)


def _is_archive(path: str) -> bool:
    return ARCHIVE in path.split("/") or posixpath.basename(path) == USAGE_FILE


def _check_skill(old: Entry | None, new: Entry) -> Finding:
    """A flaw that the skill already had fails nothing."""
    path = new.artifact.path
    errors = [
        p.message for p in new.problems if (p.level, p.path) == ("error", path) and not (old and p in old.problems)
    ]
    if not errors and new.description and new.version and not parse_skill(new.version.text).body.strip():
        errors = ["There are no instructions after the front matter."]
    if errors or new.version is None:
        return finding_of("structure", [f"{code(path)}: {error}" for error in errors], "The file cannot be read.")
    return check_structure(old.version if old and old.version else new.version.without_skill(), new.version)
