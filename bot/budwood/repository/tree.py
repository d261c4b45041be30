"""The files of a repository at one moment: a commit, or a folder as it is on disk."""

import os
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.repository.links import Links, Unread, why_unread

if TYPE_CHECKING:  # GitPython is slow to import, and a sandbox reaches this module.
    import git

MAX_FILE_BYTES = 16_000_000
SKIPPED_FOLDERS = (".git", ".venv", "node_modules", "__pycache__")
LFS_POINTER = "version https://git-lfs.github.com/spec/v1"
LINK_MODE, SUBMODULE_MODE = "120000", "160000"


class PointerError(InputError):
    """Git stores only a pointer to the file."""


class Tree(Protocol):
    """Files by their path from the root. Links are followed for as long as they stay inside."""

    @property
    def paths(self) -> Collection[str]: ...

    @property
    def links(self) -> Mapping[str, str]:
        """The regular file behind each of the `paths` that goes through a link."""

    @property
    def unread(self) -> Mapping[str, Unread]:
        """The files and folders that are not among the `paths`, each with words that can follow "It is"."""

    def size(self, path: str) -> int: ...

    def read(self, path: str) -> bytes: ...


class CommitTree:
    def __init__(self, repo: "git.Repo", commit: str, ignored: Collection[str] = ()) -> None:
        """`ignored` are files of the work tree, which a person may take to be in the commit."""
        self._repo = repo
        self.commit = commit
        self._blobs: dict[str, tuple[str, str, int]] = {}
        self._link_blobs: dict[str, str] = {}
        self._unread: dict[str, Unread] = {}
        for entry in filter(None, repo.git.ls_tree("-r", "-l", "-z", "--full-tree", commit).split("\0")):
            facts, path = entry.split("\t", 1)
            mode, _, blob, size = facts.split()
            if mode == LINK_MODE:
                self._link_blobs[path] = blob
            elif mode == SUBMODULE_MODE:
                self._unread[path] = Unread.SUBMODULE
            else:
                self._blobs[path] = (mode, blob, int(size))
        self._unread |= {path: Unread.IGNORED for path in ignored if path not in self._blobs}

    @cached_property
    def _followed(self) -> Links:
        targets = {path: os.fsdecode(self._bytes(blob)) for path, blob in self._link_blobs.items()}
        return Links(self._blobs, targets, self._unread)

    @cached_property
    def paths(self) -> Collection[str]:
        return dict.fromkeys([*self._blobs, *self.links]).keys()

    @property
    def links(self) -> Mapping[str, str]:
        return self._followed.files

    @property
    def unread(self) -> Mapping[str, Unread]:
        return self._followed.unread

    def place(self, path: str, is_removal: bool = False) -> str:
        """Give the path at which git keeps a file, new or old. Removing a link leaves its target alone."""
        folder, _, name = path.rpartition("/")
        real = self._followed.real(folder if is_removal else path)
        if real is not None and is_removal:
            return f"{real}/{name}".removeprefix("/")
        if real is None or why_unread(self.unread, path):
            reason = why_unread(self.unread, path) or "outside the repository"
            raise InputError(f"{code(path)} cannot be written: it is {reason}.", "Change it by hand.")
        return real

    def placed(self, files: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
        """Give new contents by their places. Where two paths are one file, the one that was edited counts."""
        placed: dict[str, bytes | None] = {}
        for path, data in files.items():
            place = self.place(path, is_removal=data is None)
            if place not in placed or (path in self.paths and data != self.read(path)):
                placed[place] = data
        return placed

    def mode(self, path: str) -> str:
        """Give git's mode for a file; a new file is a plain one."""
        return self._entry(path)[0] if path in self.paths else "100644"

    def blob(self, path: str) -> str:
        return self._entry(path)[1]

    def size(self, path: str) -> int:
        return self._entry(path)[2]

    def read(self, path: str) -> bytes:
        return self._bytes(self.blob(path))

    def _entry(self, path: str) -> tuple[str, str, int]:
        return self._blobs.get(path) or self._blobs[self.links[path]]

    def _bytes(self, blob: str) -> bytes:
        return bytes(self._repo.odb.stream(bytes.fromhex(blob)).read())


class FolderTree:
    def __init__(
        self, root: Path, only: str = "", unread: Mapping[str, Unread] | None = None, pointers: Collection[str] = ()
    ) -> None:
        """With `only`, it is just that one file. `unread` and `pointers` are what a commit would not contain whole."""
        if not root.is_dir():
            raise InputError(f"{code(root)} is not a folder.", "Give the repository's folder with `--repo`.")
        self._root, self._pointers, unread = root, pointers, dict(unread or {})
        files, targets = {only} if only else set(), {}
        waiting = [] if only else [""]
        for folder in waiting:
            try:
                entries = list(os.scandir(root / folder))
            except OSError:
                entries, unread[folder.rstrip("/")] = [], Unread.FORBIDDEN
            for entry in entries:
                if (path := folder + entry.name) in unread or entry.name in SKIPPED_FOLDERS:
                    continue
                if entry.is_symlink():
                    targets[path] = Path(entry).readlink().as_posix()
                elif entry.is_dir():
                    waiting.append(f"{path}/")
                elif entry.is_file():
                    files.add(path)
        followed = Links(files, targets, unread)
        self.links, self.unread = followed.files, followed.unread
        self.paths = files.union(self.links)

    def size(self, path: str) -> int:
        return len(LFS_POINTER) if real_path(self, path) in self._pointers else (self._root / path).stat().st_size

    def read(self, path: str) -> bytes:
        return LFS_POINTER.encode() if real_path(self, path) in self._pointers else (self._root / path).read_bytes()


def real_path(tree: Tree, path: str) -> str:
    return tree.links.get(path, path)


def links_among(tree: Tree, paths: Iterable[str]) -> dict[str, str]:
    return {path: tree.links[path] for path in paths if path in tree.links}


def each_file_once(tree: Tree, paths: Iterable[str]) -> list[str]:
    """Keep one path for each file: its own if that is among them, and else the first link to it."""
    kept: dict[str, str] = {}
    for path in sorted(paths, key=lambda path: path in tree.links):
        kept.setdefault(real_path(tree, path), path)
    return list(kept.values())


def through_links(before: Tree, after: Tree, changed: Collection[str]) -> list[str]:
    """Add to the paths that git says have changed those that lead to them, or that now lead elsewhere."""
    known = set(changed)
    linked = [
        path
        for path in {**before.links, **after.links}
        if before.links.get(path) != after.links.get(path) or after.links[path] in known
    ]
    return list(dict.fromkeys([*changed, *linked]))


def read_text(tree: Tree, path: str, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Read a UTF-8 file so that encoding the result gives the same bytes, byte order mark and line ends included."""
    return _decoded(tree, path, max_bytes, "utf-8")


def read_without_bom(tree: Tree, path: str, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Read a UTF-8 file whose bytes need not be kept."""
    return _decoded(tree, path, max_bytes, "utf-8-sig")


def _decoded(tree: Tree, path: str, max_bytes: int, encoding: str) -> str:
    if tree.size(path) > max_bytes:
        raise InputError(f"The file has {tree.size(path):,} bytes; the limit is {max_bytes:,}.", "Make it smaller.")
    try:
        text = tree.read(path).decode(encoding)
    except UnicodeDecodeError as error:
        raise InputError(f"The file is not UTF-8 (at byte {error.start}).", "Save it as UTF-8.") from error
    if text.startswith(LFS_POINTER):
        raise PointerError("The file is in Git LFS, so a commit contains only a pointer.", "Commit it as a plain file.")
    return text
