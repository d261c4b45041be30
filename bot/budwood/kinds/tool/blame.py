"""Telling from a session that a description led the agent to the wrong tool."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from budwood.analysis.blame import Blame, Charge, bare_name
from budwood.analysis.review import Review, Trouble
from budwood.catalog.entry import Entry
from budwood.catalog.parts import joined
from budwood.traces.session import Call, Session, Turn


class ToolBlame(Blame):
    weakness = "description"

    @cached_property
    def _tools(self) -> dict[str, Entry]:
        return {entry.artifact.name: entry for entry in self.entries}

    def charges(self, session: Session, review: Review, earlier: Sequence[Charge]) -> Iterator[Charge]:
        """The first tool called was turned down or corrected, and the next of its list worked and was let stand."""
        troubles = {id(each.step): each for each in (*review.failures, *review.corrections)}
        for request, steps in _exchanges(session, troubles):
            calls = [(at, step, entry) for at, step in enumerate(steps) if (entry := self._tool(step))]
            if not calls:
                continue
            start, first, wrong = calls[0]
            end, second, right = next((call for call in calls if call[2] is not wrong), calls[0])
            between = (troubles[id(step)] for step in steps[start:end] if id(step) in troubles)
            sign = next((t for t in between if isinstance(t.step, Turn) or t.cause == "wrong_arguments"), None)
            assert isinstance(first, Call) and isinstance(second, Call)
            if first.status == "rejected":
                sign = sign or Trouble(first, "redirected", "", request)
            stood = second.status == "ok" and not any(isinstance(step, Turn) for step in steps[end:])
            if sign and stood and wrong is not right and wrong.artifact.family == right.artifact.family:
                yield Charge(joined([wrong, right]), Trouble(sign.step, "redirected", "", request), right.artifact.name)

    def _tool(self, step: Call | Turn) -> Entry | None:
        return self._tools.get(step.tool) or self._tools.get(bare_name(step.tool)) if isinstance(step, Call) else None


def _exchanges(session: Session, troubles: dict[int, Trouble]) -> list[tuple[str, list[Call | Turn]]]:
    """Give each request with the calls and corrections that followed it."""
    exchanges: list[tuple[str, list[Call | Turn]]] = []
    for step in session.steps:
        if isinstance(step, Turn) and step.role == "user" and id(step) not in troubles:
            exchanges.append((step.text, []))
        elif exchanges and (isinstance(step, Call) or (isinstance(step, Turn) and step.role == "user")):
            exchanges[-1][1].append(step)
    return exchanges
