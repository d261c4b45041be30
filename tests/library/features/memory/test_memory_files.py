"""Reading, editing and merging memory files and lines."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.artifacts.memory_document import Memory
from budwood.features.memory.dreaming import is_changing, stable_first
from budwood.features.writes.merging import merge_entries, merge_lines
from budwood.gates.memory import check_identity, check_length, check_removals, check_sensitive, without_sensitive

quickly = settings(derandomize=True, max_examples=300, deadline=None)
PIECES = [
    "# Memory\n",
    "## Voice\n",
    "## Open work\n",
    "- dry\n",
    "* b\n  more\n",
    "1. c\n",
    "text",
    "\n**Voice**\n",
    "\n",
    "\r\n",
    "\n§\n",
    "\n```\nx\n```\n",
    " ",
    "---\n",
    "[a]: b\n",
]
FILES = st.builds(
    lambda bom, pieces: bom + "".join(pieces), st.sampled_from(["", "\ufeff"]), st.lists(st.sampled_from(PIECES))
)


def parse(text):
    return Memory.parse(text, "MEMORY.md")


@pytest.mark.parametrize("text", ["ab\n§\n日本", "\ufeffab\r\n§\r\n日本\r\n", " ab \n§\n\n§\n日本\n§\nab"])
def test_characters_are_counted_as_hermes_counts_them(text):
    assert (parse(text).texts, parse(text).size) == (["ab", "日本"], 7)


@quickly
@given(FILES)
def test_any_file_is_read_back_byte_for_byte_and_takes_a_new_entry(text):
    memory = parse(text)
    added = parse(memory.adding("A new fact.").text)

    assert memory.text == text
    assert added.find("A new fact.") and set(memory.texts) <= set(added.texts)
    assert check_identity(memory, added).outcome == "pass"


@quickly
@given(st.data())
def test_edits_to_different_lines_are_both_made_and_to_the_same_line_are_refused(data):
    lines = [f"line {n}\n" for n in range(6)]
    one, other = (data.draw(st.sets(st.sampled_from(lines), min_size=1)) for _ in range(2))

    def edited(marks):
        return "".join(marks.get(line, "") + line for line in lines)

    ours, theirs = dict.fromkeys(one, "our "), dict.fromkeys(other, "their ")
    assert merge_lines(edited({}), edited(ours), edited(theirs)) == (None if one & other else edited(ours | theirs))


def test_changing_text_goes_last_with_each_section_whole():
    text = "# Memory\n\n## Open work\n\n- Port the importer.\n\n## Tools\n\n- CI is currently slow.\n- Use uv.\n"

    assert stable_first(parse(text)).text == (
        "# Memory\n\n## Tools\n\n- Use uv.\n- CI is currently slow.\n\n## Open work\n\n- Port the importer.\n"
    )


def test_the_gates_catch_padding_silent_removals_and_personal_details():
    old = parse("Use uv.\n§\nThe wiki is stale.")
    new = parse("Use uv, which is a very good tool indeed.\n§\nBo is at bo@example.com.")

    assert check_length(old, new, ["Bo is at bo@example.com."]).reason.endswith("The rest has grown.")
    assert check_length(old, old.adding("New."), ["New."]).outcome == "pass"
    assert check_removals(old, new, ["Use uv."]).reason == "Removed or reworded, and not listed: `The wiki is stale.`."
    assert check_sensitive(old, new).outcome == "fail"


@pytest.mark.parametrize("label", ["**Identity**", "Voice:", "__My tone:__"])
def test_a_list_under_a_label_about_identity_is_identity(label):
    old = f"{label}\n\n- Dry and very brief.\n\nTools:\n\n- Use uv.\n"

    assert check_identity(parse(old), parse(old.replace("very ", ""))).outcome == "fail"
    assert check_identity(parse(old), parse(old.replace("uv", "pip"))).outcome == "pass"


def test_a_heading_is_open_work_only_if_it_is_about_work():
    titles = ["Open source", "Active Directory", "Next.js", "Current stack", "Next steps", "Now", "Work in progress"]
    memory = parse("".join(f"## {title}\n\n- A fact.\n\n" for title in titles))

    assert [entry.section for entry in memory.entries if is_changing(entry)] == titles[4:]


def test_a_merged_write_changes_the_entry_under_its_own_heading():
    text = "## Staging\n\n- Ask first.\n\n## Live\n\n- {}\n"
    old, new, mine = text.format("Ask first."), text.format("Never."), "\n## Mine\n\n- Use uv.\n"

    assert merge_entries(parse(old), parse(new), parse(old + mine)) == new + mine


def test_what_a_private_heading_or_label_introduces_is_withheld():
    note = "Use uv.\n## Private\nBo leaves.\n### More\nIn May.\n## Private registry\nWifi password:\n\nplum\n\nShip it."

    assert list(filter(None, without_sensitive(note.splitlines()))) == ["Use uv.", "## Private registry", "Ship it."]


@pytest.mark.parametrize("marker", ["-\xa0", "*\u202f", "-\t", "\xa0- ", "2.\xa0", "\u2022 ", "-\u3000"])
def test_a_pasted_bullet_is_an_entry_of_its_own(marker):
    text = f"#\xa0Memory\n\n- One.\n{marker}Two.\n- Three.\n"
    memory = Memory.parse(text, "MEMORY.md")

    assert (memory.texts, memory.text) == (["One.", "Two.", "Three."], text)
    assert memory.removing(memory.find("One.")).texts == ["Two.", "Three."]
