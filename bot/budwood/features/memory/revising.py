"""Making the changes that a model proposes for a memory. One that its sources do not bear out is left out."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from budwood.artifacts.identity import is_identity_entry
from budwood.artifacts.memory_document import Item, Memory
from budwood.base.values import Value
from budwood.base.words import one_line, share_in, words_of
from budwood.gates.grounding import transient_claims, ungrounded
from budwood.gates.memory import is_sensitive
from budwood.ledger.record import EntryChange

Reason = Literal["unsupported", "sensitive", "passing", "full", "overruled"]

_ORDER = ("reworded", "superseded", "promoted")
_FACT_CHARACTERS = 500
_LEAST_SHARED_WORDS = 0.4
"""Low enough for a paraphrase, and high enough to stop a fact that comes from nowhere."""
_POINTER = re.compile(r" \(see [^()]*\d{4}[^()]*\.(?:md|markdown|txt)\)", re.I)
_OPENS_A_BLOCK = r"[ \t]*(?:[-*+] |\d+[.)] |[|<>]|```|~~~)"


class Change(Value):
    kind: Literal["promoted", "superseded", "reworded"] = Field(description="promoted, superseded or reworded")
    entries: list[int] = Field([], description="a list of the numbers of the entries that it replaces, if any")
    note: str = Field("", description="the path of the note that is the reason; empty for reworded")
    text: str = Field("", description="the whole new entry, or empty if none takes their place")
    section: str = Field("", description="for promoted, the heading in the memory that it belongs under, if one fits")


def without_pointers(text: str) -> str:
    return _POINTER.sub("", text)


def has_layout(entry: Item, memory: Memory) -> bool:
    """A Markdown entry is written back as one line, which would ruin a nested list, a table or code."""
    return memory.is_markdown and bool(re.search(rf"^{_OPENS_A_BLOCK}|\n\s*\n", entry.text, re.M))


class Revision:
    def __init__(self, memory: Memory, cap: int, newer: Mapping[str, Sequence[str]], elsewhere: str) -> None:
        self.memory, self._cap, self._newer, self._elsewhere = memory, cap, newer, elsewhere
        self.changes: list[EntryChange] = []
        self.left_out: Counter[Reason] = Counter()

    def numbered(self) -> dict[int, Item]:
        """An entry that stands twice in a section is one entry, as it is to every edit."""
        distinct = {(entry.text, entry.section): entry for entry in self.memory.entries}
        return dict(enumerate(distinct.values(), 1))

    def is_newer(self, entry: Item, note: str) -> bool:
        earlier = self._change_that_wrote(entry)
        return (earlier.old if earlier else entry.text) in self._newer[note]

    def make(self, changes: Sequence[Change], notes: Mapping[str, str]) -> None:
        """Make room before using it. A change to identity is made, so that its gate rejects the whole consolidation."""
        numbered, sources = self.numbered(), "\n".join([*notes, *notes.values(), self.memory.text])
        outdated = {number for change in changes if change.kind == "superseded" for number in change.entries}
        for change in sorted(changes, key=lambda each: (_ORDER.index(each.kind), bool(each.text))):
            numbers = [] if change.kind == "promoted" else list(dict.fromkeys(change.entries))
            old = [numbered[number] for number in numbers if number in numbered]
            if len(old) < len(numbers) or not all(map(self._can_change, old)):
                continue
            if change.kind == "reworded":
                if old and outdated.isdisjoint(numbers):
                    self._reword(old, self._tidied(change.text, old))
            elif reason := self._learn(change, old, notes, sources):
                self.left_out[reason] += 1

    def _can_change(self, entry: Item) -> bool:
        is_there = any((each.text, each.section) == (entry.text, entry.section) for each in self.memory.entries)
        return is_there and not has_layout(entry, self.memory)

    def _learn(self, change: Change, old: list[Item], notes: Mapping[str, str], sources: str) -> Reason | None:
        """Add a fact, or put it in the place of outdated entries. Give the reason if that may not be done."""
        fact, path = self._tidied(change.text, old), change.note.strip()
        known = [*self.memory.texts, *Memory.parse(self._elsewhere, "").texts]
        is_known = _words(fact) in map(_words, known)
        if (not old and (is_known or not fact)) or [_words(fact)] == [_words(entry.text) for entry in old]:
            return None
        if path not in notes or not all(share_in(without_pointers(entry.text), notes[path]) for entry in old):
            return "unsupported"
        if fact and (reason := _why_not(fact, old, sources)):
            return reason
        if any(self.is_newer(entry, path) for entry in old):
            return "overruled"
        text = self.memory.normal(f"{fact} (see {path})") if fact else ""
        memory = self._replacing(old, text) if old else self.memory.adding(text, change.section.strip("# "))
        if memory.size > max(self._cap, self.memory.size):
            return "full"
        self.memory = memory
        if not old:
            self.changes.append(EntryChange(kind="promoted", new=text, note=path))
        for entry in old:
            self._list_as_outdated(entry, text if entry is old[0] else "", path)
        return None

    def _list_as_outdated(self, entry: Item, text: str, path: str) -> None:
        """An entry that this same consolidation wrote is listed as what it was before, if it was anything."""
        old = entry.text
        if earlier := self._change_that_wrote(entry):
            self.changes.remove(earlier)
            old = earlier.old
        if old or text:
            self.changes.append(EntryChange(kind="superseded" if old else "promoted", old=old, new=text, note=path))

    def _reword(self, old: list[Item], text: str) -> None:
        """Take the text only if it is shorter, and has just the numbers, commands and paths that the entries had."""
        had = "\n".join(without_pointers(entry.text) for entry in old)
        if not text or any(map(self._change_that_wrote, old)) or _lacks(text, had) or _lacks(had, text):
            return
        kept = next((entry for entry in old if without_pointers(entry.text) == text), None)
        if kept:
            memory = self._replacing([entry for entry in old if entry is not kept], "")
        elif is_sensitive(text) or re.match(_OPENS_A_BLOCK, text):
            return
        else:
            # The pointer is what tells a later consolidation how old the entry is.
            pointers = (pointer for entry in old for pointer in _POINTER.findall(entry.text))
            text = self.memory.normal(text + max(pointers, default=""))
            memory = self._replacing(old, text)
        if memory.size >= self.memory.size:
            return
        self.memory = memory
        if not kept:
            self.changes.append(EntryChange(kind="reworded", old=old[0].text, new=text))
        self.changes += [EntryChange(kind="removed", old=entry.text) for entry in old if entry is not (kept or old[0])]

    def _replacing(self, old: list[Item], text: str) -> Memory:
        """The text, if there is one, stands where the first of the entries stood."""
        memory = self.memory
        for entry in old[1:] if text else old:
            memory = memory.removing(entry)
        return memory.replacing(old[0], text) if text else memory

    def _tidied(self, text: str, old: list[Item]) -> str:
        """Only an entry of Hermes's that had several lines may have them still."""
        keeps_lines = not self.memory.is_markdown and any("\n" in entry.text for entry in old) and "§" not in text
        text = without_pointers(text.strip() if keeps_lines else one_line(text))
        return self.memory.normal(text) if re.search(r"\w", text) else ""

    def _change_that_wrote(self, entry: Item) -> EntryChange | None:
        return next((change for change in self.changes if change.new == entry.text), None)


def _why_not(fact: str, old: list[Item], sources: str) -> Reason | None:
    if is_sensitive(fact) or is_identity_entry(fact):
        return "sensitive"
    if transient_claims(fact):
        return "passing"
    is_an_entry = len(fact) <= _FACT_CHARACTERS + sum(len(each.text) for each in old)
    is_supported = share_in(fact, sources) >= _LEAST_SHARED_WORDS and not _lacks(sources, fact)
    return None if is_supported and is_an_entry and not re.match(_OPENS_A_BLOCK, fact) else "unsupported"


def _lacks(sources: str, text: str) -> bool:
    """Tell whether a text has a number, a command, a flag or a path that the sources do not."""
    return bool(_numbers(text) - _numbers(sources) or ungrounded(text, sources))


def _numbers(text: str) -> set[str]:
    return {number.lstrip("0") for number in re.findall(r"\d+", text)}


def _words(text: str) -> list[str]:
    return words_of(without_pointers(text))
