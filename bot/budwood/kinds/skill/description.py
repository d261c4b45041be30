"""Changing a skill's description and no other byte."""

import re

import yaml

from budwood.artifacts.skill import body_start, parse_skill
from budwood.base.errors import InputError

_LOOSE_DESCRIPTION = re.compile(r"^description:[ \t]*(.*(?:\n[ \t].*)*)", re.I | re.M)


def with_description(text: str, description: str) -> str | None:
    """Put a description on one line in place of the old one. None if the front matter has none of its own."""
    around = _around_description(text)
    if around is None:
        return None
    description = " ".join(description.split())
    gap = " " if around[0].endswith(":") else ""
    spelling = yaml.safe_dump(description, allow_unicode=True, width=float("inf")).splitlines()[0]
    new = f"{around[0]}{gap}{spelling}{around[1]}{text[body_start(text) :]}"
    return new if same_but_for_description(text, new) and parse_skill(new).description == description else None


def same_but_for_description(old: str, new: str) -> bool:
    """Compare two front matters by their bytes, and by their meaning too, which a YAML alias can change alone."""
    before, after = _around_description(old), _around_description(new)
    if before is None or after is None or (before[0].rstrip(" "), before[1]) != (after[0].rstrip(" "), after[1]):
        return False
    had, has = (repr(parse_skill(text).fields | {"description": ""}) for text in (old, new))
    return had == has


def _around_description(text: str) -> tuple[str, str] | None:
    """Give the front matter before the description's value, and after it."""
    try:
        parse_skill(text)
    except InputError:
        return None
    head = text[: body_start(text)]
    offset = head.index("\n", head.index("---")) + 1
    span = _value_span(head[offset : head.rindex("---")])
    if span is None:
        return None
    start, end = offset + span[0], offset + span[1]
    return head[:start], head[start + len(head[start:end].rstrip()) :]


def _value_span(fields: str) -> tuple[int, int] | None:
    try:
        mapping = yaml.compose(fields, yaml.SafeLoader)
    except yaml.YAMLError:
        # Agents load skills whose front matter is not strictly YAML, such as `description: Use when: asked`.
        match = _LOOSE_DESCRIPTION.search(fields)
        return match.span(1) if match else None
    for key, value in mapping.value if mapping else []:
        if str(key.value).lower() == "description" and value.start_mark.index >= key.end_mark.index:
            return value.start_mark.index, value.end_mark.index
    return None
