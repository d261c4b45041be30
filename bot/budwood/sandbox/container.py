"""Commands for a container engine: find one, run an isolated container, remove it."""

import contextlib
import json
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from budwood.base.errors import SandboxError
from budwood.sandbox.limits import MOST_PROCESSES

_LABEL = "budwood"
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY", "NO_PROXY")


def find_engine(image: str) -> str | None:
    """Return the path of podman, or else docker, if its engine answers and has the image."""
    for engine in filter(None, map(shutil.which, ("podman", "docker"))):
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            _ask(engine, "image", "inspect", "--format={{.Id}}", "--", image, seconds=15)
            return engine
    return None


def any_engine(*names: str) -> str:
    """Return the path of the first of these whose engine answers."""
    for engine in filter(None, map(shutil.which, names)):
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            _ask(engine, "info", seconds=30)
            return engine
    raise SandboxError("Neither podman nor Docker answers here.", "Install one of them, or start its engine.")


def holdings(engine: str, image: str) -> frozenset[str]:
    """Give the agents and packages that an image was built with, each as its installer was given it."""
    try:
        labels = json.loads(_ask(engine, "image", "inspect", "--format={{json .Config.Labels}}", "--", image))
    except (OSError, subprocess.SubprocessError) as error:
        raise SandboxError("The container engine did not answer.", "Run `budwood doctor`.") from error
    return frozenset((labels or {}).get("budwood.holds", "").split())


def run_command(
    engine: str, image: str, name: str, argv: Sequence[str], *, seconds: int, memory_mb: int, is_roomy: bool = False
) -> list[str]:
    """Return a command that runs `argv` with no network, mount, privilege or variable of the host.

    Killing that command leaves the container running, so call `remove` afterwards. Only podman enforces `seconds`.
    There is no init process, since any command could open its copy of our standard input and output.
    Run it from a scratch folder: podman leaves a file named `oom` there when memory runs out.
    Real agents need one that `is_roomy`, since each has dozens of threads and unpacks files in its home.
    """
    if Path(engine).name.startswith("podman"):
        particular = [f"--timeout={seconds}", "--read-only-tmpfs=false", "--http-proxy=false"]
    else:
        # Docker copies in the client's proxy settings, which may contain a password, unless they are already set.
        particular = [f"--env={spelling}=" for proxy in _PROXIES for spelling in (proxy, proxy.lower())]
    return [
        engine,
        "run",
        "--rm",
        "--interactive",
        "--pull=never",
        "--no-healthcheck",
        "--log-driver=none",
        f"--name={name}",
        f"--label={_LABEL}",
        "--network=none",
        "--read-only",
        f"--tmpfs=/tmp:rw,exec,nosuid,nodev,size={1024 if is_roomy else 256}m,mode=1777",
        "--workdir=/tmp",
        "--env=HOME=/tmp",
        "--user=65534:65534",
        "--cap-drop=all",
        "--security-opt=no-new-privileges",
        f"--memory={memory_mb}m",
        f"--memory-swap={memory_mb}m",
        "--cpus=1",
        f"--pids-limit={1024 if is_roomy else MOST_PROCESSES}",
        # An engine's default ulimits can exceed the host's hard limits, and then nothing starts.
        "--ulimit=nofile=1024:1024",
        "--ulimit=nproc=4096:4096",
        *particular,
        "--",
        image,
        *argv,
    ]


def remove(engine: str, name_prefix: str) -> None:
    """End and remove, with no grace period, every budwood container whose name starts with `name_prefix`."""
    at_once = ["--time=0"] if Path(engine).name.startswith("podman") else []
    try:
        if names := _list_names(engine, name_prefix):
            # This fails when a container removes itself first, so go by what is left.
            with contextlib.suppress(subprocess.CalledProcessError):
                _ask(engine, "rm", "--force", *at_once, *names)
                return
            if _list_names(engine, name_prefix, running_only=True):
                raise SandboxError(f"A sandbox named {name_prefix}* is still running.", hint=_look_up(engine))
    except (OSError, subprocess.SubprocessError) as error:
        raise SandboxError("The container engine did not answer.", hint=_look_up(engine)) from error


def _look_up(engine: str) -> str:
    return f"Run `{Path(engine).name} ps --filter label={_LABEL}` and remove what is left."


def _list_names(engine: str, prefix: str, *, running_only: bool = False) -> list[str]:
    scope = [] if running_only else ["--all"]
    names = _ask(engine, "ps", *scope, f"--filter=label={_LABEL}", "--format={{.Names}}").split()
    return [name for name in names if name.startswith(prefix)]


def _ask(*command: str, seconds: int = 60) -> str:
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True, timeout=seconds
    ).stdout
