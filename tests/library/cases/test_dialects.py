"""Reading other tools' cases where they are, by their own rules."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.cases.assertions import holds
from budwood.cases.checks import is_measurable
from budwood.cases.dialects.common import pattern_check
from budwood.cases.model import Assertion
from budwood.catalog.catalog import Catalog
from support.folders import MemoryTree, catalog, checks, notes, said, skill

DOTNET = """
scenarios:
  - name: Summarise
    prompt: Sum up the log.
    setup:
      copy_test_files: true
      commands: [mkdir out]
      files: [{path: a.txt, content: A}, {path: logs/b.txt, source: ../../data/b.txt}]
    assertions:
      - {type: output_contains, value: 1.10}
      - {type: output_not_matches, pattern: "fail(ed)?"}
      - {type: file_not_contains, path: "*.md", value: TODO}
      - {type: exit_success}
      - {type: run_command_and_assert}
    rubric: [Is brief]
    expect_tools: [bash]
    max_turns: 3
"""
WAZA = """
skill: notes
graders:
  - {type: text, name: tone, config: {not_contains: [sorry], contains_cs: [OK], regex_match: ['\\d$']}}
  - {type: code, name: long, config: {assertions: ["len(output) > 3"]}}
tasks: ["tasks/*.yaml"]
"""
WAZA_TRIGGERS = "skill: notes\nshould_trigger_prompts: [{prompt: Note}]\nshould_not_trigger_prompts: [Sing]"
WAZA_TASK = """
id: first
inputs: {prompt: Sum up., files: [{path: a.txt}]}
expected: {output_contains: [total]}
graders:
  - {type: behavior, config: {max_tool_calls: 4, forbidden_tools: [bash], max_tokens: 9}}
  - {type: file, config: {must_exist: [out.md]}}
  - {type: action_sequence, config: {matching_mode: in_order_match, expected_actions: [view, create]}}
"""
PROMPTFOO = """
providers: [openai:some-model]
prompts: ["<skill>\\n{{ text }}\\n</skill>\\n\\nRequest: {{ask}}"]
defaultTest:
  vars: {text: "file://{{env.ROOT}}/notes/SKILL.md"}
  assert: [{type: not-icontains, value: sorry}]
tests:
  - description: Names the day
    vars: {ask: "When?", day: 2031-05-03}
    threshold: 0.5
    assert:
      - {type: equals, value: "{{day}}", weight: 2}
      - {type: javascript, value: "process.exit(1)"}
      - {type: contains, value: a, transform: "output.trim()"}
      - {type: command, value: "true"}
  - vars: {ask: [One, "file://ask.txt"]}
  - {provider: "file://canned.mjs", vars: {ask: Bad}}
  - {providerOutput: Bad, vars: {ask: Bad}}
  - {description: Peeks, vars: {ask: "{{env.HOME}}"}}
  - {description: Climbs, vars: {ask: "file://../../private.txt"}}
  - {vars: {ask: Other, text: "file://../skills/other/SKILL.md"}}
"""


def unmeasured(case):
    return [assertion.type for assertion in case.assertions if not is_measurable(assertion)]


def test_dotnet_scenarios_ignore_letter_case_and_bring_their_files(tmp_path):
    entry = notes(tmp_path, {"tests/p/notes/eval.yaml": DOTNET, "tests/p/notes/c.txt": "C", "data/b.txt": "B"})
    [case] = entry.cases

    assert (case.id, case.setup, entry.dialects) == ("Summarise", ("mkdir out",), ("dotnet",))
    assert case.files == {"c.txt": "C", "a.txt": "A", "logs/b.txt": "B"}
    assert checks(case)[:4] == [
        ("icontains", "1.10"),
        ("not-regex", "(?i)fail(ed)?"),
        ("file-exists", "*.md"),
        ("not-file-contains", {"path": "*.md", "text": "TODO"}),
    ]
    assert {("llm-rubric", "Is brief"), ("trajectory:tool-used", "shell")} <= set(checks(case)[6:])
    assert unmeasured(case) == ["dotnet:run_command_and_assert", "dotnet:max_turns"]


@pytest.mark.parametrize("folder", ["skills/notes", "skills/notes/evals", "evals/any-name"])
def test_a_waza_task_passes_only_whole(tmp_path, folder):
    files = {
        "eval.yaml": WAZA,
        "tasks/a.yaml": WAZA_TASK,
        "tasks/b.yaml": "enabled: no",
        "fixtures/a.txt": "A",
        "trigger_tests.yaml": WAZA_TRIGGERS,
    }
    entry = notes(tmp_path, {f"{folder}/{path}": text for path, text in files.items()})
    task, *triggers = entry.cases

    assert (task.id, task.files, task.score(0.9), task.score(1)) == ("first", {"a.txt": "A"}, 0, 1)
    assert checks(task)[:2] == [("not-icontains", "sorry"), ("contains", "OK")]
    assert ("trajectory:tool-sequence", {"steps": ["read", "write"], "mode": "in_order"}) in checks(task)
    assert unmeasured(task) == ["waza:code", "waza:behavior.max_tokens"]
    assert ("icontains", "total") in checks(task)
    assert [(case.prompt, case.should_trigger) for case in triggers] == [("Note", True), ("Sing", False)]
    assert f"{folder}/tasks/a.yaml" in entry.case_files
    assert entry.version.assets == {}


def test_promptfoo_tests_are_filled_in_without_running_anything(tmp_path):
    (tmp_path / "private.txt").write_text("Private")
    files = {"tests/any.eval.yaml": PROMPTFOO, "tests/ask.txt": "Two\n", "skills/other/SKILL.md": skill("other")}
    found = catalog(tmp_path / "repo", {"skills/notes/SKILL.md": skill("notes"), **files})
    entry = found.find("notes")
    day, one, _ = entry.cases

    assert [case.prompt for case in entry.cases] == ["Request: When?", "Request: One", "Request: Two"]
    assert [case.prompt for case in found.find("other").cases] == ["Request: Other"]
    assert checks(day)[:2] == [("not-icontains", "sorry"), ("equals", "2031-05-03")]
    assert unmeasured(day) == ["promptfoo:transform", "promptfoo:command"]
    assert (day.score(0.5), day.score(0.4), one.score(0.9), day.checked_text("a\n")) == (1, 0, 0, "a\n")
    for words in ("2 tests with a canned answer", "`Peeks` is left out", "`Climbs` is left out"):
        assert words in said(entry, "warning")


def test_promptfoo_tests_and_chat_prompts_may_be_in_files_of_their_own(tmp_path):
    files = {
        "promptfooconfig.yaml": "prompts: [file://chat.json]\ntests: file://more.yaml\n"
        "defaultTest: {vars: {s: file://../SKILL.md}}",
        "chat.json": [{"role": "system", "content": "{{s}}"}, {"role": "user", "content": "{{q}}"}],
        "more.yaml": "- {vars: {q: 'Say \"a\"'}, assert: [{type: contains, value: a}]}",
    }
    entry = notes(tmp_path, {f"skills/notes/evals/{path}": text for path, text in files.items()})

    assert [(case.prompt, checks(case)) for case in entry.cases] == [('Say "a"', [("contains", "a")])]
    assert entry.problems == ()


def test_having_read_the_skill_earns_nothing_in_nvidia_cases(tmp_path):
    steps = ["The agent read notes/SKILL.md before acting", "The agent read the skill and listed the steps"]
    rows = [
        {"question": "How?", "expected_skill": "notes", "ground_truth": "Like so", "expected_behavior": steps},
        {"question": "Sing", "expected_skill": None, "ground_truth": "Sings"},
    ]
    case, trigger = notes(tmp_path, {"skills/notes/benchmark/evals.json": rows}).cases

    assert (checks(case)[0], case.expected_output) == (("llm-rubric", steps[1]), "Like so")
    assert unmeasured(case) == ["nvidia:skill-was-read"]
    assert trigger.should_trigger is False


def test_hermes_lines_keep_their_split_and_who_wrote_them(tmp_path):
    def line(task, **more):
        return json.dumps({"task_input": task, "expected_behavior": "Is brief", **more}, ensure_ascii=False) + "\r\n"

    files = {
        "datasets/skills/notes/holdout.jsonl": "\ufeff" + line("A\u2028", source="synthetic") + "\r\n",
        "datasets/skills/notes/golden.jsonl": line("B"),
    }
    cases = notes(tmp_path, files).cases

    assert [(c.prompt, c.split, c.origin) for c in cases] == [
        ("B", None, "repository"),
        ("A\u2028", "holdout", "model"),
    ]
    assert "Line 2 is not valid JSON" in said(
        notes(tmp_path, {"datasets/skills/notes/val.jsonl": line("C") + "{"}), "error"
    )


def test_an_unknown_hermes_source_is_not_taken_for_a_person_in_silence(tmp_path):
    row = json.dumps({"task_input": "A", "expected_behavior": "B", "source": "synthetic."})

    assert "`synthetic.` is unknown" in said(notes(tmp_path, {"skills/notes/evals/a.jsonl": row}), "warning")


def test_an_empty_promptfoo_variable_is_filled_in_as_nothing(tmp_path):
    text = "prompts: ['Go{{more}}']\ntests: [{vars: {more: }, assert: [{type: is-json}]}]"

    assert notes(tmp_path, {"skills/notes/eval.yaml": text}).cases[0].prompt == "Go"


def test_content_decides_the_dialect_and_other_data_is_passed_over(tmp_path):
    files = {
        "a.json": {"scenarios": [{"prompt": "Go", "rubric": ["Ok"]}]},
        "b.yaml": "- {query: Sing, should_trigger: no}",
        "c.json": [{"input": 1}],
    }
    entry = notes(tmp_path, {f"skills/notes/evals/{path}": content for path, content in files.items()})

    assert entry.dialects == ("dotnet", "triggers")
    assert entry.cases[1].should_trigger is False
    assert entry.is_usable


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"evals/x/eval.yaml": WAZA.replace("notes", "gone")}, "for `gone`, and there is no such skill"),
        ({"tests/x.eval.yaml": "tests: ["}, "It was not read"),
        ({"evals/notes/eval.yaml": WAZA}, "No file in the repository matches"),
        ({"tests/notes/eval.yaml": "things: []"}, "no format that budwood reads"),
        ({"tests/notes/eval.yaml": DOTNET, "more/notes/SKILL.md": skill("notes")}, "Several skills are named"),
    ],
)
def test_cases_that_are_not_read_are_not_lost_in_silence(tmp_path, files, words):
    assert words in said(catalog(tmp_path, {"skills/notes/SKILL.md": skill("notes"), **files}), "warning")


@pytest.mark.parametrize(
    ("dialect", "pattern", "reply", "matches"),
    [
        ("promptfoo", "a$", "a\n", False),
        ("dotnet", "A$", "a\n", True),
        ("waza", "(?m)a$", "a\nb", True),
        ("promptfoo", r"[$]\$", "$$", True),
        ("promptfoo", r"\d|[\w]", "٣", False),
        ("dotnet", r"\d", "٣", True),
        ("promptfoo", r"(?<x>a)[^]\k<x>", "a\na", True),
        ("waza", r"\Qa.b\E[[:digit:]$]\x{e9}\z", "a.b$é", True),
        ("waza", "A", "a", False),
    ],
)
def test_a_pattern_means_what_it_does_in_its_own_language(dialect, pattern, reply, matches):
    assert holds(Assertion(**pattern_check(dialect, pattern, negated=False)), reply) == matches


def test_a_pattern_that_python_cannot_read_is_unmeasured():
    assert not is_measurable(Assertion(**pattern_check("dotnet", "(?<a-b>x)", negated=True)))


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


SAMPLES = [
    *map(yaml.safe_load, (DOTNET, PROMPTFOO.replace("2031-05-03", "x"))),
    yaml.safe_load(WAZA) | {"tasks": [yaml.safe_load(WAZA_TASK)]},
    {
        "evals": [
            {"prompt": "a", "assertions": [{"type": "regex", "value": "a"}], "files": ["a"], "tools": [{"name": "t"}]}
        ]
    },
    [{"question": "a", "expected_skill": "notes", "should_trigger": True, "expected_behavior": ["b"]}],
]
ODD = [None, True, -1, "", " ", "\0", "\ud800", "file://", "../..", "{{", "[", [], [None], [[1]], {}, {"a": {}}, 1e999]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.sampled_from(SAMPLES), st.data())
def test_an_odd_value_anywhere_gives_sound_cases_or_a_problem(sample, data):
    document = json.loads(json.dumps(sample))
    spots = list(places(document))
    holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    holder[key] = data.draw(st.sampled_from(ODD))

    tree = MemoryTree({"notes/SKILL.md": skill("notes"), "notes/evals/evals.json": json.dumps(document)})
    [entry] = Catalog(tree).entries

    for case in entry.cases:
        assert case.prompt.strip() and (case.assertions or case.should_trigger is not None)
        assert type(case).model_validate_json(case.model_dump_json()).key == case.key
