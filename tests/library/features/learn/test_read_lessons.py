"""Skills and facts from sessions that a model has read."""

import pytest

from support.learning import PACK, SEND, SKILL, ran, said, trace
from support.reading import answer, reads

SHIPPED = trace(
    ran(PACK),
    ran(SEND),
    said("Fertig.", "assistant"),
    said("Ja, ist angekommen."),
    request="Liefere die Abrechnung aus",
)


def a_procedure(verified_by):
    episode = {"sort": "procedure", "request": 0, "last": 4, "cause": "shipping a release", "worked": [1, 2]}
    episode |= {"verified_by": verified_by, "holds_for": "project", "phrases": ["--seal", "--invented"]}
    return lambda request: answer(request, [episode])


def test_a_procedure_that_the_user_confirmed_in_german_becomes_a_skill(repo, writer, model, tmp_path):
    (tmp_path / "run.jsonl").write_bytes(SHIPPED)
    reads(model, a_procedure(verified_by=4))

    run = repo.run("learn", tmp_path / "run.jsonl", "--json").json

    cases = repo.read(SKILL.replace("SKILL.md", "evals/evals.json"), run["branch"])
    assert PACK in repo.read(SKILL, run["branch"]) and "The user confirmed the result" in run["audit"]["gate"]
    assert '"--seal"' in cases and "--invented" not in cases


@pytest.mark.parametrize("verified_by", [3, 99], ids=["the agent's word", "no such step"])
def test_a_model_cannot_call_a_run_verified_by_a_step_that_verifies_nothing(repo, model, tmp_path, verified_by):
    (tmp_path / "run.jsonl").write_bytes(SHIPPED)
    reads(model, a_procedure(verified_by))

    assert "never by the agent's own word" in repo.run("learn", tmp_path / "run.jsonl").err


def test_a_lasting_preference_goes_to_the_memory_of_the_user(repo, writer, model, tmp_path):
    talk = [said("In Porto.", "assistant"), said("Nein, immer Lisbon"), said("In Lisbon.", "assistant"), said("Passt")]
    (tmp_path / "run.jsonl").write_bytes(trace(*talk, request="Lege einen Bucket an"))
    episode = {"sort": "fault", "request": 0, "last": 4, "signs": [2], "cause": "guesses the region"}
    episode |= {"verified_by": 4, "holds_for": "user", "phrases": ["Lisbon"]}
    reads(model, lambda request: answer(request, [episode], corrections=[2]))
    writer.forms["fact"] = {"fact": "Prefers buckets in the Lisbon region"}

    run = repo.run("learn", tmp_path / "run.jsonl", "--json").json

    assert "Lisbon" in repo.read("memories/USER.md", run["branch"])
