"""budwood as it is installed, away from this checkout, and with its jobs in a real sandbox."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support.image import ROOT, SOURCES, build_image
from support.model import KEY
from support.repos import Repo, learnable, skill_files


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_evolves_a_skill(model, make_repo, tmp_path, source):
    found = (file for name in SOURCES for file in (ROOT / name, *(ROOT / name).rglob("*")))
    files = [file for file in found if file.is_file() and file.suffix != ".pyc"]
    project = Repo(tmp_path / "project", {str(file.relative_to(ROOT)): file.read_bytes() for file in files})
    target, home = f"git+{project.path.as_uri()}", tmp_path / "venv"
    if source == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=project.path)
        (target,) = project.path.glob("dist/*.whl")
    venv.create(home, symlinks=True)
    # The dependencies are borrowed, to save minutes. Python reads no .pth file of theirs, so not this checkout.
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(home / "bin/python", "-m", "pip", "install", "--ignore-installed", "--no-deps", "--no-build-isolation", target)
    learnable(model)

    result = run(home / "bin/budwood", "evolve", "shout", "--json", cwd=make_repo().path)

    assert json.loads(result)["verdict"] == "improved"
    assert "<h2>Audit" in run(home / "bin/budwood", "show", json.loads(result)["run"], "--html", cwd=tmp_path / "repo")
    assert next(home.glob("lib/*/*/budwood_handlers/github/app.yml")).read_text() == (ROOT / "app.yml").read_text()
    for name, source_name in (("Dockerfile", "Dockerfile"), ("project.toml", "pyproject.toml")):
        assert next(home.glob(f"lib/*/*/budwood_handlers/image/{name}")).read_text() == (ROOT / source_name).read_text()
    assert Path(run(home / "bin/python", "-c", "import budwood; print(budwood.__file__)", cwd="/")).is_relative_to(home)


def test_help_imports_nothing_heavy():
    program = "from budwood_handlers.cli import main; main()"
    ran = subprocess.run([sys.executable, "-X", "importtime", "-c", program, "--help"], capture_output=True, text=True)

    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "evolve" in ran.stdout and "typer" in imported
    assert not imported & {"dspy", "gepa", "scipy", "flask", "dbos", "github", "git", "pydantic"}


def test_a_run_in_a_container_has_no_network_key_token_or_git_folder(model, make_repo, monkeypatch):
    secrets = {"GITHUB_TOKEN": "token-of-the-host", "BUDWOOD_WEBHOOK_SECRET": "secret-of-the-host"}
    for name, value in {**secrets, "BUDWOOD_SANDBOX": "container", "BUDWOOD_SANDBOX_IMAGE": build_image()}.items():
        monkeypatch.setenv(name, value)
    probe = f"""set -e
        test "$(ls /sys/class/net)" = lo
        if curl --silent --max-time 2 {model.url}; then exit 3; fi
        if (env; cat /proc/[0-9]*/environ) 2>&1 | grep -a -e {KEY[:-1]}. -e of-the-hos.; then exit 4; fi
        test -f skills/shout/SKILL.md -a ! -e .git -a "$(id -u)" != 0
    """
    learnable(model)
    repo = make_repo({**skill_files(), "probe.sh": probe}, "test_command: sh probe.sh")

    result = repo.run("evolve", "shout", "--json").json

    assert result["verdict"] == "improved", result["audit"]["gate"]
    assert "`sh probe.sh` exited 0" in result["audit"]["gate"]
    assert "in a container" in repo.run("show", result["run"]).out
    assert result["run"] not in run("podman", "ps", "--all")
