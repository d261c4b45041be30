"""Which of the files around a `SKILL.md` are the skill's own. Its cases and their inputs never are."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from budwood.artifacts.discovery import SUPPORT_FOLDERS
from budwood.artifacts.mentions import pages_linked, paths_named
from budwood.artifacts.model import Blob, Problem, Skipped, Version
from budwood.artifacts.skill import is_skill_file
from budwood.base.binary import is_binary, pack
from budwood.base.errors import InputError
from budwood.base.markdown import listed
from budwood.cases.discovery import CaseFiles, is_named_for_cases
from budwood.cases.suite import Suite
from budwood.repository.links import Unread, why_unread
from budwood.repository.listing import folders_above, inside, resolve
from budwood.repository.tree import PointerError, links_among, read_text, real_path

MAX_FILES = 200
MAX_FILE_BYTES = 200_000
MAX_TOTAL_BYTES = 2_000_000
MAX_BINARY_BYTES, MAX_TOTAL_BINARY_BYTES = 2_000_000, 6_000_000
_OVER_THE_LIMITS = "over the limits in docs/reference/limits.md"
_PAGE_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".rst")
_NO_PAGE = "a link to a file that is not Markdown, which only an agent with tools can open"
_ELSEWHERE = "outside the skill that names it, and no page that a relative path leads to"
_ANSWER_KEY = re.compile(
    r"(?:^|/)(?:(?:evals?|evaluations?|_*tests?_*|benchmarks?|_*fixtures?_*|test[-_]?data|[^/]*-workspace)/"
    r"|(?:evals?|benchmark|grading)\.\w+$)",
    re.I,
)
_NOT_FOR_AGENTS = re.compile(r"(?:^|/)\.|\.(?:sig|pem|key)$")


@dataclass
class Contents:
    version: Version
    linked: list[str]
    problems: list[Problem]
    passed_over: list[Skipped]
    unread: list[str]
    """The paths of the files that an agent would have, and runs do not."""


def read_contents(found: CaseFiles, main: str, text: str, suite: Suite) -> Contents:
    """Gather the skill's Markdown, nearest links first, and then its other files, up to the limits."""
    gathering = _Gathering(found, main, text, suite)
    gathering.follow_links()
    folders = [posixpath.dirname(main)] if "/" in main else SUPPORT_FOLDERS
    for path in sorted((path for folder in folders for path in found.listing.under(folder)), key=_not_markdown):
        is_reference = inside(gathering.folder, path).lower().startswith(("references/", "reference/"))
        gathering.take(path, as_reference=is_reference and not _not_markdown(path))
    for folder in folders:
        gathering.note_unread(folder)
    gathering.share_pages()
    links = links_among(found.tree, [*gathering.files, *gathering.assets, *gathering.shared, *gathering.binaries])
    problems = [
        Problem(path=main, level="warning", message=message, is_gap=is_gap) for message, is_gap in gathering.warnings()
    ]
    passed_over = gathering.passed_over + [
        Skipped(path=path, reason=_ELSEWHERE, is_gap=True)
        for path in sorted(gathering.linked - gathering.offered)
        if not is_skill_file(path)
    ]
    unread = [*gathering.unread, *(each.path for each in passed_over if each.is_gap)]
    version = Version(
        kind="skill",
        main=main,
        files=gathering.files,
        assets=gathering.assets,
        binaries=gathering.binaries,
        shared=gathering.shared,
        links=links,
    )
    return Contents(version, sorted(gathering.linked), problems, passed_over, unread)


class _Gathering:
    def __init__(self, found: CaseFiles, main: str, text: str, suite: Suite) -> None:
        self.found, self.folder = found, posixpath.dirname(main)
        self.files = {main: text}
        self.assets: dict[str, str] = {}
        self.binaries: dict[str, Blob] = {}
        self.shared: dict[str, str] = {}
        self.linked: set[str] = set()
        self.offered: set[str] = set()
        """The pages that it names by a path from where it is. One named from the root is seldom its own."""
        self.unread: dict[str, str] = {}
        self.passed_over: list[Skipped] = []
        self._misspelt: set[str] = set()
        self._bytes = self._binary_bytes = 0
        # A script that the skill tells the agent to run is its own, even when a case names it too.
        told = set(self._targets(main))
        self._inputs = set(suite.inputs) - told
        self._closed = {main, *suite.files, *self._inputs}
        self._of_cases = {real_path(found.tree, path) for path in self._closed - {main}}
        for name in pages_linked(text):
            path = resolve(self.folder, name)
            bases = (self.folder, posixpath.dirname(real_path(found.tree, main)), "")
            if not found.spelt_like(filter(None, (resolve(base, name) for base in bases))):
                self.unread.setdefault(path or name, "not in the repository" if path else "outside the repository")

    def follow_links(self) -> None:
        waiting = list(self.files)
        for source in waiting:
            for path in self._targets(source):
                if not self._owns(path):
                    self.linked.add(path)
                elif self.take(path, as_reference=not _not_markdown(path)) and path in self.files:
                    waiting.append(path)

    def take(self, path: str, as_reference: bool) -> bool:
        if as_reference and path in self._inputs:
            self._inputs.remove(path)
            self.passed_over.append(
                Skipped(path=path, reason="an input of some cases, and given only to those", is_gap=True)
            )
        if path in self._closed or path in self.found.paths or not self._owns(path):
            return False
        self._closed.add(path)
        text, real = self._admitted(path, as_reference), real_path(self.found.tree, path)
        if text is None:
            return False
        # No search may reach code or settings through a link that is named like a page.
        is_page = as_reference and posixpath.splitext(real)[1].lower() in _PAGE_SUFFIXES
        if as_reference and not is_page:
            self.passed_over.append(Skipped(path=path, reason=_NO_PAGE, is_gap=True))
        (self.files if is_page else self.assets)[path] = text
        return True

    def share_pages(self) -> None:
        """Load the Markdown outside its folder that it leads to."""
        for path in sorted(self.linked & self.offered):
            if (text := self._admitted(path, is_reference=True)) is not None:
                self.shared[path] = text

    def _admitted(self, path: str, is_reference: bool) -> str | None:
        """Give a file's text, or note why the agent does not get it."""
        if reason := self._why_withheld(path):
            is_gap = is_reference or path in self.found.tree.links
            self.passed_over.append(Skipped(path=path, reason=reason, is_gap=is_gap))
            return None
        if not is_reference and self._takes_as_binary(path):
            return None
        size, taken = self.found.tree.size(path), len(self.files) + len(self.assets) + len(self.shared)
        if taken > MAX_FILES or size > MAX_FILE_BYTES or self._bytes + size > MAX_TOTAL_BYTES:
            self.unread[path] = _OVER_THE_LIMITS
            return None
        text = self._text(path)
        if text is not None:
            self._bytes += size
        return text

    def _takes_as_binary(self, path: str) -> bool:
        """Tell whether the file is not text. If so, keep it, unless it is over the limits."""
        size = self.found.tree.size(path)
        if size > MAX_BINARY_BYTES:
            return False
        data = self.found.tree.read(path)
        if b"\0" not in data and not is_binary(pack(data)):
            return False
        if len(self.binaries) == MAX_FILES or self._binary_bytes + size > MAX_TOTAL_BINARY_BYTES:
            self.unread[path] = _OVER_THE_LIMITS
        else:
            self.binaries[path] = Blob.of(data)
            self._binary_bytes += size
        return True

    def note_unread(self, folder: str) -> None:
        """Note the submodules, broken links and ignored files that are in one of the skill's folders."""
        unread = self.found.tree.unread
        for path in [*self.found.unread.under(folder), *unread.keys() & {folder}]:
            name = inside(self.folder, path)
            is_output = unread[path] is Unread.IGNORED and _ANSWER_KEY.search(name) and not is_named_for_cases(path)
            if self._owns(path) and not is_output and not _NOT_FOR_AGENTS.search(name):
                self.unread[path] = unread[path]

    def warnings(self) -> Iterator[tuple[str, bool]]:
        """Give each message, and whether it mentions something that runs leave out."""
        for reason in dict.fromkeys(self.unread.values()):
            names = [inside(self.folder, path) for path, why in self.unread.items() if why == reason]
            yield f"Runs leave out {listed(names, 20)}: {reason}.", True
        if self._misspelt:
            names = [inside(self.folder, path) for path in sorted(self._misspelt)]
            yield (
                f"It names {listed(names)} in another letter case. Runs load it, but an agent on Linux may not.",
                False,
            )

    def _why_withheld(self, path: str) -> str:
        """A link is judged by its target too, so that it shows the agent neither a case nor a key."""
        name, real = inside(self.folder, path), real_path(self.found.tree, path)
        # A linked folder of skills may itself lie under `tests`, which says nothing of the files in it.
        target = "" if real.endswith(f"/{name}") else inside(self.folder, real)
        if real in self._of_cases or real in self.found.paths or any(map(_ANSWER_KEY.search, (name, target))):
            return "among a skill's tests or cases, and no case uses it"
        # A page outside the skill may well be in a folder such as `.claude`.
        names = [posixpath.basename(real), name if self._owns(path) else posixpath.basename(path)]
        if any(map(_NOT_FOR_AGENTS.search, names)):
            return "hidden or a key, which no agent is given"
        return ""

    def _text(self, path: str) -> str | None:
        try:
            text = read_text(self.found.tree, path)
        except PointerError:
            self.unread[path] = "in Git LFS, so a commit contains only a pointer"
            return None
        except InputError:
            text = None
        if text is not None and "\0" not in text:
            return text
        self.unread[path] = "not UTF-8 text"
        return None

    def _owns(self, path: str) -> bool:
        return _nearest(path, self.found.owning_folders) == self.folder

    def _targets(self, source: str) -> list[str]:
        """List the files that a text names, and note those that cannot be read."""
        tree, targets = self.found.tree, []
        folders = (posixpath.dirname(source), self.folder, posixpath.dirname(real_path(tree, source)))
        for name in paths_named(self.files[source]):
            # A path with a folder in it is often given from the repository's root.
            bases = dict.fromkeys([*folders, ""] if "/" in name.removeprefix("./") else folders)
            paths = [path for base in bases if (path := resolve(base, name))]
            if not _not_markdown(name) and not is_skill_file(name):
                self.offered.update(path for folder in folders if (path := resolve(folder, name)))
            if exact := [path for path in paths if path in tree.paths]:
                targets += [path for path in exact if path != tree.links.get(exact[0])]
            elif alike := [path for path in self.found.spelt_like(paths) if self._owns(path)]:
                others = [path for path in alike if not is_skill_file(path)]
                self._misspelt.update(others)
                targets += others
            else:
                self.unread |= {path: reason for path in paths if (reason := why_unread(tree.unread, path))}
        return targets


def _nearest(path: str, folders: Collection[str]) -> str | None:
    return next((folder for folder in folders_above(path) if folder in folders), None)


def _not_markdown(path: str) -> bool:
    return not path.lower().endswith((".md", ".markdown"))
