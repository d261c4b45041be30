"""What an agent did about one message, whichever harness ran it."""

from dataclasses import dataclass
from typing import Protocol

from budwood.cases.actions import Scene, Step
from budwood.models.calls import Reply

SHELL_ENDED = "The agent killed the shell that it was working in."
# The ledger stores these two as the ids of causes, so they are never reworded.
OVERFLOWED = "The prompt did not fit the model."
CUT_OFF = "The reply was cut off at the limit on its tokens."


def looped(max_steps: int) -> str:
    return f"The agent had not finished after {max_steps} steps."


class UnscoredError(Exception):
    """The provider or the case's own setup failed, so nothing was learned about the artifact."""


class UngradedError(UnscoredError):
    """There was an answer, and the judge failed on it or our own limit cut it off."""


def require_answer(reply: Reply) -> None:
    if reply.failure == "unavailable":
        raise UngradedError(reply.text) if reply.lacked_room else UnscoredError(reply.text)


@dataclass(frozen=True)
class Attempt:
    reply: str
    tokens: int
    steps: tuple[Step, ...] | None = None
    """Every tool call since the case began. None where the harness has no tools."""
    lost: str = ""
    """The limit that it broke, if any. That is the artifact's doing, and scores zero."""
    skills: tuple[str, ...] | None = None
    """The skills that a real agent has loaded, by their folders' names. None where the harness loads them for it."""
    is_loaded: bool | None = None
    """Whether the skill under test is among them."""

    @classmethod
    def of(cls, reply: Reply) -> "Attempt":
        require_answer(reply)
        if reply.failure:
            return cls(reply.text, reply.output_tokens, lost=OVERFLOWED if reply.failure == "overflow" else CUT_OFF)
        return cls(reply.text, reply.output_tokens)


class Agent(Protocol):
    """One conversation about one case."""

    @property
    def scene(self) -> Scene | None: ...

    def answer(self, message: str) -> Attempt: ...
