"""`budwood image`, and what a repository that names an agent is told before it has one."""

import subprocess
import uuid

import pytest

from budwood.catalog.catalog import Catalog
from budwood.catalog.packages import declared_packages
from budwood.config.operator import Operator
from budwood.config.settings import Settings
from budwood.harnesses.agents.running import Installation
from budwood.harnesses.choosing import choose_harness
from budwood.models.prices import price_of
from budwood.pipeline.costs import Estimator
from budwood.repository.tree import FolderTree
from support.agents import SKILL, case, run
from support.image import build_image, build_options
from support.model import Use, in_turn
from support.repos import RULE, Repo, budwood, skill, skill_files

SCRIPT = '# /// script\n# dependencies = [\n#   "Tomli_W>=1",\n# ]\n# ///\nimport tomli_w\n'


def declared(repo):
    tree = FolderTree(repo.path)
    return declared_packages(tree, Catalog(tree).of_kind("skill"))


def test_packages_are_read_from_lists_and_from_the_headers_of_scripts(make_repo):
    listed = "\ufeff# Sheets\r\nOpenPyXL >= 3.1, <4  # why\r\npandas[excel]==2.2.3 \\\r\n  --hash=sha256:ab\r\n"
    listed += "pywin32; sys_platform == 'win32'\r\n"
    files = {"requirements.txt": listed, "scripts/apt.txt": "poppler-utils\ng++\n", "scripts/run.py": SCRIPT}

    found = declared(make_repo(skill_files() | {f"skills/shout/{name}": text for name, text in files.items()}))

    assert found.python == {"openpyxl<4,>=3.1", "pandas[excel]==2.2.3", "tomli-w>=1"}
    assert (found.system, found.refused) == ({"poppler-utils", "g++"}, [])


def test_a_declaration_that_is_more_than_a_name_is_left_out_and_named(make_repo):
    python = ["--index-url https://packages.example", "-e .", "a @ https://packages.example/a.whl", "a===$(id)", "./a"]
    system = ["-o=Dir::Etc=/tmp", "git-", "a; id", "$(id)", "./a.deb", "a b", "a*"]
    files = {"skills/shout/requirements.txt": "\n".join(python), "skills/shout/apt.txt": "\n".join(system)}

    found = declared(make_repo(skill_files() | files))

    assert (found.python, found.system, len(found.refused)) == (set(), set(), len(python) + len(system))


def test_one_command_gives_a_skills_script_its_package(model, make_repo, monkeypatch, tmp_path):
    monkeypatch.setenv("BUDWOOD_SANDBOX", "container")
    monkeypatch.setenv("BUDWOOD_SANDBOX_IMAGE", build_image())
    model.task = in_turn(Use("shell", command="python $SKILL_DIR/scripts/run.py"))
    evals = [{"prompt": "Run it.", "assertions": [{"type": "contains", "value": "exit status 0"}]}]
    repo = make_repo(skill_files(evals=evals) | {"skills/shout/scripts/run.py": SCRIPT}, "{harness: agent, repeats: 1}")
    repo.commit({"skills/shout/SKILL.md": skill() + RULE})
    without = repo.run("compare", "HEAD~", "HEAD").out
    assert "scored 0%" in without and "Scripts that need `tomli-w>=1`" in without and "`budwood image`" in without

    tag = f"localhost/budwood-command-test:{uuid.uuid4().hex}"
    monkeypatch.setenv("BUDWOOD_SANDBOX_IMAGE", tag)
    try:
        built = budwood("image", "--repo", str(repo.path), "--", *build_options(tmp_path))
        measured = repo.run("compare", "HEAD~", "HEAD").out
    finally:
        subprocess.run(["podman", "rmi", tag], capture_output=True)

    assert built.status == 0 and "It contains budwood, `tomli-w>=1`" in built.out
    assert "scored 100%" in measured and "Scripts that need" not in measured


def test_an_unknown_agent_is_refused_with_the_known_ones(make_repo):
    ran = make_repo().run("image", "--agent", "clippy")

    assert ran.status == 2 and "`claude-code`" in ran.err


@pytest.mark.parametrize("sandbox", ["process", "container"])
def test_a_run_with_no_image_of_its_agent_spends_nothing_and_offers_the_command(model, make_repo, monkeypatch, sandbox):
    monkeypatch.setenv("BUDWOOD_SANDBOX", sandbox)
    if sandbox == "container":
        monkeypatch.setenv("BUDWOOD_SANDBOX_IMAGE", build_image())

    ran = make_repo(settings="harness: codex").run("evolve", "shout")

    assert ran.status == 2 and "`budwood image --agent codex`" in ran.err and not model.requests


def test_an_agent_is_never_started_outside_a_container(model):
    outcome = run(case(("equals", "ok")), kind="command", real=Installation(name="hermes"))

    assert (outcome.score, outcome.feedback) == (None, "Hermes runs only in a container.")


def test_the_forecast_counts_the_agents_own_prompt(anthropic):
    price = price_of("anthropic/claude-sonnet-4-5", Operator())

    def usd(harness):
        estimator = Estimator("task", {"task": price}, choose_harness(Settings(harness=harness), 1, {}))
        return estimator.rollouts(SKILL, [case(("equals", "ok"))]).usd

    assert usd("agent") < usd("opencode") < usd("claude-code")


@pytest.mark.parametrize(
    ("path", "agent"), [(".claude/settings.json", "claude-code"), ("opencode.json", "opencode"), ("notes.md", None)]
)
def test_init_suggests_the_agent_that_the_repository_is_laid_out_for(tmp_path, path, agent):
    out = Repo(tmp_path / "repo", skill_files() | {path: "{}"}).run("init").out

    assert f"`harness: {agent}`" in out if agent else "harness" not in out
