"""The episodes that a model found in a session, with the steps that they point to."""

from collections.abc import Sequence
from dataclasses import dataclass

from budwood.analysis.causes import SETUP_CAUSES, cause_of
from budwood.analysis.readings import Episode, SessionReading
from budwood.base.values import digest
from budwood.base.words import one_line
from budwood.features.learn.actions import Action, as_action
from budwood.traces.redaction import redact_session
from budwood.traces.session import Call, Session, Turn
from budwood.traces.text import clip


@dataclass(frozen=True)
class ReadEpisode:
    told: Episode
    session: Session

    @property
    def key(self) -> str:
        return self.told.group.key if self.told.group else digest(self.session.id, self.told.start)[:16]

    @property
    def is_verified(self) -> bool:
        return self.told.verified_at is not None

    @property
    def request(self) -> str:
        return self._said([self.told.start])

    @property
    def correction(self) -> str:
        return self._said(self.told.signs)

    @property
    def steps(self) -> list[Action]:
        return self._actions(self.told.worked)

    @property
    def check(self) -> Action | None:
        return next(iter(self._actions([self.told.verified_at or self.told.start])), None)

    @property
    def reply(self) -> str:
        """What the agent last said after the fault, and before anything verified it."""
        steps = self.session.steps[max(self.told.signs, default=self.told.start) : self.told.verified_at]
        return next((step.text for step in reversed(steps) if isinstance(step, Turn) and step.role == "assistant"), "")

    def account(self, characters: int) -> str:
        """Failures that lay in the machine are left out, so that no model can make a rule of one."""

        def brief(text: str) -> str:
            return clip(one_line(text), characters)

        told, lines = self.told, [f"The user asked: {brief(self.request)}"]
        lines.append(f"The job: {told.cause}" if told.sort == "procedure" else f"The agent's mistake: {told.cause}")
        for bad in self._actions(told.signs):
            if bad.call.error and cause_of(bad.call.error)[0] not in SETUP_CAUSES:
                lines.append(f"`{brief(bad.text)}` failed with: {brief(bad.call.error)}")
        if self.correction:
            lines.append(f"The user corrected the agent: {brief(self.correction)}")
        if told.cure:
            lines.append(f"What worked: {told.cure}")
        lines.append("These steps worked, in this order:" if self.steps else f"The accepted reply: {brief(self.reply)}")
        lines += [f"{number}. `{brief(step.text)}`" for number, step in enumerate(self.steps, 1)]
        if self.check:
            lines.append(f"This check then passed: `{brief(self.check.text)}`")
        return "\n".join(lines)

    def _said(self, numbers: Sequence[int]) -> str:
        return "\n".join(step.text for number in numbers if isinstance(step := self.session.steps[number], Turn))

    def _actions(self, numbers: Sequence[int]) -> list[Action]:
        return [as_action(step) for number in numbers if isinstance(step := self.session.steps[number], Call)]


def read_episodes(session: Session, reading: SessionReading, logins: Sequence[str]) -> list[ReadEpisode]:
    """Give those that teach something for later work. The texts of a verified one are redacted."""
    lasting = [each for each in reading.episodes if each.sort != "setup" and each.holds_for != "once"]
    if any(each.verified_at is not None for each in lasting):
        session = redact_session(session, logins)
    return [ReadEpisode(each, session) for each in lasting]
