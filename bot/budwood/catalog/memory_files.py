"""Where a repository keeps its agent's memory, and how much each file may contain."""

import posixpath
from dataclasses import dataclass
from typing import Literal, get_args

from budwood.artifacts.discovery import is_put_away
from budwood.artifacts.memory_document import Memory
from budwood.artifacts.model import Artifact, Version
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.config.settings import Settings
from budwood.repository.documents import parse_yaml
from budwood.repository.tree import Tree, read_text

Target = Literal["memory", "user"]
TARGETS: tuple[Target, ...] = get_args(Target)

_CAPS = {"memory": 2200, "user": 1375}
_MAX_BYTES = 1_000_000
_USUAL_FOLDERS = ("memories", "", "memory")


@dataclass(frozen=True)
class MemoryFile:
    """One that does not exist yet is empty."""

    target: Target
    path: str
    cap: int
    memory: Memory

    @property
    def artifact(self) -> Artifact:
        return Artifact(kind="memory", name=self.target, path=self.path)

    @property
    def version(self) -> Version:
        return Version(kind="memory", main=self.path, files={self.path: self.memory.text})

    @property
    def usage(self) -> str:
        return f"{self.memory.size:,}/{self.cap:,}"


def target_of(path: str) -> Target | None:
    return next((target for target in TARGETS if posixpath.basename(path).lower() == f"{target}.md"), None)


def open_memory(tree: Tree, settings: Settings, target: Target, home: str = "") -> MemoryFile:
    return read_memory(tree, settings, memory_path(tree, settings, target, home))


def memory_path(tree: Tree, settings: Settings, target: Target, home: str = "") -> str:
    """`home` names one Hermes home, in a repository that contains several."""
    folder = posixpath.join(home, "memories") if home else memory_folder(tree, settings)
    present = (path for path in tree.paths if posixpath.dirname(path) == folder and target_of(path) == target)
    return min(present, default=posixpath.join(folder, f"{target.upper()}.md"))


def read_memory(tree: Tree, settings: Settings, path: str) -> MemoryFile:
    """A file that cannot be read is an error, so that it is never overwritten."""
    target = target_of(path)
    assert target
    try:
        text = read_text(tree, path, _MAX_BYTES) if path in tree.paths else ""
    except InputError as error:
        raise error.in_file(path) from error
    if "\0" in text:
        raise InputError(f"{code(path)} is not UTF-8 text.", "Save it as UTF-8.")
    key = f"{target}_char_limit"
    cap = getattr(settings.memory, key) or _hermes_setting(tree, path, key) or _CAPS[target]
    return MemoryFile(target, path, cap, Memory.parse(text, path))


def memory_folder(tree: Tree, settings: Settings) -> str:
    if settings.memory.folder is not None:
        return settings.memory.folder
    # Outside a folder named for it, `docs/user.md` and the like are only pages.
    paths = (path for path in tree.paths if target_of(path) and ("/" in path or path.removesuffix(".md").isupper()))
    folders = {posixpath.dirname(path) for path in paths}
    homes = (f for f in folders if posixpath.basename(f) == "memories" and not is_put_away(f))
    nearest = min(homes, key=lambda folder: (folder.count("/"), folder), default="memories")
    return next((folder for folder in _USUAL_FOLDERS if folder in folders), nearest)


def _hermes_setting(tree: Tree, path: str, key: str) -> int | None:
    config = posixpath.join(posixpath.dirname(posixpath.dirname(path)), "config.yaml")
    if config not in tree.paths or key.encode() not in tree.read(config):
        return None
    try:
        document = parse_yaml(read_text(tree, config))
    except InputError as error:
        raise error.in_file(config) from error
    section = document.get("memory") if isinstance(document, dict) else None
    value = section.get(key) if isinstance(section, dict) else None
    return value if isinstance(value, int) and value > 0 else None
