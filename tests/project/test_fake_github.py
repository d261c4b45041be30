"""Unchanged PyGithub and real git work against the fake, and the fake notices what GitHub would."""

import hmac
import os
import random
import subprocess
import threading
import time

import jwt
import pytest
from github import Auth, Github, GithubException, GithubIntegration, RateLimitExceededException
from werkzeug import Request, Response
from werkzeug.serving import make_server

from fake_github import FakeGitHub, contract, shapes
from fake_github.bare import environment

SKILL = "skills/dates/SKILL.md"
QUICK = {"retry": None, "seconds_between_requests": 0, "seconds_between_writes": 0}


@pytest.fixture
def github(tmp_path):
    with FakeGitHub(tmp_path / "github") as fake:
        yield fake


@pytest.fixture
def repo(github):
    return github.create_repo("acme/skills", files={SKILL: "Write dates.\n", "logo.bin": b"\xff\0"})


@pytest.fixture
def app(github):
    return GithubIntegration(auth=Auth.AppAuth(github.app_id, github.private_key), base_url=github.url, **QUICK)


@pytest.fixture
def token(app, repo):
    return app.get_access_token(app.get_repo_installation("acme", "skills").id).token


@pytest.fixture
def api(app, repo):
    return app.get_github_for_installation(repo.installation.id).get_repo(repo.full_name)


def as_token(github, token, name="acme/skills"):
    return Github(auth=Auth.Token(token), base_url=github.url, **QUICK).get_repo(name)


def git(folder, *args):
    result = subprocess.run(["git", *args], cwd=folder, env=environment("budwood[bot]"), capture_output=True, text=True)
    return result.returncode, (result.stdout + result.stderr).strip()


def remote(repo, token):
    return repo.clone_url.replace("://", f"://x-access-token:{token}@")


def refusal(action, *args, **kwargs):
    with pytest.raises(GithubException) as caught:
        action(*args, **kwargs)
    return caught.value.status


@pytest.mark.parametrize(("method", "parents"), [("merge", 2), ("squash", 1), ("rebase", 1)])
def test_the_app_pushes_proposes_and_merges(github, repo, token, api, tmp_path, method, parents):
    repo.rules.clear()
    issue = repo.open_issue("Dates are wrong")
    git(tmp_path, "clone", remote(repo, token), "clone")
    (tmp_path / "clone" / SKILL).write_text("Write ISO dates.\n")
    git(tmp_path / "clone", "commit", "-am", "Ask for ISO dates")
    git(tmp_path / "clone", "push", "origin", "HEAD:refs/heads/budwood/dates")
    proposal = {"base": "main", "head": "budwood/dates", "title": "Dates", "body": "Closes #1", "draft": True}
    pull = api.create_pull(**proposal)
    repo.commit({"NOTES.md": "Later.\n"})

    assert refusal(api.create_pull, **proposal) == 422
    assert refusal(pull.merge) == 405
    pull.mark_ready_for_review()
    assert refusal(pull.merge, sha=repo.sha()) == 409
    merged = api.get_commit(pull.merge(merge_method=method, sha=pull.head.sha).sha)

    assert (repo.read(SKILL), repo.read("NOTES.md")) == ("Write ISO dates.\n", "Later.\n")
    assert (len(merged.parents), [found.number for found in merged.get_pulls()]) == (parents, [pull.number])
    assert issue.state == "closed"
    api.get_git_ref("heads/budwood/dates").delete()
    assert repo.branches == ["main"]
    assert [delivery.name for delivery in github.pending if delivery.payload["sender"]["type"] == "Bot"] == [
        *("push", "pull_request.opened", "pull_request.ready_for_review"),
        *("pull_request.closed", "push", "issues.closed", "push"),
    ]
    assert github.used_permissions == {"metadata": "read", "contents": "write", "pull_requests": "write"}


def test_a_forks_pull_request_is_followed_reviewed_and_closed(github, repo, token, api, tmp_path):
    pull = repo.open_pull({SKILL: "One.\n"}, by="contributor", fork=True)
    sha = pull.push({"logo.bin": None, "icon.bin": b"\xff\0"}, by="contributor")
    assert github.pending[-1].name == "pull_request.synchronize"
    pull.review("CHANGES_REQUESTED", "Too short.", comments=[(SKILL, 1, "Say more.")])
    pull.label("evolve")

    seen = api.get_pull(pull.number)
    assert sha in git(tmp_path, "ls-remote", remote(repo, token), "refs/pull/1/head")[1]
    assert (seen.head.repo.full_name, seen.get_commits()[1].sha) == ("contributor/skills", sha)
    assert {file.filename: file.status for file in seen.get_files()} == {SKILL: "modified", "icon.bin": "renamed"}
    (review,) = seen.get_reviews()
    assert [note.body for note in seen.get_single_review_comments(review.id)] == ["Say more."]
    assert [note.path for note in seen.get_review_comments()] == [SKILL]
    assert [api.get_collaborator_permission(who) for who in ("maintainer", "contributor")] == ["write", "none"]
    seen.create_issue_comment("Measured.").edit("Measured again.")
    seen.convert_to_draft()
    seen.edit(title="Shorter", state="closed")
    assert (pull.draft, list(api.get_pulls())) == (True, [])
    pull.reopen()
    assert [found.title for found in api.get_pulls(head="contributor:change-1")] == ["Shorter"]


def test_protection_and_conflicts_block_a_merge(github, repo, token, api, tmp_path):
    pull, rival = repo.open_pull({SKILL: "One.\n"}), repo.open_pull({SKILL: "Two.\n"})
    repo.protect(reviews=1, checks=["budwood"])
    seen = api.get_pull(pull.number)
    run = api.create_check_run("budwood", pull.head_sha, status="in_progress")
    repo.finish_ci(pull.head_sha, "failure")
    repo.set_status(pull.head_sha, "success")

    git(tmp_path, "clone", remote(repo, token), "clone")
    assert "GH006" in git(tmp_path / "clone", "push", "origin", f"{pull.head_sha}:main")[1]
    assert refusal(seen.merge) == 405
    pull.review("APPROVED")
    assert refusal(seen.merge) == 405
    run.edit(conclusion="neutral", output={"title": "Too few cases", "summary": "3 cases"})
    repo.check_runs(pull.head_sha, "budwood")[0].rerequest()
    assert github.pending[-1].name == "check_run.rerequested"
    head = api.get_commit(pull.head_sha)
    assert {run.name: run.conclusion for run in head.get_check_runs()} == {"budwood": "neutral", "tests": "failure"}
    assert head.get_combined_status().state == "success"
    assert seen.merge().merged

    repo.protections.clear()
    assert api.get_pull(rival.number).mergeable is False
    assert refusal(api.get_pull(rival.number).merge) == 405


def test_tokens_are_limited_and_expire(github, repo, app, token, tmp_path):
    other = github.create_repo("acme/other")
    url = f"/app/installations/{repo.installation.id}/access_tokens"
    limits = {"repositories": ["skills"], "permissions": {"contents": "read"}}
    narrow = app.requester.requestJsonAndCheck("POST", url, input=limits)[1]["token"]

    assert refusal(as_token, github, narrow, "acme/other") == 404
    assert refusal(as_token(github, narrow).create_issue, "Hello") == 403
    assert refusal(app.get_access_token, repo.installation.id, {"administration": "write"}) == 422
    assert git(tmp_path, "clone", remote(repo, narrow), "clone")[0] == 0
    assert "403" in git(tmp_path / "clone", "push", "origin", "HEAD:refs/heads/new")[1]

    github.advance(minutes=70)
    assert refusal(as_token, github, token) == 401
    assert "Authentication failed" in git(tmp_path / "clone", "fetch")[1]
    fresh = app.get_access_token(repo.installation.id).token
    github.remove_from_installation(other)
    assert [found.name for found in app.get_installations()[0].get_repos()] == ["skills"]
    github.install(other)
    assert as_token(github, fresh, "acme/other").private
    github.uninstall("acme")
    assert refusal(as_token, github, fresh) == 401


@pytest.mark.parametrize("seconds_left", [-5, 3600])
def test_a_jwt_must_expire_within_ten_minutes(github, app, seconds_left):
    now = int(time.time())
    signed = jwt.encode(
        {"iss": str(github.app_id), "iat": now - 60, "exp": now + seconds_left}, github.private_key, "RS256"
    )
    client = Github(auth=Auth.AppAuthToken(signed), base_url=github.url, **QUICK)

    assert refusal(client.requester.requestJsonAndCheck, "GET", "/app") == 401
    assert app.get_app().slug == "budwood"


def test_issues_are_edited_and_comments_are_paged_and_limited(github, repo, api):
    seen = api.create_issue("Dates are wrong", labels=["bug"])
    for number in range(31):
        repo.issues[0].comment(str(number))

    assert [comment.body for comment in seen.get_comments()] == [str(number) for number in range(31)]
    assert github.requests[-1].query == {"page": "2"}
    assert refusal(seen.create_comment, "x" * 65_537) == 422
    seen.edit(state="closed", body="Fixed.", labels=["done"])
    seen.edit(state="open")
    assert [issue.body for issue in api.get_issues(labels=["done"])] == ["Fixed."]


def test_lost_deliveries_are_listed_and_resent_with_their_guid(github, repo, app):
    repo.open_issue("Dates are wrong").comment("/evolve").edit("/evolve dates")
    lost, failed, fine = github.take()
    github.deliver(lambda headers, body: 202, [fine])
    github.deliver(lambda headers, body: 500, [failed])

    headers, first = app.requester.requestJsonAndCheck("GET", "/app/hook/deliveries", {"per_page": 2})
    _, second = app.requester.requestJsonAndCheck("GET", headers["link"].split(">")[0][1:])
    assert [attempt["status_code"] for attempt in first + second] == [202, 500, 0]

    received, arrived = [], threading.Event()
    github.webhook_url = lambda headers, body: received.append((headers, body)) or arrived.set() or 202
    app.requester.requestJsonAndCheck("POST", f"/app/hook/deliveries/{second[0]['id']}/attempts")
    assert arrived.wait(10)
    ((headers, body),) = received
    assert headers["X-GitHub-Delivery"] == lost.guid
    assert headers["X-Hub-Signature-256"] == "sha256=" + hmac.new(b"hook-secret", body, "sha256").hexdigest()


def test_a_delivery_can_be_sent_twice_to_a_url(github, repo):
    received = []

    @Request.application
    def receive(request):
        received.append((request.path, request.get_data()))
        return Response(status=202)

    github.create_repo("other/uninstalled", installed=False).open_issue("Unheard")
    repo.open_issue("Old")
    github.forget_pending()
    repo.open_issue("Daté")
    (delivery,) = github.pending
    server = make_server("127.0.0.1", 0, receive)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    statuses = github.deliver(f"http://127.0.0.1:{server.port}/webhook", [delivery, delivery])
    server.shutdown()

    assert (statuses, received, github.pending) == ([202, 202], [("/webhook", delivery.body)] * 2, [])


def test_git_pushes_a_large_orphan_branch(repo, token, tmp_path):
    repo.rules.clear()
    content = random.Random(0).randbytes(1_500_000)  # Past 1 MiB, git sends its pack in chunks.
    git(tmp_path, "init", "ledger")
    (tmp_path / "ledger/runs.bin").write_bytes(content)
    git(tmp_path / "ledger", "add", ".")
    git(tmp_path / "ledger", "commit", "-m", "Record a run")
    git(tmp_path / "ledger", "push", remote(repo, token), "HEAD:refs/heads/budwood/ledger")

    assert repo.read_bytes("runs.bin", "budwood/ledger") == content


def test_faults_strike_before_or_after_a_write(github, repo, api):
    github.faults.fail("POST */issues")
    github.faults.fail("POST */issues", after=True)
    assert (refusal(api.create_issue, "Lost"), refusal(api.create_issue, "Kept")) == (502, 502)
    assert [issue.title for issue in repo.issues] == ["Kept"]

    github.faults.rate_limit(retry_after=7)
    with pytest.raises(RateLimitExceededException) as caught:
        api.get_issue(1)
    assert caught.value.headers["retry-after"] == "7"

    counts = []
    for moment in (github.faults.before, github.faults.after):
        moment("POST */issues", lambda request: counts.append(len(repo.issues)))
    api.create_issue("Watched")
    assert counts == [1, 2]


def test_the_contract_catches_a_wrong_request_and_a_wrong_reply(github, repo, api, monkeypatch):
    if contract.load() is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("GitHub's description is absent: run `python tests/fake_github/contract.py`.")

    api.requester.requestJsonAndCheck("POST", f"{api.url}/issues", input={"title": "Hi", "assignees": 3, "lables": []})
    monkeypatch.setattr(shapes, "REPO_COUNTS", shapes.REPO_COUNTS.replace("size", ""))
    api.update()

    with pytest.raises(AssertionError, match=r"(?s)assignees: 3 is not.*no field 'lables'.*'size' is a required"):
        github.__exit__()
    github.violations.clear()
