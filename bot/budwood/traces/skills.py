"""Which calls and messages load a skill, and which text of it they bring."""

import re
from functools import lru_cache
from zlib import crc32

from budwood.traces.outcomes import leading_object
from budwood.traces.session import MOST_SKILL_LINES, SkillUse
from budwood.traces.text import clip

SKILL_TOOLS = frozenset({"skill_view", "Skill", "skill", "activate_skill", "load_skill"})
SKILL_MESSAGE = re.compile(
    r'\[(?:IMPORTANT|SYSTEM): The user has invoked the "([^"\n]{1,200})" skill|<skill>\s*<name>([^<\n]{1,200})</name>'
)

_READ_TOOLS = frozenset({"Read", "read_file", "read", "view"})
_SKILL_FILE = re.compile(r"[/\\]([\w.-]{1,100})[/\\]{1,2}SKILL\.md")
_PRINTS_SKILL_FILE = re.compile(r"\b(?:cat|sed -n|head|nl|bat|Get-Content) [^|;&>]{0,300}?" + _SKILL_FILE.pattern)
_FRONT_MATTER = re.compile(r"^---\n((?:.*\n){1,100}?)---$", re.MULTILINE)
_VERSION = re.compile(r"^version: *[\"']?(\w[\w.+-]{0,39})", re.MULTILINE)
# Tools that read files number the lines, each in its own way.
_MARGIN = "0123456789 \t|:.\N{RIGHTWARDS ARROW}\ufeff"
_READ_CHARACTERS = 200_000


def skill_called(tool: str, arguments: str) -> str:
    """Name the skill that a call would load, if any."""
    if tool in SKILL_TOOLS:
        fields = leading_object(arguments) or {}
        name = fields.get("skill") or fields.get("name") or fields.get("command") or fields.get("id")
        return short_name(name) if isinstance(name, str) else ""
    if tool.lower().endswith(("patch", "write", "edit", "write_file", "skill_manage", "replace", "create")):
        return ""
    found = (_SKILL_FILE if tool in _READ_TOOLS else _PRINTS_SKILL_FILE).search(arguments)
    return found[1] if found else ""


def short_name(name: str) -> str:
    """A category, a plugin or a folder can come before a skill's name."""
    return clip(re.split(r"[/\\:]", name.strip().rstrip("/\\"))[-1].encode(errors="replace").decode(), 200)


def note_text(use: SkillUse, loaded: str) -> None:
    """Record which text was loaded, given all that the agent was shown with it."""
    if fields := leading_object(loaded):
        loaded = next((text for key in ("content", "output") if isinstance(text := fields.get(key), str)), "")
    # A single line only says that the skill is loading.
    if "\n" in loaded:
        use.lines, use.version = fingerprint(loaded[:_READ_CHARACTERS])


@lru_cache(maxsize=32)
def fingerprint(text: str) -> tuple[tuple[int, ...], str]:
    """Give a checksum of each line of a skill's text, and the `version` in its front matter.

    Agents wrap the text, indent it, number its lines and drop its front matter. The checksums of its own lines are
    still among those of the whole, which one digest would not show.
    """
    lines = [bare for line in text.splitlines() if (bare := line.lstrip(_MARGIN).rstrip())][:MOST_SKILL_LINES]
    front = _FRONT_MATTER.search("\n".join(lines[:120]))
    version = _VERSION.search(front[1]) if front else None
    return tuple(sorted({crc32(line.encode(errors="replace")) for line in lines})), version[1] if version else ""
