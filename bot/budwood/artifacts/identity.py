"""The parts of a memory or a prompt that say who the agent is. budwood never changes them."""

import re

from budwood.base.words import words_of

_TOPIC = (
    r"identity|voice|persona(?:lity)?|soul|character|tone|relationships?|(?:core )?values|who (?:i am|am i|you are)"
    r"|about (?:me|myself)|how i (?:speak|talk|sound)"
)
_TITLE = re.compile(
    rf"\b(?:(?<!return )(?<!default )(?<!allowed )(?:{_TOPIC})|who are you|about you|core truths"
    r"|(?:your|my) (?:role|name|values))\b|^(?:role|vibe)$"
)
_OPENING = re.compile(
    rf"[\s#*_\[]*(?:(?:my )?(?:{_TOPIC})(?: (?:and|&) \w+)?[*_]*[ \t]*(?:[:\]\n]|[-\u2013\u2014] )"
    r"|my name is\b|i am (?!\w+ing\b)|i'm (?!\w+ing\b)|you are\b|i speak\b)",
    re.I,
)


def is_identity_title(title: str) -> bool:
    return bool(_TITLE.search(_spaced(title)))


def is_only_identity_title(title: str) -> bool:
    """Tell whether a title names an identity and nothing more, unlike "Voice agent"."""
    return bool(_TITLE.fullmatch(_spaced(title)))


def _spaced(title: str) -> str:
    return " ".join(words_of(title.replace("_", " ")))


def is_identity_entry(text: str) -> bool:
    """For an entry with no heading over it, such as "Voice: dry and brief" or "I am Juniper"."""
    return bool(_OPENING.match(text))
