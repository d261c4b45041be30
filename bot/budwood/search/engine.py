"""The one seam to GEPA. It keeps the Pareto front and picks parents; the edits and the final choice are ours."""

import itertools
import json
from collections.abc import Mapping, Sequence
from statistics import fmean
from types import SimpleNamespace
from typing import Any, get_args

import gepa.api
from gepa.core.adapter import EvaluationBatch, ProposalFn
from gepa.strategies.proposal_sampling import ProposalTask

from budwood.artifacts.changes import line_counts
from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.harnesses.outcome import Outcome
from budwood.ledger.record import Candidate
from budwood.models.calls import Ask, Halt, OutOfBudget
from budwood.search.examples import not_given_away
from budwood.search.hunks import hunks_of
from budwood.search.proposer import Proposer
from budwood.search.sampling import Sample
from budwood.search.scoreboard import Attempted, Scoreboard
from budwood.search.selection import Selection, prune
from budwood.search.terms import EXAMPLE_MOVES, SearchResult, Stop, Terms, Unscored

_STEPS_WITH_NO_GAIN = 8
_SPARE_ATTEMPTS = 2
"""An edit that is dropped unrun costs little, so a few of those do not count as proposals."""
_CONTROL_STEPS_WITH_NO_GAIN = 100
"""Random edits seldom help, so a control that gave up as soon would be too easy to beat."""

Packed = dict[str, str]
"""A candidate as GEPA holds it. Its components are fixed and an edit may add a file, so all files are one."""


def search(job: Terms, ask: Ask) -> SearchResult:
    """Give the best text found, also when a budget ends the search. Any other error is raised."""
    state = _Search(job, ask)
    try:
        state.sample.lay_out()
        gepa.api.optimize(
            seed_candidate=_packed(state.start),
            trainset=state.sample.train,
            valset=state.sample.val + state.sample.reported,
            adapter=state,
            custom_candidate_proposer=state.propose,
            sampling_strategy=state,
            acceptance_criterion=state,
            module_selector="all",
            skip_perfect_score=False,
            stop_callbacks=state.should_stop,
            seed=job.seed,
            logger=SimpleNamespace(log=lambda message: None),
        )
    except OutOfBudget as halt:
        state.stopped_by = next((stop for stop in get_args(Stop) if stop == str(halt)), "minutes")
    return state.result()


def _packed(version: Version) -> Packed:
    return {"files": json.dumps(version.files)}


class _Search:
    """GEPA's adapter, sampler, acceptance criterion and stopper, which share what has been measured."""

    propose_new_texts: ProposalFn | None = None

    def __init__(self, job: Terms, ask: Ask) -> None:
        self._job, self.start = job, job.start or job.baseline
        self._scores = Scoreboard(job.harness, ask, job.rollouts, job.tokens)
        for case in job.train:
            if case.key in job.known:
                self._scores.remember(job.baseline, case, job.known[case.key])
        self.sample = Sample(job, self.start, self._scores)
        self._proposer = Proposer(job, self.start, self._scores.ask)
        self._selection = Selection(self.start, self._scores, self.sample, job.guards, self._proposer.adds_examples)
        self._revising = job.mandate != "none"
        self._failures: list[Attempted] = []
        self._steps_since_best = 0
        self.stopped_by: Stop = "stale"

    def result(self) -> SearchResult:
        proposer, sample = self._proposer, self.sample
        if self._revising and self._job.start is None:  # What a person asked for is made, and then measured.
            self._selection.settle_for([child for _, child in proposer.lineage])
        best, pairs = self._selection.best, self._selection.pairs()
        final = best
        if not self._job.control and not EXAMPLE_MOVES.intersection(proposer.moves[best.hash]):
            cases = [*sample.reported, *sample.val, *sample.train]
            final = prune(self.start, best, cases, proposer.corrections, self._scores, proposer.is_allowed)
        pruned = len(hunks_of(self.start, best)) - len(hunks_of(self.start, final))
        before, after = map(fmean, zip(*pairs, strict=True)) if pairs else (None, None)
        return SearchResult(
            files=final.files,
            candidates=len(self._proposer.moves) - 1,
            tree=tuple(itertools.starmap(self._describe, self._proposer.lineage)),
            dropped=self._proposer.dropped,
            refused=self._proposer.refused.files if self._proposer.refused else {},
            moves=self._proposer.moves[best.hash],
            reason=proposer.reasons[best.hash],
            pruned=proposer.idle[best.hash] + max(0, pruned),
            val_before=before,
            val_after=after,
            val_cases=len(pairs),
            unscored=self._unscored(),
            stopped_by=self.stopped_by,
        )

    def sample_tasks(self, state: Any, candidate_selector: Any, batch_sampler: object, trainset: object) -> list[Any]:
        index = candidate_selector.select_candidate_idx(state)
        parent = self._unpacked(state.program_candidates[index])
        self._steps_since_best += 1
        self._require_budget(parent, [])
        self._failures = self.sample.minibatch(parent)
        if not (self._failures or self._owes_revision(parent)):
            return []
        self._require_budget(parent, [case for case, _ in self._failures])
        cases = [case for case, _ in self._failures] or self.sample.val[:1]
        return [ProposalTask(index, _packed(parent), list(range(len(cases))), cases)]

    def evaluate(
        self, batch: list[Case], candidate: Packed, capture_traces: bool = False
    ) -> EvaluationBatch[Outcome | None, Outcome | None]:
        """Run nothing: early stopping decides what to run. A missing score reads as zero, which only steers GEPA."""
        outcomes = self._scores.known(self._unpacked(candidate), batch)
        return EvaluationBatch(outcomes, [(outcome and outcome.score) or 0 for outcome in outcomes], outcomes)

    def make_reflective_dataset(
        self, candidate: Packed, eval_batch: object, components_to_update: list[str]
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        """Give nothing: `propose` has the failures."""
        return {}

    def propose(self, candidate: Packed, reflective_dataset: object, components_to_update: list[str]) -> Packed:
        parent, sample = self._unpacked(candidate), self.sample
        try:
            must_reflect = self._owes_revision(parent)
            child = self._proposer.propose(parent, self._failures, must_reflect, sample.train, sample.passes(parent))
        except Exception as error:
            raise Halt from error
        return _packed(child) if child else {}

    def should_accept(self, proposal: Any, state: Any) -> bool:
        """Let a child be a parent unless it is stopped early. Examples must win, or they would only ride along."""
        parent = self._unpacked(state.program_candidates[proposal.parent_program_ids[0]])
        child = self._unpacked(proposal.candidate)
        follows_review = self._revising and not self._owes_revision(child)
        try:
            finished = self._fixes(parent, child) and self._selection.run(child, follows_review)
        except OutOfBudget:
            if self._selection.best is self.start:  # Some of the cases cannot unseat a text that ran them all.
                self._selection.judge(child, follows_review)
            raise
        if self._selection.best is child:
            self._steps_since_best = 0
            self._proposer.credit(child)
        else:
            self._proposer.discourage(parent, child)
        return self._selection.best is child or (finished and not self._proposer.adds_examples(child))

    def should_stop(self, gepa_state: object) -> bool:
        best, sample = self._selection.best, self.sample
        if not self._selection.pairs():
            self.stopped_by = "unscored"
        elif not self._owes_revision(best) and self._job.mandate == "only that edit":
            self.stopped_by = "proposals"
        elif not self._owes_revision(best) and not sample.fixable(
            best, not_given_away(best, sample.val) + sample.reported
        ):
            self.stopped_by = "perfect"
        elif self._job.proposals and self._has_used_its_proposals(self._job.proposals):
            self.stopped_by = "proposals"
        else:
            return self._steps_since_best >= (_CONTROL_STEPS_WITH_NO_GAIN if self._job.control else _STEPS_WITH_NO_GAIN)
        return True

    def _unscored(self) -> Unscored | None:
        job, known = self._job, self._scores.known
        edited = [outcome for _, child in self._proposer.lineage for outcome in known(child, job.train + job.val)]
        groups = (
            Unscored.among("training cases", known(self.start, job.train)),
            Unscored.among("validation cases", known(self.start, job.val)),
            Unscored.among("runs of its edits", edited),
        )
        return max(filter(None, groups), key=lambda group: group.missed / group.of, default=None)

    def _has_used_its_proposals(self, most: int) -> bool:
        return len(self._proposer.lineage) >= most or self._proposer.attempts.total() >= most + _SPARE_ATTEMPTS

    def _unpacked(self, candidate: Packed) -> Version:
        return self.start.with_files(json.loads(candidate["files"]))

    def _require_budget(self, parent: Version, cases: list[Case]) -> None:
        """Stop when another candidate could not finish."""
        if not self._scores.can_afford(cases + self.sample.val):
            raise OutOfBudget("rollouts")
        if self._selection.best is not self.start and self._scores.rollouts_in_tokens(parent) < len(
            cases + self.sample.val
        ):
            raise OutOfBudget("tokens")

    def _fixes(self, parent: Version, child: Version) -> bool:
        """An edit must help on the failures that it was made for. Examples contain those answers, so they skip this."""
        if self._proposer.adds_examples(child):
            return True
        cases = [case for case, _ in self._failures]
        others = [case for case in self._selection.line_up(child) if case not in cases]
        self._scores.outcomes(child, (cases + others)[: self.sample.width])
        return self._scores.gain(parent, child, cases) > 0 or self._owes_revision(parent)

    def _describe(self, parent: Version, child: Version) -> Candidate:
        """Use only what has been paid for."""
        scores, moves = self._scores, self._proposer.moves
        cases = scores.already_run(child, scores.already_run(parent, (*self._job.train, *self._job.val)))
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
