"""How much two texts have in common."""

import re

from budwood.analysis.topics import terms_of

_COINED = re.compile(r"`([^`\n]+)`|(?<![\w-])(--?[A-Za-z][\w-]*|\w+(?:[./:@_-]+\w+)+|\w*\d\w*|[A-Z]{2,}\w*)")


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
