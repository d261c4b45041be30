"""Arriving in a repository: the label, then the onboarding pull request or, once there are settings, the dashboard.

Nothing is remembered but what GitHub shows, so this can run at any time and any number of times.
"""

from budwood.base.values import Value
from budwood.catalog.catalog import Catalog
from budwood.config.settings import PATHS, settings_path
from budwood.config.template import SETTINGS_FILE
from budwood.reports.onboarding import onboarding_body
from budwood.repository.git import RemoteError
from budwood_handlers.dispatch import on
from budwood_handlers.flows.checks import queue_review
from budwood_handlers.flows.dashboard import find_dashboard, write_dashboard
from budwood_handlers.flows.ours import read_ledger
from budwood_handlers.github.events import Event
from budwood_handlers.github.issues import make_evolve_label
from budwood_handlers.github.pulls import edit_pull, read_pull
from budwood_handlers.jobs.tasks import Context, Task, every

BRANCH, _TITLE = "budwood/configure", "Set up budwood"
_TELLING = ("skill", "eval", "tools", "prompt", "agents", "budwood", ".github/workflows")
"""A push is worth a clone if a path holds one of these. What that misses is caught up with by schedule."""


class _Commit(Value):
    added: tuple[str, ...] | None = None
    """In a workflow, GitHub leaves these lists out."""
    modified: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()

    @property
    def may_matter(self) -> bool:
        paths = " ".join((*(self.added or ()), *self.modified, *self.removed)).lower()
        return self.added is None or any(word in paths for word in _TELLING)


class _Push(Event):
    ref: str
    forced: bool = False
    commits: tuple[_Commit, ...] = ()


@on("push")
def hear_push(event: _Push, context: Context) -> None:
    may_matter = event.forced or any(commit.may_matter for commit in event.commits)
    if may_matter and event.ref == context.github.details.default_ref:
        context.jobs.enqueue(Welcome(repo=context.repo), context.run_id)


@every("week")
class Welcome(Task):
    kind = "welcome"
    takes_turns = True

    def perform(self, context: Context) -> None:
        details = context.github.details
        if details.archived or not context.repository.find(details.default_ref):
            return
        dashboard, has_settings = find_dashboard(context), settings_path(context.tree) is not None
        if has_settings:
            _withdraw(context)
        if has_settings or dashboard:
            write_dashboard(context, dashboard)
        else:
            _offer(context)


def _offer(context: Context) -> None:
    """Open the pull request or bring its text up to date. It is never opened twice, nor where there is no work."""
    github, catalog = context.github, Catalog(context.tree)
    known = github.find_pull(BRANCH)
    if not catalog.scored_entries or (known and (known.state != "open" or not github.is_ours(known.user))):
        return
    body = onboarding_body(catalog, read_ledger(context), context.operator)
    if known:
        edit_pull(github, read_pull(github, known.number), _TITLE, body)
        return
    make_evolve_label(github)
    repository, tip = context.repository, context.tree.commit
    if repository.find(f"refs/heads/{BRANCH}") is None:
        commit = repository.commit(tip, {PATHS[0]: SETTINGS_FILE.encode()}, _TITLE, repository.time_of(tip))
        if not repository.move_branch(BRANCH, commit, None):
            raise RemoteError(f"The branch `{BRANCH}` has just been made.", "Try again.")
    queue_review(context, github.open_pull(BRANCH, github.details.default_branch, _TITLE, body))


def _withdraw(context: Context) -> None:
    """Close the pull request if the settings came another way. Just after its merge, GitHub may still call it open."""
    github, head = context.github, context.repository.find(f"refs/heads/{BRANCH}")
    pull = github.find_pull(BRANCH) if head else None
    if not (head and pull and pull.state == "open" and github.is_ours(pull.user)):
        return
    offered, tree = context.repository.tree(head), context.tree
    if not all(PATHS[0] in each.paths for each in (offered, tree)) or offered.read(PATHS[0]) != tree.read(PATHS[0]):
        github.comment(pull.number, "withdrawn", "**Closed, since the default branch now has its own settings.**")
        github.call("PATCH", f"/pulls/{pull.number}", {"state": "closed"})
