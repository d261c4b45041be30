"""One cycle of the dojo: a model reads the traces, the worst weaknesses get a search, and verified runs get a skill.

Everything is decided here. The terminal and GitHub each supply a `Host`, which stores, reads files and starts runs.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Protocol

from budwood.analysis.findings import Refinement, Weakness
from budwood.analysis.lessons import Lessons
from budwood.base.errors import BudgetError, BudwoodError, InputError, ProviderError, SandboxError
from budwood.config.settings import Settings
from budwood.features.dojo.missing_skills import untried_lessons
from budwood.features.dojo.refine import refine
from budwood.features.dojo.study import Choice, Study
from budwood.features.learn.capture import Lesson
from budwood.models.budget import Usage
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
        """Give, by artifact name, the reasons not to start a search. `is_named` says that a person named one."""

    def search(self, cycle: "Cycle", study: Study, weakness: Weakness) -> str:
        """Run or queue a search. If that cannot be done, say why, in words that can follow "since"."""

    def capture(self, cycle: "Cycle", study: Study, lesson: Lesson) -> None:
        """Run or queue the writing of a skill."""


@dataclass(frozen=True)
class ModelReview:
    """How the model's reading went. With neither a usage nor an error, none was asked for."""

    new_turns: int = 0
    usage: Usage | None = None
    error: BudwoodError | None = None


@dataclass(frozen=True)
class Outcome:
    study: Study
    review: ModelReview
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
        review = self._review()
        study = self.host.study()
        self.host.track(study)
        choices = self.start_searches(study)
        lessons = self._untried_lessons(study)
        if not self.host.may_quote:
            return Outcome(study, review, choices, captured=0, unquotable=len(lessons))
        for lesson in lessons:
            self.host.capture(self, study, lesson)
        return Outcome(study, review, choices, captured=len(lessons), unquotable=0)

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

    def _review(self) -> ModelReview:
        """Have a model look for the corrections that the rules miss. Its failure stops nothing."""
        if not self.host.settings.dojo.refine:
            return ModelReview()
        study = self.host.study()
        if next(iter(study.active), None) is None:
            return ModelReview()
        try:
            with self.host.open_context() as context:
                found = refine(context, study.sessions, study.skills, study.days, study.refinement)
        except (BudgetError, InputError, ProviderError, SandboxError) as error:
            return ModelReview(error=error)
        self.host.keep(found)
        return ModelReview(len(found.kinds.keys() - study.refinement.kinds.keys()), context.usage)
