import os
import re
import runpy
import subprocess
import sys

import pytest

from support.edits import add
from support.paths import ROOT

DEMO = ROOT / "examples" / "demo.py"
RULE = "Write fix/ or feat/, the number and the title, in lower case with hyphens."


def test_the_demo_evolves_its_skill_with_the_user_s_model(model, tmp_path):
    def name_branch(request):
        kind, ticket = request.user.lower().split(" ", 1)
        prefix = {"bug": "fix/", "feature": "feat/"}[kind] if RULE in request.system else ""
        return prefix + re.sub(r"\W+", "-", ticket)

    model.task, model.reflection = name_branch, lambda request: add(RULE)

    demo = subprocess.run(
        [sys.executable, DEMO, "3"], env={**os.environ, "TMPDIR": str(tmp_path)}, capture_output=True, text=True
    )

    assert demo.returncode == 0, demo.stderr
    assert "Model: openai/task" in demo.stdout and "--seed 3" in demo.stdout
    assert f"+{RULE}" in demo.stdout and "**Gate:** `improved`" in demo.stdout
    [repository] = tmp_path.glob("budwood-demo-*")
    assert b"branch-name" in subprocess.check_output(["git", "branch", "--list", "budwood/*"], cwd=repository)


@pytest.mark.parametrize(
    ("variables", "start"),
    [([], "local"), (["OPENAI_API_KEY"], "openai/"), (["ANTHROPIC_API_KEY"], "anthropic/")],
)
def test_without_a_named_model_the_demo_follows_the_key_that_is_set(monkeypatch, variables, start):
    for name in variables:
        monkeypatch.setenv(name, "made-up")
    assert runpy.run_path(str(DEMO))["choose_model"]()[0].startswith(start)
