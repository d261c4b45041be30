"""Vally's stimuli. A stimulus scores the mean of its graders, or of their types by `scoring.weights`."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.cases.dialects.common import NotPlainError, unknown_keys, with_trigger
from budwood.cases.dialects.vally_graders import JUDGES, checks_of
from budwood.cases.source import Row, Source, mapping, several, text
from budwood.repository.listing import folders_above, resolve

# The keys that are followed, and those that change neither a case nor its score. Any other is named as unmeasured.
_SHARED_KEYS = ("name", "description", "tags", "environment", "agent_environment", "grading_environment")
_SUITE_KEYS = (*_SHARED_KEYS, "version", "type", "defaults", "config", "stimuli", "scoring", "$schema")
_STIMULUS_KEYS = (
    *(*_SHARED_KEYS, "prompt", "turns", "graders", "rubric", "constraints", "artifacts", "supported_executors"),
    *("golden_patch", "golden_trajectory", "golden_custom_metrics", "golden_command"),
)
_ENVIRONMENT_KEYS = ("files", "commands", "commandtimeout", "skills")
_LIMITS = ("max_turns", "max_tokens", "max_duration", "max_agent_duration")
_PROJECT_FILES = (".vally.yaml", ".vally.yml")


def read(source: Source, document: Any) -> None:
    top = mapping(document, "The file")
    source.not_followed(unknown_keys(top, _SUITE_KEYS))
    source.read_rows(top["stimuli"], partial(_cases, top))


def skills_named(document: Row) -> list[str]:
    """List the skills that a file's stimuli are about."""
    return [name for row in several(document.get("stimuli")) for name in _subjects(document, _fields(row))]


def _subjects(top: Row, row: Row) -> list[str]:
    """A stimulus is about the skills that it is tagged with, or else requires, or else has installed."""
    tags = _fields(top.get("tags")) | _fields(row.get("tags"))
    graders = (each for each in map(_fields, several(row.get("graders"))) if each.get("type") == "skill-invocation")
    required = [name for each in graders for name in several(_fields(each.get("config")).get("required"))]
    installed = [path for each in (top, row) for path in several(_fields(_environment_of(each)).get("skills"))]
    return [_skill_name(name) for name in several(tags.get("skill")) or required or installed]


def _cases(top: Row, source: Source, row: Row) -> Iterator[Row]:
    skill = posixpath.basename(source.skill_folder) or source.skill_name
    is_filed_here = skill in source.folder.split("/") or not source.skill_folder
    if not is_filed_here and {skill, source.skill_name}.isdisjoint(_subjects(top, row)):
        return
    try:
        turns = several(row.get("turns")) or [row.get("prompt")]
        if len(turns) > 1:
            raise NotPlainError("it has several turns")
        if key := next((key for key in ("attachments", "simulation") if row.get(key)), None):
            raise NotPlainError(f"budwood does not follow its {code(key)}")
        files, setup = _workspace(source, [top, row], skill)
        checks = _checks(source, top, row)
        if not any(each["weight"] for each in checks):
            raise NotPlainError("it has no grader that counts")
    except NotPlainError as reason:
        source.report("warning", f"The stimulus {code(row.get('name'), 60)} is left out: {reason}.")
        return
    source.not_followed(unknown_keys(row, _STIMULUS_KEYS))
    source.not_followed(unknown_keys(mapping(row.get("constraints"), "Its `constraints`"), _LIMITS, "constraints."))
    prompt = text(turns[0], "Its `prompt`")
    fields = {"prompt": prompt, "assertions": checks, "files": files, "setup": setup, "trims": False}
    yield from with_trigger(source, fields, checks)


def _checks(source: Source, top: Row, row: Row) -> list[Row]:
    """A grader that comes to several checks shares its weight among them."""
    graders = [mapping(each, "A grader") for each in several(row.get("graders"))]
    kinds = [text(each.get("type"), "A grader's `type`").strip() for each in graders]
    weights = mapping(mapping(top.get("scoring"), "`scoring`").get("weights"), "`scoring.weights`")
    if not all(isinstance(weight, int | float) for weight in weights.values()):
        raise InputError("One of `scoring.weights` is not a number.", "Give each type of grader a number.")
    if row.get("rubric") and set(kinds).isdisjoint(JUDGES):
        source.not_followed(["rubric without a prompt grader"])
    has_hidden_files = bool(top.get("grading_environment") or row.get("grading_environment"))
    checks, counts = [], Counter(kinds)
    for kind, grader in zip(kinds, graders, strict=True):
        made = checks_of(source, kind, grader, several(row.get("rubric")), has_hidden_files)
        weight = weights.get(kind, 0) / counts[kind] if weights else 1
        checks += [each | {"weight": weight / len(made)} for each in made]
    return checks


def _workspace(source: Source, levels: list[Row], skill: str) -> tuple[dict[str, str], list[str]]:
    """The stimulus's files and commands come after the file's."""
    files: dict[str, str] = {}
    commands: list[str] = []
    for given in map(_environment_of, levels):
        environment = mapping(_named(source, given) if isinstance(given, str) else given, "An `environment`")
        if environment.get("git"):
            raise NotPlainError("it works in a git checkout")
        source.not_followed(unknown_keys(environment, _ENVIRONMENT_KEYS, "environment."))
        if any(_skill_name(path) != skill for path in several(environment.get("skills"))):
            source.not_followed(["environment.skills"])
        for item in (mapping(each, "A file") for each in several(environment.get("files"))):
            place = resolve("", text(item.get("dest"), "A file's `dest`"))
            if place is None or item.get("dest_root") == "assets":
                source.not_followed(["environment.files outside the workspace"])
            else:
                files |= source.input_files(source.folder, item.get("src"), place)
        commands += [text(command, "A command") for command in several(environment.get("commands"))]
    return files, list(dict.fromkeys(commands))


def _named(source: Source, name: str) -> Any:
    """Find an environment in the nearest `.vally.yaml`. Its paths start from the file that uses it."""
    for folder in folders_above(source.path):
        for path in (posixpath.join(folder, file) for file in _PROJECT_FILES):
            if path in source.tree.paths and name in (known := _fields(_fields(source.part(path)).get("environments"))):
                return known[name]
    raise NotPlainError(f"no `.vally.yaml` above it has the environment {code(name)}")


def _environment_of(level: Row) -> Any:
    return level.get("agent_environment") or level.get("environment")


def _skill_name(path: Any) -> str:
    return posixpath.basename(str(path).removesuffix("SKILL.md").rstrip("/"))


def _fields(value: Any) -> Row:
    return value if isinstance(value, dict) else {}
