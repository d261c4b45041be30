"""By default, a skill's references are left for the agent to read, and its scripts run only where they may."""

import json

import pytest

from budwood.catalog.catalog import Catalog
from budwood.sandbox import container
from support import complaints
from support.agents import case, run
from support.edits import add
from support.folders import MemoryTree
from support.judging import is_screening, tagged
from support.model import Refusal, Use, in_turn
from support.repos import RULE, cases, skill, skill_files

PAGE = "skills/shout/references/style.md"
LINKING = skill(body="Repeat the word, as [the guide](references/style.md) says.\n")
FILES = skill_files(text=LINKING, evals=cases(4, 4, 8)) | {PAGE: "Be plain.\n"}


def reading(request):
    """An agent that follows the guide, whether it has to read it or finds it pasted in."""
    if request.tools and not request.results:
        return Use("read", path="references/style.md")
    return request.said[0].upper() if RULE in request.text else request.said[0]


def compare(repo):
    repo.commit({PAGE: f"Be plain.\n{RULE}\n"})
    return " ".join(repo.run("compare", "HEAD~", "HEAD").out.split())


def on_cases(model):
    return [request for request in model.asked("task") if request.system]


@pytest.fixture
def no_container(monkeypatch, model):
    monkeypatch.delenv("BUDWOOD_SANDBOX")
    monkeypatch.setattr(container, "find_engine", lambda image: None)


@pytest.mark.parametrize(
    ("more", "needs"),
    [
        ({"s/LICENSE.txt": "Free.", "s/logo.png": b"\xff", "s/agents/openai.yaml": "a: b"}, None),
        ({"s/references/a.md": "More."}, "reading"),
        ({"s/rates.csv": "1,2"}, "reading"),
        ({"s/scripts/go.py": "print()"}, "running"),
        ({"s/form.docx": b"\xff"}, "running"),
    ],
)
def test_what_a_skill_needs_follows_from_its_files(more, needs):
    files = {"s/SKILL.md": skill("s", "Use rates.csv and form.docx. See LICENSE.txt and logo.png.\n")}

    assert Catalog(MemoryTree(files | more)).find("s").needs == needs


def test_references_are_read_with_no_container_and_scripts_are_said_not_to_have_run(model, make_repo, no_container):
    model.task = reading

    report = compare(make_repo(FILES | {"skills/shout/scripts/loud.py": "print('A')\n"}, "repeats: 1"))

    assert "100%" in report
    assert "in the reader harness" in report
    assert "scripts: they were not run, since there was no container" in report
    assert {tuple(request.tools) for request in on_cases(model)} == {("read",)}
    assert not any("Be plain" in request.system for request in on_cases(model))
    assert len({request.system for request in on_cases(model)}) == 2


def test_a_dry_run_with_no_container_says_that_the_scripts_would_not_run(model, make_repo, no_container):
    repo = make_repo(FILES | {"skills/shout/scripts/loud.py": "print('A')\n"})
    repo.commit({PAGE: "Be brief.\n"})

    for command in (("evolve", "shout", "--report", "It is too quiet."), ("compare", "HEAD~", "HEAD")):
        assert "The scripts of `shout`: there is no container" in repo.run(*command, "--dry-run").out


def test_the_reader_reaches_nothing_but_the_skill(model, make_repo, no_container, tmp_path):
    (tmp_path / "private.txt").write_text("Hidden words")
    paths = [str(tmp_path / "private.txt"), "evals/evals.json", "../../skills/shout/evals/evals.json"]
    uses = [*(Use("read", path=path) for path in paths), Use("shell", command=f"touch {tmp_path}/ran")]
    model.task = lambda request: "Done." if request.results else uses

    compare(make_repo(FILES, "repeats: 1"))

    *reads, command = on_cases(model)[-1].results
    assert {result.splitlines()[0] for result in reads} == {"That is no file. These can be read:"}
    assert "evals" not in reads[0]
    assert command.startswith("Error: the only tool is read")
    assert not (tmp_path / "ran").exists()


def test_a_page_far_above_the_skill_can_be_read(model):
    main, link = ".claude/skills/s/SKILL.md", "../../../docs/style.md"
    files = {main: skill("s", f"Follow [the guide]({link}).\n"), "docs/style.md": "Be plain."}
    entry = Catalog(MemoryTree(files)).find("s")
    model.task = in_turn(Use("read", path=link))

    assert run(entry.adopt(case(("equals", "Be plain."))), entry.version).score == 1


def test_harness_chat_pastes_the_references_in(model, make_repo):
    model.task = reading

    report = compare(make_repo(FILES, "harness: chat\nrepeats: 1"))

    assert "in the chat harness" in report
    assert all("Be plain" in request.system and not request.tools for request in model.asked("task"))


@pytest.mark.parametrize("answer", ["I cannot open files.", Refusal(400, "This model does not support tools.")])
def test_a_model_with_no_tool_calls_gets_the_references_pasted_in_and_the_report_says_so(model, make_repo, answer):
    model.task = lambda request: answer if request.tools else reading(request)

    report = compare(make_repo(FILES, "repeats: 1"))

    assert "100%" in report
    assert "in the chat harness" in report
    assert "calls no tools, so they were pasted in" in report


def test_a_fix_to_a_reference_is_rechecked_in_the_harness_that_measured_it(model, make_repo):
    model.task, model.reflection = reading, lambda request: add(RULE, "references/style.md")
    repo = make_repo(FILES, "repeats: 1")
    found = repo.run("evolve", "shout", "--json").json
    assert found["verdict"] == "improved"
    assert repo.run("skills", "approve", found["run"]).status == 0
    repo.commit({".github/budwood.yml": "harness: chat\nrepeats: 1\n"})
    model.requests.clear()

    assert repo.run("recheck").status == 0

    assert on_cases(model)
    assert all(request.tools == ["read"] for request in on_cases(model))


def test_written_cases_are_read_too_and_the_judge_never_sees_a_reference(model, make_repo):
    page = "skills/note/references/tone.md"
    repo = make_repo(complaints.files() | {page: "Be warm, like toast.\n"}, "min_cases: 20\nrepeats: 1")
    complaints.script(model)

    def agent(request):
        if not request.results:
            return Use("read", path="../skills/note/references/tone.md")
        return "Hello. Reply STOP." if complaints.FIX in request.system and "Europe" in request.said[0] else "Hello."

    model.task = agent

    found = repo.run("evolve", "note", "--report", complaints.COMPLAINT, "--json").json

    assert found["verdict"] == "improved"
    assert all(request.tools == ["read"] for request in model.asked("task"))
    assert "like toast" in on_cases(model)[-1].text
    assert not any("like toast" in request.text for request in model.asked("judge"))
    assert any("tone.md" in tagged(request, "actions") for request in model.asked("judge"))
    assert all("one tool, which reads" in r.system for r in model.asked("judge") if is_screening(r))
    assert not any("needs" in row for row in json.loads(repo.read(complaints.EVALS, found["branch"]))["evals"])
