"""What the runner and the workflow tell the Action."""

import contextlib
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from github import Auth
from pydantic import SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from budwood.base.errors import InputError
from budwood.base.values import Value
from budwood_handlers.github.api import Api
from budwood_handlers.github.app import App, read_key
from budwood_handlers.github.client import GitHub
from budwood_handlers.github.events import Repo, User
from budwood_handlers.github.pulls import PullState

PAUSE_SECONDS = 1
"""GitHub asks for it between writes."""


class _Thread(Value):
    updated_at: datetime


class _Group(Value):
    head_ref: str
    head_sha: str


class _Relay(Value):
    head_sha: str


class Payload(Value):
    """The little that the Action itself reads of an event."""

    action: str | None = None
    sender: User | None = None
    issue: _Thread | None = None
    pull_request: PullState | None = None
    merge_group: _Group | None = None
    workflow_run: _Relay | None = None

    @property
    def is_read_only(self) -> bool:
        """GitHub gives the runs of these pull requests no secrets, and a token that cannot write."""
        pull = self.pull_request
        return pull is not None and (pull.is_from_fork or self.sender == User(login="dependabot[bot]", type="Bot"))

    @property
    def time(self) -> datetime | None:
        thread = self.issue or self.pull_request
        return thread.updated_at if thread else None


class Runner(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, frozen=True)

    github_event_name: str
    github_event_path: Path
    github_repository: str
    github_repository_id: int
    github_run_id: str
    github_api_url: str
    github_output: Path
    github_step_summary: Path
    input_token: SecretStr = SecretStr("")
    input_app_id: str = ""
    input_private_key: SecretStr = SecretStr("")
    input_traces: Path | None = None
    image_archive: Path | None = None
    """Where the workflow's cache keeps the sandbox's image."""

    @classmethod
    def read(cls) -> "Runner":
        try:
            return cls()
        except ValidationError as error:
            names = ", ".join(str(fault["loc"][0]).upper() for fault in error.errors())
            raise InputError(f"Not set, or not valid: {names}.", "This runs only as a step of a workflow.") from None

    def sign_in(self) -> tuple[Repo, Callable[[Repo], GitHub]]:
        """Give the repository, and a way to make clients for it."""
        key, url = self.input_private_key.get_secret_value(), self.github_api_url
        if bool(key) != bool(self.input_app_id):
            raise InputError("The inputs `app-id` and `private-key` go together.", "Give both or neither.")
        if key:
            app = App(url, self.input_app_id.strip(), read_key(key.encode(), "`private-key`"), PAUSE_SECONDS)
            return self._repo(app.installation_on(self.github_repository)), app.connect
        token = self.input_token.get_secret_value().strip()
        if not token:
            raise InputError("The input `token` is empty.", "Check the name of its secret, or leave the input out.")
        with contextlib.closing(Api(url, lambda: Auth.Token(token))) as api:
            login = api.viewer()
        if not login.endswith("[bot]"):
            raise InputError(
                "The input `token` is a person's, so budwood could not tell its own pull requests from theirs.",
                "Leave the input out, or use an App.",
            )
        return self._repo(0), lambda repo: GitHub(url, repo.full_name, lambda: token, lambda: login, PAUSE_SECONDS)

    def _repo(self, installation: int) -> Repo:
        return Repo(id=self.github_repository_id, full_name=self.github_repository, installation=installation)
