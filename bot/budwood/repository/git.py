"""Changing a git repository through its objects and refs alone. Only `fast_forward` touches the work tree."""

import base64
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import git
from filelock import FileLock

from budwood.base.errors import BudwoodError, DiskError, InputError
from budwood.base.markdown import code, listed
from budwood.repository.reader import Reader
from budwood.repository.signing import EMAIL, NAME, Host, PersonalKey, is_copy

_ABSENT = "0" * 40
_TRIAL_BYTES = 65_536


class RemoteError(BudwoodError):
    """The remote could not be reached, or refused us. Trying again later may work."""


class RefusedPushError(RemoteError):
    """A branch is where it was expected, and still could not be moved."""


class ConflictError(BudwoodError):
    """Two changes touch the same lines."""


@dataclass(frozen=True)
class Remote:
    url: str
    token: Callable[[], str]
    """Called for each transfer, since a run can outlast a token."""
    host: Host | None = None
    """With one, commits reach a branch through it, and are not pushed."""


class Repository(Reader):
    def __init__(self, path: Path, remote: Remote | None = None) -> None:
        super().__init__(path)
        self.remote = remote
        self.key = PersonalKey(self._repo)
        self.has_pushed = False

    @classmethod
    def empty(cls, remote: Remote, path: Path) -> "Repository":
        git.Repo.init(path, bare=True, mkdir=True).close()
        return cls(path, remote)

    @classmethod
    def clone(cls, remote: Remote, path: Path, prefix: str = "") -> "Repository":
        """Make a bare copy of every branch, or of those that begin with `prefix`. The token is stored nowhere in it."""
        repository = cls.empty(remote, path)
        repository.fetch(f"+refs/heads/{prefix}*:refs/heads/{prefix}*")
        return repository

    def lock(self) -> FileLock:
        """Give the lock that lets one process at a time move the current branch."""
        return FileLock(Path(self._repo.git_dir, "budwood.lock"))

    def require_space(self) -> None:
        """Try a write, since git does not always say that a full disk is why it failed."""
        try:
            with tempfile.TemporaryFile(dir=self.git_folder) as file:
                file.write(os.urandom(_TRIAL_BYTES))
        except OSError as error:
            raise DiskError(f"The repository cannot be written: {error.strerror}.", "Make room on its disk.") from None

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
        """Write a commit with exactly these bytes (None deletes). The same arguments give the same commit.

        What is written to a link goes to the link's target.
        """
        before = self.tree(parent) if parent else None
        files = before.placed(files) if before else files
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
        return self._commit_tree(tree, [parent] if parent else [], message, when)

    def replay(self, old: str, new: str, onto: str, message: str, when: datetime) -> str:
        """Write a commit on `onto` that makes the change from `old` to `new`, merging as git does."""
        # Giving both commits `old` as their parent makes it the base of the merge.
        sides = [self._commit_tree(f"{side}^{{tree}}", [old], message, when) for side in (onto, new)]
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        status, output, _ = self._repo.git.merge_tree(
            *options, *sides, with_exceptions=False, with_extended_output=True
        )
        tree, *conflicts = output.rstrip("\0").split("\0")
        if status == 1:
            raise ConflictError(f"Later edits to {listed(conflicts)} touch the same lines.")
        if status:
            raise InputError("git could not merge the change.", "budwood needs git 2.38 or later for this.")
        return self._commit_tree(tree, [onto], message, when)

    def stack(self, commit: str, onto: str) -> str:
        """Give a commit with the files of `commit` that follows `onto`, so that a branch gets there without force."""
        base, when, message = self.resolve(f"{commit}^"), self.time_of(commit), self.messages(commit, 1)[0]
        if not self.is_ancestor(base, onto):
            # The merge is a commit of its own, since a rebase drops merges, and would drop the change with it.
            try:
                merged = self.replay(self.merge_base(base, onto) or base, onto, base, message, when)
            except ConflictError:
                merged = base
            onto = self._commit_tree(f"{merged}^{{tree}}", [onto, base], "Merge the default branch", when)
        return self._commit_tree(f"{commit}^{{tree}}", [onto], message, when)

    def is_copy(self, commit: str, draft: str) -> bool:
        return is_copy(self._repo.commit(commit), self._repo.commit(draft))

    def can_sign(self) -> bool:
        draft = self.commit(None, {}, "Try the signing key", datetime.now(UTC))
        return self.key.require_signing(self._repo.commit(draft)) != draft

    def fast_forward(self, draft: str) -> str:
        """Move the current branch and the work tree, and say where to. Git refuses if that would lose an edit."""
        commit = self.key.require_signing(self._repo.commit(draft))
        options = ("--ff-only", "--no-autostash", "--no-overwrite-ignore")
        status, _, errors = self._repo.git.merge(*options, commit, with_exceptions=False, with_extended_output=True)
        if status:
            raise InputError(f"git refused to update your files: {code(errors, 300)}.", "Commit or stash your edits.")
        return commit

    def delete_branch(self, branch: str, expected: str) -> None:
        """Tidy a branch away, unless it has moved, is checked out, or is kept by the remote's rules."""
        if self.remote:
            self.swap_ref(f"refs/heads/{branch}", None, expected)
        elif self.find(f"refs/heads/{branch}") == expected:
            self._repo.git.branch("-D", branch, with_exceptions=False)

    def move_branch(self, branch: str, draft: str, expected: str | None) -> str | None:
        """Move a branch forward, on the remote too, unless it is no longer at `expected` (None: absent).

        Give the commit that it is then at, which is the draft or a signed copy of it. This is safe to repeat.
        """
        commit, refusal = self._advance(branch, draft, expected)
        tip = self.refresh(branch)
        if refusal is None:
            self.has_pushed = self.remote is not None
            return commit
        if tip == expected and self.remote:
            raise RefusedPushError(f"The push to {code(branch)} failed: {code(refusal)}.", "Check the branch rules.")
        if tip == expected:
            self.require_space()
        return tip if tip and self.is_copy(tip, draft) else None

    def swap_ref(self, ref: str, commit: str | None, expected: str | None) -> str | None:
        """Set a ref of the remote's (None deletes) if it is at `expected`. Give the reason if that fails."""
        assert self.remote is not None
        lease = f"--force-with-lease={ref}:{expected or ''}"
        status, output, errors = self._transfer("push", "--porcelain", lease, self.remote.url, f"{commit or ''}:{ref}")
        return (errors or output) if status else None

    def refresh(self, name: str, under: str = "refs/heads") -> str | None:
        """Give the commit that a branch or another ref is at now, asking the remote if there is one."""
        if self.remote is not None:
            # A pattern, unlike a name, is no error when the ref does not exist.
            self.fetch(f"+{under}/{name}*:{under}/{name}*")
        return self.find(f"{under}/{name}")

    def fetch(self, refspec: str) -> None:
        assert self.remote is not None
        status, _, errors = self._transfer("fetch", "--quiet", "--prune", "--no-tags", self.remote.url, refspec)
        if status:
            raise RemoteError(f"The repository could not be fetched: {code(errors)}.", "Try again later.")

    def _advance(self, branch: str, draft: str, expected: str | None) -> tuple[str, str | None]:
        """Give the commit that was offered to the branch, and the reason if it was refused."""
        if self.remote and (host := self.remote.host):
            copies: dict[str, str] = {}
            unsent = self._repo.git.rev_list("--reverse", "--topo-order", draft, "--not", "--glob=refs/*").split()
            for each in map(self._repo.commit, unsent or [draft]):
                copies[each.hexsha] = host.copy(each, [copies.get(p.hexsha, p.hexsha) for p in each.parents])
            return copies[draft], host.point(branch, copies[draft], is_new=expected is None)
        commit, ref = self.key.sign(self._repo.commit(draft)), f"refs/heads/{branch}"
        if self.remote:
            return commit, self.swap_ref(ref, commit, expected)
        status, _, errors = self._repo.git.update_ref(
            ref, commit, expected or "", with_exceptions=False, with_extended_output=True
        )
        return commit, errors if status else None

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

    def _commit_tree(self, tree: str, parents: list[str], message: str, when: datetime) -> str:
        identity = {"NAME": NAME, "EMAIL": EMAIL, "DATE": f"{int(when.timestamp())} +0000"}
        environment = {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        options = [word for parent in parents for word in ("-p", parent)]
        return str(self._repo.git.commit_tree(tree, *options, "--no-gpg-sign", "-m", message, env=environment))

    def _store(self, data: bytes) -> str:
        with tempfile.TemporaryFile() as file:
            file.write(data)
            file.seek(0)
            return str(self._repo.git.hash_object("-w", "--stdin", "--no-filters", istream=file))
