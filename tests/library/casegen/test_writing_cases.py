"""Writing a skill's cases: what is asked for, and which drafts are kept."""

import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.base.words import is_near_duplicate
from budwood.casegen.allowance import Allowance
from budwood.casegen.batches import in_batches
from budwood.casegen.drafts import Draft, draft_of
from budwood.casegen.writing import WriteCasesJob
from budwood.cases.assertions import RUBRIC, check_well_formed, holds
from budwood.models.calls import OutOfBudget
from budwood.models.structured import Unfilled
from support.asking import connect
from support.judging import tagged
from support.model import CutOff
from support.writing import drafts, ordered, writer

SKILL = (
    "---\nname: tidy\ndescription: Tidies.\n---\n# Tidy\n\nRun `tidy all` to use it.\n\n## Never\n\nNever `rm` it.\n"
)


def write(wanted, taken=(), tokens=1e6, rubrics=True):
    allowance = Allowance(tokens=tokens, dollars=1, minutes=5)
    job = WriteCasesJob(
        skill=SKILL, wanted=wanted, taken=taken, samples=(), rubrics=rubrics, seed="1", allowance=allowance
    )
    return job.perform(connect()[0])


def test_cases_are_written_many_to_a_call_from_the_whole_skill_and_no_existing_prompt_is_shown(model):
    model.reflection = writer(checks=["Says to tidy."])

    written = write(25, taken=("A held-out prompt.",))

    cases = [one.as_case("model", "train") for one in written.drafts]
    assert len({case.id for case in cases}) == 25
    assert {tuple(check.type for check in case.assertions) for case in cases} == {(RUBRIC, "icontains")}
    assert [ordered(request)[0] for request in model.requests] == [20, 5]
    assert cases[0].prompt in tagged(model.requests[1], "already_written")
    assert all(SKILL in request.user and "held-out prompt" not in request.text for request in model.requests)


def test_a_model_that_repeats_itself_gives_few_cases_and_the_count_says_why(model):
    numbers = itertools.count()
    model.reflection = lambda request: drafts(f"How do I clean up folder {next(numbers)}?")

    written = write(4)

    assert (len(written.drafts), written.dropped) == (1, {"duplicate": 3})
    assert write(4, taken=("how do I clean up the folder 77",)).drafts == ()


@pytest.mark.parametrize(
    ("answer", "dropped"),
    [
        ("No idea.", {"unusable": 3}),
        (json.dumps({"reply": 5}), {"unusable": 3}),
        (drafts(" "), {"unsound": 3}),
        (CutOff(drafts("Whole?")), {"unusable": 5}),
    ],
)
def test_a_model_that_cannot_write_is_not_asked_for_long(model, answer, dropped):
    model.reflection = lambda request: answer

    written = write(30)

    assert (written.drafts, written.dropped, written.nothing_to_test) == ((), dropped, False)


def test_a_batch_that_is_cut_off_is_asked_for_in_smaller_ones(model):
    whole = writer()
    model.reflection = lambda request: CutOff(whole(request)) if ordered(request)[0] > 5 else whole(request)

    assert len(write(12).drafts) == 12
    assert [ordered(request)[0] for request in model.requests] == [12, 3, 3, 3, 3]


@pytest.mark.parametrize(("rubrics", "kept"), [(True, [("Says to tidy.",)]), (False, [])])
def test_no_rubric_is_written_for_a_judge_that_cannot_be_trusted(model, rubrics, kept):
    model.reflection = writer((), ["Says to tidy."])

    assert [one.rubrics for one in write(1, rubrics=rubrics).drafts] == kept


def test_without_rubrics_the_writer_is_told_so_and_a_phrase_serves_as_the_check(model):
    model.reflection = writer(checks=["Says to tidy."])

    (draft,) = write(1, rubrics=False).drafts

    assert (draft.rubrics, draft.phrases) == ((), ("tidy all",))
    assert "only the phrases" in tagged(model.requests[0], "grading")


def test_writing_stops_at_its_allowance_and_keeps_what_it_has(model):
    model.reflection = writer()

    written = write(30, tokens=1000)

    assert (written.out_of, len(written.drafts), len(model.requests)) == ("tokens", 20, 1)


@pytest.mark.parametrize(
    ("prompt", "phrases", "kept"),
    [
        ("Clean up?", ["`tidy all`", "tidy", "", "."], ("tidy all",)),
        ("Clean up?", ["use", "it"], None),
        ("Is it tidy all?", ["tidy all"], None),
        ("Pay by 3 May 2031.", ["2031-05-03"], ("2031-05-03",)),
    ],
)
def test_a_phrase_is_kept_only_if_it_tells_a_right_reply_from_a_lazy_one(prompt, phrases, kept):
    found = draft_of(prompt, [], phrases)

    assert (found and found.phrases) == kept


WORDS = st.lists(st.sampled_from(["tidy", "All", "`", " ", " ", "rm", ".", "İ", "ß", "ς", "Σ", "\n"]), max_size=6)


@settings(derandomize=True, max_examples=300)
@given(WORDS.map("".join), st.lists(WORDS.map("".join), max_size=5))
def test_every_kept_phrase_passes_a_reply_that_holds_it_and_fails_an_empty_or_parroted_one(prompt, phrases):
    if found := draft_of(f"Q {prompt}", [], phrases):
        for check in found.as_case("model", "train").assertions:
            check_well_formed(check)
            assert [holds(check, text) for text in (" ".join(phrases), "", found.prompt)] == [True, False, False]


PROMPTS = st.sampled_from(["secret", *"abcdefghijklmnopqrstuvwxyz"]).map(lambda word: Draft(prompt=word))
FAULTS = st.sampled_from([Unfilled("cut_off"), Unfilled("malformed"), OutOfBudget("tokens")])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, 30), st.lists(st.lists(PROMPTS | st.none(), max_size=25) | FAULTS, min_size=1, max_size=5))
def test_whatever_a_writer_gives_batches_end_with_no_more_than_is_wanted_and_no_two_alike(wanted, answers):
    turns, calls = itertools.cycle(answers), []

    def answer(number, so_far):
        calls.append((number, so_far))
        batch = next(turns)
        if isinstance(batch, OutOfBudget):
            raise batch
        return batch

    found = in_batches(wanted, ["secret"], answer)

    prompts = [each.prompt for each in found.kept]
    assert len(set(prompts)) == len(prompts) <= wanted and "secret" not in prompts
    assert all(0 < number <= min(20, wanted) and "secret" not in so_far for number, so_far in calls)
    assert len(calls) <= 3 * (len(prompts) + 1) + 2
    assert not (found.declined and prompts)


def test_near_duplicates_differ_in_little_but_numbers_order_or_a_word():
    assert is_near_duplicate("Please close account 17 for me today", ["today, close account 4 for me"])
    assert is_near_duplicate("请帮我关闭这个账户", ["请帮我关闭那个账户"])
    assert not is_near_duplicate("How do I close my account?", ["How do I order a new card?"])
