"""`budwood traces ...`: see and delete what the App holds of a repository's traces."""

from typing import Annotated

import typer

from budwood_handlers.cli.terminal import Json, show, show_json, showing_errors
from budwood_handlers.cli.upload import Url

app = typer.Typer(no_args_is_help=True, help="List or delete uploaded traces, with the credential of `upload`.")


@app.command("list")
@showing_errors
def list_sessions(url: Url = "", as_json: Json = False) -> None:
    """List the sessions that are stored, and the room that they take."""
    from budwood.base.markdown import code, count, paragraphs
    from budwood.config.operator import read_environment
    from budwood_handlers.sending.client import Client, Sender

    held = Client(url, read_environment(Sender)).listing()
    rows = [f"- {code(each.id)}: {each.bytes:,} bytes, stored {each.stored:%Y-%m-%d}" for each in held.sessions]
    total = f"**{count(len(rows), 'session')}, in {held.bytes:,} of {held.max_bytes:,} bytes.**"
    show_json(held.model_dump(mode="json")) if as_json else show(paragraphs(total, "\n".join(rows)))


@app.command()
@showing_errors
def delete(
    session: Annotated[str | None, typer.Argument(metavar="[SESSION]", help="An id, as `list` gives it.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Delete every session of the repository.")] = False,
    url: Url = "",
) -> None:
    """Delete one session, or all of them."""
    from budwood.base.errors import InputError
    from budwood.base.markdown import count
    from budwood.config.operator import read_environment
    from budwood_handlers.sending.client import Client, Sender

    if everything == (session is not None):
        raise InputError("Give either a session's id or `--all`.", "`budwood traces list` gives the ids.")
    show(f"Deleted {count(Client(url, read_environment(Sender)).delete(session), 'session')}.")
