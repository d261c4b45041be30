"""The image on a runner that starts with nothing but the workflow's cache. The engine is a stand-in."""

import os
import shutil
import subprocess
import sys

import yaml

from budwood.harnesses.agents.known import AGENTS
from budwood.repository.tree import FolderTree
from budwood_action.image import provide_image
from support.action import open_actions
from support.paths import ROOT
from support.repos import skill_files

ENGINE = """#!{python}
import json, pathlib, sys
home, words = pathlib.Path(sys.argv[0]).parent, sys.argv[1:]
image = home / "image"
with (home / "log").open("a") as log:
    print(words[0], file=log)
if words[0] == "build":
    held = " ".join(word.split("=", 2)[2] for word in words if word.startswith("--build-arg="))
    sys.exit(1) if "no-such-package" in held else image.write_text(held)
elif words[0] == "save":
    pathlib.Path(words[1].partition("=")[2]).write_text(image.read_text())
elif words[0] == "load":
    image.write_text(pathlib.Path(words[1].partition("=")[2]).read_text())
elif words[0] == "image":
    print(json.dumps({{"budwood.holds": image.read_text()}}))
"""


def install_engine(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "docker").write_text(ENGINE.format(python=sys.executable))
    (folder / "docker").chmod(0o755)


def test_the_action_builds_an_image_once_and_again_when_the_skills_need_more(make_repo, tmp_path, monkeypatch):
    repo, runner, archive = make_repo(settings="harness: codex"), tmp_path / "runner", tmp_path / "image.tar"
    monkeypatch.setenv("PATH", str(runner))

    def on_a_new_runner():
        install_engine(runner)
        is_saved = provide_image("budwood", FolderTree(repo.path), archive)
        return is_saved, (runner / "log").read_text().split().count("build"), (runner / "image").read_text().split()

    codex = AGENTS["codex"].pinned
    assert on_a_new_runner() == (True, 1, [codex])
    assert on_a_new_runner() == (False, 0, [codex])
    repo.write({"skills/shout/apt.txt": "jq"})
    assert on_a_new_runner() == (True, 1, [codex, "jq"])
    repo.write({"skills/shout/apt.txt": "no-such-package"})
    assert on_a_new_runner() == (False, 1, [codex, "jq"])


def test_a_paid_run_builds_for_the_default_branch_and_asks_for_the_image_to_be_cached(tmp_path, model, monkeypatch):
    runner, archive = tmp_path / "runner", tmp_path / "image.tar"
    install_engine(runner)
    (runner / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(runner))
    monkeypatch.delenv("BUDWOOD_SANDBOX")
    with open_actions(tmp_path, model) as actions:
        actions.inputs["IMAGE_ARCHIVE"] = str(archive)
        files = skill_files() | {".github/budwood.yml": "harness: hermes", "skills/shout/apt.txt": "jq"}
        repo = actions.github.create_repo("acme/skills", files)
        actions.events()
        repo.open_issue("Improve it", "/evolve shout")
        (finished,) = actions.finish_jobs()

    assert finished.outputs["image-saved"] == "true"
    assert archive.read_text().split() == [AGENTS["hermes"].pinned, "jq"]


def test_the_install_is_cached_apart_for_each_set_of_extras_and_the_image_is_not(tmp_path):
    step = yaml.safe_load((ROOT / "action/action.yml").read_text())["runs"]["steps"][0]

    def names(model):
        output = tmp_path / model.replace("/", "-")
        given = {"BUDWOOD_MODEL": model, "GITHUB_ACTION_PATH": str(ROOT / "action"), "GITHUB_OUTPUT": str(output)}
        subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=os.environ | given, check=True)
        return dict(line.split("=", 1) for line in output.read_text().splitlines())

    plain, other, local = names("openai/a"), names("anthropic/b"), names("local")

    assert plain == other and (plain["extra"], local["extra"]) == ("", "[local]")
    assert plain["install"] != local["install"] and plain["image"] == local["image"]
