"""The ledger branch: concurrent writers, damage, and records from other releases."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from budwood.artifacts.model import Artifact, Version
from budwood.ledger.record import Result, Run
from budwood.ledger.store import BRANCH, Ledger
from budwood.pipeline.assess import describe_edit
from budwood.repository.git import Remote, Repository
from support.paths import STORED
from support.repos import RULE, Repo, cases, learnable, skill_files

FORMAT_1 = STORED / "ledger_format_1"


def with_ledger(repo, files):
    store = Repository(repo.path)
    store.move_branch(BRANCH, store.commit(None, files, "Ledger", datetime.now(UTC)), None)
    return repo


@pytest.mark.parametrize("remote", [False, True])
def test_writers_at_the_same_moment_lose_nothing(make_repo, tmp_path, remote):
    repo = make_repo()

    def write(writer):
        origin = Remote(str(repo.path), lambda: "token")
        ledger = Ledger(Repository.clone(origin, tmp_path / str(writer)) if remote else Repository(repo.path))
        for name in (f"r-{writer}a", "r-shared", f"r-{writer}b"):
            ledger.add(Run(id=name, action="compare", time=datetime.now(UTC), base="0"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))

    assert len(Ledger(Repository(repo.path)).runs) == int(repo.git("rev-list", "--count", BRANCH)) == 9


def test_a_clone_reads_the_ledger_and_proposals_that_it_fetched(model, make_repo, tmp_path):
    learnable(model)
    origin = make_repo()
    run = origin.run("evolve", "shout", "--json").json["run"]
    clone = Repo(tmp_path / "clone", {})
    clone.git("remote", "add", "origin", str(origin.path))
    clone.git("fetch")
    clone.git("reset", "--hard", "origin/main")

    assert run in clone.run("skills", "pending").out
    assert clone.run("skills", "approve", run).status == 0
    clone.git("push", "origin", BRANCH)
    assert origin.run("show", run, "--json").json["state"] == "merged"


def test_records_of_the_first_format_still_open_whole(make_repo):
    files = {path.relative_to(FORMAT_1).as_posix(): path.read_bytes() for path in FORMAT_1.rglob("*.json")}
    repo = with_ledger(make_repo(), files)

    rows = repo.run("history", "--json").json["runs"]

    assert [(row["action"], row["verdict"], row["state"]) for row in rows] == [
        ("recheck", "regressed", None),
        ("evolve", "improved", "merged"),
    ]
    assert "scored 100% on 6 held-out cases" in repo.run("show", rows[1]["run"]).out
    for run in Ledger(Repository(repo.path)).runs:
        assert holds(run.model_dump(mode="json"), json.loads(files[f"runs/{run.id}.json"]))


def holds(read, stored):
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    return all(map(holds, read, stored)) and len(read) == len(stored) if isinstance(stored, list) else read == stored


def overwrite(repo, files):
    store, tip = Repository(repo.path), repo.git("rev-parse", BRANCH)
    store.move_branch(BRANCH, store.commit(tip, files, "Damage", datetime.now(UTC)), tip)


def sizes(repo):
    rows = map(str.split, repo.git("ls-tree", "-rl", BRANCH).splitlines())
    return {row[4]: int(row[3]) for row in rows}


@pytest.mark.parametrize(("content", "said"), [(b'{"format": 3}', "Upgrade budwood"), (b"{", "is damaged")])
def test_a_record_that_cannot_be_read_is_named_and_stops_only_its_own_report(model, make_repo, content, said):
    learnable(model)
    repo = with_ledger(make_repo(), {"runs/r-1.json": content})

    ran, listing, shown = repo.run("evolve", "shout"), repo.run("history", "--json"), repo.run("show", "r-1")

    assert ran.status == 0 and "runs/r-1.json" in ran.out
    assert [row["verdict"] for row in listing.json["runs"]] == ["improved"] and "runs/r-1.json" in listing.err
    assert shown.status == 2 and said in shown.err


def test_a_damaged_record_stops_a_search_on_its_own_skill_alone(model, make_repo):
    learnable(model)
    repo = make_repo(skill_files() | skill_files("other", evals=cases(word="item")), "max_neighbours: 0")
    path = f"runs/{repo.run('evolve', 'shout', '--json').json['run']}.json"
    overwrite(repo, {path: repo.read(path, BRANCH)[:2000].encode()})

    refused = repo.run("evolve", "shout")

    assert refused.status == 2 and path in refused.err
    assert repo.run("evolve", "other", "--json").json["verdict"] == "improved"


def test_a_damaged_event_still_says_what_became_of_its_proposal(model, make_repo):
    learnable(model)
    repo = make_repo()
    run = repo.run("evolve", "shout", "--json").json["run"]
    repo.run("skills", "approve")
    overwrite(repo, {f"events/{run}-merged.json": b"\xff"})

    assert repo.run("history", "--json").json["runs"][0]["state"] == "merged"
    assert repo.run("revert", run).status == 0


def test_an_input_is_stored_once_and_long_replies_beside_the_record(model, make_repo):
    data, padding = "1,2\n" * 25_000, " 0" * 1000
    learnable(model)
    evals = [{**case, "files": ["evals/data.csv"]} for case in cases()]
    repo = make_repo({**skill_files(evals=evals), "skills/shout/evals/data.csv": data}, "harness: chat")
    model.task = lambda r: ("WORD" if RULE in r.system else "word") + padding

    first, second = (repo.run("evolve", "shout", "--json").json["run"] for _ in range(2))

    assert [size for path, size in sizes(repo).items() if path.startswith("inputs/")] == [len(data)]
    assert sizes(repo)[f"runs/{first}.json"] < 30_000
    assert {text for case in Ledger(Repository(repo.path)).get(second).cases for text in case.files.values()} == {data}
    assert "WORD 0 0" in repo.run("show", second).out
    overwrite(repo, {f"replies/{second}.json": b"[]"})
    assert "Replies: left out" in repo.run("show", second).out


def test_merges_and_reverts_are_found_with_as_many_git_processes_for_ten_as_for_two(make_repo, tmp_path, monkeypatch):
    repo, path, counts = make_repo(), "skills/shout/SKILL.md", []
    ledger, artifact = Ledger(Repository(repo.path)), Artifact(kind="skill", name="shout", path=path)
    for number in range(10):
        base, texts = repo.git("rev-parse", "HEAD"), (repo.read(path), f"{repo.read(path)}Rule {number}.\n")
        edit = describe_edit(*(Version(kind="skill", main=path, files={path: text}) for text in texts))
        results = (Result(artifact=artifact, verdict="improved", edit=edit),)
        ledger.add(
            Run(
                id=f"r-{number}",
                action="evolve",
                time=datetime.now(UTC),
                base=base,
                branch=str(number),
                results=results,
            )
        )
        repo.commit({path: texts[1]})
        if number in (1, 9):
            repo.git("revert", "--no-edit", "HEAD")
            with monkeypatch.context() as patch:
                patch.setenv("GIT_TRACE", str(trace := tmp_path / f"trace-{number}"))
                states = [line.split("|")[-2].strip() for line in repo.run("history").out.splitlines()[2:]]
            counts.append(trace.read_text().count("built-in: git"))

    assert states == ["reverted", *["merged"] * 7, "reverted", "merged"]
    assert counts[0] == counts[1]
