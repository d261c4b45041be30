"""Branch rules, merge queues and runs that cannot write.

Every repository of the fake already refuses force pushes, deletions and unsigned commits, on all branches.
"""

import contextlib
import json
from datetime import UTC, datetime, timedelta

import pytest

from budwood.repository.git import RefusedPushError, Remote, Repository
from budwood_action import runner
from fake_github.checks import CheckRun
from support.action import open_actions
from support.edits import add
from support.proposals import SKILL, TEXT, check, edit, events, make_repo, propose
from support.repos import RULE, learnable

NOW = datetime.now(UTC)
LOUD = "Be loud."


@pytest.fixture
def actions(tmp_path, model, monkeypatch):
    monkeypatch.setattr(runner, "PAUSE_SECONDS", 0)
    with open_actions(tmp_path, model) as actions:
        yield actions


def test_the_bot_s_commit_is_signed_and_holds_the_very_bytes_while_a_plain_push_is_refused(world, tmp_path):
    repo = world.github.create_repo("acme/skills", {"old/a.bin": b"\xff\0", "run.sh": "true\n", "dir/x": "x"})
    repo.commit({"run.sh": "true\n"}, modes={"run.sh": "100755"})
    github = world.app.connect(world.ref(repo))
    files = {"old/a.bin": None, "new/a.bin": b"\xff\0", "run.sh": b"false\r\n", "é ü.md": b"\xe9", "empty": b""}
    files |= {"dir/x": None, "dir": b"Now a file", "link": b"run.sh"}
    with contextlib.closing(Repository.clone(github.remote, tmp_path / "clone")) as clone:
        draft = clone.commit(repo.sha(), files, "Edit", NOW, {"link": "120000"})
        made = clone.move_branch("budwood/edit", draft, None)
        assert made == repo.sha("budwood/edit") and not clone.changed_paths(draft, made)
        assert repo.git.is_signed(made) and repo.git.log("-1", made)[0].author == "budwood[bot]"
        assert clone.move_branch("budwood/edit", draft, None) == made
        assert clone.move_branch("budwood/edit", clone.commit(repo.sha(), {}, "Other", NOW), None) is None

        clone.remote = Remote(repo.clone_url, github.token)
        with pytest.raises(RefusedPushError, match="verified signatures"):
            clone.move_branch("budwood/plain", draft, None)
        assert "force-push" in clone.swap_ref("refs/heads/budwood/edit", repo.sha(), made)
        assert "Cannot delete" in clone.swap_ref("refs/heads/budwood/edit", None, made)


def test_a_revision_is_added_to_its_branch_and_lands_as_measured_even_by_rebase(world):
    repo = make_repo(world, holdout=7)
    _, pull = propose(world, repo)
    first = pull.head_sha
    repo.commit({"notes.md": "The default branch moves on."})
    world.model.reflection = lambda request: add(LOUD)
    pull.comment("/evolve Mention loudness.")
    world.finish_jobs()

    old, new = (run for run in world.ledger(repo) if run["action"] == "evolve")
    assert repo.pulls == [pull] and pull.commits[0].sha == first and new["head"] == pull.head_sha
    assert pull.files == [SKILL] and "a person's commits" not in world.said(pull)[0]
    assert {commit.author for commit in [*pull.commits, *repo.git.log("budwood/ledger")]} == {"budwood[bot]"}

    repo.rules.remove("required_signatures")  # GitHub cannot sign a rebase.
    pull.set_draft(False)
    pull.merge("rebase")
    issue = repo.open_issue("Undo the first", f"/evolve revert {old['id']}")
    world.answer()
    assert repo.read(SKILL) == repo.read(SKILL, new["head"]) and LOUD in repo.read(SKILL)
    assert "has no merged change" in world.said(issue)[0]


def test_where_no_branch_may_have_a_merge_a_revision_takes_the_place_of_its_pull_request(world):
    repo = make_repo(world, holdout=7)
    repo.rules.add("required_linear_history")
    _, old = propose(world, repo)
    repo.commit({"notes.md": "The default branch moves on."})
    world.model.reflection = lambda request: add(LOUD)
    old.comment("/evolve Mention loudness.")
    world.finish_jobs()

    _, new = repo.pulls
    assert (old.state, new.state, events(repo)) == ("closed", "open", ["replaced"])
    assert LOUD in repo.read(SKILL, new.head_sha) and f"#{new.number} takes its place" in world.said(old)[-1]


def test_a_revert_that_was_closed_is_opened_again_on_the_same_branch(world):
    repo = make_repo(world, "revert: open", holdout=7)
    _, pull = propose(world, repo)
    pull.merge("squash")
    pull.comment("/evolve revert")
    world.answer()
    repo.pulls[1].close()
    repo.commit(edit(repo, "Someone", "A user"))
    pull.comment("/evolve revert")
    world.answer()

    _, closed, again = repo.pulls
    assert again.commits[0].sha == closed.head_sha and "only reverts" in check(again).title
    again.merge("squash")
    assert repo.read(SKILL) == TEXT.replace("Someone", "A user")


def test_the_app_merges_and_reverts_through_a_merge_queue_that_requires_its_check(world):
    repo = make_repo(world, "skills: {write_approval: false}")
    repo.protect(checks=["budwood"], queue=True)
    _, pull = propose(world, repo)
    assert [entry.pull for entry in repo.queue.entries] == [pull] and "merge queue" in world.said(pull)[0]

    repo.queue.remove(pull)
    world.run_periodic()
    assert not repo.queue.entries
    pull.comment("/skills approve")
    world.finish_jobs()
    repo.queue.advance()
    world.finish_jobs()
    assert pull.merged and RULE in repo.read(SKILL) and world.ledger(repo)[-1]["action"] == "recheck"

    pull.comment("/evolve revert")
    world.finish_jobs()
    repo.queue.advance()
    world.finish_jobs()
    assert repo.read(SKILL) == TEXT and events(repo) == ["merged", "reverted"]


def test_a_write_that_lands_through_the_queue_is_recorded_though_the_event_is_lost(world):
    repo = make_repo(world)
    repo.protect(checks=[], queue=True)
    issue = repo.open_issue("Keep it", "/skills pin shout")
    world.finish_jobs()
    assert "to the merge queue" in world.said(issue)[0]
    repo.queue.advance()
    world.github.forget_pending()
    world.run_periodic()
    assert repo.pulls[0].merged and events(repo) == ["merged"]


@pytest.mark.parametrize("source", [{"by": "stranger", "fork": True}, {"by": "dependabot[bot]"}])
def test_a_required_check_lets_a_read_only_run_s_pull_request_through_the_queue(actions, source):
    repo = make_repo(actions)
    repo.protect(checks=["budwood"], queue=True)
    pull = repo.open_pull({"requirements.txt": "requests\n"}, **source)
    assert {run.status for run in actions.finish_jobs()} == {0}
    assert check(pull).title.startswith("Nothing to measure") and not actions.said(pull)

    repo.queue.add(pull)
    actions.finish_jobs()
    repo.queue.advance()
    assert pull.merged and not actions.model.requests


def test_a_failed_check_fails_in_the_queue_too_and_no_branch_s_name_can_wipe_it(world):
    repo = make_repo(world)
    repo.protect(queue=True)
    broken, fine = repo.open_pull({".github/budwood.yml": "revert: never"}), repo.open_pull({"notes.md": "Fine"})
    world.finish_jobs()
    repo.queue.add(broken)
    with repo.pushing("maintainer"):
        repo.git.run("branch", f"gh-readonly-queue/main/pr-{fine.number}-abc", broken.head_sha)
    world.finish_jobs()
    assert repo.results(repo.queue.entries[0].sha) == repo.results(broken.head_sha) == {"budwood": "failure"}


def test_the_daily_run_makes_up_for_the_workflows_that_github_never_started(actions):
    repo = make_repo(actions, holdout=7)
    learnable(actions.model)
    repo.open_issue("Too quiet", "/evolve shout")
    actions.finish_jobs()
    (proposal,) = repo.pulls
    pushed = [attempt.delivery.payload.get("ref") for attempt in actions.github.webhooks.attempts]
    assert set(filter(None, pushed)) == {f"refs/heads/{proposal.branch}", "refs/heads/budwood/ledger"}
    assert repo.git.run("for-each-ref", "--format=%(refname)", "refs/budwood") == "refs/budwood/spent"

    newcomer = repo.open_pull(edit(repo, "Someone", "A user"), by="stranger", fork=True)
    stranded = repo.open_pull({"notes.md": "Its runner died."})
    yesterday = f"{NOW - timedelta(days=1):%Y-%m-%dT%H:%M:%SZ}"
    fields = {"name": "budwood", "head_sha": stranded.head_sha, "status": "in_progress", "started_at": yesterday}
    CheckRun(repo, actions.github.app, fields)
    repo.commit({SKILL: f"{TEXT}Whisper.\n"})
    actions.github.forget_pending()
    proposal.close()
    assert not actions.finish_jobs() and not events(repo)

    assert json.loads(actions.run_schedule().outputs["runs"]) == []
    assert events(repo) == ["declined"] and check(stranded).conclusion == check(newcomer).conclusion == "neutral"
    assert "comes from a fork" in actions.said(newcomer)[0]


def test_as_an_app_the_action_does_not_wait_for_its_own_jobs(tmp_path, model, monkeypatch):
    monkeypatch.setattr(runner, "PAUSE_SECONDS", 0)
    learnable(model)
    with open_actions(tmp_path, model, slug="acme-budwood") as actions:
        repo = make_repo(actions, "skills: {write_approval: false}")

        def start_jobs(request):
            for name in ("budwood events", "budwood forks"):
                repo.finish_ci(repo.pulls[0].head_sha, None, name=name)

        actions.github.faults.after("POST */pulls", start_jobs)
        actions.inputs = {"INPUT_APP_ID": str(actions.github.app_id), "INPUT_PRIVATE_KEY": actions.github.private_key}
        repo.open_issue("Too quiet", "/evolve shout")
        (event,) = actions.events()
        actions.run(event.event, event.payload)
        assert repo.pulls[0].merged
