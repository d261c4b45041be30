"""The sections of a prompt, by name."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from budwood.artifacts.identity import is_identity_title, is_only_identity_title
from budwood.artifacts.markdown import sections
from budwood.artifacts.model import Version
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.kinds.python_source import PythonSource
from budwood.kinds.spots import Spot

_OPENING = "opening"


@dataclass(frozen=True)
class Section:
    spot: Spot
    """Its text, without its heading."""
    titles: tuple[str, ...]
    """Its own heading, and those that it is under."""
    file_title: str = ""
    """The heading of the whole file. It counts only if it is that of an identity and no more, unlike "Voice agent"."""

    def is_identity(self, configured: Sequence[str] = ()) -> bool:
        named, whole = set(map(slug, configured)), slug(self.file_title)
        if whole and (whole in named or (whole != "soul" and is_only_identity_title(self.file_title))):
            return True
        return any(slug(title) in named or is_identity_title(title) for title in self.titles)


def slug(title: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", title.casefold()))[:80]


def sections_of(version: Version) -> dict[str, Section]:
    """A file that cannot be read has none."""
    try:
        return read_sections(version.main, version.text, version.strings)
    except InputError:
        return {}


def whole_prompt(version: Version) -> str:
    if not version.strings:
        return version.text
    return "\n\n".join(section.spot.value.strip() for section in sections_of(version).values())


@functools.lru_cache(maxsize=64)
def read_sections(path: str, text: str, strings: tuple[str, ...]) -> dict[str, Section]:
    if not strings:
        return dict(_under_headings(path, text))
    source, found = PythonSource(text), {}
    for name in strings:
        spot = source.string(source.constants.get(name))
        if spot is None:
            raise InputError(f"It gives no string literal the name {code(name)} at its top level.", "Check the name.")
        found[name] = Section(spot, (name,))
    return found


def _under_headings(path: str, text: str) -> Iterator[tuple[str, Section]]:
    parts = sections(text)
    levels = [_level(text[part.start : part.end - len(part.content)]) for part in parts]
    above: list[tuple[int, str]] = []
    taken: set[str] = set()
    file_title = ""
    for index, (part, level) in enumerate(zip(parts, levels, strict=True)):
        above = [(depth, title) for depth, title in above if depth < level]
        # A soul begins by saying whose it is, under whatever heading.
        opens_a_soul = index == 0 and level <= 1 and path.lower().endswith("soul.md")
        titles = (part.title, *(title for _, title in above))
        if opens_a_soul:
            titles += ("identity",)
        if level > 1 or (level == 1 and levels.count(1) > 1):
            above.append((level, part.title))
        elif level == 1:
            file_title = part.title
        name = plain = slug(part.title) or _OPENING
        while name in taken:
            name = f"{plain}-{sum(other.startswith(plain) for other in taken) + 1}" if name == plain else f"{name}-2"
        taken.add(name)
        yield name, Section(Spot(part.end - len(part.content), part.end, part.content, str), titles, file_title)


def _level(heading: str) -> int:
    heading = heading.strip()
    return len(heading) - len(heading.lstrip("#")) or (0 if not heading else 1 if heading.endswith("=") else 2)
