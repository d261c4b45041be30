"""How an artifact has scored over time, counting only texts that were on the branch."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean

from budwood.artifacts.model import Artifact
from budwood.catalog.entry import Entry
from budwood.ledger.record import Result, Run
from budwood.ledger.store import Ledger
from budwood.repository.git import Repository


@dataclass(frozen=True)
class Score:
    run: Run
    since: datetime
    """When the text was measured or, for a proposal's, merged."""
    value: float
    cases: int
    is_held_out: bool
    is_model_written: bool
    text: str | None
    """The hash of what was measured. None for the artifact as it was at the run's base."""


@dataclass(frozen=True)
class Trend:
    scores: list[Score]
    """Oldest first."""
    is_current: bool
    """Whether the last is of the present text."""


def trend_of(repository: Repository, ledger: Ledger, entry: Entry, tip: str) -> Trend:
    shrinks = {run.id for run in ledger.runs if run.is_shrink}
    results = [
        (run, _without_written_cases(result) if shrinks & {run.id, result.proposal} else result)
        for run in ledger.runs
        for result in run.results
    ]
    measured = [
        (run, result)
        for run, result in results
        if _shares_its_score(result.artifact, entry.artifact) and result.verdict != "errored"
        if result.own and result.own.is_sound and result.own.with_purpose("own")
    ]
    scores = sorted((s for pair in measured for s in _on_the_branch(ledger, *pair)), key=lambda score: score.since)
    if scores and _is_of(scores[-1], repository, entry, tip):
        return Trend(scores, is_current=True)
    # A revert brings an older text back, and a person's pull request merges one that only its check has measured.
    sides = (_score(run, result, after) for run, result in reversed(measured) for after in (False, True))
    known = next((score for score in sides if entry.version and score.text == entry.version.hash), None)
    return Trend([*scores, known] if known else scores, is_current=known is not None)


def _without_written_cases(result: Result) -> Result:
    """A shrink's cases are written to be passed, so their score would look like a gain."""
    if result.own is None:
        return result
    pairs = tuple(pair for pair in result.own.pairs if pair.origin != "model")
    return result.model_copy(update={"own": result.own.model_copy(update={"pairs": pairs})})


def _shares_its_score(one: Artifact, other: Artifact) -> bool:
    return (one.kind, one.family) == (other.kind, other.family) if other.traits.is_part else one == other


def _on_the_branch(ledger: Ledger, run: Run, result: Result) -> Iterator[Score]:
    yield _score(run, result, after=run.action in ("recheck", "weekly"))
    if merge := ledger.event(run.id, "merged"):
        yield _score(run, result, after=True, since=max(merge.time, run.time))


def _score(run: Run, result: Result, after: bool, since: datetime | None = None) -> Score:
    assert result.own
    # A goal's cases are chosen to be failed, and differ from run to run, so they are no part of a trend.
    own = result.own.with_purpose("own")
    held_out = [pair for pair in own if pair.split == "holdout"]
    pairs = held_out or own
    return Score(
        run=run,
        since=since or run.time,
        value=fmean((pair.after if after else pair.before).score for pair in pairs),
        cases=len(pairs),
        is_held_out=bool(held_out),
        is_model_written=all(pair.origin == "model" for pair in pairs),
        text=result.hashes[1 if after else 0] if result.hashes else None,
    )


def _is_of(score: Score, repository: Repository, entry: Entry, tip: str) -> bool:
    if score.text is not None:
        return entry.version is not None and score.text == entry.version.hash
    base = repository.find(score.run.base)
    return base is not None and entry.paths.isdisjoint(repository.changed_paths(base, tip))
