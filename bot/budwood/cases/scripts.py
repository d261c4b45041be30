"""promptfoo's `python` and `javascript` assertions: what they hold, and what their results mean. Nothing runs here."""

import json
import re
import sys
from typing import Any

from pydantic import ConfigDict, JsonValue, ValidationError

from budwood.base.values import Value
from budwood.cases.model import Assertion, Grade

TYPES = ("python", "javascript")
_SHOWN_CHARACTERS = 600
_NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


class Script(Value):
    """The value of such an assertion, with all that it needs to run."""

    model_config = ConfigDict(extra="forbid")

    code: str = ""
    """An expression, or the body of a function."""
    file: str = ""
    """Or else the one of `files` that has the function."""
    function: str = ""
    files: dict[str, str] = {}
    threshold: float | None = None
    config: JsonValue = None
    test: dict[str, JsonValue] = {}
    """The test's `vars`, `description` and `metadata`."""
    absent_vars: tuple[str, ...] = ()
    """Those that promptfoo would have a value for, and budwood has not."""


def is_script(assertion: Assertion) -> bool:
    return language_of(assertion) in TYPES


def language_of(assertion: Assertion) -> str:
    return assertion.type.removeprefix("not-")


def script_of(assertion: Assertion) -> Script:
    return Script.model_validate(assertion.value if isinstance(assertion.value, dict) else {"code": assertion.value})


def can_run(assertion: Assertion) -> bool:
    if not is_script(assertion):
        return False
    try:
        script = script_of(assertion)
    except ValidationError:
        return False
    if any(path.startswith("/") or ".." in path.split("/") for path in script.files):
        return False
    return script.file in script.files or (bool(script.code.strip()) and not script.code.startswith("file://"))


def describe(assertion: Assertion) -> str:
    script, language = script_of(assertion), language_of(assertion)
    source = " ".join(script.code.split())[:_SHOWN_CHARACTERS] or ":".join(filter(None, (script.file, script.function)))
    return f"The reply {'should' if language == assertion.type else 'should not'} pass this {language} check: {source}"


def grade_of(assertion: Assertion, result: Any) -> Grade:
    """Read what the code returned. promptfoo takes more forms from Python, and only there checks an object's score."""
    threshold, is_python = script_of(assertion).threshold, language_of(assertion) == "python"
    is_negated = language_of(assertion) != assertion.type
    if is_python and isinstance(result, str):
        result = _from_text(result)
    if isinstance(result, bool):
        return Grade(result != is_negated)
    if _is_number(result):
        passed = result > 0 if threshold is None else result >= threshold
        return Grade(passed != is_negated, f"It scored {result:g}.", result)
    if isinstance(result, dict):
        verdict = result.get("pass", result.get("pass_") if is_python else None)
        score = result.get("score", float(verdict is True))
        if isinstance(verdict, bool) and _is_number(score):
            passed = verdict and not (is_python and threshold is not None and score < threshold)
            return Grade(passed != is_negated, "" if is_negated else str(result.get("reason") or ""), score)
    return Grade(False, "It returned no boolean, number or object with `pass`.", has_crashed=True)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= sys.float_info.max


def _from_text(text: str) -> Any:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if number := _NUMBER.match(text):
        return float(number[0])
    try:
        return json.loads(text) if text.startswith("{") else None
    except (ValueError, RecursionError):
        return None
