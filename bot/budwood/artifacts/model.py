"""An artifact, and its text at one moment."""

import hashlib
import posixpath
from collections.abc import Collection, Iterable
from typing import Literal

from pydantic import Field, field_validator

from budwood.artifacts.traits import Traits, traits_of
from budwood.base.binary import pack
from budwood.base.markdown import code
from budwood.base.registry import kind_names
from budwood.base.values import Value, digest

JOINER = "+"
"""Stands between the names of artifacts that are changed together."""


class Artifact(Value):
    kind: str
    name: str
    path: str

    @field_validator("kind")
    @classmethod
    def _require_known(cls, kind: str) -> str:
        if kind not in kind_names():
            raise ValueError(f"should be one of {', '.join(kind_names())}")
        return kind

    @property
    def traits(self) -> Traits:
        return traits_of(self.kind)

    @property
    def address(self) -> str:
        """Tells it from every other artifact of its repository."""
        return f"{self.path}#{self.name}" if self.traits.is_part else self.path

    @property
    def family(self) -> str:
        """The same for artifacts of a kind that are measured together, on the same cases."""
        return posixpath.dirname(self.path) if self.traits.shares_folder else self.path


class Blob(Value):
    """A file that is not text."""

    content: str
    """As `pack` gives it."""
    sha256: str

    @classmethod
    def of(cls, data: bytes) -> "Blob":
        return cls(content=pack(data), sha256=hashlib.sha256(data).hexdigest())


class Version(Value):
    """The exact text of the files that a change may touch, by their paths from the repository's root."""

    kind: str
    main: str
    files: dict[str, str]
    """The artifact's own file, and the Markdown files that it refers to for detail."""
    assets: dict[str, str] = {}
    """Its other text files, such as scripts. An agent can use them, and no case is in them."""
    binaries: dict[str, Blob] = {}
    """Its files that are not text, such as templates and images."""
    shared: dict[str, str] = {}
    """The Markdown outside its folder that it leads to. An agent reads it; no search changes it."""
    links: dict[str, str] = {}
    """Where git keeps those of its files that are reached through a symbolic link."""
    alongside: dict[str, str] = {}
    """Other artifacts that the agent has loaded too. It is how a change reaches a related skill."""
    preamble: dict[str, str] = {}
    """The prompt that the agent has before any skill, by the path of its file."""
    parts: tuple[str, ...] = ()
    """Where its files contain several artifacts, the names of those that may change."""
    strings: tuple[str, ...] = ()
    """For a prompt in Python, the names of the strings that make it up, in order."""

    @property
    def text(self) -> str:
        return self.files[self.main]

    @property
    def hash(self) -> str:
        return digest(self.files, self.assets | self.shared | self._named_binaries)

    @property
    def hash_of_texts(self) -> str:
        """Give the hash that it has in the records of releases that loaded no binary file."""
        return digest(self.files, self.assets | self.shared)

    @property
    def _named_binaries(self) -> dict[str, str]:
        return {path: f"A binary file with the SHA-256 {blob.sha256}\n" for path, blob in self.binaries.items()}

    @property
    def whole(self) -> "Version":
        """Give it with all of its texts among its `files`, to compare."""
        return self.with_files(self.assets | self.shared | self._named_binaries)

    def with_files(self, files: dict[str, str]) -> "Version":
        return self.model_copy(update={"files": {**self.files, **files}})

    def with_texts(self, texts: dict[str, str]) -> "Version":
        """Like `with_files`, except that the text of one of its assets stays an asset."""
        assets = {path: texts.get(path, text) for path, text in self.assets.items()}
        files = {path: text for path, text in texts.items() if path not in assets}
        return self.with_files(files).model_copy(update={"assets": assets})

    def opening(self, paths: Collection[str]) -> "Version":
        """Move these of its assets among its `files`, so that a search may patch them."""
        assets = {path: text for path, text in self.assets.items() if path not in paths}
        opened = {path: text for path, text in self.assets.items() if path in paths}
        return self.with_files(opened).model_copy(update={"assets": assets})

    def real_path(self, path: str) -> str:
        return self.links.get(path, path)

    def sharing(self, other: "Version") -> "Version":
        """Give it the other's text of any file that both have, as they may through links."""
        theirs = {other.real_path(path): text for path, text in other.whole.files.items()}
        files, assets, shared = (
            {path: theirs.get(self.real_path(path), text) for path, text in own.items()}
            for own in (self.files, self.assets, self.shared)
        )
        return self.model_copy(update={"files": files, "assets": assets, "shared": shared})

    def beside(self, other: "Version") -> "Version":
        return self.model_copy(update={"alongside": other.files})

    def without_skill(self) -> "Version":
        """Give what an agent has with nothing installed: a skill whose `text` is empty."""
        return Version(kind="skill", main=self.main, files={self.main: ""})


class Problem(Value):
    path: str
    level: Literal["error", "warning"]
    message: str
    is_gap: bool = Field(default=False, exclude=True)
    """Whether runs leave out something because of it, so that their reports have to say so."""

    def as_gap(self) -> str:
        return f"Unusable parts of {code(self.path)}: {self.message}"


class Skipped(Value):
    """Something that is left out by design."""

    path: str
    reason: str
    """Words that can follow "It is"."""
    is_gap: bool = Field(default=False, exclude=True)


def by_reason(passed_over: Iterable[Skipped]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for each in passed_over:
        groups.setdefault(each.reason, []).append(each.path)
    return groups
