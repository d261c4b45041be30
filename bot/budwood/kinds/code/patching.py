"""Making exact replacements in a Python file. All that they do not name stays byte for byte."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from pydantic import Field

from budwood.base.values import Value
from budwood.search.patch import Dropped

_LINE_END = r"\r\n|\r(?!\n)|(?<!\r)\n"
_MAX_CHARACTERS = 20_000


class Replacement(Value):
    find: str = Field(description="text that occurs exactly once in the file, copied with its indentation")
    replace: str = Field(description="the text to put in its place, indented as it must stand in the file")


def patched(text: str, replacements: Sequence[Replacement]) -> str:
    """Make all the replacements or none. New lines end as most lines of the file do."""
    if not replacements:
        raise Dropped("held no edit")
    if sum(len(each.replace) for each in replacements) > _MAX_CHARACTERS:
        raise Dropped("changed too much")
    spans = sorted((*_place(text, each.find), each.replace) for each in replacements)
    if any(end > start for (_, end, _), (start, _, _) in pairwise(spans)):
        raise Dropped("did not apply")
    line_end = Counter(re.findall(_LINE_END, text) or ["\n"]).most_common(1)[0][0]
    for start, end, new in reversed(spans):
        text = text[:start] + re.sub(_LINE_END, line_end, new) + text[end:]
    return text


def _place(text: str, find: str) -> tuple[int, int]:
    """A model cannot see how lines end, so any line end matches any other."""
    pattern = re.compile(f"(?:{_LINE_END})".join(map(re.escape, re.split(_LINE_END, find))))
    first = pattern.search(text)
    if not find.strip() or first is None or pattern.search(text, first.start() + 1):
        raise Dropped("did not apply")
    return first.span()
