"""The repository's own test command, as a gate."""

from budwood.artifacts.discovery import is_python_test
from budwood.base.markdown import code
from budwood.gates.finding import Finding
from budwood.pipeline.context import RunContext
from budwood.sandbox.testing import CommandJob, CommandResult, check_tree_size


def require_tests_can_run(context: RunContext) -> None:
    """Refuse before anything is spent, since a configured gate is never skipped."""
    if context.settings.test_command or context.settings.benchmarks:
        context.environment.sandbox.require_code("`test_command`" if context.settings.test_command else "A benchmark")
        check_tree_size(context.repository.tree(context.base))


def run_tests(context: RunContext, commit: str, attempt: str = "") -> CommandResult:
    command = context.settings.test_command
    assert command
    job = CommandJob.on(context.repository.tree(commit), command, context.settings.test_timeout_seconds, attempt)
    job = job.model_copy(update={"guarded": tuple(filter(is_python_test, job.files))})
    return context.perform(job, CommandResult, "running the test command")


def check_tests(context: RunContext, head: str, attempt: str = "") -> Finding:
    command = context.settings.test_command
    if not command:
        return Finding(gate="tests", outcome="not_run", reason="No `test_command` is set.")
    result = run_tests(context, head, attempt)
    if result.passed:
        return Finding(gate="tests", outcome="pass", reason=f"{code(command)} exited 0.")
    without = "passes" if run_tests(context, context.base, attempt).passed else "also fails"
    reason = f"{code(command)} {result.ending}, and {without} without the change.{result.last_words}"
    return Finding(gate="tests", outcome="fail", reason=reason)
