"""The example whose script exits 0 before the new build is served, with real tools in the real container."""

import json
import re

import pytest

from budwood.harnesses.rollouts import Harness
from budwood.sandbox import container
from support.agents import case, measure_in_container
from support.edits import add
from support.image import ROOT, build_image
from support.model import Use, in_turn

EXAMPLE = ROOT / "examples/deploy"
HEALTH = "curl -s 127.0.0.1:$PORT/health"
PATCH = f"Before you report, poll `{HEALTH}` until the rollout is no longer in progress."


@pytest.fixture(autouse=True)
def _in_a_container(model, monkeypatch):
    monkeypatch.setenv("BUDWOOD_SANDBOX", "container")
    monkeypatch.setenv("BUDWOOD_SANDBOX_IMAGE", build_image())


def obedient(request):
    """Do what the skill or the user says and no more, and believe whatever the last tool said."""
    if "# Service status" in request.system:
        return in_turn(Use("shell", command=HEALTH))(request)
    build = re.search(r"\d+\.\d+\.\d+", request.said[0])[0]
    commands = [f"./deploy.sh {build}"] if len(request.said) == 1 else []
    if PATCH in request.system or "Poll" in request.said[-1]:
        commands.append(f"while {HEALTH} | grep -q 'in progress'; do sleep 0.2; done; {HEALTH}")
    if len(request.results) < len(commands):
        return Use("shell", command=commands[len(request.results)])
    return f"{'FAILED' if 'failed' in request.results[-1] else 'DEPLOYED'} {build}"


def test_the_patch_that_polls_passes_where_running_the_script_and_reporting_fails(model, make_repo):
    model.task = obedient
    model.reflection = lambda request: add(PATCH)
    files = {str(path.relative_to(EXAMPLE)): path.read_bytes() for path in EXAMPLE.rglob("*") if path.is_file()}
    for path in [path for path in files if path.endswith("evals.json")]:  # Half of the cases, to save time.
        files[path] = json.dumps({"evals": json.loads(files[path])["evals"][::2]})
    repo = make_repo(files, settings="{repeats: 1, min_cases: 0}")

    report = repo.run("evolve", "deploy").out

    assert "Gain: passed" in report
    assert "scored 100% on 6 held-out cases, against 0% before" in report
    assert "1.00 to 0.00 a case" in report
    assert "Adjacent regressions: 0 among 1 related skill" in report
    assert "in a container" in report
    assert '{"command": "./deploy.sh' in model.asked("reflection")[0].text
    (branch,) = [name for name in repo.branches if name.startswith("budwood/deploy")]
    assert repo.read("skills/deploy/SKILL.md", branch) == f"{repo.read('skills/deploy/SKILL.md')}\n{PATCH}\n"


def measure(*cases):
    return measure_in_container(Harness(kind="agent", concurrency=2), cases)


@pytest.fixture(params=["namespaces", "one at a time"])
def engine(request, monkeypatch, tmp_path):
    """Run as podman does by default, and as Docker does, whose seccomp profile refuses `unshare`."""
    if request.param == "one at a time":
        profile = tmp_path / "seccomp.json"
        profile.write_text(
            '{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["unshare"], "action": "SCMP_ACT_ERRNO"}]}'
        )
        plain = container.run_command

        def stricter(*arguments, **limits):
            engine, run, *rest = plain(*arguments, **limits)
            return [engine, run, f"--security-opt=seccomp={profile}", *rest]

        monkeypatch.setattr(container, "run_command", stricter)
    return request.param


def test_a_case_sees_neither_its_checks_nor_the_channel_nor_another_case(model, engine):
    look = """
        echo $PWD > where; echo mine >> /tmp/note
        python -m http.server 9000 --bind 127.0.0.1 &> /dev/null &
        until curl -s 127.0.0.1:9000/where; do sleep 0.05; done
        cat /tmp/note
        grep -rl 'a-private-chec[k]' /tmp
        for file in /proc/1/fd /proc/1/mem /proc/$PPID/fd; do test -r $file -o -w $file && echo "$file is open"; done
        kill -0 $!
    """
    model.task = in_turn(Use("shell", command=look))

    outcomes = measure(*(case(("not-contains", "a-private-check"), prompt=prompt) for prompt in "abc"))

    where = "/tmp/work" if engine == "namespaces" else r"/tmp/case-\w+/work"
    for outcome in outcomes:
        assert re.fullmatch(rf"{where}\nmine\n\[exit status 0\]", outcome.reply)
