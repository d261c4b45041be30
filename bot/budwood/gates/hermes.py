"""Hermes Agent's authoring standards, and whether a folder of skills is held to them."""

import posixpath
import re

from budwood.artifacts.skill import parse_skill
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.catalog.places import root_of

DESCRIPTION_CHARACTERS = 60
MOST_LINES = 200
SECTIONS = ("When to Use", "Prerequisites", "How to Run", "Quick Reference", "Procedure", "Pitfalls", "Verification")
SALES_WORDS = re.compile(r"\b(?:powerful|comprehensive|seamless|advanced|robust|effortless|ultimate)(?:ly)?\b", re.I)

_ONLY_HERMES_WRITES = (".bundled_manifest", ".hub/lock.json")
"""`.usage.json` is not among them, because budwood writes it too, in any repository."""


def is_hermes(catalog: Catalog, root: str) -> bool:
    """Tell whether a folder of skills is in a Hermes home, or most of its skills are written to Hermes's standards."""
    if ".hermes" in root.split("/"):
        return True
    if any(posixpath.join(root, name) in catalog.tree.paths for name in _ONLY_HERMES_WRITES):
        return True
    skills = [entry for entry in catalog.entries if entry.description and root_of(entry.folder) == root]
    return 2 * sum(map(_is_written_for_hermes, skills)) > len(skills)


def _is_written_for_hermes(entry: Entry) -> bool:
    """A skill that is published for many agents may have Hermes's metadata too, but keeps its long description."""
    metadata = parse_skill(entry.version.text).fields.get("metadata") if entry.version else None
    return isinstance(metadata, dict) and "hermes" in metadata and len(entry.description) <= DESCRIPTION_CHARACTERS
