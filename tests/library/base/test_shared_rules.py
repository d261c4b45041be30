"""Rules that several parts of budwood share give the same answer in each."""

import pytest

from budwood.artifacts.memory_document import Memory
from budwood.artifacts.model import Version
from budwood.base.markdown import plain
from budwood.base.words import words_of
from budwood.gates.memory import check_screening
from budwood.kinds.prompt.sections import sections_of
from budwood.search.terms import check_spelling

PROTECTED = ["Voice", "Tone", "Role", "Your name", "Core truths", "Our values", "Relationships", "About you", "Vibe"]
EDITABLE = ["Tools", "Return values", "Role of the cache", "Invoices"]


@pytest.mark.parametrize("title", PROTECTED + EDITABLE)
def test_memory_and_prompts_protect_the_same_headings(title):
    text = f"## Work\n\nShip on Mondays.\n\n## {title}\n\nKeep it short.\n"

    entry = Memory.parse(text, "MEMORY.md").entries[-1]
    *_, section = sections_of(Version(kind="skill", main="prompt.md", files={"prompt.md": text})).values()

    assert entry.is_identity == section.is_identity() == (title in PROTECTED)


@pytest.mark.parametrize("character", "\x1b\x7f\x9b\u200b\u202e\u2060\ufeff\U000e0041\u200c\u200d")
def test_edits_memory_and_reports_agree_on_what_is_invisible(character):
    text, is_joiner = f"a{character}b", character in "\u200c\u200d"

    assert (
        check_spelling(Version(kind="skill", main="a.md", files={"a.md": "ab"}), {"a.md": text}) is None
    ) == is_joiner
    assert check_screening([text]).outcome == ("pass" if is_joiner else "fail")
    assert plain(text) == (text if is_joiner else "ab")


def test_words_are_split_in_any_script():
    assert words_of("Größe: user_id, 账户!") == ["grösse", "user_id", "账", "户"]
