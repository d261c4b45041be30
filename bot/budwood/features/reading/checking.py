"""Holding a model's answer against the session. What the session does not bear out is dropped."""

from collections.abc import Mapping

from budwood.analysis.corrections import Kind
from budwood.analysis.readings import Episode, SessionReading, shape_of
from budwood.base.markdown import plain
from budwood.features.reading.reader import EpisodeForm, SessionForm
from budwood.features.reading.windows import Window
from budwood.traces.redaction import redact_text
from budwood.traces.session import Call, Session, SkillUse, Turn

_MOST_EPISODES = 30
_MOST_PHRASES = 3
_CAUSE_CHARACTERS, _CURE_CHARACTERS, _PHRASE_CHARACTERS = 200, 700, 80


def extended(
    earlier: SessionReading | None, session: Session, window: Window, form: SessionForm
) -> SessionReading | None:
    """Add a window to a session's reading. Give None if the model has not understood what it was asked."""
    said = {turn.step: turn.correction for turn in form.turns}
    if not said.keys() >= set(window.turns):
        return None
    turns = dict(earlier.turns) if earlier else {}
    for step in window.turns:
        kind = said[step]
        turns[step] = None if kind == "none" else kind
    forms = form.episodes[:_MOST_EPISODES]
    if forms and not any(0 <= each.request <= each.last < window.end for each in forms):
        return None
    new = [episode for each in forms if (episode := _episode(each, session, window, turns))]
    old = [each for each in earlier.episodes if not any(_retells(other, each) for other in new)] if earlier else []
    return SessionReading(
        steps=window.end,
        length=session.length if window.end == len(session.steps) else 0,
        shape=shape_of(session, window.end),
        turns=turns,
        episodes=(*old, *new),
    )


def words(text: str, characters: int) -> str:
    return plain(redact_text(text[: 4 * characters]), characters)


def _retells(new: Episode, old: Episode) -> bool:
    """Windows overlap, and the later one has seen more of how an episode ended."""
    if old.sort == "procedure":
        return new.start == old.start
    return new.start <= old.start and not set(new.signs).isdisjoint(old.signs)


def _episode(form: EpisodeForm, session: Session, window: Window, turns: Mapping[int, Kind | None]) -> Episode | None:
    steps = session.steps
    if not 0 <= form.request <= form.last < window.end or not form.cause.strip():
        return None
    asked = [i for i, step in enumerate(steps[: form.request + 1]) if isinstance(step, Turn) and step.role == "user"]
    if not asked:
        return None
    after = range(asked[-1] + 1, window.end)
    calls = {index: step for index in after if isinstance(step := steps[index], Call)}
    signs = sorted({i for i in form.signs if i in calls or (i in after and turns.get(i))})
    worked = sorted({i for i in form.worked if i in calls and calls[i].status == "ok"})
    if form.sort == "procedure":
        signs = []
    if not (worked if form.sort == "procedure" else signs):
        return None
    proof = form.verified_by
    is_check = proof in calls and calls[proof].status == "ok"
    is_confirmation = proof in after and proof in turns and turns[proof] is None
    is_verified = (is_check or is_confirmation) and proof > max(signs, default=0) and proof >= min(worked, default=0)
    last = max(form.last, *signs, *worked, proof if is_verified else 0)
    loaded = {step.name for step in steps[: (signs or worked)[-1] + 1] if isinstance(step, SkillUse)}
    return Episode(
        sort=form.sort,
        start=asked[-1],
        end=last + 1,
        skill=form.skill if form.skill in loaded else "",
        signs=tuple(signs),
        cause=words(form.cause, _CAUSE_CHARACTERS),
        cure=words(form.cure, _CURE_CHARACTERS),
        worked=tuple(worked),
        verified_at=proof if is_verified else None,
        holds_for=form.holds_for,
        phrases=tuple(words(phrase, _PHRASE_CHARACTERS) for phrase in form.phrases[:_MOST_PHRASES]),
    )
