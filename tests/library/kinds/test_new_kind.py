"""Kinds and sandbox jobs plug in from above."""

import json
import pkgutil
import subprocess
import sys

import pytest
from pydantic import ValidationError

import budwood
from budwood import startup
from budwood.artifacts.model import Artifact
from budwood.harnesses.rules import rules_of
from budwood.ledger.store import Ledger
from budwood.repository.git import Repository
from budwood.sandbox.protocol import Job
from outside_kind import startup as with_glossaries
from support.repos import RULE, cases, learnable, skill_files

TERMS = "word: What you are given.\n"
FILES = {"house.glossary": TERMS, "evals/house.json": json.dumps({"evals": cases(3, 2, 10)})}


@pytest.fixture
def glossaries():
    startup.load_kinds(with_glossaries.KINDS, with_glossaries.__name__)
    yield
    startup.load_kinds()


def test_a_kind_from_outside_the_library_is_checked_evolved_reported_and_compared(glossaries, model, jobs, make_repo):
    jobs.in_threads = False
    learnable(model)
    lines = iter(["No term here", f"answer: {RULE}"])
    model.reflection = lambda request: json.dumps({"line": next(lines)})
    repo = make_repo(FILES | skill_files(), "repeats: 1")

    checked = repo.run("check")
    result = repo.run("evolve", "glossary:house", "--json").json
    (run,) = Ledger(Repository(repo.path)).runs
    report = repo.run("show", run.id).out
    jobs.in_threads = True
    compared = repo.run("compare", "main", result["branch"], "--json").json

    assert checked.status == 0 and "glossary:house" in checked.out and "2 artifacts, 39 cases" in checked.out
    assert result["verdict"] == "improved" and run.search.dropped == {"failed the definitions gate": 1}
    assert repo.read("house.glossary", result["branch"]) == f"{TERMS}answer: {RULE}\n"
    assert "The glossary `house`" in report and "every request that uses one of its terms" in report
    assert "Every line defines a term." in report and "Terms that no case uses" in report
    assert [(each["kind"], each["verdict"]) for each in compared["results"]] == [("glossary", "improved")]


def test_an_unknown_kind_is_an_error_and_never_a_skill():
    with pytest.raises(ValidationError, match="should be one of skill, tool"):
        Artifact(kind="glossary", name="house", path="house.glossary")
    with pytest.raises(LookupError, match="No kind of artifact is named 'glossary'"):
        rules_of("glossary")


@pytest.mark.parametrize("kind", ["skill", "tool", "prompt", "code", "memory"])
def test_a_stored_artifact_of_each_released_kind_opens(kind):
    stored = Artifact.model_validate_json(f'{{"kind": "{kind}", "name": "a", "path": "b/c"}}')

    assert stored.address == ("b/c#a" if kind in ("tool", "prompt") else "b/c")


def test_a_program_that_has_not_loaded_the_kinds_is_told_how_to():
    program = "from budwood.artifacts.model import Artifact; Artifact(kind='skill', name='a', path='b').address"

    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert ran.returncode == 1 and "Call `budwood.startup.load_kinds()` first." in ran.stderr


def test_every_job_is_listed_under_a_name_of_its_own():
    def concrete(parent):
        children = [child for child in parent.__subclasses__() if child.__module__.startswith("budwood.")]
        return {job for child in children for job in concrete(child)} if children else {parent}

    for module in pkgutil.walk_packages(budwood.__path__, "budwood."):
        if not module.name.startswith("budwood.models.local."):  # These need an extra.
            pkgutil.resolve_name(module.name)
    named = {(job.job_name, job) for job in concrete(Job) if "[" not in job.__name__}

    assert named == {(name, startup.job_class(name)) for name in startup.JOBS}
