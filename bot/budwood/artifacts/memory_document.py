"""A memory file as a list of entries: Hermes's, joined by `§` lines, or the bullets and paragraphs of Markdown.

An edit gives a new `Memory`, in which every other entry has the bytes that it had.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Self

from markdown_it import MarkdownIt

from budwood.artifacts.identity import is_identity_entry, is_identity_title
from budwood.artifacts.markdown import leaves_fence_open, split_lines
from budwood.artifacts.skill import body_start
from budwood.base.characters import BOM
from budwood.base.errors import InputError

_DELIMITER = "\n§\n"
_BETWEEN = re.compile(r"(\r?\n§\r?\n)")
_SPACE = r"[ \t\xa0\u2000-\u200a\u202f\u205f\u3000]"
_LINE_START = re.compile(rf"^(?:{_SPACE}*(?:[-*+•]|\d{{1,9}}[.)]|#{{1,6}})(?={_SPACE}))?{_SPACE}*", re.M)
_HEADING = re.compile(rf"^#{{1,6}}{_SPACE}|^(?:===+|---+)\r?$", re.M)
_MARKER = re.compile(rf"^{_SPACE}{{0,3}}(?:[-*+•]|\d{{1,9}}[.)]){_SPACE}+", re.M)
_LABEL = re.compile(r"[*_]{1,2}[^\n]{1,40}[*_]:?|[^\n]{1,40}:")
_NEW_SECTION = "Learned"
_PARSER = MarkdownIt("commonmark").disable("inline")


@dataclass(frozen=True, eq=False)
class Item:
    """An entry, or a heading if it has a `level`. Two with the same words are still two."""

    raw: str
    text: str
    gap: str = ""
    """What stands between it and the next."""
    level: int = 0
    section: str = ""
    is_identity: bool = False


@dataclass(frozen=True)
class Memory:
    items: tuple[Item, ...]
    is_markdown: bool
    opening: str
    """A byte order mark, front matter and blank lines."""
    newline: str

    @classmethod
    def parse(cls, text: str, path: str) -> Self:
        """In Hermes's own folder, a lone entry that is a list is still one entry."""
        is_list = _MARKER.search(text.removeprefix(BOM)) and path.split("/")[-2:-1] != ["memories"]
        is_markdown = not _BETWEEN.search(text) and bool(_HEADING.search(text.removeprefix(BOM)) or is_list)
        start = body_start(text) if is_markdown else len(text) - len(text.removeprefix(BOM))
        items = tuple(_blocks(text[start:]) if is_markdown else _delimited(text[start:]))
        opening = text[: len(text) - sum(len(item.raw + item.gap) for item in items)]
        return cls(items, is_markdown, opening, "\r\n" if "\r\n" in text else "\n")

    @property
    def text(self) -> str:
        return self.opening + "".join(item.raw + item.gap for item in self.items)

    @cached_property
    def entries(self) -> list[Item]:
        return [item for item in self.items if item.text and not item.level]

    @property
    def texts(self) -> list[str]:
        return list(dict.fromkeys(entry.text for entry in self.entries))

    @property
    def size(self) -> int:
        """Count characters as Hermes does: with LF line ends, and without empty or repeated entries."""
        return len(_plain(self.text.removeprefix(BOM)) if self.is_markdown else _DELIMITER.join(self.texts))

    def find(self, text: str) -> Item | None:
        return next((entry for entry in self.entries if entry.text == text), None)

    def adding(self, text: str, section: str = "") -> Self:
        """In Markdown with headings, it goes under `section`, or else under a heading for what was learned."""
        if self.find(self.normal(text)):
            return self
        if self.is_markdown and leaves_fence_open(self.text):
            raise InputError("The memory leaves a code fence open, which would swallow a new entry.", "Close it.")
        headings = [item for item in self.items if item.level]
        if not headings and not (self.is_markdown and self.items and self.items[-1].is_identity):
            return self._inserting(len(self.items), self._entry(text))
        titles = {item.text for item in headings if not item.is_identity}
        section = section if section in titles else _NEW_SECTION
        if section not in titles:
            level = _section_level(headings) if headings else 2
            heading = Item(f"{'#' * level} {section}", section, level=level, section=section)
            return self._inserting(len(self.items), heading).adding(text, section)
        last = max(at for at, item in enumerate(self.items) if item.section == section and not item.is_identity)
        return self._inserting(last + 1, replace(self._entry(text), section=section))

    def replacing(self, old: Item, text: str) -> Self:
        if (twin := self.find(self.normal(text))) and twin.text != old.text:
            return self.removing(old)
        marker = _MARKER.match(old.raw)
        new = self._entry(text, marker[0] if marker else "")
        items = (replace(i, raw=new.raw, text=new.text) if self._same(i, old) else i for i in self.items)
        return replace(self, items=tuple(items))

    def removing(self, old: Item) -> Self:
        items: list[Item] = []
        for item in self.items:
            if not self._same(item, old):
                items.append(item)
            elif items and (item is self.items[-1] or len(item.gap) > len(items[-1].gap)):
                items[-1] = replace(items[-1], gap=item.gap)
        return replace(self, items=tuple(items))

    def ordered(self, items: Sequence[Item]) -> Self:
        """Put the same items in another order. What follows one is redone only if its neighbour has changed."""
        was_before = dict(zip(self.items, [*self.items[1:], None], strict=False))
        joined = [
            item
            if was_before[item] is following
            else replace(item, gap=self._gap(item, following) if following else self.items[-1].gap)
            for item, following in zip(items, [*items[1:], None], strict=False)
        ]
        return replace(self, items=tuple(joined))

    def sections(self) -> list[list[Item]]:
        """Group the items under the headings that divide the file. What comes before the first is a group too."""
        headings = [item for item in self.items if item.level]
        groups: list[list[Item]] = [[]]
        for item in self.items:
            if item.level and item.level == _section_level(headings):
                groups.append([])
            groups[-1].append(item)
        return groups

    def normal(self, text: str) -> str:
        """Give the `text` that an entry with these words would have."""
        return self._entry(text).text

    def _same(self, item: Item, old: Item) -> bool:
        """Hermes counts a repeated entry once. In Markdown the same words can mean something else in each section."""
        return (item.text, item.section, item.level) == (old.text, old.section, old.level)

    def _entry(self, text: str, marker: str = "- ") -> Item:
        text = _plain(text)
        if not text:
            raise InputError("The entry is empty.", "To delete one, use `remove`.")
        if "§" in text.split("\n"):
            raise InputError("A line that contains only `§` would split the entry.", "Add each entry by itself.")
        if not self.is_markdown:
            return Item(text.replace("\n", self.newline), text, is_identity=is_identity_entry(text))
        text = " ".join(_without_marker(text).lstrip("#").split())
        return Item(marker + text, text)

    def _inserting(self, at: int, new: Item) -> Self:
        if not at:
            opening = self.opening.rstrip()
            return replace(self, items=(new,), opening=opening + self.newline if opening.strip(BOM) else opening)
        before, following = self.items[at - 1], self.items[at] if at < len(self.items) else None
        pair = (
            replace(before, gap=self._gap(before, new)),
            replace(new, gap=self._gap(new, following) if following else before.gap),
        )
        return replace(self, items=(*self.items[: at - 1], *pair, *self.items[at:]))

    def _gap(self, item: Item, following: Item) -> str:
        if not self.is_markdown:
            return _DELIMITER.replace("\n", self.newline)
        return self.newline * (1 if _MARKER.match(item.raw) and _MARKER.match(following.raw) else 2)


def _plain(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def _without_marker(text: str) -> str:
    return text[marker.end() :] if (marker := _MARKER.match(text)) else text


def _delimited(text: str) -> Iterator[Item]:
    parts = [*_BETWEEN.split(text), ""] if text.strip() else []
    for piece, gap in zip(parts[::2], parts[1::2], strict=True):
        raw = piece if gap else piece.rstrip()
        yield Item(raw, _plain(raw), gap or piece[len(raw) :], is_identity=is_identity_entry(raw))


def _as_markdown(start: re.Match[str]) -> str:
    """Pasted text has bullets and no-break spaces that a reader takes for Markdown's, and its parser does not."""
    return re.sub(r"[^\S\t]", " ", start[0]).replace("•", "-")


def _blocks(text: str) -> Iterator[Item]:
    offsets = list(accumulate(map(len, split_lines(text)), initial=0))
    tokens = _PARSER.parse(_LINE_START.sub(_as_markdown, text))
    starts = [
        (offsets[token.map[0]], token, tokens[min(at + 1, len(tokens) - 1)])
        for at, token in enumerate(tokens)
        if token.map and token.level == (token.type == "list_item_open") and not token.type.endswith("list_open")
    ]
    above: list[Item] = []
    is_labelled = False  # A line such as "**Voice**" stands for a heading over the list that follows it.
    for (start, token, inner), end in zip(starts, [*(start for start, _, _ in starts[1:]), len(text)], strict=False):
        raw = text[start:end].rstrip()
        gap, level = text[start + len(raw) : end], int(token.tag[1]) if token.type == "heading_open" else 0
        above = [heading for heading in above if not level or heading.level < level]
        is_within = bool(above) and above[-1].is_identity
        if token.type != "list_item_open":
            is_labelled = not level and bool(_LABEL.fullmatch(raw)) and is_identity_title(raw)
        if level:
            above.append(
                Item(raw, inner.content, gap, level, inner.content, is_within or is_identity_title(inner.content))
            )
            yield above[-1]
        else:
            said = "" if token.type == "hr" else _plain(_without_marker(raw))
            is_identity = is_within or is_labelled or is_identity_entry(said)
            yield Item(raw, said, gap, 0, above[-1].text if above else "", is_identity)


def _section_level(headings: Sequence[Item]) -> int:
    """A lone top heading is the file's title."""
    top = min(heading.level for heading in headings)
    is_title = [h.level for h in headings].count(top) == 1 and headings[0].level == top == 1
    return top + 1 if is_title and not headings[0].is_identity else top
