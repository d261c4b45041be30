"""`budwood evolve --control`: random edits, the same selection, and no proposal."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.search.proposer import mutated
from support import timers, tool_lists
from support.repos import cases, learnable, skill_files


def test_a_lucky_random_edit_is_measured_but_never_proposed_or_merged(model, make_repo):
    model.task = lambda request: request.user.upper() if "Be " in request.system else request.user
    repo = make_repo(settings="skills: {write_approval: false}")
    main = repo.git("rev-parse", "main")

    result = repo.run("evolve", "shout", "--control", "--json").json

    assert (result["control"], result["before"], result["after"], result["branch"]) == (True, 0, 1, None)
    assert model.asked("reflection") == []
    assert (sorted(repo.branches), repo.git("rev-parse", "main")) == (["budwood/ledger", "main"], main)
    report = repo.run("show", result["run"]).out
    assert report.startswith("**Control: with random edits, `shout` scored 100%") and "nothing is proposed" in report
    assert "A control claims no gain" in report and "The gain is" not in report
    assert "| control |" in repo.run("history").out


def test_the_plan_of_a_control_promises_no_gain(model, make_repo):
    ran = make_repo().run("evolve", "shout", "--control", "--dry-run")

    assert ran.out.startswith("**Dry run: a control on `shout`") and "tries random edits" in ran.out
    assert "proposes nothing" in ran.out and "smallest gain" not in ran.out and model.requests == []


def test_a_control_leaves_the_held_out_cases_as_good_as_new(model, make_repo):
    model.task = lambda request: request.user.upper() if "Be " in request.system else request.user
    repo = make_repo(skill_files(evals=cases(holdout=6)))
    assert repo.run("evolve", "shout", "--control", "--json").json["after"] == 1
    learnable(model)

    result = repo.run("evolve", "shout", "--json").json

    assert (result["control"], result["verdict"]) == (False, "improved")


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("shout", skill_files()),
        ("tool:weather", tool_lists.files()),
        (
            "prompt:style",
            {
                "AGENTS.md": f"# Agent\n\n## Style\n\n{'Write as you would speak. ' * 9}\n\n## Safety\n\nDo no harm.\n",
                "evals/AGENTS.json": json.dumps({"evals": cases()}),
            },
        ),
    ],
)
def test_a_control_tries_edits_on_each_kind_of_text_and_says_when_none_helped(model, make_repo, name, files):
    ran = make_repo(files, "repeats: 1").run("evolve", name, "--control", "--max-rollouts", 60)

    assert ran.status == 0 and ran.out.startswith("**Control: no random edit helped")
    assert len({(request.system, str(request.body.get("tools"))) for request in model.asked("task")}) > 2


@pytest.mark.parametrize(
    ("files", "arguments", "hint"),
    [
        (skill_files(), ["shout", "--pr"], "Leave out `--pr`"),
        (timers.files(""), ["code:timers", timers.REPORT], "Leave out `--control`"),
        (timers.files(""), ["code:timers", "--dry-run"], "Leave out `--control`"),
    ],
)
def test_a_control_that_makes_no_sense_is_refused_unspent(model, make_repo, files, arguments, hint):
    ran = make_repo(files).run("evolve", *arguments, "--control")

    assert (ran.status, model.requests) == (2, []) and hint in ran.err


lines = st.sampled_from(["# Title", "", "Do this. Then that.", "- One thing", "1. Is it? Yes!", "```", "  Über all"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(lines, max_size=8), st.sampled_from(["\n", "\r\n"]), st.integers(0, 1000))
def test_a_random_edit_follows_its_seed_and_keeps_line_ends_headings_and_fences(lines, end, seed):
    text = "".join(line + end for line in lines)

    edited = mutated(text, random.Random(seed))

    assert edited == mutated(text, random.Random(seed))
    assert [edited.count(mark) for mark in "\r\n"] == [text.count(mark) for mark in "\r\n"]
    for kept in ("# Title", "```"):
        assert edited.splitlines().count(kept) == lines.count(kept)
