"""`budwood cases`."""

from pathlib import Path
from typing import Annotated

import typer

from budwood_handlers.cli.terminal import Json, Repo, open_environment, show, show_json


def cases(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name, `kind:name`, or a path.")],
    repo: Repo = Path(),
    count: Annotated[
        int | None, typer.Option(min=1, max=500, help="How many to add. By default, enough to reach `min_cases`.")
    ] = None,
    json: Json = False,
) -> None:
    """Have a model write cases for a skill, and leave them on a branch."""
    from budwood.pipeline.new_cases import write_cases
    from budwood.reports.new_cases import cases_report, cases_summary

    with open_environment(repo) as environment:
        new = write_cases(environment, name, count)
    show_json(cases_summary(new)) if json else show(cases_report(new))
    raise typer.Exit(2 if new.growth.notes and not new.branch else 0)
