"""Carrying out a plan. A model chooses and words each change; this code makes it, or refuses it."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from budwood.artifacts.markdown import leaves_fence_open
from budwood.artifacts.model import Version
from budwood.base.secrets.scan import find_secrets
from budwood.features.shrink.passages import Block, Passage, blocks_of
from budwood.features.shrink.planning import Decision
from budwood.gates.shrink import Action, links_in

MOST_CHANGES = 24
_LEAST_SAVED_CHARACTERS = 80
"""A smaller saving is not worth the cases that would have to cover it."""
_RESERVED_NAMES = ("skill", "eval", "evals", "benchmark", "grading")
_REFERENCE = re.compile(r"references/[\w.-]+?\.md")
_ADDRESS = re.compile(r"https?://[^\s)>\]`\"']*\w")


@dataclass(frozen=True)
class Change:
    passage: Passage
    action: Action
    why: str
    text: str = ""
    """The new wording, or the line that leads to the reference."""
    file: str = ""
    """Where a moved passage goes, from the skill's folder."""

    @property
    def saved(self) -> int:
        return len(self.passage.text) - len(self.text)


def limits_on(passage: Passage, version: Version) -> str:
    """Tell the planner what may not be done to a passage."""
    limits = []
    if needed := [block.title for block in passage.blocks if block.is_needed]:
        limits.append(f"may not be cut, and keeps these headings: {'; '.join(needed)}")
    if links := links_in(passage.text, version):
        limits.append(f"may only be kept or tightened, and keeps: {' '.join(links)}")
    elif _cannot_move(passage):
        limits.append("may not be moved")
    return ". It ".join(limits)


def changes_from(
    decisions: Iterable[Decision], passages: Sequence[Passage], version: Version, paths: Collection[str], may_move: bool
) -> tuple[list[Change], list[str]]:
    """Give the changes that can be made, and why each other one cannot. `paths` are all of the repository's."""
    by_number = {passage.number: passage for passage in passages}
    folder, taken = posixpath.dirname(version.main), {path.casefold() for path in paths}
    changes, refusals = [], []
    for decision in decisions:
        passage = by_number.pop(decision.passage, None)
        if passage is None or decision.action == "keep":
            continue
        change = _change(decision, passage, folder, taken)
        if problem := _problem_with(change, version, may_move):
            refusals.append(f"Passage {passage.number} stays as it is: {problem}.")
        else:
            changes.append(change)
    largest = sorted(changes, key=lambda change: -change.saved)[:MOST_CHANGES]
    if sum(change.action == "cut" for change in largest) == len(passages):
        largest = largest[:-1]
    return sorted(largest, key=lambda change: change.passage.number), refusals


def shrunk(version: Version, passages: Sequence[Passage], changes: Sequence[Change]) -> dict[str, str]:
    """Give the new text of the skill and of each new reference. Every other passage stays, byte for byte."""
    newline = "\r\n" if "\r\n" in version.text else "\n"
    by_number = {change.passage.number: change for change in changes}
    old = [block for passage in passages for block in (*passage.blocks, *passage.rules)]
    new: list[Block] = []
    references: dict[str, str] = {}
    for passage in passages:
        change = by_number.get(passage.number)
        new += _blocks_for(change, newline) if change else passage.blocks
        new += passage.rules
        if change and change.file:
            path = posixpath.join(posixpath.dirname(version.main), change.file)
            heading = _spaced(passage.under.text, newline) if passage.under and not passage.opening else ""
            so_far = references.get(path, "")
            references[path] = so_far + ("" if heading in so_far else heading) + _spaced(passage.text, newline)
    head = version.text[: len(version.text) - sum(len(block.text) for block in old)]
    kept = _tidied(new, old)
    body = "".join(block.text for block in kept)
    if kept and kept[-1] is not old[-1]:
        body = body.rstrip("\r\n") + newline
    return {version.main: head + body} | {path: text.rstrip("\r\n") + newline for path, text in references.items()}


def _change(decision: Decision, passage: Passage, folder: str, taken: Collection[str]) -> Change:
    text = decision.text.replace("\r\n", "\n").strip("\n")
    if decision.action == "cut" or (decision.action == "tighten" and not text.strip()):
        return Change(passage, "cut", decision.why)
    if decision.action == "tighten":
        titles = {block.title for block in blocks_of(text)}
        missing = [block.text.strip() for block in passage.opening if block.title not in titles]
        return Change(passage, "tightened", decision.why, "\n\n".join([*missing, text]))
    named = _REFERENCE.search(text)
    if named is None:
        return Change(passage, "moved", decision.why)
    name = re.sub(r"[^a-z0-9]+", "-", posixpath.basename(named[0]).lower().removesuffix(".md")).strip("-")[:50]
    while name in ("", *_RESERVED_NAMES) or posixpath.join(folder, f"references/{name}.md").casefold() in taken:
        name = f"{name}-details".lstrip("-")
    file = f"references/{name}.md"
    return Change(passage, "moved", decision.why, " ".join(text.replace(named[0], file).split()), file)


def _problem_with(change: Change, version: Version, may_move: bool) -> str:
    passage, new = change.passage, blocks_of(change.text)
    titles = {block.title for block in (*new, *(passage.opening if change.action == "moved" else ()))}
    known = "\n".join(version.files.values())
    if change.saved < _LEAST_SAVED_CHARACTERS:
        return f"the change saves under {_LEAST_SAVED_CHARACTERS} characters"
    if change.action == "moved" and (not may_move or _cannot_move(passage)):
        return "it may not be moved"
    if change.action == "moved" and not change.file:
        return "the line in its place names no file in references/"
    if any(block.is_needed and block.title not in titles for block in passage.blocks):
        return "a heading that is numbered or referred to would go"
    if any(link not in change.text for link in links_in(passage.text, version)):
        return "a link to a file would go"
    if change.action == "tightened" and not any(block.is_content for block in new):
        return "only headings would be left"
    if leaves_fence_open(f"\n.\n\n{change.text}"):
        return "a code fence would be left open"
    added = [*_ADDRESS.findall(change.text), *(secret.value for secret in find_secrets(change.text))]
    added += _REFERENCE.findall(change.text.replace(change.file, ""))
    return "it would gain an address, a file or a secret" if any(each not in known for each in added) else ""


def _cannot_move(passage: Passage) -> bool:
    """Sections that move together leave one heading behind."""
    return bool(passage.inner) and any(block.is_needed for block in (passage.opening[-1], *passage.inner))


def _blocks_for(change: Change, newline: str) -> list[Block]:
    passage = change.passage
    headings = [replace(block, text=_spaced(block.text, newline)) for block in passage.opening]
    if change.action == "cut":
        return headings
    text = _spaced(change.text.replace("\n", newline), newline)
    if change.action == "tightened":
        return blocks_of(text)
    if passage.inner:
        level = headings[-1].level
        headings[-1] = Block(_spaced(f"{'#' * level} {passage.title}", newline), level)
    return [*headings, Block(text)]


def _spaced(text: str, newline: str) -> str:
    return text.rstrip("\r\n") + newline * 2


def _empty_headings(blocks: Sequence[Block]) -> set[Block]:
    empty: list[Block] = []
    waiting: list[Block] = []
    for block in blocks:
        if block.is_content:
            waiting = []
        elif block.level:
            empty += [heading for heading in waiting if heading.level >= block.level]
            waiting = [*(heading for heading in waiting if heading.level < block.level), block]
    return {*empty, *waiting}


def _doubled_rules(blocks: Sequence[Block]) -> set[Block]:
    return {second for first, second in pairwise(blocks) if first.is_rule and second.is_rule}


def _tidied(new: list[Block], old: Sequence[Block]) -> list[Block]:
    """Take out the headings that are left with nothing under them, and the rules with nothing between them."""
    for find in (_empty_headings, _doubled_rules):
        idle = find(new) - find(old)
        new = [block for block in new if block not in idle]
    return new
