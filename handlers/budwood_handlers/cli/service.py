"""The commands that set up, run and examine the GitHub App."""

import itertools
from collections.abc import Iterator
from typing import Annotated

import typer
from rich.console import Console

from budwood.config.operator import Operator, read_environment
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.terminal import Json, notice, show_json
from budwood_handlers.doctor.app import examine_app
from budwood_handlers.doctor.diagnosis import Diagnosis, guarded
from budwood_handlers.doctor.machine import examine_database, examine_models, examine_sandbox
from budwood_handlers.service import supervisor
from budwood_handlers.service.registration import register
from budwood_handlers.service.settings import AppSettings
from budwood_handlers.service.setup import Setup
from budwood_handlers.service.worker import work

_STYLES = {"ok": "green", "warning": "yellow", "failed": "red", "skipped": "dim"}


@command("setup", "Run the GitHub App", place=1)
def setup_command(
    url: Annotated[str, typer.Option(help="The address at which GitHub reaches the service.", prompt="Public address")],
    org: Annotated[str | None, typer.Option(help="The organization that is to own the App; else you do.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port of the setup page.")] = 8080,
) -> None:
    """Register the GitHub App in your browser, and keep its credentials in the data folder."""
    made = register(url, org, port, lambda address: notice(f"Open this in a browser. Keep it to yourself:\n{address}"))
    print(f"Registered {made.slug}. Start the service, then install the App at {made.html_url}/installations/new")


@command("serve", "Run the GitHub App", place=2)
def serve_command(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8080,
    worker: Annotated[bool, typer.Option(help="Also run jobs. Without it, start `budwood worker` too.")] = True,
) -> None:
    """Run the GitHub App: take its webhook deliveries, and do what they ask."""
    supervisor.serve(port, worker)


@command("worker", "Run the GitHub App", place=3)
def worker_command() -> None:
    """Run the App's jobs, apart from its web process. Several workers can share one database."""
    service = Setup.read()
    service.check_worker()
    service.prepare_database()
    work(service)


@command("doctor", "Run the GitHub App", place=4)
def doctor_command(json: Json = False) -> None:
    """Test the App's credentials and permissions, the model, the sandbox and the database, and say what to fix."""
    console, found = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, quiet=json), []
    for diagnosis in guarded("settings", _examine):
        found.append(diagnosis)
        console.print(f"{diagnosis.status:8}", style=_STYLES[diagnosis.status], end="")
        console.print(f"{diagnosis.check:12} {diagnosis.message}")
        if diagnosis.remedy:
            console.print(f"{'':21}{diagnosis.remedy}")
    if json:
        show_json({"checks": [diagnosis.model_dump() for diagnosis in found]})
    if any(diagnosis.status == "failed" for diagnosis in found):
        raise typer.Exit(1)


def _examine() -> Iterator[Diagnosis]:
    operator = read_environment(Operator)
    settings = AppSettings.read(operator.home)
    return itertools.chain(
        guarded("credentials", lambda: examine_app(settings)),
        guarded("model", lambda: examine_models(operator)),
        guarded("sandbox", lambda: examine_sandbox(operator, settings.has_app)),
        guarded("database", lambda: examine_database(operator, settings)),
    )
