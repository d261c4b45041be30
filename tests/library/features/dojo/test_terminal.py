"""`budwood dojo`, on trace files and a local repository."""

import pytest

from support.dojo import DAY, PRIVATE, SKILL, files, rule, sessions, teachable


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "traces").mkdir()
    return tmp_path / "traces"


def test_a_morning_s_run_is_approved_and_the_curve_shows_what_followed(make_repo, model, folder, chats):
    teachable(model)
    repo = make_repo(files())
    (folder / "first.jsonl").write_bytes(sessions("first", 20, ago=2 * DAY))
    assert repo.run("dojo", folder, "--json").json["weaknesses"][0]["action"] == "patch"

    [run] = repo.run("dojo", "auto", folder, "--json").json["runs"]
    calls = len(model.requests)
    assert run["verdict"] == "improved" and "Search on shout" in chats.received[0][1]["text"]
    assert "No new traces" in repo.run("dojo", "auto", folder).out
    assert set(repo.run("dojo", "auto", folder, "--json").json) == {
        "runs",
        "skipped",
        "sessions",
        "weaknesses",
        "field",
    }
    assert "is waiting for review" in repo.run("dojo", "improve", folder).out
    assert (len(model.requests), len(chats.received)) == (calls, 2)

    [proposal] = repo.run("dojo", "status", folder, "--json").json["proposals"]
    assert repo.run("skills", "approve", proposal).status == 0 and rule("roger") in repo.read(SKILL)
    assert PRIVATE not in repo.git("log", "--all", "--patch")
    assert repo.run("recheck", proposal).status == 0

    (folder / "second.jsonl").write_bytes(sessions("fine", 3, "Thanks.", ago=-2) + sessions("bad", 1, ago=-2))
    history = repo.run("dojo", "history", folder).out
    assert f"{'·' * 40} 0%" in history and "no data" in history and f"{'█' * 30}{'·' * 10} 75%" in history
    [field] = repo.run("dojo", "report", folder, "--json").json["field"]
    assert (field["before"]["sessions"], field["after"]["succeeded"], field["dropped"]) == (20, 3, False)


@pytest.mark.parametrize(
    ("marker", "text", "reason"),
    [
        ("skills/.usage.json", '\ufeff{"Shout": {"pinned": true}}', "is pinned, according to"),
        ("skills/.bundled_manifest", "other:1\r\n\r\nshout:2\r\n", "is bundled"),
        ("skills/.hub/lock.json", '{"installed": {"theirs": {"install_path": "shout"}}}', "is vendored"),
        ("config.yaml", "skills:\n  external_dirs: [skills]", "is vendored"),
        ("skills/.usage.json", "{torn", "may be pinned, since"),
    ],
)
def test_a_skill_that_hermes_files_protect_gets_no_search(make_repo, model, folder, marker, text, reason):
    repo = make_repo(files() | {marker: text})
    (folder / "first.jsonl").write_bytes(sessions("first", 3))

    named, worst = repo.run("dojo", "improve", folder, "--skill", "shout"), repo.run("dojo", "improve", folder)

    assert named.status == 2 and reason in named.err
    assert "No search was started" in worst.out and not model.requests


def test_a_pinned_skill_is_not_evolved_even_when_a_person_asks(make_repo, model):
    ran = make_repo(settings="skills: {pinned: [shout]}").run("evolve", "shout")

    assert ran.status == 2 and "remove the pin" in ran.err and not model.requests


def test_a_misspelt_command_is_not_taken_for_a_file(make_repo):
    ran = make_repo().run("dojo", "histroy")

    assert ran.status == 2 and "The commands are `analyze`" in ran.err
