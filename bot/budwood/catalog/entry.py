"""One artifact as a repository has it: its text, its cases and its problems."""

import posixpath
from dataclasses import dataclass
from functools import cached_property

from budwood.artifacts.mentions import skills_named
from budwood.artifacts.model import Artifact, Problem, Skipped, Version, by_reason
from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.cases.model import Case, Needs


@dataclass(frozen=True)
class Entry:
    artifact: Artifact
    version: Version | None = None
    """None when the file cannot be read at all."""
    description: str = ""
    cases: tuple[Case, ...] = ()
    """Trigger cases too."""
    problems: tuple[Problem, ...] = ()
    case_files: tuple[str, ...] = ()
    dialects: tuple[str, ...] = ()
    """Those of the files that gave it cases."""
    linked: tuple[str, ...] = ()
    """The files outside its folder that it links to."""
    allowed_tools: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    """The skills that its front matter lists as related."""
    off_limits: str = ""
    """Why no search may change it, as words that can follow its name."""
    new_cases_file: str = ""
    """Where new cases go, if not in the usual place."""
    offer: str = ""
    """What an agent reads when it chooses among skills. It is empty for one that only a person may invoke."""
    passed_over: tuple[Skipped, ...] = ()
    unread: tuple[str, ...] = ()
    """The files that an agent would have, and runs do not."""
    needs: Needs | None = None

    def adopt(self, case: Case) -> Case:
        """Make a case that was written or recorded elsewhere run as the artifact's own cases do."""
        needs = case.needs if case.neighbour else self.needs
        if (case.needs, case.measured_in, case.measured_by) == (needs, None, None):
            return case
        return case.model_copy(update={"needs": needs, "measured_in": None, "measured_by": None})

    @property
    def blank_case(self) -> Case:
        """Stands for a task that a model has yet to write."""
        return Case(id="", prompt="", needs=self.needs)

    def usable_version(self) -> Version:
        """Give the text, or raise the first error in the artifact or its cases."""
        for problem in self.problems:
            if problem.level == "error":
                raise InputError(f"{code(problem.path)}: {problem.message}")
        assert self.version is not None
        return self.version

    def require_changeable(self) -> None:
        if self.off_limits:
            raise InputError(f"{code(self.artifact.name)} {self.off_limits}.", "Change it by hand, if it must change.")

    @property
    def is_usable(self) -> bool:
        return all(problem.level != "error" for problem in self.problems)

    @property
    def gaps(self) -> list[str]:
        """Say what runs on it leave out."""
        gaps = [problem.as_gap() for problem in self.problems if problem.is_gap]
        groups = by_reason(each for each in self.passed_over if each.is_gap)
        return gaps + [
            f"Files that were not loaded: {listed(paths, 20)} ({reason})." for reason, paths in groups.items()
        ]

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.artifact.path)

    @cached_property
    def paths(self) -> frozenset[str]:
        """Its own files and those that it links to."""
        own = (*self.version.files, *self.version.assets, *self.version.binaries) if self.version else ()
        targets = self.version.links.values() if self.version else ()
        return frozenset((self.artifact.path, *own, *targets, *self.linked))

    @cached_property
    def mentions(self) -> frozenset[str]:
        """The words in its text that could be the names of skills, in lower case."""
        texts = self.version.files.values() if self.version else ()
        return frozenset(name.casefold() for name in self.related).union(*map(skills_named, texts))
