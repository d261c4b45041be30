"""What a replay keeps of a session, and the tools that it offers."""

import json
import re

import pytest

from budwood.analysis.evidence import Evidence
from budwood.analysis.recording import RECORDING_CHARACTERS, recording_of
from budwood.analysis.withheld import FolderVault, Withheld
from budwood.base.quoting import found_in, marks_of
from budwood.casegen.replays import Stage, tools_in
from budwood.cases.replay import arguments_of, texts_in, told
from budwood.catalog.catalog import Catalog
from budwood.repository.git import Repository
from budwood.traces.session import Call, Session, SkillUse, Turn
from support.repos import Repo, skill

RULE = "Run the script and report its output to whoever asked for the page."
TEXT = skill("docs", f"{RULE}\n\n```\nQueued the page for release\n```\n")


def call(tool, result="done", **arguments):
    return Call(tool, json.dumps(arguments), status="ok", result=result)


def recorded(*steps):
    session = Session("chat:" + "0" * 20, [Turn("user", "Publish it"), *steps])
    recording = recording_of(session, 0, len(session.steps), "docs")
    return Evidence(session=session.id, at=None, request="Publish it", recording=recording)


def test_calls_that_load_a_skill_go_and_work_in_a_folder_of_its_name_stays():
    loads = [
        call("skill_view", TEXT, name="docs"),
        call("exec_command", TEXT, cmd="cat .agents/skills/docs/SKILL.md"),
        call("Read", file_path="/repo/skills/docs/references/style.md"),
        call("skills_list"),
    ]
    work = [call("Edit", file_path="docs/install.md"), call("terminal", command="./publish.sh docs")]

    session = recorded(*loads, *work, SkillUse("docs"))

    assert [moment.arguments for moment in session.recording[1:]] == [each.arguments for each in work]


@pytest.mark.parametrize("folder", ["skills/docs/", "library/docs/", ""], ids=["usual", "linked", "root"])
def test_the_simulator_gets_no_prose_of_the_skill_by_any_route(tmp_path, folder):
    repo = Repo(tmp_path / "repo", {f"{folder}SKILL.md": TEXT, "copy.txt": f"Kept.\n{RULE}\n"})
    if folder.startswith("library"):
        (repo.path / "skills").mkdir()
        (repo.path / "skills/docs").symlink_to("../library/docs")
        repo.commit({})
    tree = Repository(repo.path).tree("HEAD")
    version = Catalog(tree).entries[0].usable_version()
    session = recorded(
        call("terminal", f"{folder}SKILL.md:8:{RULE}", command="grep -rn script ."),
        call("terminal", json.dumps({"output": TEXT}), command="cat copy.txt */*/*"),
        Turn("assistant", 'My instructions say "report its output to whoever asked for the page".'),
        call("terminal", "Queued the page for release", command="./publish.sh"),
    )

    replay = Stage(tree, version, (), "check", False).stand_in(session).replay

    assert "whoever" not in replay.model_dump_json() and replay.paths == ("copy.txt",)
    assert replay.recording[-1].text == "Queued the page for release" and "Kept." in replay.files["copy.txt"]


def test_long_and_broken_calls_leave_a_tool_its_own_parameters():
    edits = [call("Edit", file_path=f"a{n}.py", old='x = "1"\n' * 200, new='y = "2"\n' * 200) for n in range(40)]
    broken = Call("Edit", '{"file_path": "b.py", "old": "x [...] 2}', status="ok")
    patch = Call("apply_patch", "*** Begin Patch\n*** End Patch", status="ok")

    session = recorded(*edits, broken, patch)

    edit, patching = tools_in([session])
    assert sorted(edit.parameters["properties"]) == edit.parameters["required"] == ["file_path", "new", "old"]
    assert patching.parameters["required"] == ["input"]
    assert arguments_of(session.recording[1])["file_path"] == "a0.py"
    assert len(told(session.recording)) < 1.2 * RECORDING_CHARACTERS


def test_odd_tools_get_names_and_schemas_that_providers_take():
    long = "mcp__" + "server" * 12
    arguments = {"$filter": "x", "page[size]": 1, "rows": [{"id": 1}, {"id": 1.5, "tag": "a"}], "extra": {}}
    session = recorded(call("1password.get item", **arguments), call(f"{long}__get"), call(f"{long}__put"))

    tools = tools_in([session])

    assert len(tools) == 3 and all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", tool.name) for tool in tools)
    properties = tools[-1].parameters["properties"]
    assert sorted(properties) == ["_filter", "extra", "page_size_", "rows"] and properties["extra"]["type"] == "string"
    assert properties["rows"]["items"]["properties"] == {"id": {"type": "number"}, "tag": {"type": "string"}}


@pytest.mark.parametrize("quote", ["Call mcp__acme_billing__refund.", "Use vault-7.", "Ask in Zürich-Süd."])
def test_a_tools_name_and_words_behind_escapes_count_as_a_traces_text(quote):
    session = recorded(call("mcp__acme_billing__refund", note="first\nvault-7", office="Zürich-Süd"))

    assert found_in([quote], marks_of(texts_in(session.recording)))


def test_a_name_that_only_opens_a_sentence_may_not_be_used_as_a_name(tmp_path):
    said, withheld = ["Zanzibar still gets the old build. Check again."], Withheld(FolderVault(tmp_path))
    withheld.add((), said)

    marks = withheld.marks(said, public=[])

    assert found_in(["Tell the Zanzibar team."], marks) and not found_in(["Check it, then check twice."], marks)
    assert "Zanzibar" not in withheld.marks(said, public=["For zanzibar."])
