"""Precision and recall of finding users' corrections in labelled sessions, with no model and with one.

    python benchmarks/corrections.py SESSIONS LABELS.csv [--model] [--mistakes]

benchmarks/labels/README.md says how to get the sessions. `--model` also has the judge model read them, as
`budwood dojo improve` would, and gives the cost at Claude Sonnet's prices. `--mistakes` prints the turns on which a
label and budwood differ, so never use it on the test split.
"""

import argparse
import csv
import hashlib
import os
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import git
from scipy import stats

from budwood.analysis.readings import UNREFINED
from budwood.analysis.review import Review
from budwood.traces.reading import read_paths
from budwood_handlers.cli.studied import Studied

SONNET = {"BUDWOOD_USD_PER_MILLION_INPUT_TOKENS": "3", "BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS": "15"}
NOT_TYPED = re.compile(r"<(system-reminder|system_instruction|ide_\w+)>.*?</\1>", re.DOTALL)


def typed(text):
    return " ".join(NOT_TYPED.sub("", text).split())


def turn_hash(text):
    return hashlib.sha256(typed(text)[:80].encode()).hexdigest()


def labelled_sessions(folder, hashes):
    found = {}
    for path in sorted(folder.rglob("*.jsonl")):
        if (file := hashlib.sha256(path.read_bytes()).hexdigest()) in hashes:
            found[file] = list(read_paths([path]))
    return found


def share(part, whole):
    if not whole:
        return "no data"
    low, high = stats.binomtest(part, whole).proportion_ci(method="wilson")
    return f"{part / whole:.2f} ({part} of {whole}; {low:.2f} to {high:.2f})"


def score(title, files, rows, refinement, shows_mistakes):
    """A labelled correction that budwood did not even parse as a turn counts as missed."""
    flagged, texts = Counter(), {}
    for file, sessions in files.items():
        for session in sessions:
            texts |= {(file, turn_hash(turn.text)): typed(turn.text) for turn in session.turns if turn.role == "user"}
            flagged.update((file, turn_hash(each.step.text)) for each in Review(session, refinement).corrections)
    counts = defaultdict(Counter)
    for row in rows:
        key = row["file_sha256"], row["turn_sha256"]
        is_flagged = flagged[key] > 0
        flagged[key] -= is_flagged
        for source in ("all", row["source"]):
            counts[source][row["label"], is_flagged] += 1
        if shows_mistakes and row["label"] == ("other" if is_flagged else "correction"):
            print("False:" if is_flagged else "Missed:", texts.get(key, "(not parsed)")[:200])
    print(f"\n{title}\n\n| Source | Turns | Precision | Recall |\n| --- | ---: | --- | --- |")
    for source, seen in counts.items():
        right, false, missed = seen["correction", True], seen["other", True], seen["correction", False]
        turns = right + false + missed + seen["other", False]
        print(f"| {source} | {turns} | {share(right, right + false)} | {share(right, right + missed)} |")
    unclear = counts["all"]["unclear", True]
    print(f"\nAlso flagged: {unclear} turns labelled unclear, and {flagged.total()} that have no label.")


def read_by_model(sessions, folder):
    """Read them all, however many runs' budgets that takes."""
    usd = tokens = 0
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(SONNET, BUDWOOD_HOME=f"{scratch}/home")
        author = git.Actor("benchmark", "benchmark@example.com")
        git.Repo.init(repo := Path(scratch, "repo")).index.commit("Start", author=author, committer=author)
        studied = Studied(repo, [folder])
        while True:
            read = studied.read(lambda: sessions, (), ())
            print(read.report(quote=True))
            usd, tokens = usd + read.usage.usd, tokens + read.usage.tokens
            if not (read.out_of_budget and read.sessions):
                return read.refinement, usd, tokens


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--model", action="store_true")
    parser.add_argument("--mistakes", action="store_true")
    given = parser.parse_args()
    with given.labels.open(newline="") as file:
        rows = list(csv.DictReader(file))
    hashes = {row["file_sha256"] for row in rows}
    files = labelled_sessions(given.sessions, hashes)
    print(f"Found {len(files)} of the {len(hashes)} labelled files. Intervals are Wilson's, at 95%.")
    rows = [row for row in rows if row["file_sha256"] in files]
    score("With no model", files, rows, UNREFINED, given.mistakes)
    if given.model and files:
        sessions = [session for own in files.values() for session in own]
        refinement, usd, tokens = read_by_model(sessions, given.sessions)
        score("With a model", files, rows, refinement, given.mistakes)
        read = [reading for session in sessions if (reading := refinement.of(session))]
        print(f"The model read {sum(each.length > 0 for each in read)} of {len(sessions)} sessions to their ends.")
        if read:
            print(f"100 such sessions take {100 * tokens / len(read):,.0f} tokens, or ${100 * usd / len(read):.2f}.")


if __name__ == "__main__":
    main()
