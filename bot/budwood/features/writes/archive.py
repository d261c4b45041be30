"""Archiving, restoring and pinning skills, in the places and files that Hermes uses."""

import json
import posixpath
import re
from datetime import datetime

from budwood.artifacts.skill import is_skill_file, parse_skill
from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.catalog.places import ARCHIVE, USAGE_FILE, archived_folders, root_of
from budwood.catalog.protection import protections, require_unpinned
from budwood.config.settings import Settings
from budwood.features.writes.operations import Shelving
from budwood.repository.documents import parse_json
from budwood.repository.draft import Draft
from budwood.repository.tree import read_without_bom

_STAMP = re.compile(r"-\d{14}$")


def apply_shelving(draft: Draft, operation: Shelving, settings: Settings, now: datetime) -> None:
    catalog = Catalog(draft)
    if operation.action == "restore":
        _restore(draft, catalog, operation.name)
    elif operation.action == "archive":
        archive(draft, catalog, settings, find_skill(catalog, operation.name), now)
    else:
        _pin(draft, catalog, settings, find_skill(catalog, operation.name), operation.action == "pin")


def find_skill(catalog: Catalog, name: str, home: str = "") -> Entry:
    """Where several Hermes homes have a skill of one name, it is the one in `home`."""
    root = posixpath.join(home, "skills", "")
    found = catalog.skills_named(name)
    found = [entry for entry in found if entry.folder.startswith(root)] or found
    entry = found[0] if len(found) == 1 else catalog.find(name)
    if entry not in catalog.entries:
        raise InputError(f"{code(name)} is not a skill.")
    return entry


def archive(draft: Draft, catalog: Catalog, settings: Settings, entry: Entry, now: datetime) -> None:
    require_unpinned(catalog, settings, entry)
    if not entry.folder:
        raise InputError(f"{code(entry.artifact.name)} is the whole repository, so it has no folder to archive.")
    if entry.artifact.path in draft.links:
        raise InputError(f"{code(entry.artifact.path)} is a link, which would break if it moved.", "Remove the link.")
    if inner := [e.artifact.name for e in catalog.entries if e.folder.startswith(f"{entry.folder}/")]:
        raise InputError(
            f"{code(entry.folder)} also contains {listed(inner)}.", "Archive or move what it contains first."
        )
    to = posixpath.join(root_of(entry.folder), ARCHIVE, posixpath.basename(entry.folder))
    draft.move(entry.folder, f"{to}-{now:%Y%m%d%H%M%S}" if draft.under(to) else to)


def _restore(draft: Draft, catalog: Catalog, name: str) -> None:
    names = {folder: _STAMP.sub("", posixpath.basename(folder)) for folder in archived_folders(draft)}
    wanted = name.casefold().rstrip("/")
    found = [
        f for f, own in names.items() if wanted in (own.casefold(), posixpath.basename(f).casefold(), f.casefold())
    ]
    found = found or [folder for folder in names if _name_in(draft, folder).casefold() == wanted]
    if not found:
        raise InputError(
            f"{code(name)} is not archived.", f"The archive has {listed(names.values(), 20) or 'nothing'}."
        )
    newest = found[-1]
    to = posixpath.join(posixpath.dirname(posixpath.dirname(newest)), names[newest])
    for own in filter(None, (names[newest], _name_in(draft, newest))):
        if draft.under(to) or catalog.matching(f"skill:{own}"):
            raise InputError(f"A skill named {code(own)} is in use.", "Archive or rename that one first.")
    draft.move(newest, to)


def _name_in(draft: Draft, folder: str) -> str:
    """A skill goes by its front matter's name, which need not be its folder's."""
    path = next(path for path in draft.under(folder) if is_skill_file(path) and posixpath.dirname(path) == folder)
    return parse_skill(draft.read(path).decode(errors="replace")).name


def _pin(draft: Draft, catalog: Catalog, settings: Settings, entry: Entry, is_pinned: bool) -> None:
    if not entry.folder:
        raise InputError("A skill at the repository's root is pinned by `skills.pinned` in `.github/budwood.yml`.")
    if not is_pinned and any(entry in catalog.matching(name) for name in settings.skills.pinned):
        raise InputError(f"{code(entry.artifact.name)} is pinned by `skills.pinned`.", "Take it out of that setting.")
    protection = protections(catalog, settings).get(entry.artifact.path)
    if is_pinned == bool(protection and protection.kind == "pinned"):
        return
    path = posixpath.join(root_of(entry.folder), USAGE_FILE)
    records = parse_json(read_without_bom(draft, path).strip() or "{}") if path in draft.paths else {}
    if not isinstance(records, dict) or not isinstance(records.setdefault(entry.artifact.name, {}), dict):
        raise InputError(f"{code(path)} does not map each skill's name to a record.", "Correct it.")
    records[entry.artifact.name]["pinned"] = is_pinned
    draft.put(path, (json.dumps(records, indent=2, ensure_ascii=False) + "\n").encode())
