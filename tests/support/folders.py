"""Repositories of skills, written to a folder and read back."""

import json

from budwood.catalog.catalog import Catalog
from budwood.repository.tree import FolderTree


def skill(name, body="Do it well.\n", more=""):
    return f"---\nname: {name}\ndescription: Helps with {name}.\n{more}---\n{body}"


def write(root, files):
    """Write text and bytes exactly as given, and anything else as JSON."""
    for path, content in files.items():
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode() if isinstance(text, str) else text)
    return FolderTree(root)


def catalog(root, files):
    return Catalog(write(root, files))


def notes(root, files):
    """Give the entry of `skills/notes`, in a repository with these files too."""
    return catalog(root, {"skills/notes/SKILL.md": skill("notes"), **files}).find("notes")


def said(holder, level):
    return "\n".join(problem.message for problem in holder.problems if problem.level == level)


def checks(case):
    return [(assertion.type, assertion.value) for assertion in case.assertions]


class MemoryTree:
    """For property tests, which read hundreds of repositories."""

    def __init__(self, files):
        self.paths = {path: data.encode() if isinstance(data, str) else data for path, data in files.items()}
        self.links, self.unread = {}, {}

    def size(self, path):
        return len(self.paths[path])

    def read(self, path):
        return self.paths[path]
