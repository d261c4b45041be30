"""Telling whether one text quotes another.

A mark is a few words that give a text away: five in a row, all of a shorter line, or a name, path or number. A
paraphrase has none, and nor has an ordinary word by itself. A capital at the start of a sentence may or may not be a
name's, so such a word is a mark that keeps its capital, and is found only where a text uses it as a name.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from budwood.base.words import words_of

_RUN_WORDS = 5
_SHORT_LINE_WORDS = 3
_TOKEN = re.compile(r"\w+(?:[./\\:@-]+\w+)*")
_COINED = re.compile(r"\d|[^\W_][_./\\:@-]+[^\W_]|[a-z][A-Z]")
_PROPER_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
_CAPITALISED = re.compile(r"\b[A-Z][a-z]{2,}\b")
_SHORTEST_NAME = 4


def marks_of(texts: Iterable[str]) -> set[str]:
    marks: set[str] = set()
    for text in texts:
        marks.update(_runs(_words(text), _RUN_WORDS))
        lines = map(_words, text.splitlines())
        marks.update(" ".join(line) for line in lines if _SHORT_LINE_WORDS <= len(line) < _RUN_WORDS)
        marks.update(name.casefold() for name in _PROPER_NAME.findall(text))
        marks.update(_CAPITALISED.findall(text))
        for token in _TOKEN.findall(text):
            if len(token) >= _SHORTEST_NAME and _COINED.search(token):
                parts = _words(token)
                marks.update(_runs(parts, 2) if len(parts) > 1 else parts)
    return marks


def found_in(texts: Iterable[str], marks: Iterable[str]) -> set[str]:
    """Give the marks that the texts contain, whatever their letter case and punctuation."""
    wanted = set(marks)
    if not wanted:
        return wanted
    lengths = range(1, _RUN_WORDS + 1)
    found: set[str] = set()
    for text in texts:
        words = _words(text)
        found |= wanted.intersection(chain(_PROPER_NAME.findall(text), *(_runs(words, n) for n in lengths)))
    return found


def _words(text: str) -> list[str]:
    return words_of(text.replace("_", " "))


def _runs(words: list[str], length: int) -> Iterator[str]:
    return (" ".join(words[start : start + length]) for start in range(len(words) - length + 1))
