"""Where `budwood learn` looks for its sources: this machine's files, and standard input."""

import getpass
import os.path
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from budwood.analysis.analyze import known_skills
from budwood.analysis.readings import UNREFINED, Refinement
from budwood.base.errors import InputError
from budwood.catalog.catalog import Catalog
from budwood.config.settings import read_settings
from budwood.features.learn.reading import SourceReader
from budwood.features.learn.request import Material
from budwood.features.learn.sources import MAX_SOURCE_BYTES
from budwood.repository.tree import FolderTree
from budwood.traces.limits import UnknownFormatError
from budwood.traces.reading import SUFFIXES, read_paths
from budwood.traces.session import Session
from budwood_handlers.cli.studied import Studied
from budwood_handlers.cli.terminal import notice


class LocalReader(SourceReader):
    def __init__(self, repo: Path, catalog: Catalog) -> None:
        self._catalog, self._settings = catalog, read_settings(catalog.tree)
        super().__init__(self._settings.dojo.min_sessions, public_only=False, logins=own_logins())
        self._repo = repo
        self._trace_paths: list[Path] = []

    def read(self, words: Sequence[str], update: str) -> Material:
        """If none of the words is a source, they are themselves the notes to learn from."""
        wish = self.take_words(words)
        if self._trace_paths:
            self.take_sessions(read_paths(self._trace_paths))
        if wish == " ".join(words):
            self.take_text("notes", wish)
            wish = ""
        return self.material(wish, update)

    def have_read(self, sessions: Callable[[], Iterable[Session]]) -> Refinement:
        if not self._settings.dojo.refine:
            return UNREFINED
        studied = Studied(self._repo, self._trace_paths, self._settings.traces.days)
        read = studied.read(sessions, known_skills(self._catalog), self._logins)
        if said := read.report(quote=True):
            notice(said)
        return read.refinement

    def take_named(self, name: str) -> bool:
        """A path is looked for from here, and then in the repository."""
        if name == "-":
            self.take_text("notes", _standard_input())
            return True
        places = (Path(os.path.expanduser(name)), self._repo / name) if name else ()  # noqa: PTH111
        path = next(filter(os.path.exists, places), None)
        if path is None:
            return False
        # A source is named from its own folder down, since the path to it says nothing about the job.
        real = path.resolve()
        if _holds_traces(path):
            self._trace_paths.append(path)
        elif real.is_dir():
            self.take_folder(FolderTree(real), "", prefix=real.name)
        else:
            self.take_file(FolderTree(real.parent, only=real.name), real.name)
        return True


def own_logins() -> tuple[str, ...]:
    """A trace or a note may hold this machine's login where nothing shows that it is one."""
    try:
        return (getpass.getuser(),)
    except (KeyError, OSError):
        return ()


def _standard_input() -> str:
    text = sys.stdin.read(MAX_SOURCE_BYTES + 1)
    if len(text) > MAX_SOURCE_BYTES:
        raise InputError(f"Standard input has over {MAX_SOURCE_BYTES:,} characters.", "Give a part, or a file.")
    return text


def _holds_traces(path: Path) -> bool:
    """A folder counts only if traces are most of what it has."""
    names = [name.lower() for name in (FolderTree(path).paths if path.is_dir() else [path.name])]
    if 2 * sum(name.endswith(SUFFIXES) for name in names) <= len(names):
        return False
    try:
        return next(iter(read_paths([path])), None) is not None
    except UnknownFormatError:
        return False
