"""Other tools' files of cases, told apart by their keys and never by their names."""

from collections.abc import Callable
from typing import Any

from budwood.cases import native
from budwood.cases.dialects import dotnet, hermes, nvidia, plugin_eval, promptfoo, vally, waza
from budwood.cases.plugin_folders import CaseFolder
from budwood.cases.source import Source, several

READERS: dict[str, Callable[[Source, Any], None]] = {
    "skill-creator": native.read,
    "triggers": native.read,
    "nvidia": nvidia.read,
    "hermes": hermes.read,
    "dotnet": dotnet.read,
    "waza": waza.read,
    "promptfoo": promptfoo.read,
    "vally": vally.read,
    "plugin-eval": plugin_eval.read,
}
_BY_TOP_KEY = {
    "vally": {"stimuli"},
    "promptfoo": {"prompts", "providers", "targets", "defaulttest"},
    "dotnet": {"scenarios"},
    "waza": {"tasks_from", "graders", "should_trigger_prompts", "should_not_trigger_prompts"},
}


def case_format_of(document: Any) -> str | None:
    """Name a document's case format, or give None if it does not look like cases."""
    if isinstance(document, CaseFolder):
        return "plugin-eval"
    if not isinstance(document, dict):
        return _by_rows(document) if isinstance(document, list) else None
    top = {str(key).lower(): value for key, value in document.items()}
    if lists := [top[key] for key in native.LIST_KEYS if key in top]:
        return "skill-creator" if lists[0] == [] else _by_rows(several(lists[0]))
    if _keys(several(top.get("tests"))) & {"vars", "assert"}:
        return "promptfoo"
    if {"tasks", "skill"} <= top.keys() or {"tasks", "config", "metrics"} <= top.keys():
        return "waza"
    return next((case_format for case_format, keys in _BY_TOP_KEY.items() if keys & top.keys()), None)


def _by_rows(rows: list[Any]) -> str | None:
    keys = _keys(rows)
    if "task_input" in keys:
        return "hermes"
    if "question" in keys and keys & {"expected_skill", "ground_truth", "expected_behavior"}:
        return "nvidia"
    if keys.isdisjoint(native.PROMPT_KEYS):
        return None
    if keys & {*native.CHECK_KEYS, "expected_output", "expected_tool", "refusal"}:
        return "skill-creator"
    return ("triggers" if "query" in keys else "skill-creator") if "should_trigger" in keys else None


def _keys(rows: list[Any]) -> set[str]:
    return {str(key).strip().lower() for row in rows if isinstance(row, dict) for key in row}
