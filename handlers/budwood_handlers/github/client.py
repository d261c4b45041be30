"""One job's client for one repository. Every write first looks for its own earlier effect, so it can be repeated."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote

from github import Auth

from budwood.repository.git import Remote
from budwood_handlers.github.api import Api, RefusedError
from budwood_handlers.github.commits import SignedCommits
from budwood_handlers.github.events import Comment, Issue, Pull, RepoDetails, User

MAX_BODY_BYTES = 60_000
WORKFLOW_LOGIN = "github-actions[bot]"
"""The account of `GITHUB_TOKEN`, and of every workflow's jobs."""
_CUT = "\n\n(Cut here, since GitHub takes no more.)"


class GitHub:
    def __init__(
        self, url: str, full_name: str, token: Callable[[], str], login: Callable[[], str], pause_seconds: float = 1
    ) -> None:
        """`token` gives a fresh token, and `login` the account that it acts as. GitHub asks for the pause in writes."""
        self.token, self._login, self._name = token, login, full_name
        self.api = Api(url, lambda: Auth.Token(token()), pause_seconds)
        self._comments: dict[tuple[int, str], Comment] = {}

    @cached_property
    def details(self) -> RepoDetails:
        """The repository as it is now. A late event may know it by an older name or default branch."""
        return RepoDetails.model_validate(self.api.call("GET", f"/repos/{self._name}"))

    @property
    def remote(self) -> Remote:
        return Remote(self.details.clone_url, self.token, SignedCommits(self.call))

    def call(self, method: str, path: str, body: object = None, **query: object) -> Any:
        """Make a request for a path under the repository's, such as `/issues/7`."""
        return self.api.call(method, f"/repos/{self.details.full_name}{path}", body, **query)

    def pages(self, path: str, field: str = "items", **query: object) -> Iterator[Any]:
        return self.api.pages(f"/repos/{self.details.full_name}{path}", field, **query)

    @property
    def login(self) -> str:
        return self._login()

    def is_ours(self, author: User | None) -> bool:
        return author is not None and author.login == self.login

    def can_write(self, login: str) -> bool:
        """Ask for the right itself. An event's `author_association` describes only a relation."""
        try:
            return self.call("GET", f"/collaborators/{quote(login, '')}/permission")["permission"] in ("admin", "write")
        except RefusedError as error:
            if error.status == 404:
                return False
            raise

    def issue(self, number: int) -> Issue:
        return Issue.model_validate(self.call("GET", f"/issues/{number}"))

    def find_comment(self, thread: int, key: str) -> Comment | None:
        """Find the comment that we wrote under a key. Anyone can copy a marker, so its author counts too."""
        comments = map(Comment.model_validate, self.pages(f"/issues/{thread}/comments"))
        return next((c for c in comments if c.body.rstrip().endswith(marker(key)) and self.is_ours(c.user)), None)

    def comment(self, thread: int, key: str, text: str) -> None:
        """Make our one comment under this key say `text`, by writing it, editing it or leaving it as it is."""
        body = marked(text, key)
        known = self._comments.pop((thread, key), None) or self.find_comment(thread, key)
        if known is not None and known.body != body:
            known = self._edit(known, body)
        if known is None:
            known = self._post(thread, key, body)
        self._comments[thread, key] = known

    def find_pull(self, branch: str) -> Pull | None:
        """Find the newest pull request from one of this repository's branches, even a closed one."""
        owner = self.details.full_name.partition("/")[0]
        return next(map(Pull.model_validate, self.pages("/pulls", head=f"{owner}:{branch}", state="all")), None)

    def open_pull(
        self, branch: str, base: str, title: str, body: str, draft: bool = False, again: bool = False
    ) -> Pull:
        """Open the branch's pull request, unless it has one. A closed one counts, except with `again`.

        Where there are no drafts, the title says it.
        """
        if (found := self.find_pull(branch)) and (found.state == "open" or not again):
            return found
        request = {"head": branch, "base": base, "title": title[:240], "body": capped(body), "draft": draft}
        try:
            return Pull.model_validate(self.call("POST", "/pulls", request))
        except RefusedError as error:
            if draft and error.status == 422 and "draft" in error.reason.lower():
                return self.open_pull(branch, base, f"Draft: {title}", body, again=again)
            raise

    def _post(self, thread: int, key: str, body: str) -> Comment:
        """Two jobs can each find no comment and write one. The later then gives way to the earlier."""
        posted = Comment.model_validate(self.call("POST", f"/issues/{thread}/comments", {"body": body}))
        first = self.find_comment(thread, key)
        if first is None or first.id == posted.id or (kept := self._edit(first, body)) is None:
            return posted
        self.call("DELETE", f"/issues/comments/{posted.id}")
        return kept

    def _edit(self, comment: Comment, body: str) -> Comment | None:
        """Give None when someone has deleted the comment."""
        try:
            return Comment.model_validate(self.call("PATCH", f"/issues/comments/{comment.id}", {"body": body}))
        except RefusedError as error:
            if error.status == 404:
                return None
            raise


def capped(text: str, max_bytes: int = MAX_BODY_BYTES) -> str:
    """Cut a text to fit. The cut is at the end of a line, so that it cannot open a quoted span."""
    data = text.encode(errors="replace")
    if len(data) <= max_bytes:
        return data.decode()
    return data[: max_bytes - len(_CUT)].rpartition(b"\n")[0].decode() + _CUT


def marked(text: str, key: str) -> str:
    ending = f"\n\n{marker(key)}"
    return capped(text, MAX_BODY_BYTES - len(ending.encode())) + ending


def marker(key: str) -> str:
    return f"<!-- budwood:{key} -->"
