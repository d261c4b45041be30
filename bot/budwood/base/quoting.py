"""Telling whether one text quotes another.

A mark is a few words that give a text away: five in a row, all of a shorter line, or a name, path or number. A
paraphrase has none, and nor has an ordinary word by itself.
"""

import re
from collections.abc import Iterable, Iterator

from budwood.base.words import words_of

_RUN_WORDS = 5
_SHORT_LINE_WORDS = 3
_TOKEN = re.compile(r"\w+(?:[./\\:@-]+\w+)*")
_COINED = re.compile(r"\d|[^\W_][_./\\:@-]+[^\W_]|[a-z][A-Z]")
_PROPER_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
_SHORTEST_NAME = 4


def marks_of(texts: Iterable[str]) -> set[str]:
    marks: set[str] = set()
    for text in texts:
        marks.update(_runs(_words(text), _RUN_WORDS))
        lines = map(_words, text.splitlines())
        marks.update(" ".join(line) for line in lines if _SHORT_LINE_WORDS <= len(line) < _RUN_WORDS)
        marks.update(name.casefold() for name in _PROPER_NAME.findall(text))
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
    return wanted.intersection(run for words in map(_words, texts) for n in lengths for run in _runs(words, n))


def _words(text: str) -> list[str]:
    return words_of(text.replace("_", " "))


def _runs(words: list[str], length: int) -> Iterator[str]:
    return (" ".join(words[start : start + length]) for start in range(len(words) - length + 1))
