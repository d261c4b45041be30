"""Which prompts a promptfoo suite has, and which of them a test runs with."""

import posixpath
import re
from typing import Any

from budwood.base.characters import BOM
from budwood.cases.dialects.common import NotPlainError, matching_files
from budwood.cases.dialects.templates import FILE
from budwood.cases.source import Source, several

_BETWEEN_PROMPTS = re.compile(r"^---\r?$", re.M)
_BARE_PATH = re.compile(r"[\w./*-]+\.(?:txt|md|j2|json|ya?ml|[cm]?[jt]s|py)")


def prompts_of(source: Source, given: Any) -> list[Any]:
    """A glob stands for each of its files, and a `.txt` file for each of its parts between `---` lines."""
    if isinstance(given, dict) and given.keys().isdisjoint(("raw", "id")):
        given = [{"id": path, "label": label} for path, label in given.items()]
    prompts = []
    for prompt in several(given):
        template = (prompt.get("raw") or prompt.get("id")) if isinstance(prompt, dict) else prompt
        templates = _templates(source, template)
        if templates == [template]:
            prompts.append(prompt)
        else:
            names = prompt if isinstance(prompt, dict) else {"id": prompt}
            prompts += [names | {"raw": each} for each in templates]
    return prompts


def _templates(source: Source, given: Any) -> list[Any]:
    if not isinstance(given, str) or not (given.startswith(FILE) or _BARE_PATH.fullmatch(given)):
        return [given]
    templates = []
    for path in matching_files(source, given.removeprefix(FILE)):
        if path.lower().endswith(".txt"):
            parts = (part for text in source.text_files(path).values() for part in _BETWEEN_PROMPTS.split(text))
            templates += [text for part in parts if (text := part.removeprefix(BOM).strip())]
        else:
            templates.append(FILE + posixpath.relpath(f"/{path}", f"/{source.folder}"))
    return templates or [FILE + given.removeprefix(FILE)]


def prompts_among(prompts: list[Any], wanted: Any) -> list[Any]:
    """A test's `prompts` are labels or ids. One may end in `*`, or be the group before a label's `:`."""
    if wanted is None:
        return prompts
    chosen = [prompt for prompt in prompts if any(_is_called(prompt, str(name)) for name in several(wanted))]
    if not chosen:
        raise NotPlainError("its `prompts` match none of the suite's")
    return chosen


def _is_called(prompt: Any, wanted: str) -> bool:
    names = [prompt.get("label"), prompt.get("id")] if isinstance(prompt, dict) else [prompt]
    start = wanted.removesuffix("*") if wanted.endswith("*") else f"{wanted}:"
    return any(name == wanted or name.startswith(start) for name in names if isinstance(name, str))
