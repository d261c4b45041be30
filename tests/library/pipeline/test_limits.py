"""How a run ends when the provider, the budget or the person stops it."""

import os
import re
import signal
import subprocess
import threading

import pytest

from support.edits import add
from support.model import Refusal
from support.repos import RULE, cases, learnable, skill, skill_files


def test_an_outage_after_the_measurement_does_not_discard_it(model, make_repo):
    learnable(model)
    answer = model.task
    model.task = lambda request: answer(request) if request.system else Refusal(503)

    ran = make_repo(settings="no_skill_cases: 12").run("evolve", "shout")

    assert ran.out.startswith("**Ready for review") and "With no skill" not in ran.out


def test_a_search_whose_requests_for_edits_all_failed_is_not_called_no_gain(model, make_repo):
    model.reflection = lambda request: Refusal(503, "overloaded")

    ran = make_repo().run("evolve", "shout", "--max-rollouts", 16, "--json")

    assert (ran.status, ran.json["verdict"]) == (2, "errored")
    assert "openai/reflection" in ran.err and "overloaded" in ran.err


@pytest.mark.parametrize("reference", ["", "Say it clearly, and only once.\n" * 100])
def test_the_fewest_tokens_that_are_accepted_try_a_candidate(model, make_repo, reference):
    learnable(model)
    repo = make_repo(skill_files() | ({"skills/shout/references/more.md": reference} if reference else {}))
    least = re.search(r"about ([\d,]+) tokens", repo.run("evolve", "shout", "--max-tokens", 1).err)[1].replace(",", "")

    assert repo.run("evolve", "shout", "--max-tokens", least, "--json").json["verdict"] == "improved"


@pytest.mark.parametrize("flag", ["--max-rollouts", "--max-tokens"])
def test_no_case_is_written_for_a_search_that_the_budget_could_not_cover(model, make_repo, flag):
    repo = make_repo({"skills/shout/SKILL.md": skill()}, "min_cases: 30")

    ran = repo.run("evolve", "shout", flag, 5)

    assert (ran.status, model.requests, repo.branches) == (2, [], ["main"]) and "Trying one edit" in ran.err


def test_a_prompt_that_the_endpoint_adds_does_not_carry_the_search_past_its_tokens(model, make_repo):
    respond = model.respond

    def with_a_prompt_of_its_own(request):
        status, answer = respond(request)
        answer["usage"]["prompt_tokens"] += 1500
        return status, answer

    model.respond = with_a_prompt_of_its_own

    assert make_repo().run("evolve", "shout", "--max-tokens", 10_000, "--json").json["search_usage"]["tokens"] <= 10_000


def test_dollars_that_cannot_measure_a_long_neighbour_cut_it_down_and_say_so(model, make_repo, monkeypatch):
    learnable(model)
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_INPUT_TOKENS", "10")
    monkeypatch.setenv("BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS", "0")
    long = skill("echo", "Use the `shout` skill first.\n" + "Then say it again.\n" * 600)
    repo = make_repo({**skill_files(), **skill_files("echo", long, cases(word="echo"))}, "budget: {usd: 1}")

    plan, result = (repo.run("evolve", "shout", "--json", *flags).json for flags in (["--dry-run"], []))

    assert "neighbours" in plan["gave_up"] and "budget: related skills" in result["audit"]["unmeasured"]
    assert result["verdict"] == "improved" and result["usage"]["usd"] <= 1
    assert len({request.user for request in model.asked("task") if "echo" in request.user}) < 12


@pytest.fixture
def hang():
    """Holds a reply back until the test ends."""
    ended = threading.Event()
    yield lambda: ended.wait(60) and "Too late."
    ended.set()


def test_a_search_that_runs_out_of_minutes_leaves_time_to_measure(model, make_repo, hang):
    model.reflection = lambda request: hang()

    ran = make_repo(settings="budget: {minutes: 0.2}\nrepeats: 1").run("evolve", "shout")

    assert ran.status == 0 and "its budget in minutes was used up" in ran.out and "on 12 held-out cases" in ran.out


def test_minutes_end_a_measurement_that_hangs_and_it_gives_no_score(model, make_repo, hang):
    model.task = lambda request: hang()
    repo = make_repo(settings="budget: {minutes: 0.02}")
    repo.commit({"skills/shout/SKILL.md": skill() + RULE})

    ran = repo.run("compare", "HEAD~", "HEAD", "--json")

    assert (ran.status, ran.json["results"][0]["after"]) == (2, None) and "used up its minutes" in ran.err
    assert "It was measuring" in ran.err and "`budget.minutes`" in ran.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_or_proposal_and_records_what_was_spent(model, make_repo, jobs, hang, number):
    jobs.in_threads = False
    children = []

    def interrupt(request):
        children.extend(sandbox_processes())
        os.kill(os.getpid(), number)
        return hang()

    model.reflection = interrupt
    repo = make_repo()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background ignores it.
    try:
        ran = repo.run("evolve", "shout")
    finally:
        signal.signal(signal.SIGINT, before)

    assert (ran.status, ran.out, repo.branches) == (130, "", ["budwood/ledger", "main"])
    assert children and not sandbox_processes()
    assert repo.run("history", "--json").json["runs"][0]["error"] == "The run was cancelled."


def sandbox_processes():
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "ppid=,args="], text=True)
    return [line for line in listing.splitlines() if line.split()[0] == str(os.getpid()) and "budwood.startup" in line]


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [({}, "errored"), ({"choices": []}, "errored"), ({"choices": [{"message": {"content": ""}}]}, "regressed")],
)
def test_an_answer_with_no_message_is_an_outage_and_an_empty_message_is_a_reply(model, make_repo, answer, verdict):
    model.task, respond = lambda request: request.user.upper(), model.respond
    model.respond = lambda request: (200, answer) if RULE in request.system else respond(request)
    repo = make_repo(settings="repeats: 1")
    repo.commit({"skills/shout/SKILL.md": skill() + RULE})

    assert repo.run("compare", "HEAD~", "HEAD", "--json").json["results"][0]["verdict"] == verdict


def test_a_bare_server_that_answers_all_else_with_one_edit_is_enough(model, make_repo, monkeypatch):
    for role in ("REFLECTION", "JUDGE"):
        monkeypatch.delenv(f"BUDWOOD_{role}_MODEL")

    def respond(request):
        if "response_format" in request.body:
            return 400, {"error": "bad request"}
        echo = request.user.upper() if RULE in request.system else request.user
        text = echo if request.user.startswith("word") else f"```json\n{add(RULE)}\n```"
        return 200, {"choices": [{"message": {"content": text}}]}

    model.respond = respond

    result = make_repo(settings="min_cases: 30").run("evolve", "shout", "--max-tokens", 10_000, "--json").json

    assert result["verdict"] == "improved" and 0 < result["search_usage"]["tokens"] <= 10_000
