"""Requests to GitHub's REST API, with each way of failing told apart."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import requests
from github import Auth, Github, GithubException
from github.PaginatedList import PaginatedList
from github.Requester import Requester
from urllib3 import Retry

from budwood.base.errors import BudwoodError
from budwood.base.markdown import code

_VERSION = "2022-11-28"
_DEFAULT_WAIT_SECONDS = 60
_ALLOW_ACTIONS = (
    'In Settings, Actions, General, turn on "Allow GitHub Actions to create and approve pull requests". '
    "Then re-run the workflow run: the result is in the ledger, and is not paid for again."
)
# A write that got no answer may have taken effect. Only its task can repeat it, by first looking for that effect.
_RETRY = Retry(
    total=2,
    backoff_factor=0.2,
    allowed_methods={"GET"},
    status_forcelist=range(500, 600),
    raise_on_status=False,
    respect_retry_after_header=False,
)


class RefusedError(BudwoodError):
    """GitHub understood, and said no. Asking again will not help."""

    def __init__(self, status: int, reason: str) -> None:
        hint = "Check that the App or the workflow has the permissions in `app.yml`." if status == 403 else ""
        if "Actions is not permitted to create" in reason:
            hint = _ALLOW_ACTIONS
        super().__init__(f"GitHub refused a request with status {status}: {code(reason, 300)}.", hint)
        self.status, self.reason = status, reason


class UnavailableError(BudwoodError):
    """GitHub did not answer, or answered with a fault of its own."""


class RateLimitError(UnavailableError):
    def __init__(self, wait_seconds: float) -> None:
        super().__init__("GitHub's rate limit is used up.", "Try again later.")
        self.wait_seconds = wait_seconds


class Api:
    """For one thread at a time, as PyGithub is. `sign_in` is called on first use, and again when a token expires."""

    def __init__(self, url: str, sign_in: Callable[[], Auth.Auth | None], write_pause_seconds: float = 0) -> None:
        self._url, self._sign_in, self._write_pause_seconds = url.rstrip("/"), sign_in, write_pause_seconds
        self._requester: Requester | None = None

    def call(self, method: str, path: str, body: object = None, **query: object) -> Any:
        try:
            return self._send(method, path, body, query)
        except RefusedError as error:
            self._sign_out_if_expired(error)
            return self._send(method, path, body, query)

    def graphql(self, query: str, **variables: object) -> Any:
        """GitHub Enterprise Server has REST at `/api/v3`, and this beside it."""
        return self.call("POST", f"{self._url.removesuffix('/v3')}/graphql", {"query": query, "variables": variables})

    def viewer(self) -> str:
        """Give the account that the token acts as. Unlike `GET /user`, this answers for every kind of token."""
        return str(self.graphql("{ viewer { login } }")["data"]["viewer"]["login"])

    def pages(self, path: str, field: str = "items", **query: object) -> Iterator[Any]:
        """Yield every item of a list, which is the reply itself or its `field`. Pages are fetched as needed."""
        given = 0
        try:
            for item in self._list(path, field, query):
                given += 1
                yield item
        except RefusedError as error:
            self._sign_out_if_expired(error)
            yield from itertools.islice(self._list(path, field, query), given, None)

    def close(self) -> None:
        if self._requester is not None:
            self._requester.close()
            self._requester = None

    def _sign_out_if_expired(self, error: RefusedError) -> None:
        if error.status != 401:
            raise error
        self.close()

    def _send(self, method: str, path: str, body: object, query: dict[str, object]) -> Any:
        with self._connection() as requester:
            return requester.requestJsonAndCheck(method, path, query or None, input=body)[1]

    def _list(self, path: str, field: str, query: dict[str, object]) -> Iterator[Any]:
        # Items stay plain JSON, since PyGithub's own classes fetch more whenever a field is missing.
        as_json: Any = lambda _requester, _headers, item: item  # noqa: E731
        with self._connection() as requester:
            yield from PaginatedList(as_json, requester, path, dict(query), list_item=field)

    @contextlib.contextmanager
    def _connection(self) -> Iterator[Requester]:
        if self._requester is None:
            self._requester = Github(
                auth=self._sign_in(),
                base_url=self._url,
                api_version=_VERSION,
                per_page=100,
                retry=_RETRY,
                seconds_between_requests=0,
                seconds_between_writes=self._write_pause_seconds,
            ).requester
        try:
            yield self._requester
        except GithubException as error:
            raise _explain(error) from None
        except requests.RequestException as error:
            raise UnavailableError(f"GitHub did not answer ({type(error).__name__}).", "Try again later.") from None


def _explain(error: GithubException) -> BudwoodError:
    data, headers = error.data if isinstance(error.data, dict) else {}, error.headers or {}
    details = [each.get("message") if isinstance(each, dict) else each for each in data.get("errors") or ()]
    reason = " ".join(str(part) for part in (data.get("message"), *details) if part)
    if error.status >= 500:
        return UnavailableError(f"GitHub answered with status {error.status}.", "Try again later.")
    if error.status == 429 or (error.status == 403 and ("rate limit" in reason.lower() or "retry-after" in headers)):
        return RateLimitError(_wait_seconds(headers))
    return RefusedError(error.status, reason)


def _wait_seconds(headers: Mapping[str, str]) -> float:
    if headers.get("retry-after", "").isdigit():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        return max(0, int(headers["x-ratelimit-reset"]) - time.time()) + 1
    return _DEFAULT_WAIT_SECONDS
