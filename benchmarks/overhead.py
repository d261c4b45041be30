"""What budwood adds to a model's own time: whole runs of `budwood evolve` against a scripted endpoint.

The ideal keeps the endpoint full from start to end. A run misses it in two ways: no call is under way (idle), or fewer
are than the endpoint takes, because the next step needs their answers.
"""

import argparse
import compileall
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.edits import add, is_review, review
from support.image import ROOT, build_image
from support.model import FakeModel, Refusal, Request
from support.repos import Repo, cases, skill_files

CONCURRENCY = 16
CAUSES = 4


class Endpoint:
    """A case fails for one of four causes, and each patch mends one. Calls past `most` at once get a 429."""

    def __init__(self, seconds: float, most: int) -> None:
        self.seconds, self.slots, self.calls = seconds, threading.Semaphore(most), Counter[str]()
        self.starts: list[float] = []

    @property
    def busy_seconds(self) -> float:
        """The time in which at least one call was under way."""
        gaps = (later - earlier for earlier, later in itertools.pairwise(sorted(self.starts)))
        return self.seconds + sum(min(gap, self.seconds) for gap in gaps)

    def __call__(self, request: Request) -> str | Refusal:
        if not self.slots.acquire(blocking=False):
            self.calls["refused"] += 1
            return Refusal(429, "Too many requests")
        self.starts.append(time.monotonic())
        time.sleep(self.seconds)
        self.calls["answered"] += 1
        self.slots.release()
        if is_review(request):
            return review("rule")
        rule = f"Mind rule {int(re.findall(r'word [a-z]+ ([0-9]+)', request.user)[0]) % CAUSES}."
        if request.role == "reflection":
            return add(rule)
        return request.user.upper() if rule in request.system else request.user


def evolve(count: int, endpoint: Endpoint, sandbox: str) -> dict:
    """Give the run's JSON, its seconds, and the CPU seconds and peak memory of the command with its children."""
    with tempfile.TemporaryDirectory() as folder, FakeModel() as model:
        model.task = model.reflection = model.judge = endpoint
        repo = Repo(Path(folder, "repo"), skill_files(evals=cases(count * 2 // 5, count // 5, count * 2 // 5)))
        settings = {"BUDWOOD_SANDBOX": sandbox, "BUDWOOD_CONCURRENCY": str(CONCURRENCY), "BUDWOOD_HOME": folder}
        settings["BUDWOOD_SANDBOX_IMAGE"] = build_image()
        command = [Path(sys.executable).with_name("budwood"), "evolve", "shout", "--json", "--repo", repo.path]
        started = time.monotonic()
        process = subprocess.Popen(command, env=os.environ | model.env | settings, stdout=subprocess.PIPE)
        result, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
        assert result["verdict"] == "improved", result
        cost = {"cpu": usage.ru_utime + usage.ru_stime, "mb": usage.ru_maxrss / 1000}
        return result | cost | {"seconds": time.monotonic() - started}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, action="append", help="Measure only a run of this many cases.")
    chosen = [(count, CONCURRENCY) for count in parser.parse_args().cases or ()]
    for folder in ("bot", "handlers"):  # An install has its bytecode, and a checkout may not.
        compileall.compile_dir(ROOT / folder, quiet=1)
    print(
        "| Cases | Endpoint takes at once | Calls | 429s | Held-out cases scored | Seconds | Idle | Ideal | Ratio "
        "| Peak MB |"
    )
    print(f"|{' ---: |' * 10}")
    for count, most in chosen or ((100, CONCURRENCY), (500, CONCURRENCY), (2000, CONCURRENCY), (100, 6)):
        run = evolve(count, endpoint := Endpoint(1, most), "container")
        calls, ideal = endpoint.calls, endpoint.calls["answered"] / most
        print(
            f"| {count:,} | {most} | {calls['answered']:,} | {calls['refused']} "
            f"| {run['scored_on']} of {count * 2 // 5} "
            f"| {run['seconds']:.1f} | {run['seconds'] - endpoint.busy_seconds:.1f} "
            f"| {ideal:.1f} | {run['seconds'] / ideal:.2f} | {run['mb']:.0f} |",
            flush=True,
        )
    for _ in range(0 if chosen else 3):
        run = evolve(2000, Endpoint(0, CONCURRENCY), "process")
        each = run["cpu"] / run["usage"]["rollouts"] * 1000
        print(f"{each:.2f} ms of CPU a rollout, over {run['usage']['rollouts']:,}, with start-up and the sandbox's.")


if __name__ == "__main__":
    main()
