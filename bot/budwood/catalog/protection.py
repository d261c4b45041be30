"""Skills that are not budwood's to change: pinned by their owners, or kept by someone else."""

import posixpath
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from budwood.base.errors import InputError, describe_invalid
from budwood.base.markdown import code
from budwood.base.values import Value
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.config.settings import Settings
from budwood.repository.documents import parse_json, parse_yaml
from budwood.repository.listing import folders_above
from budwood.repository.tree import Tree, read_text, read_without_bom

_OTHERS_FOLDERS = {"vendored", "third_party", "third-party", "thirdparty"}


class Protection(Value):
    kind: Literal["pinned", "bundled", "vendored", "unknown"]
    """It is `unknown` when a file that may protect the skill cannot be read."""
    reason: str
    """Markdown that can follow the skill's name."""


class _Usage(Value):
    pinned: bool | None = None


class _Installed(Value):
    install_path: str | None = None


class _Lock(Value):
    installed: dict[str, _Installed] = {}


class _SkillsConfig(Value):
    external_dirs: list[str] | str | None = None


def protections(catalog: Catalog, settings: Settings) -> dict[str, Protection]:
    """Give, by path, each skill that no unattended run may change."""
    found = {}
    for protection, entries in _marked(catalog, settings):
        for entry in entries:
            if entry.artifact.path not in found or protection.kind == "pinned":
                found[entry.artifact.path] = protection
    protected = {file: path for path in found if (kept := catalog.at(path)) for file in _editable(kept)}
    for entry in catalog.entries:
        if entry.artifact.path not in found and (shared := sorted(_editable(entry) & protected.keys())):
            other = protected[shared[0]]
            reason = f"shares {code(shared[0])} with {code(other)}, which {found[other].reason}"
            found[entry.artifact.path] = Protection(kind=found[other].kind, reason=reason)
    return found


def _editable(entry: Entry) -> set[str]:
    """Through a link, an edit to one skill can be an edit to another."""
    return set(map(entry.version.real_path, entry.version.files)) if entry.version else set()


def require_unpinned(catalog: Catalog, settings: Settings, entry: Entry) -> None:
    protection = protections(catalog, settings).get(entry.artifact.path)
    if protection and protection.kind == "pinned":
        raise InputError(f"{code(entry.artifact.name)} {protection.reason}.", "To change it, remove the pin first.")


def _marked(catalog: Catalog, settings: Settings) -> Iterator[tuple[Protection, list[Entry]]]:
    pinned = [entry for name in settings.skills.pinned for entry in catalog.matching(name)]
    yield Protection(kind="pinned", reason="is pinned by `skills.pinned`"), pinned
    roots: dict[str, list[Entry]] = {}
    for entry in catalog.entries:
        for folder in folders_above(entry.folder):
            roots.setdefault(folder, []).append(entry)
    for root, entries in sorted(roots.items()):
        if posixpath.basename(root).lower() in _OTHERS_FOLDERS:
            yield Protection(kind="vendored", reason=f"is vendored in {code(root)}"), entries
        for name, (kind, read) in _MARKERS.items():
            if (path := posixpath.join(root, name)) not in catalog.tree.paths:
                continue
            try:
                names, folders = read(catalog.tree, path)
            except (InputError, ValidationError) as error:
                cause = error.message if isinstance(error, InputError) else describe_invalid(error)
                reason = f"may be {kind}, since {code(path)} cannot be read ({code(cause.rstrip('.'))})"
                yield Protection(kind="unknown", reason=reason), entries
                continue
            places = {posixpath.normpath(posixpath.join(root, folder.replace("\\", "/"))) for folder in folders}
            wanted = {name.casefold() for name in names}
            named = [
                entry
                for entry in entries
                if entry.artifact.name.casefold() in wanted or places.intersection(folders_above(entry.artifact.path))
            ]
            yield Protection(kind=kind, reason=f"is {kind}, according to {code(path)}"), named


def _usage(tree: Tree, path: str) -> tuple[list[str], list[str]]:
    records = TypeAdapter(dict[str, _Usage]).validate_python(_json(tree, path))
    return [name for name, record in records.items() if record.pinned], []


def _manifest(tree: Tree, path: str) -> tuple[list[str], list[str]]:
    return [line.partition(":")[0].strip() for line in read_without_bom(tree, path).splitlines()], []


def _lock(tree: Tree, path: str) -> tuple[list[str], list[str]]:
    installed = _Lock.model_validate(_json(tree, path)).installed
    return list(installed), [each.install_path for each in installed.values() if each.install_path]


def _config(tree: Tree, path: str) -> tuple[list[str], list[str]]:
    """Many programs have a `config.yaml`, so one that does not name the setting is not even parsed."""
    config = parse_yaml(read_text(tree, path)) if b"external_dirs" in tree.read(path) else None
    skills = config.get("skills") if isinstance(config, dict) else None
    folders = _SkillsConfig.model_validate(skills or {}).external_dirs or []
    return [], [folders] if isinstance(folders, str) else folders


def _json(tree: Tree, path: str) -> Any:
    return parse_json(read_without_bom(tree, path).strip() or "{}")


# Hermes' files, each with a reader of the names and folders that it lists.
_MARKERS: dict[str, tuple[Literal["pinned", "bundled", "vendored"], Any]] = {
    ".usage.json": ("pinned", _usage),
    ".bundled_manifest": ("bundled", _manifest),
    ".hub/lock.json": ("vendored", _lock),
    "config.yaml": ("vendored", _config),
}
