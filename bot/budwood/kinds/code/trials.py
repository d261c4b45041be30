"""Running a reproducing test or the suite. Each run has its own sandbox, so none leaves anything to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from budwood.artifacts.discovery import is_python_test
from budwood.base.errors import SandboxKilledError
from budwood.cases.model import Case
from budwood.harnesses.outcome import Outcome
from budwood.kinds.code.frameworks import all_passed, command_for
from budwood.models.calls import Ask, Call, OutOfBudget, Reply
from budwood.pipeline.context import RunContext
from budwood.pipeline.measure import Repeats
from budwood.sandbox.testing import CommandJob, CommandResult


def asking(context: RunContext, stage: str) -> Ask:
    """Ask a model from the host. No code runs while it is asked, and its reply is only ever read."""

    def ask(call: Call) -> Reply:
        context.say(stage)
        reply = context.broker.answer(stage, call)
        if reply.failure == "budget":
            raise OutOfBudget(reply.text)
        return reply

    return ask


def run_command(
    context: RunContext, commit: str, files: Mapping[str, str | None], command: str, attempt: str
) -> CommandResult:
    job = CommandJob.on(context.repository.tree(commit), command, context.settings.test_timeout_seconds, attempt)
    job = job.with_files(files)
    job = job.model_copy(update={"guarded": tuple(filter(is_python_test, job.files))})
    try:
        return context.perform(job, CommandResult, "running tests")
    except SandboxKilledError:
        return CommandResult(status=None, output="", limit="memory")


def run_test(
    context: RunContext, commit: str, files: Mapping[str, str | None], case: Case, attempt: str = ""
) -> CommandResult:
    """Code that ends the process early, with status 0, has passed nothing."""
    command = command_for(case.program or "", context.settings.test_command, context.catalog.tree.paths)
    result = run_command(context, commit, {**files, **case.files}, command, attempt)
    return result.model_copy(update={"status": 1}) if result.status == 0 and not all_passed(result.output) else result


@dataclass(frozen=True)
class Reproductions:
    """Runs reproducing tests, as their cases have them, on two commits."""

    context: RunContext
    head: str
    attempt: str

    def __call__(self, cases: Sequence[Case], repeats: int, purpose: str) -> list[tuple[Repeats, Repeats]]:
        def outcomes(case: Case, commit: str) -> Repeats:
            results = (
                run_test(self.context, commit, {}, case, f"{self.attempt}:{purpose}:{n}") for n in range(repeats)
            )
            return [
                Outcome(score=each.passed, feedback="" if each.passed else f"It {each.ending}.") for each in results
            ]

        return [(outcomes(case, self.context.base), outcomes(case, self.head)) for case in cases]
