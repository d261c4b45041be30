import json

import pytest
from typer.testing import CliRunner

from budwood.traces.session import to_line
from budwood_handlers.cli import app
from support.reading import by_complaints, by_equal_causes, reads
from support.shared import shared
from support.traces import FILES, agent, call, session, user, with_skill

COUNTS = ("sessions", "tool_calls", "failed_tool_calls", "rejected_tool_calls")


def budwood(*arguments):
    return CliRunner().invoke(app, ["analyze", *map(str, arguments)])


def saved(folder, sessions):
    (folder / "traces.jsonl").write_bytes(b"".join(map(to_line, sessions)))
    return folder / "traces.jsonl"


@pytest.fixture
def repo(make_repo):
    names = ("deploy", "translate")
    return make_repo(
        {f"{name}/SKILL.md": f"---\nname: {name}\ndescription: To {name}.\n---\nGo.\n" for name in names}
    ).path


def test_counts_agree_with_the_public_samples():
    for name, expected in json.loads(shared("traces/expected.json").read_text()).items():
        found = json.loads(budwood(shared(f"traces/{name}"), "--json").stdout)

        assert [found[key] for key in COUNTS] == [expected[key] for key in COUNTS], name
        assert (found["formats"], found["skipped_records"]) == ({expected["format"]: 1}, 0), name


def test_the_report_names_the_weak_skill_and_the_unused_one(tmp_path, repo):
    path = saved(tmp_path, [with_skill("deploy", call("Error: no such file")) for _ in range(2)])
    path.write_bytes(path.read_bytes() + b'{"torn')

    result = budwood(path, "--repo", repo)

    assert (result.exit_code, result.stderr) == (0, "Skipped 1 bad record.\n")
    assert "1. **Patch the skill:** `deploy` went wrong in 2 sessions, most often with a wrong path." in result.stdout
    assert "Not read: 1 record." in result.stdout
    assert "Never used in these sessions: `translate`." in result.stdout


def test_with_no_path_the_agents_own_folders_are_read(tmp_path, monkeypatch):
    for variable in (
        "HERMES_HOME",
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "GEMINI_CLI_HOME",
        "COPILOT_HOME",
        "XDG_DATA_HOME",
    ):
        monkeypatch.setenv(variable, str(tmp_path))
    assert "have left no traces here" in budwood().stderr

    for path, name in [
        ("state.db", "hermes-db"),
        ("projects/a.jsonl", "claude-code"),
        ("sessions/a.jsonl.zst", "codex"),
        (".gemini/tmp/shop/chats/session-a.jsonl", "gemini-cli"),
        ("session-state/a/events.jsonl", "copilot-cli"),
        ("opencode/opencode.db", "opencode"),
    ]:
        (tmp_path / path).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / path).write_bytes(FILES[name])

    assert json.loads(budwood("--json").stdout)["corrections"] == 6
    assert json.loads(budwood("--json", "--days", "0.001").stdout)["sessions"] == 0


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("missing.json", [], "no such file or folder"),
        ("notes.json", [], "The known formats are atif, "),
        (".", [], "No trace was found"),
        ("notes.json", ["--days", "0"], "Give a positive number of days"),
    ],
)
def test_what_cannot_be_analysed_is_an_error_with_no_result(tmp_path, name, options, message):
    (tmp_path / "notes.json").write_text("{}")

    result = budwood(tmp_path / name, "--json", *options)

    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_model_refines_corrections_and_gaps_and_sees_only_redacted_text(tmp_path, repo, model):
    complaint = user("The page at /home/demo-user/site is blank")
    sessions = [with_skill("deploy", agent(), complaint) for _ in range(2)]
    sessions += [session(user("Render this paragraph in French"), agent()) for _ in range(3)]
    sessions += [session(user("Hi"), agent(), user(text)) for text in ("Wrong answers only", "Undo that.")]

    def group(request):
        covered = {"notes": [1], "summary": "translating", "advice": "", "has_skill": "yes"}
        return json.dumps({"groups": [covered]}) if "French" in request.user else by_equal_causes(request)

    reads(model, by_complaints({"blank": "deploys an empty folder", "Undo": "acts on a greeting"}), group)
    plain, refined = (
        json.loads(budwood(saved(tmp_path, sessions), "--repo", repo, "--json", *more).stdout)
        for more in ([], ["--refine"])
    )

    assert [each["action"] for each in plain["weaknesses"]] == ["gap"]
    assert [each["key"] for each in refined["weaknesses"]] == ["skill:deploy"]
    assert (refined["refined_turns"], refined["corrections"]) == (4, 3)
    assert not any("demo-user" in request.text for request in model.requests)


def test_a_model_that_gives_no_usable_answer_leaves_it_to_the_rules_and_says_so(tmp_path, repo, model):
    result = budwood(saved(tmp_path, [session(user("Hi"), agent(), user("Hmm"))]), "--repo", repo, "--refine")

    assert "no usable answer" in result.stderr and "No model has read these sessions" in result.stdout
