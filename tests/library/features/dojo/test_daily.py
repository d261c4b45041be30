"""The daily run, the issues that weaknesses get, and the commands on GitHub."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from support.dojo import PRIVATE, SETTINGS, ask, files, posted, send, sessions
from support.reading import by_complaints, reads
from support.repos import skill

TOKYO = ZoneInfo("Asia/Tokyo")


def at(days, hour):
    return datetime.combine(datetime.now(TOKYO).date() + timedelta(days), time(hour), TOKYO).astimezone(UTC)


def searched(world, repo):
    return [run["results"][0]["artifact"]["name"] for run in world.ledger(repo)]


def test_each_morning_the_three_worst_skills_get_a_search_and_a_quiet_night_spends_nothing(world, make, chats):
    names = ("held", "worst", "second", "third", "fourth")
    settings = "dojo: {timezone: asia/tokyo}\nskills: {pinned: [held]}"
    repo = make(files(settings, names))
    send(world, repo, *(sessions(name, 7 - place, name=name) for place, name in enumerate(names)))
    assert len(repo.issues) == 5 and "`held` is pinned by `skills.pinned`" in repo.issues[0].body

    world.run_periodic(at(1, 5))
    assert not world.model.requests
    world.run_periodic(at(1, 6))
    assert sorted(searched(world, repo)) == ["second", "third", "worst"]
    report = repo.issues[-1]
    assert report.title == "Daily report from agents' traces" and "The latest searches from traces" in report.body
    (hook, slack), (method, telegram) = chats.received
    assert (hook, method, telegram["chat_id"]) == ("hook-secret", "botbot-secret/sendMessage", "42")
    assert slack["text"] == telegram["text"] and slack["text"].startswith("acme/skills: 5 weaknesses in 25 sessions")
    assert slack["text"].endswith(f"/issues/{report.number}") and PRIVATE not in slack["text"]

    calls, body = len(world.model.requests), report.body
    world.run_periodic(at(1, 7))
    world.run_periodic(at(2, 6))
    repo.commit({SETTINGS: "dojo: {timezone: Asia/Tokyo, auto: false}"})
    send(world, repo, sessions("more", 3, name="fourth"))
    world.run_periodic(at(3, 6))
    assert (len(world.model.requests), len(chats.received), report.body) == (calls, 2, body)
    assert "Daily run: off" in ask(world, report, "/dojo status")


def test_with_no_budget_the_morning_still_brings_a_report_that_a_broken_chat_does_not_stop(world, make, chats):
    repo = make(files("budget: {monthly_usd: 0}\ndojo: {timezone: Asia/Tokyo, refine: true}"))
    send(world, repo, sessions("first", 3))
    chats.status = 500

    world.run_periodic(at(1, 9))

    assert (
        "`shout`: no search, since it could not start. This month's budget of $0.00 is used up" in repo.issues[-1].body
    )
    faults = [entry["error"] for entry in world.log if entry["event"] == "report not sent"]
    assert not world.model.requests and len(faults) == 2 and "secret" not in str(faults)


def test_what_no_edit_can_mend_gets_an_issue_for_a_person_and_a_closed_one_stays_closed(world, make):
    others = {"vendored/theirs/SKILL.md": skill("theirs"), "skills/.bundled_manifest": "stock:abc\n"}
    repo = make(files("dojo: {run_on_upload: true}", ("shout", "stock")) | others)
    expired = sessions("keys", 6, "Thanks.", result="Error: HTTP 401: the API key has expired")
    gap = sessions("gap", 3, "Thanks.", name="", request="Convert my invoices into a quarterly ledger")
    send(world, repo, expired, sessions("a", 5, name="theirs"), sessions("b", 4, name="stock"), gap)

    setup, vendored, bundled, wanted = repo.issues
    assert setup.title == "Agents keep being stopped by a missing or expired credential"
    assert "is vendored in `vendored`" in vendored.body and "is bundled" in bundled.body
    assert "**Write a skill:**" in wanted.body and "invoices" in wanted.body
    assert "**Not started.** `stock` is bundled" in ask(world, bundled, "/dojo improve stock")
    assert "No search was started" in ask(world, setup, "/dojo improve")

    setup.close()
    send(world, repo, sessions("keys again", 3, "Thanks.", result="Error: HTTP 401: the API key has expired"))
    assert setup.state == "closed" and len(repo.issues) == 4 and not world.model.requests


def test_a_model_may_find_the_corrections_that_the_rules_miss_and_reads_each_turn_once(world, make):
    repo = make(files("dojo: {refine: true, min_sessions: 9}"))
    reads(world.model, by_complaints({"lacks": "leaves out the sign-off"}))
    issue = repo.open_issue("Training")
    send(world, repo, sessions("first", 2, "The message lacks a sign-off"))
    assert ask(world, issue, "/dojo").startswith("**No recurring weakness in 2 sessions")

    for _ in range(2):
        report = ask(world, issue, "/dojo auto")

    assert "the agent leaves out the sign-off: 2 sessions" in report and "A model read 2 sessions" in report
    assert len(world.model.requests) == 3


def test_a_public_repository_gets_no_word_of_the_model_s_and_a_cause_takes_over_the_rules_issue(world, make):
    repo = make(files("dojo: {refine: true}"), private=False)
    reads(world.model, by_complaints({"forgot": f"never signs off in {PRIVATE}", "fehlt": f"drops the {PRIVATE} code"}))
    send(world, repo, sessions("first", 4), sessions("second", 3, "Der Code fehlt"))
    [issue] = repo.issues

    report = ask(world, issue, "/dojo report")
    send(world, repo, sessions("third", 1, "Thanks."))

    assert "A model read 7 sessions" in report and f"See #{issue.number}" in report
    assert ["went wrong in 4" in each.body for each in repo.issues] == [True, False]
    assert PRIVATE not in posted(world, repo)


def test_an_upload_is_read_before_it_starts_a_search_on_one_cause(world, make):
    repo = make(files("dojo: {refine: true, run_on_upload: true}"))
    reads(world.model, by_complaints({"fehlt": "leaves out the sign-off"}))
    world.model.reflection = lambda request: "No idea."

    send(world, repo, sessions("first", 3, "Der Gruß fehlt"))

    [issue] = repo.issues
    assert issue.title == "With `shout`, the agent leaves out the sign-off" and world.said(issue)


def test_commands_say_what_is_missing_or_misspelt(world, make):
    repo = make(files())
    issue = repo.open_issue("Training")
    answers = {
        "/dojo": "No traces are stored",
        "/dojo improve": "budwood upload",
        "/dojo improve shuot": "`shout`",
        "/dojo analyse": "Did you mean `/dojo analyze`?",
        "/dojo history": "No data",
        "/dojo status": "at 06:00, `UTC`. It has no new traces",
        "/dojo auto off": "auto: false",
    }
    for command, answer in answers.items():
        assert answer in ask(world, issue, command), command


def test_a_search_on_upload_says_when_the_rules_stood_in_for_a_model(world, make):
    repo = make(files("dojo: {refine: true, run_on_upload: true}"))

    send(world, repo, sessions("first", 3))

    [issue] = repo.issues
    assert any("No model read the new sessions." in said for said in world.said(issue))


def test_learning_from_a_trace_says_when_the_rules_stood_in_for_a_model(world, make):
    repo = make(files("dojo: {refine: true}") | {"run.jsonl": sessions("one", 1)})
    issue = repo.open_issue("Training")

    ask(world, issue, "/learn run.jsonl")

    assert any("No model read the new sessions." in said for said in world.said(issue))
