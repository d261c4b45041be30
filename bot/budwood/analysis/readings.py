"""What a model made of a session. Its words come from a trace, so they are untrusted and as private as the trace."""

from typing import Literal

from pydantic import Field

from budwood.analysis.corrections import Kind
from budwood.base.values import Value, digest
from budwood.traces.session import Call, Session, SkillUse, Step, Turn


class Group(Value):
    """Episodes with one cause, or one procedure. Each holds a copy, so the words go when the last trace does."""

    key: str
    """It stays the same from day to day, and holds no text."""
    summary: str
    advice: str
    is_covered: bool = False
    """For a procedure: a skill of the repository is meant for it."""


class Episode(Value):
    """One request and what came of it. Every number is a step of the session, and has been checked against it."""

    sort: Literal["fault", "setup", "procedure"]
    start: int
    end: int
    """Just past the cure and its confirmation."""
    skill: str = ""
    signs: tuple[int, ...] = ()
    """The corrections and calls that show the fault."""
    cause: str
    """For a procedure, the job that it does."""
    cure: str = ""
    worked: tuple[int, ...] = ()
    """The calls that make up the cure or the procedure."""
    verified_at: int | None = None
    """The check that passed, or the user's confirmation."""
    holds_for: Literal["once", "project", "user"] = "once"
    phrases: tuple[str, ...] = ()
    group: Group | None = None


class SessionReading(Value):
    steps: int
    """How many of the session's steps were read."""
    length: int
    """The session's length, once it has been read to its end."""
    shape: str
    turns: dict[int, Kind | None] = {}
    """The kind of correction that each of the user's turns makes, if it makes one."""
    episodes: tuple[Episode, ...] = ()

    def faults(self, skill: str, group: str = "") -> list[Episode]:
        """Give those of one group, or of any."""
        grouped = (each for each in self.episodes if not group or (each.group and each.group.key == group))
        return [each for each in grouped if each.sort == "fault" and each.skill == skill]


class Refinement(Value):
    """All that models have made of a repository's traces. Written out, it leaves out the readings and has no text."""

    readings: dict[str, SessionReading] = Field({}, exclude=True)
    """By session. Each is stored with its trace."""
    group_keys: dict[str, str] = {}
    """By `turn_key` of an episode's request, so that a group keeps its key when a session is read again."""
    first_causes: dict[str, str] = {}
    """By the digest of a skill's name, the group that took over the key which the rules give its weakness."""
    covered: dict[str, bool] = {}
    """By the key of a gap that the rules found, whether a skill is meant for its requests."""
    kinds: dict[str, Kind | None] = {}
    """An earlier release's verdicts on single turns, by `turn_key`. They count until the session is read."""

    def of(self, session: Session) -> SessionReading | None:
        """A reading counts only while its numbers still point at the steps that were read."""
        reading = self.readings.get(session.id)
        return reading if reading and reading.shape == shape_of(session, reading.steps) else None


UNREFINED = Refinement()


def turn_key(session_id: str, step: int) -> str:
    return f"{session_id}#{step}"


def shape_of(session: Session, steps: int) -> str:
    """Growth leaves this alone. Rewinding a session, or parsing it in another way, does not."""
    return digest([_mark_of(step) for step in session.steps[:steps]])[:16]


def _mark_of(step: Step) -> str:
    if isinstance(step, SkillUse):
        return f"skill {step.name}"
    return step.role if isinstance(step, Turn) else step.type


def follow_ups(session: Session) -> list[int]:
    """Give the steps at which a person spoke after the agent had begun."""
    found, has_begun = [], session.copied > 0
    for index, step in enumerate(() if session.delegated else session.steps):
        if isinstance(step, Turn) and step.role == "user":
            if has_begun:
                found.append(index)
        elif isinstance(step, Turn | Call):
            has_begun = True
    return found


def is_worth_reading(session: Session) -> bool:
    """With no call and no word from the user, nothing in a session can show a fault or verify a procedure."""
    return any(isinstance(step, Call) for step in session.steps) or bool(follow_ups(session))
