"""Our check run on a commit, and what everyone else's checks say of it."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from budwood.base.values import Value
from budwood_handlers.github.client import WORKFLOW_LOGIN, GitHub, capped
from budwood_handlers.github.events import Text, User

NAME = "budwood"
_WORKFLOW_JOBS = ("budwood events", "budwood forks")
_LONGEST_RUN = timedelta(hours=12)
Conclusion = Literal["success", "neutral", "failure"]
_PASSING = ("success", "neutral", "skipped")


class CheckApp(Value):
    slug: str = ""

    @property
    def user(self) -> User:
        return User(login=f"{self.slug}[bot]")


class _Output(Value):
    title: Text = ""
    summary: Text = ""


class Annotation(Value):
    """A fault that GitHub shows beside a line of a pull request's files."""

    path: str
    start_line: int
    end_line: int
    message: str
    annotation_level: str = "failure"


class CheckRun(Value):
    id: int
    name: str
    conclusion: str | None = None
    external_id: Text = ""
    """On ours, the run that measured the commit."""
    output: _Output
    app: CheckApp | None = None
    started_at: datetime | None = None

    @property
    def is_abandoned(self) -> bool:
        """Whether it was left unfinished, as by a runner that died."""
        return (
            not self.conclusion and self.started_at is not None and datetime.now(UTC) - self.started_at > _LONGEST_RUN
        )


def find_check(github: GitHub, commit: str) -> CheckRun | None:
    return next((run for run in _runs(github, commit, check_name=NAME) if _is_ours(github, run)), None)


def set_check(
    github: GitHub,
    commit: str,
    conclusion: Conclusion | None,
    title: str,
    summary: str,
    run_id: str = "",
    annotation: Annotation | None = None,
) -> None:
    """Make our check on a commit say this. With no conclusion, it is under way."""
    output = _Output(title=title[:240], summary=capped(summary))
    known = find_check(github, commit)
    if known and (known.conclusion, known.output, known.external_id) == (conclusion, output, run_id):
        return
    state = {"status": "completed", "conclusion": conclusion} if conclusion else {"status": "in_progress"}
    marks = {"annotations": [annotation.model_dump()]} if annotation else {}
    body = {**state, "output": output.model_dump() | marks, "external_id": run_id}
    # A completed run is not begun again. A new one of the same name takes its place.
    if known and (conclusion or not known.conclusion):
        github.call("PATCH", f"/check-runs/{known.id}", body)
    else:
        github.call("POST", "/check-runs", {"name": NAME, "head_sha": commit, **body})


def other_checks(github: GitHub, commit: str) -> dict[str, bool | None]:
    """Say of each check and status but ours whether it passed. None: it has not finished."""
    runs = [(run.name, run.conclusion) for run in _runs(github, commit) if not _is_ours(github, run)]
    statuses = [(each["context"], each["state"]) for each in github.pages(f"/commits/{commit}/status", "statuses")]
    found: dict[str, bool | None] = {}
    for name, state in runs + statuses:
        # Several may share a name, and a pass must not hide the others.
        if found.get(name, True):
            found[name] = None if state in (None, "pending") else state in _PASSING
    return found


def _runs(github: GitHub, commit: str, **query: str) -> list[CheckRun]:
    return [
        CheckRun.model_validate(run) for run in github.pages(f"/commits/{commit}/check-runs", "check_runs", **query)
    ]


def _is_ours(github: GitHub, run: CheckRun) -> bool:
    """The name counts too, since a workflow's jobs all have one account, which may also be the one we act as."""
    if run.app is None:
        return False
    if run.name in _WORKFLOW_JOBS:
        return run.app.user.login == WORKFLOW_LOGIN
    return run.name == NAME and github.is_ours(run.app.user)
