"""From the install to the dashboard, on GitHub Enterprise Server's paths."""

from datetime import UTC, datetime, timedelta

import pytest

from budwood_handlers.github.app import Accounts
from budwood_handlers.store import repositories
from support.app import open_world
from support.dojo import send, sessions
from support.proposals import SETTINGS, SKILL, TEXT, check, deliver_again, edit
from support.repos import RULE, cases, learnable, skill_files

SHOUT = skill_files(text=TEXT, evals=cases(train=3, val=2, holdout=12))
QUICK = "no_skill_cases: 0\nmin_cases: 0\nrepeats: 1\n"


@pytest.fixture
def world(tmp_path, model, monkeypatch):
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_INPUT_TOKENS", "100")
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS", "0")
    with open_world(tmp_path, model, enterprise=True) as world:
        yield world


def install(world, files, name="acme/skills"):
    repo = world.github.create_repo(name, files, installed=False)
    world.github.install(repo)
    world.finish_jobs()
    return repo


def part(issue, title):
    return issue.body.partition(f"## {title}\n")[2].partition("\n## ")[0]


def tick(issue, name, **options):
    # A browser saves the text with its own line ends.
    issue.edit(body=issue.body.replace(f"[ ] Evolve `{name}`", f"[x] Evolve `{name}`").replace("\n", "\r\n"), **options)


def next_week(world):
    world.run_periodic(datetime.now(UTC) + timedelta(days=7))


def test_install_onboarding_evolve_merge_and_dashboard(world):
    learnable(world.model)
    repo = install(world, SHOUT | skill_files("whisper", evals=cases(1, 0, 2, "soft")))

    # One pull request says what is there and what it would cost. Nothing has been spent.
    (welcome,) = repo.pulls
    assert (welcome.files, repo.issues, list(repo.labels), world.model.requests) == ([SETTINGS], [], ["evolve"], [])
    assert "| `shout` | skill | 17 | 12 |" in welcome.body and "$" in part(welcome, "What is here")
    assert "`whisper`" in part(welcome, "Too thin to measure") and "`shout`" not in part(welcome, "Too thin to measure")
    assert "**Merge**" in welcome.body and "**Close**" in welcome.body and check(welcome).conclusion == "neutral"

    # The maintainer adjusts the settings and merges, which opens the dashboard.
    repo.commit({SETTINGS: repo.read(SETTINGS, welcome.branch) + QUICK}, branch=welcome.branch)
    welcome.merge()
    world.finish_jobs()
    (dashboard,) = repo.issues
    assert (
        "| `shout` | skill | 17 | Not measured |" in dashboard.body
        and part(dashboard, "Open proposals").strip() == "None."
    )

    issue = repo.open_issue("The replies are too quiet", "/evolve shout")
    world.finish_jobs()
    proposal = repo.pulls[-1]
    assert f"| improved | 0% to 100% on 12 cases | #{proposal.number} |" in part(dashboard, "Open proposals")
    assert "| 0% on 12 held-out cases |  |" in part(dashboard, "Scores")

    proposal.merge()
    world.finish_jobs()
    assert RULE in repo.read(SKILL) and issue.state == "open"
    assert "| 100% on 12 held-out cases | 0% → 100% → 100% |" in part(dashboard, "Scores")
    spent = sum(run["usage"]["usd"] for run in world.ledger(repo))
    assert (
        f"| ${spent:.2f} |" in part(dashboard, "Spending") and f"${100 - spent:.2f} of this month's" in dashboard.body
    )

    proposal.comment("/evolve revert")
    world.finish_jobs()
    assert f"#{repo.pulls[-1].number} reverted the edit to `shout`" in part(dashboard, "Reverts")
    assert "| 0% on 12 held-out cases | 0% → 100% → 100% → 0% |" in part(dashboard, "Scores")

    # A score is not claimed for a text that nobody has measured.
    repo.commit(edit(repo, "Repeat", "Say"))
    world.finish_jobs()
    assert "| Edited since it was measured |" in part(dashboard, "Scores")

    before = len(world.github.requests)
    deliver_again(world)
    next_week(world)
    assert (len(repo.pulls), len(repo.issues)) == (3, 2)
    assert not [each for each in world.github.requests[before:] if str(each).endswith(f"/issues/{dashboard.number}")]


def test_the_checkbox_starts_one_run_that_does_not_close_the_dashboard(world):
    learnable(world.model)
    repo = install(world, SHOUT | skill_files("dashboard") | {SETTINGS: QUICK})
    (dashboard,), blank = repo.issues, repo.issues[0].body
    assert (repo.pulls, list(repo.labels)) == ([], ["evolve"])

    tick(dashboard, "shout", by=repo.add_user("helper", "triage"))
    dashboard.comment("/evolve")
    world.finish_jobs()
    refusal, question = world.said(dashboard)
    assert "does not have write access" in refusal and "could be about" in question
    assert dashboard.body == blank and world.model.requests == []

    tick(dashboard, "shout")
    dashboard.edit(body=dashboard.body + "\nA note.")
    deliveries = world.github.take()
    world.github.deliver(world.receive, deliveries)
    world.receive(deliveries[0].headers | {"X-GitHub-Delivery": "again"}, deliveries[0].body)
    world.answer()
    assert "[x]" not in dashboard.body and world.said(dashboard)[-1].startswith("**Queued: a search on `shout`")
    world.finish_jobs()

    (pull,), (_,) = repo.pulls, world.ledger(repo)
    assert "Closes" not in pull.body and f"#{pull.number}" in world.said(dashboard)[-1]
    assert not any("Tick a box" in request.text for request in world.model.requests)

    # Anyone can copy the text into an issue of their own.
    copy = repo.open_issue("budwood dashboard", blank)
    tick(copy, "shout")
    pull.close()
    world.finish_jobs()
    assert world.said(copy) == [] and part(dashboard, "Open proposals").strip() == "None."


def test_a_weakness_is_listed_until_its_issue_is_closed_and_a_pinned_skill_has_no_box(world):
    repo = install(
        world, SHOUT | skill_files("whisper") | {SETTINGS: "skills: {pinned: [whisper]}\ndojo: {auto: false}"}
    )
    (dashboard,) = repo.issues
    assert "Evolve `shout`" in dashboard.body and "Evolve `whisper`" not in dashboard.body

    send(world, repo, sessions("first", 5))
    _, weakness = repo.issues
    assert f"| #{weakness.number} | `shout keeps going wrong` |" in part(dashboard, "Weaknesses")

    weakness.close()
    next_week(world)
    assert "None is open" in part(dashboard, "Weaknesses")


def test_a_person_or_a_setting_puts_the_dashboard_away(world):
    repo = install(world, SHOUT | {SETTINGS: QUICK})
    (dashboard,) = repo.issues

    def after(settings):
        repo.commit({SETTINGS: settings})
        world.finish_jobs()
        return dashboard.state

    assert after("repeats: 1\nrepeat: 2\n") == "open" and "Line 2" in part(dashboard, "Problems")
    assert [after(text) for text in ("dashboard: false\n", "dashboard: [\n", QUICK)] == ["closed", "closed", "open"]

    dashboard.close()
    repo.commit(skill_files("whisper"))
    next_week(world)
    assert (repo.issues, dashboard.state) == ([dashboard], "closed") and "whisper" not in dashboard.body

    dashboard.reopen()
    world.finish_jobs()
    assert "`whisper`" in part(dashboard, "Scores")


def test_onboarding_waits_for_a_skill_survives_a_failure_and_is_offered_once(world):
    repo = install(world, {"README.md": "Nothing yet\n"})
    assert (repo.threads, repo.labels) == ({}, {})

    repo.labels["Evolve"] = "a person's own"
    world.github.faults.fail("POST */pulls")
    repo.commit(SHOUT)
    world.finish_jobs()
    (welcome,) = repo.pulls
    assert repo.labels == {"Evolve": "a person's own"}

    repo.commit(
        {"skills/odd/SKILL.md": '---\nname: "@all | <b>\\n# Hi"\ndescription: Odd.\n---\n', "skills/bad/SKILL.md": "x"}
    )
    world.finish_jobs()
    assert "| `@all ¦ <b> # Hi` |" in welcome.body and "`skills/bad/SKILL.md`" in part(welcome, "Problems")

    welcome.close()
    repo.delete_ref(f"refs/heads/{welcome.branch}")
    repo.commit(skill_files("whisper"))
    next_week(world)
    assert list(repo.threads.values()) == [welcome] and welcome.branch not in repo.branches


def test_settings_that_come_another_way_close_the_onboarding_pull_request(world):
    repo = install(world, SHOUT)

    repo.commit({".github/budwood.yaml": QUICK})
    world.finish_jobs()

    assert [(thread.is_pull, thread.state) for thread in repo.threads.values()] == [(True, "closed"), (False, "open")]


def test_an_account_that_is_not_allowed_gets_nothing_and_loses_nothing(world):
    world.app.accounts = Accounts({"acme"}, lambda: "someone-else")
    ours, theirs = install(world, SHOUT, "Acme/skills"), install(world, SHOUT, "acme-fans/skills")
    issue = theirs.open_issue("Too quiet", "/evolve")
    next_week(world)

    assert (len(ours.pulls), theirs.pulls, world.said(issue), world.model.requests) == (1, [], [], [])
    assert repositories.installed(world.database) == [world.ref(ours)]

    world.app.accounts = Accounts({"amce"}, lambda: "someone-else")
    world.run_periodic()
    assert repositories.installed(world.database) == [world.ref(ours)]
