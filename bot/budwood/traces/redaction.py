"""Removes secrets and personal details from text and from sessions. Redacting twice changes nothing more.

It works offline, keeps no shared state, and takes time in proportion to the text.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from budwood.base.secrets.labelled import labelled_spans
from budwood.base.secrets.scan import MASK, find_secrets, mask_passwords
from budwood.base.secrets.values import is_stand_in
from budwood.traces.sensitive import DETAILS, HOME, OTHER_LOGINS, PASSWORDS, ROLES, Rule
from budwood.traces.session import Call, Session, SkillUse, Step, Turn

LOGIN = "[user]"

# Each remembered value costs a pass over every text. Past this many, one is masked only where a rule finds it.
_MOST_REMEMBERED = 100


class Redactor:
    """Redacts text with what a whole session shows: a login or secret found anywhere in it is removed everywhere."""

    def __init__(self, session: Session | None = None, logins: Iterable[str] = ()) -> None:
        self._logins = {login.lower() for login in logins}
        self._secrets: set[str] = set()
        if session is not None:
            for text in dict.fromkeys(filter(None, _texts(session))):
                self._logins |= _logins_in(text)
                if len(self._secrets) < _MOST_REMEMBERED:
                    self._secrets.update(_passwords_in(text))
                    # Any other secret with a shape of its own is found wherever it is.
                    if "Bearer" in text or "_authToken" in text:
                        self._secrets.update(secret.value for secret in find_secrets(text))

    def text(self, text: str) -> str:
        secrets = sorted(self._secrets.union(_passwords_in(text)), key=lambda value: (-len(value), value))
        logins = self._logins | _logins_in(text)
        text = mask_passwords(text)
        for pattern in _patterns(PASSWORDS, text):
            text = _mask(pattern, text, MASK, _is_password)
        for value in secrets[:_MOST_REMEMBERED]:
            text = text.replace(value, MASK)
        for mask, pattern, holds in DETAILS:
            text = _mask(pattern, text, mask, holds)
        text = _mask(HOME, text, LOGIN, bool)
        personal = sorted((each for each in logins - ROLES if len(each) > 2), key=lambda each: (-len(each), each))
        if personal:
            # Claude Code spells a folder's dots and underscores as hyphens.
            names = "|".join(re.sub(r"\\?[ ._-]", "[ ._-]", re.escape(each)) for each in personal[:_MOST_REMEMBERED])
            text = re.sub(rf"(?:(?<![a-z])|(?<=\\[nrt])|(?<=%2f))(?:{names})(?![a-z])", LOGIN, text, flags=re.I)
        return text


def redact_text(text: str, logins: Iterable[str] = ()) -> str:
    """Redact one text. `logins` adds to those that the text itself gives away."""
    return Redactor(logins=logins).text(text)


def redact_session(session: Session, logins: Iterable[str] = ()) -> Session:
    """Give a redacted copy with the same id, times and statuses."""
    redact = Redactor(session, logins).text
    return replace(
        session,
        steps=[_redact_step(step, redact) for step in session.steps],
        source_id=redact(session.source_id),
        model=redact(session.model),
        directory=redact(session.directory),
    )


def _patterns(rules: Iterable[Rule], text: str) -> list[re.Pattern[str]]:
    lower = text.lower()
    return [rule.pattern for rule in rules if rule.may_match(lower)]


def _logins_in(text: str) -> set[str]:
    patterns = (HOME, *_patterns(OTHER_LOGINS, text))
    return {found["value"].lower() for pattern in patterns for found in pattern.finditer(text)}


def _passwords_in(text: str) -> Iterator[str]:
    """Give those worth hunting elsewhere. One that is a plain word would take that word out of the whole trace."""
    labelled = [text[start:end] for start, end in labelled_spans(text, only_random=False)]
    placed = [found[found.lastgroup or 0] for pattern in _patterns(PASSWORDS, text) for found in pattern.finditer(text)]
    for value in (*labelled, *placed):
        if _is_password(value) and len(value) >= 6 and not re.fullmatch(r"[A-Za-z_.]+", value):
            yield value


def _is_password(value: str) -> bool:
    return not is_stand_in(value)


def _mask(pattern: re.Pattern[str], text: str, mask: str, holds: Callable[[str], bool]) -> str:
    def masked(found: re.Match[str]) -> str:
        start, end = found.span(found.lastgroup or 0)
        return text[found.start() : start] + mask + text[end : found.end()] if holds(text[start:end]) else found[0]

    return pattern.sub(masked, text)


def _texts(session: Session) -> Iterator[str]:
    yield session.directory
    for step in session.steps:
        if isinstance(step, Call):
            yield from (step.arguments, step.result, step.error)
        elif isinstance(step, Turn):
            yield step.text


def _redact_step(step: Step, redact: Callable[[str], str]) -> Step:
    if isinstance(step, Turn):
        return replace(step, text=redact(step.text))
    if isinstance(step, SkillUse):
        return replace(step, name=redact(step.name), version=redact(step.version))
    return replace(
        step,
        tool=redact(step.tool),
        arguments=redact(step.arguments),
        result=redact(step.result),
        error=redact(step.error),
    )
