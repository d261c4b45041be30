"""Merging one skill into another. The result is put together from the two texts, so no model can lose a part of it."""

import re

from budwood.artifacts.markdown import leaves_fence_open, sections
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.base.words import one_line
from budwood.catalog.entry import Entry
from budwood.features.learn.layout import add_to_section
from budwood.repository.draft import Draft
from budwood.repository.listing import inside

_BLOCK = re.compile(r"(?<=\n)(?=\n|[-*] |\d+\. )")
_NUMBER = re.compile(r"^\s*(?:\d+\.|[-*]) ")


def absorb(draft: Draft, keeper: Entry, absorbed: Entry) -> None:
    """Give the keeper every block and file of the other's that it lacks."""
    text = keeper.usable_version().text
    for place, section in enumerate(sections(absorbed.usable_version().text)):
        known = {"", *(_said(block) for own in sections(text) for block in _blocks(own.content))}
        lacking = "".join(block for block in _blocks(section.content) if _said(block) not in known)
        if lacking.strip():
            opening = sections(text)[0].title if sections(text) else ""
            text = add_to_section(text, section.title if place and section.title else opening, lacking)
    draft.put(keeper.artifact.path, text.encode())
    for path in draft.under(absorbed.folder):
        name = inside(absorbed.folder, path)
        to = f"{keeper.folder}/{name}"
        if path == absorbed.artifact.path or path in absorbed.case_files or name.startswith("evals/"):
            continue
        if to in draft.paths and draft.read(to) != draft.read(path):
            raise InputError(f"Both skills have a {code(name)}, and the two differ.", "Merge them by hand.")
        draft.copy(path, to)


def _said(block: str) -> str:
    """Only a whole block is a repeat: "Force the push" is also a part of "Never force the push"."""
    return one_line(_NUMBER.sub("", block))


def _blocks(content: str) -> list[str]:
    blocks: list[str] = []
    for piece in _BLOCK.split(content.replace("\r\n", "\n")):
        if blocks and leaves_fence_open(blocks[-1]):
            blocks[-1] += piece
        else:
            blocks.append(piece)
    return blocks
