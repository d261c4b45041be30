"""promptfoo's configurations. A test passes if all its assertions do, or if its score reaches its `threshold`."""

import itertools
import posixpath
from collections.abc import Iterator
from functools import partial
from typing import Any

from budwood.base.markdown import code, count
from budwood.cases import actions, scripts, skill_use
from budwood.cases.assertions import REPLY_TYPES, RUBRIC
from budwood.cases.dialects.common import (
    NotPlainError,
    check,
    matching_files,
    pattern_check,
    unknown_keys,
    unmeasured,
    with_trigger,
)
from budwood.cases.dialects.promptfoo_prompts import prompts_among, prompts_of
from budwood.cases.dialects.promptfoo_scripts import script_check
from budwood.cases.dialects.promptfoo_skills import skills_of
from budwood.cases.dialects.templates import FILE, combinations, filled, is_skill, user_message
from budwood.cases.source import MAX_CASES, Row, Source, mapping, several, text
from budwood.repository.documents import parse_yaml
from budwood.repository.listing import resolve

_SAME_MEANING = (
    *REPLY_TYPES,
    RUBRIC,
    skill_use.TYPE,
    *(kind for kind in actions.TYPES if kind.startswith("trajectory:")),
)
_NO_MODEL = ("echo", FILE, "exec:", "python:", "golang:", "ruby:")
# The keys that are followed, and those that change neither a case nor its score. Any other is named as unmeasured.
_SUITE_KEYS = (
    *("description", "tags", "metadata", "prompts", "providers", "targets", "tests", "scenarios", "defaulttest"),
    *("outputpath", "sharing", "writelatestresults", "evaluateoptions", "commandlineoptions", "tracing", "env"),
    *("derivedmetrics", "assertiontemplates", "$schema"),
)
_TEST_KEYS = (
    *("description", "metadata", "vars", "assert", "threshold", "options", "prompts", "provider", "providers"),
    "assertscoringfunction",
)
_OPTION_KEYS = (
    *("prefix", "suffix", "disablevarexpansion", "disabledefaultasserts", "disableconversationvar", "runserially"),
    *("provider", "repeat", "transform", "postprocess", "transformvars"),
)
_ASSERTION_KEYS = ("type", "value", "weight", "metric", "provider")


def read(source: Source, document: Any) -> None:
    top = mapping(document, "The file")
    source.not_followed(unknown_keys(top, _SUITE_KEYS))
    given = several(top.get("providers") or top.get("targets"))
    providers = [_provider(provider) for provider in given]
    default = mapping(next(_rows(source, top.get("defaulttest")), None), "`defaultTest`")
    if any(isinstance(provider, dict) and provider.get("transform") for provider in given):
        # The assertions are written for what the transform gives, and not for the reply.
        default["options"] = mapping(default.get("options"), "`options`") | {"transform": True}
    tests = [*_rows(source, top.get("tests")), *_scenario_tests(source, top.get("scenarios"))]
    tests = _own_tests(source, tests)
    real = [test for test in tests if not _is_canned(test, providers)]
    if canned := len(tests) - len(real):
        source.report("warning", f"Left out: {count(canned, 'test')} with a canned answer, which no skill can change.")
    is_scripted = any(name.startswith(_NO_MODEL) for name in providers)
    source.read_rows(real, partial(_cases, prompts_of(source, top.get("prompts")) or [None], default, is_scripted))


def skills_named(source: Source, document: Row) -> list[str]:
    tests = _rows(source, [document.get("defaultTest"), *several(document.get("tests"))])
    return [name for test in tests for name in skills_of(test)]


def _own_tests(source: Source, tests: list[Any]) -> list[Any]:
    """Where a suite lies apart from the skill and is about several, take only the tests that name this one."""
    ours = {posixpath.basename(source.skill_folder), source.skill_name}
    named = {name for test in tests for name in skills_of(test)}
    if ours.intersection(source.folder.split("/")) or ours.isdisjoint(named) or named <= ours:
        return tests
    if unnamed := sum(not skills_of(test) for test in tests):
        source.report("warning", f"Left out: {count(unnamed, 'test')} with no `skill-used` to say whose it is.")
    return [test for test in tests if ours.intersection(skills_of(test))]


def _scenario_tests(source: Source, scenarios: Any) -> Iterator[Row]:
    """Each of a scenario's tests runs with each item of its `config`."""
    for scenario in (mapping(each, "A scenario") for each in _rows(source, scenarios)):
        configs, tests = (
            [mapping(row, "A scenario's test") for row in _rows(source, scenario.get(key))] or [{}]
            for key in ("config", "tests")
        )
        for config, test in itertools.islice(itertools.product(configs, tests), MAX_CASES + 1):
            joined = {key: several(config.get(key)) + several(test.get(key)) for key in ("vars", "assert")}
            options = mapping(config.get("options"), "`options`") | mapping(test.get("options"), "`options`")
            yield config | test | joined | {"options": options}


def _rows(source: Source, given: Any) -> Iterator[Any]:
    for item in several(given):
        if not isinstance(item, str):
            yield item
            continue
        paths = matching_files(source, item.removeprefix(FILE))
        if not paths or not all(path.lower().endswith((".yaml", ".yml", ".json", ".jsonl")) for path in paths):
            source.parts.update(paths)
            source.report("warning", f"{code(item)} is not read: it is no YAML or JSON file in the repository.")
            continue
        for path in paths:
            yield from several(source.part(path))


def _provider(given: Any) -> str:
    return str(given.get("id", "") if isinstance(given, dict) else given)


def _is_canned(test: Any, providers: list[str]) -> bool:
    """A script of the test's own stands in for the model, where the suite's script runs the agent."""
    if not isinstance(test, dict):
        return False
    if "providerOutput" in test:
        return True
    own = [_provider(test["provider"])] if test.get("provider") else providers
    return bool(own) and all(name == "echo" or (name not in providers and name.startswith(_NO_MODEL)) for name in own)


def _cases(prompts: list[Any], default: Row, is_scripted: bool, source: Source, row: Row) -> Iterator[Row]:
    variables = {**_variables(source, default), **_variables(source, row)}
    skills = [
        value
        for value in (*variables.values(), *(p.get("raw") if isinstance(p, dict) else p for p in prompts))
        if is_skill(value)
    ]
    if skills and not any(_is_ours(source, str(link)) for link in skills):
        return
    options = mapping(default.get("options"), "`options`") | mapping(row.get("options"), "`options`")
    given = ([] if options.get("disabledefaultasserts") else several(default.get("assert"))) + several(
        row.get("assert")
    )
    threshold = row.get("threshold", default.get("threshold"))
    name = {"id": str(row["description"])} if row.get("description") else {}
    source.not_followed(unknown_keys(default | row, _TEST_KEYS))
    source.not_followed(unknown_keys(options, _OPTION_KEYS, "options."))
    # With a function of its own to score it, a test may pass though its assertions fail.
    rewrite = "transform" if options.get("transform") or options.get("postprocess") else ""
    rewrite = "assertScoringFunction" if (default | row).get("assertscoringfunction") else rewrite
    try:
        if options.get("transformvars"):
            raise NotPlainError("its variables are made by code")
        for values in [variables] if options.get("disablevarexpansion") else combinations(source, variables):
            test = default | row | {"vars": values}
            items = (mapping(item, "An assertion") for item in _flattened(given, threshold))
            checks = [_check(source, item, test, rewrite, is_scripted) for item in items]
            if not any(made.get("weight", 1) for made in checks):
                raise NotPlainError("it has no assertion that can fail")
            chosen = prompts_among(prompts, row.get("prompts", default.get("prompts")))
            for prompt in dict.fromkeys(user_message(source, prompt, values) for prompt in chosen):
                fields = name | {
                    "prompt": f"{options.get('prefix') or ''}{prompt}{options.get('suffix') or ''}",
                    "assertions": checks,
                    "pass_mark": 1 if threshold is None else threshold,
                    "trims": False,
                }
                yield from with_trigger(source, fields, checks)
    except NotPlainError as reason:
        source.report("warning", f"The test {code(name.get('id', 'with no description'), 60)} is left out: {reason}.")


def _flattened(assertions: list[Any], threshold: Any) -> Iterator[Any]:
    """Where everything has to pass, an `assert-set` is only a heading."""
    for item in assertions:
        is_set = isinstance(item, dict) and item.get("type") == "assert-set"
        if is_set and threshold is None and item.keys() <= {"type", "assert", "metric"}:
            yield from several(item.get("assert"))
        else:
            yield item


def _variables(source: Source, test: Row) -> Row:
    parts = (part for part in _rows(source, test.get("vars")) if isinstance(part, dict))
    return {str(name): value for part in parts for name, value in part.items()}


def _is_ours(source: Source, link: str) -> bool:
    """The link may start with a folder from the environment, and then only the skill's own folder can be compared."""
    path = resolve(source.folder, link.removeprefix(FILE))
    if path in source.tree.paths:
        return path == source.skill_path
    folder = posixpath.basename(posixpath.dirname(link))
    return "{{" in folder or folder.casefold() == posixpath.basename(source.skill_folder).casefold()


def _check(source: Source, given: Row, test: Row, rewrite: str, is_scripted: bool) -> Row:
    kind = "$ref" if "$ref" in given else text(given.get("type"), "An assertion's `type`").strip().lower()
    weight = {} if given.get("weight") is None else {"weight": given["weight"]}
    plain = kind.removeprefix("not-")
    if rewrite or given.get("transform"):
        return unmeasured("promptfoo", rewrite or "transform", given) | weight
    if plain in scripts.TYPES:
        return script_check(source, kind, given, test, is_scripted) | weight
    if plain not in _SAME_MEANING:
        return unmeasured("promptfoo", kind, given.get("value")) | weight
    source.not_followed(unknown_keys(given, _ASSERTION_KEYS, f"{plain}."))
    try:
        value = _value(source, given.get("value"), test["vars"])
    except NotPlainError:
        return unmeasured("promptfoo", kind, given.get("value")) | weight
    if plain.endswith("-json") and isinstance(value, str):
        value = parse_yaml(value)
    if plain == "contains-json":
        # promptfoo looks for objects alone, so "[1]" in prose is no JSON to it.
        value = {"type": "object"} | (value or {}) if isinstance(value, dict | None) else value
    return (
        pattern_check("promptfoo", value, negated=plain != kind) if plain == "regex" else check(kind, value)
    ) | weight


def _value(source: Source, value: Any, variables: Row) -> Any:
    if isinstance(value, str) and value.startswith(FILE) and value.lower().endswith((".json", ".yaml", ".yml")):
        for path in matching_files(source, value.removeprefix(FILE)):
            return source.part(path)
    value = filled(source, value, variables)
    if "\0" in str(value):
        raise NotPlainError("it quotes the skill")
    return value
