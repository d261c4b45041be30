"""`budwood evolve`, `compare` and `cases`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from budwood.base.errors import InputError
from budwood.config.settings import read_settings
from budwood.features.shrink import run as shrinking
from budwood.features.shrink.forecast import ShrinkForecast, forecast_report
from budwood.ledger.record import Run
from budwood.ledger.store import Ledger
from budwood.pipeline import compare as comparing
from budwood.pipeline import proposals
from budwood.pipeline.evolve import dry_run, evolve
from budwood.pipeline.new_cases import write_cases
from budwood.pipeline.request import EvolveRequest
from budwood.reports import run as reports
from budwood.reports.comparison import comparison_report
from budwood.reports.new_cases import cases_report, cases_summary
from budwood.reports.plan import comparison_plan_report, plan_report
from budwood.reports.summary import summary
from budwood.repository.git import Repository
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.terminal import Json, Repo, brief, exit_with, notice, open_environment, show, show_json

if TYPE_CHECKING:
    from budwood_handlers.cli.origin import Origin

DryRun = Annotated[bool, typer.Option("--dry-run", help="Give the plan and its cost, and spend nothing.")]


@command("evolve", "Improve and measure", place=1)
def evolve_command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name, `kind:name`, or a path.")],
    guidance: Annotated[list[str] | None, typer.Argument(help="What should change, in your words.")] = None,
    repo: Repo = Path(),
    report: Annotated[
        str, typer.Option(help="What went wrong, as an issue would say it. The fix is tested on it.")
    ] = "",
    max_rollouts: Annotated[int | None, typer.Option(min=1, help="The most cases that the search may run.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="The most tokens that the search may use.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the search. It does not move the splits.")] = 0,
    dry_run: DryRun = False,
    pr: Annotated[bool, typer.Option("--pr", help="Open the pull request, with `GITHUB_TOKEN` or `GH_TOKEN`.")] = False,
    control: Annotated[bool, typer.Option("--control", help="Make random edits instead, and propose none.")] = False,
    shrink: Annotated[bool, typer.Option("--shrink", help="Look for a shorter skill that does as well.")] = False,
    json: Json = False,
) -> None:
    """Search for a better text, measure it on held-out cases, and leave it on a branch."""
    limits = {key: value for key, value in (("max_rollouts", max_rollouts), ("max_tokens", max_tokens)) if value}
    if control and pr:
        raise InputError("The control proposes nothing, so there would be no pull request.", "Leave out `--pr`.")
    if shrink and (control or report):
        flag, aim = ("--control", "makes random edits") if control else ("--report", "asks for a fix")
        raise InputError(f"`--shrink` keeps what a skill does, and `{flag}` {aim}.", "Leave out one of them.")
    words = " ".join(guidance or [])
    request = EvolveRequest(name, guidance=words, report=report, seed=seed, control=control, shrink=shrink)
    if dry_run:
        _show_plan(repo, request, limits, pr, json)
    else:
        run_evolve(repo, request, limits, pr, json)


def run_evolve(repo: Path, request: EvolveRequest, limits: dict[str, int], pr: bool, json: bool) -> None:
    def rescue(run: Run) -> None:
        """The ledger may never get this run, so none of its report is left to `budwood show`."""
        if json:
            show_json(summary(run) | {"merged": False, "pull_request": None})
        else:
            show(reports.report(run) if run.unmeasured else reports.account(run))

    with open_environment(repo) as environment:
        origin = None
        if pr:
            origin = _origin(environment.repository)
        operator = environment.operator.model_copy(update=limits)
        search = shrinking.shrink if request.shrink else evolve
        run = search(replace(environment, operator=operator, rescue=rescue), request)
        merge = None if origin else merge_if_allowed(environment.repository, run)
        pull = origin.publish(run) if origin else None
    if json:
        show_json(summary(run) | {"merged": bool(merge), "pull_request": pull})
    elif pull:
        ending = f"**Next:** review the pull request, {pull}"
        show(brief(f"{reports.account(run, beside=ending)}\n\n{ending}", run.id))
    else:
        show(brief(reports.report(run, merged_as=merge), run.id))
    exit_with(run)


def _show_plan(repo: Path, request: EvolveRequest, limits: dict[str, int], pr: bool, json: bool) -> None:
    with open_environment(repo) as environment:
        if pr:
            _origin(environment.repository)  # It refuses a token or a branch that could give no pull request.
        forecast = shrinking.dry_run if request.shrink else dry_run
        plan = forecast(replace(environment, operator=environment.operator.model_copy(update=limits)), request)
    if json:
        show_json(plan.model_dump(mode="json"))
    else:
        show(forecast_report(plan) if isinstance(plan, ShrinkForecast) else plan_report(plan, request.control))


def merge_if_allowed(repository: Repository, run: Run) -> str | None:
    settings = read_settings(repository.tree(run.base))
    if not run.branch or settings.skills.write_approval:
        return None
    ledger = Ledger(repository)
    now = proposals.local_standing(repository, ledger, run)
    try:
        if reason := proposals.why_it_waits(now, settings):
            raise InputError(f"{reason[0].upper()}{reason[1:]}.")
        return proposals.adopt(repository, ledger, now)
    except InputError as error:
        notice(f"The proposal waits for you. {error}")
        return None


@command("compare", "Improve and measure", place=2)
def compare_command(
    base: Annotated[str, typer.Argument(metavar="BASE", help="The commit whose cases and settings are used.")],
    head: Annotated[str, typer.Argument(metavar="HEAD", help="The commit with the change.")],
    repo: Repo = Path(),
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Measure every skill that differs between two commits, and its related skills."""
    with open_environment(repo) as environment:
        repository = environment.repository
        if not repository.is_ancestor(repository.resolve(base), repository.resolve(head)):
            notice("BASE has commits that HEAD lacks, so their edits count as undone. To leave them out, rebase HEAD.")
        if dry_run:
            plan = comparing.dry_run(environment, base, head)
            show_json(plan.model_dump(mode="json")) if json else show(comparison_plan_report(plan))
            return
        run = comparing.compare(replace(environment, rescue=partial(show_comparison, json=json)), base, head)
    show_comparison(run, json)
    exit_with(run)


def show_comparison(run: Run, json: bool) -> None:
    show_json(summary(run)) if json else show(comparison_report(run))


@command("cases", "Improve and measure", place=4)
def cases_command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name, `kind:name`, or a path.")],
    repo: Repo = Path(),
    count: Annotated[
        int | None, typer.Option(min=1, max=500, help="How many to add. By default, enough to reach `min_cases`.")
    ] = None,
    json: Json = False,
) -> None:
    """Have a model write cases for a skill, and leave them on a branch."""
    with open_environment(repo) as environment:
        new = write_cases(environment, name, count)
    show_json(cases_summary(new)) if json else show(cases_report(new))
    raise typer.Exit(2 if new.growth.notes and not new.branch else 0)


def _origin(repository: Repository) -> "Origin":
    from budwood_handlers.cli.origin import Origin  # GitHub's client takes half a second to load.

    return Origin(repository)
