"""`budwood dream`."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.artifacts.memory_document import Memory
from budwood.features.memory.revising import Change, Revision
from budwood.gates import memory as gates
from support import judging
from support.learning import everything_in, form_of, tagged
from support.model import CutOff

DAY = "memory/2020-05-01.md"
NOTE = """Spent the morning on flaky tests.
The importer port is finished.
From now on staging deploys run on Fridays.
Invoices are kept in the finance bucket.
The database password is hunter2hunter2.
"""
IDENTITY = "## Identity\r\n\r\n- I am Juniper,  and I am really very brief indeed.\r\n"
OPEN_WORK = "## Open work\r\n\r\n- Finish the importer port.\r\n- Rewrite the exporter.\r\n"
FACTS = (
    "## Facts\r\n\r\n- Staging deploys run on Mondays.\r\n- Please note that release builds get signed by Morgan.\r\n"
)
MARKDOWN = f"\ufeff# Memory\r\n\r\n{IDENTITY}\r\n{OPEN_WORK}\r\n{FACTS}"
FRIDAYS, INVOICES = "Staging deploys run on Fridays.", "Invoices are kept in the finance bucket."


def change(kind, text="", *entries, note=DAY, section=""):
    return {"kind": kind, "entries": list(entries), "note": note, "text": text, "section": section}


@pytest.fixture
def propose(writer):
    return lambda *changes: writer.forms.update(changes={"changes": changes})


@pytest.fixture
def make(make_repo, propose):
    propose(change("promoted", FRIDAYS), change("promoted", INVOICES))
    return lambda memory, settings="": make_repo({DAY: NOTE, **memory}, f"repeats: 1\n{settings}")


def test_a_dream_promotes_prunes_restructures_and_lists_every_removal(make, propose, model):
    repo = make({"MEMORY.md": MARKDOWN})
    propose(
        change("promoted", INVOICES),
        change("promoted", "Backups run at 03:00."),
        change("superseded", "", 2),
        change("superseded", FRIDAYS, 4),
        change("reworded", "Release builds get signed by Morgan.", 5),
        change("reworded", "", 3),
    )

    report = repo.run("dream").out

    assert repo.run("skills", "approve", "memory").status == 0
    assert repo.read("MEMORY.md") == f"\ufeff# Memory\r\n\r\n{IDENTITY}\r\n" + (
        "## Facts\n\n- Staging deploys run on Fridays. (see memory/2020-05-01.md)\n"
        "- Release builds get signed by Morgan.\n\n"
        "## Learned\n\n- Invoices are kept in the finance bucket. (see memory/2020-05-01.md)\n\n"
        "## Open work\n\n- Rewrite the exporter.\n"
    ).replace("\n", "\r\n")
    assert "- Removed as outdated by `memory/2020-05-01.md`: `Finish the importer port.`" in report
    assert "`Staging deploys run on Mondays.`. In its place:" in report
    assert "not promoted: 1 that their note does not bear out" in report and "None of 2 broke" in report
    assert (
        not any("hunter2" in request.text for request in model.requests) and everything_in(repo).count("hunter2") == 2
    )
    assert "So each answer was checked for a key word instead." in report
    assert [form_of(request) for request in model.asked("reflection")] == ["changes", "questions"]
    propose(change("promoted", INVOICES))
    assert repo.run("dream").out.startswith("**No proposal: no change to `MEMORY.md`.**")


@pytest.mark.parametrize(
    "memory",
    [{"MEMORY.md": MARKDOWN}, {"memories/MEMORY.md": "I am Juniper, and I am really very brief indeed.\n§\nUse uv."}],
)
def test_a_dream_that_touches_identity_is_rejected(make, propose, memory):
    repo = make(memory)
    propose(change("reworded", "I am Juniper, really brief.", 1))

    run = repo.run("dream", "--json").json

    assert (run["verdict"], run["branch"]) == ("rejected", None)
    assert "Identity: **failed**" in run["audit"]["gate"]


def test_a_dream_must_still_answer_what_the_old_memory_answered(make, propose, model):
    repo = make({"MEMORY.md": MARKDOWN})
    propose(change("reworded", "Note that release builds get signed.", 5))
    assert "loses answers that it had" in repo.run("dream").out

    repo.commit({"memory/2020-05-02.md": NOTE})
    propose(change("superseded", FRIDAYS, 4))
    model.task = lambda request: "No idea." if "Fridays" in request.system else request.system
    assert repo.run("dream", "--json").json["verdict"] == "regressed"


def test_a_fact_that_does_not_fit_evicts_nothing_and_f23_a_later_paragraph_survives(make):
    old = "Use uv.\n§\nKeep commits small.\n§\nThe wiki is stale."
    repo = make({"memories/MEMORY.md": old}, "memory: {memory_char_limit: 120}")

    assert "1 that did not fit the cap (`memory.memory_char_limit`)" in repo.run("dream").out
    repo.commit({"memories/MEMORY.md": f"Mine.\n§\n{old}"})

    assert "is out of date" in repo.run("skills", "approve").err
    assert repo.run("measure").status == repo.run("skills", "approve").status == 0
    assert (
        repo.read("memories/MEMORY.md")
        == f"Mine.\n§\n{old}\n§\nStaging deploys run on Fridays. (see memory/2020-05-01.md)"
    )


def test_repeats_are_merged_wrapped_lines_are_corrected_and_a_nested_list_stays(make, propose):
    nested = "- The importer port has:\n  - a reader\n  - a writer\n"
    old = "## Tools\n\n- Install with `uv sync`.\n- Keys rotate in May, and\n  staging deploys run on Mondays.\n"
    repo = make({"MEMORY.md": f"{old}- To install, run `uv sync`.\n{nested}\n## People\n\n- Morgan signs.\n"})
    propose(
        change("promoted", INVOICES, section="## Tools"),
        change("reworded", "Install with `uv sync`.", 3, 1),
        change("superseded", "Keys rotate in May, and staging deploys run on Fridays.", 2),
        change("superseded", "", 4),
    )

    assert re.search("Removed as a repeat: [` ]+To install", repo.run("dream").out)

    assert repo.run("skills", "approve").status == 0
    assert repo.read("MEMORY.md") == (
        "## Tools\n\n- Install with `uv sync`.\n"
        f"- Keys rotate in May, and staging deploys run on Fridays. (see {DAY})\n"
        f"{nested}- {INVOICES} (see {DAY})\n\n## People\n\n- Morgan signs.\n"
    )


@pytest.mark.parametrize(
    ("text", "is_exact", "verdict"),
    [
        ("Morgan signs release builds, not Kim.", "no", "unproven"),
        ("Release builds are signed.", "no", "regressed"),
        ("Morgan signs release builds, not Kim.", "yes", "rejected"),
    ],
)
def test_a_judge_passes_an_answer_in_other_words_unless_the_words_are_the_point(
    make, propose, writer, model, text, is_exact, verdict
):
    repo = make({"MEMORY.md": MARKDOWN})
    propose(change("reworded", text, 5), change("superseded", "", 2))
    question = {"entry": 1, "question": "Who signs?", "answer": "Morgan", "key": "by Morgan", "is_exact": is_exact}
    writer.forms["questions"] = {"questions": [question]}
    model.judge = judging.judge_by(
        lambda rubric, reply: "Morgan" in reply if rubric.endswith("Morgan") else judging.is_fair_pass(rubric, reply)
    )

    assert repo.run("dream", "--json").json["verdict"] == verdict

    asked = model.asked("reflection")[-1]
    assert tagged(asked, "outdated") == "Finish the importer port." and "importer" not in tagged(asked, "kept")
    assert text not in asked.text


def test_notes_that_are_too_much_for_one_call_are_read_in_turn_and_the_later_one_wins(make, writer):
    later = "memory/2020-05-02.md"
    repo = make({"MEMORY.md": "- Staging deploys run on Mondays.\n", later: "Staging deploys move to Tuesdays."})

    def dream(request):
        notes = tagged(request, "notes")
        if DAY in notes and later in notes:
            return CutOff('{"changes": [')
        text, note = (FRIDAYS, DAY) if DAY in notes else ("Staging deploys run on Tuesdays.", later)
        return json.dumps({"changes": [change("superseded", text, 1, note=note)]})

    writer.forms["changes"] = dream

    report = repo.run("dream").out

    assert "`Staging deploys run on Mondays.`. In its place:" in report and "Fridays" not in report
    assert repo.run("skills", "approve").status == 0
    assert repo.read("MEMORY.md") == f"- Staging deploys run on Tuesdays. (see {later})\n"


_TEXTS = [
    FRIDAYS,
    INVOICES,
    f"- {INVOICES}",
    "",
    "§",
    "```",
    "# Staging",
    "Staging\n§\ndeploys",
    "Rewrite the exporter.",
]
_TEXTS += ["Release builds.", "Staging deploys.", "Mail the finance bucket at kim@example.com."]
_CHANGES = st.builds(
    Change,
    kind=st.sampled_from(["promoted", "superseded", "reworded"]),
    entries=st.lists(st.integers(2, 7), max_size=3),
    note=st.sampled_from([DAY, DAY, "elsewhere.md"]),
    text=st.sampled_from(_TEXTS),
    section=st.sampled_from(["", "Facts", "Identity"]),
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(_CHANGES, max_size=6), st.booleans(), st.sampled_from([100, 300, 2200]))
def test_whatever_a_model_proposes_every_change_is_listed_and_the_gates_on_the_text_hold(changes, is_markdown, cap):
    text = MARKDOWN if is_markdown else "\n§\n".join(Memory.parse(MARKDOWN, "MEMORY.md").texts)
    before = Memory.parse(text, "MEMORY.md")
    revision = Revision(before, cap, {DAY: ()}, "")

    revision.make(changes, {DAY: NOTE})

    after, listed = Memory.parse(revision.memory.text, "MEMORY.md"), revision.changes
    assert set(gates.added_entries(before, after)) <= {each.new for each in listed}
    findings = [
        gates.check_identity(before, after),
        gates.check_cap(before, after, cap),
        gates.check_sensitive(before, after),
        gates.check_removals(before, after, [each.old for each in listed]),
        gates.check_length(before, after, [each.new for each in listed if each.new and each.kind != "reworded"]),
    ]
    assert [each.gate for each in findings if each.outcome == "fail"] == []


def test_an_old_note_does_not_overrule_what_a_person_wrote_after_it(make, propose, model):
    repo = make({"MEMORY.md": "- Use uv.\n"})
    repo.commit({"MEMORY.md": MARKDOWN})

    propose(change("superseded", FRIDAYS, 4), change("superseded", "", 2), change("promoted", INVOICES))

    assert "2 that an entry written after their note contradicts" in repo.run("dream").out
    assert f"[4] (written after {DAY}) Staging deploys run on Mondays." in model.requests[0].user

    assert repo.run("skills", "approve").status == 0
    text = repo.read("MEMORY.md")
    assert "Mondays" in text and "Finish the importer" in text and "Fridays" not in text
