"""JSON and YAML from a repository, with errors that give the line. A key given twice is refused, never dropped."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import yaml

from budwood.base.characters import BOM
from budwood.base.errors import InputError
from budwood.base.markdown import code

_MAX_YAML_CHARACTERS = 2_000_000
_MAX_YAML_VALUES = 500_000
_MAX_EXPANDED_CHARACTERS = 50_000_000
_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?")


def parse_json(text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text.removeprefix(BOM), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(f"Line {line} is not valid JSON: {error.msg}.", "Correct that line.") from error
    except (RecursionError, ValueError) as error:
        raise InputError("The JSON is nested too deeply or contains a huge number.", "Simplify it.") from error


def parse_json_lines(text: str) -> list[Any]:
    lines = enumerate(text.removeprefix(BOM).split("\n"), 1)
    return [parse_json(line, number) for number, line in lines if line.strip()]


def parse_yaml(text: str, first_line: int = 1) -> Any:
    """Read YAML as JSON values. `no`, `1.10`, `007`, `12:30` and dates stay the text that was written."""
    if len(text) > _MAX_YAML_CHARACTERS:
        raise InputError(f"The YAML is over {_MAX_YAML_CHARACTERS:,} characters long.", "Split it.")
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check_nodes(root, first_line)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        cause = "Replace the no-break spaces." if "\xa0" in text else "A value that contains `: ` needs quotes."
        cause = "Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else cause
        raise InputError(
            f"Line {line} is not valid YAML: {code(error.problem)}.", f"Correct that line. {cause}", line
        ) from error
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise InputError(f"The YAML cannot be read: {code(error)}.", "Correct it.") from error


def line_in_yaml(text: str, place: Sequence[str | int]) -> int | None:
    """Give the line of a value in YAML that parses, or else of the nearest thing around it."""
    node, line = yaml.compose(text, _Loader), None
    for step in place:
        members: dict[str | int, tuple[yaml.Node, yaml.Node]] = {}
        if isinstance(node, yaml.MappingNode):
            members = {str(key.value): (key, value) for key, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            members = {index: (item, item) for index, item in enumerate(node.value)}
        if step not in members:
            break
        start, node = members[step]
        line = start.start_mark.line + 1
    return line


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"One object has the key {code(key)} twice.", "Keep one.")
    return members


def _as_written(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> Any:
    """Give a boolean or a number only where nothing of the spelling is lost."""
    text = str(loader.construct_scalar(node))
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if match := _NUMBER.fullmatch(text):
        number = float(text) if match[1] else int(text)
        return number if str(number) == text else text
    return text


def _whole_characters(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> str:
    """Join the two `\\u` escapes in which JSON writes an emoji, and refuse one that stands alone."""
    return str(loader.construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16")


class _Loader(yaml.SafeLoader):
    pass


_Loader.add_constructor("tag:yaml.org,2002:str", _whole_characters)
for _tag in ("bool", "int", "float", "timestamp", "binary", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _as_written)


def _check_nodes(root: yaml.Node, first_line: int) -> None:
    """Look before anything is built, since aliases can make a few lines stand for billions of values."""
    waiting, values, characters = [root], 0, 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.ScalarNode):
            characters += len(node.value)
        else:
            values += len(node.value)
            waiting += _members(node, first_line) if isinstance(node, yaml.MappingNode) else node.value
        if values > _MAX_YAML_VALUES or characters > _MAX_EXPANDED_CHARACTERS:
            raise InputError("The YAML expands to too many values.", "Use fewer aliases.")


def _members(node: yaml.MappingNode, first_line: int) -> list[yaml.Node]:
    seen = set()
    for key, _ in node.value:
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            if key.value in seen:
                line = first_line + key.start_mark.line
                raise InputError(f"Line {line} gives {code(key.value)} a second time.", "Keep one.", line)
            seen.add(key.value)
    return [part for pair in node.value for part in pair]
