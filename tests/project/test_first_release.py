"""What the first release offered still works, and what it stored still opens.

That release made `repository.bundle` and `home` with a scripted model. Its settings file sets every documented key.
"""

import shutil

import pytest
import typer
import yaml

from budwood.harnesses.attempt import CUT_OFF, OVERFLOWED
from budwood_handlers import slash
from budwood_handlers.cli import app
from budwood_handlers.flows import load_flows
from support.dojo import teachable
from support.learning import Writer
from support.paths import ROOT, STORED
from support.repos import RULE, Repo, learnable

RELEASE = STORED / "first_release"
NAMES = yaml.safe_load((RELEASE / "names.yml").read_text())
MERGED, REVERTED, OPEN, LEARNED, FROM_TRACES = "r-17dadf2d", "r-ba422573", "r-e4913819", "r-12786d5f", "r-753fb9d8"


@pytest.fixture
def repo(tmp_path, model):
    repo = Repo(tmp_path / "repo", {})
    repo.git("fetch", "-q", "--update-head-ok", RELEASE / "repository.bundle", "+refs/heads/*:refs/heads/*")
    repo.git("reset", "-q", "--hard")
    shutil.copytree(RELEASE / "home", tmp_path / "home")
    learnable(model)
    return repo


def test_its_commands_and_flags_are_still_there():
    for words, flags in NAMES["flags"].items():
        command = typer.main.get_command(app)
        for word in words.split():
            _, command, _ = command.resolve_command(typer.Context(command), [word])
        offered = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
        assert set(flags.split()) <= offered, words


def test_its_slash_commands_variables_and_action_inputs_are_still_there():
    load_flows()
    action = yaml.safe_load((ROOT / "action/action.yml").read_text())
    manual = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))

    assert set(NAMES["slash_commands"]) <= {offer.name for offer in slash.offers}
    assert all(set(names.split()) <= set(action[part]) for part, names in NAMES["action"].items())
    assert [name for name in NAMES["variables"].split() if name not in manual] == []


def test_its_json_fields_are_still_given(repo):
    for words, fields in NAMES["json"].items():
        answer = repo.run(*words.split(), "--json").json
        given = set(answer)
        for name, value in answer.items():
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, dict):
                    given |= {f"{name}.{inner}" for inner in each}
        assert set(fields.split()) <= given, words


def test_the_causes_that_its_ledger_stores_keep_their_words():
    assert OVERFLOWED == "The prompt did not fit the model."
    assert CUT_OFF == "The reply was cut off at the limit on its tokens."


def test_every_run_is_shown_with_what_became_of_it(repo):
    runs = {run["run"]: run for run in repo.run("history", "--json").json["runs"]}

    assert {run["action"] for run in runs.values()} == {"evolve", "recheck", "learn", "dream", "write"}
    assert [runs[run]["state"] for run in (MERGED, REVERTED, OPEN)] == ["merged", "reverted", "open"]
    assert all(run["name"] in repo.run("show", run["run"]).out.lower() for run in runs.values())
    assert "the new skill `ferry-release`" in repo.run("show", LEARNED).out


def test_a_team_carries_on_from_its_runs(repo, model):
    assert repo.run("measure", OPEN).out.startswith("**Improved: `open`")
    assert repo.run("skills", "approve", OPEN).status == 0 and RULE in repo.read("skills/open/SKILL.md")
    assert repo.run("skills", "approve", "deploy").status == 0 and repo.read("skills/deploy/SKILL.md")
    assert repo.run("evolve", "reverted", "--json").json["branch"] is None

    Writer(model)
    assert repo.run("recheck", LEARNED).out.startswith("**Kept:")

    teachable(model)
    assert "scored 100% on 10 held-out cases" in repo.run("measure", FROM_TRACES).out
