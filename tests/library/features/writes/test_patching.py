"""A patch that quotes a file with other spacing keeps the file's indents, or is refused."""

import pytest

from budwood.artifacts.model import Version
from budwood.base.errors import InputError
from budwood.features.writes.operations import read_operations
from budwood.features.writes.skills import patched
from budwood.search.patch import apply_edits, replacing

SCRIPT = "def total(rows):\n    n = 0\n    for row in rows:\n        n += row\n        log(n)\n    return n\n"
LOOP = "for row in rows:\n    n += row\n    log(n)"


def patch(text, old, new, path="scripts/total.py"):
    [operation] = read_operations("skills", {"action": "patch", "name": "a", "old_string": old, "new_string": new})
    return patched(path, text, operation)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "quote",
    [
        lambda block: block,
        lambda block: block.replace("    ", "\t"),
        lambda block: block.replace("    ", "  "),
        lambda block: "\n".join(f"        {line}" for line in block.split("\n")),
        lambda block: block.replace("\n", " \n    "),
    ],
    ids=["no margin", "tabs", "two spaces", "more margin", "first line alone"],
)
def test_the_new_lines_are_indented_as_the_file_is(quote, newline):
    new = "for row in rows:\n    n += abs(row)\nlog(n)"

    result = patch(SCRIPT.replace("\n", newline), quote(LOOP), quote(new))

    expected = SCRIPT.replace("+= row", "+= abs(row)").replace("        log", "    log")
    assert result.replace(" \r", "\r").replace(" \n", "\n") == expected.replace("\n", newline)


def test_a_new_level_follows_the_margin():
    result = patch(SCRIPT, LOOP, LOOP.replace("log(n)", "if n:\n        log(n)"))

    assert result == SCRIPT.replace("log(n)", "if n:\n            log(n)")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (LOOP.replace("    ", ""), LOOP.replace("    ", "") + "\nn += 1", "indented unlike the file"),
        ("n += row", "n += row\nn += 1", "would not parse"),
    ],
)
def test_a_patch_that_could_break_the_script_is_refused(old, new, words):
    with pytest.raises(InputError, match=words):
        patch(SCRIPT, old, new)


def test_a_search_keeps_a_nested_list_nested():
    text = "- Steps\n  - Build\n    - Quickly\n- Notes\n"
    version = Version(kind="skill", main="SKILL.md", files={"SKILL.md": text})

    edit = replacing(version, ["SKILL.md"], "- Build\n  - Quickly", "- Build\n  - Slowly\n- Test")

    assert apply_edits(version, [edit]).text == "- Steps\n  - Build\n    - Slowly\n  - Test\n- Notes\n"
