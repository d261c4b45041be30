"""Reading a request to learn: which of its words are sources, and which say what is wanted."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from budwood.base.errors import InputError
from budwood.base.markdown import code, count
from budwood.base.values import Value
from budwood.base.words import terms
from budwood.features.learn.capture import Lesson, lessons_in
from budwood.features.learn.fetch import MOST_URLS, fetch
from budwood.features.learn.sources import Source
from budwood.traces.limits import UnknownFormatError
from budwood.traces.reading import SUFFIXES, read_bytes
from budwood.traces.session import Session

_PATH = re.compile(r"(?:~|\.{1,2})?/\S*|[\w.-]+(?:/[\w.-]+)*(?:/|\.(?:md|txt|rst|jsonl?|db|gz|html?))")


class Material(Value):
    """What a person pointed at. None of it need be redacted yet, except the lesson."""

    sources: tuple[Source, ...] = ()
    wish: str = ""
    update: str = ""
    """The skill to patch."""
    lesson: Lesson | None = None
    logins: tuple[str, ...] = ()
    """Names to redact that the texts themselves may not give away."""


@dataclass(frozen=True)
class LearnRequest:
    material: Material
    base: str = "HEAD"
    issue: int | None = None
    unattended: bool = False


def is_spelt_as_a_path(word: str) -> bool:
    return bool(_PATH.fullmatch(word))


def is_prose(word: str, said: Sequence[str]) -> bool:
    """Once a wish has begun, a plain word goes on with it, even if a folder has that name."""
    return bool(said) and word.rstrip(",.;").isalpha()


def no_such_source(word: str) -> InputError:
    return InputError(f"There is no file or folder {code(word)}.", "Check its spelling.")


def fetch_all(urls: Sequence[str], public_only: bool) -> list[Source]:
    if len(set(urls)) > MOST_URLS:
        raise InputError(f"{len(set(urls))} addresses were given; the most is {MOST_URLS}.")
    return [fetch(url, public_only) for url in dict.fromkeys(urls)]


def sessions_in(source: Source) -> list[Session]:
    """A trace among other files is still a trace: read as prose, an unverified run would make a skill."""
    try:
        return list(read_bytes(source.text.encode(), source.name)) if source.name.lower().endswith(SUFFIXES) else []
    except UnknownFormatError:
        return []


def best_lesson(sessions: Iterable[Session], wish: str, least_sessions: int, logins: Sequence[str] = ()) -> Lesson:
    """Choose the lesson nearest to the wish, or else the best supported."""
    lessons = lessons_in(sessions, least_sessions, None, logins)
    if not lessons:
        raise InputError(
            "These traces teach nothing: they have no verified run whose success can be written as a case.",
            "A run is verified by a check that passes or by the user's confirmation, never by the agent's own word.",
        )
    best = max(lessons, key=lambda lesson: len(terms(wish) & terms(lesson.account)))
    if terms(wish) and not terms(wish) & terms(best.account) and len(lessons) > 1:
        raise InputError(f"None of the {count(len(lessons), 'verified lesson')} in these traces is about {code(wish)}.")
    return best
