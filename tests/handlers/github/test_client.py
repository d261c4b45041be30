"""The GitHub client: each write has one effect, whatever GitHub or anyone else does meanwhile."""

import pytest

from budwood_handlers.github.api import RateLimitError, RefusedError, UnavailableError
from budwood_handlers.github.client import MAX_BODY_BYTES


@pytest.fixture
def issue(world):
    return world.github.create_repo("acme/skills").open_issue("Too quiet")


@pytest.fixture
def connect(world, issue):
    return lambda: world.app.connect(world.ref(issue.repo))


def test_our_comment_is_found_on_a_later_page_and_not_mistaken_for_a_copy(world, issue, connect):
    copy = issue.comment("Mine.\n\n<!-- budwood:run 1 -->", by="visitor")
    connect().comment(1, "run 2", "It quotes `<!-- budwood:run 1 -->`.")
    for number in range(100):
        issue.comment(f"Me too ({number}).", by="visitor")

    for text in ("First.", "First.", "Second."):
        connect().comment(1, "run 1", text)

    assert [text.split("\n")[0] for text in issue.comments[-1].history] == ["First.", "Second."]
    assert len(world.said(issue)) == 2 and len(copy.history) == len(issue.comments[1].history) == 1


def test_a_token_that_expires_between_pages_loses_and_repeats_nothing(world, issue, connect):
    written = [issue.comment(f"Me too ({number}).", by="visitor").id for number in range(102)]
    listed = connect().pages("/issues/1/comments")

    first = next(listed)
    world.github.advance(hours=2)

    assert [comment["id"] for comment in (first, *listed)] == written


def test_two_jobs_that_begin_the_same_comment_at_once_leave_one(world, issue, connect):
    slower = connect()
    rival = "Measuring.\n\n<!-- budwood:report -->"
    world.github.faults.before("POST */comments", lambda request: issue.comment(rival, by=world.github.app.login))

    slower.comment(1, "report", "Measuring again.")
    slower.comment(1, "report", "Done.")

    assert world.said(issue) == ["Done.\n\n<!-- budwood:report -->"]


def test_a_comment_that_someone_deleted_is_written_again(world, issue, connect):
    github = connect()
    github.comment(1, "run 1", "Running.")
    issue.comments.clear()

    github.comment(1, "run 1", "Done.")

    assert world.said(issue) == ["Done.\n\n<!-- budwood:run 1 -->"]


def test_a_long_comment_is_cut_between_lines_and_keeps_its_marker(world, issue, connect):
    connect().comment(1, "run 1", "`日本語 @someone`\n" * 10_000)

    (body,) = world.said(issue)
    assert MAX_BODY_BYTES - 100 < len(body.encode()) <= MAX_BODY_BYTES
    assert body.endswith("@someone`\n\n(Cut here, since GitHub takes no more.)\n\n<!-- budwood:run 1 -->")


def test_a_read_is_tried_again_and_a_write_is_not(world, issue, connect):
    world.github.faults.fail("GET */issues/1/comments")
    world.github.faults.fail("POST */issues/1/comments", after=True, times=None)

    with pytest.raises(UnavailableError):
        connect().comment(1, "run 1", "Done.")
    connect().comment(1, "run 1", "Done.")

    assert len(world.said(issue)) == 1
    assert {r.headers["X-Github-Api-Version"] for r in world.github.requests} == {"2022-11-28"}


@pytest.mark.parametrize(
    ("limit", "seconds"), [({"retry_after": 7}, 7), ({"reset_in": 900}, 901), ({}, 60), ({"status": 429}, 60)]
)
def test_a_rate_limit_says_how_long_to_wait(world, connect, limit, seconds):
    world.github.faults.rate_limit("GET */issues/1", **limit)

    with pytest.raises(RateLimitError) as caught:
        connect().issue(1)

    assert caught.value.wait_seconds == pytest.approx(seconds, abs=3)


def test_a_branch_gets_one_pull_request_even_where_there_are_no_drafts(issue, connect):
    repo = issue.repo
    repo.supports_drafts = False
    repo.open_pull({"a.md": "Theirs"}, by="visitor", fork=True, branch="budwood/x")
    repo.commit({"a.md": "Ours"}, branch="budwood/x")

    first = connect().open_pull("budwood/x", "main", "Evolve", "", draft=True)
    repo.pulls[1].close()
    second = connect().open_pull("budwood/x", "main", "Evolve", "", draft=True)

    assert first.number == second.number == 3
    assert [pull.title for pull in repo.pulls[1:]] == ["Draft: Evolve"]


def test_a_token_is_good_for_its_own_repository_alone(world, connect):
    world.github.create_repo("acme/private")

    with pytest.raises(RefusedError, match="404"):
        connect().api.call("GET", "/repos/acme/private")
