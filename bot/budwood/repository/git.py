"""Changing a git repository through its objects and refs alone. Only `fast_forward` touches the work tree."""

import base64
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import git
from filelock import FileLock

from budwood.errors import BudwoodError, InputError
from budwood.reports.text import code, listed
from budwood.repository.reader import Reader

_AUTHOR = {"NAME": "budwood", "EMAIL": "budwood@users.noreply.github.com"}
_ABSENT = "0" * 40


class RemoteError(BudwoodError):
    """The remote could not be reached, or refused us. Trying again later may work."""


class ConflictError(BudwoodError):
    """Two changes touch the same lines."""


@dataclass(frozen=True)
class Remote:
    url: str
    token: Callable[[], str]
    """Called for each transfer, since a run can outlast a token."""


class Repository(Reader):
    def __init__(self, path: Path, remote: Remote | None = None) -> None:
        super().__init__(path)
        self.remote = remote
        self.has_pushed = False

    @classmethod
    def clone(cls, remote: Remote, path: Path, prefix: str = "") -> "Repository":
        """Make a bare copy of every branch, or of those that begin with `prefix`. The token is stored nowhere in it."""
        git.Repo.init(path, bare=True, mkdir=True).close()
        repository = cls(path, remote)
        repository.fetch(f"+refs/heads/{prefix}*:refs/heads/{prefix}*")
        return repository

    def lock(self) -> FileLock:
        """Give the lock that processes take turns on to move the current branch."""
        return FileLock(Path(self._repo.git_dir, "budwood.lock"))

    def require_room_for_branches(self) -> None:
        """Refuse, before a run is paid for, a repository that could not keep its result."""
        if self.find("refs/heads/budwood"):
            raise InputError(
                "A branch is named `budwood`, so git cannot make branches named `budwood/...`.",
                "Rename it with `git branch -m budwood NEW-NAME`.",
            )
        if not all(os.access(Path(self._repo.common_dir, name), os.W_OK) for name in ("objects", "refs")):
            raise InputError("The repository's `.git` folder cannot be written.", "Work in a clone of your own.")

    def commit(
        self,
        parent: str | None,
        files: Mapping[str, bytes | None],
        message: str,
        when: datetime,
        modes: Mapping[str, str] | None = None,
    ) -> str:
        """Write a commit with exactly these bytes (None deletes). The same arguments give the same commit."""
        before = self.tree(parent) if parent else None
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as entries:
            environment = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
            for path, data in files.items():
                mode = (modes or {}).get(path) or (before.mode(path) if before else "100644")
                entry = f"0 {_ABSENT}" if data is None else f"{mode} {self._store(data)}"
                entries.write(f"{entry}\t{path}\0".encode())
            entries.seek(0)
            self._repo.git.read_tree(parent or "--empty", env=environment)
            self._repo.git.update_index("-z", "--index-info", istream=entries, env=environment)
            tree = self._repo.git.write_tree(env=environment)
        return self._commit_tree(tree, parent, message, when)

    def replay(self, old: str, new: str, onto: str, message: str, when: datetime) -> str:
        """Write a commit on `onto` that makes the change from `old` to `new`, merging as git does."""
        # Giving both sides `old` as their parent makes it the base of the merge.
        sides = [self._commit_tree(f"{side}^{{tree}}", old, message, when) for side in (onto, new)]
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        status, output, _ = self._repo.git.merge_tree(
            *options, *sides, with_exceptions=False, with_extended_output=True
        )
        tree, *conflicts = output.rstrip("\0").split("\0")
        if status == 1:
            raise ConflictError(f"Later edits to {listed(conflicts)} touch the same lines.")
        if status:
            raise InputError("git could not merge the change.", "budwood needs git 2.38 or later for this.")
        return self._commit_tree(tree, onto, message, when)

    def fast_forward(self, commit: str) -> None:
        """Move the current branch and the work tree to a commit. Git refuses if that would lose an edit."""
        options = ("--ff-only", "--no-autostash", "--no-overwrite-ignore")
        status, _, errors = self._repo.git.merge(*options, commit, with_exceptions=False, with_extended_output=True)
        if status:
            raise InputError(f"git refused to update your files: {code(errors, 300)}.", "Commit or stash your edits.")

    def delete_branch(self, branch: str, expected: str) -> None:
        """Delete a branch, unless it has moved or is checked out."""
        ref = f"refs/heads/{branch}"
        if self.remote:
            self._transfer("push", f"--force-with-lease={ref}:{expected}", self.remote.url, f":{ref}")
        elif self.find(ref) == expected:
            self._repo.git.branch("-D", branch, with_exceptions=False)

    def move_branch(self, branch: str, commit: str, expected: str | None) -> bool:
        """Point a branch at a commit, on the remote too, unless it is no longer at `expected` (None: absent)."""
        ref = f"refs/heads/{branch}"
        if self.remote is None:
            status, _, _ = self._repo.git.update_ref(
                ref, commit, expected or "", with_exceptions=False, with_extended_output=True
            )
            return status == 0 or self.find(ref) == commit
        status, output, errors = self._transfer(
            "push", "--porcelain", f"--force-with-lease={ref}:{expected or ''}", self.remote.url, f"{commit}:{ref}"
        )
        if status == 0:
            self._repo.git.update_ref(ref, commit)
            self.has_pushed = True
            return True
        if self.refresh(branch) != expected:
            return self.find(ref) == commit
        raise RemoteError(f"The push to {code(branch)} failed: {code(errors or output)}.", "Check the branch rules.")

    def refresh(self, branch: str) -> str | None:
        """Give the commit that a branch is at now, asking the remote if there is one."""
        if self.remote is not None:
            # A pattern, unlike a name, is no error when the branch does not exist.
            self.fetch(f"+refs/heads/{branch}*:refs/heads/{branch}*")
        return self.find(f"refs/heads/{branch}")

    def fetch(self, refspec: str) -> None:
        assert self.remote is not None
        status, _, errors = self._transfer("fetch", "--quiet", "--prune", "--no-tags", self.remote.url, refspec)
        if status:
            raise RemoteError(f"The repository could not be fetched: {code(errors)}.", "Try again later.")

    def _transfer(self, *arguments: str) -> tuple[int, str, str]:
        assert self.remote is not None
        credentials = base64.b64encode(f"x-access-token:{self.remote.token()}".encode()).decode()
        environment = {
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "http.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {credentials}",
            "GIT_HTTP_LOW_SPEED_LIMIT": "1",
            "GIT_HTTP_LOW_SPEED_TIME": "120",
        }
        result: tuple[int, str, str] = getattr(self._repo.git, arguments[0])(
            *arguments[1:], env=environment, with_exceptions=False, with_extended_output=True
        )
        return result

    def _commit_tree(self, tree: str, parent: str | None, message: str, when: datetime) -> str:
        identity = {**_AUTHOR, "DATE": f"{int(when.timestamp())} +0000"}
        environment = {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        parents = ["-p", parent] if parent else []
        return str(self._repo.git.commit_tree(tree, *parents, "--no-gpg-sign", "-m", message, env=environment))

    def _store(self, data: bytes) -> str:
        with tempfile.TemporaryFile() as file:
            file.write(data)
            file.seek(0)
            return str(self._repo.git.hash_object("-w", "--stdin", "--no-filters", istream=file))
