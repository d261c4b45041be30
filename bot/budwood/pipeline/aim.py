"""A goal and the cases that test it, whether it comes from a person's request or from traces."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar

from budwood.base.errors import ProviderError
from budwood.base.markdown import code
from budwood.cases.goal import Goal
from budwood.cases.model import Case, Purpose, Split
from budwood.cases.splits import in_split
from budwood.catalog.entry import Entry
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.rollouts import MeasureJob, Outcomes
from budwood.ledger.record import Growth
from budwood.pipeline.context import RunContext
from budwood.pipeline.context_window import overflow
from budwood.pipeline.plan import COUNTER_CASES, TRAINING_CASES
from budwood.pipeline.replies import mean_reply_tokens
from budwood.pipeline.written_cases import perform_for_search

_FAILURES_WANTED = 2
"""If the text fails fewer training cases than this, harder ones are written, once."""


@dataclass
class Aim(ABC):
    """Held-out cases are written afresh, and never chosen by how the old text does on them."""

    context: RunContext
    entry: Entry
    target: Goal
    attempts: int
    """How many earlier attempts there were at this behaviour."""
    cases: list[Case] = field(default_factory=list)
    known: dict[str, Outcome] = field(default_factory=dict)
    """What the text as it is did on the training cases."""
    reported: str = ""

    writes_regression_cases: ClassVar[bool] = True
    """Whether an artifact with few cases of its own gets some written."""

    @abstractmethod
    def growth(self) -> Growth:
        """Give what the run records of these cases, with those that are to be committed."""

    @abstractmethod
    def _drafts(self, wanted: dict[Purpose, int], split: Split, taken: tuple[str, ...]) -> Iterable[Case]:
        """Have cases written. `taken` are the prompts that they must differ from."""

    @property
    def stand_in(self) -> Case | None:
        """A case by which to price these, if they cost more than a written one."""
        return None

    @property
    def field_notes(self) -> str:
        """What the search is told of real sessions."""
        return ""

    @property
    def recorded_goal(self) -> Goal:
        return self.target

    @property
    def seen(self) -> set[str]:
        """The keys of all that may never be held out again."""
        return set(self.known)

    def write_training_cases(self) -> None:
        self._write(TRAINING_CASES | {"target": TRAINING_CASES["target"] - len(self.cases)}, "train")
        self._try_the_old_text()
        # Harder training cases must leave the search the rollouts for one edit.
        has_room = self.context.budget.rollouts >= 3 * sum(TRAINING_CASES.values())
        if has_room and len(self._prompts(failed=True)) < _FAILURES_WANTED:
            self._write({"target": TRAINING_CASES["target"] - 1}, "train")
            self._try_the_old_text()

    def write_held_out_cases(self, number: int) -> None:
        self._write({"target": number, "counter": COUNTER_CASES}, "holdout")

    @property
    def reply_tokens(self) -> float | None:
        return mean_reply_tokens(self.known.values())

    @property
    def unused_rollouts(self) -> int:
        """Count the written cases that were run, and that the search is not given."""
        return len(self.known) - len(self.for_search())

    def for_search(self) -> list[Case]:
        """Choose training cases: the reported one, and then those that show the problem."""
        return self._best(TRAINING_CASES)

    def _best(self, wanted: dict[Purpose, int]) -> list[Case]:
        def rank(case: Case) -> tuple[bool, bool]:
            is_telling = (self.known[case.key].score == 1) == (case.purpose == "counter")
            return case.key != self.reported, not is_telling

        ranked = sorted(in_split(self.cases, "train"), key=rank)
        return [case for purpose, n in wanted.items() for case in [c for c in ranked if c.purpose == purpose][:n]]

    def _prompts(self, failed: bool) -> tuple[str, ...]:
        scores = {key: outcome.score for key, outcome in self.known.items()}
        tried = [case for case in self.cases if case.purpose == "target" and scores.get(case.key) is not None]
        return tuple(case.prompt for case in tried if (scores[case.key] != 1) == failed)

    def _writing(self, split: Split) -> str:
        return f"writing {'held-out' if split == 'holdout' else 'training'} cases for the goal"

    def _write(self, wanted: dict[Purpose, int], split: Split) -> None:
        earlier, room = [*self.entry.cases, *self.cases], Counter(wanted)
        keys = {case.key for case in earlier}
        for case in self._drafts(wanted, split, tuple(case.prompt for case in earlier)):
            if case.key not in keys and room[case.purpose] > 0:
                keys.add(case.key)
                room[case.purpose] -= 1
                self.cases.append(self.entry.adopt(case))
        if not any(case.purpose == "target" for case in in_split(self.cases, split)):
            model = code(self.context.broker.models["reflection"].label)
            raise ProviderError(
                f"{model} wrote no usable case for the request.", "Try again, or set `BUDWOOD_REFLECTION_MODEL`."
            )

    def _try_the_old_text(self) -> None:
        context, cases = self.context, tuple(case for case in self.cases if case.key not in self.known)
        sides = {"before": self.entry.usable_version()}
        job = MeasureJob(harness=context.harness, sides=sides, cases=cases, repeats=1, attempt="drafts")
        found = perform_for_search(context, job, Outcomes, "looking for the problem", len(cases)).by_side["before"]
        if found and all(outcomes[0].never_began for outcomes in found):
            is_chat = context.harness.kind_for(cases[0]) == "chat"
            raise overflow(context, self.entry.artifact.name, sides["before"], is_chat)
        self.known |= {case.key: outcomes[0] for case, outcomes in zip(cases, found, strict=True)}
