"""Untrusted text that reads as prose, and still can be no mention, link, tag or command."""

import re
from collections.abc import Callable

from budwood.base.markdown import code, fenced, plain, tame

_WORD = re.compile(r"(?:`[^`]{1,200}`|\S)+")
_EDGES = re.compile(r"""([("'“‘]*)(.+?)([)"'”’.,;:!?]{0,4})""")
# GitHub finds mentions, links and references after it has rendered a comment, so a backslash does not stop them.
# Only a code span does.
_LIVE = re.compile(r"[@<`$]|&#?\w+;|#\w|://|www\.|:\S+:|[a-z]-\d|\b(?=[a-f]*\d)[\da-f]{7,40}\b|^/\w", re.IGNORECASE)
# An underscore between two letters or digits never begins emphasis.
_MARKUP = re.compile(r"[\\*~\[\]|]|(?<![^\W_])_|_(?![^\W_])|^[#>]")
_LAID_OUT = re.compile(r"^(```|~~~|\t| {4}|\|)", re.MULTILINE)
_LONGEST_WORD = 80


def prose(text: str, most_bytes: int = 2500) -> str:
    """Give text as part of a line. Only the words that GitHub would act on become code spans."""
    return _within(most_bytes, lambda limit: _inert(plain(text, limit)))


def shortened(text: str, words: int) -> str:
    """Cut plain text after a word. Text that has few spaces is cut by its length."""
    whole = plain(text, 12 * words).split()
    if len(whole) <= words:
        return " ".join(whole)
    return " ".join(whole[:words]).rstrip(".,;:") + "…"


def title_words(text: str, words: int) -> str:
    """A title may become a commit message, where no code span protects a word, so such words are left out."""
    found = shortened(text, words).replace("`", "").split()
    return " ".join("…" if _LIVE.search(word) or _MARKUP.search(word.replace("_", "")) else word for word in found)


def quoted(text: str, most_bytes: int) -> str:
    """Give text as a block quote, line for line. Code and tables keep their layout."""
    return _within(most_bytes, lambda limit: _block(text, limit))


def _within(most_bytes: int, write: Callable[[int], str]) -> str:
    """GitHub's limit is on what is sent, and a character may take several bytes once it is quoted."""
    characters = most_bytes
    while len((text := write(characters)).encode()) > most_bytes:
        characters = characters * 2 // 3
    return text


def _block(text: str, limit: int) -> str:
    body = tame(text, limit).strip("\n")
    if _LAID_OUT.search(body):
        return "\n".join(f"> {line}" for line in fenced(body, limit=limit + 1).split("\n"))
    # Two spaces at the end of a line keep its break.
    lines = [_line(line) for line in body.split("\n")] if body.strip() else ["(empty)"]
    return "\n".join(f"> {line}  " if line else ">" for line in lines).rstrip()


def _line(text: str) -> str:
    line = _inert(" ".join(text.split()))
    is_rule = re.fullmatch(r"[-=+: ]+", line)
    return f"\\{line}" if is_rule else line


def _inert(line: str) -> str:
    return " ".join(map(_word, _WORD.findall(line)))


def _word(word: str) -> str:
    if len(word) > _LONGEST_WORD and word.isascii():
        return code(word, len(word))
    if not _LIVE.search(word.lstrip("(\"'“‘")):
        return _MARKUP.sub(r"\\\g<0>", word)
    edges = _EDGES.fullmatch(word)
    assert edges
    opening, core, ending = edges.groups()
    if re.fullmatch("`[^`]+`", core):
        core = core[1:-1]
    return f"{opening}{code(core, len(core))}{ending}"
