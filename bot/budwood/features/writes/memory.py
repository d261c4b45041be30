"""Carrying out the `memory` tool's operations on a draft."""

import re

from budwood.artifacts.memory_document import Item, Memory
from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.catalog.memory_files import MemoryFile, open_memory
from budwood.config.settings import Settings
from budwood.features.writes.operations import MemoryOperation, required
from budwood.repository.draft import Draft


class MemoryFullError(InputError):
    """Nothing is evicted to make room. `file` is as it stands, so that the writer can choose what goes."""

    def __init__(self, file: MemoryFile, size: int) -> None:
        super().__init__(
            f"{code(file.path)} is at {file.usage} characters, and this would take it to {size:,}.",
            "Nothing was written. Replace or remove entries to make room, then try again.",
        )
        self.file = file


def apply_to_memory(
    draft: Draft, operations: list[MemoryOperation], settings: Settings, home: str, is_replay: bool = False
) -> None:
    """Only the end result must fit. A file that is already over its cap may shrink."""
    for target in dict.fromkeys(operation.target for operation in operations):
        file = open_memory(draft, settings, target, home)
        memory = file.memory
        for operation in operations:
            memory = _applied(memory, operation, is_replay) if operation.target == target else memory
        if memory.size > max(file.cap, file.memory.size):
            raise MemoryFullError(file, memory.size)
        if memory.text != file.memory.text:
            draft.put(file.path, memory.text.encode(errors="replace"))


def _applied(memory: Memory, operation: MemoryOperation, is_replay: bool) -> Memory:
    if operation.action == "add":
        return memory.adding(required(operation, "content"))
    entry = _located(memory, required(operation, "old_text").replace("\r\n", "\n").strip(), is_replay)
    if operation.action == "remove":
        return memory.removing(entry)
    return memory.replacing(entry, required(operation, "content"))


def _located(memory: Memory, text: str, is_replay: bool) -> Item:
    equal = [entry for entry in memory.entries if entry.text.split() == text.split()]
    holding = [entry for entry in memory.entries if text and (text in entry.text or text in entry.raw)]
    found = {(entry.section, entry.text): entry for entry in equal or holding}
    if not found:
        raise InputError(f"No entry contains {code(text, 80)}.", "Read the memory again; it may have been edited.")
    if len(found) > 1:
        raise InputError(
            f"Several entries contain {code(text, 80)}: {listed(t for _, t in found)}.", "Quote more of one."
        )
    entry = next(iter(found.values()))
    # A person who adds a paragraph with no `§` line has made it part of the entry above, unknown to the writer.
    # A replay is on the text that its writer saw, or near it, and that writer cannot be asked again.
    if not equal and re.search(r"\n\s*\n" if is_replay else r"\n", entry.text):
        raise InputError(
            f"That entry has several lines, and all of them would go: {code(entry.text, 2000)}.",
            "If that is meant, give the whole entry as `old_text`.",
        )
    return entry
