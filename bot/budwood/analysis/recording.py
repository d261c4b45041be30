"""Cutting one episode out of a session, short enough for a model to be shown it again and again."""

from collections.abc import Sequence

from budwood.cases.replay import Moment
from budwood.traces.redaction import Redactor
from budwood.traces.session import Call, Session, SkillUse, Step, Turn
from budwood.traces.text import clip

RECORDING_CHARACTERS = 16_000
_MOST_STEPS = 80
_SHORTEST_TEXT = 100
_DECLINED = "The user did not let this call run."


def recording_of(session: Session, start: int, end: int, skill: str) -> tuple[Moment, ...]:
    """Redact the steps from the request at `start` up to `end`. Calls that gave the agent the skill are left out."""
    steps, redact = session.steps[start:end], Redactor(session).text
    loads = {_call_that_loaded(steps, index) for index, step in enumerate(steps) if isinstance(step, SkillUse)}
    kept = [step for index, step in enumerate(steps) if index not in loads and _is_of_the_world(step, skill)]
    if len(kept) > _MOST_STEPS:  # The error and its fix come last.
        kept = [kept[0], *kept[1 - _MOST_STEPS :]]
    moments = []
    for step in kept:
        if isinstance(step, Turn):
            moments.append(Moment(by="user" if step.role == "user" else "agent", text=redact(step.text)))
        elif isinstance(step, Call):
            result = _DECLINED if step.status == "rejected" else redact(step.result or step.error)
            tool, arguments, failed = redact(step.tool), redact(step.arguments), step.status != "ok"
            moments.append(Moment(by="tool", text=result, tool=tool, arguments=arguments, failed=failed))
    return _shortened(moments)


def _call_that_loaded(steps: Sequence[Step], index: int) -> int | None:
    name = getattr(steps[index], "name", "")
    for earlier in range(index - 1, -1, -1):
        step = steps[earlier]
        if not isinstance(step, Call):
            return None
        if name in step.arguments:
            return earlier
    return None


def _is_of_the_world(step: Step, skill: str) -> bool:
    if not isinstance(step, Call):
        return isinstance(step, Turn)
    reads_the_skill = bool(skill) and f"{skill}/" in step.arguments and ".md" in step.arguments
    return step.status in ("ok", "failed", "rejected") and not reads_the_skill


def _shortened(moments: list[Moment]) -> tuple[Moment, ...]:
    """Cut the longest texts until the whole fits."""
    lengths = [length for moment in moments for length in (len(moment.text), len(moment.arguments))]
    most = max(lengths, default=0)
    while most > _SHORTEST_TEXT and sum(min(length, most) for length in lengths) > RECORDING_CHARACTERS:
        most = max(_SHORTEST_TEXT, most * 3 // 4)
    return tuple(
        moment.model_copy(update={"text": clip(moment.text, most), "arguments": clip(moment.arguments, most)})
        for moment in moments
    )
