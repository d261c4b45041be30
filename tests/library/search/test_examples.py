"""Worked examples: which cases may be shown, with which answers, and in what form."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.cases.model import Assertion, Case, MockTool
from budwood.models.calls import Reply
from budwood.search.examples import known_examples, not_given_away, with_examples
from support.edits import add
from support.searches import BASELINE, FIXED, RULE, SKILL, Models, job, text

OPENING = f"{SKILL}\n## Examples\n\nReply in the same form as these examples.\n\n"


def case(*checks, prompt="two", **fields):
    return Case(id=prompt, prompt=prompt, assertions=[Assertion(type=t, value=v) for t, v in checks], **fields)


def shown(*failed, train=()):
    version = with_examples(BASELINE, known_examples(BASELINE, failed, train), 1000)
    return version and version.text.removeprefix(OPENING).rstrip()


@pytest.mark.parametrize(
    ("failed", "example"),
    [
        (case(("contains", "2")), '- For "two", reply: 2'),
        (case(("contains", "2"), expected_output="It is 2."), '- For "two", reply: It is 2.'),
        (case(("equals", "2"), expected_output="The digit."), '- For "two", reply: 2'),
        (case(("equals", {"n": 2})), '- For "two", reply: {"n": 2}'),
        (case(("equals", "2"), prompt="a\n```"), "Given:\n\n````\na\n```\n````\n\nthe answer is:\n\n```\n2\n```"),
        (case(("equals", "2"), prompt="Word: two\nDigit:"), "```\nWord: two\nDigit: 2\n```"),
        (case(("contains", "2"), ("contains", "3")), None),
        (case(("not-contains", "3"), expected_output="Avoids three."), None),
        (case(("llm-rubric", "Says 2"), expected_output="2"), None),
        (case(("equals", "2"), files={"a": "b"}), None),
        (case(("equals", "2"), tools=[MockTool(name="count")]), None),
        (case(("equals", "2"), origin="issue"), None),
        (case(("equals", "2"), origin="trace"), None),
    ],
)
def test_a_worked_example_needs_an_answer_that_passes_and_words_that_may_be_copied(failed, example):
    assert shown(failed) == example


def test_examples_share_one_section_and_stop_where_the_room_ends():
    one, two, three = ((case(("equals", word.upper()), prompt=word), word.upper()) for word in ("one", "two", "three"))

    longer = with_examples(with_examples(BASELINE, [one], 100), [two, three], 30)

    assert longer.text == f'{OPENING}- For "one", reply: ONE\n- For "two", reply: TWO\n'


def test_where_answers_are_labels_each_is_shown_once_beginning_with_the_failures():
    train = [case(("equals", label), prompt=f"{label} {n}") for label in ("red", "blue", "green") for n in range(3)]

    assert shown(train[4], train[5], train=train).splitlines() == [
        '- For "blue 1", reply: blue',
        '- For "red 0", reply: red',
        '- For "green 0", reply: green',
    ]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text('ab :"`#\n', min_size=1, max_size=30).filter(str.strip))
def test_a_case_that_is_shown_never_counts_for_the_text_that_shows_it(prompt):
    failed, other = case(("equals", "2"), prompt=prompt), case(("equals", "3"), prompt="three")

    assert not_given_away(with_examples(BASELINE, [(failed, "2")], 1000), [failed, other]) == [other]


def test_a_model_that_cannot_reflect_gets_worked_examples_from_training_cases():
    result = job().perform(Models(obeys=lambda skill, word: "reply:" in skill))

    assert (result.moves, result.dropped, result.val_after) == (("examples",), {"held no edit": 1}, 1)
    assert text(result).startswith(f'{OPENING}- For "t') and text(result).count('", reply: T') == 4


def test_a_model_that_can_reflect_gets_its_rule_and_no_examples():
    models = Models(add(RULE), obeys=lambda skill, word: RULE in skill or "reply:" in skill)

    assert text(job().perform(models)) == FIXED


def test_a_model_whose_rule_cured_much_is_never_followed_by_examples():
    models = Models(add(RULE), obeys=lambda skill, word: "reply:" in skill or (RULE in skill and word[1] < "4"))

    assert text(job(rollouts=300).perform(models)) == FIXED


def test_a_model_whose_edit_failed_a_gate_tries_again_before_any_example_is_run():
    result = job().perform(Models(add("```sh"), add(RULE)))

    assert ([tried.move for tried in result.tree], text(result)) == (["patch"], FIXED)


def unanswered(prefix, count):
    return tuple(case(("regex", "^[A-Z][0-9]$"), prompt=f"{prefix}{number}") for number in range(count))


def test_where_cases_give_no_answer_only_written_ones_that_pass_are_shown():
    models = Models(obeys=lambda skill, word: "reply:" in skill)

    def ask(call):
        if asked := re.search(r"<request>\n(t\d)\n", call.messages[-1].text):
            return Reply(text=json.dumps({"reply": asked[1].upper() if asked[1][-1] in "25" else "Sure, here it is."}))
        return models(call)

    result = job(train=unanswered("t", 8), val=unanswered("v", 6)).perform(ask)

    assert result.moves == ("answers",)
    assert sorted(text(result).removeprefix(OPENING).splitlines()) == ['- For "t2", reply: T2', '- For "t5", reply: T5']


def test_no_rollout_is_spent_when_no_written_answer_passes():
    result = job(train=unanswered("t", 8), val=unanswered("v", 6)).perform(Models())

    assert (result.files, result.candidates) == (BASELINE.files, 0) and result.dropped["held no right answer"] == 1


def test_examples_that_earned_nothing_are_not_part_of_a_later_edit():
    result = job().perform(Models("No idea.", add(RULE)))

    assert ([tried.move for tried in result.tree], text(result)) == (["examples", "patch"], FIXED)


@pytest.mark.parametrize(("won", "moves"), [({"v0"}, ()), ({"v0", "v1"}, ("examples",))])
def test_one_lucky_case_does_not_earn_examples_their_place(won, moves):
    assert job().perform(Models(obeys=lambda skill, word: "reply:" in skill and word in won)).moves == moves
