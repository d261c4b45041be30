"""The words of a text, and how much two texts have in common."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

_COINED = re.compile(r"`([^`\n]+)`|(?<![\w-])(--?[A-Za-z][\w-]*|\w+(?:[./:@_-]+\w+)+|\w*\d\w*|[A-Z]{2,}\w*)")
_READ_CHARACTERS = 300
_SHARED_WORDS = 0.7
# Han and kana are written without spaces, so each of their characters stands for a word.
_UNSPACED = re.compile(r"[\u3040-\u9fff]")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_STEMMABLE = re.compile(r"[^\W\d_][^\W_]{2,24}")
_ENDING = re.compile(r"(?<=...)(?:ies|ing|ments?|ed|es|(?<!s)s|e|y)$")
_EMPTY_WORDS = """
    about above add after again ahead all also and another any anything are asked asks back because been before being
    both but can change check code continue could create did does doing don done each else every few file find fine fix
    for from get give going good got great had has have hello help here hey how into its just keep know let like look
    looks make many may more most much must need new next nice not nothing now off okay once one only other our out over
    perfect please problem proceed put run same see set she should show skill some something sounds still such sure take
    tell than thank thanks that the their them then there these they thing this those too try use user using very want
    was way well were what when where which while who why will with work would write yeah yes you your
"""


def words_of(text: str) -> list[str]:
    """Split a text into its words, without their letter case. A name such as `user_id` is one word."""
    return _WORD.findall(text.casefold())


def long_words(text: str, letters: int) -> set[str]:
    """Give the words that have at least so many letters, and every Han or kana character."""
    return {word for word in words_of(text) if len(word) >= letters or _UNSPACED.match(word)}


def stem_of(word: str) -> str:
    stem = _ENDING.sub("", word)
    return stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] else stem


_EMPTY = {stem_of(word) for word in _EMPTY_WORDS.split()}


@lru_cache(maxsize=20_000)
def _terms_in(token: str) -> tuple[str, ...]:
    return tuple(stem for stem in map(stem_of, _STEMMABLE.findall(token)) if stem not in _EMPTY)


def terms_of(text: str, characters: int = _READ_CHARACTERS) -> list[str]:
    """List the stems of the words that carry a text's subject, in order."""
    return list(dict.fromkeys(chain.from_iterable(map(_terms_in, text[:characters].lower().split()))))


def terms(text: str) -> set[str]:
    return set(terms_of(text, len(text)))


def share_in(text: str, other: str) -> float:
    """Give the share of a text's subject words that another has too."""
    own = terms(text)
    return len(own & terms(other)) / len(own) if own else 0


def particulars(text: str) -> list[str]:
    """List what a paraphrase would have to keep as it is: code, flags, paths, numbers and acronyms."""
    return list(dict.fromkeys(quoted or bare for quoted, bare in _COINED.findall(text)))


def one_line(text: str) -> str:
    return " ".join(text.split())


def is_near_duplicate(prompt: str, others: Iterable[str]) -> bool:
    """Tell whether a prompt is another with little changed but its numbers, its order or a word or two."""
    words = _without_numbers(prompt)
    return any(len(words & other) >= _SHARED_WORDS * len(words | other) for other in map(_without_numbers, others))


def _without_numbers(text: str) -> set[str]:
    return set(words_of(re.sub(r"\d+", "0", text)))
