"""Vally's stimuli are found where projects keep them, and each grader means what it means there."""

import pytest

from budwood.cases.assertions import holds
from budwood.cases.checks import is_measurable
from support.agents import run
from support.folders import notes, said
from support.model import Use, in_turn

SAYS_OK = {"type": "output-contains", "config": {"substring": "ok"}}


def grader(kind, **config):
    return {"type": kind, "config": config}


def vally(root, *graders, path="evals/notes/eval.yaml", top=None, files=None, **stimulus):
    stimuli = [{"name": "one", "prompt": "Go", "graders": list(graders), **stimulus}]
    return notes(root, {path: {"name": "suite", "stimuli": stimuli, **(top or {})}, **(files or {})})


@pytest.mark.parametrize(
    ("path", "top"),
    [
        ("tests/group/notes/eval.vally.yaml", {}),
        ("skills/notes/evaluate/evals/001.eval.yaml", {}),
        ("evals/writing/routing-eval.yaml", {"tags": {"skill": "notes"}}),
        ("evals/quality/eval.yaml", {"environment": {"skills": ["../../skills/notes"]}}),
    ],
)
def test_a_file_belongs_to_the_skill_that_it_lies_in_or_names(tmp_path, path, top):
    entry = vally(tmp_path, SAYS_OK, path=path, top=top)

    assert (entry.dialects, [case.id for case in entry.cases], entry.problems) == (("vally",), ["one"], ())
    assert path not in entry.paths


def test_a_shared_file_gives_a_skill_only_its_own_stimuli(tmp_path):
    stimuli = [{"name": name, "prompt": name, "tags": {"skill": name}, "graders": [SAYS_OK]} for name in ("notes", "x")]

    assert [case.id for case in notes(tmp_path, {"evals/all/eval.yaml": {"stimuli": stimuli}}).cases] == ["notes"]


@pytest.mark.parametrize(
    ("given", "good", "bad"),
    [
        (grader("output-contains", substring="ok"), "OK", "no"),
        (grader("output-contains", value="ok", case_sensitive=True), "ok", "OK"),
        (grader("output-not-contains", substring="ok"), "no", "OK"),
        (grader("output-matches", pattern="^ok$"), "ok", "OK"),
        (grader("output-matches", pattern="(?im)^ok$"), "a\nOK\nb", "okay"),
        (grader("output-matches", pattern="ok", negate=True), "no", "ok"),
        (grader("output-not-matches", pattern="ok", negate=False), "ok", "no"),
        (grader("completed"), "x", ""),
    ],
)
def test_a_grader_of_the_reply(tmp_path, given, good, bad):
    [check] = vally(tmp_path, given).cases[0].assertions

    assert (holds(check, good), holds(check, bad)) == (True, False)


def test_weights_go_to_types_and_a_rubric_shares_its_graders(tmp_path):
    graders = (SAYS_OK, SAYS_OK, grader("prompt"), grader("completed"))
    scoring = {"scoring": {"weights": {"output-contains": 0.5, "prompt": 0.4}}}

    [case] = vally(tmp_path, *graders, top=scoring, rubric=["Is kind", {"Says": "why"}]).cases

    assert [check.weight for check in case.assertions] == [0.25, 0.25, 0.2, 0.2, 0]
    assert (case.assertions[3].value, case.pass_mark) == ("Says: why", None)


def test_an_agent_works_on_the_environments_files_and_is_graded_on_what_it_did(tmp_path, model):
    project = {"environments": {"base": {"commands": ["echo one > log"]}}}
    [case] = vally(
        tmp_path,
        grader("file-matches", path="*.txt", pattern="(?i)^IN\none$"),
        grader("file-not-contains", path="absent", value="x"),
        grader("tool-calls", required=[{"name": "^bash$", "command": "^cat"}], disallowed=["create"]),
        grader("tool-calls", required=[{"name": "bash", "command": "^rm"}]),
        grader("run-command", command="exit 3", expected_exit_code=3),
        top={"environment": "base"},
        agent_environment={"files": [{"src": "data/in", "dest": "given"}]},
        files={".vally.yaml": project, "evals/notes/data/in": "in\n"},
    ).cases
    model.task = in_turn(Use("shell", command="cat given log | head -c 6 > out.txt"), "Done.")

    outcome = run(case)

    assert (outcome.held, outcome.score) == ((True, True, True, True, False, True), 0.8)


def test_a_required_skill_makes_a_trigger_case(tmp_path):
    [only] = vally(tmp_path / "a", grader("completed"), grader("skill-invocation", disallowed=["notes"])).cases
    both = vally(tmp_path / "b", SAYS_OK, grader("skill-invocation", required=["notes"])).cases

    assert (only.should_trigger, [case.should_trigger for case in both]) == (False, [None, True])


@pytest.mark.parametrize(
    "given",
    [
        grader("wall-time", max="1m"),
        grader("run-command", command="ls", stdout_contains="a"),
        grader("tool-calls", required=[{"name": "bash", "final": True}]),
        grader("file-exists", path="*.{cs,fs}"),
        grader("file-exists", path="../out"),
        grader("output-matches", pattern="("),
        SAYS_OK | {"scope": "subagent"},
    ],
)
def test_a_grader_that_cannot_be_followed_is_unmeasured_and_no_error(tmp_path, given):
    entry = vally(tmp_path, given)

    assert entry.is_usable and not is_measurable(entry.cases[0].assertions[0])
    assert "cannot run 1 assertion" in said(entry, "warning")


@pytest.mark.parametrize(
    ("stimulus", "cases", "words"),
    [
        ({"turns": ["Go", "Again"]}, 0, "it has several turns"),
        ({"environment": {"git": {"type": "clone"}}}, 0, "git checkout"),
        ({"environment": "nowhere"}, 0, "has the environment `nowhere`"),
        ({"environment": {"env": {"A": "1"}}}, 1, "`environment.env`"),
        ({"constraints": {"expect_tools": ["bash"]}}, 1, "`constraints.expect_tools`"),
    ],
)
def test_what_cannot_be_set_up_is_named(tmp_path, stimulus, cases, words):
    entry = vally(tmp_path, SAYS_OK, **stimulus)

    assert entry.is_usable and len(entry.cases) == cases and words in said(entry, "warning")
