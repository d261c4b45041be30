"""Held-out score against dollars, for budwood and its peers, with one model as the agent and another to reflect.

Every reply is kept, so the same command goes on from where an interrupted one stopped, and pays for nothing twice.
The report has every run of these tasks that is in the `--out` folder, whichever command made it.
"""

import argparse
import signal
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import judge
import report
import skillopt_trainer
from arms import ARMS
from models import Models, keep, lane_of
from progress import say
from task import read_task
from trial import Bench

from budwood.base.errors import BudwoodError, InputError
from budwood.config.operator import Operator
from budwood.harnesses.rollouts import Harness
from budwood.models.calls import Halt
from budwood.startup import load_kinds


def _options() -> argparse.Namespace:
    operator = Operator()
    parser = argparse.ArgumentParser(prog="python benchmarks/gain", description=__doc__)
    add = parser.add_argument
    add("folders", nargs="+", type=Path, help="repositories, each with one skill or one list of tools")
    add("--agent", default=operator.model, required=not operator.model, help="the model that runs the cases")
    add("--agent-url", help="its Chat Completions server, if it is not found as budwood finds a model")
    add("--agent-reply-tokens", type=int, default=64, help="a longer reply fails its case")
    add("--calling", choices=("menu", "auto"), default="menu", help="`auto` offers tools by native tool calling")
    add("--reflector", default=operator.reflection_model, help="{lane} in its name stands for the arm and the seed")
    add("--reflector-url", help="its Chat Completions server, and the judge's")
    add("--judge", metavar="MODEL", help="ask it, blind, whether it would merge each edit at the largest budget")
    add("--skillopt", type=Path, metavar="PATH", help="a clone of SkillOpt's repository")
    add("--arms", nargs="+", choices=ARMS, help="by default all but `control`, and `skillopt` only with its clone")
    add("--seeds", nargs="+", type=int, default=[1, 2])
    add("--budgets", nargs="+", type=float, default=[0.15, 0.45], help="dollars for one search")
    add("--tune", action="store_true", help="score on validation cases, and read no held-out one")
    add("--jobs", type=int, default=1, help="searches at once; they take turns at the agent")
    add("--concurrency", type=int, default=4, help="calls to the agent at once")
    add("--out", type=Path, default=Path(".cache/gain"), help="for replies, texts, diffs and the report")
    options = parser.parse_args()
    if min(options.agent_reply_tokens, options.jobs, options.concurrency, *options.budgets) <= 0:
        parser.error("budgets, tokens, jobs and concurrency must be above zero")
    options.reflector = options.reflector or options.agent
    options.arms = options.arms or [a for a in ARMS if a != "control" and (a != "skillopt" or options.skillopt)]
    return options


def _run(benches: Sequence[Bench], models: Models, options: argparse.Namespace) -> None:
    """A search's budgets run one after another, so that each replays the calls of the one before."""

    def search(bench: Bench, arm: str, seed: int, budgets: Sequence[float]) -> None:
        for budget in budgets:
            bench.try_arm(arm, seed, budget)

    runs = [(arm, seed) for seed in options.seeds for arm in dict.fromkeys(options.arms) if arm != "unchanged"]
    for arm, seed in runs:
        say(f"Lane {lane_of(arm, seed)} is {arm}, seed {seed}.")
    if options.judge:
        say(f"Lane {judge.LANE} is the judge.")
    searches = [(bench, arm, seed, sorted(set(options.budgets))) for arm, seed in runs for bench in benches]
    searches += [(bench, "unchanged", 0, [0]) for bench in benches]
    with ThreadPoolExecutor(options.jobs) as pool:
        for done in as_completed([pool.submit(search, *each) for each in searches]):
            if error := done.exception():
                say(f"Stopping once the calls under way are answered: {error!r}")
                models.stop.set()
                raise error


def main(options: argparse.Namespace) -> None:
    if "skillopt" in options.arms:
        skillopt_trainer.load(options.skillopt)
    harness = Harness(concurrency=options.concurrency, calling=options.calling)
    tasks = [read_task(folder, harness, options.tune) for folder in options.folders]
    by_name = {task.name: task for task, _ in tasks}
    if len(by_name) < len(tasks):
        raise InputError("Two of the folders have the same name.", "Rename one.")
    name, split = ("tuning", "Validation") if options.tune else ("held-out", "Held-out")
    models = Models(options.out, options.agent, options.agent_url, options.agent_reply_tokens, options.reflector_url)
    benches = [Bench(task, scored, models, options.reflector, options.out / name) for task, scored in tasks]
    _run(benches, models, options)

    rows = [row for bench in benches for row in bench.rows()]
    keep(options.out / f"{name}.csv", report.rows_as_csv(rows))
    title = f"{split} scores, with `{options.agent}` as the agent and `{options.reflector}` to reflect."
    parts = [title, report.scores(rows), report.leads(rows), report.for_a_third(rows)]
    print(text := "\n\n".join(filter(None, parts)), flush=True)
    keep(options.out / f"{name}.md", f"{text}\n")
    if options.judge:
        most = max(row.budget for row in rows)
        final = [row for row in rows if row.budget == most and row.arm != "unchanged"]
        verdicts = judge.judge(final, by_name, models, options.judge, options.jobs)
        keep(options.out / f"{name}-judged.csv", report.verdicts_as_csv(final, verdicts))
        print(merges := f"\n{report.merges(final, verdicts)}")
        keep(options.out / f"{name}.md", f"{text}\n{merges}\n")


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Files are written whole, and a reflector may take long to answer.
    load_kinds()
    try:
        main(_options())
    except BudwoodError as error:
        sys.exit(str(error))
    except Halt as error:
        sys.exit(f"{str(error) or repr(error.__cause__)}\nRun the same command to go on from where it stopped.")
