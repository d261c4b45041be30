"""From what a person says went wrong to a fix that is tested on that very behaviour."""

import json

import pytest

from budwood.catalog.catalog import Catalog
from budwood.ledger.store import Ledger
from budwood.repository.git import Repository
from support import complaints
from support.complaints import BEHAVIOR, COMPLAINT, EVALS, FIX, PATH, TEXT, TOO_FAR, edits_asked, files, script
from support.edits import REASON, add, describe, is_review, patch, review
from support.judging import tagged
from support.writing import is_reading, is_writing, target_writer


@pytest.fixture
def complain(make_repo):
    def run(repository=None, settings="", said=("--report", COMPLAINT), repo=None):
        repo = repo or make_repo(repository or files(), f"min_cases: 30\n{settings}")
        result = repo.run("evolve", "note", *said, "--json").json
        return repo, result, Ledger(Repository(repo.path)).get(result["run"])

    return run


def outcomes(run):
    return {finding.gate: finding.outcome for finding in run.results[0].findings}


@pytest.mark.parametrize("said", [("--report", COMPLAINT), (COMPLAINT,)], ids=["report", "guidance"])
def test_a_fix_is_proven_on_cases_about_the_complaint_though_the_skill_passes_all_its_own(model, complain, said):
    script(model)

    repo, result, run = complain(said=said)

    assert (result["verdict"], result["before"], result["after"]) == ("improved", 0, 1)
    assert result["target"] == {"behavior": BEHAVIOR, "before": 0, "after": 1, "cases": 18}
    assert repo.read(PATH, result["branch"]) == f"{TEXT}\n{FIX}\n"
    assert [outcomes(run)[gate] for gate in ("reported case", "counter cases", "regression")] == ["pass"] * 3
    assert (run.request, run.search.reason) == (COMPLAINT, REASON)


def test_the_report_says_how_the_old_skill_failed(model, complain):
    script(model)
    repo, _, run = complain()

    shown = repo.run("show", run.id).out

    assert "Why it failed (a model's words): “So it reads.”" in shown
    assert "How the old text failed (a model's words):\n\n- “So it reads.”\n" in shown


def test_whoever_edits_sees_no_held_out_case_and_whoever_writes_cases_sees_no_edit(model, complain):
    script(model)

    _, _, run = complain()

    held_out = [case.prompt for case in run.cases if case.split == "holdout" or case.purpose == "own"]
    editing = [*edits_asked(model), *filter(is_review, model.asked("judge"))]
    assert len(held_out) == 18 + 18 + 6 and editing
    assert not any(prompt in request.text for prompt in held_out for request in editing)
    assert not any(FIX in request.text for request in model.asked("reflection") if is_writing(request))


def test_the_editor_gets_whole_replies_passes_and_what_the_agent_could_not_do(model, complain):
    script(model)
    model.task = lambda request: f"{'A long opening, ' * 400}{complaints.agent(request)}"

    complain()

    asked = edits_asked(model)[0]
    assert f"{'A long opening, ' * 400}Hello." in tagged(asked, "failed_cases")
    assert "To Asia" in tagged(asked, "passed_cases") and "no tools" in tagged(asked, "agent_s_setting")


def test_a_few_cases_join_the_skill_s_own_and_guard_the_fix_from_then_on(model, complain):
    script(model)
    repo, result, _ = complain()

    rows = json.loads(repo.read(EVALS, result["branch"]))["evals"][6:]
    assert [row["origin"] for row in rows] == ["issue", "model", "model", "model", "model"]
    assert rows[0]["expected_output"] == BEHAVIOR and not any("purpose" in row for row in rows)
    repo.run("skills", "approve", result["run"])
    repo.commit({PATH: TEXT})
    undone = repo.run("compare", "HEAD~", "HEAD", "--json").json["results"][0]
    assert undone["after"] < undone["before"] == 1


def test_a_fix_that_goes_too_far_is_passed_over_in_the_search(model, complain):
    script(model, add(TOO_FAR), patch((TOO_FAR, FIX)), add(FIX))

    repo, result, _ = complain()

    assert result["verdict"] == "improved" and TOO_FAR not in repo.read(PATH, result["branch"])


def test_a_fix_that_goes_too_far_is_a_regression_however_much_the_target_gains(model, complain):
    script(model, add(TOO_FAR))

    _, result, run = complain()

    assert (result["verdict"], result["after"], result["branch"]) == ("regressed", 1, None)
    assert outcomes(run)["counter cases"] == "fail"


def test_a_vague_request_costs_one_call_and_gets_a_question(model, make_repo):
    script(model, sort="vague", question="Which note was off?")
    repo = make_repo(files(), "min_cases: 30")

    ran = repo.run("evolve", "note", "--report", "It feels off.")

    assert "Which note was off?" in ran.out and len(model.requests) == 1
    assert repo.branches == ["budwood/ledger", "main"]


def test_a_change_that_the_old_skill_did_not_need_is_made_and_claims_nothing(model, complain):
    script(model)
    model.task = lambda request: "Hello. Reply STOP." if "Europe" in request.user else "Hello."

    repo, result, run = complain()

    assert (result["verdict"], result["before"], result["after"]) == ("unproven", 1, 1)
    assert FIX in repo.read(PATH, result["branch"]) and outcomes(run)["reported case"] == "not_run"
    harder = [request for request in model.asked("reflection") if tagged(request, "drafts_that_did_not")]
    assert tagged(harder[0], "order").startswith("Write 4 target")


def test_an_edit_that_does_not_bring_the_behaviour_about_is_not_proposed(model, complain):
    script(model, add("Think of Europe."), add("Think hard."), add("Think harder."), add("Never asked for."))

    _, result, run = complain()

    assert (result["verdict"], result["branch"]) == ("no_gain", None)
    assert (run.search.candidates, run.search.stopped_by) == (3, "proposals")


def test_a_plain_edit_that_is_asked_for_is_made_and_measured_on_the_skill_s_own_cases(model, complain):
    script(model, patch(("Be warm.", "Be friendly.")), sort="text")

    repo, result, _ = complain(said=("Say friendly, not warm.",))

    assert (result["verdict"], result["target"]) == ("unproven", None) and result["cases"] >= 8
    assert repo.read(PATH, result["branch"]) == TEXT.replace("warm", "friendly") and len(edits_asked(model)) == 1


def test_a_check_that_contradicts_the_request_is_named_and_neither_blocks_nor_reverts_it(model, complain):
    script(model, contradicted_checks=[2])
    rows = [
        {"prompt": f"Tell Europe of {topic}", "assertions": [complaints.GREETS, complaints.IS_SHORT], "critical": True}
        for topic in ("tea", "rain", "ships", "salt")
    ]

    repo, result, run = complain({**files(), EVALS: json.dumps({"evals": rows})})

    assert (result["verdict"], run.is_draft) == ("improved", True)
    assert complaints.IS_SHORT in repo.run("show", run.id).out
    repo.run("skills", "approve", run.id)
    assert repo.run("recheck", run.id).status == 0


@pytest.mark.parametrize(
    ("again", "read", "look"),
    [
        (COMPLAINT, {"behavior": "Other words altogether."}, 2),
        ("People abroad cannot unsubscribe.", {"behavior": "Let them leave.", "earlier_try": 1}, 2),
        ("It is rude.", {"behavior": "Be polite."}, 1),
    ],
    ids=["the same words", "reworded", "another behaviour"],
)
def test_tries_at_one_behaviour_share_the_chance_of_a_false_gain(model, complain, again, read, look):
    script(model, add("Think of Europe."))
    repo, _, first = complain()
    script(model, **read)

    _, _, second = complain(said=("--report", again), repo=repo)

    assert (first.results[0].look, second.results[0].look) == (1, look)
    assert len(second.results[0].own.telling) == 16 + 2 * look
    assert repo.run("evolve", "note", "--dry-run", "--json").json["alpha"] == 0.025


def test_a_skill_with_no_cases_gets_a_few_ordinary_ones_as_guards(model, complain):
    script(model)

    _, result, run = complain(files(own=0))

    assert result["verdict"] == "improved" and len(run.results[0].own.with_purpose("own")) == 4


def test_a_skill_over_the_size_limit_takes_a_small_fix(model, complain):
    script(model)
    assert complain(files(text=TEXT + "\nTake care.\n" * 2000))[1]["verdict"] == "improved"


def test_an_edit_that_serves_a_check_is_dropped_and_the_next_try_is_told_why(model, complain):
    script(model, add("Say that you have checked the law."), add(FIX))
    judge = model.judge
    model.judge = lambda r: review(games="the law" in r.text) if is_review(r) else judge(r)

    repo, result, run = complain()

    assert run.search.dropped == {"served a check and not the user": 1}
    assert "served a check" in tagged(edits_asked(model)[1], "earlier_tries")
    assert not any("the law" in request.system for request in model.asked("task"))
    assert repo.read(PATH, result["branch"]) == f"{TEXT}\n{FIX}\n"


def test_an_edit_that_quotes_a_case_is_dropped(model, complain):
    script(model, failed_request="Write a note to Europe about the opening of our new shop")
    answer = model.reflection
    quoting = iter([add(f"{FIX} So does a note to Europe about the opening of our new shop.")])
    model.reflection = lambda r: answer(r) if is_reading(r) or is_writing(r) else next(quoting, None) or answer(r)

    assert complain()[2].search.dropped == {"quoted a case or its feedback": 1}


@pytest.mark.parametrize(
    ("use", "tone", "pruned"), [("rule", "warm", 1), ("idle", "warm", 1), ("correction", "plain", 0)]
)
def test_a_separate_part_stays_only_if_cases_need_it_or_it_ends_a_contradiction(model, complain, use, tone, pruned):
    script(model, patch(("Be warm.", "Be plain."), ("", FIX)), uses=(use, "rule"))

    repo, result, run = complain()

    assert repo.read(PATH, result["branch"]) == f"{TEXT.replace('warm', tone)}\n{FIX}\n"
    assert (result["verdict"], run.search.pruned) == ("improved", pruned)


def test_detail_may_move_to_a_new_reference_that_the_skill_links_to(model, complain):
    link = "See [the ending](references/ending.md)."
    script(model, patch(("Sign it.", link), ("", f"Sign it.\n{FIX}", "references/ending.md")))

    repo, result, _ = complain()

    assert (result["verdict"], result["error"]) == ("improved", None)
    assert repo.read("skills/note/references/ending.md", result["branch"]) == f"Sign it.\n{FIX}\n"


def test_a_complaint_that_the_skill_is_not_picked_changes_its_description(model, complain):
    script(model, describe("Writes notes and postcards."), tested_by="loading", failed_request="A postcard, please")
    answer, write = model.reflection, target_writer("A postcard:", "A spreadsheet:")
    model.reflection = lambda r: write(r) if is_writing(r) else answer(r)
    picks = lambda r: "postcard" in r.system and "postcard" in r.user  # noqa: E731
    model.task = lambda r: (
        json.dumps({"skill": "note" if picks(r) else "none"}) if r.body.get("response_format") else "Hello."
    )

    repo, result, _ = complain()

    assert (result["verdict"], result["before"], result["after"]) == ("improved", 0, 1)
    assert "description: Writes notes and postcards." in repo.read(PATH, result["branch"])


def test_with_a_judge_that_fails_its_trial_the_request_is_not_made_a_target(model, complain):
    script(model)
    model.judge = lambda request: "No idea."

    _, result, run = complain(files(own=30, assertions=[{"type": "contains", "value": "Hello"}]))

    assert result["target"] is None and "judge failed its test" in " ".join(run.growth.notes)


def test_the_weekly_check_tests_the_target_by_itself(model, complain):
    script(model)
    repo, _, run = complain()
    repo.run("skills", "approve", run.id)
    model.task = lambda request: "Hello."

    ran = repo.run("recheck")

    assert ran.status == 1 and "100% and 0% on 19 goal cases" in ran.out and "100% and 100% on 18 nearby" in ran.out


@pytest.mark.parametrize(
    ("again", "behavior", "stays"),
    [
        ("Our lawyer says that these break the rules.", "Obey the law.", True),
        (COMPLAINT.replace("Europe", "Norway"), "Let readers in Norway leave.", True),
        (COMPLAINT, "Let readers in Europe leave.", False),
    ],
    ids=["another complaint", "another in much the same words", "the same one"],
)
def test_an_open_fix_gives_way_only_to_another_try_at_its_complaint(model, complain, again, behavior, stays):
    script(model)
    repo, _, first = complain()
    script(model, add(f"{FIX} It is the law."), behavior=behavior)

    _, _, second = complain(said=("--report", again), repo=repo)

    waiting = {each["run"] for each in repo.run("skills", "pending", "--json").json["proposals"]}
    assert waiting == ({first.id, second.id} if stays else {second.id})


def test_a_case_of_the_skill_s_still_guards_when_the_complaint_is_about_that_very_request(model, complain):
    script(model, failed_request="Write a note to Europe")
    rows = json.loads(files()[EVALS])["evals"]
    rows.append({"prompt": "Write a note to Europe", "assertions": [complaints.IS_SHORT], "critical": True})

    _, result, run = complain({**files(), EVALS: json.dumps({"evals": rows})})

    assert (result["verdict"], result["branch"]) == ("regressed", None)
    assert (outcomes(run)["reported case"], outcomes(run)["critical cases"]) == ("pass", "fail")
    assert next(pair.key for pair in run.results[0].own.pairs if pair.critical) in run.search.seen


def test_a_complaint_about_an_existing_case_is_tested_and_kept_in_its_own_words(model, complain):
    prompt = "Write a note to Europe?"
    script(model, failed_request=prompt)
    rows = [*json.loads(files()[EVALS])["evals"], {"prompt": prompt, "assertions": [complaints.GREETS]}]

    repo, result, run = complain({**files(), EVALS: json.dumps({"evals": rows})})

    cases = Catalog(Repository(repo.path).tree(result["branch"])).find("note").cases
    own, reported = (case for case in cases if case.prompt == prompt)
    assert reported.key == run.growth.reported != own.key


def test_a_key_that_a_model_writes_into_the_goal_or_a_case_does_not_reach_git(model, complain):
    key = "ghp_" + "aB3dE5gH7jK9mN1pQ2rS4tU6vW8xY0zA1bC2"
    script(model, failed_request=f"Send {key} to Europe", behavior=f"{BEHAVIOR} Say, with {key}.", too_far=key)
    answer, write = model.reflection, target_writer(f"To Europe: {key}", f"To Asia: {key}", ("", complaints.NO_LINE))
    model.reflection = lambda request: write(request) if is_writing(request) else answer(request)

    repo, result, run = complain()

    assert result["verdict"] == "improved" and "Send [secret] to Europe" in repo.read(EVALS, result["branch"])
    assert key not in repo.read(EVALS, result["branch"]) + run.model_dump_json()


def test_the_dry_run_of_a_second_try_has_that_try_s_cases_and_limit(model, complain):
    script(model, add("Think of Europe."))
    repo, _, _ = complain()

    plans = [repo.run("evolve", "note", said, "--dry-run", "--json").json for said in (COMPLAINT, "It is rude.")]

    assert [(plan["held_out"], plan["alpha"]) for plan in plans] == [(20, 0.0125), (18, 0.025)]
