"""The behaviour that a request asks for, in a form that cases can test."""

from typing import Literal

from budwood.base.values import Value


class Goal(Value):
    """A model writes it from the request, before the search. Its sentences are a model's words, and untrusted."""

    id: str
    """The same for every attempt at one behaviour of one artifact, so that they share the chance of a false gain."""
    behavior: str
    """What the agent should do, and when."""
    check: str = ""
    """The rubric that decides a goal case. Empty where the behaviour is a choice of tool or skill."""
    phrase: str = ""
    """Words that a reply must also contain, where the exact words are the point."""
    too_far: str = ""
    """How a fix could overreach. The counter cases look for that."""
    tested_by: Literal["reply", "loading", "not loading", "tool"] = "reply"
    conflicts: tuple[str, ...] = ()
    """The artifact's own checks that contradict the request. They are set aside, and are not regression cases."""
