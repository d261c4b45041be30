"""Running the repository's test command on a copy of its files, in the sandbox."""

import base64
import contextlib
from collections.abc import Mapping
from pathlib import Path

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.base.values import Value
from budwood.models.calls import Ask
from budwood.repository.tree import CommitTree
from budwood.sandbox.limits import BREACHES, Limit, limit_shown_by, watching
from budwood.sandbox.protocol import Job
from budwood.sandbox.shell import ShellEndedError, open_shell

MAX_TREE_BYTES = 100_000_000
_TAIL_CHARACTERS = 2000


class CommandResult(Value):
    status: int | None
    """None when it was stopped."""
    output: str
    limit: Limit | None = None
    """The limit of the sandbox that it ran into."""
    rewrote: tuple[str, ...] = ()
    """The guarded files that it changed or removed."""

    @property
    def passed(self) -> bool:
        return self.status == 0 and not self.limit and not self.rewrote

    @property
    def ending(self) -> str:
        """Words that can follow the command."""
        if self.limit:
            return BREACHES[self.limit]
        if self.rewrote:
            return f"changed {code(self.rewrote[0])} as it ran"
        return "killed its own shell" if self.status is None else f"exited {self.status}"

    @property
    def last_words(self) -> str:
        return f" Its last words: {code(self.output[-300:], 300)}." if self.output.strip() else ""


class CommandJob(Job[CommandResult]):
    job_name = "command"

    command: str
    seconds: int
    files: dict[str, str]
    """Each file's bytes, in base64."""
    executables: tuple[str, ...]
    attempt: str
    """Tells one run of a command from another, so that a second opinion is a fresh one."""
    guarded: tuple[str, ...] = ()
    """The files that must be the same afterwards."""

    links: dict[str, str] = {}
    """The file that each linked path leads to."""

    @classmethod
    def on(cls, tree: CommitTree, command: str, seconds: int, attempt: str = "") -> "CommandJob":
        check_tree_size(tree)
        files = {path: base64.b64encode(tree.read(path)).decode() for path in tree.paths if path not in tree.links}
        executables = tuple(path for path in files if tree.mode(path) == "100755")
        return cls(
            command=command,
            seconds=seconds,
            files=files,
            executables=executables,
            attempt=attempt,
            links=dict(tree.links),
        )

    def with_files(self, files: Mapping[str, str | None]) -> "CommandJob":
        """Add, replace or, given None, remove some files."""
        files = {self.links.get(path, path): text for path, text in files.items()}
        kept = {path: data for path, data in self.files.items() if path not in files}
        given = {path: base64.b64encode(text.encode()).decode() for path, text in files.items() if text is not None}
        return self.model_copy(update={"files": kept | given})

    def perform(self, ask: Ask) -> CommandResult:
        root = Path("repository").resolve()
        root.mkdir()
        for path, data in self.files.items():
            file = (root / path).resolve()
            if not file.is_relative_to(root):
                raise ValueError(f"{path} leads outside the repository")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(base64.b64decode(data))
            file.chmod(0o755 if path in self.executables else 0o644)
        for path, target in self.links.items():
            link = root / path
            if not link.parent.resolve().is_relative_to(root):
                raise ValueError(f"{path} leads outside the repository")
            if target in self.files and path not in self.files:
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(root / target)
        before = {path: _stamp(root / path) for path in self.guarded if path in self.files}
        result = run_shell(self.command, root, self.seconds)
        return result.model_copy(update={"rewrote": tuple(p for p in before if _stamp(root / p) != before[p])})


def _stamp(file: Path) -> tuple[int, ...] | None:
    """A write changes this even if it puts the old text back."""
    with contextlib.suppress(OSError):
        facts = file.lstat()
        return facts.st_ino, facts.st_size, facts.st_mtime_ns
    return None


def check_tree_size(tree: CommitTree) -> None:
    size = sum(tree.size(path) for path in tree.paths if path not in tree.links)
    if size > MAX_TREE_BYTES:
        raise InputError(
            f"The repository contains {size:,} bytes; a command can be run on at most {MAX_TREE_BYTES:,}.",
            "Remove `test_command` and `benchmarks`, and run them in your own CI.",
        )


def run_shell(command: str, folder: Path, seconds: float) -> CommandResult:
    """Run a command and end whatever it started. Only the end of its output is kept."""
    status, output, limit = None, "", None
    with (
        open_shell(folder.parent, folder.name, isolated=False) as shell,
        watching(shell.abort) as reached,
        contextlib.suppress(ShellEndedError),
    ):
        status, output = shell.run(command, seconds)
        limit = limit_shown_by(status, output)
    return CommandResult(status=status, output=output[-_TAIL_CHARACTERS:], limit=next(iter(reached), limit))
