"""Keeping a skill's words from the simulator, by whatever route they got into a recording."""

import posixpath
import re
from collections.abc import Iterator

from budwood.artifacts.model import Version
from budwood.base.words import words_of
from budwood.cases.replay import Moment
from budwood.repository.tree import Tree, real_path

_LEFT_OUT = "[...]"
_RUN_WORDS, _SHORTEST_LINE_WORDS = 8, 4
_CODE_BLOCK = re.compile(r"^ *(```|~~~).*?^ *\1", re.MULTILINE | re.DOTALL)
_LINE_END = re.compile(r"(\n|\\n)")
_QUOTED_CODE = re.compile(r"`[^`]*`")


class SkillText:
    """Only its prose counts. Its commands and sample output are part of the world, which a recording must show."""

    def __init__(self, tree: Tree, skill: Version) -> None:
        self._tree = tree
        self._folders = {posixpath.dirname(path) for path in (skill.main, real_path(tree, skill.main))}
        self._pages = {real_path(tree, path) for path in (*skill.files, *skill.shared)}
        self._runs: set[tuple[str, ...]] = set()
        for text in (skill.files | skill.shared).values():
            for line in _CODE_BLOCK.sub("", text).splitlines():
                if len(words_of(_QUOTED_CODE.sub("", line))) >= _SHORTEST_LINE_WORDS:
                    words = words_of(line)
                    self._runs.update(_runs(words, min(len(words), _RUN_WORDS)))

    def has(self, path: str) -> bool:
        """A skill at the root has the whole repository for its folder, so there only its Markdown is told apart."""
        real = real_path(self._tree, path)
        return real in self._pages or any(
            each.startswith(f"{folder}/") if folder else each.casefold().endswith(".md")
            for folder in self._folders
            for each in (path, real)
        )

    def out_of(self, recording: tuple[Moment, ...]) -> tuple[Moment, ...]:
        """The request stays whole, since a skill may give that very one as an example."""
        rest = (moment.model_copy(update={"text": self.out_of_text(moment.text)}) for moment in recording[1:])
        return (*recording[:1], *rest)

    def out_of_text(self, text: str) -> str:
        """A result that is JSON has its line ends escaped."""
        return "".join(_LEFT_OUT if self._is_in(line) else line for line in _LINE_END.split(text))

    def _is_in(self, line: str) -> bool:
        words = words_of(line)
        lengths = range(_SHORTEST_LINE_WORDS, _RUN_WORDS + 1)
        return any(not self._runs.isdisjoint(_runs(words, length)) for length in lengths)


def _runs(words: list[str], length: int) -> Iterator[tuple[str, ...]]:
    return (tuple(words[start : start + length]) for start in range(len(words) - length + 1))
