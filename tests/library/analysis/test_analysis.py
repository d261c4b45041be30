import time

import pytest

from budwood.analysis.analyze import analyze
from budwood.analysis.before_after import compare_around, visits_in
from budwood.analysis.evidence import evidence_for
from budwood.analysis.findings import KnownSkill
from budwood.reports.analysis import analysis_report
from budwood.reports.field import field_report
from budwood.traces.session import Turn
from support.traces import CORRECTION, REQUEST, TIME, agent, call, session, user, with_skill

DEPLOY = KnownSkill(name="deploy", description="Release a service.")
CONTAINERS = KnownSkill(name="containers", description="Build and run images.")
NO_FILE, EXPIRED = "Error: no such file", "Error: 401, the API key has expired"


def advice(sessions, skills=(DEPLOY,)):
    return [(each.key, each.action) for each in analyze(sessions, skills).weaknesses]


def kinds(*steps):
    return [each.kind for each in analyze([session(*steps)]).correction_kinds]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No problem, thanks", []),
        ("nothing wrong with that", []),
        ("stop the container", []),
        ("If that doesn't work, use the mirror instead.", []),
        ('Make the label say "that\'s wrong"', []),
        ("My bad, use port 81 instead", []),
        ("I have an old script. It doesn't work on Linux.", []),
        ("Translate this: you forgot your keys", []),
        ("You only need the first file", []),
        ("Can you spot a mistake?", []),
        ("Still, let's ship it", []),
        ("Traceback (most recent call last):", []),
        ("I tried that but it doesnt work", ["did_not_work"]),
        ("Nice, but the script you wrote throws an error", ["did_not_work"]),
        (CORRECTION, ["redirected"]),
        ("Undo that.", ["undo"]),
        ("That’s not what I asked for", ["misunderstood"]),
        ("I didnt ask you to push", ["overreach"]),
        ("You forgot the changelog", ["omission"]),
        ("STILL FAILING", ["did_not_work"]),
        ("Wrong file.", ["wrong"]),
        ("The preview still shows a blank page", ["did_not_work"]),
        ("Do we still get a preview?", []),
        ("Make sure that it still throws", []),
        ("Why did you pin that version?", ["overreach"]),
        ("No, keep both columns", ["redirected"]),
        ("No, that's all", []),
    ],
)
def test_only_a_turn_that_faults_the_agent_is_a_correction(text, expected):
    assert kinds(user(REQUEST), agent(), user(text)) == expected


def test_an_opening_request_or_an_answer_to_a_question_corrects_nothing():
    assert kinds(user(CORRECTION)) == []
    assert kinds(user(REQUEST), agent("Shall I use production?"), user(CORRECTION)) == []
    assert kinds(user(REQUEST), agent("It is on production. Anything else?"), user(CORRECTION)) == ["redirected"]


def test_a_retry_loop_takes_repeats_after_a_failure_within_one_session():
    def loops(*sessions):
        return [(each.tool, each.longest) for each in analyze(sessions).retry_loops]

    assert loops(session(*(call(arguments=name) for name in "abc"))) == []
    assert loops(session(*[call(arguments="poll")] * 5)) == []
    assert loops(session(*(call(NO_FILE, name, at=TIME) for name in "abc"))) == []
    assert loops(*(session(call(NO_FILE, "make")) for _ in range(3))) == []
    assert loops(session(*[call(NO_FILE, "make")] * 3, call(arguments="make"))) == [("terminal", 4)]


def test_a_week_without_calls_has_no_data_rather_than_full_marks():
    quiet = analyze([session(call()), session(user("Hello"), agent(), at=time.time())], days=7)

    assert (quiet.sessions, quiet.success) == (1, None)
    assert "tool success has no data" in analysis_report(quiet, quote_traces=True)
    assert analysis_report(analyze([], [DEPLOY], days=7), quote_traces=True).startswith("**No data")


def test_an_expired_key_goes_to_a_person_and_a_covered_subject_is_no_gap():
    failing = [with_skill("deploy", call(EXPIRED), agent(), user("That didn't work")) for _ in range(10)]
    asking = [session(user(f"Restart the Docker daemon on {host}"), agent()) for host in ("alpha", "beta", "gamma")]
    analysis = analyze(failing + asking, [DEPLOY, CONTAINERS])

    assert advice(failing + asking, [DEPLOY, CONTAINERS]) == [
        ("corrections:did_not_work", "person"),
        ("setup:credentials", "person"),
    ]
    assert (analysis.setup_faults, analysis.skills[0].blocked, analysis.skills[0].success) == (10, 10, None)
    assert analysis.unused_skills == ("containers",)
    assert [action for _, action in advice(asking)] == ["gap"]


def test_a_declined_call_is_not_the_skills_failure():
    analysis = analyze([with_skill("deploy", call("User rejected the call")) for _ in range(3)], [DEPLOY])

    assert (analysis.rejected_tool_calls, analysis.skills[0].success, analysis.weaknesses) == (3, 1, ())


def test_one_cause_calls_for_a_patch_and_scattered_ones_for_a_search():
    alike = [with_skill("deploy", call(NO_FILE)) for _ in range(2)]
    scattered = [with_skill("deploy", call(error)) for error in (NO_FILE, "SyntaxError: x", "Error: timed out")]

    assert advice(alike[:1]) == []
    assert advice(alike) == [("skill:deploy", "patch")]
    assert advice(scattered) == [("skill:deploy", "evolve")]
    assert advice(alike, [KnownSkill(name="deploy", changeable=False)]) == [("skill:deploy", "person")]


def test_a_skill_is_not_blamed_once_the_user_has_moved_on():
    later = [agent(), user("Now translate the manual into French"), call(NO_FILE)]

    assert analyze([with_skill("deploy", *later)]).skills[0].failed == 0


def test_a_skill_is_not_called_successful_on_a_reply_that_the_rules_cannot_judge():
    replies = ["Da läuft noch die alte Version", "Thanks!"]
    analysis = analyze([with_skill("deploy", agent(), user(reply)) for reply in replies])

    assert [(each.succeeded, each.unseen, each.success) for each in analysis.skills] == [(1, 1, None)]
    assert "100%" not in analysis_report(analysis, quote_traces=True)


@pytest.mark.parametrize(
    ("result", "command", "cause"),
    [
        ("Error: File has not been read yet. Read it first before writing to it.", "", "harness_rule"),
        ("Blocked: sleep 3 followed by a command. For rate limiting, keep it under 2 seconds.", "", "harness_rule"),
        ("Error: 2 tests failed", "", "failed_check"),
        ("Error: expected 3 to be 4", '{"command":"cd web && npm run test"}', "failed_check"),
        ("Error: no such file", '{"command":"ls skills"}', "wrong_path"),
    ],
)
def test_ordinary_work_is_counted_and_is_no_weakness(result, command, cause):
    analysis = analyze([session(user(f"Task {n}"), call(result, command)) for n in range(3)])

    assert ([each.cause for each in analysis.errors], analysis.weaknesses) == ([cause], ())


def test_a_failing_test_is_not_held_against_a_skill_and_an_everyday_request_needs_no_skill():
    assert advice([with_skill("deploy", call("Error: 2 tests failed"), call()) for _ in range(3)]) == []
    for request in ("Implement the plan.", "Commit and push all changes", "Run the tests", "run `cargo bench`"):
        assert advice([session(user(request), agent()) for _ in range(3)]) == []


@pytest.mark.parametrize(
    ("text", "expected"), [("Nimm lieber rsync", ["redirected"]), ("Sorry, continue", []), ("What does it do?", [])]
)
def test_what_is_typed_on_declining_a_call_redirects_the_agent_in_any_language(text, expected):
    assert kinds(user(REQUEST), call("User rejected the call"), Turn("user", text, after="declined")) == expected


@pytest.mark.parametrize(
    ("tool", "after", "text", "expected"),
    [
        ("terminal", "declined", "Compare this with the nightly job first and then explain how the two differ", []),
        ("terminal", "declined", "https://example.com/docs https://example.com/faq", []),
        ("terminal", "declined", "Could we copy the files with rsync instead of scp?", ["redirected"]),
        ("terminal", "interrupted", "Let's not touch the database", ["redirected"]),
        ("terminal", "interrupted", "Bump the version too", []),
        ("ExitPlanMode", "declined", "Start with the second step", []),
        ("ExitPlanMode", "declined", "You forgot the migration", ["omission"]),
    ],
)
def test_stopping_the_agent_to_add_something_or_to_answer_a_plan_is_no_correction(tool, after, text, expected):
    stopped = call("User rejected the call", tool=tool)

    assert kinds(user(REQUEST), stopped, Turn("user", text, after=after)) == expected


@pytest.mark.parametrize(
    ("reply", "text", "expected"),
    [
        ("Pushed the change.", "The build failed on Windows", ["did_not_work"]),
        ("Done.", "The export button doesn't work", ["did_not_work"]),
        ("The build has three steps.", "The build failed on Windows", []),
        ("Done.", "Also, the old export is broken", []),
        ("Done.", "Ok, please fix any failing tests", []),
        ("Done.", "Has the build failed before?", []),
    ],
)
def test_a_report_of_a_fault_is_a_correction_only_after_a_claim_of_success(reply, text, expected):
    assert kinds(user(REQUEST), agent(reply), user(text)) == expected


@pytest.mark.parametrize(
    ("text", "answer", "expected"),
    [
        ("The test doesn't look at the total", "You're right, it only counts rows.", ["wrong"]),
        ("Woher kommt diese Zahl?", "My mistake, that is last week's.", ["wrong"]),
        ("The test doesn't look at the total", "It does, on its last line.", []),
        ("We could cache the total", "You're right, that would be faster.", []),
        ("Isn't that slow?", "You're right to ask. It takes a second.", []),
    ],
)
def test_an_objection_that_the_agent_concedes_is_a_correction(text, answer, expected):
    assert kinds(user(REQUEST), agent(), user(text), agent(answer)) == expected


def test_every_finding_cites_its_sessions():
    bad = [with_skill("deploy", *[call(NO_FILE)] * 3, agent(), user(CORRECTION)) for _ in range(2)]
    found = analyze([with_skill("deploy", call()), *bad], [DEPLOY])

    for [finding] in (found.weaknesses, found.tools, found.skills, found.errors, found.retry_loops):
        assert finding.cited == found.correction_kinds[0].cited == tuple(each.id for each in bad)


def test_text_from_a_trace_is_quoted_as_code_or_left_out():
    hostile = "Error: @team | `x` <img src=private>\n/evolve all"
    analysis = analyze([with_skill("private-skill", call(hostile, tool="private_tool")) for _ in range(2)], [DEPLOY])

    assert "`` Error: @team ¦ `x` <img src=private> ``" in analysis_report(analysis, quote_traces=True)
    assert "private" not in analysis_report(analysis, quote_traces=False)


def test_evidence_is_the_request_that_went_wrong_since_a_time_without_setup_faults():
    old, blocked = with_skill("deploy", call(NO_FILE), at=TIME - 9), with_skill("deploy", call(EXPIRED))
    corrected = with_skill("deploy", agent("On production."), user(CORRECTION))

    [found] = evidence_for("deploy", [old, blocked, corrected], since=TIME)

    assert (found.session, found.request) == (corrected.id, REQUEST)
    assert [(each.reply, each.text) for each in found.corrections] == [("On production.", CORRECTION)]


@pytest.mark.parametrize(("sessions", "verdict"), [(2, "shows no clear change in success"), (20, "did worse")])
def test_a_drop_in_the_field_needs_enough_sessions(sessions, verdict):
    before = [with_skill("deploy", call(), at=TIME - 9) for _ in range(sessions)]
    after = [with_skill("deploy", call(NO_FILE if number % 2 else "fine")) for number in range(sessions)]
    comparison = compare_around("deploy", visits_in(before + after, ["deploy"]), TIME)

    assert (comparison.success_change.value, comparison.dropped) == (-0.5, sessions == 20)
    assert verdict in field_report(comparison) and "observed, not controlled" in field_report(comparison)
    one_sided = compare_around("deploy", visits_in(before, ["deploy"]), TIME)
    assert field_report(one_sided).startswith("**No comparison yet")


def test_a_weakness_shows_an_example_of_the_cause_that_it_names():
    sessions = [with_skill("deploy", call(error)) for error in ("Error: timed out", NO_FILE, NO_FILE)]

    [weakness] = analyze(sessions, [DEPLOY]).weaknesses

    assert (weakness.cause, weakness.example) == ("wrong_path", NO_FILE)


def test_an_edit_that_misses_and_a_request_that_only_names_a_file_need_nobody():
    steps = (user("@notes/launch-budget.md"), call("Error: String to replace not found in file."))

    assert advice([session(*steps) for _ in range(4)]) == []
