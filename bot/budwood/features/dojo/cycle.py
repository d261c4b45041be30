"""One cycle of the dojo: a model reads the traces, the worst weaknesses get a search, and verified runs get a skill.

Everything is decided here. The terminal and GitHub each supply a `Host`, which stores, reads files and starts runs.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Protocol

from budwood.analysis.findings import Weakness
from budwood.analysis.lessons import Lessons
from budwood.analysis.readings import UNREFINED, Refinement
from budwood.config.settings import Settings
from budwood.features.dojo.missing_skills import untried_lessons
from budwood.features.dojo.study import Choice, Study
from budwood.features.learn.capture import Lesson
from budwood.features.reading.run import Read, Reader
from budwood.pipeline.context import RunContext


class Host(Protocol):
    """What a cycle needs from the place where it runs."""

    @property
    def settings(self) -> Settings: ...

    @property
    def may_quote(self) -> bool:
        """Whether text from traces may be committed to this repository."""

    @property
    def logins(self) -> Sequence[str]:
        """Names that a trace may contain where nothing shows that they are logins."""

    def study(self) -> Study:
        """Read the traces, the repository and the stored refinement as they are now."""

    def open_context(self) -> AbstractContextManager[RunContext]:
        """Give a model, on the default branch."""

    def keep(self, refinement: Refinement) -> None:
        """Store what a model has read, so that no later cycle pays for it again."""

    def track(self, study: Study) -> None:
        """Bring any lasting record of the weaknesses up to date, before anything is chosen."""

    def waiting(self, study: Study, is_named: bool) -> Mapping[str, str]:
        """Give, by artifact name or weakness key, the reasons not to search. `is_named`: a person named one."""

    def search(self, cycle: "Cycle", study: Study, weakness: Weakness) -> str:
        """Run or queue a search. If that cannot be done, say why, in words that can follow "since"."""

    def capture(self, cycle: "Cycle", study: Study, lesson: Lesson) -> None:
        """Run or queue the writing of a skill."""


@dataclass(frozen=True)
class Outcome:
    study: Study
    read: Read
    choices: Sequence[Choice]
    captured: int
    unquotable: int
    """How many lessons were left alone, because a skill made from one would quote its traces."""

    @property
    def skipped(self) -> list[Choice]:
        return [choice for choice in self.choices if choice.held_back]


@dataclass(frozen=True)
class Cycle:
    host: Host
    is_asked_for: bool = False
    """A person asked, so a weakness needs no new sessions to get a search."""
    skill: str = ""
    """Only this artifact gets a search, and no skill is written."""

    def run(self) -> Outcome:
        read = self.read()
        study = self.host.study()
        self.host.track(study)
        choices = self.start_searches(study)
        lessons = self._untried_lessons(study)
        if not self.host.may_quote:
            return Outcome(study, read, choices, captured=0, unquotable=len(lessons))
        for lesson in lessons:
            self.host.capture(self, study, lesson)
        return Outcome(study, read, choices, captured=len(lessons), unquotable=0)

    def read(self) -> Read:
        """Have a model read the sessions that are new. Its failure stops nothing."""
        if not self.host.settings.dojo.refine:
            return Read(UNREFINED)
        study, reader = self.host.study(), Reader(self.host.open_context, self.host.keep, self.host.logins)
        return reader.read(lambda: study.active, study.skills, study.refinement)

    def choose(self, study: Study) -> list[Choice]:
        waiting = self.host.waiting(study, is_named=self.is_asked_for and bool(self.skill))
        return study.choose(waiting, 0 if self.is_asked_for else self.host.settings.dojo.min_sessions, self.skill)

    def start_searches(self, study: Study) -> list[Choice]:
        """One artifact's refusal does not stop the next one's search."""
        return [
            choice if choice.held_back else replace(choice, held_back=self.host.search(self, study, choice.weakness))
            for choice in self.choose(study)
        ]

    def evidence(self, study: Study, weakness: Weakness) -> Lessons:
        """Give what a search learns from."""
        return study.lessons(weakness, self.host.may_quote)

    def lesson(self, study: Study, key: str) -> Lesson | None:
        """Find a lesson again after a wait in a queue, if a skill should still be made from it."""
        if not self.host.may_quote:
            return None
        return next((lesson for lesson in self._untried_lessons(study) if lesson.key == key), None)

    def _untried_lessons(self, study: Study) -> list[Lesson]:
        if self.skill:
            return []
        return untried_lessons(study, self.host.settings.dojo.min_sessions, self.host.logins)
