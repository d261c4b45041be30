"""The guest's handle on a keeper: a shell and files in a folder, of which no process outlives the block."""

import contextlib
import functools
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from budwood.sandbox import keeper

_KEEPER = (sys.executable, "-I", "-S", "-X", "utf8", keeper.__file__)
_GRACE_SECONDS = 30


class ShellEndedError(Exception):
    """The keeper was killed, stopped answering, or was told to `abort`."""


class Shell:
    """A file operation that fails raises `OSError`, with the cause as its text."""

    def __init__(self, channel: socket.socket, folder: str) -> None:
        self._channel, self._answers = channel, channel.makefile("rb")
        self.root: str = self.ask("enter", folder)
        """The path of the folder above the working directory, as commands see it."""
        path = f"{Path(sys.executable).parent}:{os.environ.get('PATH', '/usr/local/bin:/usr/bin:/bin')}"
        if os.getpid() == 1:  # In the image, the Python that has the skills' packages comes first.
            path = f"/opt/skills/bin:{path}"
        self.environment = {"PATH": path, "LANG": "C.UTF-8", "HOME": self.root, "TMPDIR": self.root}

    def ask(self, action: str, *arguments: object, seconds: float = 0) -> Any:
        """Call one of the keeper's methods."""
        with self._talking(seconds):
            self._channel.sendall(json.dumps([action, *arguments]).encode() + b"\n")
            answer = json.loads(self._answers.readline())
        if "error" in answer:
            raise OSError(answer["error"])
        return answer["value"]

    def run(self, command: str, seconds: float, **variables: str) -> tuple[int | None, str]:
        """Give a command's exit status, or None if its time ran out, and the start and end of its output."""
        status, output = self.ask("run", command, seconds, self.environment | variables, seconds=seconds)
        return status, output

    def listen(self) -> socket.socket:
        """Open a port that commands can reach on 127.0.0.1."""
        with self._talking(0):
            self._channel.sendall(b'["listen"]\n')
            (descriptor,) = socket.recv_fds(self._channel, 1, 1)[1]
            self._answers.readline()
        return socket.socket(fileno=descriptor)

    def abort(self) -> None:
        """End every command now. Any thread may call this."""
        with contextlib.suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)

    @contextlib.contextmanager
    def _talking(self, seconds: float) -> Iterator[None]:
        try:
            self._channel.settimeout(seconds + _GRACE_SECONDS)
            yield
        except (OSError, ValueError) as error:
            raise ShellEndedError("its shell ended") from error


@functools.cache
def can_isolate() -> bool:
    """Tell whether a keeper can have ports and a `/tmp` of its own. Docker's default seccomp profile says no."""
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run([*_KEEPER, "probe"], cwd=folder, capture_output=True).returncode == 0


@contextlib.contextmanager
def open_shell(root: Path, folder: str, isolated: bool) -> Iterator[Shell]:
    """Work in a folder of `root`. An isolated shell has its own ports, and sees `root` as `/tmp`."""
    ours, theirs = socket.socketpair()
    with theirs:
        command = [*_KEEPER, "isolated" if isolated else "shared"]
        process = subprocess.Popen(command, stdin=theirs.fileno(), cwd=root, env={}, start_new_session=True)
    try:
        yield Shell(ours, folder)
    finally:
        with ours, contextlib.suppress(OSError):
            ours.shutdown(socket.SHUT_RDWR)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(5)
        if process.returncode != 0:
            keeper.end_processes_of(process.pid)
            process.kill()
            process.wait()
