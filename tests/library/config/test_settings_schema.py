"""The published schema of the settings, and the check on a pull request that breaks them."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from budwood.base.errors import InputError
from budwood.config.schema import settings_schema
from budwood.config.settings import read_settings
from budwood.config.template import SETTINGS_FILE
from support.app import QUICK_SETTINGS
from support.folders import write
from support.image import ROOT
from support.proposals import SETTINGS, check

PUBLISHED = (ROOT / "docs/budwood.schema.json").read_text()


def test_the_published_schema_is_current():
    assert settings_schema((ROOT / "docs/reference/settings.md").read_text()) == PUBLISHED, "Run `make schema`."
    Draft202012Validator.check_schema(json.loads(PUBLISHED))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("", None),
        (SETTINGS_FILE, None),
        ("budget:\nrevert:\nskills:\n  write_approval:\n", None),
        ("budget: {usd: 2.5}\nrevert: open\nagent_files: [a]\n", None),
        ("# Ours\n\nrepeats: 2\nrepeat: 3\n", 4),
        ("\ufeff# usd\r\nbudget:\r\n  minutes: 3\r\n\r\n  usd: -1\r\n", 5),
        ("budget:\n  usd: 1\n  dollars: 1\n", 3),
        ("agent_files:\n  - a\n  - [b]\n", 3),
        ("repeats: 1\nrevert: never\n", 2),
        ("repeats: 1\n7: 1\n", 2),
    ],
)
def test_an_editor_and_budwood_agree_and_budwood_gives_the_line(tmp_path, text, line):
    try:
        found = read_settings(write(tmp_path, {SETTINGS: text})) and None
    except InputError as error:
        found = error.line
        assert f"Line {line}" in error.message

    assert found == line
    assert Draft202012Validator(json.loads(PUBLISHED)).is_valid(yaml.safe_load(text)) == (line is None)


def test_a_pull_request_that_breaks_the_settings_fails_its_check_at_the_line(world):
    repo = world.repo_with_skill()
    good = f"{QUICK_SETTINGS}budget:\n  usd: 2\n"
    last = good.count("\n")
    typo = repo.open_pull({SETTINGS: good.replace("usd", "uds")}, by="visitor", fork=True)
    indent = repo.open_pull({SETTINGS: good.replace("  usd", "\tusd")})
    world.finish_jobs()

    for pull, words in {typo: "did you mean `usd`", indent: "not valid YAML"}.items():
        (mark,) = check(pull).annotations
        assert (check(pull).conclusion, mark["path"], mark["start_line"]) == ("failure", SETTINGS, last)
        assert words in mark["message"] and words in world.said(pull)[0]

    repo.commit({SETTINGS: good}, branch=indent.branch)
    world.finish_jobs()
    assert (check(indent).conclusion, check(indent).annotations) == ("neutral", [])
    assert "not valid" not in world.said(indent)[0]

    # Each side is valid alone, and git merges them into a file that is not.
    repo.commit({SETTINGS: f"budget:\n  usd: 1\n{QUICK_SETTINGS}"})
    indent.comment("/evolve measure")
    world.finish_jobs()
    assert check(indent).conclusion == "failure" and "Once merged" in check(indent).summary

    # A fault that is already on the default branch is not another change's.
    repo.commit({SETTINGS: "repeats: 0\n"})
    other = repo.open_pull({"README.md": "More\n"})
    world.finish_jobs()
    assert check(other).conclusion == "neutral" and world.model.requests == []
