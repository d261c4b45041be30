"""promptfoo's `python`, `javascript` and `skill-used` assertions."""

import json
import shutil

import pytest

from budwood.cases.model import Assertion
from budwood.cases.skill_use import can_run, holds
from budwood.harnesses.rollouts import Harness
from budwood.harnesses.scripts import running
from support.agents import case, measure_in_container, run
from support.folders import notes
from support.image import build_image
from support.repos import skill, skill_files

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed.")
OK = {"type": "contains", "value": "ok"}


@pytest.fixture
def played(tmp_path, model):
    def play(*checks, files=None, top=None, test=None, **harness):
        tests = [{"vars": {"q": "Go", "n": 2}, "assert": list(checks), **(test or {})}]
        files = {"promptfooconfig.json": {"prompts": ["{{q}}"], "tests": tests, **(top or {})}, **(files or {})}
        entry = notes(tmp_path, {f"skills/notes/evals/{path}": content for path, content in files.items()})
        model.task = lambda request: "ok"
        return run(entry.cases[0], **harness)

    return play


def checks_of(language, rows):
    return [{"type": language, "value": value, **options} for value, options, _ in rows]


def test_python_follows_promptfoos_conventions(played):
    rows = [
        ("len(output) == context['vars']['n'] == {{n}} and context['prompt'] == 'Go'", {}, True),
        ("if output:\n  return json.dumps({'pass': False, 'score': 1, 'reason': 'Too short.'})\n", {}, False),
        ("0.4", {"threshold": 0.5}, False),
        ("{'pass_': True, 'score': 0.4, 'reason': ''}", {"threshold": 0.5}, False),
        ("0", {"type": "not-python"}, True),
        ("file://code/check.py", {"config": {"word": "ok"}}, True),
        ("file://code/check.py:other", {}, False),
    ]
    program = "from words import same\ndef get_assert(o, c):\n  return same(o, c['config']['word'])\n"
    files = {"code/check.py": f"{program}def other(o, c):\n  return 'False'\n", "code/words.py": "same = str.__eq__\n"}

    outcome = played(*checks_of("python", rows), files=files)

    assert outcome.held == tuple(expected for *_, expected in rows) and "Too short." in outcome.feedback


@needs_node
def test_javascript_follows_promptfoos_conventions(played):
    rows = [
        ("const a = ';'; output.length === context.vars.n && a === ';';", {}, True),
        ("const n = 0.4;\nreturn {pass: true, score: n, reason: ''}", {"threshold": 0.5}, True),
        ("0.4", {"threshold": 0.5}, False),
        ("file://check.js:no", {}, False),
        ("file://module.js", {}, True),
    ]
    files = {
        "check.js": "module.exports = {no: (output) => output === require('./lib/word')};",
        "lib/word.js": "module.exports = 'no';",
        "module.js": "export default async (output) => output === 'ok';",
    }

    assert played(*checks_of("javascript", rows), files=files).held == tuple(expected for *_, expected in rows)


def test_a_tests_threshold_is_met_by_the_numbers_that_code_returns(played):
    half = {"type": "python", "value": "0.5"}

    assert [played(OK, half, test={"threshold": mark}).score for mark in (0.75, 0.8)] == [1, 0]


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("python", "import no_such_package\nreturn True"),
        ("not-python", "1 +"),
        ("python", "bool(context.get('metadata'))"),
        ("python", "import subprocess\ntry:\n  subprocess.run(['no-such-tool'])\nexcept:\n  return False"),
        pytest.param(
            "javascript",
            "!process.mainModule.require('child_process').spawnSync('no-such-tool').error",
            marks=needs_node,
        ),
        pytest.param("javascript", "process.exit(0)", marks=needs_node),
        pytest.param("javascript", "(output.toolCalls || []).length > 0", marks=needs_node),
        pytest.param("javascript", "!!context.providerResponse?.metadata?.skillCalls", marks=needs_node),
    ],
)
def test_code_that_gives_no_verdict_is_unmeasured(played, kind, code):
    outcome = played(OK, {"type": kind, "value": code})

    assert (outcome.score, outcome.held, outcome.unseen) == (1, (True, None), (1,))


@pytest.mark.parametrize(
    ("check", "others"),
    [
        ({"type": "python", "value": "json.loads(output)['ok']"}, [OK]),
        ({"type": "not-python", "value": "False if '{' in output else None"}, []),
        pytest.param({"type": "javascript", "value": "JSON.parse(output).ok"}, [], marks=needs_node),
    ],
)
def test_a_reply_that_makes_the_code_crash_has_failed_it(make_repo, model, check, others):
    repo = make_repo(
        skill_files(evals=[{"prompt": "Go", "assertions": [check, *others]}]), "repeats: 1\nno_skill_cases: 0"
    )
    repo.commit({"skills/shout/SKILL.md": skill(body="Repeat the word that you are given.\nUse prose.\n")})
    model.task = lambda request: "It is ok." if "Use prose." in request.system else '{"ok": true}'

    ran = repo.run("compare", "HEAD~", "HEAD")

    assert ran.status == 1 and "does worse on its own cases" in ran.out


def test_code_that_never_ends_or_has_no_runtime_leaves_its_case_unscored(played, monkeypatch):
    monkeypatch.setattr(running, "SECONDS", 1)
    endless = played({"type": "python", "value": "while True:\n  pass"})
    monkeypatch.setitem(running._RUNNERS, "javascript", ("no-such-node", "call.cjs"))
    lacking = played({"type": "javascript", "value": "true"})

    assert endless.score is None and "had not finished" in endless.feedback
    assert lacking.score is None and "has no `no-such-node`" in lacking.feedback


@pytest.mark.parametrize("is_agreed", [False, True])
def test_code_runs_outside_a_container_only_on_the_operators_word(make_repo, model, monkeypatch, is_agreed):
    checks = [OK, {"type": "python", "value": "False"}, {"type": "python", "value": "1 / 0"}]
    repo = make_repo()
    repo.commit({"skills/shout/evals/evals.json": json.dumps([{"prompt": "Go", "assertions": checks}])})
    if not is_agreed:
        monkeypatch.delenv("BUDWOOD_SANDBOX")
        monkeypatch.setenv("BUDWOOD_SANDBOX_IMAGE", "localhost/no-such-image")
    model.task = lambda request: "ok"
    repo.commit({"skills/shout/SKILL.md": skill(body="Say ok.\n")})

    ran = repo.run("compare", "HEAD~", "HEAD")

    assert ran.status == 0 and ("50%" if is_agreed else "100%") in ran.out
    assert ("code gave no verdict" if is_agreed else "cannot be run (`python`)") in " ".join(ran.out.split())


def test_both_languages_run_in_the_container(model, monkeypatch):
    monkeypatch.setenv("BUDWOOD_SANDBOX", "container")
    monkeypatch.setenv("BUDWOOD_SANDBOX_IMAGE", build_image())
    model.task = lambda request: "ok"
    given = case(("python", "output == 'ok'"), ("javascript", "output === 'no'"))

    [outcome] = measure_in_container(Harness(), [given])

    assert outcome.held == (True, False)


def test_an_agents_case_lends_its_shell(played):
    assert played({"type": "python", "value": "output == 'ok'"}, kind="agent").score == 1


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("skill-used", "kit:notes", True),
        ("skill-used", ["notes", "other"], False),
        ("not-skill-used", ["notes", "other"], False),
        ("not-skill-used", "other", True),
        ("skill-used", {"pattern": "no*", "min": 1}, True),
        ("skill-used", {"name": "notes", "max": 0}, False),
        ("skill-used", {"name": "notes", "min": 2}, None),
        ("skill-used", "never-installed", None),
    ],
)
def test_skill_used_is_checked_on_the_skills_that_were_loaded(kind, value, expected):
    check = Assertion(type=kind, value=value)

    assert (holds(check, ["notes"]) if can_run(check, ["notes", "other"]) else None) is expected


def test_a_plugins_suite_gives_each_skill_the_tests_that_name_it(tmp_path):
    uses = {"Ours": ("skill-used", "kit:notes"), "Theirs": ("skill-used", "x"), "Never": ("not-skill-used", "notes")}
    tests = [{"vars": {"q": q}, "assert": [OK, {"type": kind, "value": name}]} for q, (kind, name) in uses.items()]
    suite = {"prompts": ["{{q}}"], "tests": ["file://all.json"]}

    cases = notes(tmp_path, {"evals/promptfooconfig.yaml": suite, "evals/all.json": tests}).cases

    found = [(each.prompt, each.should_trigger) for each in cases]
    assert found == [("Ours", None), ("Ours", True), ("Never", None), ("Never", False)]


@pytest.mark.parametrize("kind", ["auto", "chat", "agent", "command"])
def test_skill_used_is_unmeasured_where_the_skill_is_handed_to_the_agent(kind):
    given = case(("contains", "ok"), ("skill-used", "notes"))

    assert Harness(kind=kind).unmeasured(given) == [given.assertions[1]]
