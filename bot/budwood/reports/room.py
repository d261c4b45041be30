"""Keeping what shows of a report short. What does not fit goes into a fold."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from budwood.base.prose import prose, shortened

MOST_WORDS = 197
"""Under 200, with the labels of two replies in an open fold."""
SCORES, GATES = "Full text and scores", "Every gate"
"""How the titles of the folds that a terminal leaves out begin."""
_SIZES = (60, 45, 36, 30, 26, 23, 20, 18, 16, 14, 12, 11, 10, 8, 6, 4)
_NEARLY_FITS = 1.5
"""A quotation that is only a little too long is given whole, since its end is often its point."""
_FOLD = re.compile(r"<details(?: open)?><summary>(.*)</summary>")
_UNIT = re.compile(r"(?:(`+)(?!`).+?(?<!`)\1(?!`)|\S)+")


@dataclass
class Room:
    """How many words a quotation may have, and the whole of each text that was cut."""

    words: int
    whole: list[str] = field(default_factory=list)

    def quote(self, label: str, text: str, share: float = 1, needs: int = 0, most_bytes: int = 2500) -> str:
        """Quote untrusted text after a label. With less room than it `needs`, all of it goes into the fold."""
        most = max(3, round(self.words * share))
        if len(text.split()) <= most * _NEARLY_FITS:
            most = round(most * _NEARLY_FITS)
        short = shortened(text, most) if self.words >= needs else ""
        if not short or short.endswith("…"):
            self.whole.append(f"{label} “{prose(text, most_bytes)}”")
        return f"{label} “{prose(short, most_bytes)}”" if short else ""

    def trim(self, markdown: str, share: float = 1.5) -> str:
        """Shorten Markdown of our own, but never inside a code span."""
        kept: list[str] = []
        left = self.words * share
        for unit in _UNIT.finditer(markdown):
            left -= len(unit[0].split())
            if left < 0 and kept:
                self.whole.append(markdown)
                # Half of an interval would mislead.
                return re.sub(r" \([^()`]*$", "", " ".join(kept)).rstrip(".,;:") + "…"
            kept.append(unit[0])
        return markdown

    def bullets(self, lines: Sequence[str], each: int = 8) -> str:
        """List the first few lines: one for `each` words of room."""
        most = max(1, self.words // each)
        shown = [f"- {self.trim(line)}" for line in lines[:most]]
        if rest := lines[most:]:
            self.whole.append("\n".join(f"- {line}" for line in rest))
            shown.append(f"- {len(rest)} more.")
        return "\n".join(shown)


def fitted(write: Callable[[Room], str], beside: str = "") -> str:
    """Write with the most room that keeps what shows, with the text `beside` it, within the limit."""
    spare = MOST_WORDS - words_shown(beside)
    first = bisect_left(_SIZES[:-1], True, key=lambda size: words_shown(write(Room(size))) <= spare)
    return write(Room(_SIZES[first]))


def words_shown(markdown: str) -> int:
    """Count the words outside folds, and in the folds' titles."""
    shown = " ".join(line for line, titles in _lines(markdown) if not titles)
    return sum(bool(re.search(r"[^\W_]", word)) for word in re.sub(r"</?(details|summary)( open)?>", "", shown).split())


def unfolded(markdown: str) -> str:
    """Put what each fold contains under its title."""
    return "\n".join(line for line, _ in _lines(markdown, "**{}**")).rstrip()


def without_background(markdown: str, where: str) -> str:
    """Put a line that says `where` to find them in the place of the folds that few readers need."""
    kept = []
    for line, titles in _lines(markdown):
        fold = _FOLD.fullmatch(line)
        if not titles and fold and fold[1].startswith((SCORES, GATES)):
            kept.append(f"{fold[1]}: {where}")
        elif not (titles and titles[0].startswith((SCORES, GATES))):
            kept.append(line)
    return "\n".join(kept)


def _lines(markdown: str, heading: str = "") -> Iterator[tuple[str, list[str]]]:
    """Give each line, and the titles of the folds that it is in. With a `heading`, that replaces a fold's tags."""
    blocks = MarkdownIt().disable("inline").parse(markdown)
    tags = {block.map[0] for block in blocks if block.type == "html_block" and block.map}
    titles: list[str] = []
    lines = enumerate(markdown.split("\n"))
    for number, line in lines:
        if number in tags and (fold := _FOLD.fullmatch(line)):
            yield heading.format(fold[1]) or line, titles
            titles = [*titles, fold[1]]
        elif number in tags and line == "</details>":
            if heading:
                next(lines, None)  # The blank line after it would double the one before it.
            else:
                yield line, titles
            titles = titles[:-1]
        else:
            yield line, titles
