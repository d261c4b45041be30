"""The one seam to GEPA.

It runs the search: it picks each parent from its Pareto front, has a minibatch run and reflected on, validates the
children that do better, and merges those that changed different parts. Our patches and gates are its proposer.
"""

import itertools
import random
from collections.abc import Mapping, Sequence
from statistics import fmean
from types import SimpleNamespace
from typing import Any, get_args

import gepa.api
from gepa.core.adapter import EvaluationBatch, ProposalFn
from gepa.gepa_utils import select_program_candidate_from_pareto_front

from budwood.artifacts.changes import line_counts
from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.harnesses.outcome import Outcome
from budwood.ledger.record import Candidate
from budwood.models.calls import Ask, Halt, OutOfBudget
from budwood.search.components import Components, Packed
from budwood.search.examples import not_given_away
from budwood.search.hunks import hunks_of
from budwood.search.proposer import Proposer
from budwood.search.pruning import prune
from budwood.search.sampling import Sample
from budwood.search.scoreboard import Attempted, Scoreboard
from budwood.search.selection import Selection
from budwood.search.terms import EXAMPLE_MOVES, LEAST_VALIDATION_CASES, SearchResult, Stop, Terms, Unscored

_CANDIDATES_WITH_NO_GAIN, _STEPS_WITH_NO_GAIN = 4, 8
_SPARE_ATTEMPTS = 2
"""An edit that is dropped unrun costs little, so a few of those do not count as proposals."""
_CONTROL_STEPS_WITH_NO_GAIN = 100
"""Random edits seldom help, so a control that gave up as soon would be too easy to beat."""
_CURED_BY_A_GOOD_REFLECTOR = 1 / 3
_BELOW_ANY_SCORE = -1.0

Dataset = Mapping[str, Sequence[Mapping[str, Any]]]


def search(job: Terms, ask: Ask) -> SearchResult:
    """Give the best text found, also when a budget ends the search. Any other error is raised."""
    state = _Search(job, ask)
    sample = state.sample
    try:
        sample.lay_out()
        gepa.api.optimize(
            seed_candidate=state.components.packed(state.start),
            trainset=sample.train,
            valset=sample.val + [case for case in sample.reported if case not in sample.val],
            adapter=state,
            custom_candidate_proposer=state.propose,
            candidate_selection_strategy=state,
            batch_sampler=sample,
            acceptance_criterion=state,
            module_selector="all",
            skip_perfect_score=False,
            use_merge=True,
            merge_val_overlap_floor=LEAST_VALIDATION_CASES,
            stop_callbacks=state.should_stop,
            seed=job.seed,
            logger=SimpleNamespace(log=lambda message: None),
        )
    except OutOfBudget as halt:
        state.stopped_by = next((stop for stop in get_args(Stop) if stop == str(halt)), "minutes")
    return state.result()


class _Search:
    """GEPA's adapter, proposer, acceptance criterion and stopper, which share what has been measured."""

    propose_new_texts: ProposalFn | None = None

    def __init__(self, job: Terms, ask: Ask) -> None:
        self._job, self.start = job, job.start or job.baseline
        self._scores = Scoreboard(job.harness, ask, job.rollouts, job.tokens)
        for case in job.train:
            if case.key in job.known:
                self._scores.remember(job.baseline, case, job.known[case.key])
        self.components = Components(self.start)
        self.sample = Sample(job, self.start, self._scores)
        self._proposer = Proposer(job, self.start, self._scores.ask)
        self._selection = Selection(self.start, self._scores, self.sample, job.guards)
        self._revising = job.mandate != "none"
        self._accepted: Version | None = None
        """The child that GEPA is validating."""
        self._dice = random.Random(job.seed)
        self._steps = 0
        self._steps_at_best, self._candidates_at_best = 0, 0
        self.stopped_by: Stop = "stale"

    def select_candidate_idx(self, state: Any) -> int:
        """Draw from GEPA's Pareto front, less the start once it is beaten: its failures would give the same edit."""
        front = state.get_pareto_front_mapping()
        if self._selection.best is not self.start:
            front = {case: winners - {0} for case, winners in front.items() if winners - {0}} or front
        return select_program_candidate_from_pareto_front(front, state.per_program_tracked_scores, self._dice)

    def evaluate(
        self, batch: list[Case], candidate: Packed, capture_traces: bool = False
    ) -> EvaluationBatch[Attempted | None, Outcome | None]:
        """Run the cases that have not been paid for. An unscored one reads as zero, which only steers GEPA."""
        version = self.components.unpacked(candidate)
        if version is None or not (version.hash in self._proposer.moves or self._proposer.is_allowed(version)):
            # GEPA made this merge, and it could not be proposed.
            return EvaluationBatch([None] * len(batch), [_BELOW_ANY_SCORE] * len(batch), [None] * len(batch))
        outcomes = self._scores.outcomes(version, self.sample.filled(version, batch))[: len(batch)]
        traces = list(itertools.starmap(Attempted, zip(batch, outcomes, strict=True)))
        return EvaluationBatch(list(outcomes), [outcome.score or 0 for outcome in outcomes], list(traces))

    def make_reflective_dataset(
        self, candidate: Packed, eval_batch: EvaluationBatch[Any, Any], components_to_update: list[str]
    ) -> Dataset:
        """Give the minibatch's failures, and its passes to show what must keep working. They concern the whole text."""
        parent = self._version(candidate)
        cases = not_given_away(parent, (case for case, _ in eval_batch.trajectories or ()))
        if self._job.mandate == "only that edit":
            cases = []
        found = {"failures": self.sample.fixable(parent, cases), "passes": self._scores.passes(parent, cases)}
        return {name: [each._asdict() for each in group] for name, group in found.items()}

    def propose(self, candidate: Packed, reflective_dataset: Dataset, components_to_update: list[str]) -> Packed:
        parent = self._version(candidate)
        failures, passes = ([Attempted(**each) for each in reflective_dataset[name]] for name in ("failures", "passes"))
        must_reflect = self._owes_revision(parent)
        if not (failures or must_reflect):
            return {}
        self._require_budget(parent)
        try:
            child = self._proposer.propose(parent, failures, must_reflect, self.sample.train, passes)
        except Exception as error:  # GEPA would log it and go on.
            raise Halt from error
        return self.components.packed(child) if child else {}

    def should_accept(self, proposal: Any, state: Any) -> bool:
        """A child must beat its parent on the minibatch, unless it does something that a person asked for."""
        parent = self._version(state.program_candidates[proposal.parent_program_ids[0]])
        child, scores, sample = self._version(proposal.candidate), self._scores, self.sample
        gain = scores.gain(parent, child, not_given_away(child, sample.minibatch))
        if self._proposer.adds_examples(child):  # They must be the best, or they would only ride along in children.
            return gain >= 0 and self._consider(child)
        if gain > 0 or self._owes_revision(parent) or scores.gain(parent, child, sample.reported) > 0:
            self._accepted = child
            return True
        self._proposer.discourage(parent, child)
        return False

    def should_stop(self, gepa_state: Any) -> bool:
        """GEPA asks before each step, and so after each candidate that it has validated."""
        self._take_stock(gepa_state)
        if stop := self._reason_to_stop() or self._choose_minibatch():
            self.stopped_by = stop
            return True
        self._steps += 1
        return False

    def result(self) -> SearchResult:
        proposer, sample, selection = self._proposer, self.sample, self._selection
        if self._revising and self._job.start is None:  # What a person asked for is made, and then measured.
            selection.settle_for([child for _, child in proposer.lineage])
        if self._accepted:  # The budget ended its validation. It won its minibatch, and the held-out cases will tell.
            selection.settle_for([self._accepted])
        best, pairs = selection.best, selection.pairs()
        final = best
        if not self._job.control and not EXAMPLE_MOVES.intersection(proposer.moves[best.hash]):
            cases = [*sample.reported, *sample.val, *sample.train]
            final = prune(self.start, best, cases, proposer.corrections, self._scores, proposer.is_allowed)
        pruned = len(hunks_of(self.start, best)) - len(hunks_of(self.start, final))
        before, after = map(fmean, zip(*pairs, strict=True)) if pairs else (None, None)
        return SearchResult(
            files=final.files,
            candidates=len(proposer.lineage),
            tree=tuple(itertools.starmap(self._describe, proposer.lineage)),
            dropped=proposer.dropped,
            refused=proposer.refused.files if proposer.refused else {},
            moves=proposer.moves[best.hash],
            reason=proposer.reasons[best.hash],
            pruned=proposer.idle[best.hash] + max(0, pruned),
            val_before=before,
            val_after=after,
            val_cases=len(pairs),
            unscored=self._unscored(),
            stopped_by=self.stopped_by,
        )

    def _take_stock(self, state: Any) -> None:
        """Weigh the candidate that the last step added to GEPA's pool, if it added one."""
        newest, accepted = self._version(state.program_candidates[-1]), self._accepted
        parents = [state.program_candidates[n] for n in state.parent_program_for_candidate[-1] if n is not None]
        self._accepted = None
        if newest.hash not in self._proposer.moves:
            self._proposer.adopt_merge(newest, *map(self._version, parents))
            self._consider(newest)
        elif accepted and not self._consider(accepted):
            self._proposer.discourage(self._version(parents[0]), accepted)

    def _consider(self, child: Version) -> bool:
        proposer, selection = self._proposer, self._selection
        follows_review = self._revising and not self._owes_revision(child)
        if not selection.consider(child, follows_review, proposer.adds_examples(child)):
            return False
        self._steps_at_best, self._candidates_at_best = self._steps, len(proposer.lineage)
        proposer.credit(child)
        if not EXAMPLE_MOVES.intersection(proposer.moves[child.hash]):
            proposer.reflects_well |= selection.share_cured() >= _CURED_BY_A_GOOD_REFLECTOR
        return True

    def _reason_to_stop(self) -> Stop | None:
        job, best, tried = self._job, self._selection.best, len(self._proposer.lineage)
        if not self._selection.pairs():
            return "unscored"
        if not self._owes_revision(best) and job.mandate == "only that edit":
            return "proposals"
        if not self._owes_revision(best) and self._is_perfect(best):
            return "perfect"
        if job.proposals and max(tried, self._proposer.attempts.total() - _SPARE_ATTEMPTS) >= job.proposals:
            return "proposals"
        self._require_budget(best)
        steps, candidates = self._steps - self._steps_at_best, tried - self._candidates_at_best
        if job.control:
            return "stale" if steps >= _CONTROL_STEPS_WITH_NO_GAIN else None
        return "stale" if steps >= _STEPS_WITH_NO_GAIN or candidates >= _CANDIDATES_WITH_NO_GAIN else None

    def _choose_minibatch(self) -> Stop | None:
        """Keep the same cases while they lead to gains, since the best has run them. Stop if none is left to fix."""
        best, sample = self._selection.best, self.sample
        if self._owes_revision(best) or sample.fixable(best, not_given_away(best, sample.minibatch)):
            if self._steps > self._steps_at_best:
                sample.move_on()
            return None
        if sample.move_on():
            return None
        return "rollouts" if sample.has_more else "stale"

    def _is_perfect(self, version: Version) -> bool:
        """The start may have passed one minibatch by luck, so it has to pass them all."""
        cases = not_given_away(version, self.sample.val + self.sample.train)
        if version is self.start and self._scores.not_run(version, cases):
            return False
        return not self.sample.fixable(version, self._scores.already_run(version, cases))

    def _require_budget(self, parent: Version) -> None:
        """Stop when another candidate could not finish."""
        cases = self.sample.minibatch + [case for case in self.sample.val if case not in self.sample.minibatch]
        if not self._scores.can_afford(cases):
            raise OutOfBudget("rollouts")
        if self._selection.best is not self.start and self._scores.rollouts_in_tokens(parent) < len(cases):
            raise OutOfBudget("tokens")

    def _unscored(self) -> Unscored | None:
        job, known = self._job, self._scores.known
        edited = [outcome for _, child in self._proposer.lineage for outcome in known(child, job.train + job.val)]
        groups = (
            Unscored.among("training cases", known(self.start, job.train)),
            Unscored.among("validation cases", known(self.start, job.val)),
            Unscored.among("runs of its edits", edited),
        )
        return max(filter(None, groups), key=lambda group: group.missed / group.of, default=None)

    def _version(self, candidate: Packed) -> Version:
        version = self.components.unpacked(candidate)
        assert version, "A merge whose hunks overlap is never accepted."
        return version

    def _describe(self, parent: Version, child: Version) -> Candidate:
        """Use only what has been paid for."""
        scores, moves = self._scores, self._proposer.moves
        cases = scores.run_by_both(parent, child, (*self._job.train, *self._job.val))
        pairs = scores.paired(parent, child, not_given_away(child, cases))
        before, after = map(fmean, zip(*pairs, strict=True)) if pairs else (0, 0)
        added, removed = line_counts(parent, child)
        return Candidate(
            parent=list(moves).index(parent.hash),
            move=moves[child.hash][-1],
            added=added,
            removed=removed,
            cases=len(pairs),
            before=before,
            after=after,
            is_best=child.hash == self._selection.best.hash,
        )

    def _owes_revision(self, version: Version) -> bool:
        """Tell whether a person's guidance has yet to shape this text."""
        return self._revising and set(self._proposer.moves[version.hash]) <= EXAMPLE_MOVES
