"""Where new skills go, and where archived ones are kept."""

import posixpath
from collections import Counter

from budwood.artifacts.skill import is_skill_file
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.repository.listing import folders_above
from budwood.repository.tree import Tree

ARCHIVE = ".archive"
USAGE_FILE = ".usage.json"


def root_of(folder: str) -> str:
    """Give the folder of skills that contains a skill's folder, whatever category is between them."""
    named = (above for above in folders_above(folder) if posixpath.basename(above).lower() == "skills")
    return next(named, posixpath.dirname(folder))


def category_of(entry: Entry) -> str:
    return posixpath.dirname(entry.folder).removeprefix(root_of(entry.folder)).strip("/")


def usual_root(catalog: Catalog) -> str:
    """Give the folder that contains most of the skills."""
    roots = Counter(root_of(entry.folder) for entry in catalog.entries if entry.folder)
    return "skills" if "skills" in roots or not roots else roots.most_common(1)[0][0]


def archived_folders(tree: Tree) -> list[str]:
    folders = (posixpath.dirname(path) for path in tree.paths if is_skill_file(path))
    return sorted(folder for folder in folders if folder.split("/")[-2:-1] == [ARCHIVE])
