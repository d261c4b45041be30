"""`budwood token ...`: the operator's commands for upload tokens. They work on the App's database."""

import contextlib
from collections.abc import Iterator
from typing import Annotated, Any

import sqlalchemy as sa
import typer
from typer.core import TyperGroup

from budwood.base.errors import InputError
from budwood.base.markdown import code, count, plain
from budwood.config.operator import Operator, read_environment
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.terminal import Json, notice, show, show_json
from budwood_handlers.github.events import Repo
from budwood_handlers.service.settings import AppSettings
from budwood_handlers.service.setup import Setup
from budwood_handlers.store import repositories, tokens
from budwood_handlers.store.database import open_database


class _CreateByDefault(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        """No command has a slash in its name, and every repository does."""
        return super().resolve_command(ctx, ["create", *args] if "/" in args[0] else args)


group = typer.Typer(cls=_CreateByDefault)
Name = Annotated[str, typer.Argument(metavar="OWNER/REPO", help="A repository on which the App is installed.")]


@command("token", "Run the GitHub App", place=5, group=group)
def token_command() -> None:
    """Manage upload tokens. `budwood token OWNER/REPO` creates one."""


@group.command()
def create(name: Name, label: Annotated[str, typer.Option(help="Who or what the token is for.")] = "") -> None:
    """Make a token that uploads, lists and deletes one repository's traces. It is printed this once."""
    with _open(name) as (database, repo):
        token = tokens.create(database, repo.id, plain(label, 80))
    notice(f"Token {tokens.id_of(token)} for {code(repo.full_name)}, to set as `BUDWOOD_TOKEN`. It is shown only now.")
    print(token)


@group.command("list")
def list_tokens(name: Name, as_json: Json = False) -> None:
    """List a repository's tokens by their ids."""
    with _open(name) as (database, repo):
        found = tokens.listed(database, repo.id)
    rows = [
        f"- {each.id}{f' {code(each.label)}' if each.label else ''}: made {each.created:%Y-%m-%d}, "
        + (f"last used {each.used:%Y-%m-%d}" if each.used else "never used")
        for each in found
    ]
    if as_json:
        show_json({"tokens": [each.model_dump(mode="json") for each in found]})
    else:
        show("\n".join(rows) or "The repository has no tokens.")


@group.command()
def revoke(
    name: Name,
    token_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="An id, as `list` gives it.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Revoke every token of the repository.")] = False,
) -> None:
    """Revoke one token, or all of a repository's. The traces that it sent stay."""
    with _open(name) as (database, repo):
        hint = f"{code(f'budwood token list {repo.full_name}')} gives the ids."
        if everything == (token_id is not None):
            raise InputError("Give either a token's id or `--all`.", hint)
        revoked = tokens.revoke(database, repo.id, token_id)
    if not revoked and not everything:
        raise InputError("The repository has no token with that id.", hint)
    show(f"Revoked {count(revoked, 'token')}.")


@contextlib.contextmanager
def _open(name: str) -> Iterator[tuple[sa.Engine, Repo]]:
    """Find a repository in the database, or else on GitHub, since the service may not have heard of it yet."""
    operator = read_environment(Operator)
    settings = AppSettings.read(operator.home)
    setup = Setup(operator, settings, settings.database(operator.home))
    setup.prepare_database()
    database = open_database(setup.database_url)
    try:
        found = [repo for repo in repositories.installed(database) if repo.full_name.lower() == name.lower()]
        if len(found) != 1 and settings.app_id:
            github = settings.app()
            allowed = (each.id for each in github.installations() if github.accounts.admit(each.owner))
            listed = (repo for each in allowed for repo in github.repositories(each))
            found = [repo for repo in listed if repo.full_name.lower() == name.lower()]
        if len(found) != 1:
            raise InputError(
                f"The App is not known to be installed on {code(name)}.",
                "Check the name, and run this with the same `BUDWOOD_*` variables as `budwood serve`.",
            )
        repositories.remember(database, found[0])
        yield database, found[0]
    finally:
        database.dispose()
