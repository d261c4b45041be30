"""Choosing between a container and a child process, and starting one."""

import contextlib
import functools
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

BUILD_HINT = "Run `budwood image`, which needs podman or Docker."
_EXIT_SECONDS = 5
_AGENT_MEMORY_MB = 4096
_MEMORY_MB_AN_AGENT = 800


@dataclass(frozen=True)
class Sandbox:
    engine: str | None
    """None for a child process."""
    image: str
    memory_mb: int
    runs_untrusted_code: bool
    agent: str = ""
    """The real agent that cases run in, if any."""
    agent_package: str = ""

    @functools.cached_property
    def holdings(self) -> frozenset[str]:
        return container.holdings(self.engine, self.image) if self.engine else frozenset()

    @property
    def agents_at_once(self) -> int:
        return max(1, min(8, self.memory_mb // _MEMORY_MB_AN_AGENT))

    @property
    def kind(self) -> str:
        return "container" if self.engine else "process"

    def require_code(self, what: str) -> None:
        """Refuse to run a repository's or a model's code where the operator has not agreed to it."""
        if self.agent and self.agent_package not in self.holdings:
            lack = f"the image {code(self.image)} does not contain {code(self.agent_package)}"
            if not self.engine:
                lack = "that runs only in a container"
            unset = " Unset `BUDWOOD_SANDBOX` too." if not self.engine and self.runs_untrusted_code else ""
            raise SandboxError(
                f"{what} needs the agent {code(self.agent)}, and {lack}.",
                f"Run {code(f'budwood image --agent {self.agent}')}, which needs podman or Docker.{unset}",
            )
        if not self.runs_untrusted_code:
            raise SandboxError(
                f"{what} runs code, and there is no container to run it in.",
                f"{BUILD_HINT} For trusted code that is not from a fork, `BUDWOOD_SANDBOX=process` runs it here.",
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

    def for_agent(self, name: str, package: str, operator: Operator) -> "Sandbox":
        """Make room for a real agent. A limit on memory that the operator has set still holds."""
        memory_mb = self.memory_mb if "sandbox_memory_mb" in operator.model_fields_set else _AGENT_MEMORY_MB
        return replace(self, agent=name, agent_package=package, memory_mb=memory_mb)

    def clear(self, run_id: str) -> None:
        """Remove any container of this run, such as one left by a crash."""
        if self.engine:
            container.remove(self.engine, f"budwood-{run_id}-")

    @contextlib.contextmanager
    def start(self, run_id: str, seconds: int) -> Iterator["subprocess.Popen[bytes]"]:
        """Start the guest program. Nothing of it is left when the block ends."""
        name = f"budwood-{run_id}-{secrets.token_hex(3)}"
        if self.engine:
            argv = ["python", "-m", sandbox_program()]
            command = container.run_command(
                self.engine,
                self.image,
                name,
                argv,
                seconds=seconds,
                memory_mb=self.memory_mb,
                is_roomy=bool(self.agent),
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
                    if self.engine:
                        container.remove(self.engine, name)


def choose_sandbox(operator: Operator, may_fall_back: bool) -> Sandbox:
    """Use a container unless the operator asked for a process, or there is none and falling back is allowed."""
    image, memory_mb = operator.sandbox_image, operator.sandbox_memory_mb
    if operator.sandbox == "process":
        return Sandbox(None, image, memory_mb, runs_untrusted_code=True)
    if engine := container.find_engine(image):
        return Sandbox(engine, image, memory_mb, runs_untrusted_code=True)
    if may_fall_back and operator.sandbox is None:
        return Sandbox(None, image, memory_mb, runs_untrusted_code=False)
    raise SandboxError(f"No container engine here has the image {code(image)}.", BUILD_HINT)
