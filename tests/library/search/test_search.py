"""The search, with GEPA, the harness and the broker real and the model scripted."""

import subprocess
import sys

import pytest
from pydantic import ValidationError

from budwood.artifacts.changes import change_id
from budwood.cases.model import Case
from budwood.harnesses.rollouts import Harness
from budwood.models.budget import Reserve
from budwood.models.calls import Halt, OutOfBudget, Reply
from budwood.search.terms import least_rollouts
from support.asking import connect
from support.edits import add, describe, patch
from support.model import CutOff, Refusal
from support.searches import BASELINE, FIXED, RULE, SKILL, Models, cases, job, text


def test_a_patch_from_failed_cases_is_the_text_that_was_scored(model):
    model.task = lambda request: request.user.upper() if RULE in request.system else request.user
    model.reflection = lambda request: add(RULE)

    result = job(guidance="It is too quiet.").perform(connect()[0])

    assert (text(result), result.moves, result.stopped_by) == (FIXED, ("patch",), "perfect")
    assert (result.val_before, result.val_after, result.val_cases, result.candidates) == (0, 1, 6, 1)
    assert [request.system for request in model.asked("task")] == [SKILL] * 14 + [FIXED] * 14
    prompt = model.asked("reflection")[0].user
    assert "It is too quiet." in prompt and '"V' not in prompt
    assert all(f'should be exactly "T{number}"' in prompt for number in range(8))


@pytest.mark.parametrize("val", [cases("v", 6), ()])
def test_learning_the_training_cases_by_heart_changes_nothing(val):
    result = job(val=val, rollouts=300).perform(Models(obeys=lambda skill, word: f'"{word}"' in skill))

    assert (result.files, result.moves, result.val_after, result.stopped_by) == (BASELINE.files, (), 0, "stale")
    assert result.candidates > 0


@pytest.mark.parametrize("split", ["train", "val"])
def test_a_held_out_case_is_refused(split):
    with pytest.raises(ValidationError, match="held-out"):
        job(**{split: cases("h", 1, split="holdout")})


def test_replies_that_were_cut_off_are_counted_and_never_run(model):
    model.reflection = lambda request: CutOff(add(RULE))

    result = job(train=cases("t", 2, origin="issue")).perform(connect()[0])

    assert (result.files, result.candidates, result.dropped) == (BASELINE.files, 0, {"cut off": 8})
    assert {request.system for request in model.asked("task")} == {SKILL}


def test_no_rollout_is_spent_on_an_edit_that_could_not_be_proposed():
    models = Models(
        add("Louder. " * 200),
        add("```sh\nshout"),
        add(f"Use ghp_{'a1B2' * 9}."),
        patch(("Repeat the word.", "")),
        patch(("name: shout", "name: yell")),
        add("Use the key [secret]."),
        add(RULE),
        patch(("Repeat", "Repeat")),
    )
    declined = change_id(BASELINE, BASELINE.with_files({BASELINE.main: FIXED}))

    result = job(train=cases("t", 2, origin="issue"), banned=(declined,)).perform(models)

    gates = {f"failed the {gate} gate": 1 for gate in ("size", "structure", "secrets", "lost sections")}
    assert result.dropped == {**gates, "did not apply": 2, "was declined before": 1, "changed nothing": 1}
    assert {call.system for call in models.asked("task")} == {SKILL}


def test_a_candidate_gains_nothing_where_the_baseline_went_unscored():
    def obeys(skill, word):
        return word != "v0" and (True if RULE in skill else None if word.startswith("v") else False)

    result = job().perform(Models(add(RULE), obeys=obeys))

    assert (result.val_cases, result.val_before, result.val_after) == (1, 0, 0)


def test_a_candidate_that_mostly_went_unscored_is_not_chosen():
    def obeys(skill, word):
        return RULE in skill and (True if word.startswith("t") or word == "v0" else None)

    assert job().perform(Models(add(RULE), obeys=obeys)).files == BASELINE.files


def test_nothing_is_proposed_when_nothing_can_be_scored():
    result = job().perform(Models(obeys=lambda skill, word: None))
    assert (result.stopped_by, result.val_before, result.candidates) == ("unscored", None, 0)


def test_a_refusing_provider_ends_the_search_with_its_cause(model):
    model.reflection = lambda request: Refusal(401, "bad key")

    with pytest.raises(Halt) as halt:
        job().perform(connect()[0])

    assert "bad key" in str(halt.value.__cause__) and len(model.asked("reflection")) == 1


def test_no_other_optimizer_stands_in_when_gepa_fails(monkeypatch):
    monkeypatch.setattr("gepa.api.optimize", lambda **_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        job().perform(Models())


@pytest.mark.parametrize(("train", "val"), [(1, 0), (1, 1), (2, 9), (3, 3), (9, 0), (9, 2), (30, 30)])
@pytest.mark.parametrize("origin", ["repository", "issue"])
def test_the_least_budget_tries_one_candidate_and_less_begins_none_that_it_cannot_finish(train, val, origin):
    least = least_rollouts(train, val)
    for rollouts in (least, least - 1):
        models = Models(add(RULE))
        result = job(train=cases("t", train, origin=origin), val=cases("v", val), rollouts=rollouts).perform(models)
        assert len(models.asked("task")) <= rollouts
        if text(result) != FIXED:
            assert rollouts < least
            assert (result.stopped_by, result.candidates, models.asked("reflection")) == ("rollouts", 0, [])


@pytest.mark.parametrize(("calls", "validated"), [(24, 0), (30, 6)])
def test_the_best_so_far_survives_the_end_of_a_budget(calls, validated):
    models = Models(add(RULE), obeys=lambda skill, word: RULE in skill and word != "t0")

    def ask(call):
        if len(models.calls) >= calls:
            raise OutOfBudget("tokens")
        return models(call)

    result = job().perform(ask)

    assert (text(result), result.stopped_by, result.val_cases) == (FIXED, "tokens", validated)


def test_the_search_counts_rollouts_as_the_broker_does(model):
    ask, broker = connect()
    broker.meter.reserve = Reserve()

    result = job(rollouts=30).perform(ask)

    assert result.stopped_by == "rollouts" and 20 <= broker.meter.usage().rollouts <= 30


def test_the_reported_failure_comes_first_and_its_fix_beats_a_larger_gain():
    def obeys(skill, word):
        return word in ("bug0", "t0") if "Mind bugs." in skill else RULE in skill and word != "bug0"

    models = Models(add(RULE), add("Mind bugs."), obeys=obeys)

    result = job(train=cases("t", 1, origin="trace") + cases("bug", 1, origin="issue")).perform(models)

    assert "Mind bugs." in text(result) and result.val_after == 0
    prompt = models.asked("reflection")[0].messages[-1].text
    assert prompt.index("bug0") < prompt.index("t0")


def test_of_two_equal_candidates_the_smaller_wins():
    def obeys(skill, word):
        return (
            word == "v0" and "Try" in skill
            if word.startswith("v")
            else ("Try." in skill or ("Try" in skill and word == "t0"))
        )

    models = Models(add("Try, and go on trying."), patch(("Try, and go on trying.", "Try.")), obeys=obeys)
    assert text(job(train=cases("t", 2, origin="trace")).perform(models)) == f"{SKILL}\nTry.\n"


def test_a_revision_follows_the_review_though_the_proposal_was_perfect():
    start = BASELINE.with_files({BASELINE.main: FIXED})
    models = Models(patch((RULE, "Be polite.")), add("Be polite."))

    result = job(start=start, guidance="Ask for politeness too.", mandate="edit").perform(models)

    assert (text(result), result.val_before, result.val_after) == (f"{FIXED}\nBe polite.\n", 1, 1)
    assert job(start=start).perform(Models(add("Be polite."))).files == start.files


def test_describing_a_job_loads_no_optimizer():
    check = "import sys, budwood.search.job; assert not {'dspy', 'gepa'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_failed_trigger_cases_change_the_description_alone(model):
    model.task = lambda request: '{"skill": "shout"}' if "yell" in request.system else '{"skill": "none"}'
    model.reflection = lambda request: describe("Repeats a word.\nUse when: asked to yell.")
    wanted = tuple(Case(id=str(n), prompt=f"Say {n} loudly", should_trigger=True) for n in range(8))

    result = job(train=wanted[:4], val=wanted[4:]).perform(connect()[0])

    assert text(result) == SKILL.replace("Repeats a word.", "'Repeats a word. Use when: asked to yell.'")
    assert (result.moves, result.val_before, result.val_after) == (("description",), 0, 1)


def test_failed_training_cases_are_worked_on_though_every_validation_case_passes():
    models = Models(add(RULE), obeys=lambda skill, word: RULE in skill or word.startswith("v"))

    assert text(job().perform(models)) == FIXED


def test_an_edit_that_mends_none_of_its_failures_runs_on_nothing_else():
    models = Models(add("Be kind."), add(RULE))

    result = job(val=cases("v", 40), rollouts=400).perform(models)

    assert text(result) == FIXED
    assert [call.messages[0].text[0] for call in models.asked("task") if "kind" in call.system] == ["t"] * 8


def test_an_edit_that_wins_its_minibatch_and_loses_on_validation_is_not_chosen():
    def obeys(skill, word):
        return word.startswith("t") if "Yell." in skill else word in ("v0", "v1")

    result = job().perform(Models(add("Yell."), obeys=obeys))

    assert (result.files, result.tree[0].move) == (BASELINE.files, "patch")


@pytest.mark.parametrize("was_declined", [False, True])
def test_two_edits_to_different_sections_are_merged_unless_the_result_was_declined(was_declined):
    skill = f"{SKILL}\n## Odd\n\nOdd words.\n\n## Even\n\nEven words.\n"
    rules = {"Odd words.": "Odd words. Shout odd ones.", "Even words.": "Even words. Shout even ones."}

    def obeys(skill, word):
        if "Shout odd" not in skill and "Shout even" not in skill:
            return word in ("v6", "v7") or (RULE in skill and word == "t0")
        return word not in ("v6", "v7") and f"Shout {'odd' if int(word[1:]) % 2 else 'even'}" in skill

    models = Models(patch(("Repeat the word.", f"Repeat the word. {RULE}")), obeys=obeys)

    def ask(call):
        # It adds a rule only where there is neither, so no one line of descent can have both.
        shown = call.messages[-1].text.partition("</skill>")[0]
        if call.role == "reflection" and RULE in shown and "ones." not in shown and rules:
            return Reply(text=patch(rules.popitem()))
        return models(call)

    start = BASELINE.with_files({BASELINE.main: skill})
    both = skill.replace("Repeat the word.", f"Repeat the word. {RULE}")
    for old, new in rules.items():
        both = both.replace(old, new)
    banned = (change_id(start, start.with_files({start.main: both})),) * was_declined

    result = job(baseline=start, val=cases("v", 8), rollouts=300, banned=banned).perform(ask)

    run = {call.system for call in models.asked("task")}
    if was_declined:
        assert text(result) != both and both not in run
    else:
        assert all(rule in text(result) for rule in ("Shout odd ones.", "Shout even ones.")) and both in run
        assert result.moves[-1] == "merge" and result.tree[-1].is_best


def test_the_start_is_not_edited_again_once_it_is_beaten():
    def obeys(skill, word):
        return word not in ("t0", "v0", "v1") if RULE in skill else word in ("v0", "v1")

    models = Models(add(RULE), obeys=obeys)

    job(rollouts=300).perform(models)

    assert [RULE in call.messages[-1].text for call in models.asked("reflection")] == [False] + [True] * 8


def test_a_prompt_that_does_not_fit_the_model_is_sent_again_with_fewer_cases():
    models = Models(Reply(failure="overflow"), add(RULE))

    result = job(train=cases("t", 40, origin="trace"), rollouts=400).perform(models)

    shown = [call.messages[-1].text.count("Request:") for call in models.asked("reflection")]
    assert (text(result), shown) == (FIXED, [32, 16])


def test_a_round_with_room_takes_the_validation_cases_that_would_need_a_round_of_their_own(monkeypatch):
    batches, run = [], Harness.run
    monkeypatch.setattr(Harness, "run", lambda self, work, ask: batches.append(len(work)) or run(self, work, ask))

    wide = job(harness=Harness(concurrency=16), train=cases("t", 40), val=cases("v", 20), rollouts=300)

    assert (text(wide.perform(Models(add(RULE)))), batches) == (FIXED, [16, 44, 44, 16])


def test_a_failure_beyond_the_first_minibatch_is_found():
    for seed in range(4):
        models = Models(add(RULE), obeys=lambda skill, word: RULE in skill or word != "t7")
        assert text(job(train=cases("t", 90), rollouts=300, seed=seed).perform(models)) == FIXED


@pytest.mark.parametrize(("tokens", "validated"), [(5_000, 6), (10_000, 12), (1_000_000, 200)])
def test_validation_takes_an_eighth_of_what_the_tokens_pay_for(tokens, validated):
    models = Models(add(RULE))

    def ask(call):
        return models(call).model_copy(update={"input_tokens": 100})

    result = job(val=cases("v", 200), rollouts=5000, tokens=tokens).perform(ask)

    assert (text(result), result.val_cases) == (FIXED, validated) and len(models.calls) * 100 <= tokens
