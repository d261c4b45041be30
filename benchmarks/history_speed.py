"""Time `budwood history` on constructed ledgers of 200 and 2,000 proposals. Run: python benchmarks/history_speed.py"""

import resource
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from budwood.artifacts.model import Artifact, Version
from budwood.gates.comparison import Comparison, Pair, Side
from budwood.ledger.files import files_of
from budwood.ledger.record import Result, Run
from budwood.ledger.store import BRANCH
from budwood.pipeline.assess import describe_edit
from budwood.startup import load_kinds

SIZES, FILES, SKILLS, CASES = (200, 2000), 20_000, 20, 40
TEXT = "".join(f"Step {number}: read the request, and check it against the guide.\n" for number in range(300))
REPLY = "A reply of some length. " * 170
MODELS = {"task": "none", "reflection": "none", "judge": "none"}


def commit(branch: str, mark: int, files: dict[str, bytes]) -> bytes:
    head = f"commit refs/heads/{branch}\nmark :{mark}\ncommitter a <a@example.com> {1_700_000_000 + mark} +0000\n"
    changes = (b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data) for path, data in files.items())
    return f"{head}data 0\n".encode() + b"".join(changes)


def store(root: Path, commits: list[bytes]) -> None:
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input=b"".join(commits), check=True)


def build(root: Path, proposals: int) -> None:
    """Each proposal was merged with git alone, so the ledger has no event for it, and its merge has to be found."""
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=root, check=True)
    texts = {f"skills/s{number}/SKILL.md": TEXT for number in range(SKILLS)}
    others = {f"src/{number % 200}/{number}.txt": b"%d" % number for number in range(FILES - SKILLS)}
    commits, edits = [commit("main", 1, others | {path: TEXT.encode() for path in texts})], []
    for number in range(proposals):
        path = f"skills/s{number % SKILLS}/SKILL.md"
        before, texts[path] = texts[path], f"{texts[path]}Rule {number}.\n"
        edits.append(
            describe_edit(*(Version(kind="skill", main=path, files={path: text}) for text in (before, texts[path])))
        )
        commits.append(commit("main", len(commits) + 1, {"src/0/0.txt": b"%d" % number}))
        commits.append(commit("main", len(commits) + 1, {path: texts[path].encode()}))
    store(root, commits)
    line = subprocess.check_output(["git", "rev-list", "--reverse", "main"], cwd=root, text=True).split()
    scores = {"before": Side(score=0), "after": Side(score=1)}
    pairs = tuple(Pair(key=str(n), id=str(n), replies=(REPLY, REPLY), **scores) for n in range(CASES))
    files = {}
    for number, edit in enumerate(edits):
        artifact = Artifact(kind="skill", name=f"s{number % SKILLS}", path=edit.paths[0])
        result = Result(
            artifact=artifact, verdict="improved", edit=edit, own=Comparison(artifact=artifact, pairs=pairs)
        )
        time, name = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number), f"r-{number:08x}"
        base = line[2 * number]
        files |= files_of(
            Run(id=name, action="evolve", time=time, base=base, branch=name, results=(result,), models=MODELS)
        )
    store(root, [commit(BRANCH, 1, files)])


def cpu_seconds(root: Path, proposals: int, *options: str) -> float:
    """Count the git processes too."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [Path(sys.executable).with_name("budwood"), "history", "--repo", root, *options]
    assert subprocess.check_output(command, text=True).count("merged") >= proposals
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    load_kinds()
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            build(Path(folder), size)
            table, as_json = (cpu_seconds(Path(folder), size, *options) for options in ([], ["--json"]))
            print(f"{size:,} proposals: {table:.2f} s of CPU, and {as_json:.2f} s with --json", flush=True)
