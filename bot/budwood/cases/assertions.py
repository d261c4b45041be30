"""Assertions that need no model. Their names and meanings are promptfoo's."""

import json
import math
from collections.abc import Callable, Iterator
from typing import Any

import jsonschema
import regex
from referencing import Registry
from referencing.exceptions import Unresolvable

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.cases.model import Assertion

RUBRIC = "llm-rubric"
_REGEX_SECONDS = 1
_MAX_PATTERN = 10_000
_MAX_REPEATS = 100_000
_ITEM = regex.compile(r'"(?P<quoted>(?:\\["\\]|""|[^"])*+)"\s*(?=,|\Z)|(?P<plain>[^\s,][^,]*)')


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def items(value: Any) -> list[str]:
    """Read the value of an `-any` or `-all` assertion: a list, or text with commas."""
    return [_text(item) for item in value] if isinstance(value, list) else _split(_text(value))


def _split(text: str) -> list[str]:
    """An item in double quotes keeps its commas and spaces. A quote inside it is doubled or escaped."""
    found = []
    for item in _ITEM.finditer(text):
        if item["plain"] is None:
            found.append(regex.sub(r'\\(["\\])|"(")', lambda escape: escape[1] or escape[2], item["quoted"]))
        elif item["plain"].startswith('"'):
            raise InputError(f"The quoted item in {code(text)} does not end at a comma.", "Write the items as a list.")
        else:
            found.append(item["plain"].strip())
    return found


def _not_json(word: str) -> None:
    raise ValueError(f"{word} is Python's, not JSON's.")


_DECODER = json.JSONDecoder(parse_constant=_not_json)


def _whole_json(reply: str) -> Iterator[Any]:
    try:
        yield _DECODER.decode(reply)
    except (ValueError, RecursionError):
        return


def _embedded_json(reply: str) -> Iterator[Any]:
    for opening in regex.finditer(r"[{\[]", reply):
        try:
            yield _DECODER.raw_decode(reply, opening.start())[0]
        except (ValueError, RecursionError):
            continue


def _fits(document: Any, schema: Any) -> bool:
    # An empty registry keeps `$ref` from fetching anything.
    return schema is None or jsonschema.Draft7Validator(schema, registry=Registry()).is_valid(document)


def _equals(reply: str, value: Any) -> bool:
    if isinstance(value, dict | list):
        # Python's own comparison takes `true` for 1.
        return any(_fits(found, {"const": value}) for found in _whole_json(reply))
    return reply == _text(value)


_CHECKS: dict[str, tuple[str, Callable[[str, Any], bool]]] = {
    "equals": ("be exactly", _equals),
    "contains": ("contain", lambda reply, value: _text(value) in reply),
    "icontains": ("contain", lambda reply, value: _text(value).lower() in reply.lower()),
    "contains-any": ("contain one of", lambda reply, value: any(item in reply for item in items(value))),
    "contains-all": ("contain all of", lambda reply, value: all(item in reply for item in items(value))),
    "icontains-any": ("contain one of", lambda reply, value: any(i.lower() in reply.lower() for i in items(value))),
    "icontains-all": ("contain all of", lambda reply, value: all(i.lower() in reply.lower() for i in items(value))),
    "starts-with": ("start with", lambda reply, value: reply.startswith(_text(value))),
    "regex": ("match", lambda reply, value: bool(regex.search(_text(value), reply, timeout=_REGEX_SECONDS))),
    "is-json": ("be JSON", lambda reply, schema: any(_fits(found, schema) for found in _whole_json(reply))),
    "contains-json": ("hold JSON", lambda reply, schema: any(_fits(found, schema) for found in _embedded_json(reply))),
}


REPLY_TYPES = tuple(_CHECKS)


def is_rubric(assertion: Assertion) -> bool:
    return assertion.type.removeprefix("not-") == RUBRIC


def rubric_of(assertion: Assertion) -> str:
    """Give a rubric as the judge reads it. One that must not pass is turned around."""
    text = assertion.value if isinstance(assertion.value, str) else json.dumps(assertion.value, ensure_ascii=False)
    return text if assertion.type == RUBRIC else f"The answer fails this: {text}"


def can_run(assertion: Assertion) -> bool:
    return assertion.type.removeprefix("not-") in _CHECKS


def holds(assertion: Assertion, reply: str) -> bool:
    """Check a reply. A check that cannot finish fails, under `not-` too."""
    plain = assertion.type.removeprefix("not-")
    try:
        return _CHECKS[plain][1](reply, assertion.value) == (plain == assertion.type)
    except (TimeoutError, RecursionError, Unresolvable):
        return False


def describe(assertion: Assertion) -> str:
    """Say what the assertion asks for, as feedback for the search."""
    plain = assertion.type.removeprefix("not-")
    should = "should" if plain == assertion.type else "should not"
    value = "" if assertion.value is None else f" {json.dumps(assertion.value, ensure_ascii=False)}"
    return f"The reply {should} {_CHECKS[plain][0]}{value}."


def check_well_formed(assertion: Assertion) -> None:
    """Refuse an assertion that would pass or fail whatever the reply."""
    plain = assertion.type.removeprefix("not-")
    if plain not in _CHECKS:
        return
    try:
        if plain.endswith("json"):
            jsonschema.Draft7Validator.check_schema({} if assertion.value is None else assertion.value)  # type: ignore[arg-type]
        elif assertion.value is None or (plain != "equals" and assertion.value in ("", [])):
            raise InputError(f"Its {code(assertion.type)} assertion has no `value`.", "Add one.")
        elif plain.endswith(("-any", "-all")) and not (items(assertion.value) and all(items(assertion.value))):
            raise InputError(f"Its {code(assertion.type)} assertion has an empty item.", "Remove it.")
        elif plain in ("contains", "icontains", "starts-with", "regex") and isinstance(assertion.value, list | dict):
            hint = "For several, use `contains-all` or `contains-any`."
            raise InputError(f"The `value` of its {code(assertion.type)} assertion must be one text.", hint)
        elif plain == "regex":
            compile_pattern(_text(assertion.value))
    except jsonschema.SchemaError as error:
        raise InputError(f"Its JSON Schema is not valid: {code(error.message)}.", "Correct the schema.") from error
    except RecursionError as error:
        raise InputError("Its JSON Schema is nested too deeply.", "Simplify it.") from error


def compile_pattern(pattern: str) -> None:
    """Refuse what is no regex, and repeats so large that compiling them would fill the memory."""
    repeats = (int(least) for least in regex.findall(r"(?<!\\)\{(\d{1,12})[,}]", pattern))
    nested = math.prod(int(least) or 1 for least in regex.findall(r"\)\{(\d{1,12})[,}]", pattern[:_MAX_PATTERN]))
    if len(pattern) > _MAX_PATTERN or nested * max(repeats, default=1) > _MAX_REPEATS:
        raise InputError(f"The regex {code(pattern, 60)} is too long, or repeats too often.", "Simplify it.")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{code(pattern)} is not a regex: {code(error)}.", "Correct the pattern.") from error
