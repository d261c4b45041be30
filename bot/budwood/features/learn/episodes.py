"""A session cut into requests, each with what was done about it and whether anything showed that it worked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from budwood.analysis.causes import SETUP_CAUSES, cause_of
from budwood.analysis.review import Review
from budwood.base.words import terms
from budwood.features.learn.actions import Action, action_of
from budwood.traces.session import Call, Session, SkillUse, Turn

_CONFIRMS = re.compile(
    r"(?:(?:yes|yep|ok|okay|great|nice|good|thanks|thank you)[,.! ]+){0,3}"
    r"(?:(?:that|this|it) (?:worked|works|did it|fixed it|is (?:right|correct))|that's (?:it|right|correct|perfect)"
    r"|works (?:now|great|for me)|perfect|confirmed|looks (?:good|right)|lgtm)(?: now| perfectly| great| fine)?"
    r"(?:[,.!\n]| thanks|$)"
)
_RETRACTS = re.compile(r"\?|\b(?:but|except|not|n't|however|broke\w*|fail\w*|wrong)\b|n't\b")


@dataclass
class Episode:
    request: str
    skill: str = ""
    actions: list[Action] = field(default_factory=list)
    correction: str = ""
    corrected_at: int = 0
    """How many of the actions came before the last correction."""
    reply: str = ""
    is_confirmed: bool = False

    @property
    def check(self) -> Action | None:
        """The last check, if it passed, came after any correction, and nothing failed after it."""
        for action in reversed(self.actions[self.corrected_at :]):
            if action.call.status != "ok":
                return None
            if action.is_check:
                return action
        return None

    @property
    def is_verified(self) -> bool:
        """What the agent says of its own work never counts."""
        return self.is_confirmed or self.check is not None

    @property
    def steps(self) -> list[Action]:
        """What worked, up to whatever verified it. A way that the user corrected is not part of it."""
        end = self.actions.index(self.check) if self.check and not self.is_confirmed else len(self.actions)
        worked = (each for each in self.actions[self.corrected_at : end] if each.call.status == "ok")
        return list({each.text: each for each in worked if not each.is_check}.values())

    @property
    def dead_ends(self) -> list[tuple[Action, Action]]:
        """Each failure with the like action that then worked. A setup problem is no dead end."""
        steps, found = self.steps, []
        for failed, following in pairwise(self.actions):
            if failed.call.status != "failed" or failed.is_check or cause_of(failed.call.error)[0] in SETUP_CAUSES:
                continue
            is_alike = failed.head == following.head or terms(failed.text) & terms(following.text)
            if following in steps and is_alike and failed.text not in (step.text for step in steps):
                found.append((failed, following))
        return found


def episodes_in(session: Session) -> Iterator[Episode]:
    review = Review(session)
    corrections = {id(trouble.step) for trouble in review.corrections}
    requests = {request.text for request in review.requests}
    episode = Episode("")
    for step in session.steps:
        if not isinstance(step, Turn) or step.role == "assistant":
            _note(episode, step)
        elif id(step) in corrections:
            episode.correction, episode.corrected_at = step.text, len(episode.actions)
            episode.reply, episode.is_confirmed = "", False
        elif not session.delegated and (episode.actions or episode.reply) and confirms(step.text):
            episode.is_confirmed = True
        elif step.text in requests or not episode.request:
            yield from [episode] if episode.request else []
            episode = Episode(step.text, "" if episode.request else episode.skill)
    yield from [episode] if episode.request else []


def confirms(text: str) -> bool:
    """Thanks alone is only politeness."""
    text = text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").strip()
    return bool(_CONFIRMS.match(text)) and not _RETRACTS.search(text[:200])


def _note(episode: Episode, step: Turn | Call | SkillUse) -> None:
    """What comes after the user's confirmation was not confirmed."""
    if episode.is_confirmed:
        return
    if isinstance(step, SkillUse):
        episode.skill = step.name
    elif isinstance(step, Turn):
        episode.reply = step.text
    elif action := action_of(step):
        episode.actions.append(action)
