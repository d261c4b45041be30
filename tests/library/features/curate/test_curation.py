"""Archiving, restoring, pinning and merging skills."""

import json

import pytest

from support.learning import loaded, trace
from support.model import Refusal
from support.repos import skill, skill_files

BODY = (
    "Build the container image, push it to the registry, wait for the rollout, and watch the error dashboard.\n\n"
    "## Pitfalls\n\n- Announce risky changes in the release channel.\n"
)


def with_case(name, body, phrase):
    case = {"id": 1, "prompt": f"How do I {name}?", "assertions": [{"type": "icontains", "value": phrase}]}
    return skill_files(name, skill(name, body), [case])


@pytest.fixture
def twins(make_repo, writer):
    files = with_case("deploy", BODY, "registry") | with_case("ship", f"{BODY}- Never on Fridays.\n", "Fridays")
    return make_repo(files | {"skills/ship/scripts/go.sh": "true\n"}, "repeats: 1")


def test_archive_restore_and_pin_do_as_they_say(make_repo):
    usage = {"other": {"use_count": 3, "unknown": 1}}
    repo = make_repo(
        {"skills/ops/go/SKILL.md": skill("go"), "skills/ops/go/run.sh": "true", "skills/.usage.json": json.dumps(usage)}
    )
    (repo.path / "skills/ops/go/run.sh").chmod(0o755)
    repo.commit({})

    assert repo.run("skills", "pin", "go").status == 0 and "is pinned" in repo.run("skills", "archive", "go").err
    assert json.loads(repo.read("skills/.usage.json")) == usage | {"go": {"pinned": True}}
    assert repo.run("skills", "pin", "go", "--off").status == repo.run("skills", "archive", "go").status == 0
    assert repo.run("check", "--json").json["artifacts"] == [] and repo.read("skills/.archive/go/SKILL.md") == skill(
        "go"
    )
    assert repo.run("skills", "restore", "go").status == 0
    assert repo.git("ls-files", "-s", "skills/go/run.sh").startswith("100755")
    assert "is not archived" in repo.run("skills", "restore", "go").err


def test_stale_skills_are_proposed_for_the_archive_and_dead_references_are_flagged(make_repo, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    files = {f"skills/{name}/SKILL.md": skill(name) for name in ("idle", "kept", "helper-skill")}
    files["skills/busy/SKILL.md"] = skill("busy", "Run tools/old.sh, then use helper-skill. Write out.txt.\n")
    repo = make_repo(files | {"tools/old.sh": "", "MEMORY.md": "See tools/old.sh."}, "skills: {pinned: [kept]}")
    repo.commit({"tools/old.sh": None})
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    repo.commit({"skills/fresh/SKILL.md": skill("fresh")})
    (tmp_path / "week.jsonl").write_bytes(trace(loaded("busy"), copies=10))
    (tmp_path / "old.jsonl").write_bytes(trace(loaded("idle"), name="old", days_ago=45))
    assert repo.run("skills", "curate", tmp_path / "week.jsonl", "--json").json["runs"] == []

    found = repo.run("skills", "curate", tmp_path / "week.jsonl", tmp_path / "old.jsonl", "--json").json

    assert [(run["name"], run["verdict"]) for run in found["runs"]] == [("idle", "unproven")]
    assert found["dead_references"] == [
        {"path": path, "names": "tools/old.sh"} for path in ("skills/busy/SKILL.md", "MEMORY.md")
    ]
    assert repo.run("skills", "approve", "idle").status == 0 and (repo.path / "skills/.archive/idle/SKILL.md").exists()


def test_f24_a_duplicate_is_archived_only_in_the_commit_that_holds_its_replacement(twins):
    [run] = twins.run("skills", "curate", "--json").json["runs"]

    assert (twins.path / "skills/ship/SKILL.md").exists() and twins.git(
        "rev-list", "--count", f"main..{run['branch']}"
    ) == "1"
    assert "`ship`: 100% to 100% on 1 case" in run["audit"]["gate"]
    assert twins.run("skills", "approve").status == 0
    assert twins.read("skills/deploy/SKILL.md") == skill("deploy", f"{BODY}- Never on Fridays.\n")
    assert twins.read("skills/deploy/scripts/go.sh") and twins.read("skills/.archive/ship/SKILL.md")
    assert [(each["name"], each["cases"]) for each in twins.run("check", "--json").json["artifacts"]] == [("deploy", 2)]


def test_f24_nothing_is_archived_when_the_model_fails_halfway(twins, model):
    model.task = lambda request: Refusal(401) if len(model.requests) > 2 else request.system

    ran = twins.run("skills", "curate")

    assert ran.status == 2 and "could not finish" in ran.out
    assert twins.branches == ["budwood/ledger", "main"] and ".archive" not in twins.git("ls-files")


def test_a_merge_keeps_a_line_that_is_only_a_part_of_the_keepers(make_repo, writer):
    files = with_case("deploy", f"{BODY}- Never force the push.\n", "rollout")
    repo = make_repo(files | with_case("ship", f"{BODY}- Force the push.\n", "rollout"), "repeats: 1")

    [run] = repo.run("skills", "curate", "--json").json["runs"]

    assert "- Never force the push.\n- Force the push.\n" in repo.read("skills/deploy/SKILL.md", run["branch"])
