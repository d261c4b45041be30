"""Text and times out of the loosely typed values that traces contain."""

import re
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json

from budwood.traces.session import LAST_TIME

_TOKEN = re.compile(r"[!#-&(-+\--~]*")


def text_of(content: Any) -> str:
    """Join a message's text parts. Images and reasoning are left out; any other value is spelled as JSON."""
    if isinstance(content, str):
        return content
    if content is None:
        return ""
    if not isinstance(content, list):
        return to_json(content).decode()
    texts = []
    for part in content:
        if not (isinstance(part, dict) and "type" in part):
            return to_json(content).decode()
        if str(part["type"]).endswith("text") and isinstance(text := part.get("text", part.get("content")), str):
            texts.append(text)
    return "\n".join(texts)


def clip(text: str, characters: int) -> str:
    """Keep the two ends of a long text. No token is cut, since redaction would not know half of a secret."""
    if len(text) <= characters:
        return text
    half = characters // 2 - 4
    head = _TOKEN.sub("", text[:half][::-1], count=1)[::-1]
    return f"{head} [...] {_TOKEN.sub('', text[-half:], count=1)}"


def time_of(value: Any) -> float | None:
    """Read an ISO time (UTC unless it says otherwise) or an epoch time in any unit from seconds to nanoseconds."""
    try:
        if isinstance(value, str) and ("-" in value or not value.replace(".", "", 1).isdigit()):
            moment = datetime.fromisoformat(value)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        else:
            seconds = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    if 0 < seconds <= LAST_TIME:
        return seconds
    for per_second in (1e3, 1e6, 1e9):
        if 0 < seconds / per_second <= LAST_TIME:
            return seconds / per_second
    return None
