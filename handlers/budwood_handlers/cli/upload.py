"""`budwood upload` and `traces`: sending an agent's traces to the App, and listing or deleting them there."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from budwood.base.errors import InputError
from budwood.base.markdown import code, count, listed, paragraphs
from budwood.config.operator import Operator, read_environment
from budwood.traces.limits import NEW_BYTES
from budwood.traces.reading import read_paths, usual_paths
from budwood.traces.session import Session
from budwood_handlers.cli.analyze import Paths, tell_what_was_left_out
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.terminal import Json, notice, show, show_json
from budwood_handlers.sending.client import Client, Sender
from budwood_handlers.sending.outbox import Outbox, SentLog

group = typer.Typer()
Url = Annotated[str, typer.Option("--url", metavar="URL", envvar="BUDWOOD_URL", help="The App's address.")]
Project = Annotated[
    Path | None,
    typer.Option(metavar="DIR", exists=True, file_okay=False, help="Only the sessions that ran in or under DIR."),
]
AllProjects = Annotated[
    bool, typer.Option("--all-projects", help="With no PATH, send every project's sessions, not only this folder's.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Count what would be sent, by folder, and send nothing.")]
Again = Annotated[bool, typer.Option("--again", help="Also send what this machine has sent before.")]


@command("upload", "Learn from traces", place=3)
def upload_command(
    paths: Paths = None,
    url: Url = "",
    project: Project = None,
    all_projects: AllProjects = False,
    dry_run: DryRun = False,
    again: Again = False,
    as_json: Json = False,
) -> None:
    """Redact the sessions that are new and send them to the App, with BUDWOOD_TOKEN or as a GitHub workflow."""
    client = Client(url, read_environment(Sender)) if url or not dry_run else None
    sent = SentLog(read_environment(Operator).home, client.url, client.repository) if client else None
    outbox = Outbox(sent.lengths() if sent and not again else {}, project)
    if not paths:
        paths = usual_paths()
        notice(f"Reading {listed(paths)}.")
        if not project and not all_projects:
            outbox.project, outbox.takes_unplaced = Path.cwd(), True
            notice("Sessions that ran outside this folder are left out; `--all-projects` sends those of every project.")
    reading = read_paths(paths)
    totals = Counter(sessions=0, new=0, grown=0, known=0)
    if client and sent and not dry_run:
        for batch in outbox.batches(reading):
            totals.update(client.upload(bytes(batch.lines)).model_dump(), sessions=len(batch.lengths))
            sent.add(batch.lengths)
            notice(f"{count(totals['sessions'], 'session')} sent.")
        result: dict[str, object] = dict(totals)
        report = f"**Sent {count(totals['sessions'], 'session')}:** "
        report += "{new:,} new, {grown:,} grown, {known:,} known to the App.".format_map(totals)
    else:
        result, report = _preview(outbox.choose(reading))
    tell_what_was_left_out(reading)
    _tell_what_was_kept_back(outbox)
    left = {"unchanged": outbox.unchanged, "outside_project": outbox.elsewhere, "too_large": len(outbox.too_large)}
    show_json(result | left | {"skipped_records": reading.skipped_records}) if as_json else show(report)


def _preview(sessions: Iterable[Session]) -> tuple[dict[str, object], str]:
    folders = Counter(session.directory for session in sessions)
    rows = [f"- {n:,} in {code(folder) if folder else 'no known folder'}" for folder, n in folders.most_common()]
    report = paragraphs(f"**Would send {count(folders.total(), 'session')}.** Nothing was sent.", "\n".join(rows))
    return {"sessions": folders.total(), "folders": folders}, report


def _tell_what_was_kept_back(outbox: Outbox) -> None:
    if outbox.unchanged:
        notice(f"Left out {count(outbox.unchanged, 'session')} sent before.")
    if outbox.elsewhere:
        notice(f"Left out {count(outbox.elsewhere, 'session')} from other folders, or from no known folder.")
    if outbox.too_large:
        notice(f"Left out as over the limit of {NEW_BYTES:,} bytes a session: {listed(outbox.too_large)}.")


@command("traces", "Learn from traces", place=4, group=group)
def traces_command() -> None:
    """List or delete uploaded traces, with the credential of `upload`."""


@group.command("list")
def list_sessions(url: Url = "", as_json: Json = False) -> None:
    """List the sessions that are stored, and the space that they take."""
    held = Client(url, read_environment(Sender)).listing()
    rows = [f"- {code(each.id)}: {each.bytes:,} bytes, stored {each.stored:%Y-%m-%d}" for each in held.sessions]
    total = f"**{count(len(rows), 'session')}, in {held.bytes:,} of {held.max_bytes:,} bytes.**"
    show_json(held.model_dump(mode="json")) if as_json else show(paragraphs(total, "\n".join(rows)))


@group.command()
def delete(
    session: Annotated[str | None, typer.Argument(metavar="[SESSION]", help="An id, as `list` gives it.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Delete every session of the repository.")] = False,
    url: Url = "",
) -> None:
    """Delete one session, or all of them."""
    if everything == (session is not None):
        raise InputError("Give either a session's id or `--all`.", "`budwood traces list` gives the ids.")
    show(f"Deleted {count(Client(url, read_environment(Sender)).delete(session), 'session')}.")
