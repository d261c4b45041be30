"""`/learn`, `/dream`, staged writes and curation, in the App."""

import json
import time
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from budwood_handlers.flows import curation
from support.learning import MANUAL, PACK, SEND, SKILL, VERIFY, ran, tagged, trace
from support.proposals import check, events
from support.repos import skill
from support.uploads import upload

SHOUT = "skills/shout/SKILL.md"


@pytest.fixture
def make(world, writer, monkeypatch):
    monkeypatch.setenv("BUDWOOD_OIDC_ISSUER", world.github.url)
    settings = "{repeats: 1, no_skill_cases: 0, learn: {cases: 8}, dojo: {refine: false}, dashboard: false}"

    def make(files=(), private=True):
        return world.github.create_repo(
            "acme/skills", {".github/budwood.yml": settings, SHOUT: skill(), **dict(files)}, private=private
        )

    return make


def ask(world, thread, command):
    thread.comment(command)
    world.finish_jobs()
    return world.said(thread)[-1]


def test_a_conversation_becomes_a_skill_that_is_measured_again_when_edited_and_rechecked(world, make):
    repo = make()
    issue = repo.open_issue("How do we release?")
    issue.comment(MANUAL)

    assert "**Ready for review: the new skill `ferry-release` scored 100%" in ask(world, issue, "/learn")

    [pull] = repo.pulls
    assert (pull.title, pull.draft) == ("Learn `ferry-release`", False) and "Grounding: passed" in world.said(pull)[0]
    repo.commit({SKILL: repo.read(SKILL, pull.head_sha) + "\nMy own line.\n"}, branch=pull.branch)
    world.finish_jobs()
    assert "Grounding: did not run. The text has been edited since" in world.said(pull)[0]
    assert check(pull).conclusion == "neutral" and "so not measured" not in world.said(pull)[0]
    ask(world, pull, "/skills approve")
    assert "My own line." in repo.read(SKILL) and any(text.startswith("**Kept") for text in world.said(pull))


def test_learn_reads_repository_files_and_refuses_a_private_address(world, make, monkeypatch):
    repo = make({"docs/ferry.md": MANUAL})
    issue = repo.open_issue("Releases", "Not about ferry.")

    assert "is not a public address" in ask(world, issue, f"/learn {world.model.url}")
    assert "never by the agent's own word" in ask(
        world, issue, f"/learn\n```\n{trace(ran(PACK), ran(SEND)).decode()}```"
    )
    assert world.model.requests == []
    ask(world, issue, "/learn `docs/` for releases")
    assert "Sources: `docs/ferry.md`." in world.said(repo.pulls[0])[0]


@pytest.mark.parametrize("private", [True, False])
def test_dojo_improve_fills_a_gap_unless_that_would_quote_traces_in_public(world, make, private):
    repo = make(private=private)
    assert upload(world, repo, trace(ran(PACK), ran(SEND), ran(VERIFY), copies=3)).status_code == 200
    world.finish_jobs()
    [gap] = repo.issues

    reply = ask(world, repo.open_issue("Improve"), "/dojo improve")

    if private:
        [pull] = repo.pulls
        assert f"For #{gap.number}." in pull.body and "a procedure that recurs, in 3 sessions" in world.said(pull)[0]
    else:
        assert "this repository is public" in reply and "this repository is public" in ask(world, gap, "/learn")
        assert (repo.pulls, world.model.requests) == ([], [])


def test_a_dream_is_proposed_on_request_and_then_on_days_with_a_new_note(world, make, writer):
    repo = make({"MEMORY.md": "- Use uv.\n", "memory/2020-05-01.md": "Invoices go to finance."})

    def promote_the_note(request):
        heading, fact = tagged(request, "notes").splitlines()
        return {"changes": [{"kind": "promoted", "note": heading.strip("= "), "text": fact}]}

    writer.forms["changes"] = promote_the_note

    assert "Unproven: the consolidated `MEMORY.md`" in ask(world, repo.open_issue("Memory"), "/dream")
    ask(world, repo.pulls[0], "/skills approve")
    spent = len(world.model.requests)
    world.run_periodic()
    assert len(world.model.requests) == spent

    repo.commit({"memory/2020-05-02.md": "Backups live in Lisbon."})
    world.run_periodic(datetime.now(UTC) + timedelta(days=1))
    assert "New lasting fact: `Backups live in Lisbon. (see memory/2020-05-02.md)`" in world.said(repo.pulls[1])[0]


def test_pushed_and_pending_writes_are_reviewed_and_skills_are_shelved(world, make):
    def pending(name, new):
        payload = {"action": "patch", "name": "shout", "old_string": "# Task", "new_string": new}
        return {f"pending/skills/{name}.json": json.dumps({"created_at": time.time(), "payload": payload})}

    repo = make(pending("0000000a", "# Job") | pending("0000000b", "# Chore"))
    repo.commit({"skills/new/SKILL.md": skill("new")}, branch="budwood/write-r-0000000c", message="Create new")
    issue = repo.open_issue("Review")

    assert "**3 open proposals.**" in ask(world, issue, "/skills pending")
    assert "+# Job" in ask(world, issue, "/skills diff 0000000a")
    assert ask(world, issue, "/skills approve 0000000a").startswith("**Merged #2")
    assert "is out of date" in ask(world, issue, "/skills approve 0000000b")
    for command in ("reject 0000000b", "approve new", "pin new", "archive shout"):
        ask(world, issue, f"/skills {command}")
    assert sorted(repo.files()) == [
        ".github/budwood.yml",
        "skills/.archive/shout/SKILL.md",
        "skills/.usage.json",
        "skills/new/SKILL.md",
    ]
    assert "is pinned" in ask(world, issue, "/skills archive new") and events(repo) == ["declined", *["merged"] * 4]
    repo.protect(reviews=1)
    assert "which GitHub would not merge" in ask(world, issue, "/skills restore shout") and SHOUT not in repo.files()


def test_the_weekly_round_proposes_an_archiving_once_and_lists_dead_references(world, make):
    usage = json.dumps({"shout": {"created_by": "agent", "last_used_at": "2020-01-01T00:00:00Z"}})
    repo = make({"skills/.usage.json": usage, "MEMORY.md": "See old.sh.", "old.sh": ""})
    repo.commit({"old.sh": None})
    upload(world, repo, trace())
    later = datetime.now(UTC) + timedelta(days=60)

    with mock.patch.object(curation, "datetime", mock.Mock(now=lambda zone: later)):
        world.run_periodic()
        [pull] = repo.pulls
        assert pull.title == "Archive `shout`" and "last active on 2020-01-01" in world.said(pull)[0]
        ask(world, pull, "/skills reject")
        assert "0 unused skills" in ask(world, repo.issues[0], "/skills curate")

    assert "`MEMORY.md` names `old.sh`" in repo.issues[0].body and len(repo.pulls) == 1


def test_the_dashboard_draws_the_graph_with_links_to_the_sources(world, make):
    repo = make({"MEMORY.md": "Use shout for alerts.", ".github/budwood.yml": "repeats: 1"})

    world.run_periodic()

    drawn = repo.issues[0].body.partition("## Skills and memories\n\n```mermaid\n")[2]
    assert "n1 -.- n0" in drawn and '/acme/skills/blob/main/MEMORY.md?plain=1#L1"' in drawn
