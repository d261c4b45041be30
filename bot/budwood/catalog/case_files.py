"""Adding cases to a skill's native file, by insertions alone."""

import json
import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from budwood.base.binary import is_binary, unpack
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.base.values import digest
from budwood.cases import native
from budwood.cases.assertions import RUBRIC
from budwood.cases.dialects import case_format_of
from budwood.cases.model import Case
from budwood.cases.source import MAX_CASES
from budwood.catalog.entry import Entry
from budwood.repository.documents import parse_json
from budwood.repository.tree import Tree, read_text

_BETWEEN = re.compile(r"[\s,:]*")


def with_cases(tree: Tree, entry: Entry, new: Sequence[Case], retired_keys: Collection[str] = ()) -> dict[str, bytes]:
    """Give the native file with more cases, laid out like the rest and with no byte lost, and then their binary inputs.

    A case whose key is in `retired_keys` is read as a training case from then on, whichever file contains it.
    """
    path, text = _target(tree, entry)
    document = parse_json(text)
    if len(document["evals"]) + len(new) > MAX_CASES:
        raise InputError(f"{code(path)} would have over {MAX_CASES:,} cases.", "Remove some first.")
    taken = {case.id for case in entry.cases}
    rows, inputs = [], dict[str, bytes]()
    for case in new:
        rows.append(row := _row(case.named_apart(taken)))
        if case.files != case.text_files:
            folder = posixpath.join(posixpath.dirname(path), "files", digest(case.files)[:8])
            row["files"] = [_file(entry, folder, name, content) for name, content in case.files.items()]
            inputs |= {f"{folder}/{name}": unpack(data) for name, data in case.files.items() if is_binary(data)}
    text = _append(text, "evals", rows)
    text = _append(text, "retired", sorted(set(retired_keys) - set(document.get("retired", ()))))
    return {path: text.encode(), **inputs}


def _file(entry: Entry, folder: str, name: str, content: str) -> dict[str, str]:
    if not is_binary(content):
        return {"path": name, "content": content}
    return {"path": name, "source": posixpath.relpath(f"/{folder}/{name}", f"/{entry.folder}")}


def _target(tree: Tree, entry: Entry) -> tuple[str, str]:
    present = {path.lower(): path for path in entry.case_files}
    usual = [posixpath.join(entry.folder, name) for name in (native.FILE, native.SECOND_FILE)]
    for path in [entry.new_cases_file] if entry.new_cases_file else usual:
        path = present.get(path.lower(), path)
        if path not in tree.paths:
            empty = {"skill_name": entry.artifact.name, "budwood_format": native.FORMAT, "evals": []}
            return path, json.dumps(empty, indent=2, ensure_ascii=False) + "\n"
        text = read_text(tree, path)
        document = parse_json(text)
        lists = [document.get("evals"), document.get("retired", [])] if isinstance(document, dict) else [None]
        if all(isinstance(value, list) for value in lists) and case_format_of(document) == "skill-creator":
            return path, text
    raise InputError(f"{code(path)} is not in budwood's format.", 'Give it the shape `{"evals": [...]}`, or rename it.')


def _row(case: Case) -> dict[str, Any]:
    of_a_run = {"needs", "measured_in", "measured_by"}
    row: dict[str, Any] = case.model_dump(mode="json", exclude_defaults=True, exclude=of_a_run)
    row["origin"] = case.origin
    if case.expected_tool == "":
        row["expected_tool"] = None
    if case.assertions:
        plain = [(check.type, check.weight) == (RUBRIC, 1) for check in case.assertions]
        row["assertions"] = [a["value"] if short else a for a, short in zip(row["assertions"], plain, strict=True)]
    return row


@dataclass(frozen=True)
class _Layout:
    newline: str
    indent: str
    """Both are empty in a file on one line."""

    def at(self, depth: int) -> str:
        return self.newline + self.indent * depth if self.newline else " "

    def dump(self, value: Any, depth: int) -> str:
        text = json.dumps(value, indent=self.indent if self.newline else None, ensure_ascii=False)
        return text.replace("\n", self.at(depth))


def _append(text: str, key: str, items: list[Any]) -> str:
    """Add to a list in the top object, or add the list."""
    if not items:
        return text
    newline, indent = re.search(r"(\r\n|\n|\r)([ \t]*)(?=[^\s}])|\Z", text[text.index("{") :]).groups("")  # type: ignore[union-attr]
    layout = _Layout(newline, indent)
    ends = _member_ends(text)
    if key not in ends:
        end = max(ends.values())
        return f"{text[:end]},{layout.at(1)}{json.dumps(key)}: {layout.dump(items, 1)}{text[end:]}"
    end = len(text[: ends[key] - 1].rstrip())
    last_line = re.split(r"[\r\n]", text[:end])[-1]
    # A file with one case a line stays that way.
    within = _Layout("", "") if last_line.lstrip().startswith("{") and text[end - 1] == "}" else layout
    added = ",".join(layout.at(2) + within.dump(item, 2) for item in items)
    if text[end - 1] != "[":
        added = f",{added}"
    elif not newline:
        added = added.lstrip()
    elif text[end] == "]":
        added += layout.at(1)
    return text[:end] + added + text[end:]


def _member_ends(text: str) -> dict[str, int]:
    """Give the offset at which each value of the top object ends."""
    decoder, ends, at = json.JSONDecoder(), {}, text.index("{") + 1
    while text[at := _skip(text, at)] != "}":
        key, at = decoder.raw_decode(text, at)
        _, at = decoder.raw_decode(text, _skip(text, at))
        ends[key] = at
    return ends


def _skip(text: str, at: int) -> int:
    return _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
