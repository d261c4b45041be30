"""Reading a git repository: its refs, trees and history."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import git

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.repository.history import History
from budwood.repository.links import Unread
from budwood.repository.tree import LFS_POINTER, SKIPPED_FOLDERS, SUBMODULE_MODE, CommitTree, FolderTree

_LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}


def _fields(listing: str) -> list[str]:
    return [field for field in listing.split("\0") if field]


class _Git(git.Git):
    def execute(self, *arguments: Any, **options: Any) -> Any:
        """Put the processes that stay open out of reach of Ctrl-C, since keeping a run's results needs them."""
        if options.get("as_process"):
            options["start_new_session"] = True
        return super().execute(*arguments, **options)


class _Repo(git.Repo):
    GitCommandWrapperType = _Git


class Reader:
    def __init__(self, path: Path) -> None:
        try:
            self._repo: git.Repo = _Repo(path.absolute(), search_parent_directories=True, expand_vars=False)
        except (git.InvalidGitRepositoryError, git.NoSuchPathError) as error:
            raise InputError(
                f"{code(path)} is not a git repository.", "Run `git init` there and commit your skills."
            ) from error
        status, hashes, errors = self._repo.git.rev_parse(
            "--show-object-format", with_exceptions=False, with_extended_output=True
        )
        if status:
            raise InputError(f"git will not read {code(path)}: {code(errors, 500)}.")
        if hashes == "sha256":
            raise InputError(f"{code(path)} is a SHA-256 repository, which budwood cannot read.")

    def close(self) -> None:
        self._repo.close()

    @property
    def work_tree(self) -> Path:
        if self._repo.working_tree_dir is None:
            raise InputError("This is a bare repository.", "Work in a clone that has the files.")
        return Path(self._repo.working_tree_dir)

    @property
    def git_folder(self) -> Path:
        return Path(self._repo.common_dir)

    @property
    def origin_url(self) -> str | None:
        return str(self._repo.git.remote("get-url", "origin", with_exceptions=False)) or None

    @property
    def default_branch(self) -> str:
        """Give origin's default branch if this clone knows it, and else the current one."""
        refs = ("refs/remotes/origin/HEAD", "HEAD")
        names = (str(self._repo.git.symbolic_ref("--quiet", ref, with_exceptions=False)) for ref in refs)
        return next(filter(None, names), "main").removeprefix("refs/remotes/origin/").removeprefix("refs/heads/")

    def find(self, revision: str) -> str | None:
        """Give the commit that a revision names, if there is one."""
        found = self._repo.git.rev_parse(
            "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}", with_exceptions=False
        )
        return str(found) or None

    def resolve(self, revision: str) -> str:
        if commit := self.find(revision):
            return commit
        raise InputError(f"There is no commit {code(revision)} in this repository.", "Commit first, or name another.")

    def tree(self, revision: str, with_ignored: bool = False) -> CommitTree:
        """`with_ignored` counts the work tree's ignored files among those that cannot be read."""
        return CommitTree(self._repo, self.resolve(revision), self._ignored() if with_ignored else ())

    def tree_on_disk(self) -> FolderTree:
        """Give the work tree as a commit of all of it would be."""
        entries = (entry.split("\t", 1) for entry in _fields(self._repo.git.ls_files("-z", "--stage")))
        submodules = {path: Unread.SUBMODULE for facts, path in entries if facts.startswith(SUBMODULE_MODE)}
        options = ("--cached", "-lz", "-F", LFS_POINTER, "--", ":(attr:filter=lfs)")
        pointers = set(_fields(self._repo.git.grep(*options, with_exceptions=False)))
        unread = submodules | dict.fromkeys(self._ignored(), Unread.IGNORED)
        return FolderTree(self.work_tree, unread=unread, pointers=pointers)

    def _ignored(self) -> list[str]:
        if self._repo.bare:
            return []
        skipped = [f":(exclude,glob)**/{name}/**" for name in SKIPPED_FOLDERS]
        listing = self._repo.git.ls_files("-z", "--others", "--ignored", "--exclude-standard", "--", *skipped)
        return [path.rstrip("/") for path in _fields(listing)]

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.find(older) is not None and self.merge_base(older, newer) == older

    def merge_base(self, one: str, other: str) -> str | None:
        return str(self._repo.git.merge_base("--end-of-options", one, other, with_exceptions=False)) or None

    def changed_paths(self, one: str, other: str) -> list[str]:
        listing = self._repo.git.diff_tree("-r", "-z", "--name-only", "--no-renames", one, other)
        return [path for path in listing.split("\0") if path]

    def last_changed(self, commit: str, paths: Collection[str]) -> datetime | None:
        """Say when any of some files last changed, up to a commit."""
        stamp = paths and self._repo.git.log(
            "-1", "--format=%ct", "--no-show-signature", commit, "--", *paths, env=_LITERAL
        )
        return datetime.fromtimestamp(int(stamp), UTC) if stamp else None

    def last_commit(self, commit: str, paths: Collection[str]) -> str:
        """Give the commit that last changed any of some files, up to a commit that has them."""
        return str(self._repo.git.rev_list("-1", commit, "--", *paths, env=_LITERAL))

    def texts_of(self, path: str, start: str | None, end: str, most: int) -> list[str]:
        """Give what a file held at `start`, and after each of its last `most` changes from there up to `end`."""
        first, last = start and self.find(start), self.find(end)
        commits = [first] if first else []
        if last:
            span = f"{first}..{last}" if first else last
            commits += self._repo.git.rev_list(f"-{most}", "--first-parent", span, "--", path, env=_LITERAL).split()
        texts = []
        for commit in commits:
            with suppress(KeyError):
                texts.append((self._repo.commit(commit).tree / path).data_stream.read().decode(errors="replace"))
        return texts

    def deleted_paths(self, commit: str) -> set[str]:
        """Give the files that were deleted or moved at any time up to a commit."""
        options = ("-z", "--format=", "--name-only", "--no-renames", "--diff-filter=D", "--no-show-signature")
        return set(filter(None, self._repo.git.log(*options, commit, "--").split("\0")))

    def commit_before(self, commit: str, time: datetime) -> str | None:
        """Give what a branch was at, at some time."""
        return str(self._repo.git.rev_list("-1", "--first-parent", f"--before={time.isoformat()}", commit)) or None

    def branches(self, prefix: str) -> dict[str, str]:
        """Give the commits of the branches whose names begin so, those fetched from `origin` included."""
        found: dict[str, str] = {}
        for place in ("refs/remotes/origin/", "refs/heads/"):
            rows = self._repo.git.for_each_ref("--format=%(refname) %(objectname)", f"{place}{prefix}*").splitlines()
            found |= {name.removeprefix(place): commit for name, commit in map(str.split, rows)}
        return found

    @property
    def is_bare(self) -> bool:
        return self._repo.bare

    def uncommitted(self, *paths: str) -> list[str]:
        """List the files and new folders that differ from the last commit, at some paths or anywhere."""
        if self._repo.bare:
            return []
        environment = {"GIT_OPTIONAL_LOCKS": "0", **_LITERAL}
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=normal")
        return [entry[3:] for entry in _fields(self._repo.git.status(*options, "--", *paths, env=environment))]

    def history(self, tip: str, bases: Sequence[str], paths: Collection[str]) -> History:
        return History(self._repo, self.resolve(tip), bases, paths)

    def time_of(self, commit: str) -> datetime:
        return datetime.fromtimestamp(self._repo.commit(commit).committed_date, UTC)

    def diff(self, base: str, head: str) -> str:
        """Give what a branch changed since it left `base`."""
        return str(self._repo.git.diff_tree("-p", "--merge-base", "--no-ext-diff", base, head))

    def messages(self, tip: str, number: int) -> list[str]:
        """Give the messages of the last commits of a first-parent line, newest first."""
        return [str(commit.message) for commit in self._repo.iter_commits(tip, first_parent=True, max_count=number)]
