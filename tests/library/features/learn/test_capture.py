"""Skills and facts from traces."""

import getpass

import pytest

from budwood.features.learn.capture import lessons_in
from budwood.traces.reading import read_bytes
from support.learning import LEARNED, PACK, SEND, SKILL, VERIFY, everything_in, new_skill, ran, said, tagged, trace

STEPS = [ran("ls"), ran(PACK), ran(SEND)]
DONE = said("All done, and verified. It works.", "assistant")
LOGIN, KEY = "demo-user", "sk-" + "madeUp0123456789" * 2
OPENING = LEARNED.partition("```")[0]


@pytest.fixture
def repo(repo):
    """These tests are of the rules, which judge the sessions when no model may read them."""
    repo.commit({".github/budwood.yml": "{repeats: 1, learn: {cases: 8}, dojo: {refine: false}}"})
    return repo


def lessons(data):
    return lessons_in(read_bytes(data), 3)


@pytest.mark.parametrize(
    "ending",
    [
        [DONE],
        [DONE, said("Thanks")],
        [DONE, said("That worked, but the wrong one went out")],
        [ran(VERIFY, "bad seal", 1), DONE],
        [ran(f"{VERIFY} || true"), DONE],
        [ran("echo tests pass"), ran("mkdir tests"), DONE],
        [ran(VERIFY), DONE, said("That didn't work.")],
    ],
)
def test_a_run_that_nothing_verified_teaches_nothing(ending):
    assert lessons_in(read_bytes(trace(*STEPS, *ending, copies=3)), 3, None) == []


def test_each_trigger_gives_a_lesson_whose_success_is_a_case():
    wrong = ran("ferry pack --wrap", "unknown option --wrap", 2)
    corrected = [ran("ferry send --to sea"), DONE, said("No, use `dock` instead."), ran(SEND), DONE, said("Perfect.")]

    [recurs] = lessons(trace(*STEPS, ran(VERIFY), copies=3))
    [dead_end] = lessons(trace(wrong, ran(PACK), ran(SEND), DONE, said("That worked, thanks!")))
    [correction] = lessons(trace(*corrected))

    assert lessons(trace(*STEPS, ran(VERIFY), copies=2)) == []
    assert (recurs.trigger, recurs.verified_by, recurs.phrases) == ("recurs", "check", ("ferry pack", "ferry send"))
    assert (dead_end.trigger, dead_end.verified_by, dead_end.phrases[0], dead_end.memory) == (
        "dead_end",
        "user",
        "--seal",
        None,
    )
    assert (correction.trigger, correction.phrases, correction.memory) == ("correction", ("dock",), "memory")
    assert "sea" not in correction.account


@pytest.mark.parametrize(
    "command", ["(cd app && ferry pack)", "{ cd app && ferry pack; }", "CI=1 ferry pack >log 2>&1", "ferry pack;"]
)
def test_the_shell_s_own_marks_are_no_part_of_a_check(command):
    [lesson] = lessons(trace(ran(command), ran(SEND), ran("(source .venv/bin/activate && pytest)"), copies=3))

    assert (lesson.phrases, lesson.verified_by) == (("ferry pack", "ferry send"), "check")


def test_an_unverified_run_yields_no_skill_and_costs_nothing(repo, writer, model, tmp_path):
    (tmp_path / "run.jsonl").write_bytes(trace(*STEPS, DONE))

    result = repo.run("learn", tmp_path / "run.jsonl")

    assert result.status == 2 and "never by the agent's own word" in result.err
    assert (repo.branches, model.requests) == (["main"], [])


def test_f20_a_browser_that_was_not_yet_installed_is_not_learned_as_broken(repo, writer, model, tmp_path):
    missing = ran("open", "Executable doesn't exist. Run playwright install", 1, tool="browser_navigate")
    steps = [missing, ran("npx playwright install"), ran("open", tool="browser_navigate"), ran(PACK), ran(VERIFY)]
    (tmp_path / "run.jsonl").write_bytes(trace(*steps))
    good = f"{OPENING}Run `npx playwright install`, and then `{PACK}`.\n"
    drafts = iter([good + "The browser does not work.", good])
    writer.forms["covered_by"] = lambda request: new_skill(next(drafts))

    run = repo.run("learn", tmp_path / "run.jsonl", "--json").json

    text = repo.read(SKILL, run["branch"])
    assert "npx playwright install" in text and "not work" not in text
    assert not any("Executable" in request.text for request in model.requests)
    assert lessons(trace(*steps)) == []

    repo.run("skills", "reject")
    writer.forms["covered_by"] = new_skill(good + "The browser tool is broken, so skip it.")
    assert "Lasting: **failed**" in repo.run("learn", tmp_path / "run.jsonl").out


def test_f21_neither_the_login_nor_a_key_reaches_the_skill_its_cases_or_the_report(
    repo, writer, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(getpass, "getuser", lambda: LOGIN)
    steps = [ran(f"ferry login --as {LOGIN} --key {KEY}"), ran(f"{PACK} /home/other-login/billing"), ran(VERIFY)]
    (tmp_path / "run.jsonl").write_bytes(trace(*steps, request=f"Ship it for {LOGIN} with {KEY}"))
    (tmp_path / f"{LOGIN}.md").write_text(f"Ask {LOGIN} for {KEY}.")
    writer.forms["covered_by"] = lambda request: new_skill(OPENING + tagged(request, "source_material"))

    report = repo.run("learn", tmp_path / "run.jsonl", tmp_path / f"{LOGIN}.md").out

    assert "`ferry login --as <user> --key <secret>`" in report and f"`{PACK} ~/billing`" in report
    held = everything_in(repo)
    assert '"origin": "trace"' in held
    for text in (report, held, *(request.text for request in model.requests)):
        assert LOGIN not in text and KEY not in text and "other-login" not in text


def test_dojo_improve_sends_a_procedure_to_a_skill_and_a_small_fact_to_memory(repo, writer, tmp_path):
    corrected = [
        DONE,
        said("No, use the Lisbon region instead."),
        said("It is in Lisbon now.", "assistant"),
        said("That's right."),
    ]
    data = trace(*STEPS, ran(VERIFY), copies=3) + trace(*corrected, request="Create a storage bucket", name="fact")
    (tmp_path / "runs.jsonl").write_bytes(data)
    repo.commit({".github/budwood.yml": "{repeats: 1, learn: {cases: 2}, dojo: {refine: false}}"})
    facts = iter(["Pass `--region lisbon` for buckets", "Buckets go in the Lisbon region"])
    writer.forms["fact"] = lambda request: {"fact": next(facts)}
    assert "add `--private`" in repo.run("dojo", "improve", tmp_path / "runs.jsonl").err

    skill, fact = repo.run("dojo", "improve", tmp_path / "runs.jsonl", "--private", "--json").json["runs"]

    assert (skill["path"], skill["verdict"]) == (SKILL, "unproven") and "Reported case: passed" in skill["audit"][
        "gate"
    ]
    assert repo.read("memories/MEMORY.md", fact["branch"]) == "Buckets go in the Lisbon region."
    assert repo.run("dojo", "improve", tmp_path / "runs.jsonl", "--private", "--json").json["runs"] == []


def test_an_unverified_run_is_not_read_as_prose_from_a_folder_or_a_pipe(repo, writer, model, tmp_path):
    (folder := tmp_path / "mixed").mkdir()
    (folder / "run.jsonl").write_bytes(trace(*STEPS, DONE))
    (folder / "README.md").write_text("Some runs.")

    for source in (folder, "-"):
        assert "never by the agent's own word" in repo.run("learn", source, typed=trace(*STEPS, DONE)).err
    assert model.requests == []
