"""Secrets that no sign joins to their label: those in its column of a table, and those a few words from it."""

import itertools
import re
from collections.abc import Iterator

from budwood.base.secrets import values
from budwood.base.secrets.labels import Kind, Label

_WORD = re.compile(r"[^\s\"'`,;|(){}<>=:\\]+")
_WORDS_BEFORE, _WORDS_AFTER = 6, 7
_LINE_CHARACTERS = 200
_ROW = re.compile(r"\n([^\n]*)")
_MOST_ROWS = 1000
# Hashes, versions, paths, addresses and ids are what else has both letters and digits.
_OTHER = re.compile(r"[0-9a-f-]+\Z|-|.*[./\[]|.*#\d+\Z|[a-z]+_|[A-Za-z]{1,4}-?\d+\Z")


def in_column(text: str, label: Label) -> Iterator[tuple[int, int]]:
    """If the label heads a column, yield the cells below it."""
    start = text.rfind("\n", max(0, label.start - _LINE_CHARACTERS), label.start) + 1
    end = text.find("\n", label.end, label.end + _LINE_CHARACTERS)
    if end < 0 or label.start - start > _LINE_CHARACTERS:
        return
    separator = max("|,\t", key=text[start:end].count)
    headings = text[start:end].split(separator)
    column = text.count(separator, start, label.start)
    if len(headings) < 2 or not headings[column].strip(' \\"*').endswith(text[label.start : label.end]):
        return
    for row in itertools.islice(_ROW.finditer(text, end), _MOST_ROWS):
        cells = row[1].split(separator)
        if not row[1].strip("-+=: |") and row[1].strip():
            continue
        if len(cells) != len(headings) or values.mentions_a_secret(cells[column]):
            return
        if (word := _WORD.search(cells[column])) and _could_be_one(word[0]):
            at = row.start(1) + sum(len(cell) + 1 for cell in cells[:column])
            yield at + word.start(), at + word.end()


def in_sentence(text: str, label: Label) -> Iterator[tuple[int, int]]:
    """Yield the words around a label that could be nothing but a secret."""
    start = max(0, label.start - _LINE_CHARACTERS)
    before = list(_WORD.finditer(text, start, label.start))[-_WORDS_BEFORE:]
    after = list(_WORD.finditer(text, label.end, label.end + _LINE_CHARACTERS))[:_WORDS_AFTER]
    if any("[secret]" in word[0] for word in (*before, *after)):
        return
    for word in (*before, *after):
        value = word[0].rstrip(".")
        is_likely = label.kind is Kind.PASSWORD or values.is_random(value) or value.isalnum()
        is_called = text.startswith(("(", "://"), word.end())
        if is_likely and not is_called and _could_be_one(value) and not _OTHER.match(value):
            yield word.start(), word.start() + len(value)


def _could_be_one(value: str) -> bool:
    return not values.is_stand_in(value) and values.is_no_word(value) and bool(re.search(r"\d", value))
