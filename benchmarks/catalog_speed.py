"""Time `budwood check` on constructed repositories of 200 and 2,000 skills. Run: python benchmarks/catalog_speed.py"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from budwood.catalog.catalog import Catalog
from budwood.catalog.survey import take_survey
from budwood.repository.tree import FolderTree
from budwood.startup import load_kinds

SIZES = (200, 2000)
RUNS = 2
MOST_RATIO = 12
STEP = "Read the request, check it against [the guide](references/guide.md), and run `scripts/run.sh` once.\n"


def build(root: Path, skills: int) -> None:
    """Each skill is 8 KB, with a reference, a script and 4 cases. Every fourth keeps its cases elsewhere, in YAML."""
    for number in range(skills):
        name = f"task-{number}"
        folder = f"plugins/group-{number % 20}/skills/{name}"
        files = {
            f"{folder}/SKILL.md": f"---\nname: {name}\ndescription: Does task {number}.\n---\n{STEP * 80}",
            f"{folder}/references/guide.md": f"# Guide {number}\n{'Some detail. ' * 200}\n",
            f"{folder}/scripts/run.sh": f"echo {number}\n",
        }
        if number % 4:
            checks = ["Is brief", {"type": "contains", "value": name}]
            rows = [{"prompt": f"Do part {part}.", "assertions": checks} for part in range(4)]
            files[f"{folder}/evals/evals.json"] = json.dumps({"evals": rows})
        else:
            scenarios = "".join(f"- prompt: Do part {part}.\n  rubric: [Is brief]\n" for part in range(4))
            files[f"tests/{name}/eval.yaml"] = f"scenarios:\n{scenarios}"
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)


def seconds(root: Path, skills: int) -> tuple[float, float]:
    """Time the command, and then the reading alone, since start-up flatters the ratio."""
    command = [Path(sys.executable).with_name("budwood"), "check", "--repo", root, "--json"]
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, check=True).stdout
    between = time.perf_counter()
    take_survey(Catalog(FolderTree(root)))
    end = time.perf_counter()
    assert [row["cases"] for row in json.loads(output)["artifacts"]] == [4] * skills
    return between - start, end - between


def main() -> int:
    best = []
    for skills in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            build(Path(folder), skills)
            runs = [seconds(Path(folder), skills) for _ in range(RUNS)]
        best.append([min(times) for times in zip(*runs, strict=True)])
        print(f"{skills} skills:", "; ".join(f"command {whole:.2f} s, reading {part:.2f} s" for whole, part in runs))
    command, reading = (large / small for small, large in zip(*best, strict=True))
    print(f"Ratio of the best runs: command {command:.1f}, reading {reading:.1f}; at most {MOST_RATIO} is wanted.")
    return int(command > MOST_RATIO)


if __name__ == "__main__":
    load_kinds()
    sys.exit(main())
