"""Reading a request to learn: which of its words are sources, and which say what is wanted."""

import itertools
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

from budwood.analysis.readings import Refinement
from budwood.base.errors import InputError
from budwood.base.markdown import code, count
from budwood.base.words import terms
from budwood.features.learn.capture import Lesson, lessons_in
from budwood.features.learn.fetch import MOST_URLS, fetch, is_url
from budwood.features.learn.request import Material
from budwood.features.learn.sources import Source, read_file, read_folder
from budwood.repository.tree import Tree
from budwood.traces.limits import UnknownFormatError
from budwood.traces.reading import SUFFIXES, read_bytes, read_pasted
from budwood.traces.session import Session

_PATH = re.compile(r"(?:~|\.{1,2})?/\S*|[\w.-]+(?:/[\w.-]+)*(?:/|\.(?:md|txt|rst|jsonl?|db|gz|html?))")


class SourceReader(ABC):
    """It gathers documents, addresses and traces. A subclass says where a name is looked for.

    A trace is held to the rules for traces wherever it is found: read as prose, an unverified run would make a skill.
    """

    def __init__(self, least_sessions: int, public_only: bool, logins: tuple[str, ...] = ()) -> None:
        """With `public_only`, no address on a private network is fetched."""
        self._least_sessions, self._public_only, self._logins = least_sessions, public_only, logins
        self._sources: list[Source] = []
        self._traces: list[Iterable[Session]] = []
        self._urls: list[str] = []

    @abstractmethod
    def take_named(self, name: str) -> bool:
        """Take the file, folder or trace that has this name, and say whether there is one."""

    @abstractmethod
    def have_read(self, sessions: Callable[[], Iterable[Session]]) -> Refinement:
        """Have a model read these sessions, if the settings want that, and give what is then known of them."""

    @property
    def is_empty(self) -> bool:
        return not (self._sources or self._traces or self._urls)

    def take_words(self, words: Iterable[str]) -> str:
        """Take the words that are sources, and give the rest, which are the wish."""
        said: list[str] = []
        for word in words:
            # Once a wish has begun, a plain word goes on with it, even if a folder has that name.
            is_prose = said and word.rstrip(",.;").isalpha()
            if is_prose or not self.take(word):
                said.append(word)
        return " ".join(said)

    def take(self, word: str) -> bool:
        """Take a word if it is a source, and say whether it is."""
        if is_url(word):
            self._urls.append(word)
            return True
        if self.take_named(word):
            return True
        if _PATH.fullmatch(word):
            raise InputError(f"There is no file or folder {code(word)}.", "Check its spelling.")
        return False

    def take_file(self, tree: Tree, path: str) -> None:
        if not self._take_trace(tree, path):
            self._sources.append(read_file(tree, path))

    def take_folder(self, tree: Tree, folder: str, prefix: str = "") -> None:
        for source in read_folder(tree, folder):
            if not self._take_trace(tree, source.name):
                self._sources.append(Source(name=posixpath.join(prefix, source.name), text=source.text))

    def take_text(self, name: str, text: str) -> None:
        if sessions := list(read_pasted(text)):
            self.take_sessions(sessions)
        elif text.strip():
            self._sources.append(Source(name=name, text=text))

    def take_sessions(self, sessions: Iterable[Session]) -> None:
        self._traces.append(sessions)

    def material(self, wish: str, update: str) -> Material:
        """Fetch the addresses, and draw one lesson from all of the traces."""
        urls = dict.fromkeys(self._urls)
        if len(urls) > MOST_URLS:
            raise InputError(f"{len(urls)} addresses were given; the most is {MOST_URLS}.")
        sources = (*self._sources, *(fetch(url, self._public_only) for url in urls))
        lesson = self._best_lesson(wish) if self._traces else None
        return Material(sources=sources, wish=wish, update=update, lesson=lesson, logins=self._logins)

    def _take_trace(self, tree: Tree, path: str) -> bool:
        if not path.lower().endswith(SUFFIXES):
            return False
        try:
            sessions = list(read_bytes(tree.read(path), path))
        except UnknownFormatError:
            return False
        if sessions:
            self.take_sessions(sessions)
        return bool(sessions)

    def _best_lesson(self, wish: str) -> Lesson:
        """Choose the lesson nearest to the wish, or else the best supported."""
        refinement = self.have_read(lambda: itertools.chain(*self._traces))
        lessons = lessons_in(itertools.chain(*self._traces), self._least_sessions, None, self._logins, refinement)
        if not lessons:
            raise InputError(
                "Nothing can be learned from these traces: they have no verified run whose success can be a case.",
                "A run is verified by a check that passes or by the user's confirmation, "
                "never by the agent's own word.",
            )
        best = max(lessons, key=lambda lesson: len(terms(wish) & terms(lesson.account)))
        if terms(wish) and not terms(wish) & terms(best.account) and len(lessons) > 1:
            raise InputError(
                f"None of the {count(len(lessons), 'verified lesson')} in these traces is about {code(wish)}."
            )
        return best
