"""The month's spending. A ref remembers it, since the ledger has no record of work that was cut short."""

import contextlib
import secrets
import threading
from datetime import UTC, datetime

import sqlalchemy as sa
import structlog
from pydantic import ValidationError

from budwood.base.errors import BudwoodError
from budwood.base.values import Value
from budwood.ledger.record import Run
from budwood.repository.git import Repository
from budwood_action.turn import REFS
from budwood_handlers.github.events import Repo
from budwood_handlers.jobs.inline import InlineJobs
from budwood_handlers.jobs.tasks import run_id_of, spent_in
from budwood_handlers.store import jobs, spending
from budwood_handlers.store.journal import SqlJournal
from budwood_handlers.store.spending import Spent

NAME = "spent"
NOTE_SECONDS = 60.0
_FILE = "spent.json"

log = structlog.get_logger("budwood_handlers.action")


class _Month(Value):
    month: str
    sessions: dict[str, dict[str, Spent]] = {}
    """What each workflow run has spent, by the id of budwood's run. A re-run has the same ids, and pays again."""


class Tally:
    def __init__(self, repository: Repository, database: sa.Engine, repo: Repo, queue: InlineJobs) -> None:
        """`repository` is its own, since it is written from another thread."""
        self._repository, self._database, self._repo, self._queue = repository, database, repo, queue
        self._session, self._using = secrets.token_hex(8), threading.Lock()

    def count(self, recorded: list[Run]) -> None:
        """Have this month's budget take account of other workflow runs. Counting twice changes nothing."""
        with self._using:
            _, noted = self._read()
        others = {name: runs for name, runs in noted.sessions.items() if name != self._session}
        known = {run for runs in others.values() for run in runs} | {run_id_of(job.id) for job in self._queue.taken}
        for name, runs in others.items():
            for run_id, spent in runs.items():
                self._charge(f"{name}:{run_id}", spent)
        for run in recorded:
            if run.id not in known and f"{run.time.astimezone(UTC):%Y-%m}" == noted.month:
                usd = run.usage.usd
                self._charge(run.id, Spent(usd=usd or 0, unpriced_tokens=run.usage.tokens if usd is None else 0))

    def _charge(self, name: str, spent: Spent) -> None:
        jobs.add(self._database, name, self._repo.id, "recorded", paid=False, thread=None, asked_in=None)
        spending.record(self._database, name, self._repo.id, spent)

    def note(self) -> None:
        """Bring the ref up to date, in case the runner dies. A failure is no reason to stop paid work."""
        try:
            with self._using:
                refusal = self._write()
        except BudwoodError as error:
            refusal = str(error)
        if refusal:
            log.warning("spending not noted", error=refusal)

    def _write(self) -> str | None:
        own = {run_id_of(job.id): spent for job in self._queue.taken if (spent := self._spent_by(job.id)).calls}
        if not own:
            return None
        tip, noted = self._read()
        if noted.sessions.get(self._session) == own:
            return None
        now = _Month(month=noted.month, sessions=noted.sessions | {self._session: own})
        files = {_FILE: now.model_dump_json().encode()}
        commit = self._repository.commit(None, files, "Note the month's spending", datetime.now(UTC))
        return self._repository.swap_ref(f"{REFS}/{NAME}", commit, tip)

    def _spent_by(self, job: str) -> Spent:
        """A job's total is recorded before its journal is deleted, so the journal is read first."""
        so_far = spent_in(SqlJournal(self._database, job))
        return so_far if so_far.calls else spending.of_job(self._database, job)

    def _read(self) -> tuple[str | None, _Month]:
        tip, fresh = self._repository.refresh(NAME, REFS), _Month(month=f"{datetime.now(UTC):%Y-%m}")
        if tip and _FILE in (tree := self._repository.tree(tip)).paths:
            with contextlib.suppress(ValidationError):  # The ledger's records then stand in for it.
                noted = _Month.model_validate_json(tree.read(_FILE))
                return tip, noted if noted.month == fresh.month else fresh
        return tip, fresh
