"""Which side of a skill's changes a session belongs to. People go on loading an old copy long after a merge."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from budwood.artifacts.skill import body_start
from budwood.traces.session import Session, SkillUse, Step
from budwood.traces.skills import fingerprint

# Agents fill these in as they load a skill, so such a line does not reach the trace as it was written.
_FILLED_IN = re.compile(r"^.*(?:\$(?:ARGUMENTS|\d|\{)|!`|\{baseDir\}).*$", re.MULTILINE)
_MOMENT_SECONDS = 0.001


@dataclass(frozen=True)
class _Text:
    period: int
    lines: frozenset[int]
    version: str


class Versions:
    """`times` are those of a skill's changes, oldest first. `texts` has its texts before, between and after them."""

    def __init__(self, times: Sequence[float], texts: Sequence[Iterable[str]]) -> None:
        self._times = times
        self._texts = [
            _Text(period, _own_lines(text), fingerprint(text)[1]) for period, own in enumerate(texts) for text in own
        ]

    def time_for(self, use: SkillUse, at: float | None) -> float | None:
        """Give a time at which the loaded text was the repository's: `at` itself if it was then, or is not known."""
        periods = self._periods_of(use)
        if not periods or (at is None and len(periods) > 1):
            return at
        dated = -1 if at is None else bisect_right(self._times, at)
        if dated in periods:
            return at
        # A revert brings a text back. A copy is more often left over from earlier than taken before its time.
        period = max((each for each in periods if each < dated), default=min(periods))
        if period <= dated or period == 0:
            return self._times[period] - _MOMENT_SECONDS
        return self._times[period - 1]

    def _periods_of(self, use: SkillUse) -> set[int]:
        loaded = frozenset(use.lines)
        whole = [text for text in self._texts if text.lines and text.lines <= loaded]
        # A text that only adds lines to another contains that one too.
        fullest = [text for text in whole if not any(text.lines < other.lines for other in whole)]
        named = [text for text in fullest or self._texts if use.version and text.version == use.version]
        return {text.period for text in named or fullest}


@dataclass(frozen=True)
class DatedByVersion:
    """The same sessions, with each load of a changed skill dated by the text that it loaded."""

    sessions: Iterable[Session]
    versions: Mapping[str, Versions]

    def __iter__(self) -> Iterator[Session]:
        for session in self.sessions:
            if self.versions.keys().isdisjoint(session.skills):
                yield session
            else:
                yield replace(session, steps=[self._dated(step, session) for step in session.steps])

    def _dated(self, step: Step, session: Session) -> Step:
        if not isinstance(step, SkillUse) or step.name not in self.versions:
            return step
        return replace(step, at=self.versions[step.name].time_for(step, step.at or session.started_at))


def _own_lines(text: str) -> frozenset[int]:
    """Most agents leave the front matter out."""
    return frozenset(fingerprint(_FILLED_IN.sub("", text[body_start(text) :]))[0])
