"""`budwood evolve --dry-run` and `--pr`."""

import dataclasses
import subprocess

import pytest

from support import shrinking
from support.app import Stage, fake_github
from support.proposals import make_repo as make_on_github
from support.repos import RULE, Repo, cases, learnable, skill_files


def test_a_dry_run_forecasts_the_real_one_and_calls_no_model(model, make_repo, monkeypatch):
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_INPUT_TOKENS", "3")
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS", "0")
    learnable(model)
    repo = make_repo()
    plan = repo.run("evolve", "shout", "--dry-run", "--max-rollouts", 60, "--json").json
    said = repo.run("evolve", "shout", "--dry-run").out
    assert not model.requests and repo.branches == ["main"]
    assert plan["cases"] == {"train": 8, "val": 4, "holdout": 12} and plan["usd"] > 0
    assert (plan["cases_needed"], plan["smallest_gain"], plan["search_rollouts"]) == (6, 0.5, 60)
    assert "smallest gain that 12 held-out cases could show is 50 points" in said

    ran = repo.run("evolve", "shout", "--max-rollouts", 60, "--json").json
    assert ran["usage"]["rollouts"] - ran["search_usage"]["rollouts"] == plan["final_rollouts"]
    assert repo.run("evolve", "shout", "--dry-run", "--json").json["cases_needed"] == 7


@pytest.mark.parametrize(("moved", "verdict"), [(5, "unproven"), (6, "improved")])
def test_the_forecast_s_smallest_gain_is_the_gate_s(model, make_repo, moved, verdict):
    learnable(model, helps=lambda prompt: "holdout" not in prompt or int(prompt.split()[-1]) < moved)
    assert make_repo().run("evolve", "shout", "--json").json["verdict"] == verdict


def test_a_dry_run_with_no_model_and_few_cases_says_what_is_missing(make_repo):
    thin = skill_files(evals=cases(2, 0, 2))
    said = make_repo(thin).run("evolve", "shout", "--dry-run").out
    assert "no model is set" in said and "No gain could be shown" in said
    assert "writes about 26 more cases" in make_repo(thin, "min_cases: 30", "b").run("evolve", "shout", "--dry-run").out


@pytest.mark.parametrize(
    ("settings", "reason"), [("skills: {pinned: [shout]}", "is pinned"), ("budget: {rollouts: 2}", "the budget is 2.")]
)
def test_a_dry_run_refuses_what_the_real_one_would(model, make_repo, settings, reason):
    repo = make_repo(None, settings)
    for ran in (repo.run("evolve", "shout", "--dry-run"), repo.run("evolve", "shout")):
        assert ran.status == 2 and reason in ran.err


def sign_with_a_new_key(repo, folder):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    (folder / "signers").write_text(f"ada@example.com {(folder / 'key.pub').read_text()}")
    config = {"user.name": "Ada", "user.email": "ada@example.com", "user.signingKey": folder / "key"}
    config |= {"gpg.format": "ssh", "gpg.ssh.allowedSignersFile": folder / "signers", "commit.gpgSign": "true"}
    for name, value in config.items():
        repo.git("config", name, str(value))


def test_what_is_approved_on_a_laptop_is_signed_as_its_owner_s_commits_are(tmp_path, model, make_repo):
    learnable(model)
    repo = make_repo()
    repo.run("evolve", "shout")
    sign_with_a_new_key(repo, tmp_path)
    merged = repo.run("skills", "approve", "--json").json["commit"]
    assert repo.git("log", "-1", "--format=%H %G? %an").split() == [merged, "G", "budwood"]


def test_a_key_that_fails_is_named_costs_no_result_and_leaves_no_unsigned_commit_on_your_branch(
    tmp_path, model, make_repo
):
    learnable(model)
    repo = make_repo()
    sign_with_a_new_key(repo, tmp_path)
    tip = repo.git("rev-parse", "HEAD")
    (tmp_path / "key").rename(tmp_path / "away")

    ran = repo.run("evolve", "shout", "--json")

    assert ran.json["branch"] and "could not sign" in ran.err
    for command in (("skills", "approve"), ("skills", "pin", "shout"), ("memory", "add", "Deploys are on Fridays.")):
        refused = repo.run(*command)
        assert refused.status == 2 and "could not sign" in refused.err and repo.git("rev-parse", "HEAD") == tip
    (tmp_path / "away").rename(tmp_path / "key")
    assert repo.run("skills", "approve", ran.json["run"]).status == 0
    assert repo.git("log", "-1", "--format=%G?").strip() == "G"


def test_a_laptop_opens_the_pull_request_and_shares_its_record(tmp_path, model, monkeypatch):
    learnable(model)
    with fake_github(tmp_path / "github") as github:
        stage = Stage(github, model)
        remote, local = make_on_github(stage), Repo(tmp_path / "local", {"notes.md": "Not pushed."})
        local.git("remote", "add", "origin", "git@127.0.0.1:acme/skills.git")
        monkeypatch.setenv("BUDWOOD_GITHUB_API_URL", github.url)

        def evolve(login):
            token = dataclasses.replace(github.auth.mint(remote.installation.id), login=login)
            github.auth.tokens[token.value] = token
            monkeypatch.setenv("GH_TOKEN", token.value)
            return local.run("evolve", "shout", "--pr")

        assert "cannot write" in evolve("stranger").err
        assert "pull and push" in evolve("maintainer").err and not model.requests
        local.git("reset", "--hard", "origin/main")
        assert "requires signed commits" in evolve("maintainer").err and not model.requests
        sign_with_a_new_key(local, tmp_path)
        ran = evolve("maintainer")

        (pull,) = remote.pulls
        assert ran.status == 0 and f"/acme/skills/pull/{pull.number}" in ran.out
        assert pull.author == "maintainer" and RULE in remote.read("skills/shout/SKILL.md", pull.head_sha)
        assert "What behavior is unmeasured?" in pull.comments[0].body
        assert [run["head"] for run in stage.ledger(remote)] == [pull.head_sha]
        assert local.git("status", "--porcelain") == "" and "ghs_" not in (local.path / ".git/config").read_text()


def test_a_token_goes_nowhere_when_origin_is_on_another_host(model, make_repo, monkeypatch):
    repo = make_repo()
    monkeypatch.setenv("BUDWOOD_GITHUB_API_URL", model.env["BUDWOOD_API_BASE"])
    for name in ("GH_TOKEN", "GITHUB_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    assert "needs a token" in repo.run("evolve", "shout", "--pr").err
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    repo.git("remote", "add", "origin", "https://forge.example/acme/skills.git")
    assert "not a repository on `127.0.0.1`" in repo.run("evolve", "shout", "--pr").err and not model.requests


def test_a_laptop_opens_a_shrink_s_pull_request(world, tmp_path, monkeypatch):
    shrinking.ask_for_less_proof(monkeypatch)
    shrinking.script(world.model)
    files = {shrinking.PATH: shrinking.LONG, "skills/shout/evals/evals.json": '{"evals": []}'}
    remote = world.repo_with_skill(files=files | {".github/budwood.yml": "no_skill_cases: 0"})
    local = Repo(tmp_path / "local", {"notes.md": "Not pushed."})
    local.git("remote", "add", "origin", "git@127.0.0.1:acme/skills.git")
    token = dataclasses.replace(world.github.auth.mint(remote.installation.id), login="maintainer")
    world.github.auth.tokens[token.value] = token
    monkeypatch.setenv("BUDWOOD_GITHUB_API_URL", world.github.url)
    monkeypatch.setenv("GH_TOKEN", token.value)
    assert "pull and push" in local.run("evolve", "shout", "--shrink", "--pr").err
    local.git("reset", "--hard", "origin/main")
    sign_with_a_new_key(local, tmp_path)

    ran = local.run("evolve", "shout", "--shrink", "--pr")

    (pull,) = remote.pulls
    assert (ran.status, pull.title) == (0, "Shrink `shout`") and pull.comments[0].body.startswith("**Shrunk: `shout`")
    assert "CODE-Regions" in remote.read("skills/shout/references/regions.md", pull.head_sha)
