"""`evolve --pr`: taking a run on a laptop to GitHub, with a person's token."""

import contextlib
import os
import re
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from budwood.base.errors import BudwoodError, InputError
from budwood.base.markdown import code
from budwood.config.operator import read_environment
from budwood.ledger.record import Run
from budwood.ledger.store import BRANCH, Ledger
from budwood.reports import run as reports
from budwood.repository.git import Remote, Repository
from budwood_handlers.github.api import RefusedError
from budwood_handlers.github.client import GitHub
from budwood_handlers.service.settings import AppSettings

_ADDRESS = re.compile(r"(?:\w+://)?(?:[^/@]+@)?(?P<host>[^/:]+)(?::\d+)?[:/](?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?")
_NEEDS = "It needs write access to the repository's contents and pull requests."


class Origin:
    """Making one checks all that can be checked before a run is paid for, and fetches GitHub's ledger."""

    def __init__(self, local: Repository) -> None:
        token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
        if not token:
            raise InputError("`--pr` needs a token.", f"Set `GH_TOKEN`, say to the output of `gh auth token`. {_NEEDS}")
        url = read_environment(AppSettings).github_api_url
        address = _ADDRESS.fullmatch(local.origin_url or "")
        if address is None or urlsplit(url).hostname not in (address["host"], f"api.{address['host']}"):
            raise InputError(
                f"The remote `origin` is not a repository on {code(urlsplit(url).hostname)}.",
                "For GitHub Enterprise Server, set `BUDWOOD_GITHUB_API_URL`.",
            )
        self._github = GitHub(url, address["name"], lambda: token, lambda: self._github.api.viewer())
        try:
            may_write = self._github.can_write(self._github.login)
        except RefusedError as error:
            raise InputError(f"GitHub refused the token: {code(error.reason)}.", _NEEDS) from None
        if not may_write:
            raise InputError(f"The token cannot write to {code(address['name'])}.", _NEEDS)
        self._root, self._base = local.work_tree, self._github.details.default_branch
        # GitHub signs only a bot's commits, so a person's are pushed, signed with their own key.
        self._remote = Remote(self._github.details.clone_url, lambda: token)
        with self._linked() as linked:
            for branch in (self._base, f"{BRANCH}*"):
                linked.fetch(f"+refs/heads/{branch}:refs/remotes/origin/{branch}")
        if local.resolve("HEAD") != local.resolve(f"refs/remotes/origin/{self._base}"):
            raise InputError(
                f"HEAD is not where {code(self._base)} is on GitHub, so the numbers would not be the pull request's.",
                f"Switch to {code(self._base)}, then pull and push.",
            )
        self._require_signing_if_ruled(local)

    def publish(self, run: Run) -> str | None:
        """Give the pull request's address. Any run's record goes too, since it has looked at the held-out cases."""
        try:
            with self._linked() as linked, tempfile.TemporaryDirectory() as scratch:
                if run.branch and run.head:
                    linked.move_branch(run.branch, run.head, None)
                with contextlib.closing(Repository.clone(self._remote, Path(scratch), BRANCH)) as clone:
                    clone.key = linked.key
                    Ledger(clone).add(run)
            return self._open(run, run.branch) if run.branch else None
        except BudwoodError as error:
            hint = f"The result is kept here: `budwood show {run.id}` gives the report and its branch."
            raise BudwoodError(error.message, f"{hint} {_NEEDS}") from error

    def _require_signing_if_ruled(self, local: Repository) -> None:
        try:
            rules = list(self._github.pages(f"/rules/branches/{BRANCH}"))
        except RefusedError:
            return  # Some plans and older servers have no rulesets.
        if any(rule["type"] == "required_signatures" for rule in rules) and not local.can_sign():
            raise InputError(
                "The repository requires signed commits, and git does not sign yours.",
                "Set up a signing key and run `git config commit.gpgSign true`, or comment `/evolve` on an issue.",
            )

    def _open(self, run: Run, branch: str) -> str:
        title, body = reports.pull_title(run), reports.pull_body(run)
        pull = self._github.open_pull(branch, self._base, title, body, draft=run.is_draft)
        self._github.comment(pull.number, f"run {run.id}", reports.account(run, on_github=True))
        return f"{self._github.details.web_url}/pull/{pull.number}"

    def _linked(self) -> contextlib.closing[Repository]:
        return contextlib.closing(Repository(self._root, self._remote))
