"""Which words are a command, and who may give one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.base.markdown import code, fenced
from budwood_handlers.flows import load_flows
from budwood_handlers.slash import parse
from support.repos import skill_files

load_flows()


@pytest.mark.parametrize(
    ("body", "name", "argument"),
    [
        ("/evolve", "evolve", ""),
        ("\ufeff/EVOLVE\u00a0dates  be brief \r\n", "evolve", "dates  be brief"),
        ("Thanks.\r\n  /evolve Cancel.\r\n", "evolve cancel", ""),
        ("/evolve cancellation-policy", "evolve", "cancellation-policy"),
        ("> /evolve one\n\n/evolve two\n/evolve three", "evolve", "two"),
        ("```\n/evolve one\n```\n/skills approve r-1", "skills approve", "r-1"),
        ("/dojo\tanalyze", "dojo analyze", ""),
        ("/learn how we deploy", "learn", "how we deploy"),
        ("/dream", "dream", ""),
    ],
)
def test_a_command_begins_a_line(body, name, argument):
    command = parse(body)
    assert (command.name, command.argument) == (name, argument)


@pytest.mark.parametrize("name", ["shout", "tool:weather", ".claude/skills/shout"])
@pytest.mark.parametrize("typed", ["{}", "`{}`.", '"{}", please', "{}: it is old"])
def test_a_name_is_read_without_the_marks_around_it(name, typed):
    assert parse(f"/skills pin {typed.format(name)}").word == name


@pytest.mark.parametrize(
    "body",
    [
        "",
        "Try /evolve",
        "`/evolve`",
        "/evolved",
        "/evolve/notes.md",
        "/deploy",
        "> They wrote:\n/evolve",
        "~~~\n/evolve",
        "    /evolve",
        "<!--\n\n/evolve\n-->",
        "- step\n  ```\n  /evolve\n  ```",
    ],
)
def test_talking_about_a_command_gives_none(body):
    assert parse(body) is None


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["/evolve", "\n", "\r", "```", "~~~", "> ", " ", "-->", "x"])).map("".join))
def test_no_text_that_budwood_quotes_is_a_command(text):
    assert parse(fenced(text)) is None and parse(code(text)) is None


def test_help_lists_the_commands_and_starts_nothing(world):
    issue = world.repo_with_skill().open_issue("A question")

    issue.comment("/evolve help")
    issue.comment("/evolve", by=issue.repo.add_user("helper[bot]", "write"))
    issue.comment("/evolve", by=world.github.app.login)
    issue.comment("Thanks").edit("/evolve")
    world.finish_jobs()

    _, help_text = world.said(issue)
    assert "| `/evolve [NAME] [--shrink] [guidance]` | An issue |" in help_text and "`/evolve cancel`" in help_text


@pytest.mark.parametrize("role", [None, "read", "triage"])
def test_a_command_or_label_needs_write_access(world, role):
    repo = world.repo_with_skill()
    if role:
        repo.add_user("visitor", role)
    issue = repo.open_issue("Too quiet", "/evolve", by="visitor")

    issue.comment("/evolve", by="visitor")
    issue.label("evolve", by="visitor")
    world.finish_jobs()

    (refusal,) = world.said(issue)
    assert refusal.startswith("**Not started: `visitor` does not have write access")
    assert world.model.requests == []


def test_a_maintainer_s_label_starts_a_run_on_a_visitor_s_issue(world):
    issue = world.repo_with_skill().open_issue("Too quiet", by="visitor")

    issue.label("bug")
    issue.label("Evolve", by=issue.repo.add_user("keeper", "maintain"))
    world.answer()

    (notice,) = world.said(issue)
    assert notice.startswith("**Queued")


def test_an_issue_opened_with_both_the_label_and_the_command_asks_once(world):
    issue = world.repo_with_skill().open_issue("Too quiet", "/evolve shout", labels=["evolve"])

    world.answer()

    assert len(world.said(issue)) == 1


def test_a_label_that_was_taken_off_before_its_event_arrived_starts_nothing(world):
    issue = world.repo_with_skill().open_issue("Too quiet", labels=["evolve"])
    issue.unlabel("evolve")

    world.finish_jobs()

    assert world.said(issue) == []


def test_a_command_that_does_not_exist_gets_the_list(world):
    issue = world.repo_with_skill().open_issue("A question")

    issue.comment("/skills shuffle")
    world.finish_jobs()

    (reply,) = world.said(issue)
    assert reply.startswith("**Not started: `/skills shuffle` is not a command.**") and "`/evolve help`" in reply


def test_a_slip_gets_the_nearest_command_and_another_bot_s_command_gets_nothing(world):
    issue = world.repo_with_skill(files=skill_files("helper")).open_issue("A question")
    slips = {
        "/evovle shout": "`/evovle` is not a command.** Did you mean `/evolve`?",
        "/evolve cancle": "`/evolve cancle` is not a command.** Did you mean `/evolve cancel`?",
        "/Evolve revret r-12ab": "Did you mean `/evolve revert`?",
        "/skill aprove r-12ab": "`/skill aprove` is not a command.** Did you mean `/skills approve`?",
        "/evolve helper": "**Queued: a search on `helper`.",
        "/evolve measure": "No edit from this issue waits to be measured.",
    }

    for body in ("/resolve", "/clean", "/retest all", "/deploy", "> /evolv", "/skip"):
        issue.comment(body)
    for body in slips:
        issue.comment(body)
    world.answer()

    assert all(words in reply for words, reply in zip(slips.values(), world.said(issue), strict=True))
