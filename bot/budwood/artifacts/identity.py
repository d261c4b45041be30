"""The parts of a memory that say who the agent is. No consolidation may change them."""

import re

_TOPIC = (
    r"identity|voice|persona(?:lity)?|soul|character|tone|relationships?|(?:core )?values|who (?:i am|am i|you are)"
    r"|about (?:me|myself)|how i (?:speak|talk|sound)"
)
_TITLE = re.compile(rf"\b(?:{_TOPIC})\b", re.I)
_OPENING = re.compile(
    rf"[\s#*_\[]*(?:(?:my )?(?:{_TOPIC})(?: (?:and|&) \w+)?[*_]*[ \t]*(?:[:\]\n]|[-\u2013\u2014] )"
    r"|my name is\b|i am (?!\w+ing\b)|i'm (?!\w+ing\b)|you are\b|i speak\b)",
    re.I,
)


def is_identity_title(title: str) -> bool:
    return bool(_TITLE.search(title))


def is_identity_entry(text: str) -> bool:
    """For an entry with no heading over it, such as "Voice: dry and brief" or "I am Juniper"."""
    return bool(_OPENING.match(text))
