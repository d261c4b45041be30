"""waza's suites and trigger tests, as of 0.42. A task passes only if every grader does."""

import csv
import io
import json
import posixpath
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from budwood.base.characters import BOM
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.cases.dialects.common import matching_files, unknown_keys, unmeasured
from budwood.cases.dialects.waza_graders import checks_of, expectations
from budwood.cases.source import Row, Source, flag, mapping, several, text, work_path
from budwood.repository.listing import resolve

# The keys that are followed, and those that change neither a case nor its score. Any other is named as unmeasured.
_SUITE_KEYS = (
    *("name", "description", "skill", "version", "schemaversion", "config", "metrics", "graders", "baseline"),
    *("tasks", "tasks_from", "range", "inputs", "should_trigger_prompts", "should_not_trigger_prompts"),
)
_CONFIG_KEYS = (
    *("trials_per_task", "timeout_seconds", "parallel", "workers", "max_workers", "fail_fast", "group_by"),
    *("executor", "model", "judge_model", "reasoning_effort", "judge_reasoning_effort"),
)
_TASK_KEYS = (
    *("id", "name", "description", "tags", "enabled", "golden", "timeout_seconds", "schemaversion"),
    *("inputs", "expected", "graders", "context_dir"),
)
_INPUT_KEYS = ("prompt", "prompt_file", "files", "context")
_LATER_TURNS = ("follow_up_prompts", "responder")
_VARIABLE = re.compile(r"\{\{-?\s*\.Vars\.(\w+)\s*-?\}\}")


def read(source: Source, document: Any) -> None:
    top = mapping(document, "The file")
    source.not_followed(unknown_keys(top, _SUITE_KEYS))
    source.not_followed(unknown_keys(mapping(top.get("config"), "`config`"), _CONFIG_KEYS, "config."))
    for key, wanted in (("should_trigger_prompts", True), ("should_not_trigger_prompts", False)):
        rows = [row if isinstance(row, dict) else {"prompt": row} for row in several(top.get(key))]
        named = [{"id": f"{'for' if wanted else 'against'}-{number}", **row} for number, row in enumerate(rows, 1)]
        source.read_rows(named, partial(_trigger, wanted))
    shared = several(top.get("graders"))
    if top.get("tasks_from"):
        source.read_rows(list(_table_tasks(source, top)), partial(_task, shared))
        return
    tasks = []
    for given in several(top.get("tasks")):
        if isinstance(given, dict):
            tasks.append(given)
        elif paths := matching_files(source, given):
            tasks += [_task_file(source, path) for path in paths if path not in source.parts]
        else:
            source.report("warning", f"No file in the repository matches the tasks {code(given)}.")
    source.read_rows(tasks, partial(_task, shared))


def _task_file(source: Source, path: str) -> Any:
    """A task's `prompt_file` is named from the task's own folder, and is made a path from the suite's."""
    task = source.part(path)
    inputs = task.get("inputs") if isinstance(task, dict) else None
    if isinstance(inputs, dict) and isinstance(name := inputs.get("prompt_file"), str):
        inputs["prompt_file"] = posixpath.join(posixpath.relpath(f"/{path}/..", f"/{source.folder}"), name)
    return task


def _table_tasks(source: Source, top: Row) -> Iterator[Row]:
    """Each row of a CSV file is a task, whose prompt may name the row's columns and the suite's `inputs`."""
    try:
        rows = list(csv.DictReader(io.StringIO(_text_of(source, top["tasks_from"]), newline=""), restval=""))
    except csv.Error as error:
        raise InputError(f"{code(top['tasks_from'])} is not CSV: {code(error)}.", "Correct it.") from error
    if not rows or "prompt" not in rows[0]:
        raise InputError(
            f"{code(top['tasks_from'])} has no rows under a `prompt` column.",
            "Start it with a line of column names, with commas between them.",
        )
    limits = [str(limit) for limit in several(top.get("range"))]
    if limits and (len(limits) != 2 or not all(limit.isdecimal() and int(limit) for limit in limits)):
        raise InputError("`range` is not two row numbers.", "Give the first and the last, counting from 1.")
    shared = top["inputs"] if isinstance(top.get("inputs"), dict) else {}
    for number, row in enumerate(rows[int(limits[0]) - 1 : int(limits[1])] if limits else rows, 1):
        name, values, prompt = row.get("id") or row.get("name") or f"row-{number}", shared | row, row.get("prompt", "")
        if not any(str(value).strip() for value in row.values()):
            continue
        if "{{" in _VARIABLE.sub("", prompt) or not values.keys() >= set(_VARIABLE.findall(prompt)):
            source.report(
                "warning", f"The task {code(name, 60)} is left out: its prompt has a template that no column fills."
            )
        else:
            yield {"id": name, "inputs": {"prompt": _filled(prompt, values)}}


def _filled(prompt: str, values: Row) -> str:
    return _VARIABLE.sub(lambda variable: str(values[variable[1]]), prompt)


def _text_of(source: Source, given: Any) -> str:
    for path in matching_files(source, given):
        for content in source.text_files(path).values():
            source.parts.add(path)
            return content.removeprefix(BOM)
    raise InputError(f"{code(given)} is no text file in the repository.", "Correct the path.")


def _trigger(wanted: bool, source: Source, row: Row) -> Iterator[Row]:
    if str(row.get("confidence") or "high").lower() != "high":
        source.not_followed(["confidence"])
    yield {"prompt": text(row.get("prompt"), "Its `prompt`"), "should_trigger": wanted}


def _task(shared: list[Any], source: Source, row: Row) -> Iterator[Row]:
    name = code(row.get("id") or row.get("name") or "with no id", 60)
    if not flag(row.get("enabled"), default=True):
        source.report("warning", f"The task {name} is left out: it is not enabled.")
        return
    inputs, expected = (mapping(row.get(key), f"Its `{key}`") for key in ("inputs", "expected"))
    graders = [mapping(grader, "A grader") for grader in shared + several(row.get("graders"))]
    checks = [*(made for grader in graders for made in checks_of(source, grader)), *expectations(expected)]
    if not checks:
        source.report("warning", f"The task {name} is left out: it has no checks.")
        return
    # The graders are for the end of the conversation, and would fail a right first reply.
    if later := next((key for key in _LATER_TURNS if inputs.get(key)), None):
        checks = [unmeasured("waza", later, made) for made in checks]
    source.not_followed(unknown_keys(row, _TASK_KEYS))
    source.not_followed(unknown_keys(inputs, _INPUT_KEYS, "inputs."))
    prompt = _text_of(source, inputs["prompt_file"]) if inputs.get("prompt_file") else inputs.get("prompt")
    yield {
        "prompt": text(prompt, "Its `inputs.prompt`"),
        "assertions": checks,
        "expected_output": json.dumps(expected, ensure_ascii=False, default=str) if expected else "",
        "files": _fixture(source, inputs) | _files(source, _context_folder(source, row), inputs.get("files")),
        "critical": flag(row.get("golden"), default=False),
        "pass_mark": 1,
        "trims": False,
    }


def _context_folder(source: Source, row: Row) -> str:
    """waza reads `context_dir` from where it is started, which is the suite's folder or the repository's root."""
    given = str(row.get("context_dir") or "fixtures")
    bases = (source.folder, "") if row.get("context_dir") else ()
    folders = (folder for base in bases if (folder := resolve(base, given)) and source.listing.under(folder))
    return next(folders, posixpath.join(source.folder, given))


def _fixture(source: Source, inputs: Row) -> dict[str, str]:
    """`context.fixture` is a file or folder that is copied into the agent's directory."""
    given = mapping(inputs.get("context"), "Its `inputs.context`").get("fixture")
    if not given:
        return {}
    is_file = resolve(source.folder, str(given)) in source.tree.paths
    return source.input_files(source.folder, given, place=posixpath.basename(str(given)) if is_file else "")


def _files(source: Source, folder: str, given: Any) -> dict[str, Any]:
    files: dict[str, Any] = {}
    for file in several(given):
        item = mapping({"path": file} if isinstance(file, str) else file, "A file")
        if item.get("content") is None:
            files |= source.input_files(folder, item.get("path"))
        else:
            files[work_path(item.get("path"))] = item["content"]
    return files
