"""`budwood check`, as a person runs it."""

import json

import pytest
from typer.testing import CliRunner

from budwood_handlers.cli import app
from support.folders import skill, write
from support.judging import fair_judge, grade
from support.shared import shared

CASES = [
    {"prompt": "Go", "assertions": ["Ok", {"type": "ruby", "value": "1"}]},
    {"prompt": "No", "should_trigger": False},
]


def check(folder, *flags):
    return CliRunner().invoke(app, ["check", "--repo", str(folder), *flags])


def test_public_repositories_are_read_as_their_own_tools_read_them():
    for folder, expected in json.loads(shared("skills/expected.json").read_text()).items():
        result = check(shared(f"skills/{folder}"), "--json")
        found = {
            row["name"]: {key: row[key] for key in ("path", "cases", "trigger_cases")}
            | {"dialect": ", ".join(row["dialects"]) or "none"}
            for row in json.loads(result.stdout)["artifacts"]
        }

        assert (found, result.exit_code) == (expected, 0)


def test_broken_settings_are_an_error_and_the_skills_are_still_listed(tmp_path):
    write(tmp_path, {"a/SKILL.md": skill("a"), "a/evals/evals.json": CASES, ".github/budwood.yml": "repeat: 3"})

    result = check(tmp_path, "--json")
    report = json.loads(result.stdout)

    assert result.exit_code == 1
    assert report["artifacts"] == [
        {"kind": "skill", "name": "a", "path": "a/SKILL.md", "cases": 1, "trigger_cases": 1}
        | {"unmeasured_assertions": 1, "dialects": ["skill-creator"]}
    ]
    assert [(problem["path"], problem["level"]) for problem in report["problems"]] == [
        (".github/budwood.yml", "error"),
        ("a/evals/evals.json", "warning"),
    ]


def test_a_repositorys_text_is_shown_as_text(tmp_path):
    write(tmp_path, {"[/b]/SKILL.md": '---\nname: "[red]a:smile:\\e[2J"\ndescription: A\n---\nB', "budwood.yml": ""})

    result = check(tmp_path)

    assert result.exit_code == 0
    assert "[red]a:smile:[2J" in result.stdout and "[/b]/SKILL.md" in result.stdout
    assert "\x1b" not in result.stdout
    assert "Settings go in `.github/budwood.yml`" in result.stdout
    assert result.stdout.endswith("1 artifact, 0 cases, 0 errors, 2 warnings.\n")


def test_an_empty_folder_is_no_error_but_an_absent_one_is(tmp_path):
    empty, absent = check(tmp_path), check(tmp_path / "absent")

    assert (empty.exit_code, absent.exit_code) == (0, 2)
    assert "No skills here" in empty.stdout and "is not a folder" in absent.stderr


@pytest.mark.parametrize(("judge", "status"), [(fair_judge, 0), (lambda request: grade(True), 1)])
def test_a_judge_that_passes_everything_fails_the_check(make_repo, model, judge, status):
    model.judge = judge

    result = check(make_repo({"a/SKILL.md": skill("a")}).path, "--judge", "--json")

    assert (result.exit_code, json.loads(result.stdout)["judge"]["trusted"]) == (status, status == 0)


def test_check_says_which_cases_could_not_tell_two_versions_apart(make_repo):
    def having(*checks, **more):
        return {"assertions": [{"type": kind, "value": value} for kind, value in checks], **more}

    cases = {
        "blind": having(("latency", 5), ("skill-used", "shout")),
        "free": having(("regex", ".+")),
        "lenient": having(("regex", ".*"), ("contains", "a"), pass_mark=0.5),
        "torn": having(("contains", "Rollback"), ("not-icontains", "roll")),
        "guard": having(("not-contains", "password")),
        "short": having(("regex", "^.{0,80}$")),
        "mixed": having(("regex", "."), ("contains", "a")),
    }
    rows = [{"id": name, "prompt": name, **fields} for name, fields in cases.items()]
    sound = [{"prompt": f"Task {n}", "assertions": ["Is right."]} for n in range(2)]
    repo = make_repo(settings="min_cases: 30")
    repo.write({"skills/shout/evals/evals.json": json.dumps(rows)})

    ran, found = repo.run("check"), repo.run("check", "--json").json["weak_cases"]
    assert {row["reason"]: row["cases"] for row in found} == {
        "no_check": ["blind"],
        "always_pass": ["free", "lenient"],
        "never_pass": ["torn"],
        "too_few": ["guard", "short", "mixed"],
    }
    assert ran.status == 0 and "needs at least 5. Add 2 or more" in ran.out

    repo.write({"skills/shout/evals/evals.json": json.dumps(rows[4:] + sound)})
    assert "tell two versions apart" not in repo.run("check").out
    repo.write({".github/budwood.yml": "min_cases: 0"})
    assert "a search needs at least 6" in repo.run("check").out
