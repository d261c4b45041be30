"""A commit's files with some changes laid over them."""

from collections.abc import Collection, Mapping
from datetime import datetime

from budwood.base.errors import InputError
from budwood.base.markdown import listed
from budwood.repository.git import Repository
from budwood.repository.links import Unread
from budwood.repository.listing import Listing
from budwood.repository.tree import real_path


class Draft:
    """It is a `Tree`, so each operation of a batch sees what those before it did."""

    def __init__(self, repository: Repository, base: str) -> None:
        self._repository, self._tree = repository, repository.tree(base)
        self._paths = set(self._tree.paths)
        self._links = dict(self._tree.links)
        self._files: dict[str, bytes | None] = {}
        self._modes: dict[str, str] = {}

    @property
    def paths(self) -> Collection[str]:
        return self._paths

    @property
    def links(self) -> Mapping[str, str]:
        return self._links

    @property
    def unread(self) -> Mapping[str, Unread]:
        return self._tree.unread

    def size(self, path: str) -> int:
        return len(self.read(path)) if real_path(self, path) in self._files else self._tree.size(path)

    def read(self, path: str) -> bytes:
        data = self._files.get(real_path(self, path))
        return self._tree.read(path) if data is None else data

    def under(self, folder: str) -> list[str]:
        """List a folder's regular files, which are those that move with it."""
        return [path for path in Listing(self._paths).under(folder) if path not in self._links]

    def put(self, path: str, data: bytes | None, mode: str = "") -> None:
        """None deletes. What is written to a link goes to its target."""
        place = self._tree.place(path, is_removal=data is None)
        self._files[place], self._modes[place] = data, mode
        if data is None:
            self._paths -= {path, place, *(link for link, real in self._links.items() if real == place)}
            return
        self._paths |= {path, place}
        if place != path:
            self._links[path] = place

    def copy(self, path: str, to: str) -> None:
        self.put(to, self.read(path), self._modes.get(path) or self._tree.mode(path))

    def move(self, folder: str, to: str) -> None:
        for path in self.under(folder):
            self.copy(path, to + path.removeprefix(folder))
            self.put(path, None)

    def commit(self, message: str, when: datetime) -> str:
        """Give the base itself if nothing has changed."""
        base = self._tree.commit
        commit = self._repository.commit(base, self._files, message, when, self._modes)
        changed = self._repository.changed_paths(base, commit)
        # Git makes room for a path by dropping a file that stands where it needs a folder.
        if lost := [path for path in changed if path not in self._files]:
            raise InputError(
                f"{listed(lost)} is in the way.", "A write replaces no file with a folder, and no folder with a file."
            )
        return commit if changed else base
