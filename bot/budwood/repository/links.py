"""Following a repository's symbolic links as a file system would, without ever leaving the repository."""

import posixpath
from collections.abc import Collection, Mapping
from enum import StrEnum

from budwood.repository.listing import Listing, folders_above, inside

_MAX_HOPS = 40
_MAX_LINKED_FILES = 100_000


class Unread(StrEnum):
    """Why a path cannot be read, in words that can follow "It is"."""

    SUBMODULE = "in a git submodule, whose files belong to another repository"
    IGNORED = "ignored by git, and so in no commit"
    FORBIDDEN = "a folder that may not be read"
    OUTSIDE = "a link that leads outside the repository, or in a circle"
    DANGLING = "a link to something that is not in the repository"
    CIRCLE = "a link to a folder that contains it"
    TOO_MANY = "a link past the limit on linked files"


class Links:
    def __init__(self, files: Collection[str], targets: Mapping[str, str], unread: Mapping[str, Unread]) -> None:
        """`files` are the regular files, `targets` what each link says, and `unread` why others are not there."""
        self.targets = targets
        self.files: dict[str, str] = {}
        """The regular file behind each path that goes through a link."""
        self.unread = dict(unread)
        if targets:
            self._regular, self._left = files, _MAX_LINKED_FILES
            self._listing = Listing([*files, *targets, *unread])
            for link in sorted(targets):
                self._follow(link, link, ())

    def real(self, path: str) -> str | None:
        """Give where a path leads, whether or not anything is there, or None if it leads out of the repository."""
        done: list[str] = []
        waiting, hops = path.split("/")[::-1], 0
        while waiting:
            part = waiting.pop()
            if part == "..":
                if not done:
                    return None
                done.pop()
            elif (target := self.targets.get("/".join([*done, part]))) is not None:
                hops += 1
                if hops > _MAX_HOPS or target.startswith("/"):
                    return None
                waiting += target.split("/")[::-1]
            elif part not in ("", "."):
                done.append(part)
        return "/".join(done)

    def _follow(self, shown: str, path: str, entered: tuple[str, ...]) -> None:
        """Give `shown` whatever is at `path`. `entered` are the links that led here."""
        real = self.real(path) if path in self.targets else path
        self._left -= 1
        if real is None:
            self.unread[shown] = Unread.OUTSIDE
        elif real in self._regular:
            self.files[shown] = real
        elif reason := why_unread(self.unread, real):
            self.unread[shown] = reason
        elif any(real in folders_above(link) for link in (*entered, path)):
            self.unread[shown] = Unread.CIRCLE
        elif not (held := self._listing.under(real)):
            self.unread[shown] = Unread.DANGLING
        elif len(held) > self._left or len(entered) > _MAX_HOPS:
            self.unread[shown] = Unread.TOO_MANY
        else:
            for each in held:
                self._follow(posixpath.join(shown, inside(real, each)), each, (*entered, path))


def why_unread(unread: Mapping[str, Unread], path: str) -> Unread | None:
    """Say why a path cannot be read, if it or a folder above it is among the unread ones."""
    return next((unread[place] for place in (path, *folders_above(path)) if place in unread), None)
