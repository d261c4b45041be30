"""A case of `claude plugin eval`. Its score is the weighted share of its graders that pass."""

import posixpath
import shlex
from collections.abc import Iterator
from functools import partial
from typing import Any

import regex

from budwood.base.markdown import code
from budwood.cases.assertions import RUBRIC
from budwood.cases.dialects.common import (
    CaseFormat,
    NotPlainError,
    check,
    or_unmeasured,
    python_pattern,
    unknown_keys,
    unmeasured,
    with_trigger,
)
from budwood.cases.plugin_folders import CaseFolder, is_skill_grader, page
from budwood.cases.source import Row, Source, flag, mapping, several, text
from budwood.repository.listing import inside, resolve

_FORMAT: CaseFormat = "plugin-eval"
# The keys that are followed, and those that change neither a case nor its score. Any other is named as unmeasured.
_CASE_KEYS = (
    *("schema_version", "name", "description", "tags", "plugins", "runs", "expected_outcome", "prompt"),
    *("model", "max_turns", "timeout_seconds", "scaffold_script", "add_dirs"),
)
_OPTIONS = {
    "regex": ("pattern", "flags", "match", "target"),
    "llm": ("focus",),
    "tool_used": ("tool", "input_match", "min", "max"),
    "tool_order": ("before", "after"),
    "file_exists": ("path", "exists"),
}
_GRADER_KEYS = ("type", "name", "description", "weight", "arm", "criteria")
_OUR_TOOLS = {"Bash": "shell", "Read": "read", "Write": "write"}
_SCAFFOLD = ".scaffold"


def read(source: Source, folder: CaseFolder) -> None:
    source.parts.update(path for path in folder.files if path != source.path)
    source.suite = folder.suite
    if folder.fault:
        raise folder.fault
    name = folder.fields.get("name") or posixpath.basename(folder.path)
    source.read_rows([folder.fields | {"name": name}], partial(_cases, folder))


def _cases(folder: CaseFolder, source: Source, row: Row) -> Iterator[Row]:
    skill = next(name for name, path in folder.skills.items() if path == source.skill_path)
    try:
        if row.get("history_file"):
            raise NotPlainError("it continues an earlier conversation")
        files, setup = _scaffold(source, folder)
    except NotPlainError as reason:
        source.report("warning", f"The case {code(row['name'], 60)} is left out: {reason}.")
        return
    source.not_followed(unknown_keys(row, _CASE_KEYS))
    for name in several(row.get("add_dirs")):
        files |= source.input_files(folder.path, name)
    graders = [grader for grader in folder.graders if _is_scored(grader)] or folder.graders
    checks = [_check(source, folder, grader) | {"weight": grader.get("weight", 1)} for grader in graders]
    # A rubric about a file needs an agent that can write one.
    paths = (_path_of(grader.get("focus")) for grader in graders if grader.get("type") == "llm")
    checks += [or_unmeasured(_FORMAT, check("file-exists", path)) | {"weight": 0} for path in paths if path]
    fields = {
        "prompt": text(row.get("prompt"), "Its prompt"),
        "expected_output": str(row.get("expected_outcome") or "").strip(),
        "assertions": checks if skill in folder.subjects() else [],
        "files": files,
        "setup": setup,
        "tools": list(_mocks(source, folder)),
        "trims": False,
    }
    loading = [_skill_check(folder, grader) for grader in folder.graders if is_skill_grader(grader)]
    yield from with_trigger(source, fields, loading)


def _is_scored(grader: Row) -> bool:
    """What could never pass without the plugin is only an indicator, as in a run with two arms."""
    is_about_mocks = "mock_calls" in (grader.get("target"), grader.get("focus"))
    is_indicator = is_skill_grader(grader) or is_about_mocks or grader.get("arm") == "with-only"
    return grader.get("arm") == "both" or not is_indicator


def _check(source: Source, folder: CaseFolder, grader: Row) -> Row:
    kind = text(grader.get("type"), "A grader's `type`").strip()
    if kind in _OPTIONS:
        source.not_followed(unknown_keys(grader, (*_GRADER_KEYS, *_OPTIONS[kind]), f"{kind}."))
    try:
        made = _skill_check(folder, grader) if is_skill_grader(grader) else _translated(folder, kind, grader)
    except NotPlainError:
        made = None
    return or_unmeasured(_FORMAT, made) if made else unmeasured(_FORMAT, kind, grader)


def _translated(folder: CaseFolder, kind: str, grader: Row) -> Row | None:
    match kind:
        case "regex":
            return _regex_check(grader)
        case "llm" if grader.get("focus") != "mock_calls":
            criteria, path = text(grader.get("criteria"), "A grader's criteria").strip(), _path_of(grader.get("focus"))
            return check(RUBRIC, f"Judge only the file {path}. {criteria}" if path else criteria)
        case "tool_used":
            bounds = {key: grader[key] for key in ("min", "max") if grader.get(key) is not None}
            return check("trajectory:tool-used", _tool(folder, grader) | bounds)
        case "tool_order":
            steps = [_tool(folder, grader.get(key)) for key in ("before", "after")]
            return check("trajectory:tool-sequence", {"steps": steps, "mode": "first_calls"})
        case "file_exists":
            negation = "" if flag(grader.get("exists"), default=True) else "not-"
            return check(f"{negation}file-exists", {"path": grader.get("path"), "is_new": True})
    return None


def _skill_check(folder: CaseFolder, grader: Row) -> Row:
    """Where a grader is content with any of several skills, no one of them has to load."""
    names, least, most = folder.skills_meant(grader), grader.get("min", 1), grader.get("max")
    if names and most == 0:
        return check("not-skill-used", names)
    if len(names) == 1 and least == 1 and most is None:
        return check("skill-used", names[0])
    return unmeasured(_FORMAT, "tool_used", grader)


def _regex_check(grader: Row) -> Row | None:
    flags, match = set(str(grader.get("flags") or "")) - set("gu"), str(grader.get("match") or "contains")
    if not flags <= set("ims"):
        return None
    start = f"(?{''.join(sorted(flags))})" if flags else ""
    pattern = python_pattern(start + text(grader.get("pattern"), "A grader's `pattern`")).removeprefix(start)
    target, found = grader.get("target") or "last_message", rf"[\s\S]*?(?:{pattern})"
    if (number := regex.fullmatch(r"count:\s*(\d{1,3})", match)) and not regex.search(r"\\[1-9g]", pattern):
        pattern = rf"\A(?>{found}){{{number[1]}}}(?!{found})"
    elif match == "not_contains" and _path_of(target):
        pattern = rf"\A(?!{found})"  # The file itself has to be there.
    elif match not in ("contains", "not_contains"):
        return None
    if path := _path_of(target):
        return check("file-matches", {"path": path, "pattern": start + pattern})
    kind = {"last_message": "regex", "files": "new-files-match"}.get(str(target))
    return check(f"not-{kind}" if match == "not_contains" else kind, start + pattern) if kind else None


def _path_of(target: Any) -> Any:
    return target.get("path") if isinstance(target, dict) and target.get("source") == "file" else None


def _tool(folder: CaseFolder, given: Any) -> Row:
    """budwood's own tool stands in for Claude Code's, unless the pattern names an argument that it lacks."""
    fields = given if isinstance(given, dict) else {"tool": given}
    name, pattern = text(fields.get("tool"), "A grader's `tool`"), str(fields.get("input_match") or "")
    names = [name.replace(f"mcp__plugin_{folder.plugin}_", "mcp__")]
    if name in _OUR_TOOLS and "file_path" not in pattern:
        names.append(_OUR_TOOLS[name])
    tool = {"regex": f"^(?:{'|'.join(map(regex.escape, names))})$"}
    return tool | ({"input": python_pattern(pattern)} if pattern else {})


def _scaffold(source: Source, folder: CaseFolder) -> tuple[dict[str, str], list[str]]:
    """The script runs with the files beside it, and those of the suite that it names. The agent never sees them."""
    if not (given := folder.fields.get("scaffold_script")):
        return {}, []
    script = resolve(folder.path, str(given))
    if not script or script not in source.tree.paths or not script.startswith(f"{folder.suite}/"):
        raise NotPlainError("its `scaffold_script` is no file among the evals")
    files = source.input_files("", folder.path, f"{_SCAFFOLD}/{inside(folder.suite, folder.path)}")
    place = f"{_SCAFFOLD}/{inside(folder.suite, script)}"
    files |= source.input_files("", script, place)
    names = regex.findall(r"\.\.(?:/\.\.)*/([\w-][\w.-]*)", files.get(place, ""))
    for name in dict.fromkeys(names):
        if (path := f"{folder.suite}/{name}") in source.tree.paths or source.listing.under(path):
            files |= source.input_files("", path, f"{_SCAFFOLD}/{name}")
    away = f'away=$(mktemp -d) && mv {_SCAFFOLD} "$away"'
    return files, [f'{away} && bash "$away"/{shlex.quote(place)} && rm -rf "$away"']


def _mocks(source: Source, folder: CaseFolder) -> Iterator[Row]:
    """A case's own mocks override the suite's, file by file."""
    roots = (f"{folder.suite}/mocks", f"{folder.path}/mocks")
    paths = {inside(root, path): path for root in roots for path in source.listing.under(root)}
    for name, path in sorted(paths.items()):
        server, _, file = name.partition("/")
        if "/" in file or not file.endswith(".md"):
            continue
        source.inputs.setdefault(path, None)
        fields, body = page(source.tree, path)
        if fields.get("type", "fixed") != "fixed" or "{{" in body:
            source.report("warning", f"The mock {code(name)} is not offered, since its answer is not a fixed text.")
            continue
        source.not_followed(unknown_keys(fields, ("type",), "mocks."))
        tool, listing = file.removesuffix(".md"), paths.get(f"{server}/_tools.json")
        real = _listed(source.part(listing), tool) if listing else {}
        yield {
            "name": f"mcp__{server}__{tool}",
            "description": real.get("description") or "",
            "parameters": real.get("inputSchema") or {},
            "results": [body],
        }


def _listed(listing: Any, name: str) -> Row:
    if isinstance(listing, dict):
        listing = mapping(listing.get("result") or listing, "A list of tools").get("tools")
    return next((tool for tool in several(listing) if isinstance(tool, dict) and tool.get("name") == name), {})
