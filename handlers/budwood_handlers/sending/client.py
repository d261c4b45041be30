"""Requests to an App's `/traces`, with an upload token or as a workflow. No message here can hold a credential."""

import contextlib
import gzip
import os
import re
from datetime import datetime
from typing import TypeVar
from urllib.parse import quote

import requests
from pydantic import SecretStr, ValidationError
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from budwood.base.errors import BudwoodError, InputError
from budwood.base.markdown import code, plain
from budwood.base.values import Value
from budwood.config.operator import Environment

V = TypeVar("V", bound=Value)

_TOKEN = re.compile(r"budwood_(\d+)_[0-9a-f]{48}")
_URL = re.compile(r"(https?://[^/\s@?#]+(?:/[^\s?#]*?)??)(?:/traces)?/*")
_TIMEOUT_SECONDS = (15, 900)
# Each request is safe to repeat.
_RETRY = Retry(3, allowed_methods=None, status_forcelist=(502, 503, 504), backoff_factor=1, raise_on_status=False)


class Sender(Environment):
    token: SecretStr | None = None
    oidc_audience: str = "budwood"


class Taken(Value):
    new: int
    grown: int
    known: int


class Stored(Value):
    id: str
    bytes: int
    stored: datetime


class Listing(Value):
    sessions: tuple[Stored, ...]
    bytes: int
    max_bytes: int


class _Deleted(Value):
    deleted: int


class _Issued(Value):
    value: SecretStr


class _Refusal(Value):
    error: str


class Client:
    def __init__(self, url: str, sender: Sender) -> None:
        address = _URL.fullmatch(url.strip())
        if not address:
            raise InputError(
                "The App's address is missing, or is not a plain URL.",
                "Give it as `--url https://HOST`, or set `BUDWOOD_URL`.",
            )
        self.url, self._audience = f"{address[1]}/traces", sender.oidc_audience
        self._token = sender.token.get_secret_value().strip() if sender.token else ""
        if shaped := _TOKEN.fullmatch(self._token):
            self.repository = shaped[1]
        elif not self._token and os.environ.get("ACTIONS_ID_TOKEN_REQUEST_URL"):
            self.repository = os.environ.get("GITHUB_REPOSITORY_ID", "")
        else:
            raise InputError(
                f"`BUDWOOD_TOKEN` is not {'an upload token' if self._token else 'set'}.",
                "The App's operator makes one with `budwood token OWNER/REPO`. "
                "In GitHub Actions, leave it unset and give the job the permission `id-token: write`.",
            )

    def upload(self, lines: bytes) -> Taken:
        return _request(Taken, "POST", self.url, self._credential(), gzip.compress(lines))

    def listing(self) -> Listing:
        return _request(Listing, "GET", self.url, self._credential())

    def delete(self, session: str | None) -> int:
        """Delete one session, or with None all of them."""
        if session is not None and ":" not in session:
            # An empty id, or `.`, would give the address that deletes everything.
            raise InputError(f"{code(session)} is not a session's id.", "`budwood traces list` gives them.")
        url = self.url if session is None else f"{self.url}/{quote(session, safe=':')}"
        return _request(_Deleted, "DELETE", url, self._credential()).deleted

    def _credential(self) -> str:
        """A workflow's token lasts minutes, so each request gets a new one."""
        if self._token:
            return self._token
        url, key = os.environ["ACTIONS_ID_TOKEN_REQUEST_URL"], os.environ.get("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "")
        return _request(_Issued, "GET", url, key, audience=self._audience).value.get_secret_value()


def _request(shape: type[V], method: str, url: str, token: str, data: bytes | None = None, **query: str) -> V:
    def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
        """As a plain header, it would give way to an entry in `.netrc`."""
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    place = code(url.partition("?")[0])
    try:
        with requests.Session() as session:
            session.mount("http://", HTTPAdapter(max_retries=_RETRY))
            session.mount("https://", HTTPAdapter(max_retries=_RETRY))
            reply = session.request(
                method, url, query, data, auth=authorize, timeout=_TIMEOUT_SECONDS, allow_redirects=False
            )
    except requests.RequestException as error:
        raise BudwoodError(
            f"{place} did not answer ({type(error).__name__}).", "Check the address, then run the command again."
        ) from None
    with contextlib.suppress(ValidationError):
        if reply.status_code == 200:
            return shape.model_validate_json(reply.content)
        reason = _Refusal.model_validate_json(reply.content).error
        raise BudwoodError(f"{place} answered {reply.status_code}: {plain(reason)}")
    raise BudwoodError(
        f"{place} answered {reply.status_code}, and not as budwood does.", "Check the address, and any proxy before it."
    )
