"""The JSON lines of Hermes Agent's self-evolution: a task and a rubric on each."""

import posixpath
from collections.abc import Iterator
from typing import Any

from budwood.base.markdown import code
from budwood.cases.dialects.common import rubrics
from budwood.cases.native import rows_of
from budwood.cases.source import Row, Source, text

_SPLITS = {"train.jsonl": "train", "val.jsonl": "val", "holdout.jsonl": "holdout"}
_ORIGINS = {"synthetic": "model", **dict.fromkeys(("sessiondb", "claude-code", "copilot", "hermes"), "trace")}


def read(source: Source, document: Any) -> None:
    source.read_rows(rows_of(document), _cases)


def _cases(source: Source, row: Row) -> Iterator[Row]:
    maker = str(row.get("source") or "golden").strip().lower()
    if maker != "golden" and maker not in _ORIGINS:
        source.report("warning", f"The source {code(maker)} is unknown, so its cases count as written by people.")
    yield {
        "prompt": text(row.get("task_input"), "Its `task_input`"),
        "assertions": rubrics(row.get("expected_behavior")),
        "split": _SPLITS.get(posixpath.basename(source.path).lower()),
        "origin": _ORIGINS.get(maker),
    }
