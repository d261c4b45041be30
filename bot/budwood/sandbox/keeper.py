"""The program that runs one case's commands and touches its files, and ends whatever they started.

It is started afresh for each case, so it imports only the standard library. It answers one JSON request a line on the
socket that is its standard input. Being a process of its own, it can follow any path or link that an agent gives it
without reaching the guest's memory or its channel to the broker.
"""

import base64
import contextlib
import ctypes
import fcntl
import json
import os
import select
import signal
import socket
import struct
import sys
import tempfile
import time
from pathlib import Path

OUTPUT_BYTES = 8000
_FILE_BYTES = 16_000_000

_NEW_USER_MOUNTS_AND_NETWORK = 0x10000000 | 0x20000 | 0x40000000
_BIND = 0x1000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_SET_DUMPABLE, _SET_CHILD_SUBREAPER = 4, 36


def _libc(function: str, *arguments: int | bytes | None) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), f"{function} failed")


def hide_this_process() -> None:
    """Keep other processes of the same user from opening this one's memory and descriptors through `/proc`."""
    if sys.platform == "linux":
        _libc("prctl", _SET_DUMPABLE, 0, 0, 0, 0)


def end_processes_of(keeper: int) -> None:
    """Kill a keeper's children and the rest of its session, until none is left. Orphans become its children."""
    while True:
        found = []
        for stat in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError, ValueError):
                state, parent, _, session = (stat / "stat").read_bytes().rpartition(b")")[2].split()[:4]
                if state != b"Z" and keeper in (int(parent), int(session)) and int(stat.name) != keeper:
                    os.kill(int(stat.name), signal.SIGKILL)
                    found.append(stat)
        if not found:
            return
        time.sleep(0.002)


def _isolate() -> None:
    """Take a loopback interface of our own, and make the working directory our `/tmp`."""
    user, group = os.getuid(), os.getgid()
    _libc("unshare", _NEW_USER_MOUNTS_AND_NETWORK)
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        Path("/proc/self", name).write_text(text)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    if not Path(sys.executable).is_relative_to("/tmp"):  # Otherwise Python itself would be hidden.
        _libc("mount", b".", b"/tmp", None, _BIND, None)
        os.chdir("/tmp")


class _Output:
    """The start and the end of what a command prints, however much that is."""

    def __init__(self) -> None:
        self._kept, self._total = b"", 0

    def add(self, data: bytes) -> None:
        self._kept, self._total = self._kept + data, self._total + len(data)
        if self._total > OUTPUT_BYTES:
            self._kept = self._kept[: OUTPUT_BYTES // 2] + self._kept[-OUTPUT_BYTES // 2 :]

    def __str__(self) -> str:
        gap = f"\n[{self._total - OUTPUT_BYTES} bytes left out]\n" if self._total > OUTPUT_BYTES else ""
        return (
            gap.encode()
            .join([self._kept[: OUTPUT_BYTES // 2], self._kept[OUTPUT_BYTES // 2 :]])
            .decode(errors="replace")
        )


class _Keeper:
    def __init__(self) -> None:
        self._channel = socket.socket(fileno=0)
        self._pipes: dict[int, _Output] = {}
        self.groups: list[int] = []

    def serve(self) -> None:
        requests = self._channel.makefile("rb")
        while True:
            while 0 not in self._drain(None):
                pass
            if not (line := requests.readline()):
                return
            action, *arguments = json.loads(line)
            try:
                answer = {"value": getattr(self, action)(*arguments)}
            except (OSError, ValueError) as error:
                answer = {"error": getattr(error, "strerror", None) or str(error)}
            self._channel.sendall(json.dumps(answer, ensure_ascii=False).encode(errors="replace") + b"\n")

    def _drain(self, seconds: float | None) -> list[int]:
        """Take output from every command, so that one left in the background never blocks on a full pipe."""
        ready: list[int] = select.select([0, *self._pipes], [], [], seconds)[0]
        for pipe in filter(None, ready):
            if data := os.read(pipe, 1 << 20):
                self._pipes[pipe].add(data)
            else:
                os.close(pipe)
                del self._pipes[pipe]
        return ready

    def enter(self, folder: str) -> str:
        """Move from the root to the working directory, and give the root's path as commands see it."""
        root = Path.cwd()
        Path(folder).mkdir(exist_ok=True)
        os.chdir(folder)
        return str(root)

    def run(self, command: str, seconds: float, environment: dict[str, str]) -> tuple[int | None, str]:
        pipe, end = os.pipe()
        output = self._pipes[pipe] = _Output()
        # The command goes in by standard input, since any process can read another's arguments.
        with tempfile.TemporaryFile() as script, open(end, "wb"):  # noqa: PTH123
            script.write(command.encode())
            script.seek(0)
            redirections = [(os.POSIX_SPAWN_DUP2, source, to) for to, source in enumerate([script.fileno(), end, end])]
            argv = ["bash", "-c", 'read -rd ""; eval "$REPLY"']
            shell = os.posix_spawnp(
                "bash", argv, environment, file_actions=redirections, setpgroup=0, setsigdef=[signal.SIGPIPE]
            )
        self.groups.append(shell)
        status = self._wait(shell, time.monotonic() + seconds)
        self._drain(0)
        return status, str(output)

    def _wait(self, shell: int, deadline: float) -> int | None:
        while time.monotonic() < deadline and 0 not in self._drain(0.003):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == shell:
                    status = os.waitstatus_to_exitcode(ended[1])
                    return status if status >= 0 else 128 - status
        os.killpg(shell, signal.SIGKILL)
        return None

    def read(self, path: str, start: int, length: int) -> str:
        return self._text(path)[start : start + length]

    def contains(self, path: str, text: str) -> bool:
        return Path(path).is_file() and text in self._text(path)

    def _text(self, path: str) -> str:
        with self._plain_file(path).open(encoding="utf-8", errors="replace", newline="") as file:
            return file.read(_FILE_BYTES)

    def read_base64(self, path: str, length: int) -> str:
        with self._plain_file(path).open("rb") as file:
            return base64.b64encode(file.read(length)).decode()

    def write(self, path: str, text: str, executable: bool) -> None:
        self._write(path, text.encode(), executable)

    def write_base64(self, path: str, data: str, executable: bool) -> None:
        self._write(path, base64.b64decode(data), executable)

    def _write(self, path: str, data: bytes, executable: bool) -> None:
        file = self._plain_file(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        if executable:
            file.chmod(0o755)

    def _plain_file(self, path: str) -> Path:
        """Refuse a pipe or device, on which we could wait for ever."""
        if Path(path).exists() and not Path(path).is_file():
            raise ValueError("Not a plain file")
        return Path(path)

    def find(self, pattern: str) -> dict[str, int]:
        """Give the paths that match, each with the time of its last change, or 0 if it is no file."""
        pattern += "/*" if pattern.endswith("**") else ""
        # A name such as `[id].tsx` stands for itself too.
        paths = sorted({*Path().glob(pattern), *filter(Path.exists, [Path(pattern)])})
        return {str(path): path.stat().st_mtime_ns if path.is_file() else 0 for path in paths}

    def listen(self) -> None:
        """Hand over a socket that listens on our loopback, which the guest cannot otherwise reach."""
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.send_fds(self._channel, [b" "], [server.fileno()])

    def free_port(self) -> int:
        with socket.create_server(("127.0.0.1", 0)) as server:
            return int(server.getsockname()[1])


def main(mode: str) -> None:
    if mode != "shared":
        _isolate()
    if mode == "probe":
        return
    if sys.platform == "linux":
        _libc("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    hide_this_process()
    keeper = _Keeper()
    try:
        with contextlib.suppress(ConnectionError):
            keeper.serve()
    finally:
        end_processes_of(os.getpid())
        for group in keeper.groups if sys.platform != "linux" else ():  # With no /proc, these are all that we know.
            with contextlib.suppress(OSError):
                os.killpg(group, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


if __name__ == "__main__":
    main(sys.argv[1])
