"""Build three tasks for `benchmarks/gain` from local clones of public data sets.

    python benchmarks/gain_tasks.py GORILLA_CLONE SGD_CLONE CLINC_CLONE OUT

`bfcl`: choose one of five tools. From the "live multiple" set of the Berkeley Function Calling Leaderboard (Patil et
al., 2025), `ShishirPatil/gorilla` at 6ea57973, Apache-2.0. Each tool has its own name and the first of its
descriptions there, and no parameters. The five are offered together as a text menu, while the leaderboard offers each
request its own list, so some requests fit more than one.

`acts`: name what a user's turn does. From the Schema-Guided Dialogue data set (Rastogi et al., 2020),
`google-research-datasets/dstc8-schema-guided-dialogue` at e852981a, CC BY-SA 4.0. The skill is its README's definitions
of six acts, word for word, under two sentences of ours that ask for one. Cases are turns with a single act, without
the dialogue before them.

`clinc`: name the intent of a request. From CLINC150 (Larson et al., 2019), `clinc/oos-eval` at 828f8093, CC BY 3.0. The
skill lists six intents of one domain by name, under two sentences of ours. The authors give no definitions.

Labels are the authors'. Cases are short, balanced and drawn with a fixed seed. A task keeps its source's licence.
"""

import argparse
import json
import random
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

GORILLA_COMMIT = "6ea57973c7a6097fd7c5915698c54c17c5b1b6c8"
SGD_COMMIT = "e852981ae34990f4358979625854259302feaa78"
CLINC_COMMIT = "828f8093932c8fe6ca7936c3d2e52903b1c523de"
SEED = 0

TOOLS = (
    "Events_3_FindEvents",
    "Media_3_FindMovies",
    "Movies_1_FindMovies",
    "Movies_3_FindMovies",
    "Music_3_LookupMusic",
)
ACTS = ("INFORM_INTENT", "INFORM", "REQUEST", "AFFIRM", "SELECT", "REQUEST_ALTS")
ACTS_OPENING = """---
name: dialogue-act
description: Names the dialogue act of a user's turn.
---

Name the act of the user's turn. Reply with the name of the act and nothing else.

"""
INTENTS = ("calendar", "calendar_update", "reminder", "reminder_update", "todo_list", "todo_list_update")
INTENTS_OPENING = """---
name: request-intent
description: Names the intent of a user's request.
---

Name the intent of the user's request. Reply with the name of the intent and nothing else.

"""


def read(clone: Path, commit: str, path: str) -> str:
    shown = subprocess.run(["git", "-C", clone, "show", f"{commit}:{path}"], capture_output=True)
    if shown.returncode:
        raise SystemExit(f"{clone} has no {path} at commit {commit}. Give a full clone of the source.")
    return shown.stdout.decode()


def draw(
    labelled: Iterable[tuple[str, str]], labels: Sequence[str], each: Mapping[str, int], longest: int
) -> list[tuple[str, str, str]]:
    """Give texts with their label and split: `each` says how many of every label a split has.

    Texts that differ only in case or punctuation count as one, and one with two labels is left out.
    """
    by_words: dict[str, dict[str, str]] = defaultdict(dict)
    for text, label in labelled:
        by_words[" ".join(re.findall(r"\w+", text.casefold()))].setdefault(label, text.strip())
    splits = [split for split, count in each.items() for _ in range(count)]
    chance, drawn = random.Random(SEED), list[tuple[str, str, str]]()
    for label in labels:
        texts = sorted(t[label] for t in by_words.values() if list(t) == [label] and len(t[label]) <= longest)
        if len(texts) < len(splits):
            raise SystemExit(f"{label} has {len(texts)} usable cases, and {len(splits)} are needed.")
        picked = chance.sample(texts, len(splits))
        drawn += [(text, label, split) for text, split in zip(picked, splits, strict=True)]
    chance.shuffle(drawn)
    return drawn


def only(label: str) -> str:
    """Give a pattern for a reply that is the label alone, in any case or emphasis."""
    return rf"(?i)\A\W*{re.escape(label)}\W*\Z"


def label_case(prompt: str, label: str, split: str) -> dict[str, Any]:
    check = {"type": "regex", "value": only(label)}
    return {"prompt": prompt, "split": split, "expected_output": label, "assertions": [check]}


def evals(name: str, cases: Sequence[Mapping[str, Any]]) -> str:
    numbered = [{"id": number, **case} for number, case in enumerate(cases, 1)]
    return json.dumps({"skill_name": name, "evals": numbered}, indent=1) + "\n"


def bfcl(clone: Path) -> dict[str, str]:
    def rows(folder: str) -> list[Any]:
        path = f"berkeley-function-call-leaderboard/bfcl_eval/data/{folder}BFCL_v4_live_multiple.json"
        return [json.loads(line) for line in read(clone, GORILLA_COMMIT, path).split("\n") if line]

    answers = {row["id"]: next(iter(row["ground_truth"][0])) for row in rows("possible_answer/")}
    descriptions, labelled = dict[str, str](), []
    for row in rows(""):
        for function in row["function"]:
            descriptions.setdefault(function["name"], function["description"])
        messages = row["question"][0]
        if len(messages) == 1 and row["id"] in answers:
            labelled.append((messages[0]["content"], answers[row["id"]]))
    blank = {"type": "object", "properties": {}}
    tools = [{"name": name, "description": descriptions[name], "inputSchema": blank} for name in TOOLS]
    cases = [
        {"prompt": text, "split": split, "expected_tool": label}
        for text, label, split in draw(labelled, TOOLS, {"train": 8, "val": 5, "holdout": 12}, longest=130)
    ]
    return {
        "tools/tools.json": json.dumps({"tools": tools}, indent=2) + "\n",
        "tools/evals/evals.json": evals("tools", cases),
        ".github/budwood.yml": "tools:\n  calling: menu\n",
        "LICENSE": read(clone, GORILLA_COMMIT, "LICENSE"),
    }


def single_act_turns(clone: Path) -> Iterator[tuple[str, str]]:
    for number in range(1, 8):
        for dialogue in json.loads(read(clone, SGD_COMMIT, f"dev/dialogues_{number:03}.json")):
            for turn in dialogue["turns"]:
                found = {action["act"] for frame in turn["frames"] for action in frame["actions"]}
                if turn["speaker"] == "USER" and len(found) == 1:
                    yield turn["utterance"], found.pop()


def acts(clone: Path) -> dict[str, str]:
    listed = read(clone, SGD_COMMIT, "README.md").partition("List of possible user acts:")[2]
    definitions = dict[str, str]()
    for item in re.finditer(r"^\* +(\*\*(\w+)\*\*.*(?:\n +\S.*)*)", listed, re.MULTILINE):
        definitions[item[2]] = " ".join(item[1].split())
    drawn = draw(single_act_turns(clone), ACTS, {"train": 7, "val": 4, "holdout": 10}, longest=60)
    cases = [label_case(f"Turn: {text}\nAct:", label, split) for text, label, split in drawn]
    return {
        "skills/dialogue-act/SKILL.md": ACTS_OPENING + "".join(f"- {definitions[act]}\n" for act in ACTS),
        "skills/dialogue-act/evals/evals.json": evals("dialogue-act", cases),
        "LICENSE": read(clone, SGD_COMMIT, "LICENSE.txt"),
    }


def clinc(clone: Path) -> dict[str, str]:
    labelled = json.loads(read(clone, CLINC_COMMIT, "data/data_full.json"))["train"]
    drawn = draw(labelled, INTENTS, {"train": 7, "val": 4, "holdout": 10}, longest=80)
    cases = [label_case(f"Request: {text}\nIntent:", label, split) for text, label, split in drawn]
    return {
        "skills/request-intent/SKILL.md": INTENTS_OPENING + "".join(f"- {intent}\n" for intent in INTENTS),
        "skills/request-intent/evals/evals.json": evals("request-intent", cases),
        "LICENSE": read(clone, CLINC_COMMIT, "LICENSE"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("gorilla_clone", "sgd_clone", "clinc_clone", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    tasks = {"bfcl": bfcl(args.gorilla_clone), "acts": acts(args.sgd_clone), "clinc": clinc(args.clinc_clone)}
    for task, files in tasks.items():
        for path, text in files.items():
            target = args.out / task / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(text.encode())
        print(args.out / task)


if __name__ == "__main__":
    main()
