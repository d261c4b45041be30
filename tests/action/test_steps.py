"""`budwood init`, and the workflow and steps as GitHub would read them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from budwood.config.settings import Settings
from budwood.config.template import SETTINGS_FILE
from support.action import PERMISSIONS, ROOT, open_actions
from support.app import MANIFEST
from support.proposals import make_repo
from support.repos import Repo, learnable, skill_files

WORKFLOW, SETTINGS = ".github/workflows/budwood.yml", ".github/budwood.yml"
FORKS = ".github/workflows/budwood-forks.yml"
ACTION = yaml.safe_load((ROOT / "action/action.yml").read_text())


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", skill_files())


def test_init_writes_its_files_at_the_root_and_never_overwrites(repo, monkeypatch):
    monkeypatch.setenv("BUDWOOD_API_BASE", "https://gateway.example/v1")
    repo.git("branch", "-m", "trunk")
    ran = repo.run("init", "--model", "anthropic/some-model", "--uses", "acme/budwood/action@abc123")
    workflow = yaml.safe_load((repo.path / WORKFLOW).read_text())
    (step,) = workflow["jobs"]["budwood"]["steps"]
    assert (step["uses"], step["env"]["BUDWOOD_MODEL"]) == ("acme/budwood/action@abc123", "anthropic/some-model")
    assert workflow[True]["push"] == {"branches": ["trunk"]} and workflow["permissions"] == {}
    assert ran.status == 0 and "Allow GitHub Actions to create" in ran.out and "start no CI" in ran.out
    assert "Add `BUDWOOD_API_BASE` to the workflow" in ran.out
    assert repo.git("diff", "--cached") == "" and repo.run("check").status == 0

    repo.write({WORKFLOW: "mine", SETTINGS: None, ".github/budwood.yaml": "revert: open"})
    again = repo.run("init").out
    assert again.count("as it is") == 3 and "set `uses`" not in again
    assert (repo.path / WORKFLOW).read_text() == "mine" and not (repo.path / SETTINGS).exists()


@pytest.mark.parametrize("option", ["--model", "--uses"])
def test_init_refuses_what_would_change_the_workflow_s_meaning(repo, option):
    ran = repo.run("init", option, "a/b@c\n${{ secrets.OTHER }}")
    assert ran.status == 2 and not (repo.path / ".github").exists()


def test_the_settings_file_means_the_defaults_and_each_example_in_it_is_valid():
    assert yaml.safe_load(SETTINGS_FILE) is None
    examples = "\n".join(line[2:] for line in SETTINGS_FILE.splitlines()[2:] if line.startswith("# "))
    assert Settings.model_validate(yaml.safe_load(examples)).budget.usd == 2


def test_the_workflow_asks_for_what_the_app_does_and_no_expression_reaches_a_shell():
    assert MANIFEST["default_permissions"] == PERMISSIONS | {"metadata": "read"}
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


@pytest.mark.parametrize("linter", [["actionlint"], ["zizmor", "--offline", str(ROOT / "action/action.yml")]])
def test_the_linters_find_nothing(repo, linter):
    program = shutil.which(linter[0], path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if not program:
        pytest.skip(f"{linter[0]} is not installed.")
    repo.run("init")
    done = subprocess.run([program, *linter[1:], WORKFLOW, FORKS], cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_real_step_handles_a_hostile_issue_in_a_hostile_checkout(tmp_path, model):
    learnable(model)
    (tmp_path / "budwood_action.py").write_text("open('ran', 'w')")
    with open_actions(tmp_path, model) as actions:
        repo = make_repo(actions, holdout=7)
        repo.open_issue('"; touch ran; `touch ran` $(touch ran)\n::set-output name=verdict::x', "/evolve shout")
        (event,) = actions.events()
        variables = actions.variables(event.event, event.payload) | {"INPUT_PYTHON": sys.executable}
        (step,) = [step for step in ACTION["runs"]["steps"] if step.get("id") == "handle"]
        environment = os.environ | dict.fromkeys(step["env"], "") | variables
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", step["run"]],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        finished = actions.finished(done.returncode, variables)

    assert finished.status == 0, done.stdout + done.stderr
    assert set(finished.outputs) == set(ACTION["outputs"]) and finished.outputs["verdict"] == "improved"
    assert json.loads(finished.outputs["runs"])[0]["branch"] == repo.pulls[0].branch
    assert done.stdout.startswith("::stop-commands::") and not (tmp_path / "ran").exists()
    assert variables["INPUT_TOKEN"] not in done.stdout + done.stderr
