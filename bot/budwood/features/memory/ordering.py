"""Putting stable text first and changing text last, so that a provider's prompt cache outlives a dream."""

import re
from itertools import groupby

from budwood.artifacts.memory_document import Item, Memory

_CHANGING = re.compile(
    r"\b(?:currently|in progress|under way|for now|right now|this (?:week|month|sprint)|today|tomorrow|to-?do"
    r"|waiting (?:on|for)|blocked on|working on|still open)\b",
    re.I,
)
_CHANGING_TITLE = re.compile(
    r"\b(?:in progress|to-?dos?)\b|^\W*(?:current|open|recent|active|ongoing|now|next)(?:\W*$| (?:\w+ )?"
    r"(?:work|tasks?|items?|threads?|issues?|questions?|loops?|projects?|focus|state|status|steps?|activity|up)\b)",
    re.I,
)


def is_changing(item: Item) -> bool:
    return not item.is_identity and is_open_work(item.text, item.section)


def is_open_work(text: str, section: str = "") -> bool:
    return bool(_CHANGING.search(text) or _CHANGING_TITLE.search(section))


def stable_first(memory: Memory) -> Memory:
    """Sections move whole, and an entry only within its own run of bullets. Nothing about identity is reordered."""
    if not memory.is_markdown:
        return memory.ordered(sorted(memory.items, key=is_changing))
    opening, *rest = memory.sections()
    rest.sort(key=lambda group: is_changing(group[0]) and not any(item.is_identity for item in group))
    runs = groupby((item for group in (opening, *rest) for item in group), lambda item: item.raw[:2] in ("- ", "* "))
    return memory.ordered(
        [item for is_list, run in runs for item in (sorted(run, key=is_changing) if is_list else run)]
    )
