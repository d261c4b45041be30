"""The options of other tools' cases mean what they mean there, or are named as unmeasured."""

import pytest

from budwood.cases.assertions import holds
from budwood.cases.checks import is_measurable
from support.folders import checks, notes, said

OK = [{"type": "contains", "value": "ok"}]
CALM = [{"type": "text", "config": {"not_contains": ["panic"]}}]


def suite(root, name, document, files=None):
    files = {name: document, **(files or {})}
    return notes(root, {f"skills/notes/evals/{path}": content for path, content in files.items()})


def promptfoo(root, test, files=None, **top):
    test = {"vars": {"q": "Go"}, "assert": OK, **test}
    return suite(root, "promptfooconfig.json", {"prompts": ["{{q}}"], "tests": [test], **top}, files)


def waza(root, task, files=None, **top):
    task = {"id": "t", "inputs": {"prompt": "Go"}, "graders": CALM, **task}
    document = {"skill": "notes", "tasks": ["tasks/*.yaml"], **top}
    return suite(root, "eval.yaml", document, {"tasks/t.yaml": task, **(files or {})})


def passes(case, reply):
    return all(holds(assertion, reply) for assertion in case.assertions)


@pytest.mark.parametrize(
    ("kind", "value", "good", "bad"),
    [
        ("contains-all", '"2,500",on order', "2,500 on order", '"2 or 500" on order'),
        ("contains-any", r'"say ""a"", b" , "c\"d"', 'say "a", b', "say a, b or cd"),
        ("icontains-all", '5" nail,, Bolt', 'a 5" NAIL and a bolt', "a 5 nail and a bolt"),
        ("contains-json", None, 'See {"a": 1}', "See note [1]"),
        ("is-json", "{required: [a]}", '{"a": 1}', '{"b": 1}'),
    ],
)
def test_a_promptfoo_value_is_read_as_promptfoo_reads_it(tmp_path, kind, value, good, bad):
    [case] = promptfoo(tmp_path, {"assert": [{"type": kind, "value": value}]}).cases

    assert (passes(case, good), passes(case, bad)) == (True, False)


def test_a_quote_that_is_left_open_is_an_error(tmp_path):
    entry = promptfoo(tmp_path, {"assert": [{"type": "contains-all", "value": '"2,500'}]})

    assert "does not end at a comma" in said(entry, "error")


LABELLED = [{"label": "a:one", "raw": "A {{q}}"}, {"label": "b", "raw": "B {{q}}"}]
SCENARIO = {
    "config": [{"vars": {"to": "Ann"}}, {"vars": {"to": "Bo"}}],
    "tests": [{"vars": {"q": "Hi {{to}}"}, "assert": OK}],
}


@pytest.mark.parametrize(
    ("test", "top", "prompts"),
    [
        ({"vars": {"q": ["a", "b"]}, "options": {"disableVarExpansion": True}}, {}, ["a,b"]),
        ({"vars": {"q": "file://asks/*.txt"}}, {}, ["One", "Two"]),
        ({"prompts": ["a"]}, {"prompts": LABELLED}, ["A Go"]),
        ({}, {"prompts": ["file://both.txt"]}, ["A Go", "B Go"]),
        ({}, {"prompts": "both.txt"}, ["A Go", "B Go"]),
        ({}, {"scenarios": [SCENARIO]}, ["Go", "Hi Ann", "Hi Bo"]),
        ({"assert": [{"type": "assert-set", "assert": OK}]}, {}, ["Go"]),
    ],
)
def test_promptfoo_options_give_the_cases_that_they_give_there(tmp_path, test, top, prompts):
    files = {"asks/1.txt": "One", "asks/2.txt": "Two", "both.txt": "A {{q}}\n---\nB {{q}}\n"}
    entry = promptfoo(tmp_path, test, files, **top)

    assert [(case.prompt, checks(case)) for case in entry.cases] == [(each, [("contains", "ok")]) for each in prompts]
    assert entry.problems == ()


def test_waza_checks_the_words_in_expected_in_any_letter_case(tmp_path):
    expected = {"output_contains_any": ["Leeds", "York"], "output_contains": ["depot"], "output_not_contains": ["Hull"]}
    [case] = waza(tmp_path, {"expected": expected}).cases

    replies = ["The DEPOT is in york", "The depot is in Bath", "York", "The depot is in York, not hull"]
    assert [passes(case, reply) for reply in replies] == [True, False, False, False]


def test_a_waza_task_may_keep_its_prompt_inputs_and_schema_in_files(tmp_path):
    task = {
        "golden": True,
        "context_dir": "data",
        "inputs": {"prompt_file": "ask.md", "files": [{"path": "a.txt"}], "context": {"fixture": "project"}},
        "graders": [{"type": "json_schema", "config": {"schema_file": "shapes/s.json"}}],
    }
    files = {"tasks/ask.md": "Sum up.", "data/a.txt": "A", "project/src/b.txt": "B", "shapes/s.json": {"type": "array"}}
    [case] = waza(tmp_path, task, files).cases

    assert (case.prompt, case.files, case.critical) == ("Sum up.", {"a.txt": "A", "src/b.txt": "B"}, True)
    assert checks(case) == [("is-json", {"type": "array"})]


def test_waza_tasks_come_from_the_rows_of_a_table(tmp_path):
    table = '\ufeffid,prompt,n\r\na,One,1\r\nb,"Bin {{.Vars.n}}, {{ .Vars.city }}",2\r\n'
    top = {"tasks_from": "t.csv", "range": [2, 2], "inputs": {"city": "York"}, "graders": CALM}

    assert [(case.id, case.prompt) for case in waza(tmp_path, {}, {"t.csv": table}, **top).cases] == [
        ("b", "Bin 2, York")
    ]


def test_a_table_that_waza_could_not_read_says_why(tmp_path):
    entry = waza(tmp_path, {}, {"t.csv": "id;prompt\na;One\n"}, tasks_from="t.csv")

    assert "no rows under a `prompt` column" in said(entry, "error")


def test_checks_on_what_a_providers_transform_gives_are_unmeasured(tmp_path):
    [case] = promptfoo(tmp_path, {}, providers=[{"id": "openai:some", "transform": "output.answer"}]).cases

    assert [check.type for check in case.assertions] == ["promptfoo:transform"]


@pytest.mark.parametrize(
    ("read", "row"),
    [
        (promptfoo, {"assertScoringFunction": "file://score.js"}),
        (waza, {"inputs": {"prompt": "Go", "follow_up_prompts": ["And then?"]}}),
        (waza, {"graders": [{"ref": "example/graders#tone@v1"}]}),
    ],
)
def test_a_case_that_would_be_scored_on_something_else_is_unmeasured(tmp_path, read, row):
    entry = read(tmp_path, row)

    assert [is_measurable(check) for check in entry.cases[0].assertions] == [False]
    assert "Unmeasured" in said(entry, "warning")


@pytest.mark.parametrize(
    ("read", "row", "top", "words"),
    [
        (promptfoo, {"options": {"transformVars": "vars"}}, {}, "its variables are made by code"),
        (promptfoo, {"assert": []}, {}, "no assertion that can fail"),
        (
            promptfoo,
            {"assert": [{"type": "llm-rubric", "value": "Kind", "threshold": 0.9}]},
            {},
            "`llm-rubric.threshold`",
        ),
        (promptfoo, {}, {"extensions": ["file://hooks.js"]}, "`extensions`"),
        (waza, {"enabled": False}, {}, "`t` is left out"),
        (waza, {"from_a_later_release": 1}, {}, "`from_a_later_release`"),
        (waza, {}, {"config": {"instruction_files": ["a.md"]}}, "`config.instruction_files`"),
    ],
)
def test_what_is_not_followed_is_named_for_the_report(tmp_path, read, row, top, words):
    entry = read(tmp_path, row, **top)

    assert words in " ".join(entry.gaps) and words in said(entry, "warning")
    assert entry.is_usable
