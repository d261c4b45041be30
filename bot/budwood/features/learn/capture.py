"""What can be learned from traces: a procedure that recurs, the way out of a dead end, or a user's correction.

A lesson comes only from a run that was verified, and only if its success can be written as a case.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal

from budwood.analysis.readings import UNREFINED, Refinement, SessionReading
from budwood.base.values import Value, digest
from budwood.base.words import one_line, particulars, terms
from budwood.casegen.drafts import Draft
from budwood.cases.model import Case
from budwood.catalog.memory_files import Target
from budwood.features.learn.episodes import Episode, episodes_in
from budwood.features.learn.read_episodes import ReadEpisode, read_episodes
from budwood.features.learn.sources import without_details
from budwood.traces.redaction import redact_session
from budwood.traces.session import Session
from budwood.traces.text import clip

Trigger = Literal["correction", "dead_end", "recurs", "asked"]

_BEST_FIRST: tuple[Trigger, ...] = ("recurs", "correction", "dead_end", "asked")
_FEWEST_STEPS, _MOST_STEPS = 2, 15
_QUOTED_CHARACTERS = 500
_MOST_PHRASES = 3
_PASSING = re.compile(r"[][(){}<>|&;$`\n]|^/(?:tmp|var/folders)/|\b(?=[a-f]*\d)[\da-f]{7,}\b|^(?:until|while|for|if)\b")
_ABOUT_THE_USER = re.compile(r"\b(?:i (?:prefer|like|always|never|want)|call me|for me|my (?:name|time ?zone))\b", re.I)


class Lesson(Value):
    """Its texts are redacted, and still untrusted."""

    key: str
    trigger: Trigger
    sessions: tuple[str, ...]
    """The verified one first."""
    verified_by: Literal["check", "user"]
    account: str
    request: str
    phrases: tuple[str, ...]
    """What a right answer to the request names."""
    skill: str = ""
    """The one that was active."""
    memory: Target | None = None
    """Set for a small fact, which needs no skill."""
    group: str = ""
    """The key of its cause or procedure, where a model has read the sessions."""

    @property
    def case(self) -> Case:
        return Draft(prompt=self.request, phrases=self.phrases).as_case("trace", "train")


def lessons_in(
    sessions: Iterable[Session],
    least_sessions: int,
    asked_of: Collection[str] | None = (),
    logins: Sequence[str] = (),
    refinement: Refinement = UNREFINED,
) -> list[Lesson]:
    """Best first. In the sessions that it is `asked_of` (None: all), one verified procedure needs no trigger."""
    seen: defaultdict[str, dict[str, None]] = defaultdict(dict)
    lessons: dict[str, Lesson] = {}
    for session in sessions:
        reading = refinement.of(session)
        for key, lesson in _as_read(session, reading, logins) if reading else _by_rules(session, logins):
            seen[key][session.id] = None
            if lesson:
                lessons[key] = min(lesson, lessons.get(key, lesson), key=_rank)
    found = []
    for key, lesson in lessons.items():
        recurs = len(seen[key]) >= least_sessions and lesson.trigger == "asked"
        among = tuple(dict.fromkeys([*lesson.sessions, *seen[key]]))
        if recurs or lesson.trigger != "asked" or asked_of is None or any(each in asked_of for each in among):
            found.append(
                lesson.model_copy(update={"sessions": among, "trigger": "recurs" if recurs else lesson.trigger})
            )
    return sorted(found, key=lambda lesson: (-len(lesson.sessions), _rank(lesson)))


def _by_rules(session: Session, logins: Sequence[str]) -> Iterator[tuple[str, Lesson | None]]:
    """Give each episode's key, with its lesson if it has one."""
    episodes = list(episodes_in(session))
    if any(episode.is_verified for episode in episodes):
        episodes = list(episodes_in(redact_session(session, logins)))
    for episode in episodes:
        key = _key(episode)
        yield key, _lesson(episode, key, session.id) if episode.is_verified else None


def _as_read(session: Session, reading: SessionReading, logins: Sequence[str]) -> Iterator[tuple[str, Lesson | None]]:
    for episode in read_episodes(session, reading, logins):
        yield episode.key, _read_lesson(episode, session.id) if episode.is_verified else None


def _read_lesson(episode: ReadEpisode, session: str) -> Lesson | None:
    """A phrase of the model's counts only if what worked has it, so that the run itself would pass its case."""
    told, steps = episode.told, episode.steps
    done = " ".join([*(step.text for step in steps), *(step.call.arguments for step in steps), episode.reply])
    named = [phrase.strip("`") for phrase in told.phrases]
    phrases = _usable([phrase for phrase in named if phrase.casefold() in done.casefold()], episode.request)
    if not phrases and (told.phrases or told.sort == "procedure"):
        phrases = _usable([step.head for step in steps if step.is_command], episode.request)
    if not phrases:
        return None
    is_procedure = told.sort == "procedure" or sum(step.is_command for step in steps) >= _FEWEST_STEPS
    memory: Target = "user" if told.holds_for == "user" else "memory"
    return Lesson(
        key=episode.key,
        trigger="correction" if episode.correction else "dead_end" if told.sort == "fault" else "asked",
        sessions=(session,),
        verified_by="check" if episode.check else "user",
        account=without_details(episode.account(_QUOTED_CHARACTERS)),
        request=without_details(clip(episode.request.strip(), 2 * _QUOTED_CHARACTERS)),
        phrases=phrases,
        skill=told.skill,
        memory=None if is_procedure or told.skill else memory,
        group=told.group.key if told.group else "",
    )


def _rank(lesson: Lesson) -> int:
    return _BEST_FIRST.index(lesson.trigger)


def _key(episode: Episode) -> str:
    """The same programs in the same order are one procedure, whatever their arguments."""
    heads = [step.head for step in episode.steps]
    return digest(heads, sorted(terms(episode.correction)) if len(heads) < _FEWEST_STEPS else [])[:16]


def _lesson(episode: Episode, key: str, session: str) -> Lesson | None:
    steps = episode.steps
    trigger: Trigger = "correction" if episode.correction else "dead_end" if episode.dead_ends else "asked"
    is_procedure = len(steps) >= _FEWEST_STEPS and any(step.is_command for step in steps)
    phrases = _phrases(episode)
    if not phrases or len(steps) > _MOST_STEPS or not (is_procedure or trigger != "asked"):
        return None
    memory: Target = "user" if _ABOUT_THE_USER.search(episode.correction) else "memory"
    return Lesson(
        key=key,
        trigger=trigger,
        sessions=(session,),
        verified_by="check" if episode.check else "user",
        account=without_details(_account(episode)),
        request=without_details(clip(episode.request.strip(), 2 * _QUOTED_CHARACTERS)),
        phrases=phrases,
        skill=episode.skill,
        memory=None if is_procedure or episode.skill else memory,
    )


def _phrases(episode: Episode) -> tuple[str, ...]:
    """Take what set the right way apart, or else the procedure's programs. The request must not give it away."""
    done = " ".join([*(step.text for step in episode.steps), episode.reply]).casefold()
    undone = " ".join(action.text for action in episode.actions[: episode.corrected_at]).casefold()
    said = particulars(episode.correction) or [
        word for word in re.findall(r"\w{4,}", episode.correction) if terms(word)
    ]
    found = [word for word in said if word.casefold() in done and word.casefold() not in undone]
    found += [word for bad, good in episode.dead_ends for word in good.words() if word not in bad.words()]
    if len(episode.steps) >= _FEWEST_STEPS:
        found += [step.head for step in episode.steps if step.is_command]
    return _usable(found, episode.request)


def _usable(found: Iterable[str], request: str) -> tuple[str, ...]:
    """Leave out what a right answer could do without: a mask, the shell's marks, or a value of that one run."""
    words = dict.fromkeys(word.strip("\"'") for word in found)
    lasting = (word for word in words if len(word) > 1 and not _PASSING.search(word))
    usable = (word for word in lasting if word.casefold() not in request.casefold() and any(map(str.isalpha, word)))
    return tuple(usable)[:_MOST_PHRASES]


def _account(episode: Episode) -> str:
    """Failures that lay in the machine are left out, so that no model can make a rule of one."""

    def brief(text: str) -> str:
        return clip(one_line(text), _QUOTED_CHARACTERS)

    lines = [f"The user asked: {brief(episode.request)}"]
    lines += [f"The user corrected the agent: {brief(episode.correction)}"] if episode.correction else []
    for bad, good in episode.dead_ends:
        lines.append(f"`{bad.text}` failed with: {brief(bad.call.error)}\nWhat worked instead: `{good.text}`")
    lines += (
        ["These steps worked, in this order:"] if episode.steps else [f"The accepted reply: {brief(episode.reply)}"]
    )
    lines += [f"{number}. `{step.text}`" for number, step in enumerate(episode.steps, 1)]
    lines += [f"This check then passed: `{episode.check.text}`"] if episode.check else []
    return "\n".join(lines)
