"""Whether the web addresses in a text have any ground in what is known of a world."""

import re
from collections.abc import Iterable, Sequence

from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.cases.replay import texts_in
from budwood.gates.finding import Finding, finding_of
from budwood.gates.shell import BLANK, without_placeholders

_ADDRESS = re.compile(r"https?://([^\s)\]>\"'`,;|\\?#]+)")
_VARIABLE = re.compile(r"\$\{?\w+\}?")
_MOST_BLANKS = 3


def unknown_addresses(text: str, known: Iterable[str]) -> list[str]:
    """List the addresses that no known text contains. A placeholder or a variable stands for any part of one."""
    sources = "\n".join(known).casefold()
    found = (place.rstrip(".:!*/") for place in _ADDRESS.findall(_VARIABLE.sub(BLANK, without_placeholders(text))))
    return [place.replace(BLANK, "…") for place in dict.fromkeys(found) if not _is_in(place.casefold(), sources)]


def hosts_in(texts: Iterable[str]) -> set[str]:
    return {place.partition("/")[0].rstrip(".:!*").casefold() for text in texts for place in _ADDRESS.findall(text)}


def check_addresses(before: Version, after: Version, cases: Sequence[Case]) -> list[Finding]:
    """An agent may recover from a wrong address by guessing, so no score would show that the edit has one.

    The addresses are not named, since a right one may be close to them and the report may be public.
    """
    replays = [case.replay for case in cases if case.replay]
    if not replays:
        return []
    known = [*before.whole.files.values()]
    known += [text for replay in replays for text in (*texts_in(replay.recording), *replay.files.values())]
    unknown = unknown_addresses("\n".join(after.files.values()), known)
    problems = ["It adds a web address that no session shows."] if unknown else []
    return [finding_of("addresses", problems, "Any web address that it adds is one that a session shows.")]


def _is_in(place: str, sources: str) -> bool:
    parts = re.split(f"{BLANK}+", place)
    if len(parts) > _MOST_BLANKS + 1:
        return all(part in sources for part in parts)
    pattern = r"[^\s\"']{0,100}".join(map(re.escape, parts))
    return bool(re.search(rf"(?<![\w.-]){pattern}(?![\w-]|\.\w)", sources))
