"""`/evolve` on an issue, from the comment to the pull request."""

import time

import pytest

from support.app import MANIFEST
from support.model import KEY, Refusal
from support.repos import RULE, cases, learnable, skill_files


def ask(world, body="/evolve", title="The replies are too quiet", text="", files=(), **options):
    issue = world.repo_with_skill(files=files).open_issue(title, text)
    issue.comment(body, **options)
    return issue


def test_a_gain_becomes_one_pull_request_however_often_it_is_delivered(world):
    learnable(world.model)
    issue = ask(world, "/evolve shout Be brief.\nAnd loud.", text="Nobody can hear them.")
    deliveries = world.github.take()

    world.github.deliver(world.receive, deliveries * 2)
    world.finish_jobs()
    world.github.deliver(world.receive, deliveries)
    world.receive(deliveries[-1].headers | {"X-GitHub-Delivery": "another"}, deliveries[-1].body)
    world.finish_jobs()

    repo = issue.repo
    (pull,), (run,), (outcome,) = repo.pulls, world.ledger(repo), world.said(issue)
    assert (len(pull.commits), pull.files, pull.draft) == (1, ["skills/shout/SKILL.md"], False)
    assert RULE in repo.read("skills/shout/SKILL.md", pull.head_sha) and pull.head_sha == run["head"]
    assert pull.body.endswith("For #1.")
    (report,) = world.said(pull)
    assert report.startswith("**Ready for review: `shout`") and "unmeasured" in report
    stages = [text.split(":")[0] for text in issue.comments[-1].history]
    assert list(dict.fromkeys(stages)) == ["**Queued", "**Running", "**Ready for review"] and len(stages) < 7
    assert "#2" in outcome and "stops at 2,000,000 tokens" in issue.comments[-1].history[stages.index("**Running")]
    assert all(words in world.model.asked("reflection")[0].text for words in ("Be brief.", "And loud.", "can hear"))
    assert world.github.used_permissions | {"statuses": "read"} == MANIFEST["default_permissions"]
    assert not list(world.scratch.iterdir())


def test_a_run_that_outlasts_its_token_and_a_failing_github_is_published_without_paying_again(world):
    learnable(world.model)
    propose = world.model.reflection
    world.model.reflection = lambda request: world.github.advance(minutes=70) or propose(request)
    world.github.faults.fail("POST */git/refs")
    world.github.faults.fail("POST */pulls", after=True)
    world.github.faults.rate_limit("POST */issues/2/comments", reset_in=1800)
    world.github.faults.fail("PATCH */issues/comments/*")
    issue = ask(world)

    world.finish_jobs()

    (pull,), (run,) = issue.repo.pulls, world.ledger(issue.repo)
    assert len(world.said(pull)) == len(world.said(issue)) == 1
    assert len(world.model.asked("task")) == run["usage"]["rollouts"]
    assert world.waits == [2, 10, pytest.approx(1800, abs=5)]


def test_an_unproven_gain_is_a_draft(world):
    learnable(world.model, helps=lambda prompt: "holdout" not in prompt or prompt.endswith(" 0"))
    issue = world.repo_with_skill().open_issue("Too quiet", labels=["evolve"])

    world.finish_jobs()

    (pull,) = issue.repo.pulls
    assert pull.draft and world.said(pull)[0].startswith("**Unproven")


def test_a_refusing_provider_is_reported_on_the_issue_and_is_no_score(world):
    world.model.task = world.model.reflection = lambda request: Refusal(401, f"The key {KEY} is wrong.")
    issue = ask(world)

    world.finish_jobs()

    (report,) = world.said(issue)
    assert report.startswith("**Not measured") and KEY not in report
    assert issue.repo.pulls == []


def test_cancel_stops_a_running_search(world, monkeypatch):
    issue = ask(world)

    def cancel_in_the_second_call(request):
        if len(world.model.requests) == 2:
            issue.comment("/evolve cancel")
            world.answer()
            time.sleep(1)
        return request.user

    world.model.task = cancel_in_the_second_call
    monkeypatch.setenv("BUDWOOD_CONCURRENCY", "1")
    world.finish_jobs()

    (outcome,) = world.said(issue)
    assert outcome.startswith("**Cancelled.**\n\nIt had finished 1 model call")
    assert issue.repo.pulls == [] and len(world.model.requests) == 2


def test_cancel_answers_at_once_for_a_queued_run_and_leaves_other_issues_alone(world):
    issue = ask(world)
    other = issue.repo.open_issue("Also too quiet", "/evolve")
    world.answer()

    issue.comment("/evolve cancel")
    world.answer()

    assert [text.split("\n")[0][:11] for text in world.said(issue) + world.said(other)] == [
        "**Cancelled",
        "**Queued: a",
    ]
    other.comment("/evolve cancel")
    world.finish_jobs()
    assert world.model.requests == [] and len(issue.comments[1].history) == 2


def test_a_cancel_stops_what_was_asked_before_it_in_whatever_order_they_arrive(world):
    issue = ask(world)
    issue.comment("/evolve cancel")
    issue.comment("/evolve shout")
    first, cancel, second = world.github.take()[-3:]
    world.model.task = world.model.reflection = lambda request: Refusal(401)

    for delivery in (second, cancel, first):
        world.github.deliver(world.receive, [delivery])
        world.answer()
    world.finish_jobs()

    openings = [text.split(":")[0].split(".")[0] for text in world.said(issue)]
    assert openings == ["**Not measured", "**Nothing to cancel", "**Cancelled"]


@pytest.mark.parametrize(
    ("command", "title", "text", "chosen"),
    [
        ("/evolve whisper", "shout is wrong", "", "whisper"),
        ("/Evolve `skill:Whisper`, please", "Wrong", "", "whisper"),
        ("/evolve make whisper softer", "shout is wrong", "", "whisper"),
        ("/evolve be softer", "whisper is wrong", "Unlike shout.", "whisper"),
        ("/evolve", "Wrong", "I used `shout`.", "shout"),
    ],
)
def test_the_skill_comes_from_the_command_then_the_title_then_the_text(world, command, title, text, chosen):
    issue = ask(world, command, title, text, skill_files("whisper"))

    world.answer()

    assert world.said(issue)[0].startswith(f"**Queued: a search on `{chosen}`")


@pytest.mark.parametrize(
    ("command", "files", "words"),
    [
        ("/evolve", skill_files("whisper"), "could be about `shout`, `whisper`"),
        ("/evolve git", skill_files("git-hooks") | {".archive/git/SKILL.md": "Old"}, "Near names: `git-hooks`"),
        ("/evolve git be careful", skill_files("git-hooks"), "No such skill: `git`"),
        ("/evolve due-date be careful", {}, "No such skill: `due-date`"),
        ("/evolve", {"skills/shout/evals/evals.json": "{"}, "`skills/shout/evals/evals.json`"),
        ("/evolve", {".github/budwood.yml": "budgit: 1"}, "did you mean `budget`"),
        ("/evolve", {".github/budwood.yml": "budget: {monthly_usd: 0}"}, "This month's budget of $0.00"),
    ],
)
def test_what_cannot_start_is_refused_without_waiting_for_a_turn(world, command, files, words):
    issue = ask(world, command, files=files)

    world.answer()

    (refusal,) = world.said(issue)
    assert refusal.startswith("**Not started.**") and words in refusal
    assert not world.jobs.run_next(world.runtime, paid=True)


def test_the_service_never_falls_back_from_a_container(world, monkeypatch):
    monkeypatch.delenv("BUDWOOD_SANDBOX")
    monkeypatch.setenv("BUDWOOD_SANDBOX_IMAGE", "localhost/no-such-image")
    issue = ask(world)

    world.finish_jobs()

    assert "No container engine here has the image" in world.said(issue)[0]
    assert world.model.requests == []


def test_spending_counts_against_the_month_of_its_own_repository(world, monkeypatch):
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_INPUT_TOKENS", "10")
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS", "10")
    world.model.task = lambda request: request.user.upper()
    issue = ask(world, files=skill_files(evals=cases(holdout=6)))
    world.finish_jobs()
    usd = world.ledger(issue.repo)[0]["usage"]["usd"]
    calls = len(world.model.requests)

    monkeypatch.setenv("BUDWOOD_MONTHLY_USD", str(usd + 0.0001))
    issue.comment("/evolve")
    world.finish_jobs()
    monkeypatch.setenv("BUDWOOD_MONTHLY_USD", str(usd * 0.99))
    issue.comment("/evolve")
    elsewhere = world.repo_with_skill("acme/other").open_issue("Too quiet", "/evolve")
    world.answer()

    _, too_little, nothing = world.said(issue)
    assert too_little.startswith("**Not started.**") and "of this month's budget was left" in too_little
    assert "is used up" in nothing and len(world.model.requests) == calls
    assert world.said(elsewhere)[0].startswith("**Queued")


def test_a_model_with_no_price_is_bounded_by_the_month_s_tokens(world, monkeypatch):
    world.model.task = lambda request: request.user.upper()
    issue = ask(world)
    world.finish_jobs()
    tokens = world.ledger(issue.repo)[0]["usage"]["tokens"]

    monkeypatch.setenv("BUDWOOD_MONTHLY_TOKENS", str(tokens))
    issue.comment("/evolve")
    world.finish_jobs()

    assert f"{tokens:,} tokens is used up" in world.said(issue)[1]
