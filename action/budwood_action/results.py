"""The job summary and the step's outputs."""

import json

from budwood.base.markdown import listed, paragraphs
from budwood.ledger.record import Run, worst_of
from budwood.reports.history import full_report
from budwood.reports.run import report
from budwood.reports.summary import summary
from budwood_action.runner import Runner
from budwood_handlers.github.client import capped

READ_ONLY = paragraphs(
    "**Not measured: this workflow run has no secrets**, as for any pull request from a fork or from Dependabot.",
    "The `budwood` check comes from the run that follows the workflow `budwood forks`, or else from the daily run.",
    "**Next:** if it changes a skill, a maintainer can read the change, then comment `/evolve measure`.",
)
_MAX_SUMMARY_BYTES = 1_000_000


def summary_of(runs: list[Run], endings: list[tuple[str, str]]) -> str:
    """`endings` gives each job's kind and how it ended."""
    faults = [
        f"**{ending.capitalize()}:** {listed(kinds)}. Its comment, or else the log, says why."
        for ending in ("failed", "refused", "cancelled")
        if (kinds := [kind for kind, state in endings if state == ending])
    ]
    reports = "\n\n---\n\n".join(report(run, True) if run.action == "evolve" else full_report(run) for run in runs)
    return paragraphs(*faults, reports) or "**Done.** This event called for no measurement."


def write(runner: Runner, text: str, runs: list[Run], pull: int | None) -> None:
    outputs = {
        "verdict": worst_of(run.verdict for run in runs) if runs else "",
        "pull-request": pull or "",
        "runs": json.dumps([summary(run) for run in runs]),  # One line, so that no text in it can set another output.
    }
    with runner.github_output.open("a", encoding="utf-8") as file:
        file.writelines(f"{name}={value}\n" for name, value in outputs.items())
    with runner.github_step_summary.open("a", encoding="utf-8") as file:
        print(capped(text, _MAX_SUMMARY_BYTES), file=file)
