"""promptfoo's `python` and `javascript` assertions, with the context that their code is given."""

import re

from budwood.cases.dialects.common import NotPlainError, check, unknown_keys, unmeasured
from budwood.cases.dialects.templates import FILE, filled, is_skill
from budwood.cases.script_files import script_in_file
from budwood.cases.source import Row, Source

_KEYS = ("type", "value", "weight", "metric", "threshold", "config")
_PARSES_JSON = re.compile(r"JSON\.parse|json\.loads|typeof\s+output|isinstance\(\s*output")


def script_check(source: Source, kind: str, given: Row, test: Row, is_scripted: bool) -> Row:
    """`is_scripted` says that the suite's provider is a script, whose output may be more than the model's reply."""
    language, value = kind.removeprefix("not-"), given.get("value")
    script: Row | None = None
    if isinstance(value, str) and value.startswith(FILE):
        script = script_in_file(source, source.folder, language, value)
    elif isinstance(value, str) and not value.startswith("package:"):
        script = _inline(source, value, test["vars"])
    texts = [script.get("code", ""), *script.get("files", {}).values()] if script else []
    if script is None or (is_scripted and any(map(_PARSES_JSON.search, texts))):
        return unmeasured("promptfoo", kind, value)
    source.not_followed(unknown_keys(given, _KEYS, f"{language}."))
    variables, absent = _variables(source, test["vars"])
    about = {key: test[key] for key in ("description", "metadata") if key in test}
    options = {key: given[key] for key in ("threshold", "config") if given.get(key) is not None}
    return check(kind, script | options | {"test": about | {"vars": variables}, "absent_vars": absent})


def _inline(source: Source, template: str, variables: Row) -> Row | None:
    try:
        text = filled(source, template, variables)
    except NotPlainError:
        return None
    return None if "\0" in text else {"code": text}


def _variables(source: Source, given: Row) -> tuple[Row, list[str]]:
    """Give the variables with their files read, and the names of those that only promptfoo can fill in."""
    variables, absent = {}, []
    for name, value in given.items():
        try:
            if is_skill(value) or (str(value).startswith(FILE) and value.endswith((".json", ".yaml", ".yml"))):
                raise NotPlainError("promptfoo gives it in another form")
            variables[name] = filled(source, f"{{{{{name}}}}}", given) if isinstance(value, str) else value
        except NotPlainError:
            absent.append(name)
    return variables, absent
