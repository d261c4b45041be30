"""Speed and memory of analysing traces, beside a bare read of them with json.loads.

Usage: python benchmarks/analyze_speed.py [MESSAGES or FOLDER ...]

A number constructs a Hermes database of that many messages. A folder should contain traces as JSON lines.
"""

import json
import random
import resource
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

REPEATS = 3
JOBS = ("floor", "analyze")
RESULT_CHARACTERS = 200
TOOLS = ["terminal", "read_file", "search_files", "patch", "web_extract"]
ERRORS = ["cat: /srv/{}.txt: No such file or directory", "HTTP 401: key {} has expired", "build step {} went badly"]
CORRECTIONS = ["No, use the staging URL instead.", "That's not what I asked for.", "You forgot the changelog."]


def messages_of(chance, words):
    """One session of 50 messages: 5 requests, each with 4 calls. A tenth of calls fail; a tenth of turns correct."""
    for turn in range(5):
        request = f"Can you look at the {' '.join(chance.sample(words, 5))} for me, and tell me what you find?"
        yield "user", chance.choice(CORRECTIONS) if turn and chance.random() < 0.1 else request, None, None, None
        for step in range(4):
            call_id, tool = f"call_{chance.getrandbits(64):x}", chance.choice(TOOLS)
            arguments = {"command": " ".join(chance.sample(words, 4))}
            if turn == step == 0:
                tool, arguments = "skill_view", {"name": f"skill-{chance.randrange(20)}"}
            call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
            yield "assistant", "", json.dumps([call]), None, None
            failed = chance.random() < 0.1
            output = chance.choice(ERRORS).format(chance.randrange(10**6)) + "\n" if failed else ""
            output = (output + " ".join(chance.choices(words, k=40)))[:RESULT_CHARACTERS]
            yield "tool", json.dumps({"output": output, "exit_code": int(failed), "error": None}), None, call_id, tool
        yield "assistant", " ".join(chance.choices(words, k=25)) + ".", None, None, None


def construct(path, messages):
    """Write the database with no index, so that the reader has to sort it."""
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(4, 9))) for _ in range(2000)]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE sessions (id TEXT PRIMARY KEY, model TEXT, started_at REAL)")
        database.execute(
            "CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id TEXT, timestamp REAL, role TEXT, content TEXT,"
            " tool_calls TEXT, tool_call_id TEXT, tool_name TEXT, active INTEGER DEFAULT 1)"
        )
        for number in range(messages // 50):
            name, start = f"20260101_000000_{number:06x}", 1.78e9 + 100 * number
            database.execute("INSERT INTO sessions VALUES (?, 'model', ?)", (name, start))
            rows = [(name, start + place, *row) for place, row in enumerate(messages_of(chance, words))]
            database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 1)", rows)


def floor_of_folder(folder):
    lines = 0
    for path in folder.rglob("*.jsonl"):
        with path.open("rb") as file:
            for line in file:
                lines += 1
                with suppress(ValueError):
                    json.loads(line)
    return lines


def floor(path):
    calls = 0
    with closing(sqlite3.connect(path)) as database:
        for _, role, content, tool_calls, *_ in database.execute(
            "SELECT session_id, role, content, tool_calls, tool_call_id, tool_name, timestamp FROM messages"
        ):
            if tool_calls:
                calls += len(json.loads(tool_calls))
            elif role == "tool":
                json.loads(content)
    return calls


def measure(what, path):
    """Run in a process of its own, so that peak memory is this job's. Imports are outside the timing."""
    work = floor_of_folder if path.is_dir() else floor
    if what == "analyze":
        from budwood.analysis.analyze import analyze
        from budwood.analysis.findings import KnownSkill
        from budwood.base.secrets.scan import mask_secrets
        from budwood.traces.reading import read_paths

        mask_secrets("")  # Its rules are imported on first use.

        def work(path):
            return analyze(read_paths([path]), [KnownSkill(name=f"skill-{n}") for n in range(25)]).tool_calls

    start = time.process_time()
    calls = work(path)
    seconds = time.process_time() - start
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"seconds": seconds, "megabytes": peak_bytes / 1e6, "calls": calls}))


def measure_apart(what, path):
    return json.loads(subprocess.check_output([sys.executable, __file__, "--measure", what, str(path)]))


def compare(path, size=None):
    # The jobs take turns, so that a change in the machine's load falls on both.
    rounds = [[measure_apart(what, path) for what in JOBS] for _ in range(REPEATS)]
    if size:
        assert all(run["calls"] == size // 50 * 20 for runs in rounds for run in runs), "a job missed some calls"
    # For a folder, the floor counts its lines.
    size = size or rounds[0][0]["calls"]
    for what, runs in zip(JOBS, zip(*rounds, strict=True), strict=True):
        times = [run["seconds"] for run in runs]
        median, peak = statistics.median(times), max(run["megabytes"] for run in runs)
        spread = f"{median:.2f} ({min(times):.2f} to {max(times):.2f})"
        print(f"| {size:,} | {what} | {spread} | {size / median:,.0f} | {peak:.0f} |", flush=True)


def main(inputs):
    print("| Messages | Job | CPU seconds: median (range) | Messages a CPU-second | Peak MB |")
    print("| ---: | --- | ---: | ---: | ---: |")
    for given in inputs:
        if given.isdigit():
            with TemporaryDirectory() as folder:
                construct(Path(folder, "state.db"), int(given))
                compare(Path(folder, "state.db"), int(given))
        else:
            compare(Path(given))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(sys.argv[2], Path(sys.argv[3]))
    else:
        main(sys.argv[1:] or ["100000", "1000000"])
