"""promptfoo's variables and prompts. `{{name}}` is filled in, and no other part of a template is ever evaluated."""

import itertools
import json
import math
import posixpath
import re
from typing import Any

from budwood.base.characters import BOM
from budwood.base.markdown import code
from budwood.cases.dialects.common import NotPlainError, matching_files
from budwood.cases.source import MAX_INPUT_BYTES, Row, Source, several
from budwood.repository.listing import resolve

FILE = "file://"
_PLACE = re.compile(r"\{\{-?([^{}]{0,200}?)-?\}\}|\{[%#]")
_CODE = re.compile(r"\.(?:[cm]?[jt]s|py|rb|go|sh)(?::[\w.]+)?$")
_WRAPPED_SKILL = re.compile(r"<([\w-]{1,60})>\s*+\0\s*+</\1>|\0")
_REQUEST_NAMES = ("user_message", "user_request", "prompt", "request", "query", "question", "task", "input", "message")
_MAX_COMBINATIONS = 100
_SKILL = "\0"


def is_skill(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(FILE) and posixpath.basename(value.strip()).lower() == "skill.md"


def combinations(source: Source, variables: Row) -> list[Row]:
    """A variable that is a list of texts, or a glob of files, stands for a test with each."""
    choices = [_choices(source, value) for value in variables.values()]
    if math.prod(map(len, choices)) > _MAX_COMBINATIONS:
        raise NotPlainError(f"its variables have over {_MAX_COMBINATIONS} combinations")
    return [dict(zip(variables, values, strict=True)) for values in itertools.product(*choices)]


def _choices(source: Source, value: Any) -> list[Any]:
    if isinstance(value, str) and value.startswith(FILE) and "*" in value:
        paths = matching_files(source, value.removeprefix(FILE))
        return [FILE + posixpath.relpath(f"/{path}", f"/{source.folder}") for path in paths] or [value]
    return value if value and isinstance(value, list) and isinstance(value[0], str) else [value]


def filled(source: Source, template: Any, variables: Row) -> Any:
    """Fill in a text or a list of texts, after reading it from its file if it is `file://`."""
    if isinstance(template, list):
        return [filled(source, item, variables) for item in template]
    if not isinstance(template, str):
        return template
    size = 0

    def other(place: re.Match[str]) -> str:
        """One variable may be written in terms of another."""
        nonlocal size
        name = (place[1] or "").strip()
        content = _as_text(source, variables[name]) if name in variables else place[0]
        if (size := size + len(content)) > MAX_INPUT_BYTES:
            raise NotPlainError(f"it is over {MAX_INPUT_BYTES:,} characters long")
        return content

    def value(place: re.Match[str]) -> str:
        nonlocal size
        name = (place[1] or "").strip()
        if name not in variables:
            raise NotPlainError(f"{code(place[0], 60)} is not one of its variables")
        given = "" if variables[name] is None else variables[name]
        content = _as_text(source, given)
        if isinstance(given, str) and not given.startswith(FILE):
            content = _PLACE.sub(other, content)
        if "{{env." in content.replace(" ", ""):
            raise NotPlainError(f"{code(name)} comes from the environment")
        if (size := size + len(content)) > MAX_INPUT_BYTES:
            raise NotPlainError(f"it is over {MAX_INPUT_BYTES:,} characters long")
        return content

    return _PLACE.sub(value, _loaded(source, template))


def _as_text(source: Source, value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ",".join(value)
    return _loaded(source, value) if isinstance(value, str) else json.dumps(value, default=str)


def user_message(source: Source, prompt: Any, variables: Row) -> str:
    """Give a prompt without the skill, which the harness supplies. With no prompt, give the variable that asks."""
    template = (prompt.get("raw") or prompt.get("id")) if isinstance(prompt, dict) else prompt
    if isinstance(template, str) and not _CODE.search(template):
        turns = _turns(_loaded(source, template))
        message = "\n\n".join(filled(source, turn, variables) for turn in turns)
        if message := _WRAPPED_SKILL.sub("", message).strip():
            return message
    names = [name for name, value in variables.items() if not is_skill(value)]
    for name in names if len(names) == 1 else (name for name in _REQUEST_NAMES if name in names):
        return str(filled(source, f"{{{{{name}}}}}", variables))
    raise NotPlainError("its prompt is made by code, or is missing")


def _turns(template: str) -> list[str]:
    """Give the parts of a prompt that is written as chat messages in JSON, or else the prompt."""
    try:
        messages = json.loads(template)
    except (ValueError, RecursionError):
        return [template]
    if not all(isinstance(m, dict) and isinstance(m.get("content"), str) for m in several(messages)):
        return [template]
    if any(message.get("role") == "assistant" for message in several(messages)):
        raise NotPlainError("its prompt is a conversation")
    return [message["content"] for message in several(messages)]


def _loaded(source: Source, value: str) -> str:
    if not value.startswith(FILE):
        return value
    if is_skill(value):
        return _SKILL
    path = resolve(source.folder, value.removeprefix(FILE))
    if path and path.startswith(posixpath.join(source.skill_folder, "references/")):
        return _SKILL
    is_text = path in source.tree.paths and not _CODE.search(value)
    for content in (source.text_files(path) if path and is_text else {}).values():
        return content.removeprefix(BOM).strip()
    raise NotPlainError(f"{code(value, 80)} is code, or is not a text file in the repository")
