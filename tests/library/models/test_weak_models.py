"""A model with little room, and a server that ignores part of a request. A low score then comes with its cause."""

import pytest

from support.judging import grade
from support.model import CutOff, Refusal, Use
from support.repos import RULE, cases, learnable, skill, skill_files

SKILL = "skills/shout/SKILL.md"
MANUAL = "Say it clearly, and only once.\n" * 2000


def with_little_room(model):
    learnable(model)
    answer, full = model.task, Refusal(400, "the request exceeds the context size")
    model.task = lambda request: answer(request) if len(request.text) < 30_000 else full


def compare(repo, files=None):
    repo.commit(files or {SKILL: f"{repo.read(SKILL)}{RULE}\n"})
    return repo.run("compare", "HEAD~", "HEAD")


def test_a_skill_that_does_not_fit_the_model_has_no_score_and_the_advice_works(model, make_repo):
    with_little_room(model)
    files = skill_files(evals=cases(1, 0, 2)) | {"skills/shout/references/manual.md": MANUAL}
    repo = make_repo(files, "harness: chat\nmin_cases: 30\nrepeats: 1")

    refused = repo.run("evolve", "shout")
    assert (refused.status, len(model.requests), repo.branches) == (2, 1, ["main"])
    compared = compare(repo)
    assert compared.status == 2 and "0%" not in compared.out
    for said in (refused.err, compared.out):
        assert "do not fit the context of `openai/task`" in said and "sends 62,000 more from its reference" in said

    repo.commit({SKILL: skill(), ".github/budwood.yml": "harness: auto\nrepeats: 1\nno_skill_cases: 0"})
    answer = model.task
    model.task = lambda request: answer(request) if request.system else Use("read", path="notes.md")
    assert "scored 100% on 3 cases, against 0% before" in compare(repo).out


def test_an_edit_that_overflows_is_a_regression_and_a_neighbour_that_never_fits_is_unmeasured(model, make_repo):
    with_little_room(model)
    echo = skill_files("echo", skill("echo", f"Use the `shout` skill first.\n{MANUAL}"), cases(0, 0, 2, "echo"))
    repo = make_repo(skill_files(text=skill(body=f"{RULE}\n"), evals=cases(0, 0, 6)) | echo, "repeats: 1")

    ran = compare(repo, {"skills/shout/references/manual.md": MANUAL})

    assert ran.status == 1 and "0 before and 6 after scored zero" in ran.out and "did not fit the model" in ran.out
    assert "The related skill `echo`: the two do not fit the model together." in ran.out


@pytest.mark.parametrize(
    ("more", "answer", "cause"),
    [
        ({}, CutOff("WORD"), "`BUDWOOD_MAX_REPLY_TOKENS` sets that limit"),
        ({"assertions": [{"type": "file-exists", "value": "out"}]}, "I wrote it.", "called no tool in any case"),
        ({"assertions": [], "should_trigger": True}, "I would use shout.", "no choice in the JSON form"),
    ],
    ids=["cut off", "ignores tools", "ignores response_format"],
)
def test_zero_on_both_sides_names_its_cause_and_is_not_called_safe(model, make_repo, more, answer, cause):
    model.task = lambda request: answer
    repo = make_repo(skill_files(evals=[case | more for case in cases(0, 0, 19)]), "repeats: 1")

    out = compare(repo).out

    assert out.startswith("**Inconclusive") and cause in out and "no drop could show" in out


@pytest.mark.parametrize(
    ("wrapping", "status"), [("Here you are:\n```json\n{}\n```\nAnything else?", 0), ("Yes, it does.", 2)]
)
def test_a_judge_that_is_not_held_to_the_schema_is_read_if_it_gives_the_json(model, make_repo, wrapping, status):
    model.judge = lambda request: wrapping.format(grade(True).replace("yes", "Yes"))
    repo = make_repo(skill_files(evals=[{"prompt": "Hello", "assertions": ["Is polite"]}]), "repeats: 1")

    ran = compare(repo)

    assert ran.status == status and ("no usable grade" if status else "scored 100% on 1 case") in ran.out
