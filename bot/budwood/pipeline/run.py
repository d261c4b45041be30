"""The life of a run that may end in a proposal: a search, a learned skill, a consolidation or a curation."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from git import GitCommandError

from budwood.artifacts.model import Artifact
from budwood.base.errors import BudgetError, CancelledError, InputError, ProviderError, SandboxError
from budwood.ledger.record import Edit, Growth, Result, Run, Unmeasured
from budwood.pipeline import kept
from budwood.pipeline.context import CANCELLED, RunContext
from budwood.pipeline.environment import Environment
from budwood.pipeline.placing import on_new_branch
from budwood.pipeline.repository_checks import require_baselines, require_tests_can_run

Change = TypeVar("Change")


class UntestableError(InputError):
    """No change could be tested. That is a result, so the run is recorded even if nothing was spent."""


class Attempt(ABC, Generic[Change]):
    """One way to come by a change. It keeps what it has found so far, so that a run that fails is still recorded."""

    def __init__(self, context: RunContext) -> None:
        self.context = context
        self.notes: list[str] = []
        self.growth = Growth()
        self.edit: Edit | None = None
        """The latest draft, which a run that cannot finish still shows."""
        self.unmeasured: Unmeasured | None = None
        """Set once there is an edit that a later run could measure."""

    @property
    @abstractmethod
    def artifact(self) -> Artifact: ...

    @property
    def is_worth_recording(self) -> bool:
        """Until it is, an error is a refusal, and leaves no record."""
        return bool(self.context.usage.tokens)

    def require_can_start(self) -> None:
        """Add this attempt's own refusals to the preflight. No model may be asked."""

    @abstractmethod
    def propose(self) -> Change: ...

    @abstractmethod
    def assess(self, change: Change) -> Result: ...

    @abstractmethod
    def record(self, result: Result) -> Run:
        """Make the run's record. It has a `head` only if the change is to be proposed."""

    def place(self, run: Run) -> Run:
        return on_new_branch(self.context, run)

    def errored(self, cause: str) -> Result:
        return Result(artifact=self.artifact, verdict="errored", error=cause, edit=self.edit)

    def commit_message(self, subject: str) -> str:
        return f"{subject}\n\nBudwood-Run: {self.context.environment.run_id}"


def run_attempt(environment: Environment, base: str, begin: Callable[[RunContext], Attempt[Any]]) -> Run:
    """Give a run's record. An error is raised by a refusal, a cancellation, or a record that cannot be stored.

    Called again with the same run id and journal, it goes on from where it stopped, or gives the stored record.
    """
    with RunContext(environment, base) as context:
        if run := context.ledger.find(environment.run_id):
            return run
        attempt = begin(context)
        run = attempt.record(_result_of(attempt))
        try:
            if run.head:
                run = _placed(attempt, run)
            kept.store(context, run)
        except BaseException:
            if run.results[0].edit and context.repository.remote is None:
                unmeasured = attempt.unmeasured if kept.is_set_aside(context.repository, run.id) else None
                environment.rescue(run.model_copy(update={"branch": None, "unmeasured": unmeasured}))
            raise
        return run


def preflight(attempt: Attempt[Any]) -> None:
    """Refuse all that can be refused before anything is spent. A dry run is this and no more."""
    attempt.context.repository.require_room_for_branches()
    require_tests_can_run(attempt.context)
    attempt.require_can_start()
    require_baselines(attempt.context)


def _result_of(attempt: Attempt[Any]) -> Result:
    """Turn a failure into a result, once there is something to keep."""
    context = attempt.context
    try:
        preflight(attempt)
        return attempt.assess(attempt.propose())
    except (CancelledError, KeyboardInterrupt):
        if context.usage.tokens:
            run = attempt.record(attempt.errored(CANCELLED))
            if run.unmeasured:
                context.environment.rescue(run)
            kept.store(context, run)
        raise
    except (ProviderError, UntestableError) as error:
        return attempt.errored(str(error))
    except (BudgetError, InputError, SandboxError) as error:
        if not attempt.is_worth_recording:
            raise
        return attempt.errored(str(error))
    except (GitCommandError, OSError) as error:
        if attempt.unmeasured is None:
            raise
        return attempt.errored(kept.machine_error(context.repository, error))


def _placed(attempt: Attempt[Any], run: Run) -> Run:
    """If no branch can be made, an edit that was put by stays there. Any other is kept in the run's record."""
    try:
        return attempt.place(run)
    except InputError as error:
        if attempt.unmeasured or not attempt.is_worth_recording:
            raise
        return attempt.record(attempt.errored(str(error)))
