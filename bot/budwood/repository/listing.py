"""Finding a tree's files by folder, and following relative paths without leaving the tree."""

import posixpath
from bisect import bisect_left
from collections.abc import Iterable, Iterator


class Listing:
    """Paths in order, so that listing one folder costs the same in a repository of any size."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = sorted(paths)

    def under(self, folder: str) -> list[str]:
        """List the files at any depth in a folder. The root is ""."""
        if not folder:
            return self._paths
        # "0" is the character after "/".
        return self._paths[bisect_left(self._paths, f"{folder}/") : bisect_left(self._paths, f"{folder}0")]


def resolve(folder: str, relative: str) -> str | None:
    """Give the path from the root that `relative` means in a folder, or None if it is absolute or leads outside."""
    relative = relative.strip().replace("\\", "/")
    path = posixpath.normpath(posixpath.join(folder, relative))
    if path.partition("/")[0] in ("", "..") or relative.startswith("~") or relative[1:3] == ":/" or "\0" in path:
        return None
    return "" if path == "." else path


def inside(folder: str, path: str) -> str:
    """Give a path as it is seen from a folder that contains it."""
    return path.removeprefix(f"{folder}/")


def folders_above(path: str) -> Iterator[str]:
    """Give the folders that contain a path, from the nearest to the root."""
    while path:
        path = path.rpartition("/")[0]
        yield path
