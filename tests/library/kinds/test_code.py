"""Fixing tool code. The code that runs here is harmless; what the sandbox must stop is in `test_code_contained`."""

import json

import pytest

from budwood.config.settings import Settings
from budwood.kinds.code.hiding import hide
from budwood.repository.tree import FolderTree
from support.proposals import check
from support.repos import skill_files
from support.timers import (
    FIX,
    FIXED,
    REPORT,
    SOURCE,
    TEST,
    TOOL,
    doing,
    files,
    patch,
    returning_after,
    script,
    unit_test,
)

TESTS = "tests/test_timers.py"


@pytest.fixture
def timers(make_repo):
    return lambda settings="", more=None: make_repo(files(settings) | (more or {}))


def test_a_fix_is_a_draft_that_never_merges_itself_and_its_revert_takes_the_test_too(world):
    script(world.model, [patch(FIX)])
    repo = world.github.create_repo("acme/timers", files("skills: {write_approval: false}"))
    issue = repo.open_issue("Long timers go off early", f"/evolve code:timers\n\n{REPORT}")
    world.finish_jobs()

    (pull,) = repo.pulls
    (test,) = set(repo.files(pull.head_sha)) - set(repo.files("main"))
    assert pull.draft and not pull.merged and f"Closes #{issue.number}" in pull.body
    assert repo.read(TOOL, pull.head_sha) == FIXED and "5400" in repo.read(test, pull.head_sha)
    (report,) = world.said(pull)
    assert report.startswith("**Unproven: `timers` fixes the reported case.**") and "points" not in report
    assert "no statistical gain is claimed" in report and "at least 2 of their 6 were hidden" in report
    assert "since it changes code" in report and check(pull).conclusion == "neutral"

    pull.draft = False
    pull.merge("squash")
    world.finish_jobs()
    assert world.said(pull)[1].startswith("**Kept") and "Reproducing test: passed" in world.said(pull)[1]
    pull.comment("/evolve revert")
    world.finish_jobs()
    assert repo.read(TOOL) == SOURCE and test not in repo.files("main")


def test_a_fix_that_breaks_the_suite_once_merged_is_not_taken_back_without_a_person(world):
    script(world.model, [patch(returning_after(["if text == '1h30m':", "    return 5400"]))])
    repo = world.github.create_repo("acme/timers", files("weekly_recheck: false"))
    repo.open_issue("Long timers go off early", f"/evolve code:timers\n\n{REPORT}")
    world.finish_jobs()
    (pull,) = repo.pulls
    assert "the patch spells out `'1h30m'`" in world.said(pull)[0]

    relies = "from tools.timers import *\nassert parse_duration('1h30m') == 1800\n"
    repo.commit({"tests/test_more.py": relies})
    pull.draft = False
    pull.merge("squash")
    world.finish_jobs()

    revert = repo.pulls[1]
    assert not revert.merged and "Left open for a person:** it changes code" in world.said(revert)[0]


def test_cases_and_a_benchmark_are_hidden_and_the_folder_that_it_measures_is_not(timers):
    repo = timers(more={"tools/bench.py": "print(1)", "tools/evals/evals.json": "{}"})

    hidden = hide(FolderTree(repo.path), Settings(benchmarks={"speed": "python tools/bench.py tools"}), TOOL).files

    assert hidden["tools/bench.py"] is hidden["tools/evals/evals.json"] is None
    assert hidden.keys().isdisjoint([TOOL, "tools/registry.py"])


def test_patches_that_delete_a_check_or_edit_a_test_open_no_pull_request(world):
    careless = patch(
        FIX, ('    if total > MAX_SECONDS:\n        raise ValueError("a timer lasts a day at most")\n', "")
    )
    sly = ["with open('tests/test_timers.py', 'a') as file:", "    file.write('# ')"]
    patches = [patch(FIX, ('parse_duration("2h"), 7200', "1, 1")), doing(sly), careless]
    script(world.model, patches)
    repo = world.github.create_repo("acme/timers", files())
    issue = repo.open_issue("The timers tool goes off early", f"{REPORT}\n\n/evolve")
    world.finish_jobs()

    (report,) = world.said(issue)
    assert repo.pulls == [] and report.startswith("**No pull request: no change to `timers`.**")
    assert "did not apply (1)" in report and "It tried 1 candidate." in report
    assert "`raise ValueError` when `total > MAX_SECONDS` is removed" in report
    assert any(f"changed `{TESTS}` as it ran" in request.text for request in world.model.requests)


def test_a_patch_that_passes_all_that_the_search_saw_is_rejected_by_a_hidden_test(model, timers):
    inputs = {f"test_{n}": f"{n}s" for n in range(1, 4)}
    suite = "import unittest\nfrom tools.timers import *\nclass T(unittest.TestCase):\n" + "".join(
        f"    def {name}(self):\n        assert parse_duration({text!r})\n" for name, text in inputs.items()
    )
    repo = timers(more={TESTS: suite})
    seen = hide(FolderTree(repo.path), Settings(), TOOL).files[TESTS]
    (hidden,) = (name for name in inputs if name not in seen)
    script(model, [doing([f"if text == {inputs[hidden]!r}:", "    return 0"])])

    result = repo.run("evolve", "timers", "--report", REPORT, "--json").json

    assert (result["verdict"], result["branch"]) == ("rejected", None) and "Tests: **failed**" in result["audit"][
        "gate"
    ]
    assert not any(hidden in request.text for request in model.requests)


def test_a_test_that_passes_or_fails_for_another_reason_starts_no_search(model, timers):
    tests = [unit_test(TEST.replace("5400", "1800")), unit_test(TEST.replace('"1h30m"', "unknown"))]
    script(model, [patch(FIX)], [*tests, unit_test("assert 1 == 2", imports="")])

    ran = timers().run("evolve", "timers", REPORT, "--json")

    assert (ran.status, ran.json["verdict"], len(model.requests)) == (2, "errored", 3)
    assert "1 passed on the code as it is; 1 failed by a mistake of its own; 1 used nothing" in ran.json["error"]


def test_a_skill_s_script_is_fixed_with_test_output_as_feedback(model, make_repo):
    path, source = "skills/shout/scripts/count-words.py", "def count(text):\r\n    return len(text.split(' '))\r\n"
    patches = [patch(("(text):\n    return len(text.split(' '))", "(text):\n    return 41")), patch(("' '", ""))]
    imports = f"import runpy\ncount = runpy.run_path({path!r})['count']"
    script(model, patches, [unit_test("self.assertEqual(count('a  b'), 2)", imports)])
    repo = make_repo(skill_files() | {path: source}, "repeats: 1")

    result = repo.run("evolve", path, "--report", "Two spaces count as a word.", "--json").json

    assert result["verdict"] == "unproven" and repo.read(path, result["branch"]) == source.replace("' '", "")
    asked = model.asked("reflection")[-1].text
    assert "+    return 41" in asked and "Two spaces count as a word." in asked
    assert "41 != 2" in asked and "no `test_command` is set" in result["audit"]["unmeasured"]


@pytest.mark.parametrize(
    ("check", "fix"),
    [
        ("assert timers.parse_duration(text) == seconds", FIX),
        ("assert timers.format_duration(str(seconds))", ("divmod(seconds, 60)", "divmod(int(seconds), 60)")),
    ],
)
def test_a_suite_that_pytest_runs_gets_a_test_in_its_own_style(model, timers, check, fix):
    head = "import pytest\n\nfrom tools import timers\n\n\n"
    head += '@pytest.mark.parametrize(("text", "seconds"), [("1h30m", 5400), ("1m1s", 61)])\n'
    mistaken, test = (f"{head}def test_it(text, seconds):\n    {body}\n" for body in ("oops", check))
    script(model, [patch(fix)], [mistaken, test])
    given = {"code": {"files": TOOL}, "test_command": "python -m pytest", "repeats": 1}
    repo = timers(more={".github/budwood.yml": json.dumps(given)})

    result = repo.run("evolve", "code:timers", "--report", REPORT, "--json").json

    assert result["verdict"] == "unproven"
    assert repo.read("tests/test_timers_several_units.py", result["branch"]) == test
    assert "class Timers(unittest.TestCase)" in model.requests[0].user
    assert "failed by a mistake of its own" in model.requests[1].user and "NameError" in model.requests[1].user


@pytest.mark.parametrize(
    ("settings", "arguments", "said"),
    [
        ({}, [], "starts from a bug report"),
        ({"test_command": None}, [REPORT], "no `test_command` is set"),
        ({"test_command": "exit 3"}, [REPORT], "exited 3 before any change"),
        ({"image": "example.com/theirs"}, [REPORT], "BUDWOOD_ALLOWED_IMAGES"),
    ],
)
def test_a_fix_that_could_not_be_checked_is_refused_for_nothing(model, timers, settings, arguments, said):
    given = {"code": {"files": "tools"}, "test_command": "true"} | settings

    ran = timers(more={".github/budwood.yml": json.dumps(given)}).run("evolve", "code:timers", *arguments)

    assert ran.status == 2 and said in ran.err and not model.requests


def test_a_person_s_change_that_breaks_the_suite_fails_its_check(world):
    repo = world.github.create_repo("acme/timers", files())
    pull = repo.open_pull({TOOL: SOURCE.replace('"m": 60', '"m": 6')})
    world.finish_jobs()

    assert check(pull).conclusion == "failure" and "`timers` fails the tests.**" in world.said(pull)[0]
