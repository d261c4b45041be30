"""The parts of a `SKILL.md`, and where it departs from the Agent Skills specification."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from budwood.base.characters import BOM
from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.repository.documents import parse_yaml

MAX_SKILL_BYTES = 1_000_000
_FRONT_MATTER = re.compile(r"\A\ufeff?(?P<gap>\s*)---[ \t]*\r?\n(?P<yaml>.*?)^---[ \t]*(?:\r?\n|\Z)", re.S | re.M)
_FIELD = re.compile(r"^(?P<key>[\w-]+):(?P<value>.*(?:\n(?![\w#-]).*|\n- .*)*)", re.M)
_COMMENTED = re.compile(r"^description: +[^\s\"'|>].* #\S", re.M)
_TOOL = re.compile(r"[^\s,()]+(?:\([^()]*\))?")
_NAME = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_SPECIFIED = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_OFFERED_CHARACTERS = 1536
"""Where Claude Code cuts the entry of a skill in its list."""
_MOST_CHARACTERS = {"name": 64, "description": 1024, "compatibility": 500}


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    fields: dict[str, Any]
    body: str
    unquoted: tuple[str, ...] = ()
    """The fields that are not valid YAML, and were read as plain text, as clients read them."""
    is_cut: bool = False
    """Whether a `#` ends the description early."""

    @property
    def offer(self) -> str:
        """What an agent reads when it chooses among skills. One that only a person may invoke is not offered."""
        if str(self.fields.get("disable-model-invocation")).strip().lower() in ("true", "yes", "on", "1"):
            return ""
        parts = (self.description, " ".join(_texts(self.fields.get("when_to_use"))))
        return " ".join(" - ".join(filter(None, parts)).split())[:_OFFERED_CHARACTERS]

    @property
    def allowed_tools(self) -> tuple[str, ...]:
        return tuple(tool for item in _texts(self.fields.get("allowed-tools")) for tool in _TOOL.findall(item))

    @property
    def related(self) -> tuple[str, ...]:
        hermes = self.fields.get("metadata")
        hermes = hermes.get("hermes") if isinstance(hermes, dict) else None
        given = [place.get("related_skills") for place in (self.fields, hermes) if isinstance(place, dict)]
        return tuple(name for value in given for item in _texts(value) for name in re.findall(r"[\w.-]+", item))


def is_skill_file(path: str) -> bool:
    return path.rpartition("/")[2].lower() == "skill.md"


def parse_skill(text: str) -> Skill:
    """Read the front matter. A name or description that is absent comes back empty."""
    match = _FRONT_MATTER.match(text)
    if match is None and "\r" in text and "\n" not in text:
        raise InputError("Its lines end in CR alone.", "Save it with LF or CRLF line ends.")
    if match is None:
        raise InputError(
            "There is no front matter.", "Start the file with `name:` and `description:` between two `---` lines."
        )
    unquoted: list[str] = []
    try:
        fields = parse_yaml(match["yaml"], first_line=2 + match["gap"].count("\n"))
    except InputError as error:
        try:
            fields = parse_yaml(_FIELD.sub(lambda field: _quoted(field, unquoted), match["yaml"].replace("\r\n", "\n")))
        except InputError:
            raise error from None
    if not isinstance(fields, dict):
        raise InputError("The front matter is not a list of fields.", "Write `name:` and `description:` in it.")
    fields = {str(key).lower(): value for key, value in fields.items()}
    name, description = (" ".join(_texts(fields.get(key))).strip() for key in ("name", "description"))
    is_cut = "description" not in unquoted and bool(_COMMENTED.search(match["yaml"]))
    return Skill(name, description, fields, text[match.end() :], tuple(unquoted), is_cut)


def body_start(text: str) -> int:
    """Give the offset of the first character that a patch may change."""
    match = _FRONT_MATTER.match(text)
    return match.end() if match else len(text) - len(text.removeprefix(BOM))


def departures(skill: Skill, folder_name: str) -> list[str]:
    """Say what breaks the specification without stopping a client from loading the skill."""
    empty = [] if skill.body.strip() else ["There are no instructions after the front matter."]
    return [*_field_departures(skill, folder_name), *empty]


def _field_departures(skill: Skill, folder_name: str) -> Iterator[str]:
    if skill.unquoted:
        yield f"The value of {listed(skill.unquoted)} is not valid YAML, and was read as plain text. Put it in quotes."
    if skill.is_cut:
        yield "A `#` in the description starts a comment, so agents never see the rest. Put the value in quotes."
    if not skill.name:
        yield "The front matter has no `name`. Add one."
    elif not _NAME.fullmatch(skill.name) or skill.name != skill.name.lower():
        yield f"The name {code(skill.name)} should be lower-case letters and digits, joined by single hyphens."
    elif folder_name and skill.name != folder_name:
        yield f"The name {code(skill.name)} should be that of its folder, {code(folder_name)}."
    for key, most in _MOST_CHARACTERS.items():
        if (length := len(str(skill.fields.get(key, "")).strip())) > most:
            yield f"The `{key}` has {length:,} characters; the specification allows {most:,}."
    if extra := [key for key in skill.fields if key not in _SPECIFIED]:
        yield f"The specification has no field {listed(extra)}. budwood keeps it as it is."
    metadata = skill.fields.get("metadata") or {}
    if not isinstance(metadata, dict) or any(isinstance(value, dict | list) for value in metadata.values()):
        yield "`metadata` should map names to plain text. budwood keeps it as it is."


def _quoted(field: re.Match[str], unquoted: list[str]) -> str:
    """Rewrite a field as a block of text, if it is plain text that YAML refuses."""
    if not field["value"].partition("\n")[0].strip() or field["value"].lstrip()[0] in "|>&":
        return field[0]
    try:
        parse_yaml(field[0])
    except InputError:
        if field["key"].lower() in ("name", "description") and field["value"].lstrip()[0] in "[{":
            return field[0]
        unquoted.append(field["key"])
        return f"{field['key']}: |-\n  {' '.join(field['value'].split())}"
    return field[0]


def _texts(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [str(item) for item in items if isinstance(item, str | int | float)]
