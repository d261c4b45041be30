"""The command line on repositories, and machines, that are not in the usual state."""

import os
import subprocess
import sys

import pytest

from support.repos import RULE, budwood, learnable, skill, skill_files

SKILL = "skills/shout/SKILL.md"


def test_a_detached_work_tree_of_a_shallow_clone_with_hooks_and_no_identity(model, make_repo, tmp_path, monkeypatch):
    learnable(model)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    origin = make_repo({f"mes compétences/{path}": text for path, text in skill_files().items()})
    origin.commit({"README.md": "Hello"})
    origin.git("clone", "--depth=1", origin.path.as_uri(), str(tmp_path / "clone"))
    origin.git("-C", str(tmp_path / "clone"), "worktree", "add", "--detach", str(tmp_path / "à côté"))
    hook = tmp_path / "clone/.git/hooks/pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    folder = tmp_path / "à côté" / "mes compétences"

    result = budwood("evolve", "shout", "--json", "--repo", folder).json

    assert (result["verdict"], result["path"]) == ("improved", f"mes compétences/{SKILL}")
    assert "inside a repository" in budwood("check", "--repo", folder).err
    assert budwood("skills", "approve", "--repo", folder).status == 0 and RULE in (folder / SKILL).read_text()


def test_a_branch_named_budwood_is_refused_before_anything_is_spent(model, make_repo):
    repo = make_repo()
    repo.git("switch", "-c", "budwood")

    ran = repo.run("evolve", "shout")

    assert (ran.status, model.requests) == (2, []) and "git branch -m budwood" in ran.err


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write anywhere")
def test_a_repository_that_cannot_be_written_is_refused_before_anything_is_spent(model, make_repo):
    repo = make_repo()
    (repo.path / ".git/objects").chmod(0o555)

    ran = repo.run("evolve", "shout")

    assert (ran.status, model.requests) == (2, []) and "cannot be written" in ran.err


def test_a_repository_that_git_refuses_is_not_said_to_have_no_commit(make_repo, monkeypatch):
    repo = make_repo()
    for name, value in {
        "TEST_ASSUME_DIFFERENT_OWNER": "1",
        "CONFIG_GLOBAL": os.devnull,
        "CONFIG_NOSYSTEM": "1",
    }.items():
        monkeypatch.setenv(f"GIT_{name}", value)

    ran = repo.run("history")

    assert ran.status == 2 and "safe.directory" in ran.err


def test_a_damaged_index_is_named_with_no_traceback(model, make_repo):
    repo = make_repo()
    repo.write({".git/index": "damaged"})

    ran = repo.run("evolve", "shout")

    assert ran.status == 2 and ran.err.startswith("Error: git failed") and "index" in ran.err


def test_a_machine_with_no_git_is_told_so(make_repo, tmp_path):
    command = [sys.executable, "-c", "from budwood_handlers.cli import main; main()", "check"]
    repo = make_repo()

    ran = subprocess.run(command, cwd=repo.path, env={"PATH": str(tmp_path)}, capture_output=True, text=True)

    assert ran.returncode == 2 and ran.stderr.startswith("Error: git is not installed.")


def test_approving_on_another_branch_brings_the_edit_and_none_of_the_work_under_it(model, make_repo):
    learnable(model)
    repo = make_repo()
    repo.git("switch", "-c", "unfinished")
    repo.commit({"draft.txt": "Not for main."})
    repo.run("evolve", "shout")
    repo.git("switch", "main")
    assert "draft.txt" not in repo.run("skills", "diff").out

    assert repo.run("skills", "approve").status == 0

    assert RULE in repo.read(SKILL) and not (repo.path / "draft.txt").exists()


def test_compare_says_when_it_is_not_measuring_what_was_probably_meant(model, make_repo):
    repo = make_repo()
    repo.git("branch", "behind")
    repo.commit({"README.md": "Hello"})
    repo.write({SKILL: skill() + RULE})

    assert "count as undone" in repo.run("compare", "main", "behind").err
    assert "uncommitted" in repo.run("compare", "main", "HEAD").err


@pytest.mark.parametrize(("hashes", "cause"), [("sha1", "Commit first"), ("sha256", "SHA-256")])
def test_a_new_repository_that_cannot_be_used_is_told_why(model, tmp_path, hashes, cause):
    subprocess.run(["git", "init", "-q", f"--object-format={hashes}", tmp_path], check=True)

    ran = budwood("evolve", "shout", "--repo", tmp_path)

    assert ran.status == 2 and cause in ran.err


@pytest.mark.parametrize("arguments", [["history"], ["check"], ["--help"]])
def test_a_reader_that_leaves_is_not_told_of_a_regression(make_repo, arguments):
    command = [sys.executable, "-c", "from budwood_handlers.cli import main; main()", *arguments]
    reader, writer = os.pipe()
    os.close(reader)

    with os.fdopen(writer, "wb") as closed:
        ran = subprocess.run(command, cwd=make_repo().path, stdout=closed, stderr=subprocess.PIPE, text=True)

    assert (ran.returncode, ran.stderr) == (141, "")
