"""A skill's body as numbered passages, each of which can be changed by itself."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, takewhile

from markdown_it import MarkdownIt

from budwood.artifacts.markdown import split_lines
from budwood.artifacts.skill import body_start

_PARSER = MarkdownIt("commonmark")
_SHARE_OF_THE_BODY = 1 / 16
_LEAST_CHARACTERS = 400
"""A passage grows to the larger of these. It is longer only where one list, table or code block is."""
_LEADS_ON = re.compile(r"(?:[:：][*_]*|\A\*\*[^\n]*\*\*)\s*\Z")
_NUMBERED = re.compile(r"\W*(?:\d+[.):]|\d+\s+[-–—]|\w+ \d+\b)")


@dataclass(frozen=True, eq=False)
class Block:
    """A heading, paragraph, list, table or the like, with the blank lines after it."""

    text: str
    level: int = 0
    """A heading's, and 0 for anything else."""
    title: str = ""
    is_rule: bool = False
    is_needed: bool = False
    """It is a heading that is one of a numbered series, or that other text refers to."""

    @property
    def is_content(self) -> bool:
        return not (self.level or self.is_rule)


@dataclass(frozen=True)
class Passage:
    number: int
    blocks: tuple[Block, ...]
    rules: tuple[Block, ...]
    """The horizontal rules that follow it."""
    under: Block | None
    """The heading of the section that it begins in."""

    @property
    def text(self) -> str:
        return "".join(block.text for block in self.blocks)

    @property
    def opening(self) -> list[Block]:
        """The headings that it begins with. No other heading of its has text in a later passage."""
        return _opening(self.blocks)

    @property
    def inner(self) -> list[Block]:
        return [block for block in self.blocks[len(self.opening) :] if block.level]

    @property
    def title(self) -> str:
        if self.under is None:
            return "The opening"
        if not self.opening:
            first_words = " ".join(re.findall(r"\w[\w'’-]*", self.text)[:4])
            return f"{self.under.title}, from “{first_words}”"
        return "; ".join(block.title for block in (self.under, *self.inner))


def blocks_of(markdown: str) -> list[Block]:
    offsets = list(accumulate(map(len, split_lines(markdown)), initial=0))
    tokens = _PARSER.parse(markdown)
    found = [(at, token, offsets[token.map[0]]) for at, token in enumerate(tokens) if token.level == 0 and token.map]
    ends = [*(start for _, _, start in found[1:]), len(markdown)]
    return [
        Block(markdown[start:end], int(token.tag[1]), tokens[at + 1].content)
        if token.type == "heading_open"
        else Block(markdown[start:end], is_rule=token.type == "hr")
        for (at, token, start), end in zip(found, ends, strict=False)
    ]


def passages_of(skill: str) -> list[Passage]:
    """Split the body. The passages, each with its rules, are the end of the text, byte for byte."""
    body = skill[body_start(skill) :]
    blocks = [replace(block, is_needed=_is_needed(block, body)) for block in blocks_of(body)]
    size = max(_LEAST_CHARACTERS, len(body) * _SHARE_OF_THE_BODY)
    passages: list[Passage] = []
    under = None
    for number, group in enumerate(_joined(list(_pieces(blocks, size)), size), 1):
        under = next(reversed(_opening(group)), under)
        end = len(group) - len(list(takewhile(lambda block: block.is_rule, reversed(group))))
        passages.append(Passage(number, tuple(group[:end]), tuple(group[end:]), under))
    return passages


def _is_needed(block: Block, body: str) -> bool:
    if not block.level:
        return False
    title = re.escape(block.title)
    anchor = re.escape(re.sub(r"[^\w -]", "", block.title.lower()).replace(" ", "-"))
    mention = rf"\(#{anchor}\)|\b(?:see|under|in)(?: the)? [\"“*]+{title}\b|\bsee(?: the)? {title}\b"
    mention += rf"|\b{title}[\"”*]* (?:section|above|below)\b"
    return bool(_NUMBERED.match(block.title) or re.search(mention, body, re.IGNORECASE))


def _opening(blocks: Sequence[Block]) -> list[Block]:
    return list(takewhile(lambda block: block.level, blocks))


def _length(blocks: Sequence[Block]) -> int:
    return sum(len(block.text) for block in blocks)


def _pieces(blocks: Sequence[Block], size: float) -> Iterator[list[Block]]:
    """Give each section, and a long one in parts. A line that introduces something stays with it."""
    piece: list[Block] = []
    for at, block in enumerate(blocks):
        has_content = any(not each.level for each in piece)
        is_full = _length(piece) >= size / 2 and _length([*piece, block]) > size
        is_full = is_full and _length(list(takewhile(lambda each: not each.level, blocks[at:]))) >= size / 3
        if has_content and (block.level or (block.is_content and is_full and not _LEADS_ON.search(piece[-1].text))):
            yield piece
            piece = []
        piece.append(block)
    if piece:
        yield piece


def _joined(pieces: Sequence[list[Block]], size: float) -> list[list[Block]]:
    """Join short sections that stand side by side, if each is whole and has none below it."""
    groups: list[list[Block]] = []
    for at, piece in enumerate(pieces):
        level, before = piece[0].level, _opening(groups[-1]) if groups else []
        next_level = pieces[at + 1][0].level if at + 1 < len(pieces) else 1
        is_whole = len(_opening(piece)) == 1 and 0 < next_level <= level
        if is_whole and before and before[-1].level == level and _length([*groups[-1], *piece]) <= size:
            groups[-1] += piece
        else:
            groups.append(list(piece))
    return groups
