"""Studying a repository's stored traces."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from budwood.catalog.catalog import Catalog
from budwood.features.dojo.schedule import last_day
from budwood.features.dojo.study import Study
from budwood.features.reading.run import is_behind
from budwood.traces.session import Session
from budwood_handlers.flows.ours import read_ledger
from budwood_handlers.jobs.tasks import Context
from budwood_handlers.store import dojo, readings, traces

NOT_QUOTABLE = "A skill made from uploaded traces would quote them, and this repository is public."


@dataclass(frozen=True)
class _Stored:
    context: Context

    def __iter__(self) -> Iterator[Session]:
        """A session with no date takes that of its arrival, so that it can count as coming after a merge."""
        database, repository = self.context.database, self.context.repo.id
        arrived = {held.id: held.stored.timestamp() for held in traces.listed(database, repository)}
        for session in traces.sessions(database, repository):
            yield replace(session, started_at=session.started_at or session.ended_at or arrived.get(session.id))


def open_study(context: Context) -> Study:
    """It also enrols the repository for the daily run, in the time zone that its settings now give."""
    settings, database, repository = context.settings.dojo, context.database, context.repo.id
    dojo.enrol(database, repository, settings.timezone, last_day(datetime.now(UTC), settings.timezone))
    refinement = dojo.refinement(database, repository)
    if settings.refine:
        refinement = refinement.model_copy(update={"readings": readings.stored(database, repository)})
    return Study(_Stored(context), Catalog(context.tree), read_ledger(context), settings.days, refinement)


def waits_for_a_reading(context: Context, study: Study) -> bool:
    """Say whether there is a model to read the traces, and something that it has not read."""
    return bool(context.settings.dojo.refine and context.operator.model) and is_behind(study.active, study.refinement)


def may_quote(context: Context) -> bool:
    return context.github.details.private or context.settings.traces.quote_publicly


def last_arrival(context: Context) -> float:
    """In epoch seconds, and 0 if no trace has ever come."""
    arrived = traces.last_change(context.database, context.repo.id)
    return arrived.timestamp() if arrived else 0
