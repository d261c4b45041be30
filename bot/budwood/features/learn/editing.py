"""Turning what a model wrote into a skill's files. Whatever an edit does not quote stays byte for byte."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise

from pydantic import Field

from budwood.artifacts.model import Version
from budwood.artifacts.skill import body_start
from budwood.base.markdown import code
from budwood.base.values import Value
from budwood.repository.listing import inside

_REFERENCE = re.compile(r"references/[A-Za-z0-9][\w-]{0,80}\.md", re.A)


class UnusableError(Exception):
    """A draft cannot be made into files. The text says why, to the model and to a person."""


class Reference(Value):
    path: str = Field(description="references/some-name.md")
    text: str = Field(description="the whole file, in Markdown")


class Replacement(Value):
    file: str = Field(description="the file's path in the skill's folder, such as SKILL.md")
    find: str = Field(description="text that stands exactly once in the file; empty to add at its end")
    replace: str = Field(description="what takes its place")


def new_files(main: str, text: str, references: Sequence[Reference]) -> dict[str, str]:
    files = {main: f"{text.strip()}\n"}
    for reference in references:
        files[_reference_path(main, reference.path)] = f"{reference.text.strip()}\n"
    return files


def edited_files(version: Version, edits: Sequence[Replacement]) -> dict[str, str]:
    """Make all the edits or none, and give the files that change. Each edit quotes the text as it was."""
    folder = posixpath.dirname(version.main)
    paths = {inside(folder, path): path for path in version.files}
    files = {}
    for name in dict.fromkeys(edit.file for edit in edits):
        path = paths.get(name) or _reference_path(version.main, name)
        old = version.files.get(path, "")
        new = _edited(old, [edit for edit in edits if edit.file == name])
        if new != old:
            files[path] = new
    return files


def _reference_path(main: str, name: str) -> str:
    if not _REFERENCE.fullmatch(name):
        raise UnusableError(f"A new file must be named like `references/some-name.md`, and {code(name)} is not.")
    return posixpath.join(posixpath.dirname(main), name)


def _edited(text: str, edits: Sequence[Replacement]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    places = sorted((*_place(text, edit), edit.replace) for edit in edits if edit.find)
    if any(one[1] > other[0] for one, other in pairwise(places)):
        raise UnusableError(f"Two edits to {code(edits[0].file)} quote the same text.")
    for start, end, replacement in reversed(places):
        text = text[:start] + re.sub(r"\r?\n", newline, replacement) + text[end:]
    for edit in edits:
        if not edit.find and edit.replace.strip():
            while text and not text.endswith(newline * 2):
                text += newline
            text += re.sub(r"\r?\n", newline, edit.replace.strip("\r\n") + "\n")
    return text


def _place(text: str, edit: Replacement) -> tuple[int, int]:
    pattern = re.compile(r"\r?\n".join(map(re.escape, re.split(r"\r?\n", edit.find))))
    found = list(pattern.finditer(text, body_start(text)))
    if len(found) != 1:
        where = f"the body of {code(edit.file)}"
        raise UnusableError(f"An edit quotes {code(edit.find)}, which appears {len(found)} times in {where}, not once.")
    return found[0].span()
