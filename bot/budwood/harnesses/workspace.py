"""One case's directory, with its skills and whatever runs there. Nothing of it is left for the next case."""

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
from budwood.base.secrets.scan import mask_secrets
from budwood.cases.model import Case
from budwood.harnesses.attempt import UnscoredError
from budwood.sandbox.shell import Shell, ShellEndedError, can_isolate, open_shell

_WRITTEN_FILES, _WRITTEN_CHARACTERS = 8, 20_000
_ONE_AT_A_TIME = threading.Lock()


def skills_of(version: Version) -> dict[str, dict[str, str]]:
    """Give the files of each skill that the agent has, by the path of its main file. The version's own is first."""
    mains = [path for path in version.alongside if posixpath.basename(path).lower() == "skill.md"]
    own = {version.main: {**version.assets, **version.files}} if version.text else {}
    return own | dict.fromkeys(mains, version.alongside)


def place_of(version: Version, path: str, skills: str) -> str | None:
    """Say where an installed skill's path to a shared page leads, unless that is outside the case's own folder."""
    folder = PurePosixPath(version.main).parent
    from_skill = posixpath.relpath(f"/{path}", f"/{folder}")
    place = posixpath.normpath(f"{skills}/{folder.name or 'skill'}/{from_skill}")
    return None if place.startswith("../../") else place


class Workspace(contextlib.ExitStack):
    """The skills go in the folder `skills`, which like each of `more` files is named from the working directory."""

    def __init__(self, version: Version, case: Case, skills: str, seconds: float, more: Mapping[str, str]) -> None:
        super().__init__()
        self._case, self._skills, self.seconds = case, posixpath.normpath(skills), seconds
        self._before: dict[str, int] = {}
        self._main = version.main
        self._installed = dict(more)
        for main, files in reversed(skills_of(version).items()):
            source = PurePosixPath(main).parent
            inside = [path for path in files if PurePosixPath(path).is_relative_to(source)]
            self._installed |= {
                f"{self.folder_of(main)}/{PurePosixPath(p).relative_to(source)}": files[p] for p in inside
            }
        for path, text in version.shared.items():
            if place := place_of(version, path, self._skills):
                self._installed.setdefault(place, text)

    def folder_of(self, main: str) -> str:
        """Say where the skill with this main file is installed."""
        return f"{self._skills}/{PurePosixPath(main).parent.name or 'skill'}"

    @cached_property
    def shell(self) -> Shell:
        """Start on first use, so that a case with only mocked tools waits for no other."""
        try:
            shell = self.enter_context(_fresh_shell())
            shell.environment["SKILL_DIR"] = posixpath.normpath(f"{shell.root}/work/{self.folder_of(self._main)}")
            shell.environment["PORT"] = str(8000 if can_isolate() else shell.ask("free_port"))
            self._set_up(shell)
        except (OSError, ShellEndedError) as error:
            raise UnscoredError(f"The case's directory could not be prepared: {error}.") from error
        return shell

    def _set_up(self, shell: Shell) -> None:
        for path, text in self._installed.items():
            shell.ask("write", path, text, not path.lower().endswith(".md"))
        for path, text in self._case.files.items():
            if posixpath.normpath(path).split("/")[0] in ("", ".."):
                raise UnscoredError(f"The case's file {path} is outside its directory.")
            shell.ask("write", path, text, text.startswith("#!"))
        for command in self._case.setup:
            status, output = shell.run(command, self.seconds)
            if status != 0:
                ending = "ran out of time" if status is None else f"exited with {status}"
                raise UnscoredError(f"The case's setup {ending}: {mask_secrets(output)[-300:]}".strip())
        self._before = shell.ask("find", "**")

    def find(self, pattern: str) -> list[str]:
        return list(self._find(pattern))

    def contains(self, path: str, text: str) -> bool:
        with contextlib.suppress(OSError):
            return bool(self.shell.ask("contains", path, text))
        return False

    def status(self, command: str) -> int | None:
        with contextlib.suppress(OSError):
            return self.shell.run(command, self.seconds)[0]
        return None

    def written(self) -> dict[str, str]:
        paths = [path for path, changed in self._find("**").items() if changed and changed != self._before.get(path)]
        texts = {}
        for path in [path for path in paths if not {".git", "__pycache__"} & set(path.split("/"))][:_WRITTEN_FILES]:
            with contextlib.suppress(OSError):
                text = self.shell.ask("read", path, 0, _WRITTEN_CHARACTERS)
                texts[path] = "(not text)" if "\0" in text else mask_secrets(text)
        return texts

    def _find(self, pattern: str) -> dict[str, int]:
        """Leave the skills out, or a skill that merely mentions the right answer would pass."""
        found: dict[str, int] = {}
        with contextlib.suppress(OSError):
            found = self.shell.ask("find", pattern)
        return {
            path: changed for path, changed in found.items() if not PurePosixPath(path).is_relative_to(self._skills)
        }


@contextlib.contextmanager
def _fresh_shell() -> Iterator[Shell]:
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
