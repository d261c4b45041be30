"""What a run says of the lesson that it learned from."""

from budwood.base.markdown import code, count, listed
from budwood.features.learn.capture import Lesson
from budwood.gates.finding import Finding

_TRIGGERS = {
    "recurs": "a procedure that recurs",
    "dead_end": "a dead end and the way that then worked",
    "correction": "a user's correction",
    "asked": "a procedure that worked",
}


def verified(lesson: Lesson) -> Finding:
    how = "A check passed after its last step" if lesson.verified_by == "check" else "The user confirmed the result"
    reason = f"{how}, in session {code(lesson.sessions[0])}. Its request is now a case."
    return Finding(gate="verified run", outcome="pass", reason=reason, basis="inferred")


def lesson_note(lesson: Lesson) -> str:
    sessions = f"{count(len(lesson.sessions), 'session')}: {listed(lesson.sessions, 3)}"
    return f"It comes from {_TRIGGERS[lesson.trigger]}, in {sessions}."
