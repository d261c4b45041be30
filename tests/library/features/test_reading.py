"""A model reads whole sessions, and what it finds is grouped by cause."""

import json
import stat
import time

import pytest

from budwood.base.values import digest
from budwood.catalog.catalog import Catalog
from budwood.features.dojo.study import Study
from budwood.features.reading.windows import WINDOW_CHARACTERS
from budwood.ledger.store import Ledger
from budwood.repository.git import Repository
from budwood.traces.session import SkillUse, to_line
from budwood_handlers.cli.studied import Studied
from support.reading import CAUSE, CURE, answer, by_complaints, is_reading, reads, steps_in, turns_in
from support.repos import skill
from support.traces import agent, call, session, user

OTHER = "deploys to the wrong region"
BOTH = by_complaints({"vieille version": CAUSE, "Lisbonne": OTHER})
SETTINGS = ".github/budwood.yml"


def deploy(complaint="C'est toujours la vieille version", name="deploy", request="Mets main en recette", ago=0):
    steps = [user(request), *([SkillUse(name)] if name else []), call("Rollout started", '{"command": "./deploy.sh"}')]
    steps += [agent(), user(complaint), call("ok", '{"command": "curl --retry 9 staging/healthz"}'), agent()]
    return session(*steps, user("ça a worked"), agent("Great."), at=time.time() - ago)


@pytest.fixture
def repo(make_repo):
    return make_repo({"skills/deploy/SKILL.md": skill("deploy")})


@pytest.fixture
def traces(tmp_path):
    return tmp_path / "traces.jsonl"


@pytest.fixture
def report(repo, traces, model):
    def report(sessions, *options):
        traces.write_bytes(b"".join(map(to_line, sessions)))
        return repo.run("dojo", "report", traces, *options)

    reads(model, BOTH)
    return report


def found(result):
    return [(each["key"], each["summary"], each["sessions"]) for each in result.json["weaknesses"]]


def readings(model):
    return list(filter(is_reading, model.requests))


def test_a_skill_with_two_causes_has_two_weaknesses_and_each_has_its_own_recordings(report, repo, traces):
    sessions = [*(deploy() for _ in range(3)), *(deploy("Je voulais Lisbonne") for _ in range(2)), deploy("Merci")]

    result = report(sessions)

    assert f"1. **Patch the skill:** with `deploy`, the agent {CAUSE}: 3 sessions. The model suggests: “{CURE}”" in (
        result.out
    )
    assert "A model read 6 new sessions" in result.err
    repository = Repository(repo.path)
    refinement = Studied(repo.path, [traces]).refinement()
    study = Study(sessions, Catalog(repository.tree("HEAD")), Ledger(repository), None, refinement)
    first, second = (study.lessons(weakness).chosen for weakness in study.analysis.weaknesses)
    assert [{each.session for each in own} for own in (first, second)] == [
        {each.id for each in own} for own in (sessions[:3], sessions[3:5])
    ]
    evidence = first[0]
    assert (evidence.request, evidence.cause, evidence.cure) == ("Mets main en recette", CAUSE, CURE)
    assert evidence.is_verified and evidence.corrections[0].text == "C'est toujours la vieille version"
    assert [moment.by for moment in evidence.recording] == ["user", "tool", "agent", "user", "tool", "agent", "user"]


def test_a_session_is_read_once_and_a_weakness_keeps_its_key_as_sessions_come_grow_and_go(report, model):
    sessions = [deploy(name=""), deploy(name="")]
    [(key, _, _)] = found(report(sessions, "--json"))
    model.requests.clear()

    assert "**Add to the agent's instructions:**" in report(sessions).out and model.requests == []

    sessions[1].steps += [user("Et la documentation ?"), agent()]
    assert found(report([*sessions[1:], deploy(name=""), deploy(name="")], "--json")) == [(key, CAUSE, 3)]
    assert sorted(map(turns_in, readings(model))) == [[3, 6], [3, 6], [8]]


def test_a_skill_whose_causes_all_differ_still_gets_a_search(report):
    [weakness] = report([deploy(), deploy("Je voulais Lisbonne")], "--json").json["weaknesses"]

    assert (weakness["key"], weakness["action"], weakness["summary"]) == ("skill:deploy", "evolve", "")


def test_what_the_session_does_not_bear_out_is_dropped(report, model):
    def read(request):
        fault = {"sort": "fault", "request": 0, "last": 8, "signs": [4], "cause": CAUSE, "skill": "never-loaded"}
        invented = [fault | {"cause": "a", "last": 99}, fault | {"cause": "b", "signs": [3, 7, 99]}]
        return answer(request, [fault, *invented], corrections=[4])

    reads(model, read)

    [weakness] = report([deploy(), deploy()], "--json").json["weaknesses"]

    assert (weakness["kind"], weakness["subject"], weakness["summary"]) == ("habit", "", CAUSE)


def test_a_long_session_is_read_in_redacted_windows_that_judge_each_turn_once(report, model):
    long = deploy(request="Deploy /home/demo-user/site")
    for number in range(12):
        long.steps += [user(f"Step {number}"), *[call("word " * 800, "word " * 800)] * 20, agent()]

    report([long])

    windows = readings(model)
    assert len(windows) > 1 and all(len(each.user) < WINDOW_CHARACTERS + 1000 for each in windows)
    spoken = [n for n, step in enumerate(long.steps) if n and getattr(step, "role", "") == "user"]
    assert sorted(turn for each in windows for turn in turns_in(each)) == spoken
    assert not any("demo-user" in each.text for each in model.requests)


def test_a_small_budget_goes_to_the_newest_session_in_which_the_user_spoke_again(report, repo, model, monkeypatch):
    monkeypatch.setenv("BUDWOOD_CONCURRENCY", "1")
    monkeypatch.setenv("BUDWOOD_MAX_UNPRICED_TOKENS", "100000")
    monkeypatch.setenv("BUDWOOD_MAX_TOKENS", "2000")
    silent = session(user("Look around"), call(), at=time.time())

    result = report([deploy(request="Old", ago=99), deploy(request="New", ago=9), silent])

    assert [steps_in(each)[0] for each in readings(model)] == ["USER: New"]
    assert "50% of a run's budget" in result.err and "It has not read 2 more" in result.out


@pytest.mark.parametrize("reply", ["No idea.", json.dumps({"turns": [], "episodes": []})])
def test_a_model_that_cannot_fill_the_form_leaves_it_to_the_rules(report, model, reply):
    reads(model, lambda request: reply)

    result = report([deploy("You forgot the tag") for _ in range(2)])

    assert "no usable answer" in result.err and "`deploy` went wrong in 2 sessions" in result.out


def test_nothing_is_read_with_no_model_or_against_the_settings(report, repo, model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("BUDWOOD_MODEL")
        assert "No model is set. The rules judged" in report([deploy()]).err
    repo.commit({SETTINGS: "dojo: {refine: false}"})

    assert "No model has read these sessions" in report([deploy()]).out and model.requests == []


def test_an_earlier_release_s_verdicts_at_home_still_count(repo, traces, tmp_path):
    sessions = [deploy(), deploy()]
    traces.write_bytes(b"".join(map(to_line, sessions)))
    stored = {"format": 1, "studied": "", "refinement": {"kinds": {f"{each.id}#4": "wrong" for each in sessions}}}
    (folder := tmp_path / "home" / "dojo").mkdir(parents=True)
    (folder / f"{digest(str(repo.path.resolve()))[:16]}.json").write_text(json.dumps(stored))

    assert "went wrong in 2 sessions, most often with a wrong answer" in repo.run("dojo", traces).out


def test_readings_at_home_are_their_owners_alone_and_go_with_their_traces(report, repo, traces, tmp_path):
    def kept():
        return list((tmp_path / "home" / "readings").glob("*/*"))

    sessions = [deploy(), deploy()]
    report(sessions)
    assert [stat.S_IMODE(path.stat().st_mode) for path in kept()] == [0o600, 0o600]
    assert CAUSE not in next((tmp_path / "home" / "dojo").iterdir()).read_text()

    report(sessions[:1])
    assert len(kept()) == 1

    traces.unlink()
    assert Studied(repo.path, []).refinement().readings == {} and kept() == []


@pytest.mark.parametrize(("sort", "weaknesses"), [("setup", ["setup:not_installed"]), (None, [])])
def test_an_error_that_reads_like_a_setup_problem_is_one_only_if_the_reader_agrees(report, model, sort, weaknesses):
    episode = {"sort": sort, "request": 0, "last": 1, "signs": [1], "cause": "no compiler"}
    reads(model, lambda request: answer(request, [episode] if sort else []))
    failing = call("Exit code 127\nbash: tsc: command not found", '{"command": "tsc"}')

    result = report([session(user("Check the types"), failing, agent()) for _ in range(3)], "--json")

    assert [key for key, _, _ in found(result)] == weaknesses
