"""One case's directory, with its skills and whatever runs there. Nothing of it is left for the next case."""

import base64
import contextlib
import os
import posixpath
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath

from budwood.artifacts.model import Version
from budwood.base.binary import is_binary, unpack
from budwood.base.secrets.scan import mask_secrets
from budwood.cases.model import Case
from budwood.harnesses.attempt import UnscoredError
from budwood.harnesses.documents.viewing import bytes_needed, format_of
from budwood.sandbox.shell import Shell, ShellEndedError, can_isolate, open_shell

_MOST_READ, _MOST_NAMED = 12, 60
_NO_OUTPUT = {".git", "__pycache__", "node_modules", ".venv"}
_PLACES = ("**", "../*", "../out*/**")
_MATCHED_CHARACTERS = 2_000_000
_ONE_AT_A_TIME = threading.Lock()


def skills_of(version: Version) -> dict[str, dict[str, str]]:
    """Give the files of each skill that the agent has, by the path of its main file. The version's own is first."""
    mains = [path for path in version.alongside if posixpath.basename(path).lower() == "skill.md"]
    binaries = {path: blob.content for path, blob in version.binaries.items()}
    own = {version.main: {**binaries, **version.assets, **version.files}} if version.text else {}
    return own | dict.fromkeys(mains, version.alongside)


def place_of(version: Version, path: str, skills: str) -> str | None:
    """Say where an installed skill's path to a shared page leads, unless that is outside the case's own folder."""
    folder = PurePosixPath(version.main).parent
    from_skill = posixpath.relpath(f"/{path}", f"/{folder}")
    place = posixpath.normpath(f"{skills}/{folder.name or 'skill'}/{from_skill}")
    return None if place.startswith("../../") else place


def folder_of(main: str, skills: str) -> str:
    return f"{skills}/{PurePosixPath(main).parent.name or 'skill'}"


def installed(version: Version, skills: str, more: Mapping[str, str]) -> dict[str, str]:
    """Give the files of the agent's skills, and `more`, by their paths from the working directory."""
    found = dict(more)
    for main, files in reversed(skills_of(version).items()):
        source = PurePosixPath(main).parent
        inside = [path for path in files if PurePosixPath(path).is_relative_to(source)]
        found |= {f"{folder_of(main, skills)}/{PurePosixPath(p).relative_to(source)}": files[p] for p in inside}
    for path, text in version.shared.items():
        if place := place_of(version, path, skills):
            found.setdefault(place, text)
    return found


class Workspace(contextlib.ExitStack):
    """The skills go in the folder `skills`, which like each of `more` files is named from the working directory."""

    def __init__(self, version: Version, case: Case, skills: str, seconds: float, more: Mapping[str, str]) -> None:
        super().__init__()
        self._case, self._skills, self.seconds = case, posixpath.normpath(skills), seconds
        self._before: dict[str, int] = {}
        self._main = version.main
        self._installed = installed(version, self._skills, more)

    def folder_of(self, main: str) -> str:
        """Say where the skill with this main file is installed."""
        return folder_of(main, self._skills)

    def is_of_a_skill(self, path: str) -> bool:
        work = f"{self.shell.root}/work"
        return posixpath.relpath(posixpath.join(work, path), work) in self._installed

    @cached_property
    def shell(self) -> Shell:
        """Start on first use, so that a case with only mocked tools waits for no other."""
        try:
            shell = self.enter_context(fresh_shell())
            shell.environment["SKILL_DIR"] = posixpath.normpath(f"{shell.root}/work/{self.folder_of(self._main)}")
            shell.environment["PORT"] = str(8000 if can_isolate() else shell.ask("free_port"))
            self._set_up(shell)
        except (OSError, ShellEndedError) as error:
            raise UnscoredError(f"The case's directory could not be prepared: {error}.") from error
        return shell

    def _set_up(self, shell: Shell) -> None:
        for path, text in self._installed.items():
            put(shell, path, text, not path.lower().endswith(".md"))
        for path, text in self._case.files.items():
            if posixpath.normpath(path).split("/")[0] in ("", ".."):
                raise UnscoredError(f"The case's file {path} is outside its directory.")
            put(shell, path, text, text.startswith("#!"))
        for command in self._case.setup:
            status, output = shell.run(command, self.seconds)
            if status != 0:
                ending = "ran out of time" if status is None else f"exited with {status}"
                raise UnscoredError(f"The case's setup {ending}: {mask_secrets(output)[-300:]}".strip())
        self._before = {path: time for place in _PLACES for path, time in shell.ask("find", place).items()}

    def find(self, pattern: str) -> list[str]:
        return list(self._find(pattern))

    def contains(self, path: str, text: str) -> bool:
        with contextlib.suppress(OSError):
            return bool(self.shell.ask("contains", path, text))
        return False

    def text(self, path: str) -> str | None:
        with contextlib.suppress(OSError):
            return str(self.shell.ask("read", path, 0, _MATCHED_CHARACTERS))
        return None

    def created(self) -> list[str]:
        return [path for path, time in self._find("**").items() if time and path not in self._before]

    def status(self, command: str) -> int | None:
        with contextlib.suppress(OSError):
            return self.shell.run(command, self.seconds)[0]
        return None

    def written(self) -> Iterator[tuple[str, bytes | None]]:
        changed = [path for path, time in self._outputs().items() if time and time != self._before.get(path)]
        paths = sorted((path for path in changed if not _NO_OUTPUT & set(path.split("/"))), key=_importance)
        for number, path in enumerate(paths[:_MOST_NAMED]):
            data = None
            with contextlib.suppress(OSError):
                if number < _MOST_READ:
                    data = base64.b64decode(self.shell.ask("read_base64", path, bytes_needed(path)))
            yield path, data

    def _outputs(self) -> dict[str, int]:
        """The folder above is an agent's home and its `/tmp`, where it may well leave a document."""
        found = {path: time for place in _PLACES for path, time in self._find(place).items()}
        return {path: time for path, time in found.items() if format_of(path) or not path.startswith("../")}

    def _find(self, pattern: str) -> dict[str, int]:
        """Leave the skills out, or a skill that merely mentions the right answer would pass."""
        found: dict[str, int] = {}
        with contextlib.suppress(OSError):
            found = self.shell.ask("find", pattern)
        return {
            path: changed for path, changed in found.items() if not PurePosixPath(path).is_relative_to(self._skills)
        }


def put(shell: Shell, path: str, content: str, is_executable: bool) -> None:
    if is_binary(content):
        shell.ask("write_base64", path, base64.b64encode(unpack(content)).decode(), is_executable)
    else:
        shell.ask("write", path, content, is_executable)


def _importance(path: str) -> tuple[bool, bool, str]:
    """Documents come first, and what an agent's program keeps in hidden folders comes last."""
    is_hidden = any(part.startswith(".") and part != ".." for part in path.split("/"))
    return is_hidden, not format_of(path), path


@contextlib.contextmanager
def fresh_shell() -> Iterator[Shell]:
    with contextlib.ExitStack() as stack:
        if not can_isolate():
            stack.enter_context(_ONE_AT_A_TIME)
            if os.getpid() == 1:  # We are alone in a container, so whatever appears in /tmp is this case's.
                stack.callback(_clear_tmp, set(Path("/tmp").iterdir()))
        root = stack.enter_context(tempfile.TemporaryDirectory(prefix="case-", ignore_cleanup_errors=True))
        if not can_isolate() and os.getpid() == 1:
            # A real agent puts its directory in its prompt, which is cached only if it is the same for every case.
            with contextlib.suppress(OSError):
                root = str(Path(root).rename("/tmp/case-only"))
        yield stack.enter_context(open_shell(Path(root), "work", can_isolate()))


def _clear_tmp(keep: set[Path]) -> None:
    if left := set(Path("/tmp").iterdir()) - keep:
        subprocess.run(["rm", "-rf", "--", *left], capture_output=True)
