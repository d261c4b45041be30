"""A session counts towards the text of the skill that it loaded."""

import json

import pytest

from budwood.analysis.versions import Versions
from budwood.traces.reading import read_bytes
from support.traces import lines

OLD = "---\nname: deploy\nversion: 1.0\n---\n# Deploy\n\n1. Run the script on $ARGUMENTS.\n2. Report.\n"
NEW = OLD.replace("1.0", "1.1") + "3. Poll the health page.\n"
MERGED, REVERTED = 100, 200


def body(text):
    return text.split("---\n")[2].replace("$ARGUMENTS", "billing")


WRAPPINGS = [
    lambda text: f"Base directory for this skill: /skills/deploy\n\n{body(text)}\n\nARGUMENTS: billing",
    lambda text: f"<activated_skill>\n  <instructions>\n    {body(text)}\n  </instructions>\n</activated_skill>",
    lambda text: json.dumps({"success": True, "content": text}),
    lambda text: "".join(f"{n:6}\t{line}\r\n" for n, line in enumerate(text.splitlines(), start=1)),
    lambda text: "".join(text.splitlines(keepends=True)[:5]),
]


def loaded(result):
    call = {"id": "c", "function": {"name": "skill", "arguments": '{"name": "deploy"}'}}
    said = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c", "content": result}]
    [session] = read_bytes(lines(said))
    return session.steps[-1]


@pytest.mark.parametrize("wrap", WRAPPINGS)
@pytest.mark.parametrize("at", [50, 150, None])
@pytest.mark.parametrize(("before", "after"), [(OLD, NEW), (NEW, OLD)])
def test_the_text_decides_the_side_whatever_the_date_or_the_wrapping(wrap, at, before, after):
    versions = Versions([MERGED], [[before], [after]])

    assert versions.time_for(loaded(wrap(before)), at) < MERGED <= versions.time_for(loaded(wrap(after)), at)


@pytest.mark.parametrize("result", ["Launching skill: deploy", "# Deploy\nSomething else entirely."])
def test_the_date_decides_when_the_text_is_absent_or_unknown(result):
    assert Versions([MERGED], [[OLD], [NEW]]).time_for(loaded(result), 150) == 150


def test_a_text_that_a_revert_brought_back_counts_where_its_date_allows():
    versions = Versions([MERGED, REVERTED], [[OLD], [NEW], [OLD]])

    assert versions.time_for(loaded(OLD), 250) == 250
    assert versions.time_for(loaded(OLD), 150) < MERGED <= versions.time_for(loaded(NEW), 250) < REVERTED
