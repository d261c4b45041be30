"""What a run costs on each skill of a real repository, and how near the dry run comes. The model is scripted.

Each run has a fresh clone, default settings and Sonnet's list prices. Results are added to a file as they come, and
a run that is already in it is not made again.
"""

import argparse
import csv
import functools
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "true"

import pytest

from budwood.catalog import entry
from budwood.ledger.store import Ledger
from budwood.pipeline import plan
from budwood.repository.git import Repository
from support import sized
from support.anthropic import FakeAnthropic
from support.repos import Ran, budwood
from support.threads import Jobs

RUNS = {
    "three": "A complaint, fixed by the third proposal",
    "twelve": "The same, with 12 target cases",
    "first": "A complaint, fixed by the first proposal",
    "open": "No request",
    "compare": "`compare`, on an added line",
    "uncached": "A complaint with no prompt cache, dry run only",
}
FIELDS = ("run", "skill", "forecast_usd", "billed_usd", "outcome", "proposals", "stopped_by", "gave_up")
_UNCACHED = {"BUDWOOD_USD_PER_MILLION_INPUT_TOKENS": "3", "BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS": "15"}
"""An operator's own prices have none for cached tokens."""


def run_once(source: Path, skill: str, run: str, is_chat: bool) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder, FakeAnthropic() as model, pytest.MonkeyPatch.context() as patch:
        repo = Path(folder, "repo")
        _git(source, "clone", "-q", "-c", "user.name=bench", "-c", "user.email=bench@example.com", ".", repo)
        if is_chat:
            (repo / ".github").mkdir(exist_ok=True)
            (repo / ".github" / "budwood.yml").write_text("harness: chat\n")
            _git(repo, "add", ".github")
            _git(repo, "commit", "-qm", "Paste the references in")
        for name in [name for name in os.environ if name.startswith("BUDWOOD_")]:
            patch.delenv(name)
        env = model.env | _UNCACHED if run == "uncached" else model.env
        for name, value in {**env, "BUDWOOD_SANDBOX": "process", "BUDWOOD_HOME": f"{folder}/home"}.items():
            patch.setenv(name, value)
        Jobs(patch)
        if run == "twelve":
            patch.setattr(plan, "GOAL_CASES", 12)
        sized.script(model, proposals=1 if run == "first" else 3)
        command = [*_prepare(repo, skill, run), "--repo", repo, "--json"]
        row: dict[str, object] = {"run": run, "skill": skill}
        dry = _budwood(*command, "--dry-run")
        if dry.status:
            print(dry.out, dry.err, file=sys.stderr)
            return row | {"outcome": "refused"}
        row |= {"forecast_usd": dry.json["usd"], "gave_up": "; ".join(dry.json["gave_up"]), "outcome": "planned"}
        if run == "uncached":
            return row
        ran = _budwood(*command).json
        row["billed_usd"] = round(model.usd, 4)
        if run == "compare":
            return row | {"outcome": ran["results"][0]["verdict"]}
        record = Ledger(Repository(repo)).get(ran["run"])
        if error := record.results[0].error:
            print(error, file=sys.stderr)
        if record.search:
            row |= {"proposals": record.search.candidates, "stopped_by": record.search.stopped_by}
        return row | {"outcome": record.results[0].verdict, "gave_up": "; ".join(record.gave_up)}


def _budwood(*arguments: object) -> Ran:
    ran = budwood(*arguments)
    if ran.status > 2:
        sys.exit("Interrupted. Run this again to go on.")
    return ran


def _prepare(repo: Path, skill: str, run: str) -> list[str]:
    if run != "compare":
        return ["evolve", skill] if run == "open" else ["evolve", skill, "--report", sized.COMPLAINT]
    with (repo / "skills" / skill / "SKILL.md").open("a") as file:
        file.write("\nSay which step comes first.\n")
    _git(repo, "commit", "-qam", "Add a line")
    return ["compare", "HEAD~", "HEAD"]


def _git(folder: Path, *arguments: object) -> None:
    subprocess.run(["git", "-C", folder, *map(str, arguments)], check=True)


def summarize(rows: list[dict[str, str]]) -> None:
    print("| Run | Skills | Refused | Errored | Median | Most | Dry run's error: median | Range |")
    print("| --- |" + " ---: |" * 7)
    for run, name in RUNS.items():
        own = [row for row in rows if row["run"] == run]
        costs = [float(row["billed_usd"] or row["forecast_usd"]) for row in own if row["forecast_usd"]]
        if not costs:
            continue
        outcomes = Counter(row["outcome"] for row in own)
        errors = [float(row["forecast_usd"]) / float(row["billed_usd"]) - 1 for row in own if row["billed_usd"]]
        error = f"{statistics.median(errors):+.0%} | {min(errors):+.0%} to {max(errors):+.0%}" if errors else "|"
        print(
            f"| {name} | {len(own)} | {outcomes['refused']} | {outcomes['errored']} "
            f"| ${statistics.median(costs):.2f} | ${max(costs):.2f} | {error} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="a clone of coreyhaines31/marketingskills, which is only read")
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results" / "cost.csv")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--skills", nargs="+", help="by default all, or a sample for `first`, `open` and `compare`")
    parser.add_argument("--chat", action="store_true", help="set `harness: chat`, and give other `--results`")
    given = parser.parse_args()
    # Every run searches all the same skills for one another's names, which takes a second.
    entry.skills_named = functools.cache(entry.skills_named)
    folders = [path.parent for path in given.clone.glob("skills/*/SKILL.md")]
    by_size = [path.name for path in sorted(folders, key=lambda f: sum(p.stat().st_size for p in f.rglob("*.md")))]
    sample = by_size[::-1][:: max(1, len(by_size) // 5)]
    if not given.results.exists():
        given.results.write_text(",".join(FIELDS) + "\n")
    done = {(row["run"], row["skill"]) for row in _read(given.results)}
    for run in given.runs:
        for skill in given.skills or (by_size[::-1] if run in ("three", "twelve", "uncached") else sample):
            if (run, skill) not in done:
                row = run_once(given.clone.resolve(), skill, run, given.chat)
                with given.results.open("a", newline="") as file:
                    csv.DictWriter(file, FIELDS, lineterminator="\n").writerow(row)
                print(*row.values(), file=sys.stderr, flush=True)
    summarize(_read(given.results))


def _read(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


if __name__ == "__main__":
    main()
