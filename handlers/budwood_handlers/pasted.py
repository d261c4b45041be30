"""Redacting the traces that people paste on GitHub, before the text around them is queued and so stored."""

import json
import re

from markdown_it import MarkdownIt

from budwood.base.errors import InputError
from budwood.traces.reading import read_bytes
from budwood.traces.redaction import redact_session, redact_text
from budwood.traces.session import to_line

_JSON_LINE = re.compile(r'\s*[\[\]{}"\ufeff]')


def redact_payload(payload: str) -> str:
    """Redact the traces in each `body` of a delivery, and in the text that an edit has replaced."""
    document = json.loads(payload)
    parts = [part for part in document.values() if isinstance(part, dict)]
    edits = [part["body"] for part in parts if isinstance(part.get("body"), dict)]
    changed = False
    for part, key in [(part, "body") for part in parts] + [(edit, "from") for edit in edits]:
        if isinstance(text := part.get(key), str):
            part[key] = redact_pasted(text)
            changed |= part[key] != text
    return json.dumps(document) if changed else payload


def redact_pasted(markdown: str) -> str:
    """Put each trace's redacted normal form in its place. `read_pasted` finds the same sessions in the result."""
    if "{" not in markdown:
        return markdown
    lines = re.split(r"\r\n?|\n", markdown)
    blocks = [token for token in MarkdownIt().parse(markdown) if token.type in ("fence", "code_block")]
    if not blocks and (whole := _redacted(markdown)):
        prose = "\n".join(line for line in lines if not _JSON_LINE.match(line))
        return f"{redact_text(prose)}\n\n{whole}"
    changed = False
    for block in reversed(blocks):
        if block.map and (redacted := _redacted(block.content)):
            lines[slice(*block.map)], changed = [redacted], True
    return "\n".join(lines) if changed else markdown


def _redacted(text: str) -> str:
    """Give a code block of the text's sessions, with a stand-in for each bad record, or nothing if it is no trace."""
    reading = read_bytes(text.encode(errors="replace"))
    try:
        lines = [to_line(redact_session(session)).decode() for session in reading]
    except InputError:
        return ""
    return "".join(["```json\n", *lines, "null\n" * reading.skipped_records, "```"]) if lines else ""
