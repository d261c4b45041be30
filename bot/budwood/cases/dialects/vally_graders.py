"""Vally's graders, as assertions that mean the same."""

from typing import Any

import regex

from budwood.cases.dialects.common import (
    ANY_REPLY,
    NotPlainError,
    check,
    or_unmeasured,
    python_pattern,
    rubric_text,
    rubrics,
    unknown_keys,
    unmeasured,
)
from budwood.cases.source import Row, Source, flag, mapping, several

JUDGES = ("prompt", "panel")
_OPTIONS = {
    "output-contains": ("substring", "value", "case_sensitive", "negate"),
    "output-matches": ("pattern", "negate"),
    "file-exists": ("path", "negate"),
    "file-contains": ("path", "value", "negate"),
    "file-matches": ("path", "pattern", "negate"),
    "completed": (),
    "exit-success": (),
    "skill-invocation": ("required", "disallowed"),
    "tool-calls": ("required", "disallowed", "sequence"),
    "run-command": ("command", "expected_exit_code", "timeout"),
}
_JUDGE_OPTIONS = ("prompt", "model", "models", "reasoning_effort", "provider")
_DEFAULT_RUBRIC = ("The agent did the task correctly.", "The answer is clear and well organised.")
# The Copilot SDK's tools, with what budwood's agent and Claude Code call them.
_TOOLS = {
    "bash": "shell|Bash",
    "powershell": "shell|Bash|bash",
    "view": "read|Read",
    "create": "write|Write",
    "edit": "write|Edit",
}


def checks_of(source: Source, kind: str, grader: Row, rubric: list[Any], has_hidden_files: bool) -> list[Row]:
    """A grader with an option that would change its verdict is unmeasured whole."""
    config, plain = mapping(grader.get("config"), "A grader's `config`"), kind.replace("-not-", "-")
    is_partial = grader.get("turn") is not None or grader.get("scope")
    needs_files = has_hidden_files and plain.startswith(("file-", "run-"))
    made: list[Row] = []
    if kind in JUDGES and not is_partial:
        source.not_followed(unknown_keys(config, _JUDGE_OPTIONS, f"{kind}."))
        made = _rubrics(config.get("prompt"), rubric)
    elif plain in _OPTIONS and not (is_partial or needs_files or unknown_keys(config, _OPTIONS[plain])):
        try:
            made = _translated(plain, config, "not-" if flag(config.get("negate"), default=plain != kind) else "")
        except NotPlainError:
            made = []
    return [or_unmeasured("vally", each) for each in made] or [unmeasured("vally", kind, config)]


def _rubrics(instructions: Any, rubric: list[Any]) -> list[Row]:
    """The grader's `prompt` tells the judge how to apply the stimulus's rubric, or stands in for one."""
    if rubric and instructions:
        return rubrics([f"{rubric_text(line)}\n\nIn judging that: {instructions}" for line in rubric])
    return rubrics(rubric or instructions or list(_DEFAULT_RUBRIC))


def _translated(kind: str, config: Row, negation: str) -> list[Row]:
    match kind:
        case "output-contains":
            name = "contains" if flag(config.get("case_sensitive"), default=False) else "icontains"
            return [check(negation + name, config.get("value", config.get("substring")))]
        case "output-matches":
            return [check(f"{negation}regex", python_pattern(config.get("pattern")))]
        case "file-exists":
            return [check(negation + kind, config.get("path"))]
        case "file-contains":
            return [check(negation + kind, {"path": config.get("path"), "text": config.get("value")})]
        case "file-matches":
            pattern = python_pattern(config.get("pattern"))
            return [check(negation + kind, {"path": config.get("path"), "pattern": pattern})]
        case "skill-invocation":
            wishes = {"skill-used": config.get("required"), "not-skill-used": config.get("disallowed")}
            return [check(name, several(skills)) for name, skills in wishes.items() if skills]
        case "tool-calls":
            return _tool_checks(config)
        case "run-command":
            return [check("command", {"run": config.get("command"), "status": config.get("expected_exit_code", 0)})]
    return [check("regex", ANY_REPLY)]  # A run that ends in an error scores zero anyway.


def _tool_checks(config: Row) -> list[Row]:
    checks = [check("trajectory:tool-used", _tool(each)) for each in several(config.get("required"))]
    checks += [check("not-trajectory:tool-used", _tool(each)) for each in several(config.get("disallowed"))]
    if steps := several(config.get("sequence")):
        checks.append(check("trajectory:tool-sequence", {"steps": list(map(_tool, steps))}))
    return checks


def _tool(given: Any) -> Row:
    """Every part is a pattern, the tool's name included."""
    fields = given if isinstance(given, dict) else {"name": given}
    if unknown_keys(fields, ("name", "command", "path", "args", "pattern", "min_count")):
        raise NotPlainError("it asks for more than a call's name and arguments")
    name = python_pattern(fields.get("name"))
    try:
        others = [ours for theirs, ours in _TOOLS.items() if regex.search(name, theirs, timeout=1)]
    except TimeoutError:
        raise NotPlainError("its pattern takes too long") from None
    arguments = {key: fields[key] for key in ("command", "path") if key in fields}
    if isinstance(given := fields.get("args"), dict):
        arguments |= given
    tool = {
        "regex": f"{name}|^(?:{'|'.join(others)})$" if others else name,
        "where": {key: python_pattern(pattern) for key, pattern in arguments.items()},
        "input": fields.get("pattern") and python_pattern(fields["pattern"]),
        "min": fields.get("min_count"),
    }
    return {key: value for key, value in tool.items() if value}
