"""The JSON Schema of `.github/budwood.yml`. `make schema` publishes it, with the descriptions in the manual."""

import json
import re
import sys
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from budwood.config.settings import Settings


def settings_schema(manual: str) -> str:
    """`manual` is the page of settings, whose table is the one place that describes them."""
    schema = Settings.model_json_schema()
    definitions = schema.pop("$defs")
    heading = {"$schema": GenerateJsonSchema.schema_dialect, "title": "budwood's settings"}
    return json.dumps(heading | _setting(schema, "", definitions, _descriptions(manual)), indent=2) + "\n"


def _setting(given: dict[str, Any], name: str, definitions: dict[str, Any], meanings: dict[str, str]) -> dict[str, Any]:
    """Write a setting out in full. Any can be left empty, which means its default."""
    given = next((each for each in given.get("anyOf", ()) if each != {"type": "null"}), {}) | given
    if "$ref" in given:
        given = definitions[given["$ref"].rpartition("/")[2]]
    schema = {key: value for key, value in given.items() if key not in ("anyOf", "title", "description")}
    schema["type"] = [schema["type"], "null"]
    if "enum" in schema:
        schema["enum"] = [*schema["enum"], None]
    if "properties" in schema:
        schema["properties"] = {
            key: _setting(value, f"{name}.{key}".lstrip("."), definitions, meanings)
            for key, value in schema["properties"].items()
        }
    elif name not in meanings:
        raise LookupError(f"`{name}` has no row in docs/reference/settings.md.")
    return ({"description": meanings[name]} if name in meanings else {}) | schema


def _descriptions(manual: str) -> dict[str, str]:
    rows = re.findall(r"^\| (`[a-z].*?) \| .*? \| (.*) \|$", manual, re.MULTILINE)
    return {
        name: re.sub(r"\[(.*?)\]\(.*?\)", r"\1", meaning)
        for names, meaning in rows
        for name in re.findall("`(.*?)`", names)
    }


if __name__ == "__main__":
    page, published = map(Path, sys.argv[1:])
    published.write_text(settings_schema(page.read_text()))
