"""What a skill got wrong in the field, in the shape that cases and feedback are made from."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import replace

from budwood.analysis.readings import UNREFINED, Episode, Refinement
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
    failures: tuple[FailedCall, ...] = ()
    corrections: tuple[Correction, ...] = ()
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
    group: str = "",
) -> list[Evidence]:
    """Give the newest sessions in which the skill failed or was corrected. Setup problems are never among them.

    With `since`, only sessions known to have loaded the skill after that time count. With `group`, only the episodes
    that a model put down to that one cause do.
    """

    def troubled() -> Iterable[tuple[float, Session]]:
        for session in sessions:
            if skill not in session.skills:
                continue
            review = Review(session, refinement)
            use, has_cause = review.uses[skill], review.reading and review.reading.faults(skill, group)
            if (has_cause if group else use.troubles) and (use.at or 0) >= (since or 0):
                yield use.at or 0, session

    newest = heapq.nlargest(most, troubled(), key=lambda entry: (entry[0], entry[1].id))
    return [_evidence(skill, group, session, Review(session, refinement)) for _, session in newest]


def _recorded(skill: str, episode: Episode, session: Session, review: Review) -> Evidence:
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


def _evidence(skill: str, group: str, session: Session, review: Review) -> Evidence:
    if review.reading and (faults := review.reading.faults(skill, group)):
        return _recorded(skill, max(faults, key=lambda each: each.verified_at is not None), session, review)
    use = review.uses[skill]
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
