"""The gates that need only the texts. They see whole files, front matter included."""

import difflib

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from budwood.artifacts.changes import changed_files, plain_lines
from budwood.artifacts.markdown import leaves_fence_open, sections
from budwood.artifacts.model import Version
from budwood.artifacts.skill import Skill, parse_skill
from budwood.base.errors import InputError
from budwood.base.markdown import code, count, listed
from budwood.base.secrets.scan import find_secrets
from budwood.base.values import Value
from budwood.base.words import words_of
from budwood.gates.finding import Finding, finding_of

MAX_DESCRIPTION_CHARACTERS = 1024
_SHORT_RULE_CHARACTERS, _REWRITABLE_CHARACTERS = 500, 1500
"""Under a heading that stays or is renamed, a short rule may give way to any other. More needs new text too."""
_WORDS_IN_A_REWORDING = 0.6


class SizeLimits(Value):
    characters: PositiveInt = 15_000
    growth: NonNegativeFloat = 0.2
    growth_characters: NonNegativeInt = 1_500
    small_fix: NonNegativeInt = 1_000

    def allowed(self, before: str) -> int:
        """Give the most characters that a file may have after an edit. Any file has room for a small fix."""
        growth = max(int(len(before) * self.growth), self.growth_characters)
        return max(len(before) + self.small_fix, min(self.characters, len(before) + growth))


def check_text(before: Version, after: Version, limits: SizeLimits) -> list[Finding]:
    return [
        check_structure(before, after),
        _check_size(before, after, limits),
        check_lost_sections(before, after),
        check_secrets(before, after),
    ]


def check_structure(before: Version, after: Version) -> Finding:
    """Fail only for what the edit broke, so that a skill with a flaw of its own can still be improved."""
    old, new = _front_matter(before.text), _front_matter(after.text)
    problems = []
    if old.name and new.name != old.name:
        problems.append(f"The `name` changed to {code(new.name)}." if new.name else "The `name` is lost.")
    if old.description and not new.description:
        problems.append("The `description` is lost.")
    if len(new.description) > max(MAX_DESCRIPTION_CHARACTERS, len(old.description)):
        problems.append(f"The `description` is over {MAX_DESCRIPTION_CHARACTERS:,} characters.")
    for path, had, has in changed_files(before, after):
        if leaves_fence_open(has) and not leaves_fence_open(had):
            problems.append(f"A code fence in {code(path)} is left open.")
    return finding_of("structure", problems, "The edit breaks no name, description or code fence.")


def _front_matter(text: str) -> Skill:
    try:
        return parse_skill(text)
    except InputError:
        return Skill("", "", {}, text)


def _check_size(before: Version, after: Version, limits: SizeLimits) -> Finding:
    sizes, problems = [], []
    # What leaves the main file may arrive in a reference.
    moved = max(0, len(before.text) - len(after.text))
    for path, old, new in changed_files(before, after):
        where, most = "", limits.allowed(old)
        if path != before.main:
            where, most = f"{code(path)}: ", most + moved
        sizes.append(f"{where}{len(new):,} characters, from {len(old):,}; at most {most:,} allowed.")
        if len(new) > most:
            problems.append(sizes[-1])
    return finding_of("size", problems, " ".join(sizes) or f"{len(after.text):,} characters, as before.")


def check_lost_sections(before: Version, after: Version) -> Finding:
    """Fail when over half of a section is gone. A line that was moved or reworded is not gone."""
    changed = changed_files(before, after)
    lines = {line for _, _, new in changed for line in plain_lines(new)}
    new_lines = lines - {line for _, old, _ in changed for line in plain_lines(old)}
    added = [set(words_of(line)) for line in new_lines]
    rewritable = max(_SHORT_RULE_CHARACTERS, min(_REWRITABLE_CHARACTERS, 2 * sum(map(len, new_lines))))
    lost = []
    for path, old, new in changed:
        filled = _still_filled(old, new)
        for section in sections(old):
            had = plain_lines(section.content)
            gone = sum(len(line) for line in had if line not in lines and not _is_reworded(line, added))
            if gone > sum(map(len, had)) / 2 and (section.title not in filled or gone > rewritable):
                lost.append(section.title or f"the opening of {path}")
    problems = [f"Most or all of {count(len(lost), 'section')} is gone: {listed(lost, 20)}."] if lost else []
    return finding_of("lost sections", problems, "No section is lost.")


def _still_filled(old: str, new: str) -> set[str]:
    """Give the old titles whose sections still say something, under that title or under a new one in its place."""
    had, has = ([section.title for section in sections(text) if section.content.strip()] for text in (old, new))
    blocks = difflib.SequenceMatcher(None, had, has, autojunk=False).get_opcodes()
    renamed = (
        had[start:end] for kind, start, end, first, last in blocks if kind == "replace" and end - start <= last - first
    )
    return set(has).union(*renamed)


def _is_reworded(line: str, added: list[set[str]]) -> bool:
    words = set(words_of(line))
    return bool(words) and any(len(words & other) >= _WORDS_IN_A_REWORDING * len(words) for other in added)


def check_secrets(before: Version, after: Version) -> Finding:
    problems = []
    for path, old, new in changed_files(before, after):
        if kinds := sorted({secret.kind for secret in find_secrets(new) if secret.value not in old}):
            problems.append(f"The edit adds what looks like a secret to {code(path)} ({', '.join(kinds)}).")
    return finding_of("secrets", problems, "The edit adds nothing that looks like a secret.")
