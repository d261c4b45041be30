"""The App itself: its tokens, its installations, and GitHub's record of its deliveries."""

import contextlib
import functools
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from github import Auth
from pydantic import AliasChoices, AliasPath, Field

from budwood.base.errors import BudwoodError, InputError
from budwood.base.values import Value
from budwood_handlers.github.accounts import EVERY_ACCOUNT, Accounts
from budwood_handlers.github.api import Api, RefusedError
from budwood_handlers.github.client import GitHub
from budwood_handlers.github.events import Repo
from budwood_handlers.github.manifest import Grant


class UninstalledError(BudwoodError):
    """The App is no longer installed there."""


class Identity(Grant):
    slug: str
    html_url: str = ""
    account: dict[str, Any] = Field(validation_alias="owner")

    @property
    def owner(self) -> str:
        """An enterprise has no login. Its App cannot be made public, so only its own organizations can install it."""
        return str(self.account.get("login") or (EVERY_ACCOUNT if "slug" in self.account else ""))


class Installation(Grant):
    id: int
    owner: str = Field("", validation_alias=AliasChoices(AliasPath("account", "login"), AliasPath("account", "slug")))
    suspended_at: datetime | None = None


class Attempt(Value):
    """One try at a delivery. All tries at it have the same `guid`."""

    id: int
    guid: str
    delivered_at: datetime
    status_code: int


def read_key(data: bytes, name: str, hint: str = "Give the `.pem` file from the App's settings page.") -> RSAPrivateKey:
    try:
        key = load_pem_private_key(data, password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise InputError(f"{name} is not an RSA private key without a password.", hint)
    return key


class App:
    """Safe for threads, since each call has a connection of its own."""

    def __init__(
        self, url: str, app_id: str, key: RSAPrivateKey, pause_seconds: float = 1, accounts: Accounts | None = None
    ) -> None:
        """With no `accounts`, it works wherever it is installed. That suits a workflow, which pays for itself."""
        self._url, self._pause_seconds = url, pause_seconds
        self.accounts = accounts or Accounts([EVERY_ACCOUNT], lambda: self.identity().owner)
        self._auth = Auth.AppAuth(app_id, sign_func=lambda claims: jwt.encode(claims, key, "RS256"))
        self._login = functools.cache(lambda: f"{self.identity().slug}[bot]")

    def identity(self) -> Identity:
        return Identity.model_validate(self._call("GET", "/app"))

    def connect(self, repo: Repo) -> GitHub:
        """Give a new client, whose tokens are good for this repository alone."""

        def token() -> str:
            if not self.accounts.admit(repo.full_name):
                raise UninstalledError("The App does not work for this account.")
            return self._token(repo.installation, {"repository_ids": [repo.id]})

        return GitHub(self._url, repo.full_name, token, self._login, self._pause_seconds)

    def installations(self) -> list[Installation]:
        with self._api() as api:
            return list(map(Installation.model_validate, api.pages("/app/installations")))

    def installation_on(self, full_name: str) -> int:
        return int(self._call("GET", f"/repos/{full_name}/installation")["id"])

    def repositories(self, installation: int) -> list[Repo]:
        with contextlib.closing(Api(self._url, lambda: Auth.Token(self._token(installation, {})))) as api:
            listed = api.pages("/installation/repositories", "repositories")
            return [Repo(id=each["id"], full_name=each["full_name"], installation=installation) for each in listed]

    def attempts(self) -> Iterator[Attempt]:
        """Yield the attempts at deliveries, newest first."""
        with self._api() as api:
            yield from map(Attempt.model_validate, api.pages("/app/hook/deliveries"))

    def redeliver(self, attempt: Attempt) -> bool:
        """Ask for a delivery again, and say whether GitHub agreed. It may have expired."""
        time.sleep(self._pause_seconds)
        try:
            self._call("POST", f"/app/hook/deliveries/{attempt.id}/attempts")
        except RefusedError:
            return False
        return True

    def _token(self, installation: int, limits: dict[str, list[int]]) -> str:
        try:
            return str(self._call("POST", f"/app/installations/{installation}/access_tokens", limits)["token"])
        except RefusedError as error:
            if error.status == 404 or (error.status == 422 and limits):
                raise UninstalledError("The App is no longer installed on this repository.") from None
            raise

    def _call(self, method: str, path: str, body: object = None) -> Any:
        with self._api() as api:
            return api.call(method, path, body)

    def _api(self) -> contextlib.closing[Api]:
        return contextlib.closing(Api(self._url, lambda: self._auth))
