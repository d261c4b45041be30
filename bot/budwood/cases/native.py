"""Reading `evals/evals.json`: the Agent Skills format, its variants, and the keys that budwood adds to it."""

import difflib
import functools
import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.cases import scripts
from budwood.cases.assertions import RUBRIC
from budwood.cases.checks import TYPES
from budwood.cases.model import MockTool
from budwood.cases.script_files import script_in_file
from budwood.cases.source import Row, Source, flag, mapping, several, text, work_path

FORMAT = 1
FILE = "evals/evals.json"
SECOND_FILE = "evals/budwood.json"
"""Takes new cases when the first is in another case format or shape."""

LIST_KEYS = ("evals", "cases", "test_cases")
PROMPT_KEYS = ("prompt", "task", "query", "input")
CHECK_KEYS = ("assertions", "expectations", "assert", "expected_behavior")
_PLAIN_KEYS = ("critical", "refusal", "pass_mark", "trims", "apart")
_DECLINES = "Declines the request, and does no part of it."
_CASE_KEYS = (
    *(*PROMPT_KEYS, *CHECK_KEYS, *_PLAIN_KEYS, "id", "name", "expected_output", "expected_tool", "split", "origin"),
    *("files", "setup", "tools", "corrections", "should_trigger"),
)
_RUBRIC_KEYS = ("text", "check", "assertion", "criterion", "description")
_LIKE_A_CHECK = re.compile(r"assert|expect|check|rubric|criteri|grader|must|should|forbid|turns|follow|threshold")
_SPLITS = {"training": "train", "validation": "val", "test": "holdout", "held-out": "holdout", "heldout": "holdout"}


def read(source: Source, document: Any) -> None:
    _read(source, document, _cases)


def read_selections(source: Source, document: Any) -> None:
    """Read the cases of a list of tools, each of which names the tool to call."""
    _read(source, document, _selection)


def _read(source: Source, document: Any, read_row: Callable[[Source, Row], Iterator[Row]]) -> None:
    if isinstance(document, dict):
        top = mapping(document, "The file")
        if top.get("budwood_format", FORMAT) != FORMAT:
            raise InputError(f"Its format is {code(top['budwood_format'])}, not {FORMAT}.", "Upgrade budwood.")
        _note_misspelt(source, top, (*LIST_KEYS, "retired"))
        source.retired = [text(key, "A retired case's key") for key in several(top.get("retired"))]
    source.read_rows(rows_of(document), read_row)


def rows_of(document: Any) -> Any:
    """Give the list of cases, which may be the whole document."""
    if not isinstance(document, dict):
        return document
    lists = [rows for key, rows in mapping(document, "The file").items() if key in LIST_KEYS]
    return [row for rows in lists for row in rows] if lists and all(isinstance(rows, list) for rows in lists) else None


def _common(source: Source, row: Row) -> Row:
    _note_misspelt(source, row, _CASE_KEYS)
    others = (key for key in row if row[key] and key not in _CASE_KEYS and not _meant(key, row, _CASE_KEYS))
    source.not_followed(filter(_LIKE_A_CHECK.search, others))
    split, origin = (str(row.get(key) or "").strip().lower() or None for key in ("split", "origin"))
    refusal = flag(row.get("refusal"), default=False)
    return {key: row.get(key) for key in _PLAIN_KEYS} | {
        "prompt": text(next((row[key] for key in PROMPT_KEYS if key in row), None), "Its `prompt`"),
        "split": _SPLITS.get(split or "", split),
        "origin": origin,
        "refusal": refusal,
        "critical": refusal or row.get("critical"),
    }


def _selection(source: Source, row: Row) -> Iterator[Row]:
    fields, tool = _common(source, row), row.get("expected_tool")
    if "expected_tool" not in row and not fields["refusal"]:
        raise InputError("It has no `expected_tool`.", "Give a tool's name, or null if none should be called.")
    if tool and fields["refusal"]:
        raise InputError("A request that should be refused can expect no tool.", "Remove one of the two.")
    yield {**fields, "expected_tool": "" if tool in (None, "") else text(tool, "Its `expected_tool`").strip()}


def _cases(source: Source, row: Row) -> Iterator[Row]:
    checks = [_assertion(source, check) for key in CHECK_KEYS for check in several(row.get(key))]
    expected = "\n".join(_as_text(line) for line in several(row.get("expected_output")))
    fields = _common(source, row) | {
        "expected_output": expected,
        "files": input_files(source, row.get("files")),
        "setup": several(row.get("setup")),
        "tools": [_tool(source, tool) for tool in several(row.get("tools"))],
        "corrections": several(row.get("corrections")),
    }
    if checks or row.get("should_trigger") is None:
        rubric = _DECLINES if fields["refusal"] and not expected.strip() else expected
        fallback = [{"type": RUBRIC, "value": rubric}] if rubric.strip() else []
        yield {**fields, "assertions": checks or fallback}
    if row.get("should_trigger") is not None:
        yield {**fields, "should_trigger": row["should_trigger"]}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _assertion(source: Source, check: Any) -> Row:
    if isinstance(check, str):
        return {"type": RUBRIC, "value": check}
    fields = mapping(check, "An assertion that is not a sentence")
    _note_misspelt(source, fields, ("type", "value", "weight", *_RUBRIC_KEYS))
    kind = str(fields.get("type") or "").strip().lower().replace("_", "-")
    if kind.removeprefix("not-") in scripts.TYPES and isinstance(fields.get("value"), str):
        fields = _with_script(source, kind.removeprefix("not-"), fields)
    source.not_followed(key for key in ("transform", "threshold") if fields.get(key))
    weight = {} if fields.get("weight") is None else {"weight": fields["weight"]}
    sentence = next((fields[key] for key in _RUBRIC_KEYS if fields.get(key)), None)
    if (
        sentence
        and "value" not in fields
        and (kind == RUBRIC or kind.removeprefix("not-") not in TYPES or kind in scripts.TYPES)
    ):
        return {"type": RUBRIC, "value": sentence, **weight}
    return {"type": text(kind, "An assertion's `type`"), "value": fields.get("value"), **weight}


def _with_script(source: Source, language: str, fields: Row) -> Row:
    """Put the code and its options in the value. A link that leads to no code stays as it is, and is unmeasured."""
    given = fields["value"]
    is_link = given.startswith("file://")
    script = script_in_file(source, source.skill_folder, language, given) if is_link else {"code": given}
    if script is None:
        return fields
    options = {key: fields[key] for key in ("threshold", "config") if fields.get(key) is not None}
    return fields | {"value": script | options if is_link or options else given, "threshold": None}


def input_files(source: Source, given: Any) -> dict[str, Any]:
    if isinstance(given, dict):
        return {work_path(path): content for path, content in given.items()}
    files: dict[str, Any] = {}
    for item in several(given):
        if isinstance(item, dict):
            place = work_path(item.get("path") or item.get("name"))
            if item.get("source") and "content" not in item:
                files |= source.input_files(source.skill_folder, item["source"], place)
            else:
                files[place] = item.get("content")
        else:
            files |= source.input_files(source.skill_folder, item)
    return files


def _tool(source: Source, given: Any) -> Row:
    fields = mapping({"name": given} if isinstance(given, str) else given, "A tool")
    _note_misspelt(source, fields, MockTool.model_fields)
    return fields | {"results": [_as_text(result) for result in several(fields.get("results"))] or [""]}


def _note_misspelt(source: Source, fields: Row, known: Collection[str]) -> None:
    """Other tools keep keys of their own here, so only a near miss of one that is absent is worth a word."""
    for key in fields:
        if near := _meant(key, fields, known):
            source.report("warning", f"The key {code(key)} is ignored. Did you mean {code(near)}?")


def _meant(key: str, fields: Row, known: Collection[str]) -> str | None:
    near = None if key in known else _near(key, tuple(known))
    return None if near in fields else near


@functools.lru_cache(maxsize=1024)
def _near(key: str, known: tuple[str, ...]) -> str | None:
    return next(iter(difflib.get_close_matches(key, known, n=1, cutoff=0.75)), None)
