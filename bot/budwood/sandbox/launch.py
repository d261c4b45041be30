"""Choosing between a container and a child process, and starting one."""

import contextlib
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace

from budwood.base.errors import InputError, SandboxError
from budwood.base.markdown import code, listed
from budwood.base.registry import sandbox_program
from budwood.config.operator import Operator
from budwood.sandbox import container

_EXIT_SECONDS = 5


@dataclass(frozen=True)
class Sandbox:
    engine: str | None
    """None for a child process."""
    image: str
    memory_mb: int
    runs_untrusted_code: bool

    @property
    def kind(self) -> str:
        return "container" if self.engine else "process"

    def require_code(self, what: str) -> None:
        """Refuse to run a repository's or a model's code where the operator has not agreed to it."""
        if not self.runs_untrusted_code:
            raise SandboxError(
                f"{what} runs code, and there is no container to run it in.",
                f"{_build_hint(self.image)} Or, except for a fork's, set `BUDWOOD_SANDBOX=process` to run it here.",
            )

    def with_image(self, image: str | None, operator: Operator) -> "Sandbox":
        """Use the image that a repository names, if the operator allows it. A child process has none."""
        if image is None or image == self.image:
            return self
        allowed = [operator.sandbox_image, *operator.allowed_images.replace(",", " ").split()]
        if image not in allowed:
            raise InputError(
                f"The settings ask for the image {code(image)}, and the operator allows {listed(allowed)}.",
                "Choose one of those, or have it added to `BUDWOOD_ALLOWED_IMAGES`.",
            )
        if self.engine and container.find_engine(image) != self.engine:
            raise SandboxError(f"The container engine does not have the image {code(image)}.", "Build or pull it.")
        return replace(self, image=image)

    def clear(self, run_id: str) -> None:
        """Remove any container of this run, such as one left by a crash."""
        if self.engine:
            container.remove(self.engine, f"budwood-{run_id}-")

    @contextlib.contextmanager
    def start(self, run_id: str, seconds: int) -> Iterator["subprocess.Popen[bytes]"]:
        """Start the guest program. Nothing of it is left when the block ends."""
        if self.engine:
            name = f"budwood-{run_id}-{secrets.token_hex(3)}"
            argv = ["python", "-m", sandbox_program()]
            command = container.run_command(
                self.engine, self.image, name, argv, seconds=seconds, memory_mb=self.memory_mb
            )
        else:
            path = [os.path.abspath(entry) for entry in sys.path if entry]  # noqa: PTH100
            command = [
                sys.executable,
                "-I",
                "-c",
                f"import sys; sys.path[:] = {path!r}; import {sandbox_program()} as g; g.main()",
            ]
        pipe = subprocess.PIPE
        with tempfile.TemporaryDirectory(prefix="budwood-") as scratch:
            environment: dict[str, str] | None = None if self.engine else {}
            process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=scratch, env=environment, start_new_session=True
            )
            ended_by_itself = False
            try:
                yield process
                with contextlib.suppress(subprocess.TimeoutExpired):
                    ended_by_itself = process.wait(_EXIT_SECONDS) == 0
            finally:
                if not (self.engine and ended_by_itself):
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
                    self.clear(run_id)


def choose_sandbox(operator: Operator, may_fall_back: bool) -> Sandbox:
    """Use a container unless the operator asked for a process, or there is none and falling back is allowed."""
    image, memory_mb = operator.sandbox_image, operator.sandbox_memory_mb
    if operator.sandbox == "process":
        return Sandbox(None, image, memory_mb, runs_untrusted_code=True)
    if engine := container.find_engine(image):
        return Sandbox(engine, image, memory_mb, runs_untrusted_code=True)
    if may_fall_back and operator.sandbox is None:
        return Sandbox(None, image, memory_mb, runs_untrusted_code=False)
    raise SandboxError(f"No container engine here has the image {code(image)}.", _build_hint(image))


def _build_hint(image: str) -> str:
    return f"Install podman or Docker, and run {code(f'podman build -t {image} .')} in budwood's source folder."
