"""Rubrics that need files or tools, in cases that run without them."""

import json

import pytest

from budwood.config.operator import Operator
from budwood.harnesses.coverage import unmeasured_checks
from budwood.harnesses.rollouts import Harness
from budwood.pipeline.context import RunContext
from budwood.pipeline.environment import Environment
from budwood.pipeline.rubrics import set_aside_unmeasurable
from budwood.repository.git import Repository
from budwood.sandbox.launch import Sandbox
from support.agents import SKILL, case
from support.asking import connect
from support.judging import grade, rubrics, screen
from support.model import Refusal

LOOKS = ("llm-rubric", "Checks for notes.md")
POLITE = ("llm-rubric", "Is polite")


@pytest.fixture
def run_context(model, make_repo):
    model.judge = lambda request: screen(request, lambda rubric: rubric.startswith("Checks for"))
    environment = Environment(Repository(make_repo().path), Operator(), Sandbox(None, "budwood", 1024, True))
    with RunContext(environment, "HEAD") as run_context:
        yield run_context


def test_a_rubric_that_needs_a_file_is_not_graded_and_the_report_quotes_it(model, run_context):
    mixed, bare = case(LOOKS, POLITE, prompt="Write to Ada."), case(LOOKS)

    set_aside_unmeasurable(run_context, [mixed, bare])
    model.judge = lambda request: grade(True)
    [outcome] = run_context.harness.run([(SKILL, mixed, "r")], connect()[0])

    screening, grading = model.asked("judge")
    assert "Ada" not in screening.text and rubrics(grading) == ["Is polite"]
    assert (outcome.score, outcome.held) == (1, (None, True))
    assert not run_context.harness.can_score(bare) and not run_context.harness.is_judged(bare)
    assert unmeasured_checks([mixed, bare], run_context.harness) == [
        "Checks that need files or tools (2, the judge says), in a plain chat: "
        "`Checks for notes.md`, which leaves 1 case with no check."
    ]


@pytest.mark.parametrize("fields", [{"files": {"notes.md": ""}}, {"origin": "model"}, {"purpose": "target"}])
def test_a_case_with_tools_or_from_budwood_keeps_a_rubric_that_another_case_loses(model, run_context, fields):
    kept = case(LOOKS, **fields)

    set_aside_unmeasurable(run_context, [kept, case(("contains", "ok"))])
    assert model.requests == []
    set_aside_unmeasurable(run_context, [kept, case(LOOKS)])

    assert (run_context.harness.can_score(kept), run_context.harness.can_score(case(LOOKS))) == (True, False)


def test_no_rubric_is_asked_about_twice(model, run_context):
    for cases in ([case(LOOKS), case(LOOKS)], [case(LOOKS, POLITE)], [case(POLITE)]):
        set_aside_unmeasurable(run_context, cases)

    assert [rubrics(request, "rubrics_to_review") for request in model.requests] == [[LOOKS[1]], [POLITE[1]]]
    assert not run_context.harness.can_score(case(LOOKS))


def test_very_many_rubrics_are_read_in_batches(model, run_context):
    cases = [case(("llm-rubric", f"{'Checks for' if number % 2 else 'Says'} {number}")) for number in range(400)]

    set_aside_unmeasurable(run_context, cases)

    assert [run_context.harness.can_score(each) for each in cases] == [True, False] * 200
    assert len(model.requests) == 3


@pytest.mark.parametrize(
    "answer",
    ["All of them.", Refusal(503), json.dumps({"unmeasurable": [{"number": n, "reason": "A file."} for n in (0, 1)]})],
)
def test_an_unusable_answer_sets_nothing_aside(model, run_context, answer):
    model.judge = lambda request: answer

    set_aside_unmeasurable(run_context, [case(LOOKS)])

    assert model.requests and run_context.harness.unmeasured(case(LOOKS)) == []


def test_a_rubric_from_a_trace_is_counted_and_not_quoted(run_context):
    private = case(LOOKS, POLITE, origin="trace")

    set_aside_unmeasurable(run_context, [private])

    [gap] = unmeasured_checks([private], run_context.harness)
    assert gap.startswith("Checks that need files or tools (1,") and "notes.md" not in gap


def test_a_writer_is_told_what_the_agent_could_do():
    assert "no tools, files or network" in Harness().limits_for(case(POLITE))
    assert "shell, read, write, search" in Harness().limits_for(case(POLITE, tools=[{"name": "search"}]))
    assert "own agent program" in Harness(kind="command").limits_for(case(POLITE))
