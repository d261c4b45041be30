"""`benchmarks/gain_tasks.py`: which cases it draws, and what its check lets pass."""

import re
import runpy
from collections import Counter

import pytest

from support.paths import ROOT

SCRIPT = runpy.run_path(str(ROOT / "benchmarks" / "gain_tasks.py"))
draw, only = SCRIPT["draw"], SCRIPT["only"]
EACH = {"train": 3, "val": 1, "holdout": 2}
LABELLED = [(f"{label} {number}", label) for label in "ab" for number in range(20)]


def test_cases_are_balanced_and_the_same_whatever_order_the_source_has():
    drawn = draw(LABELLED, "ab", EACH, longest=10)

    assert Counter(case[1:] for case in drawn) == {(label, split): EACH[split] for label in "ab" for split in EACH}
    assert len({case[0] for case in drawn}) == 12
    assert drawn == draw(reversed(LABELLED), "ab", EACH, longest=10)


@pytest.mark.parametrize("sixth", [[("A, 1!", "a")], [("much too long a text", "a")], [("both", "a"), ("Both.", "b")]])
def test_a_repeated_long_or_doubly_labelled_text_is_not_a_case(sixth):
    with pytest.raises(SystemExit, match="a has 5 usable cases, and 6 are needed"):
        draw(LABELLED[:5] + sixth, "a", EACH, longest=10)


def test_only_the_label_alone_passes():
    replies = ["ASK", "**Ask**.\n", "ASK_AGAIN", "ASK or TELL", "ASK\nTELL", "TELL, ASK", ""]

    assert [reply for reply in replies if re.search(only("ASK"), reply, re.MULTILINE)] == replies[:2]
