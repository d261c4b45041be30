"""What learning a skill and learning a fact share: redacted sources, and a second attempt at a refused draft."""

from collections.abc import Callable
from dataclasses import dataclass, field

from budwood.artifacts.model import Artifact
from budwood.base.errors import InputError, ProviderError
from budwood.base.markdown import code, count, listed
from budwood.features.learn.capture import Lesson
from budwood.features.learn.drafting import (
    Refusal,
)
from budwood.features.learn.request import LearnRequest
from budwood.features.learn.sources import Source, redacted, without_details
from budwood.gates.finding import Finding
from budwood.pipeline.authored import Candidate, screen
from budwood.pipeline.authoring import Author
from budwood.pipeline.context import RunContext

_WISH_CHARACTERS = 4000
_TRIGGERS = {
    "recurs": "a procedure that recurs",
    "dead_end": "a dead end and the way that then worked",
    "correction": "a user's correction",
    "asked": "a procedure that worked",
}


@dataclass
class Attempt:
    """One attempt at the change. It has no candidate if it changes nothing, or could not be made into files."""

    said: str = ""
    candidate: Candidate | None = None
    problems: list[str] = field(default_factory=list)


class Learner(Author):
    action = "learn"

    def __init__(self, context: RunContext, request: LearnRequest) -> None:
        super().__init__(
            context, Artifact(kind="skill", name="a new skill", path=""), request.issue, request.unattended
        )
        material, self.lesson = request.material, request.material.lesson
        self.wish = without_details(material.wish, material.logins)[:_WISH_CHARACTERS]
        self.sources = [redacted(source, material.logins) for source in material.sources if source.text.strip()]
        if self.sources:
            self.notes.append(f"Sources: {listed(source.name for source in self.sources)}.")
        self.provenance: list[Finding] = []
        if self.lesson:
            self.sources.insert(0, Source(name="an agent's session", text=self.lesson.account))
            self.provenance.append(_verified(self.lesson))
            self.notes.append(_lesson_note(self.lesson))
            self.intend(lesson=self.lesson.key)
        self.everything = "\n".join([self.wish, *(f"{source.name}\n{source.text}" for source in self.sources)])

    def require_can_start(self) -> None:
        if not self.sources:
            raise InputError("There is nothing to learn from: the sources contain no text.")

    def in_two_attempts(self, attempt_with: Callable[[Refusal | None], Attempt]) -> Attempt:
        """If a draft is refused, the model hears why and writes one more."""
        attempt = attempt_with(None)
        if attempt.problems:
            reasons = " ".join(attempt.problems)
            self.notes.append(f"The model's first draft was refused, and it had one more try. {reasons}")
            attempt = attempt_with(Refusal(draft=attempt.said, reasons=reasons))
        if attempt.problems and attempt.candidate is None:
            raise ProviderError(f"The model gave nothing usable. {' '.join(attempt.problems)}")
        return attempt

    def problems_of(self, candidate: Candidate) -> list[str]:
        result = screen(self.context, candidate)
        self.edit = result.edit
        return [finding.reason for finding in result.findings if finding.outcome == "fail"]


def _verified(lesson: Lesson) -> Finding:
    how = "A check passed after its last step" if lesson.verified_by == "check" else "The user confirmed the result"
    reason = f"{how}, in session {code(lesson.sessions[0])}. Its request is now a case."
    return Finding(gate="verified run", outcome="pass", reason=reason, basis="inferred")


def _lesson_note(lesson: Lesson) -> str:
    sessions = f"{count(len(lesson.sessions), 'session')}: {listed(lesson.sessions, 3)}"
    return f"It comes from {_TRIGGERS[lesson.trigger]}, in {sessions}."
