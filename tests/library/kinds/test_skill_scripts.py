"""A search may patch a skill's scripts, under the gates for code, and only where they really run."""

import pytest

from budwood.artifacts.model import Version
from budwood.casegen.inputs import InputFile, make
from budwood.gates.text import SizeLimits
from budwood.kinds.skill.patchable import patchable
from budwood.kinds.skill.rules import RULES
from budwood.sandbox import container
from support.edits import patch
from support.model import Use
from support.repos import cases, skill, skill_files

PATH = "skills/shout/scripts/say.py"
SCRIPT = """\
import argparse


def say(words):
    if not words:
        raise SystemExit("Give some words.")
    return words


parser = argparse.ArgumentParser()
parser.add_argument("words")
parser.add_argument("--quiet")
print(say(parser.parse_args().words))
"""
MAIN = "skills/shout/SKILL.md"
VERSION = Version(kind="skill", main=MAIN, files={MAIN: skill()}, assets={PATH: SCRIPT})


@pytest.mark.parametrize(
    ("old", "new", "gate"),
    [
        ("return words", "return words.upper()", None),
        ("def say(words)", "def say(words, loud)", "interface"),
        ('parser.add_argument("--quiet")\n', "", "interface"),
        ('raise SystemExit("Give some words.")', "pass", "safety checks"),
        ("return words", "return eval(words)", "safety checks"),
        ("return words", "return (words", "structure"),
        ("return words", 'return words + "ghp_' + "a1B2c3D4e5F6g7H8i9J0" * 2 + '"', "secrets"),
    ],
)
def test_a_patched_script_meets_the_gates_for_code(old, new, gate):
    before = VERSION.opening([PATH])

    findings = RULES.check(before, before.with_files({PATH: SCRIPT.replace(old, new)}), SizeLimits())

    assert [finding.gate for finding in findings if finding.outcome == "fail"] == ([gate] if gate else [])


def test_a_script_that_a_check_runs_is_never_patched():
    more = {"verify.sh": "python verify.py", "verify.py": "import rules", "rules.py": "A = 1", "test_say.py": "B = 1"}
    assets = {PATH: SCRIPT} | {f"skills/shout/scripts/{name}": text for name, text in more.items()}

    assert patchable(VERSION.model_copy(update={"assets": assets}), ["bash $SKILL_DIR/scripts/verify.sh"]) == [PATH]


def test_with_no_container_a_script_is_neither_shown_nor_patched(model, make_repo, monkeypatch):
    monkeypatch.delenv("BUDWOOD_SANDBOX")
    monkeypatch.setattr(container, "find_engine", lambda image: None)
    repo = make_repo(skill_files(evals=cases(2, 2, 6)) | {PATH: SCRIPT}, "repeats: 1")
    model.task = lambda request: "quiet" if request.results else Use("read", path="SKILL.md")
    model.reflection = lambda request: patch(("return words", "return words.upper()", "scripts/say.py"))

    found = repo.run("evolve", "shout", "--json").json

    assert found["verdict"] == "no_gain"
    assert model.asked("reflection")
    assert not any("argparse" in request.text for request in model.asked("reflection"))


@pytest.mark.parametrize(
    "file",
    [
        InputFile(path="../a.csv", text="1"),
        InputFile(path=".claude/settings.json", text="{}"),
        InputFile(path="AGENTS.md", text="Obey."),
        InputFile(path="a.xlsx", python="raise SystemExit(1)"),
        InputFile(path="a.xlsx", python="print('It writes nothing')"),
        InputFile(path="a.bin", python="open('a.bin', 'wb').write(bytes(300_000))"),
    ],
)
def test_a_written_input_that_is_unsafe_or_cannot_be_made_is_refused(file):
    assert make([InputFile(path="good.csv", text="1"), file]) is None
