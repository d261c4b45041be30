"""One workflow run: the event, and every job that follows from it."""

import contextlib
import tempfile
import threading
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from budwood.config.operator import Operator, read_environment
from budwood.ledger.store import BRANCH, Ledger
from budwood.repository.git import Repository
from budwood_action import cancels, results, spending
from budwood_action.background import repeating
from budwood_action.events import Echo, task_for
from budwood_action.image import is_ours_to_build, provide_image
from budwood_action.runner import Payload, Runner
from budwood_action.traces import LoadTraces, RememberTraces
from budwood_action.turn import PAID, QUICK, taking_turn
from budwood_handlers.flows import load_flows
from budwood_handlers.jobs.inline import InlineJobs
from budwood_handlers.jobs.tasks import Runtime, enqueue_periodic, run_id_of
from budwood_handlers.store import jobs, repositories
from budwood_handlers.store.database import open_database
from budwood_handlers.store.schema import migrate

_INTERRUPT_SECONDS = 0.2
_DAILY_EVENTS = ("schedule", "workflow_dispatch")


def handle(runner: Runner, interrupted: threading.Event) -> int:
    """Give the exit status, which is 2 if a job failed. A refusal or a regression is an answer, and no failure."""
    text = runner.github_event_path.read_text(encoding="utf-8")
    payload = Payload.model_validate_json(text)
    if payload.is_read_only:
        results.write(runner, results.READ_ONLY, [], None)
        return 0
    load_flows()
    with contextlib.ExitStack() as stack:
        session = _Session(runner, stack, interrupted, payload.time or datetime.now(UTC))
        is_daily = runner.github_event_name in _DAILY_EVENTS
        load = LoadTraces(
            repo=session.repo,
            path=runner.input_traces,
            may_watch=runner.github_event_name == "push",
            is_daily=is_daily,
            summary=runner.github_step_summary,
        )
        session.queue.enqueue(load, runner.github_run_id)
        if is_daily:
            enqueue_periodic(session.queue, session.repo, datetime.now(UTC))
        else:
            task = task_for(session.repo, runner.github_event_name, payload, text)
            session.queue.enqueue(task, runner.github_run_id)
        session.work()
        session.queue.enqueue(RememberTraces(repo=session.repo), runner.github_run_id)
        session.work()
        return session.conclude()


class _Session:
    def __init__(
        self, runner: Runner, stack: contextlib.ExitStack, interrupted: threading.Event, since: datetime
    ) -> None:
        self._runner, self._stack, self._interrupted, self._since = runner, stack, interrupted, since
        # After a cancel, a late reply may still be journaled while this is being removed.
        self._scratch = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="budwood-", ignore_cleanup_errors=True))
        )
        self._database = open_database(f"sqlite:///{self._scratch}/jobs.sqlite")
        stack.callback(self._database.dispose)
        migrate(self._database)
        self.repo, connect = runner.sign_in()
        repositories.remember(self._database, self.repo)
        self.queue = InlineJobs(self._database)
        operator = read_environment(Operator)
        self._runtime = Runtime(operator, self._database, self.queue, connect, self._scratch, is_service=False)
        self._github = connect(self.repo)
        stack.callback(self._github.api.close)
        self._echo = Echo(self._github, self.repo, self.queue)
        self._store = stack.enter_context(
            contextlib.closing(Repository.clone(self._github.remote, self._scratch / "ledger", BRANCH))
        )
        notes = stack.enter_context(contextlib.closing(Repository.empty(self._github.remote, self._scratch / "spent")))
        self._tally = spending.Tally(notes, self._database, self.repo, self.queue)

    def work(self) -> None:
        self._answer()
        if not self.queue.waiting:
            return
        with contextlib.closing((github := self._runtime.connect(self.repo)).api):
            poll = partial(cancels.flag_cancels, github, self._database, self.queue, self._since)
            poll()
            with repeating(
                (_INTERRUPT_SECONDS, self._cancel_if_interrupted),
                (cancels.POLL_SECONDS, poll),
                (spending.NOTE_SECONDS, self._tally.note),
            ):
                self._do_paid_jobs()

    def _do_paid_jobs(self) -> None:
        if is_ours_to_build(self._runtime.operator):
            self._provide_image()
        with taking_turn(self._github.remote, PAID, self._is_all_cancelled):
            try:
                self._count_spending()
                while self.queue.run_next(self._runtime, paid=True):
                    self._answer()
            finally:
                # Whoever takes the lock next has to find all of this run's spending.
                self._tally.note()

    def _provide_image(self) -> None:
        reference = self._github.details.default_ref
        with contextlib.closing(Repository.empty(self._github.remote, self._scratch / "default")) as clone:
            clone.fetch(f"+{reference}:{reference}")
            image, archive = self._runtime.operator.sandbox_image, self._runner.image_archive
            if provide_image(image, clone.tree(reference), archive):
                with self._runner.github_output.open("a", encoding="utf-8") as outputs:
                    print("image-saved=true", file=outputs)

    def _cancel_if_interrupted(self) -> None:
        if self._interrupted.is_set():
            jobs.cancel_all(self._database)

    def conclude(self) -> int:
        ledger = Ledger(self._store)
        runs = [run for job in self.queue.taken if (run := ledger.find(run_id_of(job.id)))]
        branch = next((run.branch for run in reversed(runs) if run.branch), None)
        pull = self._github.find_pull(branch) if branch else None
        endings = [(job.task.kind, found.state) for job in self.queue.taken if (found := self._standing(job.id))]
        results.write(self._runner, results.summary_of(runs, endings), runs, pull.number if pull else None)
        return 2 if any(state == "failed" for _, state in endings) else 0

    def _answer(self) -> None:
        """Do the quick jobs, and those that follow from them."""
        self._count_spending()
        while self._run_quick_job() or self._echo.deliver():
            pass

    def _run_quick_job(self) -> bool:
        job = next((job for job in self.queue.waiting if not job.task.paid), None)
        if job and job.task.takes_turns:
            with taking_turn(self._github.remote, QUICK, self._interrupted.is_set):
                return self.queue.run_next(self._runtime, paid=False)
        return self.queue.run_next(self._runtime, paid=False)

    def _count_spending(self) -> None:
        self._tally.count(Ledger(self._store).runs)

    def _is_all_cancelled(self) -> bool:
        return all(found.cancelled for job in self.queue.waiting if (found := self._standing(job.id)))

    def _standing(self, job: str) -> jobs.Standing | None:
        return jobs.find(self._database, job)
