"""Who vouches for a commit.

budwood first writes each commit unsigned, so that the same inputs give the same one. What goes on a branch is a signed
copy of that draft, with the same tree.
"""

import functools
from pathlib import Path
from typing import Protocol

import git

from budwood.base.errors import InputError
from budwood.base.markdown import code

NAME, EMAIL = "budwood", "budwood@budwood.invalid"
"""Nobody can register this domain, so no account can be credited with a draft."""


class Host(Protocol):
    """A remote that makes and signs commits itself, in the name of the account that asks."""

    def copy(self, draft: git.Commit, parents: list[str]) -> str:
        """Make a commit with the draft's tree and message, on no branch yet."""

    def point(self, branch: str, commit: str, is_new: bool) -> str | None:
        """Make a branch, or move it forward. Give the reason if that is refused."""


class PersonalKey:
    """The key of someone whose git settings ask for every commit to be signed."""

    def __init__(self, repo: git.Repo) -> None:
        self._repo = repo
        self.failure = ""
        """What git said when the key last failed."""

    def sign(self, draft: git.Commit) -> str:
        """Give the draft itself if there is no key or it fails, since a result that was paid for must be kept."""
        if draft.committer.email != EMAIL or not self._is_wanted:
            return draft.hexsha
        environment = {
            "GIT_AUTHOR_NAME": NAME,
            "GIT_AUTHOR_EMAIL": EMAIL,
            "GIT_OBJECT_DIRECTORY": str(Path(draft.repo.common_dir, "objects")),
        }
        parents = [word for parent in draft.parents for word in ("-p", parent.hexsha)]
        arguments = (draft.tree.hexsha, *parents, "-S", "-m", draft.message)
        status, signed, errors = self._repo.git.commit_tree(
            *arguments, env=environment, with_exceptions=False, with_extended_output=True
        )
        if status:
            self.failure = errors or "no reason was given"
            return draft.hexsha
        return str(signed)

    def require_signing(self, draft: git.Commit) -> str:
        """Refuse, as git itself would, to make an unsigned commit for someone who signs."""
        self.failure = ""
        commit = self.sign(draft)
        if self.failure:
            raise InputError(
                f"git could not sign the commit, so it was not made: {code(self.failure, 300)}.",
                "Unlock or fix your signing key, then try again.",
            )
        return commit

    @functools.cached_property
    def _is_wanted(self) -> bool:
        return bool(self._repo.git.config("--type=bool", "commit.gpgSign", with_exceptions=False) == "true")


def is_copy(commit: git.Commit, draft: git.Commit) -> bool:
    """Tell whether two commits differ in nothing but who made them, and when."""
    if commit == draft:
        return True
    if (commit.tree, commit.message.strip()) != (draft.tree, draft.message.strip()):
        return False
    return len(commit.parents) == len(draft.parents) and all(map(is_copy, commit.parents, draft.parents))
