"""What a skill got wrong in the field, in the shape that cases and feedback are made from."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import replace

from budwood.analysis.readings import UNREFINED, Refinement
from budwood.analysis.recording import recording_of
from budwood.analysis.review import Review, Trouble
from budwood.base.values import Value
from budwood.cases.replay import Moment
from budwood.traces.redaction import Redactor
from budwood.traces.session import Call, Session, Turn

MOST_PER_SESSION = 5


class FailedCall(Value):
    tool: str
    arguments: str
    error: str
    cause: str


class Correction(Value):
    """`text` is what the user said to `reply`, which is empty if the agent's last step was a call."""

    kind: str
    reply: str
    text: str


class Evidence(Value):
    """One request that went wrong, from one session. The text is redacted, and still untrusted."""

    session: str
    at: float | None
    request: str
    failures: tuple[FailedCall, ...]
    corrections: tuple[Correction, ...]
    expected_tool: str = ""
    """Where the wrong tool was chosen, the one that then worked."""
    recording: tuple[Moment, ...] = ()
    """The whole episode, from the request to the cure. It is set, with what follows, where a model has read it."""
    cause: str = ""
    cure: str = ""
    is_verified: bool = False
    """Whether the session shows that the cure worked."""


def evidence_for(
    skill: str,
    sessions: Iterable[Session],
    since: float | None = None,
    most: int = 50,
    refinement: Refinement = UNREFINED,
) -> list[Evidence]:
    """Give the newest sessions in which the skill failed or was corrected. Setup problems are never among them.

    With `since`, only sessions known to have loaded the skill after that time count.
    """

    def troubled() -> Iterable[tuple[float, Session]]:
        for session in sessions:
            is_judged_by_rules = skill in session.skills and not refinement.of(session)
            use = Review(session, refinement).uses[skill] if is_judged_by_rules else None
            if use and use.troubles and (since is None or (use.at or 0) >= since):
                yield use.at or 0, session

    newest = heapq.nlargest(most, troubled(), key=lambda entry: (entry[0], entry[1].id))
    return [_evidence(skill, session, refinement) for _, session in newest]


def evidence_of_cause(
    skill: str, group: str, sessions: Iterable[Session], since: float | None, most: int, refinement: Refinement
) -> list[Evidence]:
    """Give the newest sessions' episodes in which one cause befell the skill, each with its recording."""

    def troubled() -> Iterable[tuple[float, Session]]:
        for session in sessions:
            reading = refinement.of(session)
            if reading and reading.faults(skill, group):
                at = Review(session, refinement).uses[skill].at or 0
                if at >= (since or 0):
                    yield at, session

    newest = heapq.nlargest(most, troubled(), key=lambda entry: (entry[0], entry[1].id))
    return [_recorded(skill, group, session, refinement) for _, session in newest]


def _recorded(skill: str, group: str, session: Session, refinement: Refinement) -> Evidence:
    review = Review(session, refinement)
    assert review.reading
    episode = max(review.reading.faults(skill, group), key=lambda each: each.verified_at is not None)
    request = session.steps[episode.start]
    assert isinstance(request, Turn)
    troubles = [replace(each, request=request.text) for each in review.troubles_in(episode)]
    read = {
        "recording": recording_of(session, episode.start, episode.end, skill),
        "cause": episode.cause,
        "cure": episode.cure,
        "is_verified": episode.verified_at is not None,
    }
    return told(session, troubles, review.uses[skill].at).model_copy(update=read)


def _evidence(skill: str, session: Session, refinement: Refinement) -> Evidence:
    use = Review(session, refinement).uses[skill]
    # A corrected request says the most about what was wanted.
    request = min(use.troubles, key=lambda trouble: isinstance(trouble.step, Call)).request
    return told(session, [trouble for trouble in use.troubles if trouble.request == request], use.at)


def told(session: Session, troubles: Sequence[Trouble], at: float | None) -> Evidence:
    """Redact what went wrong with one request."""
    redact = Redactor(session).text
    failures = [
        FailedCall(tool=redact(call.tool), arguments=redact(call.arguments), error=redact(each.said), cause=each.cause)
        for each in troubles
        if isinstance(call := each.step, Call)
    ]
    corrections = [
        Correction(kind=each.cause, reply=redact(each.reply), text=redact(each.step.text))
        for each in troubles
        if not isinstance(each.step, Call)
    ]
    return Evidence(
        session=session.id,
        at=at,
        request=redact(troubles[0].request),
        failures=tuple(failures[:MOST_PER_SESSION]),
        corrections=tuple(corrections[:MOST_PER_SESSION]),
    )
