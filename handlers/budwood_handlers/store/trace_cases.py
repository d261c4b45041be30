"""The cases that may not be committed. Each goes when the trace that it was made from expires or is deleted."""

import contextlib
from collections.abc import Sequence

import sqlalchemy as sa

from budwood.cases.model import Case
from budwood_handlers.store.database import metadata, put
from budwood_handlers.store.repositories import repository_column

_table = sa.Table(
    "budwood_trace_cases",
    metadata,
    repository_column(primary_key=True),
    sa.Column("session", sa.Text, primary_key=True),
    sa.Column("run", sa.Text, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
    sa.ForeignKeyConstraint(
        ["repository", "session"], ["budwood_traces.repository", "budwood_traces.id"], ondelete="CASCADE"
    ),
)


class SqlVault:
    def __init__(self, database: sa.Engine, repository: int) -> None:
        self._database, self._repository = database, repository

    def keep(self, run: str, cases: Sequence[Case]) -> None:
        """A session's row holds its cases, one a line."""
        for session in {case.session for case in cases}:
            content = "\n".join(case.model_dump_json() for case in cases if case.session == session).encode()
            # The trace may have been deleted during the run.
            with contextlib.suppress(sa.exc.IntegrityError), self._database.begin() as connection:
                put(connection, _table, repository=self._repository, session=session, run=run, content=content)

    def cases(self, run: str) -> list[Case]:
        query = _table.select().where(_table.c.repository == self._repository, _table.c.run == run)
        with self._database.connect() as connection:
            return [
                Case.model_validate_json(line).model_copy(update={"session": row.session})
                for row in connection.execute(query.order_by(_table.c.session))
                for line in row.content.splitlines()
            ]
