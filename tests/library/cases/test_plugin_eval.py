"""The folders of `claude plugin eval` are read as Claude Code's documentation describes them."""

import json

import pytest

from budwood.cases.assertions import holds
from support.agents import run
from support.folders import catalog, notes, said
from support.model import Use, in_turn
from support.repos import skill

MANIFEST = ".claude-plugin/plugin.json"
FIRED = {"type": "tool_used", "tool": "Skill", "input_match": r'"skill"\s*:\s*"(?:[\w-]+:)?notes"'}
SAYS_OK = {"type": "regex", "pattern": "ok"}
OTHER = {"skills/other/SKILL.md": skill("other")}


def page(fields, body=""):
    return "---\n" + "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items()) + f"---\n\n{body}\n"


def plugin(root, *graders, files=None, at="evals/one", **top):
    case = {"schema_version": "1.1", "name": "one", "execution": {"prompt": "Go"}, "graders": list(graders), **top}
    return notes(root, {MANIFEST: {"name": "kit"}, f"{at}/case.yaml": case, **(files or {})})


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_prompt_and_its_graders_make_a_case_and_a_trigger_case(tmp_path, ending):
    pages = {
        "prompt.md": page({"max_turns": 5, "allowed_tools": ["Read"]}, "Write it\nup."),
        "graders/criteria.md": page({"type": "llm", "weight": 2}, "PASS if it is short."),
        "graders/fired.md": page(FIRED),
        "graders/hint.md": page(SAYS_OK | {"arm": "with-only"}),
        "graders/word.md": page({"type": "regex"}, "done"),
    }
    files = {f"evals/group/{name}/{path}": text.replace("\n", ending) for path, text in pages.items() for name in "ab"}

    entry = notes(tmp_path, files | OTHER)

    task, trigger = entry.cases[:2]
    assert (entry.dialects, task.id, task.prompt, trigger.should_trigger) == (
        ("plugin-eval",),
        "a",
        "Write it\nup.",
        True,
    )
    assert [(each.value, each.weight) for each in task.assertions] == [("PASS if it is short.", 2), ("done", 1)]
    assert [(each.path, "`allowed_tools`" in each.message) for each in entry.problems] == [("evals", True)]
    assert set(entry.case_files) == set(files)


@pytest.mark.parametrize(
    ("graders", "more", "triggers"),
    [
        ([SAYS_OK], {}, [None]),
        ([SAYS_OK], {"files": OTHER}, []),
        ([SAYS_OK], {"files": OTHER, "tags": ["notes"]}, [None]),
        ([SAYS_OK], {"files": OTHER, "at": "skills/notes/evals/one"}, [None]),
        ([SAYS_OK, FIRED | {"input_match": "other"}], {"files": OTHER}, []),
        ([SAYS_OK, FIRED | {"input_match": "kit:(notes|other)"}], {"files": OTHER}, [None]),
        ([SAYS_OK, FIRED | {"min": 0, "max": 0, "arm": "both"}], {"files": OTHER}, [False]),
        ([FIRED], {}, [True]),
        ([SAYS_OK], {"at": "qa/one", "files": {MANIFEST: {"experimental": {"evals": "qa"}}}}, [None]),
        ([SAYS_OK], {"at": "evals/results/one"}, []),
        ([SAYS_OK], {"at": "skills/notes/assets/evals/one"}, []),
    ],
)
def test_a_case_goes_to_the_skills_that_it_is_about(tmp_path, graders, more, triggers):
    assert [case.should_trigger for case in plugin(tmp_path, *graders, **more).cases] == triggers


def test_a_skill_may_be_called_by_the_name_in_its_front_matter(tmp_path):
    case = {"execution": {"prompt": "Go"}, "graders": [FIRED]}

    found = catalog(tmp_path, {"skills/minutes/SKILL.md": skill("notes"), "evals/one/case.yaml": case, **OTHER})

    assert [case.should_trigger for case in found.find("notes").cases] == [True]


@pytest.mark.parametrize(
    ("options", "good", "bad"),
    [
        ({}, "ok", "OK"),
        ({"flags": "gi"}, "OK", "no"),
        ({"pattern": "^ok$", "flags": "m"}, "a\nok\nb", "okay"),
        ({"match": "not_contains"}, "no", "ok"),
        ({"pattern": "a+|b", "match": "count:2"}, "aaa b", "aa a b"),
        ({"pattern": "a+", "match": "count:2"}, "a a", "aaa"),
    ],
)
def test_a_regex_grader(tmp_path, options, good, bad):
    [check] = plugin(tmp_path, SAYS_OK | options).cases[0].assertions

    assert (holds(check, good), holds(check, bad)) == (True, False)


def test_a_scaffold_sets_the_scene_and_only_what_the_agent_made_is_new(tmp_path, model):
    files = {
        "evals/one/setup.sh": 'here=$(dirname "$0"); cp "$here/data/old.md" .; bash "$here/../_shared/more.sh"\n',
        "evals/one/data/old.md": "old\n",
        "evals/_shared/more.sh": "echo more >> old.md\n",
        "evals/mocks/desk/file.md": "Filed as 7.\n",
    }
    listing, copying = ({"tool": "Bash", "input_match": f'"command":"{word}'} for word in ("ls", "cp"))
    [case] = plugin(
        tmp_path,
        {"type": "file_exists", "path": "new.md"},
        {"type": "file_exists", "path": "old.md", "exists": False},
        {"type": "regex", "pattern": r"^old\nmore", "target": {"source": "file", "path": "new.md"}},
        {"type": "regex", "pattern": "^new.md$", "target": "files"},
        {"type": "tool_used", "tool": "mcp__plugin_kit_desk__file", "max": 1},
        {"type": "tool_order", "before": listing, "after": copying},
        {"type": "tool_order", "before": copying, "after": listing},
        {"type": "tool_used", "tool": "Edit"},
        {"type": "regex", "pattern": "x", "target": "trace"},
        context={"scaffold_script": "setup.sh"},
        files=files,
    ).cases
    calls = [Use("shell", command=command) for command in ("ls -A", "cp old.md new.md", "ls")]
    model.task = in_turn(*calls, Use("mcp__desk__file"), "Done.")

    outcome = run(case)

    assert outcome.held == (True,) * 6 + (False, None, None)
    assert "Filed as 7." in outcome.actions and "scaffold" not in outcome.actions


def test_what_cannot_be_run_is_named_and_a_broken_file_is_an_error(tmp_path):
    resumed = plugin(tmp_path / "a", SAYS_OK, context={"history_file": "before.jsonl"})
    mocked = plugin(tmp_path / "b", SAYS_OK, files={"evals/mocks/desk/file.md": "Filed {{input.title}}."})
    broken = plugin(tmp_path / "c", SAYS_OK, files={"evals/one/graders/bad.md": "---\n- a\n---\n"})
    foreign = notes(tmp_path / "d", {"evals/one/prompt.md": "Go", "evals/two/case.yaml": {"input": "Go"}})

    assert resumed.cases == () and "continues an earlier conversation" in said(resumed, "warning")
    assert mocked.cases[0].tools == () and "`desk/file.md` is not offered" in said(mocked, "warning")
    assert not broken.is_usable and "graders/bad.md" in said(broken, "error")
    assert (foreign.cases, foreign.problems) == ((), ())
