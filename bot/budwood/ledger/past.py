"""What earlier runs mean for the next one."""

from collections.abc import Collection

from budwood.artifacts.model import Artifact
from budwood.cases.goal import Goal
from budwood.cases.model import Case
from budwood.cases.splits import assign_splits
from budwood.ledger.record import Result, Run
from budwood.ledger.store import Ledger

OVERUSED_AT_ATTEMPTS = 4
_LOOKING = ("evolve", "compare", "learn")


class Past:
    """The history of one artifact, followed through a move or a change of name.

    Artifacts that are measured on the same cases have one history, so that they share the looks at those cases.
    """

    def __init__(self, ledger: Ledger, artifact: Artifact) -> None:
        self._ledger = ledger
        self._results = [
            (run, result)
            for run in ledger.runs
            for result in run.results
            if result.artifact.kind == artifact.kind
            and (result.artifact.family == artifact.family or result.artifact.name == artifact.name)
        ]
        self._address, self._family = artifact.address, artifact.family

    @property
    def seen(self) -> set[str]:
        """The keys of all the cases and sessions that a search was given."""
        return {key for run in self._ledger.runs if run.search for key in run.search.seen}

    def split(self, cases: Collection[Case], retired: Collection[str] = ()) -> list[Case]:
        """Assign splits. What a search saw, or a reverted edit broke, is never held out again."""
        replaced = {key for run, _ in self._results for key in run.growth.retired}
        return assign_splits(cases, self.seen, {*retired, *replaced, *self.broken_by_reverts().get(self._address, ())})

    def measurements(self, held_out: Collection[Case]) -> int:
        """Count the searches whose edits were measured on any of these cases."""
        keys = {key for case in held_out for key in case.keys}
        tried = [result for result in self._tried() if result.target is None]
        return max((r.look for r in tried if r.own and any(p.key in keys for p in r.own.held_out)), default=0)

    def attempts(self, goal: Goal) -> int:
        """Count the edits that were measured for this behaviour, though each had cases of its own."""
        return max((r.look for r in self._tried() if r.target and r.target.id == goal.id), default=0)

    def shrinks(self, held_out: Collection[Case]) -> int:
        """Count the shrinks that were measured since one was last merged, or else the searches on these cases."""
        looks, tried = 0, [result for result in self._tried() if result.shrink]
        for run, result in self._results:
            if result.shrink and self._ledger.event(result.proposal or run.id, "merged"):
                looks = 0
            elif result in tried:
                looks = max(looks, result.look)
        return max(looks, self.measurements(held_out))

    def broken_by_shrinks(self) -> set[str]:
        """Give the text of each passage whose cases broke when a shrink changed it."""
        made = [(each, result.own) for _, result in self._results if result.shrink for each in result.shrink.made]
        return {passage.text for passage, own in made if any(pair.broken for pair in passage.pairs(own))}

    def prompts_of_shrinks(self) -> list[str]:
        """Give the requests that earlier shrinks were measured on, which no later one may hold out."""
        measured = [result.own for _, result in self._results if result.shrink and result.own]
        return list(dict.fromkeys(pair.prompt for own in measured for pair in own.pairs))

    def targets(self) -> list[tuple[Run, Goal]]:
        """Give each behaviour that was tried, with its latest run."""
        searches = [(run, result) for run, result in self._results if run.request or run.growth.sessions]
        return list({result.target.id: (run, result.target) for run, result in searches if result.target}.values())

    def _tried(self) -> list[Result]:
        """A measurement that failed has shown nobody anything about the held-out cases."""
        looking = [result for run, result in self._results if run.action in _LOOKING and not run.control]
        return [result for result in looking if result.verdict != "errored" or (result.own and result.own.is_sound)]

    def banned(self) -> tuple[str, ...]:
        """Give the ids of the edits that a person declined or that were reverted."""
        edits = [(run.id, result.edit.id) for run, result in self.proposals() if result.edit]
        return tuple(edit for run, edit in edits if any(self._ledger.event(run, k) for k in ("declined", "reverted")))

    def unmerged_cases(self) -> tuple[Case, ...]:
        """Give the cases written for the last search, unless people have since taken or refused them.

        Using them again saves writing more, and keeps a second attempt from getting a fresh held-out set.
        """
        searches = [
            run
            for run, result in self._results
            if run.action == "evolve" and result.artifact.family == self._family
            if not (result.target or result.shrink or run.question)
        ]
        last_real = [run for run in searches if not run.control][-1:]
        events = [self._ledger.event(run.id, kind) for run in last_real for kind in ("merged", "declined")]
        if not searches or any(e and (searches[-1] in last_real or e.time >= searches[-1].time) for e in events):
            return ()
        return searches[-1].growth.cases

    def proposals(self) -> list[tuple[Run, Result]]:
        return [(run, result) for run, result in self._results if run.branch]

    def broken_by_reverts(self) -> dict[str, set[str]]:
        """Give the keys of the cases that this artifact's reverted edits made worse, by their artifact's address."""
        broken: dict[str, set[str]] = {}
        for run, result in self._results:
            failed = {finding.subject for finding in run.grounds if self._ledger.event(run.about, "reverted")}
            for comparison in (result.own, *result.neighbours):
                if comparison and comparison.artifact.address in failed:
                    keys = broken.setdefault(comparison.artifact.address, set())
                    keys.update(pair.key for pair in comparison.pairs if pair.move < 0)
        return broken
