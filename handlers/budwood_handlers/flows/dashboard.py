"""The dashboard: one issue, edited in place. All that it says is read afresh from git and GitHub."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote

from budwood.base.errors import InputError
from budwood.base.markdown import paragraphs
from budwood.catalog.catalog import Catalog
from budwood.catalog.protection import protections
from budwood.catalog.survey import take_survey
from budwood.config.settings import Settings
from budwood.features.curate.graph import build_graph
from budwood.features.curate.graph_report import graph_section
from budwood.ledger.scores import trend_of
from budwood.ledger.store import Ledger
from budwood.pipeline.proposals import standing
from budwood.reports import dashboard as sections
from budwood.reports.history import pending_row, pending_table
from budwood_handlers.flows.ours import fetch_head, our_open_pulls, proposal_in, read_ledger, reverted_in
from budwood_handlers.flows.tracker import weakness_issues
from budwood_handlers.github.client import marked, marker
from budwood_handlers.github.events import Issue
from budwood_handlers.github.issues import find_issue, make_evolve_label
from budwood_handlers.github.pulls import PullState
from budwood_handlers.jobs.paid import monthly_budget
from budwood_handlers.jobs.tasks import Context, Task, after_changes, every
from budwood_handlers.store import spending

_KEY, _TITLE = "dashboard", "budwood dashboard"
_LEAD = "budwood keeps this issue up to date. Close it to stop that, or comment `/evolve help` for the commands."
_OFF = "The dashboard is off, since `dashboard` is `false` in `.github/budwood.yml`."


@dataclass(frozen=True)
class Board:
    context: Context
    settings: Settings
    catalog: Catalog
    ledger: Ledger
    pulls: list[PullState]
    """Ours that are open."""


def _problems(board: Board) -> str:
    return sections.problems_section(take_survey(board.catalog).problems)


def _scores(board: Board) -> str:
    context, entries = board.context, board.catalog.scored_entries
    trends = [(entry, trend_of(context.repository, board.ledger, entry, context.tree.commit)) for entry in entries]
    trends.sort(key=lambda pair: not pair[1].scores)
    return sections.scores_section(trends[: sections.MOST_ARTIFACTS], len(trends[sections.MOST_ARTIFACTS :]))


def _proposals(board: Board) -> str:
    context, ledger = board.context, board.ledger
    found = [(run, pull) for pull in board.pulls if (run := proposal_in(context, ledger, pull))]
    rows = [
        pending_row(standing(context.repository, ledger, run, context.tree.commit, fetch_head(context, pull)))
        for run, pull in found
    ]
    text = pending_table(rows, [f"#{pull.number}" for _, pull in found])
    return sections.section("Open proposals", text.partition("\n\n")[2] or "None.")


def _weaknesses(board: Board) -> str:
    issues = [issue for issue in reversed(weakness_issues(board.context.github)) if issue.state == "open"]
    return sections.weaknesses_section([(issue.number, issue.title) for issue in issues])


def _start(board: Board) -> str:
    pinned = {path for path, why in protections(board.catalog, board.settings).items() if why.kind == "pinned"}
    entries = [entry for entry in board.catalog.scored_entries if entry.artifact.path not in pinned]
    return sections.start_section(sorted(entries, key=lambda entry: not entry.cases)[: sections.MOST_ARTIFACTS])


def _reverts(board: Board) -> str:
    waiting = [(run.id, pull.number) for pull in board.pulls if (run := reverted_in(board.context, board.ledger, pull))]
    return sections.reverts_section(board.ledger, waiting)


def _spending(board: Board) -> str:
    context = board.context
    counted, budget = spending.this_month(context.database, context.repo.id), monthly_budget(context, board.settings)
    return sections.spending_section(board.ledger, datetime.now(UTC), counted.usd, budget)


def _graph(board: Board) -> str:
    details = board.context.github.details
    base = f"{details.web_url}/blob/{quote(details.default_branch)}/"
    try:
        graph = build_graph(board.catalog, board.settings)
    except InputError:
        return ""  # A memory that cannot be read is shown under Problems.
    return sections.section("Skills and memories", graph_section(graph, base))


_SECTIONS: list[Callable[[Board], str]] = [
    _problems,
    _scores,
    _proposals,
    _weaknesses,
    _start,
    _reverts,
    _spending,
    _graph,
]
"""In order. What does not fit in an issue is cut from the end."""


@every("day")
@after_changes
class RefreshDashboard(Task):
    """Edit the dashboard if there is an open one. Without one, the repository is not even cloned."""

    kind = "dashboard"
    takes_turns = True

    def perform(self, context: Context) -> None:
        if (issue := find_dashboard(context)) and issue.state == "open":
            write_dashboard(context, issue)


def find_dashboard(context: Context) -> Issue | None:
    return find_issue(context.github, _KEY)


def is_dashboard(context: Context, issue: Issue) -> bool:
    return marker(_KEY) in issue.body and context.github.is_ours(issue.user)


def write_dashboard(context: Context, issue: Issue | None) -> None:
    """Open the dashboard or bring it up to date. One that a person closed stays closed."""
    if issue and issue.state != "open" and _OFF not in issue.body:
        return
    try:
        settings = context.settings
    except InputError:
        # Broken settings are shown under Problems, but they may be the ones that turn the dashboard off.
        settings = Settings(dashboard=issue is not None and issue.state == "open")
    text, state = (_body(context, settings), "open") if settings.dashboard else (_OFF, "closed")
    body = marked(text, _KEY)
    if issue is None and settings.dashboard:
        make_evolve_label(context.github)
        context.github.call("POST", "/issues", {"title": _TITLE, "body": body})
    elif issue and (issue.body, issue.state) != (body, state):
        # Naming the state only when it changes keeps a person's close, made meanwhile.
        edits = {"body": body} | ({"state": state} if state != issue.state else {})
        context.github.call("PATCH", f"/issues/{issue.number}", edits)


def _body(context: Context, settings: Settings) -> str:
    # GitHub is asked first, so that the clone has the record of every pull request that it lists.
    pulls = our_open_pulls(context)
    board = Board(context, settings, Catalog(context.tree), read_ledger(context), pulls)
    return paragraphs(_LEAD, *(section(board) for section in _SECTIONS))
