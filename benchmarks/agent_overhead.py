"""What budwood adds to a real agent's own time for a case, measured side by side.

    python benchmarks/agent_overhead.py [--cases 20] [--rounds 3] [--model-seconds 0] [AGENT...]

Build the image first, with `python tests/support/image.py AGENT...`. In each case a scripted model loads a skill, runs
a command and replies, and takes `--model-seconds` over each of those three calls. Cases run one at a time.

- Alone: the agent's command, in a container with the same limits, against a server that sends ready-made bytes. Only
  the command is timed.
- In budwood: a whole job. That counts starting the container, each case's directory, the endpoint, the broker with its
  masking and journal, the provider's HTTP call, and the checks.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from budwood.base.values import digest
from budwood.harnesses.agents.known import AGENTS
from budwood.harnesses.agents.running import Installation
from budwood.harnesses.rollouts import Harness
from budwood.sandbox.container import find_engine, run_command
from budwood.startup import load_kinds
from support.agents import SKILL, TEXT, case, measure_in_container
from support.asking import connect
from support.image import agent_image
from support.model import FakeModel
from support.real_agents import calls_made, load, shell

ALONE = Path(__file__).with_name("agent_alone.py")


def steps(request):
    return [load(request, "notes"), shell(request, "echo done > out"), "Wrote it."]


def in_budwood(name: str, cases: int) -> float:
    real = Installation(name=name).for_run("task", 1, [SKILL])
    work = [case(("equals", "Wrote it."), ("file-exists", "out"), prompt=f"Note {number}.") for number in range(cases)]
    started = time.monotonic()
    outcomes = measure_in_container(Harness(kind="command", real=real), work, seconds=3600)
    seconds = time.monotonic() - started
    assert all(outcome.score == 1 and outcome.loaded for outcome in outcomes), outcomes
    return seconds / cases


def alone(name: str, image: str, given: dict) -> float:
    argv = ["python", "-c", ALONE.read_text()]
    container = f"budwood-alone-{digest(time.time())[:8]}"
    command = run_command(find_engine(image), image, container, argv, seconds=3600, memory_mb=4096, is_roomy=True)
    with tempfile.TemporaryDirectory() as scratch:
        said = subprocess.run(
            command,
            input=json.dumps(given | {"agent": name}),
            text=True,
            stdout=subprocess.PIPE,
            cwd=scratch,
            check=True,
        )
    return float(said.stdout)


def compare(name: str, model: FakeModel, options: argparse.Namespace) -> str:
    image = agent_image(name)
    os.environ.update(BUDWOOD_SANDBOX="container", BUDWOOD_SANDBOX_IMAGE=image)
    in_budwood(name, 1)  # This brings the agent's files into memory, and shows what it calls its tools.
    uses = [use.function for use in steps(model.requests[-1])[:-1]]
    given = {"uses": uses, "skill": TEXT, "cases": options.cases, "model_seconds": options.model_seconds}
    rounds = [(alone(name, image, given), in_budwood(name, options.cases)) for _ in range(options.rounds)]
    own, whole = (statistics.median(side) for side in zip(*rounds, strict=True))
    shares = [ours / theirs - 1 for theirs, ours in rounds]
    spread = f"{min(shares):.0%} to {max(shares):.0%}"
    return f"| {AGENTS[name].label} | {own:.2f} s | {whole:.2f} s | {whole / own - 1:.0%} ({spread}) |"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("agents", nargs="*", default=list(AGENTS))
    parser.add_argument("--cases", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--model-seconds", type=float, default=0)
    options = parser.parse_args()

    def answer(request):
        time.sleep(options.model_seconds)
        return steps(request)[calls_made(request)]

    load_kinds()
    with FakeModel() as model:
        model.task = answer
        os.environ.update(model.env, BUDWOOD_MAX_TOKENS="1000000000")
        connect()  # A run imports its provider once, and not for each job.
        print("| Agent | Alone | In budwood | Added (range of the rounds) |\n| --- | ---: | ---: | ---: |")
        for name in options.agents:
            print(compare(name, model, options), flush=True)


if __name__ == "__main__":
    main()
