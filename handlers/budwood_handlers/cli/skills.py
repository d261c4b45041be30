"""`budwood skills ...` and `budwood measure`: reviewing proposals with no GitHub."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from budwood.base.markdown import cell, fenced
from budwood.features.writes.review import choose_waiting, trials, write_diff, write_place, write_row
from budwood.features.writes.run import Trial, land, require_current, settle, without_file
from budwood.features.writes.waiting import waiting_writes
from budwood.ledger.record import Event, Run
from budwood.ledger.store import Ledger
from budwood.pipeline import proposals
from budwood.pipeline.compare import compare
from budwood.pipeline.kept import unmeasured_runs
from budwood.pipeline.proposals import Standing, adopt, names_of, other_base, pending, require_trial
from budwood.pipeline.request import EvolveRequest
from budwood.reports.comparison import comparison_report
from budwood.reports.history import pending_row, pending_table
from budwood.reports.summary import summary
from budwood.repository.git import Repository
from budwood_handlers.cli import curation
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.runs import run_evolve, show_comparison
from budwood_handlers.cli.terminal import (
    Json,
    Repo,
    brief,
    exit_with,
    notice,
    open_environment,
    open_ledger,
    show,
    show_json,
)

group = typer.Typer()
Which = Annotated[str, typer.Argument(metavar="[RUN|NAME]", help="Not needed when one proposal is open.")]


@command("skills", "Review and revert", place=1, group=group)
def skills_command() -> None:
    """Review proposals and staged writes, and curate the skills."""


@group.command("pending")
def list_pending(repo: Repo = Path(), json: Json = False) -> None:
    """List the open proposals and the staged writes."""
    with open_ledger(repo) as (repository, ledger):
        rows = [
            pending_row(proposals.local_standing(repository, ledger, run))
            for run in proposals.pending(repository, ledger)
        ]
        writes = _writes(repository, ledger)
    places = [*(cell(row["branch"]) for row in rows), *map(write_place, writes)]
    rows += map(write_row, writes)
    show_json({"proposals": rows}) if json else show(pending_table(rows, places))


@group.command()
def diff(which: Which = "", repo: Repo = Path()) -> None:
    """Print all that a proposal changes."""
    with open_ledger(repo) as (repository, ledger):
        now = _chosen(repository, ledger, which)
        if isinstance(now, Trial):
            text = write_diff(repository, now)
        else:
            text = repository.diff(other_base(repository, now.proposal) or "HEAD", now.head)
    show(fenced(text, "diff", limit=1_000_000))
    if isinstance(now, Trial) and now.obstacle:
        notice(f"It is out of date. {now.obstacle}")


@group.command()
def approve(which: Which = "", repo: Repo = Path(), json: Json = False) -> None:
    """Commit a proposal to the current branch, if its numbers still apply."""
    with open_ledger(repo) as (repository, ledger), repository.lock():
        now = _chosen(repository, ledger, which)
        if isinstance(now, Trial):
            run, commit = now.run, land(repository, ledger, now)
        else:
            run, commit = now.proposal, adopt(repository, ledger, now)
    if json:
        show_json({"run": run.id, "state": "merged", "commit": commit})
    else:
        show(f"**Merged as `{commit[:7]}`.** To revert it, run `budwood revert {run.id}`.")


@group.command()
def reject(which: Which = "", repo: Repo = Path(), json: Json = False) -> None:
    """Decline a proposal. The same edit is not proposed again."""
    with open_ledger(repo) as (repository, ledger), repository.lock():
        now = _chosen(repository, ledger, which)
        run = now.run if isinstance(now, Trial) else now.proposal
        declined = Event(run=run.id, kind="declined", time=datetime.now(UTC))
        if isinstance(now, Trial):
            if removal := without_file(repository, now.write, repository.resolve("HEAD")):
                repository.fast_forward(removal)
            settle(repository, ledger, now, declined)
        else:
            ledger.add(declined)
            repository.delete_branch(run.branch or "", run.head or "")
        if repository.find(f"refs/remotes/origin/{run.branch}"):
            notice("This is recorded only in this clone. If the proposal has a pull request, close that too.")
    if json:
        show_json({"run": run.id, "state": "declined"})
    else:
        show(f"**Declined `{run.id}`.** That edit will not be proposed again.")


@command("measure", "Improve and measure", place=3)
def measure_command(which: Which = "", repo: Repo = Path(), json: Json = False) -> None:
    """Measure an open proposal again, as it would merge, or an edit that a run found and could not measure."""
    with open_ledger(repo) as (repository, ledger):
        unmeasured = _unmeasured(repository, ledger, which)
    if unmeasured:
        run_evolve(repo, EvolveRequest.resuming(unmeasured), {}, pr=False, json=json)
        return
    with open_ledger(repo) as (repository, ledger), open_environment(repo) as opened:
        now = _chosen(repository, ledger, which)
        environment = replace(opened, rescue=partial(show_comparison, json=json))
        if isinstance(now, Trial):
            run = compare(environment, "HEAD", require_current(now))
        else:
            run = compare(environment, "HEAD", require_trial(now), now.proposal)
        try:
            ledger.add(run)
        except Exception:
            show_comparison(run, json)
            raise
    show_json(summary(run)) if json else show(brief(comparison_report(run), run.id))
    exit_with(run)


group.command()(curation.archive)
group.command()(curation.restore)
group.command()(curation.pin)
group.command("curate")(curation.curate_skills)


def _writes(repository: Repository, ledger: Ledger) -> list[Trial]:
    tip = repository.resolve("HEAD")
    return trials(repository, waiting_writes(repository, ledger, tip), tip)


def _unmeasured(repository: Repository, ledger: Ledger, which: str) -> Run | None:
    """Give the latest run that is meant, if it is one whose edit waits to be measured."""
    runs = [*pending(repository, ledger), *unmeasured_runs(repository, ledger)]
    meant = [run for run in runs if not which or which.casefold() in names_of(run)]
    if not which and (_writes(repository, ledger) or len({run.results[0].artifact for run in meant}) > 1):
        return None
    latest = max(meant, key=lambda run: run.time, default=None)
    return latest if latest and latest.unmeasured else None


def _chosen(repository: Repository, ledger: Ledger, which: str) -> Standing | Trial:
    found = choose_waiting(proposals.pending(repository, ledger), _writes(repository, ledger), which)
    return found if isinstance(found, Trial) else proposals.local_standing(repository, ledger, found)
