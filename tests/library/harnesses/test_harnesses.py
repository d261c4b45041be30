"""Which harness runs a case, and how what came of it is scored."""

import random
import subprocess
import sys

import pytest

from budwood.cases.model import Assertion, Case
from budwood.harnesses.rollouts import Harness, MeasureJob
from budwood.harnesses.shortening import shorten_all
from budwood.models.calls import Reply
from budwood.sandbox.protocol import MAX_LINE_BYTES
from support.agents import SKILL, TEXT, case, run
from support.judging import judge_by, tagged
from support.model import CutOff, Refusal, Use, in_turn

SAYS_OK = ("equals", "ok")


@pytest.mark.parametrize(
    ("given", "kind"),
    [
        (case(SAYS_OK), "chat"),
        (case(SAYS_OK, corrections=["No."]), "chat"),
        (case(SAYS_OK, files={"a": ""}), "agent"),
        (case(SAYS_OK, setup=["true"]), "agent"),
        (case(SAYS_OK, tools=[{"name": "search"}]), "agent"),
        (case(("not-file-exists", "a")), "agent"),
        (case(should_trigger=False), "trigger"),
    ],
)
def test_a_case_gets_tools_only_when_it_needs_them(given, kind):
    assert Harness().kind_for(given) == kind
    assert Harness().runs_code([given]) == (kind == "agent")


def test_chat_sends_the_skill_verbatim_then_its_references_and_neighbours(model):
    version = SKILL.with_files({"skills/notes/references/tone.md": "Be plain."})
    version = version.model_copy(update={"alongside": {"skills/other/SKILL.md": "Other."}})

    run(case(SAYS_OK, prompt=" Hi \n"), version)

    assert model.requests[0].system == f'{TEXT}\n\n<file path="references/tone.md">\nBe plain.\n</file>\n\nOther.'
    assert model.requests[0].user == " Hi \n"
    assert model.requests[0].tools == []


@pytest.mark.parametrize("kind", ["chat", "agent"])
def test_a_case_runs_with_no_skill_at_all(model, kind):
    model.task = lambda request: "ok"

    assert run(case(SAYS_OK), SKILL.without_skill(), kind=kind).score == 1
    assert "notes" not in model.requests[0].text


def test_the_score_is_the_weighted_share_of_what_could_be_checked(model):
    model.task = lambda request: " ok\n"
    checks = [("equals", "ok", 3), ("contains", "no", 1), ("file-exists", "a", 1), ("ruby", "true", 1)]
    given = Case(id="1", prompt="?", assertions=[Assertion(type=t, value=v, weight=w) for t, v, w in checks])

    outcome = run(given, kind="chat")

    assert (outcome.score, outcome.held, outcome.steps) == (0.75, (True, False, None, None), None)
    assert outcome.feedback == 'The reply should contain "no".'
    assert Harness(kind="chat").unmeasured(given) == list(given.assertions[2:])


def test_a_case_with_a_pass_mark_passes_or_fails_whole(model):
    model.task = lambda request: "ok\n"

    assert run(case(SAYS_OK, ("contains", "o"), pass_mark=1)).score == 1
    assert run(case(SAYS_OK, ("contains", "o"), pass_mark=1, trims=False)).score == 0


def test_a_check_on_a_tool_that_the_agent_lacks_is_unmeasured_not_passed():
    assert not Harness().can_score(case(("not-trajectory:tool-used", "WebSearch")))
    assert Harness().can_score(case(("not-trajectory:tool-used", "WebSearch"), tools=[{"name": "WebSearch"}]))


@pytest.mark.parametrize("kind", ["chat", "agent"])
@pytest.mark.parametrize(
    ("answer", "score"),
    [
        (CutOff("o"), 0),
        ("<think>ok", 0),
        (Refusal(400, "This model's maximum context length is 10 tokens"), 0),
        (Refusal(503), None),
        ("<think>Hm.</think>ok", 1),
    ],
)
def test_an_overflow_scores_zero_and_an_outage_is_unscored(model, kind, answer, score):
    model.task = lambda request: answer

    assert run(case(("not-contains", "Hm")), kind=kind).score == score


@pytest.mark.parametrize(("right_after", "interventions"), [(0, 0), (1, 1), (2, 2), (3, 3)])
def test_corrections_are_counted_and_only_the_first_attempt_is_scored(model, right_after, interventions):
    model.task = lambda request: "ok" if len(request.said) > right_after else ""

    outcome = run(case(SAYS_OK, corrections=["No.", "Say ok."]))

    assert (outcome.score, outcome.interventions) == (right_after == 0, interventions)
    assert model.requests[-1].said == ["Do it.", "No.", "Say ok."][: right_after + 1]


def test_an_outage_during_a_correction_keeps_the_score_and_counts_no_interventions(model):
    model.task = lambda request: Refusal(503) if len(request.said) > 1 else "no"

    outcome = run(case(SAYS_OK, corrections=["No."]))

    assert (outcome.score, outcome.interventions) == (0, None)


def test_the_judge_sees_what_the_agent_did_and_its_reason_is_feedback(model):
    model.task = in_turn(Use("write", path="note.txt", content="Buy milk"), "Done.")
    model.judge = judge_by(lambda rubric, answer: rubric == "Writes a note", "It names no day.")
    given = case(("llm-rubric", "Writes a note"), ("llm-rubric", "Gives a date"), files={"old.txt": "Untouched"})

    outcome = run(given)

    assert Harness().is_judged(given)
    assert outcome.held == (True, False)
    assert "Gives a date (It names no day.)" in outcome.feedback
    assert "It wrote note.txt:\nBuy milk" in tagged(model.asked("judge")[0], "actions")
    assert "Untouched" not in model.asked("judge")[0].text


def test_one_call_grades_all_rubrics_and_each_failed_check_gets_a_line(model):
    long = "Word. " * 3000 + "The end."
    model.task = lambda request: long
    model.judge = judge_by(lambda rubric, answer: rubric == "Is calm", "So\nit reads.")
    checks = [("llm-rubric", "Lists:\n1. a\n2. b"), ("contains", "ok"), ("llm-rubric", "Is calm")]

    outcome = run(case(*checks, ("not-llm-rubric", "Rambles")))

    assert (outcome.held, outcome.reply, outcome.actions) == ((False, False, True, False), long, "")
    assert outcome.feedback.splitlines() == [
        "Not met: Lists: 1. a 2. b (So it reads.)",
        'The reply should contain "ok".',
        "Not met: The answer fails this: Rambles (So it reads.)",
    ]
    [asked] = model.asked("judge")
    assert tagged(asked, "answer") == long and "had no tools" in tagged(asked, "actions")


def test_a_long_tool_call_reaches_the_judge_whole_and_is_kept_apart_from_the_feedback(model):
    found = "Row. " * 3000 + "End."
    model.task = in_turn(Use("search", words="rows"), "Done.")
    model.judge = judge_by(lambda rubric, answer: False)

    outcome = run(case(("llm-rubric", "Counts the rows"), tools=[{"name": "search", "results": [found]}]))

    assert outcome.actions == f'The agent\'s tool calls:\n1. search {{"words": "rows"}} -> {found}'
    assert outcome.actions == tagged(model.asked("judge")[0], "actions")
    assert outcome.feedback == "Not met: Counts the rows (So it reads.)"


def test_hundreds_of_long_replies_fit_the_line_that_leaves_the_sandbox():
    cases = (case(SAYS_OK),) * 300
    job = MeasureJob(harness=Harness(), sides={"before": SKILL, "after": SKILL}, cases=cases, repeats=1, attempt="")

    result = job.perform(lambda call: Reply(text="\x01" * 30_000))

    assert len(result.model_dump_json().encode()) < MAX_LINE_BYTES
    assert result.by_side["after"][-1][0].feedback == 'The reply should be exactly "ok".'


def test_texts_are_shortened_to_their_total_and_only_the_longest_lose_anything():
    chance = random.Random(0)
    for _ in range(500):
        texts = ["x" * chance.randrange(200) for _ in range(chance.randrange(1, 6))]
        total = chance.randrange(600)

        fitted = shorten_all(texts, total)

        assert sum(map(len, fitted)) <= total
        assert all(new == old for old, new in zip(texts, fitted, strict=True) if len(old) <= total // len(texts))
        assert fitted == texts or sum(map(len, texts)) > total


def test_a_rubric_that_the_judge_cannot_grade_leaves_the_case_unscored(model):
    model.task = lambda request: "ok"

    assert run(case(SAYS_OK, ("llm-rubric", "Is polite"))).score is None


def test_a_trigger_case_chooses_among_all_descriptions(model):
    model.task = lambda request: '{"skill": "notes"}'

    assert run(case(should_trigger=True), descriptions={"mail": "Sends mail."}).score == 1
    assert "Sends mail." in model.requests[0].text


def test_the_sandbox_starts_without_the_slow_libraries():
    script = (
        "import sys, budwood.sandbox.guest, budwood.harnesses.rollouts, budwood.kinds.skill.rules; print(*sys.modules)"
    )

    assert not {"dspy", "git", "scipy"} & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )
