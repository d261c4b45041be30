"""The repository's own test and benchmark commands, as gates. No search is given a benchmark or its score."""

import re
from statistics import fmean

from budwood.artifacts.discovery import is_python_test
from budwood.base.errors import SandboxError
from budwood.base.markdown import code
from budwood.base.numbers import signed
from budwood.gates.finding import Finding
from budwood.pipeline.context import RunContext
from budwood.sandbox.testing import CommandJob, CommandResult, check_tree_size

BENCHMARK_GATE = "benchmark"
LARGEST_FALL = 0.02
_NUMBER = re.compile(r"(?<![\w.,-])-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,2})?(?!\w|[.,]\d)")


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


def check_repository(context: RunContext, head: str, attempt: str) -> list[Finding]:
    """Give the finding on the test command, and then one on each benchmark."""
    tests = _check_tests(context, head, attempt)
    benchmarks = [_check_benchmark(context, name, head, attempt) for name in context.settings.benchmarks]
    return [
        tests,
        *(benchmarks or [Finding(gate=BENCHMARK_GATE, outcome="not_run", reason="No `benchmarks` are set.")]),
    ]


def _check_tests(context: RunContext, head: str, attempt: str) -> Finding:
    command = context.settings.test_command
    if not command:
        return Finding(gate="tests", outcome="not_run", reason="No `test_command` is set.")
    result = run_tests(context, head, attempt)
    if result.passed:
        return Finding(gate="tests", outcome="pass", reason=f"{code(command)} exited 0.")
    without = "passes" if run_tests(context, context.base, attempt).passed else "also fails"
    reason = f"{code(command)} {result.ending}, and {without} without the change.{result.last_words}"
    return Finding(gate="tests", outcome="fail", reason=reason)


def require_baselines(context: RunContext, attempt: str = "") -> None:
    """Find a benchmark that does not work before anything is spent. Its score is kept for the gate."""
    for name in context.settings.benchmarks:
        _baseline(context, name, attempt)


def read_score(output: str) -> float | None:
    """Give the one number on the last line. With several there, which is the score would be a guess."""
    last = output.strip().rpartition("\n")[2]
    numbers = _NUMBER.findall(last[-300:])
    return float(numbers[0]) if len(numbers) == 1 else None


def _check_benchmark(context: RunContext, name: str, head: str, attempt: str) -> Finding:
    """A fall is measured a second time, and the means decide."""
    before: list[float] = []
    after: list[float] = []
    for purpose in (attempt, f"{attempt}:again"):
        before.append(_baseline(context, name, purpose))
        score = _score(context, name, head, purpose)
        if isinstance(score, str):
            return Finding(
                gate=BENCHMARK_GATE, outcome="fail", reason=f"With the change, {code(name)} {score}", subject=name
            )
        after.append(score)
        old, new = fmean(before), fmean(after)
        fell = round(old - new - LARGEST_FALL * abs(old), 9) > 0
        if not fell:
            break
    share = f" ({signed((new - old) / abs(old) * 100, 1)}%)" if old else ""
    runs = ", as the mean of two runs of each version" if len(after) > 1 else ""
    reason = f"{code(name)}: {old:g} to {new:g}{share}{runs}; it may fall by at most {LARGEST_FALL:.0%}."
    return Finding(gate=BENCHMARK_GATE, outcome="fail" if fell else "pass", reason=reason, subject=name)


def _baseline(context: RunContext, name: str, attempt: str) -> float:
    score = _score(context, name, context.base, attempt)
    if isinstance(score, str):
        raise SandboxError(
            f"Without any change, the benchmark {code(name)} {score}",
            "It must exit 0, and print its score as the only number on its last line.",
        )
    return score


def _score(context: RunContext, name: str, commit: str, attempt: str) -> float | str:
    """Give the score, or the end of a sentence that says why there is none."""
    # Warnings and progress must not be taken for the score, so they are shown only when the command fails.
    command = f'(\n{context.settings.benchmarks[name]}\n) 2>~/errors || {{ status=$?; cat ~/errors; exit "$status"; }}'
    job = CommandJob.on(context.repository.tree(commit), command, context.settings.test_timeout_seconds, attempt)
    result = context.perform(job, CommandResult, f"running the benchmark {code(name)}")
    score = read_score(result.output) if result.passed else None
    return f"{'printed no score' if result.passed else result.ending}.{result.last_words}" if score is None else score
