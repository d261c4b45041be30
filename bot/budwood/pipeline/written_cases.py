"""Giving an artifact the cases that a search needs."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import TypeVar

from budwood.artifacts.changes import plain_lines
from budwood.base.markdown import code
from budwood.base.values import Value, digest
from budwood.casegen import report as say
from budwood.casegen.allowance import Allowance
from budwood.casegen.batches import Fault
from budwood.casegen.writing import WriteCasesJob, Written
from budwood.cases.model import Case, Split
from budwood.cases.splits import assign_splits, distinct, in_split
from budwood.catalog.entry import Entry
from budwood.gates.statistics import alpha_for, cases_needed
from budwood.harnesses.rules import rules_of
from budwood.ledger.past import OVERUSED_AT_ATTEMPTS, Past
from budwood.ledger.record import Growth
from budwood.models.budget import Reserve
from budwood.pipeline.context import RunContext
from budwood.pipeline.costs import spare_tokens
from budwood.pipeline.judge import check_judge
from budwood.sandbox.protocol import Job
from budwood.search.terms import least_rollouts

R = TypeVar("R", bound=Value)
_BUDGET_SHARE = 0.4
_MOST_FOR_HELD_OUT = 0.7
_HELD_OUT_SHARE = 0.4
_SPARE_HELD_OUT = 2
_FEWEST_TO_TRAIN = 2
_SAMPLES = 2
SEEN_SPLITS: tuple[Split, ...] = ("train", "train", "val")
_OUT_OF_DATE_AFTER = timedelta(days=180)
_OUT_OF_DATE_NEW_LINES = 0.25


def grow_alone(context: RunContext, entry: Entry, past: Past, number: int | None) -> Growth:
    """Write `number` more cases, or else what a search would, with the whole budget."""
    grower = Grower(context, entry, past)
    if number or context.settings.min_cases:
        grower.write(distinct(grower.scorable()) + number if number else context.settings.min_cases, 1, number)
    return grower.growth()


def left_over(entry: Entry, past: Past) -> tuple[list[Case], set[str]]:
    """Give the cases that the last run wrote and the keys that they retired, unless a person has taken any of them."""
    known, left = {(case.key, case.origin) for case in entry.cases}, past.unmerged_cases()
    if not left or any((case.key, case.origin) in known for case in left):
        return [], set()
    in_the_files, now = (in_split(cases, "holdout") for cases in (assign_splits(entry.cases), past.split(entry.cases)))
    return list(left), {case.key for case in in_the_files} - {case.key for case in now}


def held_out_wanted(cases: int, fewest: int) -> int:
    """Say how many of so many cases to hold out, when a gain cannot be shown with under `fewest`."""
    return max(math.ceil(cases * _HELD_OUT_SHARE), fewest + _SPARE_HELD_OUT)


def may_have_files(context: RunContext, entry: Entry) -> bool:
    """Tell whether a written case may have input files: the agent has a directory, and a model's code may run."""
    if not context.harness.runs_code([entry.blank_case]):
        return False
    context.environment.sandbox.require_code(f"Writing cases for {code(entry.artifact.name)}")
    return True


def perform_for_search(context: RunContext, job: Job[R], result_type: type[R], stage: str, rollouts: int = 0) -> R:
    """Count a job's tokens against the search's budget."""
    meter = context.broker.meter
    meter.reserve = Reserve()
    try:
        return context.perform(job, result_type, stage, rollouts)
    finally:
        meter.reserve = None


def write_regression_cases(context: RunContext, entry: Entry, number: int, taken: Sequence[Case]) -> list[Case]:
    """Write some of the artifact's ordinary tasks as regression cases, where it has too few of its own."""
    rubrics = check_judge(context, entry.cases).trusted
    written = _write(context, entry, number, "ordinary", _BUDGET_SHARE, rubrics, taken, ())
    return [entry.adopt(draft.as_case("model", "holdout")) for draft in written.drafts]


def _write(
    context: RunContext,
    entry: Entry,
    wanted: int,
    kind: str,
    share: float,
    rubrics: bool,
    new: Sequence[Case],
    samples: Sequence[Case],
) -> Written:
    version, taken = entry.usable_version(), tuple(case.prompt for case in (*entry.cases, *new))
    job = WriteCasesJob(
        skill=rules_of(version.kind).as_read(version),
        wanted=wanted,
        taken=taken,
        samples=tuple(samples),
        rubrics=rubrics,
        seed=digest(kind, taken),
        allowance=Allowance.share_of(context.budget, share, context.broker.concurrency),
        setting=context.harness.limits_for(entry.blank_case),
        with_files=may_have_files(context, entry),
    )
    written = perform_for_search(context, job, Written, f"writing {kind} cases for {code(entry.artifact.name)}")
    return written.model_copy(update={"drafts": written.drafts[:wanted]})


class Grower:
    def __init__(self, context: RunContext, entry: Entry, past: Past) -> None:
        self.context, self.entry, self.past = context, entry, past
        self.new, self.retired = left_over(entry, past)
        self.notes = [say.carried(len(self.new))] if self.new else []
        self.no_criterion = False

    def prepare(self, from_traces: Collection[Case], may_write: bool) -> None:
        """Before a search: write what is missing, with a part of the budget."""
        self.new += from_traces
        if may_write and self.context.settings.min_cases:
            self.write(self.context.settings.min_cases, _BUDGET_SHARE)

    def growth(self) -> Growth:
        return Growth(
            cases=tuple(self.past.split(self.new, self.retired)),
            retired=tuple(sorted(self.retired)),
            notes=tuple(self.notes),
            no_criterion=self.no_criterion,
        )

    def scorable(self) -> list[Case]:
        cases = self.past.split([*self.entry.cases, *map(self.entry.adopt, self.new)], self.retired)
        return [case for case in cases if self.context.harness.can_score(case)]

    def write(self, wanted: int, share: float, exactly: int | None = None) -> None:
        """Bring the cases up to `wanted`, with enough fresh ones held out to show a gain. Or write `exactly` more."""
        cases = self.scorable()
        spent, why = (
            ([], "") if exactly else _spent_cases(self.context, self.entry, self.past, in_split(cases, "holdout"))
        )
        # A trigger case cannot show that an edit to the body helped.
        tasks = [case for case in cases if case.should_trigger is None] or cases
        fresh = [case for case in in_split(tasks, "holdout") if case not in spent]
        fewest = cases_needed(alpha_for(min(self.past.measurements(fresh) + 1, OVERUSED_AT_ATTEMPTS)))
        have, seen = distinct(cases), distinct(tasks) - distinct(fresh)
        if have >= wanted and distinct(fresh) >= fewest and seen and not spent:
            return
        goal = max(held_out_wanted(wanted, fewest), min(distinct(spent), wanted))
        held_out = max(0, goal - distinct(fresh))
        others = max(0, wanted - have - held_out, _FEWEST_TO_TRAIN - seen)
        if exactly:
            held_out = min(held_out, exactly)
            others = exactly - held_out
        if share < 1:
            share = min(share, self._spare_share(cases, others))
        self._require_code()
        rubrics = check_judge(self.context, self.entry.cases).trusted
        for_held_out = share * min(held_out / (held_out + others), _MOST_FOR_HELD_OUT if others else 1)
        hidden = self._write(held_out, "held-out", for_held_out, rubrics)
        if hidden.nothing_to_test:
            self.no_criterion = not cases
            self.notes.append(say.NOTHING_TO_TEST)
            return
        self.new += [draft.as_case("model", "holdout") for draft in hidden.drafts]
        shown = self._write(others, "training", share - for_held_out, rubrics)
        self.new += [d.as_case("model", SEEN_SPLITS[n % len(SEEN_SPLITS)]) for n, d in enumerate(shown.drafts)]
        dropped: Counter[Fault] = Counter(hidden.dropped) + Counter(shown.dropped)
        made = len(hidden.drafts) + len(shown.drafts)
        had = distinct(case for case in self.entry.cases if self.context.harness.can_score(case))
        self.notes.append(say.written(had, made, len(hidden.drafts)))
        if made and not rubrics:
            self.notes.append(say.NO_RUBRICS)
        if made < held_out + others:
            self.notes.append(say.fell_short(held_out + others, dropped, hidden.out_of or shown.out_of))
        if spent:
            replaced = len(hidden.drafts) + distinct(fresh) >= fewest
            self.retired.update(case.key for case in spent if replaced)
            self.notes.append(say.replaced(distinct(spent), why, replaced))

    def _spare_share(self, cases: list[Case], more: int) -> float:
        """Give the part of the tokens that the search can spare, once it has `more` cases to see."""
        splits = Counter([*(case.split for case in cases), *(SEEN_SPLITS[n % len(SEEN_SPLITS)] for n in range(more))])
        rollouts = least_rollouts(splits["train"], splits["val"])
        return spare_tokens(self.context.budget, self.entry, rollouts) / self.context.budget.tokens

    def _write(self, wanted: int, kind: str, share: float, rubrics: bool) -> Written:
        if not wanted:
            return Written(drafts=(), dropped={})
        trained = [case for case in in_split(self.scorable(), "train") if case.origin == "repository"]
        samples = [case for case in trained if case.should_trigger is None][:_SAMPLES]
        return _write(self.context, self.entry, wanted, kind, share, rubrics, self.new, samples)

    def _require_code(self) -> None:
        if self.context.harness.runs_code([self.entry.blank_case]):
            self.context.environment.sandbox.require_code(f"Measuring {code(self.entry.artifact.name)}")


def _spent_cases(context: RunContext, entry: Entry, past: Past, held_out: Sequence[Case]) -> tuple[list[Case], str]:
    """Give the held-out cases that are overused or out of date, and a clause that says why."""
    if (measurements := past.measurements(held_out)) >= OVERUSED_AT_ATTEMPTS:
        return list(held_out), f"overused ({measurements} searches were measured on them)"
    committed = {case.key for case in entry.cases}
    old = [case for case in held_out if case.key in committed]
    written = context.repository.last_changed(context.base, entry.case_files)
    if not old or written is None or context.time - written <= _OUT_OF_DATE_AFTER:
        return [], ""
    then = context.repository.tree(context.repository.last_commit(context.base, entry.case_files))
    if entry.artifact.path not in then.paths:
        return [], ""
    known = set(plain_lines(then.read(entry.artifact.path).decode(errors="replace")))
    lines = plain_lines(entry.usable_version().text)
    new = sum(line not in known for line in lines) / len(lines)
    why = f"out of date (last changed on {written:%Y-%m-%d}, and {new:.0%} of the skill's lines are newer)"
    return (old, why) if new >= _OUT_OF_DATE_NEW_LINES else ([], "")
