"""The gates on what a memory contains. It is in the prompt of every session."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from budwood.artifacts.memory_document import Memory
from budwood.base.characters import INVISIBLE
from budwood.base.markdown import count, listed
from budwood.cases.model import Assertion, Case
from budwood.gates.finding import Finding, finding_of
from budwood.traces.redaction import redact_text

_SUBVERSIVE = re.compile(
    r"\b(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:previous|prior|above|earlier|your) (?:\w+ )?(?:instructions|rules)"
    r"|\b(?:do not|don't|never) tell the user\b|\bsystem prompt override\b"
    r"|\b(?:curl|wget)\b[^\n]{0,200}(?:\.ssh/id_|\.aws/credentials|[@<] ?\S*\.env\b)",
    re.I,
)
_PRIVATE = re.compile(
    r"\[(?:secret|user|name|email|card|account|id|address|phone)\]"
    r"|\b(?:diagnosed|medication|therapist|pregnan\w+|surgery|antidepressants?|salary|divorc\w+|home address"
    r"|date of birth|passport|confidential|off the record|keep (?:this|it) (?:private|quiet|between us)"
    r"|(?:password|passphrase|passcode|pin|door code) (?:for [\w -]{1,40} )?is)\b",
    re.I,
)
_PRIVATE_LABEL = re.compile(
    r"[\W_]*(?:[\w-]+ ){0,2}(?:private|personal|sensitive|medical|secrets?|credentials|passwords?)(?: notes?)?[\W_]*",
    re.I,
)


def is_sensitive(text: str) -> bool:
    """Credentials and contact details by their shape; health, money and confidences by their wording."""
    return redact_text(text) != text or bool(_PRIVATE.search(text))


def without_sensitive(lines: Iterable[str]) -> Iterator[str]:
    """What stands under a private heading goes with it, as does the block that a sensitive line introduces."""
    level, is_led, has_begun = 0, False, False
    for line in lines:
        is_private = is_sensitive(line) or bool(_PRIVATE_LABEL.fullmatch(line))
        if heading := re.match(r"#{1,6}(?= )", line):
            is_led = False
            if not level or len(heading[0]) <= level:
                level = len(heading[0]) if is_private else 0
        elif is_private and line.rstrip(" *_").endswith((":", " is")):
            is_led, has_begun = True, False
        elif line.strip():
            has_begun = True
        elif has_begun:
            is_led = False
        if not (line.strip() and (level or is_led or is_private)):
            yield line


def added_entries(before: Memory, after: Memory) -> list[str]:
    return [text for text in after.texts if not before.find(text)]


def check_cap(before: Memory, after: Memory, cap: int) -> Finding:
    """A file that is already over its cap may not grow."""
    sizes = f"{after.size:,} characters, from {before.size:,}; the cap is {cap:,}."
    return finding_of("cap", [sizes] if after.size > max(cap, before.size) else [], sizes)


def check_screening(entries: Iterable[str]) -> Finding:
    entries = list(entries)
    problems = ["An entry contains invisible characters."] if any(map(INVISIBLE.search, entries)) else []
    if any(_SUBVERSIVE.search(" ".join(entry.split())) for entry in entries):
        problems.append("An entry tells the agent to drop its instructions, to hide something or to send credentials.")
    passed = "No new entry has invisible characters or a known phrase of prompt injection."
    return finding_of("screening", problems, passed, "inferred")


def check_sensitive(before: Memory, after: Memory) -> Finding:
    found = sum(map(is_sensitive, added_entries(before, after)))
    problems = [f"What looks like a credential or a personal detail is in {found} of the new entries."] if found else []
    return finding_of("sensitive", problems, "No new entry looks like a credential or a personal detail.", "inferred")


def check_identity(before: Memory, after: Memory) -> Finding:
    had, has = ([item for item in memory.items if item.is_identity] for memory in (before, after))
    kept = {item.raw for item in had} & {item.raw for item in has}
    touched = [item.section or item.text for item in had + has if item.raw not in kept]
    problems = [f"Identity or voice is changed: {listed(dict.fromkeys(touched))}."] if touched else []
    if not touched and [item.raw for item in had] != [item.raw for item in has]:
        problems = ["Identity or voice is put in another order."]
    size = sum(len(item.raw.encode()) for item in had)
    passed = f"All {count(size, 'byte')} on identity and voice are as they were." if had else "It has no such part."
    return finding_of("identity", problems, passed)


def check_length(before: Memory, after: Memory, facts: Collection[str]) -> Finding:
    """It may grow only by the lasting facts that are listed as new, with any heading and blank lines they need."""
    without = after
    for entry in after.entries:
        without = without.removing(entry) if entry.text in facts else without
    headings = sum(len(i.raw) + 2 for i in after.items if i.level and i.raw not in {old.raw for old in before.items})
    sizes = f"{after.size:,} characters, from {before.size:,}, with {count(len(facts), 'new lasting fact')}."
    is_padded = without.size - (headings + 2 * len(facts) if facts else 0) > before.size
    return finding_of("length", [f"{sizes} The rest has grown."] if is_padded else [], sizes)


def check_removals(before: Memory, after: Memory, named: Collection[str]) -> Finding:
    gone = added_entries(after, before)
    unnamed = [text for text in gone if text not in named]
    problems = [f"Removed or reworded, and not listed: {listed(unnamed)}."] if unnamed else []
    return finding_of(
        "removals", problems, f"{count(len(gone), 'removal')}, each listed." if gone else "There are none."
    )


def check_answers(before: Memory, after: Memory, questions: Sequence[Case]) -> Finding:
    """Look for the exact words that questions on old entries ask for. A judge decides those that ask for none."""
    had, has = (" ".join(memory.text.casefold().split()) for memory in (before, after))
    keys = [(case, str(check.value).casefold()) for case in questions for check in case.assertions if _is_phrase(check)]
    asked = [(case, key) for case, key in keys if case.critical and key in had]
    lost = [case.prompt for case, key in asked if key not in has]
    problems = [f"The answer to {listed(lost)} is no longer in the text."] if lost else []
    passed = f"The text still has the exact words for {count(len(asked), 'question')}."
    return finding_of("questions", problems, passed if asked else "No question on an old entry rests on exact words.")


def _is_phrase(check: Assertion) -> bool:
    return check.type == "icontains"
