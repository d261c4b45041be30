"""Reading, editing and merging pull requests."""

from datetime import datetime

from budwood.base.values import Value
from budwood_handlers.github.client import GitHub, capped
from budwood_handlers.github.events import Pull, Side, Text

_SET_DRAFT = {True: "convertPullRequestToDraft", False: "markPullRequestReadyForReview"}


class Source(Value):
    id: int
    pushed_at: datetime | None = None


class SideInRepo(Side):
    repo: Source | None = None
    """None once a fork is deleted."""


class PullState(Pull):
    node_id: str
    title: str
    body: Text = ""
    head: SideInRepo
    base: SideInRepo
    updated_at: datetime
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None

    @property
    def is_from_fork(self) -> bool:
        return self.head.repo is None or self.base.repo is None or self.head.repo.id != self.base.repo.id

    @property
    def landed(self) -> str | None:
        """The commit that merged it. Until then, GitHub's field names a trial merge."""
        return self.merge_commit_sha if self.merged_at else None


def read_pull(github: GitHub, number: int) -> PullState:
    return PullState.model_validate(github.call("GET", f"/pulls/{number}"))


def open_pulls(github: GitHub) -> list[PullState]:
    """Newest first."""
    return [PullState.model_validate(pull) for pull in github.pages("/pulls", state="open")]


def merged_by(github: GitHub, commit: str) -> list[PullState]:
    pulls = map(PullState.model_validate, github.pages(f"/commits/{commit}/pulls"))
    return [pull for pull in pulls if pull.landed == commit]


def commit_messages(github: GitHub, number: int) -> list[str]:
    """Oldest first, without the merge commits, which a rebase drops."""
    commits = github.pages(f"/pulls/{number}/commits")
    return [commit["commit"]["message"] for commit in commits if len(commit["parents"]) == 1]


def edit_pull(github: GitHub, pull: PullState, title: str, body: str) -> None:
    texts = {"title": title[:240], "body": capped(body)}
    if texts != {"title": pull.title, "body": pull.body}:
        github.call("PATCH", f"/pulls/{pull.number}", texts)


def set_draft(github: GitHub, pull: PullState, draft: bool) -> bool:
    """Say whether it worked. Some repositories have no drafts, and REST cannot change one."""
    if pull.draft == draft:
        return True
    name = _SET_DRAFT[draft]
    query = f"mutation($input: {name[0].upper()}{name[1:]}Input!) {{ {name}(input: $input) {{ clientMutationId }} }}"
    return not github.api.graphql(query, input={"pullRequestId": pull.node_id}).get("errors")
