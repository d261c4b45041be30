"""A score counts only where the case ran in the right agent, and with its own files."""

import json

import pytest

from budwood.base.binary import pack
from budwood.cases.splits import assign_splits, distinct
from budwood.harnesses.agents.running import Installation
from budwood.harnesses.rollouts import Harness
from budwood.ledger.store import BRANCH
from budwood.repository.git import Repository
from support.agents import case
from support.edits import add
from support.repos import RULE, cases, skill, skill_files

SAYS_OK = ("contains", "ok")


def in_agent(name):
    return Harness(kind="command", real=Installation(name=name))


@pytest.mark.parametrize("given", [case(SAYS_OK), case(should_trigger=True)], ids=["task", "trigger"])
def test_a_proposals_case_runs_again_only_in_the_real_agent_that_measured_it(given):
    recorded = in_agent("codex").as_measured(given)

    harnesses = (in_agent("codex"), in_agent("opencode"), Harness())

    assert [harness.has_the_agent_of(recorded) for harness in harnesses] == [True, False, False]


@pytest.fixture
def merged(model, make_repo):
    def agent(request):
        return request.said[0].upper() if RULE in request.text else request.said[0]

    model.task, model.reflection = agent, lambda request: add(RULE)
    repo = make_repo(skill_files(evals=cases(4, 4, 8)), "repeats: 1")
    run = repo.run("evolve", "shout", "--json").json["run"]
    assert repo.run("skills", "approve", run).status == 0
    model.requests.clear()
    return repo, run


@pytest.mark.parametrize(
    ("recorded", "harness", "said"),
    [
        ({"measured_in": "command", "measured_by": "codex"}, "opencode", "measured in `codex`"),
        ({"measured_in": "command", "measured_by": "codex"}, "auto", "measured in `codex`"),
        ({"measured_in": None}, "opencode", "measured in a harness"),
    ],
    ids=["another agent", "no agent", "a record of the first release"],
)
def test_a_recheck_in_another_agent_is_refused_before_anything_runs(model, merged, recorded, harness, said):
    repo, run = merged
    path, tip, store = f"runs/{run}.json", repo.git("rev-parse", BRANCH), Repository(repo.path)
    record = json.loads(repo.read(path, BRANCH))
    record["cases"] = [row | recorded for row in record["cases"]]
    files = {path: json.dumps(record).encode()}
    store.move_branch(BRANCH, store.commit(tip, files, "Name the agent", store.time_of(tip)), tip)
    repo.commit({".github/budwood.yml": f"harness: {harness}\n"})

    ran = repo.run("recheck")

    assert said in " ".join(ran.out.split())
    assert not model.requests


def test_a_trigger_case_that_no_real_agent_measured_stays_out_of_one():
    recorded = case(should_trigger=True, measured_by="")

    assert in_agent("codex").has_the_agent_of(recorded)
    assert in_agent("codex").name_for(recorded) == "trigger"


def test_cases_that_differ_in_a_binary_input_count_apart_and_are_not_held_out_once_seen():
    books = [case(SAYS_OK, files={"a.xlsx": pack(bytes([255, number]))}, split="holdout") for number in range(3)]
    as_first_read = case(SAYS_OK).key

    assert distinct(books) == 3
    assert [each.split for each in assign_splits(books, seen={books[0].key})] == ["train", "holdout", "holdout"]
    assert {each.split for each in assign_splits(books, seen={as_first_read})} == {"train"}
    assert {each.split for each in assign_splits(books, retired={as_first_read})} == {"train"}


@pytest.mark.parametrize("more", [{}, {"skills/shout/references/style.md": "Be plain.\n"}])
def test_cases_with_files_are_not_scored_on_a_model_that_calls_no_tool(model, make_repo, more):
    files = [{"path": "a.txt", "content": "ok"}]
    row = {"prompt": "Read a.txt", "files": files, "assertions": [{"type": "contains", "value": "ok"}]}
    repo = make_repo(skill_files(evals=[row]) | more, "repeats: 1")
    repo.commit({"skills/shout/SKILL.md": skill(body="Repeat the word that you are given.\nGuess.\n")})
    model.task = lambda request: "It says ok."

    ran = repo.run("compare", "HEAD~", "HEAD")

    assert ran.status == 2
    assert "calls no tools, so it cannot open them" in " ".join((ran.out + ran.err).split())
