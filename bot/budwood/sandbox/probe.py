"""The smallest job, which shows that a sandbox starts and contains this release."""

import contextlib
import threading

from pydantic import ValidationError

from budwood.base.errors import SandboxError
from budwood.base.markdown import code
from budwood.base.values import Value, new_run_id
from budwood.models.calls import Ask
from budwood.sandbox.launch import Sandbox
from budwood.sandbox.protocol import Job, Order, Output

_SECONDS = 60


class Probe(Job[Value]):
    job_name = "probe"

    def perform(self, ask: Ask) -> Value:
        return Value()


def try_sandbox(sandbox: Sandbox) -> None:
    """Raise `SandboxError` unless a job can be done there."""
    order = Order.of(Probe())
    with sandbox.start(new_run_id(), _SECONDS) as process:
        assert process.stdin and process.stdout and process.stderr
        deadline = threading.Timer(_SECONDS, process.kill)
        deadline.start()
        try:
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(order.model_dump_json().encode() + b"\n")
                process.stdin.flush()
            problem = Output.model_validate_json(process.stdout.readline()).error
        except ValidationError:
            problem = process.stderr.read().decode(errors="replace")[-300:] or "it gave no answer"
        finally:
            deadline.cancel()
    if problem:
        raise SandboxError(
            f"A job failed in the sandbox: {code(problem, 300)}.",
            f"Run `budwood image` to build {code(sandbox.image)} again, and check that the engine can start it.",
        )
