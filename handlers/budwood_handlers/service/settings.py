"""The App's own settings, each checked before anything starts."""

from pathlib import Path
from typing import Self, TypeVar

import sqlalchemy as sa
from pydantic import Field, PositiveInt, SecretStr

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.config.home import DATABASE
from budwood.config.operator import Environment, read_environment
from budwood_handlers.github.accounts import Accounts
from budwood_handlers.github.app import App, read_key
from budwood_handlers.service import credentials

T = TypeVar("T")


class AppSettings(Environment):
    app_id: str | None = None
    private_key_file: Path | None = None
    webhook_secret: SecretStr | None = None
    github_api_url: str = Field("https://api.github.com", pattern=r"^https?://[^/\s]+\S*$")
    oidc_issuer: str = Field("https://token.actions.githubusercontent.com", pattern=r"^https?://[^/\s]+\S*$")
    oidc_audience: str = "budwood"
    allowed_accounts: str = ""
    database_url: SecretStr | None = None
    host: str = "127.0.0.1"
    worker_runs: PositiveInt = 2
    worker_timeout_seconds: float = Field(60, ge=2)

    @classmethod
    def read(cls, home: Path) -> Self:
        """Read the environment. Unless that names an App, what `budwood setup` stored stands behind it."""
        given, folder = read_environment(cls), credentials.folder_in(home)
        try:
            if given.app_id or not folder.exists():
                return given
            stored = read_environment(cls, folder / credentials.VARIABLES)
        except OSError as error:
            hint = "Run budwood as the user who ran `budwood setup`."
            raise InputError(f"{code(folder)} cannot be read: {error.strerror}.", hint) from None
        return stored.model_copy(update={"private_key_file": stored.private_key_file or folder / credentials.KEY})

    @property
    def has_app(self) -> bool:
        return bool(self.app_id or self.private_key_file or self.webhook_secret)

    @property
    def accounts(self) -> Accounts:
        return Accounts(self.allowed_accounts.replace(",", " ").split(), lambda: self.app().identity().owner)

    def signing_secret(self) -> bytes:
        return _required(self.webhook_secret, "WEBHOOK_SECRET").get_secret_value().encode()

    def app(self) -> App:
        app_id, path = _required(self.app_id, "APP_ID"), _required(self.private_key_file, "PRIVATE_KEY_FILE")
        hint = "Set `BUDWOOD_PRIVATE_KEY_FILE` to the `.pem` file from the App's settings page."
        try:
            key = read_key(path.expanduser().read_bytes(), code(path), hint)
        except OSError as error:
            # The path is left out, since a common slip is to give the key itself in its place.
            raise InputError(f"The App's private key cannot be read: {error.strerror}.", hint) from None
        return App(self.github_api_url, app_id.strip(), key, accounts=self.accounts)

    def database(self, home: Path) -> str:
        """Give the database's URL, as SQLAlchemy and DBOS both take it."""
        if self.database_url is None:
            return sa.URL.create("sqlite", database=str(home.absolute() / DATABASE)).render_as_string()
        hint = "Give `postgresql://USER:PASSWORD@HOST/NAME` or `sqlite:///PATH`."
        try:
            url = sa.make_url(self.database_url.get_secret_value())
        except (sa.exc.ArgumentError, ValueError):
            raise InputError("`BUDWOOD_DATABASE_URL` is not a URL.", hint) from None
        if url.get_backend_name() not in ("postgres", "postgresql", "sqlite") or url.database in (None, "", ":memory:"):
            raise InputError("`BUDWOOD_DATABASE_URL` names no PostgreSQL database or SQLite file.", hint)
        driver = "sqlite" if url.get_backend_name() == "sqlite" else "postgresql+psycopg"
        return url.set(drivername=driver).render_as_string(hide_password=False)


def _required(value: T | None, name: str) -> T:
    if value is None:
        raise InputError(f"`BUDWOOD_{name}` is not set.", "Set it, or register an App with `budwood setup`.")
    return value
