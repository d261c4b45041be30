"""The parts of GitHub's payloads and replies that budwood reads."""

from datetime import datetime
from typing import Annotated

from pydantic import BeforeValidator, Field

from budwood.base.values import Value

Text = Annotated[str, BeforeValidator(lambda text: text or "")]
"""GitHub sends null for an empty body."""


class Repo(Value):
    """A repository on which the App is installed. Its id outlasts a change of name."""

    id: int
    full_name: str
    installation: int


class RepoDetails(Value):
    full_name: str
    default_branch: str
    private: bool
    clone_url: str
    archived: bool = False

    @property
    def default_ref(self) -> str:
        return f"refs/heads/{self.default_branch}"

    @property
    def web_url(self) -> str:
        return self.clone_url.removesuffix(".git")


class User(Value):
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


class Label(Value):
    name: str


class Comment(Value):
    id: int
    body: Text = ""
    user: User | None = None
    """None once the account is deleted."""


class Issue(Value):
    """An issue, or the conversation of a pull request."""

    number: int
    title: str
    body: Text = ""
    user: User | None = None
    state: str
    labels: tuple[Label, ...] = ()
    created_at: datetime
    updated_at: datetime
    is_pull: Annotated[bool, BeforeValidator(bool)] = Field(False, validation_alias="pull_request")


class Side(Value):
    ref: str
    sha: str


class Pull(Value):
    number: int
    state: str
    draft: bool = False
    user: User | None = None
    head: Side
    base: Side


class Event(Value):
    sender: User


class IssueEvent(Event):
    issue: Issue


class LabelEvent(IssueEvent):
    label: Label


class CommentEvent(IssueEvent):
    comment: Comment
