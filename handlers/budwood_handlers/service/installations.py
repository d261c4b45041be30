"""Keeping the list of repositories true. It asks GitHub how things stand, so the order of events does not matter."""

import contextlib
from collections.abc import Callable

import sqlalchemy as sa
import structlog

from budwood_handlers.github.app import App, UninstalledError
from budwood_handlers.github.events import Repo
from budwood_handlers.store import repositories

log = structlog.get_logger()


def sync_installation(app: App, database: sa.Engine, installation: int, drop_jobs: Callable[[int], None]) -> list[Repo]:
    """Remember an installation's repositories and give them. Delete all that is stored about those that have left it.

    What is stored about an account that is no longer allowed stays, since that may be a slip in the list.
    """
    listed = []
    with contextlib.suppress(UninstalledError):
        listed = app.repositories(installation)
    allowed = [repo for repo in listed if app.accounts.admit(repo.full_name)]
    if listed and not allowed:
        log.warning("account not allowed", account=listed[0].full_name.partition("/")[0])
    for repo in allowed:
        repositories.remember(database, repo)
    for repo in set(repositories.installed(database)) - set(listed):
        if repo.installation != installation:
            continue
        try:
            # A list that changes between its pages can skip a repository, and deleting cannot be undone.
            app.connect(repo).token()
        except UninstalledError:
            drop_jobs(repo.id)
            repositories.forget(database, repo.id)
            log.info("repository forgotten", repository_id=repo.id)
    return allowed
