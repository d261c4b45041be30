"""Uploaded sessions become a pull request in the daily run, with default settings."""

from datetime import UTC, datetime, timedelta

from support import replays
from support.dojo import ask, posted, send
from support.edits import add
from support.replays import FIX, PATH, script


def test_upload_daily_run_pull_request_and_a_revision_on_the_same_replays(world, make):
    repo, model = make(replays.files()), world.model
    script(model)
    send(world, repo, replays.sessions())

    for days in range(2):
        world.run_periodic((datetime.now(UTC) + timedelta(days=days)).replace(hour=6))
        world.finish_jobs()

    [issue] = [issue for issue in repo.issues if "`publish`" in issue.title]
    pull = next(pull for pull in repo.pulls if FIX in repo.read(PATH, pull.head_sha))
    assert not pull.draft and f"Closes #{issue.number}" in pull.body
    assert "| Of those, real sessions | 2 | 0 | 2 |" in posted(world, repo)

    usual = model.reflection
    model.reflection = lambda r: usual(r) if replays.is_writing_variants(r) else add("Say how long it took.")
    ask(world, pull, "/evolve Also say how long it took.")

    assert "Say how long it took." in repo.read(PATH, pull.head_sha)
    revised = world.ledger(repo)[-1]["results"][0]
    assert (revised["verdict"], revised["harnesses"], revised["look"]) == ("improved", ["replay"], 2)
