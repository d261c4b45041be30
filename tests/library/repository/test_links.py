"""Links are followed inside the repository, and whatever cannot be read is named by `check` and by the run."""

import json

import pytest

from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.catalog.catalog import Catalog
from budwood.harnesses.agent import SKILLS_FOLDER
from budwood.harnesses.workspace import Workspace
from budwood.repository.git import Repository
from budwood.repository.tree import FolderTree
from budwood.sandbox.testing import CommandJob
from support.repos import RULE, Repo, cases, learnable, skill, skill_files

SHOUT = "skills/shout/SKILL.md"
STYLE = "skills/shout/references/style.md"
FOLLOWS = skill(body="Follow [the style](references/style.md).\n")
FEW = cases(train=1, val=1, holdout=6)
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 12345\n"


def link(repo, links):
    for path, target in links.items():
        (repo.path / path).parent.mkdir(parents=True, exist_ok=True)
        (repo.path / path).unlink(missing_ok=True)
        (repo.path / path).symlink_to(target)
    return repo.commit({})


def catalogs(repo):
    """Give what `check` sees, and what a run sees."""
    repository = Repository(repo.path)
    return Catalog(repository.tree_on_disk()), Catalog(repository.tree("HEAD", with_ignored=True))


@pytest.mark.parametrize(
    "links",
    [
        {STYLE: "../../../shared/style.md"},
        {"skills/shout/references": "../../shared"},
        {STYLE: "../../../hop/style.md", "hop": "shared"},
    ],
)
def test_a_linked_reference_is_loaded(make_repo, links):
    repo = make_repo({SHOUT: FOLLOWS, "shared/style.md": RULE})
    link(repo, links)

    for found in catalogs(repo):
        assert found.find("shout").version.files == {SHOUT: FOLLOWS, STYLE: RULE}
        assert found.problems == []


def test_an_edit_to_a_links_target_is_measured_on_every_skill_that_has_it(make_repo, model):
    learnable(model)
    echo = skill_files("echo", skill("echo", "Follow references/style.md.\n"), FEW)
    repo = make_repo({**skill_files(text=FOLLOWS, evals=FEW), **echo, "shared/style.md": RULE})
    link(repo, {STYLE: "../../../shared/style.md", "skills/echo/references": "../../shared"})
    repo.commit({"shared/style.md": "Answer in lower case.\n"})

    ran = repo.run("compare", "HEAD~1", "HEAD")

    assert ran.status == 1
    assert "**Regression: the change to `echo`" in ran.out and "Regression: `shout`" in ran.out


def test_a_page_outside_the_skill_is_loaded_and_its_edit_is_measured(make_repo, model):
    learnable(model)
    text = skill(body="Follow [the style](../../shared/style.md), and run ../../shared/lint.sh.\n")
    repo = make_repo({**skill_files(text=text, evals=FEW), "shared/style.md": RULE, "shared/lint.sh": "true"})
    repo.commit({"shared/style.md": "Answer in lower case.\n", "shared/lint.sh": "false"})

    ran = repo.run("compare", "HEAD~1", "HEAD")

    assert ran.status == 1
    assert "their changes were not measured: `shared/lint.sh`." in ran.out


def test_an_agent_finds_a_shared_page_where_the_skill_says():
    files, shared = {SHOUT: skill()}, {"shared/style.md": RULE}
    version = Version(kind="skill", main=SHOUT, files=files, shared=shared)

    with Workspace(version, Case(id="1", prompt="Go"), SKILLS_FOLDER, 10, {}) as scene:
        assert scene.shell.run("cat $SKILL_DIR/../../shared/style.md", 10) == (0, RULE)


def test_a_search_commits_to_the_links_target_and_its_merge_is_seen(make_repo, model):
    learnable(model)
    repo = make_repo({**skill_files(), "shared/shout.md": skill()})
    link(repo, {SHOUT: "../../shared/shout.md"})

    run = repo.run("evolve", "shout", "--json").json

    assert run["verdict"] == "improved"
    assert repo.git("diff", "--name-status", "main", run["branch"]) == "M\tshared/shout.md"
    repo.git("merge", "-q", "--squash", run["branch"])
    repo.commit({})
    assert RULE in (repo.path / SHOUT).read_text() and (repo.path / SHOUT).is_symlink()
    assert "merged" in repo.run("history").out


def test_links_for_other_agents_repeat_no_skill_and_no_prompt(make_repo):
    repo = make_repo({**skill_files(), "AGENTS.md": "# Style\n\nBe brief.\n"})
    link(
        repo,
        {".claude/skills": "../skills", ".gemini/skills/shout/SKILL.md": f"../../../{SHOUT}", "CLAUDE.md": "AGENTS.md"},
    )
    link(repo, {"skills/shout/up": "..", "skills/loop": "loop"})

    found = repo.run("check", "--json").json

    assert [each["path"] for each in found["artifacts"]] == [SHOUT, "AGENTS.md"]
    passed_over = {each["path"] for each in found["passed_over"]}
    assert {".claude/skills/shout/SKILL.md", ".gemini/skills/shout/SKILL.md", "CLAUDE.md"} <= passed_over


@pytest.mark.parametrize("target", ["../evals/evals.json", "../../../.env", "../../../../private.md"])
def test_a_link_shows_the_agent_no_case_no_key_and_nothing_from_outside(make_repo, tmp_path, target):
    (tmp_path / "private.md").write_text("Private")
    repo = make_repo({**skill_files(text=FOLLOWS), ".env": "A=1"})
    link(repo, {STYLE: target})

    for entry in (found.find("shout") for found in catalogs(repo)):
        assert (entry.version.files, entry.version.assets) == ({SHOUT: FOLLOWS}, {})
        assert "references/style.md" in entry.gaps[0]


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({STYLE: POINTER}, "in Git LFS"),
        ({STYLE: RULE, ".gitignore": "references/\n"}, "ignored by git"),
        ({STYLE: RULE.encode("utf-16")}, "not UTF-8"),
        ({}, "not in the repository"),
    ],
)
def test_a_reference_that_cannot_be_read_is_named_by_check_and_by_the_run(make_repo, model, files, why):
    repo = make_repo({**skill_files(text=FOLLOWS, evals=FEW), **files})
    repo.commit({SHOUT: FOLLOWS + "Be kind.\n"})

    for command in (("check",), ("compare", "HEAD~1", "HEAD"), ("evolve", "shout", "--dry-run")):
        assert f"Runs leave out `references/style.md`: {why}" in repo.run(*command).out


def test_check_sees_the_pointer_that_a_commit_has_for_a_file_that_is_whole_on_disk(make_repo):
    evals = [{**FEW[0], "files": ["data.csv"]}]
    repo = make_repo({**skill_files(evals=evals), "skills/shout/data.csv": POINTER})
    repo.write({".gitattributes": "*.csv filter=lfs\n", "skills/shout/data.csv": "a,b\n"})

    for entry in (found.find("shout") for found in catalogs(repo)):
        assert entry.cases[0].files == {}
        assert "(`skills/shout/data.csv`): in Git LFS" in entry.gaps[0]


def test_skills_in_a_submodule_or_an_ignored_folder_are_named_as_out_of_reach(make_repo, model, tmp_path):
    other = Repo(tmp_path / "other", {"far/SKILL.md": skill("far")})
    repo = make_repo({**skill_files(), ".gitignore": ".claude/\n", ".claude/skills/mine/SKILL.md": skill("mine")})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(other.path), "more")
    repo.commit({})

    found = repo.run("check", "--json").json

    assert [each["name"] for each in found["artifacts"]] == ["shout"]
    assert [each["path"] for each in found["problems"]] == [".claude/skills/mine/SKILL.md", "more"]
    assert "`more` is left out: it is in a git submodule" in repo.run("evolve", "far").err
    assert "ignored by git" in repo.run("evolve", "mine").err
    repo.git("update-index", "--cacheinfo", f"160000,{other.commit({})},more")
    repo.git("commit", "-qm", "Update the submodule")
    assert "their changes were not measured: `more`" in repo.run("compare", "HEAD~1", "HEAD").out


def test_a_reference_in_another_letter_case_is_loaded_and_named(make_repo):
    repo = make_repo({SHOUT: skill(body="See [forms](FORMS.md).\n"), "skills/shout/forms.md": RULE})

    entry = Catalog(FolderTree(repo.path)).find("shout")

    assert entry.version.files["skills/shout/forms.md"] == RULE
    assert "`forms.md` in another letter case" in entry.problems[0].message


def test_a_write_to_a_linked_memory_keeps_the_link(make_repo):
    repo = make_repo({**skill_files(), "shared/facts.md": "- One.\n"})
    link(repo, {"MEMORY.md": "shared/facts.md"})

    assert repo.run("memory", "add", "Two.").status == 0

    assert repo.read("shared/facts.md") == "- One.\n- Two.\n"
    assert (repo.path / "MEMORY.md").is_symlink()


def test_a_pinned_skill_is_not_edited_through_a_link(make_repo, model):
    files = {**skill_files(text=FOLLOWS), **skill_files("house"), "skills/house/references/style.md": "Be brief.\n"}
    repo = make_repo(files, settings="skills: {pinned: [house]}")
    link(repo, {STYLE: "../../house/references/style.md"})

    assert "shares `skills/house/references/style.md`" in repo.run("evolve", "shout").err
    assert model.requests == []


def test_checks_in_a_file_or_a_key_that_is_not_read_are_named(make_repo):
    evals = [{**FEW[0], "forbidden_phrases": ["sorry"]}]
    repo = make_repo({**skill_files(evals=evals), "skills/shout/evals/more.yaml": "examples: [{ask: Go}]"})

    key, file = catalogs(repo)[1].find("shout").gaps

    assert "`forbidden_phrases`" in key and "`skills/shout/evals/more.yaml`" in file


def test_a_test_command_finds_the_links(make_repo, tmp_path, monkeypatch):
    repo = make_repo({SHOUT: FOLLOWS, "shared/style.md": "Old"})
    link(repo, {"skills/shout/references": "../../shared"})
    job = CommandJob.on(Repository(repo.path).tree("HEAD"), f"cat {STYLE}", 10).with_files({"shared/style.md": "New"})
    monkeypatch.chdir(tmp_path)

    assert job.perform(None).output.strip() == "New"


def test_a_groups_own_skill_hides_none_below_it_and_check_names_the_rest(make_repo):
    skills = ["sales", "sales/leads", "sales/skills/quotes", "sales/leads/scoring"]
    others = ["sales/assets/sample", "sales/tests/broken", "tests/fixtures/a", "skills/.archive/old"]
    files = {f"{folder}/SKILL.md": skill(folder.rpartition("/")[2]) for folder in skills + others}
    repo = make_repo({**files, "sales/leads/data/evals.json": json.dumps({"evals": FEW})})
    link(repo, {".gemini/skills/sample/SKILL.md": "../../../sales/assets/sample/SKILL.md"})
    others.append(".gemini/skills/sample")

    found, shown = repo.run("check", "--json").json, repo.run("check").out

    assert {each["path"] for each in found["artifacts"]} == {f"{folder}/SKILL.md" for folder in skills}
    left_out = {*(f"{folder}/SKILL.md" for folder in others), "sales/leads/data/evals.json"}
    assert {each["path"] for each in found["passed_over"]} == left_out
    assert all(path in shown for path in left_out)
    assert list(catalogs(repo)[0].find("sales").version.assets) == ["sales/assets/sample/SKILL.md"]


@pytest.mark.parametrize(
    "command", [("compare", "main", "mine"), ("memory",), ("skills", "pending"), ("evolve", "shout", "--dry-run")]
)
def test_a_command_that_reads_commits_says_once_what_is_uncommitted(make_repo, model, command):
    repo = make_repo()
    repo.git("checkout", "-qb", "mine")
    repo.write({SHOUT: skill(body="Changed.\n")})

    said = repo.run(*command).err

    assert said.count(f"uncommitted changes are left out, and left alone: `{SHOUT}`") == 1
