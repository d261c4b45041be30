"""A version in the parts that GEPA merges."""

from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.artifacts.model import Version
from budwood.search.components import Components

TEXTS = st.lists(st.sampled_from(["# A\n", "## B\r\n", "\n", "one\n", "two\r\n", "```\n", "end"])).map("".join)


def version(**files):
    return Version(kind="skill", main="a.md", files={name.replace("_", "."): text for name, text in files.items()})


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, TEXTS, TEXTS, TEXTS, TEXTS.filter(bool))
def test_any_edit_comes_back_byte_for_byte_in_the_same_components(old, new, old_script, new_script, added):
    start, edited = version(a_md=old, b_py=old_script), version(a_md=new, b_py=new_script, c_md=added)
    components = Components(start)

    assert components.packed(edited).keys() == components.packed(start).keys()
    assert components.unpacked(components.packed(edited)) == edited


def merged(start, one, other):
    components = Components(version(a_md=start))
    ours, theirs = (components.packed(version(a_md=text)) for text in (one, other))
    return components.unpacked({name: text or theirs[name] for name, text in ours.items()})


def test_edits_to_different_sections_merge_and_those_that_overlap_do_not():
    start = "# A\none\n# B\ntwo\n"

    assert merged(start, "# A\none\nmore\n# B\ntwo\n", "# A\none\n# B\n2\n").text == "# A\none\nmore\n# B\n2\n"
    assert merged(start, "# A\nall\n", "# A\none\n# B\n2\n") is None


def test_lines_that_one_edit_adds_just_above_a_line_that_the_other_changes_are_kept():
    both = merged("# A\none\n# B\ntwo\n", "# A\none\nmore\n# B\ntwo\n", "# A\none\n# C\ntwo\n")

    assert both.text == "# A\none\nmore\n# C\ntwo\n"
