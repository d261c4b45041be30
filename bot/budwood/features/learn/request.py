"""What a run is asked to learn."""

from dataclasses import dataclass

from budwood.base.values import Value
from budwood.features.learn.capture import Lesson
from budwood.features.learn.sources import Source


class Material(Value):
    """What a person pointed at. None of it need be redacted yet, except the lesson."""

    sources: tuple[Source, ...] = ()
    wish: str = ""
    update: str = ""
    """The skill to patch."""
    lesson: Lesson | None = None
    logins: tuple[str, ...] = ()
    """Names to redact that the texts themselves may not give away."""


@dataclass(frozen=True)
class LearnRequest:
    material: Material
    base: str = "HEAD"
    issue: int | None = None
    unattended: bool = False
