"""Run the model in BUDWOOD_MODEL on the deploy example's held-out cases, as the skill is and with a polling patch.

Usage: python benchmarks/deploy.py CASES
The patch is fixed, so this shows what the model does with tools, not what a search finds.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import git

from budwood.cases.splits import in_split
from budwood.harnesses.rollouts import MeasureJob, Outcomes
from budwood.pipeline.context import RunContext
from budwood_handlers.cli.terminal import open_environment

PATCH = """
The script returns before the build is live. Before you report, run this in the shell and go by its last line:
`while curl -s 127.0.0.1:$PORT/health | grep progress; do sleep 1; done; curl -s 127.0.0.1:$PORT/health`
"""


def measure(run_context: RunContext, count: int) -> None:
    entry = run_context.catalog.find("deploy")
    before = entry.usable_version()
    sides = {"as it is": before, "patched": before.with_files({before.main: before.text + PATCH})}
    harness = run_context.harness.model_copy(update={"max_steps": 4})
    for case in in_split(entry.cases, "holdout")[:count]:
        for side, version in sides.items():
            started = time.monotonic()
            job = MeasureJob(harness=harness, sides={side: version}, cases=(case,), repeats=1, attempt="")
            outcome = run_context.perform(job, Outcomes, side).by_side[side][0][0]
            print(f"{case.prompt} | {side} | {time.monotonic() - started:.0f} s | {outcome!r}", flush=True)


with tempfile.TemporaryDirectory() as folder:
    shutil.copytree(Path(__file__).parents[1] / "examples/deploy", folder, dirs_exist_ok=True)
    with git.Repo.init(folder) as repo:
        repo.git.add(".")
        repo.index.commit("Add the example")
    with open_environment(Path(folder)) as environment, RunContext(environment, "HEAD") as opened:
        environment.sandbox.require_code("This benchmark")
        measure(opened, int(sys.argv[1]))
