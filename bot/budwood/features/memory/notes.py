"""The dated notes that a dream reads. They are never changed."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from budwood.artifacts.discovery import is_put_away
from budwood.config.settings import Settings
from budwood.repository.listing import Listing
from budwood.repository.tree import Tree, each_file_once

_DATED = re.compile(r"(?<!\d)(\d{4})([-_.]?)(\d\d?)\2(\d\d?)(?!\d)[^/]*\.(?:md|markdown|txt)$", re.I)
_USUAL_FOLDERS = ("memory", "memories", "notes", "daily", "journal")


@dataclass(frozen=True, order=True)
class Note:
    day: date
    path: str


def find_notes(tree: Tree, settings: Settings, memory_path: str) -> list[Note]:
    """Oldest first. Unless the settings say where, they are in a usual folder in or beside the memory's."""
    own, listing = posixpath.dirname(memory_path), Listing(tree.paths)
    usual = [own, *(posixpath.join(above, name) for above in (own, posixpath.dirname(own)) for name in _USUAL_FOLDERS)]
    folders = list(filter(None, usual)) if settings.memory.notes is None else [settings.memory.notes]
    notes = set()
    for path in each_file_once(tree, (path for folder in folders for path in listing.under(folder))):
        if (found := _DATED.search(path)) and not is_put_away(posixpath.dirname(path)):
            with suppress(ValueError):
                notes.add(Note(date(int(found[1]), int(found[3]), int(found[4])), path))
    return sorted(notes)
