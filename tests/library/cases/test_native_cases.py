"""Reading `evals/evals.json`, checking replies against it, and adding to it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.cases.assertions import can_run, holds
from budwood.cases.model import Assertion, Case, MockTool
from budwood.catalog.case_files import with_cases
from budwood.catalog.catalog import Catalog
from support.folders import MemoryTree, checks, notes, said, skill

FILE = "skills/notes/evals/evals.json"
ROW = {"id": 1, "prompt": "Go", "assertions": ["Is brief"]}
NEW = Case(id="new", prompt="Again", assertions=(Assertion(type="equals", value="é"),), origin="model", split="holdout")


@pytest.mark.parametrize(
    "document",
    [
        {"evals": [ROW]},
        {"evals": [{"prompt": "Go", "expectations": ["Is brief"]}]},
        [{"task": "Go", "assertions": [{"id": "1.1", "text": "Is brief", "trap": "Rambles"}]}],
        [{"prompt": "Go", "assertions": [{"type": "contains_phrase", "phrase": "x", "text": "Is brief"}]}],
        [{"prompt": "Go", "expected_output": "Is brief"}],
        {"Evals": [{"Prompt": "Go", "ASSERTIONS": "Is brief", "files": None}]},
        "\ufeff" + json.dumps([ROW], indent=1).replace("\n", "\r\n"),
    ],
)
def test_each_variant_gives_the_same_case(tmp_path, document):
    entry = notes(tmp_path, {FILE: document})

    assert [(case.id, case.prompt, checks(case)) for case in entry.cases] == [("1", "Go", [("llm-rubric", "Is brief")])]
    assert entry.problems == ()
    assert "Rambles" not in repr(entry.cases)


def test_a_case_can_set_the_scene_for_an_agent(tmp_path):
    rows = [
        ROW | {"files": ["evals/app/", "../../data.csv"], "setup": "make", "corrections": ["Wait."], "split": "Test"},
        ROW | {"files": {"./a.txt": "A"}, "tools": [{"name": "pager", "results": [{"ok": True}]}], "critical": True},
        {"prompt": "Sing", "should_trigger": False},
    ]
    entry = notes(tmp_path, {FILE: rows, "skills/notes/evals/app/x/y.py": "Y", "data.csv": "1"})
    first, second, trigger = entry.cases

    assert first.files == {"evals/app/x/y.py": "Y", "data.csv": "1"}
    assert (first.setup, first.corrections, first.split) == (("make",), ("Wait.",), "holdout")
    assert (second.files, second.tools) == ({"a.txt": "A"}, (MockTool(name="pager", results=('{"ok": true}',)),))
    assert second.critical and second.id != first.id
    assert (trigger.should_trigger, trigger.assertions) == (False, ())
    assert entry.problems == ()


def test_a_case_gets_no_file_from_outside_and_no_file_of_cases(tmp_path):
    (tmp_path / "private").write_text("Private")
    files = ["../../../private", str(tmp_path / "private"), "evals", "."]
    entry = notes(tmp_path / "repo", {FILE: [ROW | {"files": files}]})

    assert entry.cases[0].files == {}
    outside, absent = said(entry, "warning").splitlines()
    assert "2 inputs (`../../../private`" in outside and outside.endswith("outside the repository.")
    assert absent == "Cases run without 2 inputs (`evals`, `.`): absent."


def test_one_large_input_cannot_be_repeated_without_end(tmp_path):
    entry = notes(tmp_path, {FILE: [ROW | {"files": ["evals/a"]}] * 5000, "skills/notes/evals/a": "a" * 900_000})

    assert "add up to over 50,000,000" in said(entry, "error")


def having(assertion):
    return [{"prompt": "Go", "assertions": [assertion]}]


@pytest.mark.parametrize(
    ("document", "level", "words"),
    [
        ([{"id": "x", "prompt": "Go", "assertions": []}], "error", "Case `x`: It has no checks"),
        (having({"type": "equals", "value": "a", "weight": 0}), "error", "no checks"),
        ([{"assertions": ["A"]}], "error", "`prompt` is missing"),
        ([{"prompt": "Go", "asertions": ["A"]}], "warning", "Did you mean `assertions`?"),
        ([ROW | {"critcal": True}], "warning", "Did you mean `critical`?"),
        ({"evls": [ROW]}, "warning", "Did you mean `evals`?"),
        (having({"type": "equals", "value": "a", "wieght": 2}), "warning", "Did you mean `weight`?"),
        (having({"type": "contians", "value": "a"}), "error", "Did you mean `contains`?"),
        (having({"type": "not-file-exist", "value": "a"}), "error", "Did you mean `not-file-exists`?"),
        (having({"type": "tool-used", "value": "a"}), "error", "Did you mean `trajectory:tool-used`?"),
        (having({"type": "ruby", "value": "true"}), "warning", "cannot run 1 assertion (`ruby`)"),
        (having({"type": "contains-xml"}), "warning", "cannot run"),
        (having({"type": "contains", "value": ""}), "error", "no `value`"),
        (having({"type": "not-contains", "value": ["a", "b"]}), "error", "must be one text"),
        (having({"type": "contains-any", "value": ["a", ""]}), "error", "empty item"),
        (having({"type": "regex", "value": "("}), "error", "not a regex"),
        (having({"type": "regex", "value": "((a{1000}){1000}){1000}"}), "error", "repeats too often"),
        (having({"type": "is-json", "value": {"type": "thing"}}), "error", "Schema is not valid"),
        (having({"type": "file-contains", "value": {"path": "a"}}), "error", "`text`"),
        (having(" "), "error", "has no text"),
        ([ROW | {"split": "later"}], "error", "`split`"),
        ([ROW | {"files": {"../a": "A"}}], "error", "outside the agent's directory"),
        ('{"evals": [\n{"prompt": "a",}]}', "error", "Line 2 is not valid JSON"),
        ('[{"prompt": "a", "prompt": "b"}]', "error", "`prompt` twice"),
        ({"budwood_format": 2, "evals": []}, "error", "Upgrade budwood"),
        pytest.param([ROW] * 5001, "error", "over 5,000 cases", id="many"),
        pytest.param("[" * 100_000, "error", "nested too deeply", id="deep"),
    ],
)
def test_what_is_wrong_with_a_case_is_named(tmp_path, document, level, words):
    assert words in said(notes(tmp_path, {FILE: document}), level)


@pytest.mark.parametrize(
    ("kind", "value", "passing", "failing"),
    [
        ("equals", "a", "a", "A"),
        ("equals", 12, "12", "12.0"),
        ("equals", {"a": 1}, '{ "a": 1 }', '{"a": true}'),
        ("contains", "a", "bab", "A"),
        ("icontains", "É", "é", "e"),
        ("contains-any", "a, b,", "b", "c"),
        ("contains-all", ["a", "b"], "ba", "a"),
        ("icontains-any", ["a", "b"], "B", "c"),
        ("icontains-all", "a,b", "BA", "A"),
        ("starts-with", "a", "ab", "ba"),
        ("regex", r"^\d+$", "12", "a\n12"),
        ("is-json", None, "[1]", "```json\n[1]\n```"),
        ("is-json", None, "1", "NaN"),
        ("contains-json", {"type": "object", "required": ["a"]}, 'So: {"a": 1}.', 'So: {"b": 1}.'),
    ],
)
def test_a_reply_is_checked_as_promptfoo_checks_it(kind, value, passing, failing):
    plain, negated = (Assertion(type=name, value=value) for name in (kind, f"not-{kind}"))

    assert can_run(plain) and can_run(negated)
    assert [holds(check, reply) for check in (plain, negated) for reply in (passing, failing)] == [
        True,
        False,
        False,
        True,
    ]


def added(files, new, retired=()):
    """Add cases, and give the file's path, its text and the cases that are then read."""
    files = {"skills/notes/SKILL.md": skill("notes"), **files}
    [(path, data)] = with_cases(MemoryTree(files), Catalog(MemoryTree(files)).find("notes"), new, retired).items()
    entry = Catalog(MemoryTree({**files, path: data})).find("notes")
    assert entry.problems == ()
    return path, data.decode(), entry.cases


def test_the_first_cases_start_the_native_file():
    path, text, cases = added({}, [NEW])

    assert (path, cases) == (FILE, (NEW,))
    assert text == json.dumps(json.loads(text), indent=2, ensure_ascii=False) + "\n"


def test_a_file_with_one_case_a_line_stays_that_way():
    _, text, _ = added({FILE: f'{{"evals": [\n  {json.dumps(ROW)}\n]}}\n'}, [NEW])

    assert len(text.splitlines()) == 4


@pytest.mark.parametrize(
    "other", [[ROW], {"evals": [{"question": "Go", "ground_truth": "Is brief"}]}, {"cases": [ROW]}]
)
def test_a_file_in_another_shape_is_left_alone_and_its_cases_can_be_retired(other):
    files = {FILE: json.dumps(other)}
    path, text, cases = added(files, [NEW], retired=[Case(id="", prompt="Go").key])
    _, _, later = added({**files, path: text}, [NEW.model_copy(update={"prompt": "More"})], retired=[NEW.key])

    assert path == "skills/notes/evals/budwood.json"
    assert [case.split for case in cases] == ["train", "holdout"]
    assert [case.split for case in later] == ["train", "train", "holdout"]
    assert len({case.id for case in later}) == 3


WORDS = st.text(st.sampled_from('ab é"\\[]{},:\n\u2028'), min_size=1).filter(str.strip)
CASES = st.builds(
    Case,
    id=st.uuids().map(str),
    prompt=WORDS,
    assertions=st.tuples(st.builds(Assertion, type=st.sampled_from(["llm-rubric", "contains"]), value=WORDS)),
    origin=st.sampled_from(["model", "issue"]),
    split=st.sampled_from([None, "holdout"]),
    files=st.dictionaries(st.just("a/b.txt"), WORDS),
    tools=st.sampled_from([(), (MockTool(name="pager", results=("a", "b")),)]),
    pass_mark=st.sampled_from([None, 1]),
) | st.builds(Case, id=st.uuids().map(str), prompt=WORDS, should_trigger=st.booleans())


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(WORDS, max_size=2),
    st.lists(CASES, max_size=3),
    st.sampled_from([None, 2, 4, "\t"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff"]),
)
def test_adding_cases_only_inserts_and_they_are_read_back(prompts, new, indent, newline, bom):
    def saved(document):
        return bom + (json.dumps(document, indent=indent, ensure_ascii=False) + "\n").replace("\n", newline)

    before = saved({"note": {"evals": "]"}, "evals": [ROW | {"prompt": prompt} for prompt in prompts], "z": [1]})
    _, after, cases = added({FILE: before}, new, retired=["0f"])

    remaining = iter(after)
    assert all(character in remaining for character in before)
    assert [case.model_dump() for case in cases[len(prompts) :]] == [case.model_dump() for case in new]
    assert after == saved(json.loads(after.removeprefix(bom)))
