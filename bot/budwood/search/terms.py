"""The search as the host sees it: what it is given, what it gives back, and what the host checks."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from budwood.artifacts.markdown import split_lines
from budwood.artifacts.model import Version
from budwood.base.characters import BOM, INVISIBLE
from budwood.base.markdown import code, listed
from budwood.base.values import Value
from budwood.cases.goal import Goal
from budwood.cases.model import Case
from budwood.gates.text import SizeLimits
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.rollouts import Harness
from budwood.ledger.record import Candidate
from budwood.sandbox.limits import Limit

_LEAST_MINIBATCH_CASES, _MOST_MINIBATCH_CASES = 4, 40
LEAST_VALIDATION_CASES = 4

Move = Literal["patch", "examples", "answers", "description", "merge", "random"]
EXAMPLE_MOVES = frozenset({"examples", "answers"})
Mandate = Literal["none", "edit", "only that edit"]
"""Whether the guidance must be followed though no case fails, and whether failures are to be left alone."""
Stop = Literal["perfect", "stale", "unscored", "attempts", "proposals", "rollouts", "tokens", "dollars", "minutes"]
_Fault = Literal[
    "cut off",
    "got no answer",
    "did not fit the model",
    "held no edit",
    "held no right answer",
    "did not apply",
    "changed too much",
    "changed nothing",
    "was tried before",
    "was declined before",
    "quoted a trace",
    "quoted a case or its feedback",
    "served a check and not the user",
]
Drop = _Fault | Annotated[str, Field(pattern=r"^failed the [a-z ]{1,40} gate$")]
"""Why an edit was never run. It leaves the sandbox for a report, so a gate's name may only be a few plain words."""
Runs = Literal["training cases", "validation cases", "runs of its edits"]
Score = Annotated[float, Field(ge=0, le=1)]


class Unscored(Value):
    """The runs of some cases that told the search nothing."""

    what: Runs
    missed: NonNegativeInt
    of: PositiveInt
    cause: str
    """It is untrusted."""

    @classmethod
    def among(cls, what: Runs, outcomes: Sequence[Outcome | None]) -> "Unscored | None":
        ran = [outcome for outcome in outcomes if outcome]
        causes = Counter(outcome.feedback for outcome in ran if outcome.score is None)
        return cls(what=what, missed=causes.total(), of=len(ran), cause=causes.most_common()[0][0]) if causes else None


class SearchResult(Value):
    files: dict[str, str]
    """The best candidate, or the text that the search started from when nothing was better."""
    candidates: NonNegativeInt = 0
    """How many were run on cases."""
    tree: tuple[Candidate, ...] = ()
    dropped: dict[Drop, NonNegativeInt] = {}
    """How many proposals never were, by reason."""
    refused: dict[str, str] = {}
    """The files of the last one that failed a gate, so that the report can say what was wrong with it."""
    halted: dict[Limit, NonNegativeInt] = {}
    """How many candidates' code the sandbox stopped, by the limit that it ran into."""
    moves: tuple[Move, ...] = ()
    """The edit strategies that led to the best, in order."""
    reason: str = ""
    """Why the best should help, in the words of the model that wrote it. It is untrusted."""
    pruned: NonNegativeInt = 0
    """How many separate parts were taken out of the best edit."""
    val_before: Score | None = None
    val_after: Score | None = None
    val_cases: NonNegativeInt = 0
    unscored: Unscored | None = None
    """Where the largest share of runs went unscored, if any did."""
    stopped_by: Stop


class Terms(Value):
    """All that a search is given. It cannot be given a held-out case."""

    harness: Harness
    baseline: Version
    train: tuple[Case, ...] = Field(min_length=1)
    val: tuple[Case, ...] = ()
    guards: tuple[Case, ...] = ()
    """Training cases that a reverted edit broke. No candidate may do worse on them."""
    guidance: str = ""
    """Untrusted text from an issue or a review, with its secrets masked."""
    mandate: Mandate = "none"
    target: Goal | None = None
    """With one, the training cases are its target and counter cases, and every candidate runs them all."""
    known: dict[str, Outcome] = {}
    """What the baseline has already done in this run, by the case's key."""
    proposals: PositiveInt | None = None
    """The most candidates to run."""
    sessions: str = ""
    """An untrusted account of what went wrong in the field."""
    unquotable: tuple[str, ...] = ()
    """The marks of traces that no edit may contain."""
    rollouts: PositiveInt
    tokens: PositiveInt = sys.maxsize
    """The host enforces this. The search is told so that it can plan."""
    control: bool = False
    """Make random edits, to show what selection alone would find."""
    seed: int = 0
    limits: SizeLimits = SizeLimits()
    banned: tuple[str, ...] = ()
    """The `change_id` of each edit that must not be proposed."""
    start: Version | None = None
    """An earlier proposal to revise. The search begins there, and the gates still compare with the baseline."""

    @model_validator(mode="after")
    def _refuse_held_out_cases(self) -> Self:
        if any(case.split == "holdout" for case in self.train + self.val + self.guards):
            raise ValueError("a held-out case must not reach the search")
        return self


def validation_size(rollouts: int) -> int:
    return max(LEAST_VALIDATION_CASES, rollouts // 8)


def minibatch_size(rollouts: int, val_count: int) -> int:
    """With validation it takes a quarter of the rollouts, which leaves room for three candidates or more."""
    return min(_MOST_MINIBATCH_CASES, max(_LEAST_MINIBATCH_CASES, rollouts // 4 - val_count))


def least_rollouts(train_count: int, val_count: int) -> int:
    """Give the smallest budget that tries one candidate: it and its parent each run a minibatch and validation."""
    return 2 * (min(train_count, _LEAST_MINIBATCH_CASES) + min(val_count, LEAST_VALIDATION_CASES))


def check_spelling(baseline: Version, files: dict[str, str]) -> str | None:
    """Find what no edit of any kind may do."""
    if strays := sorted(files.keys() ^ baseline.files.keys()):
        return f"It adds or removes files: {listed(strays)}."
    for path, new in files.items():
        old = baseline.files[path]
        if old.startswith(BOM) != new.startswith(BOM):
            return f"It changes the byte order mark of {code(path)}."
        if _changes_line_ends(old, new):
            return f"It changes the line ends of {code(path)}."
        if set(INVISIBLE.findall(new.removeprefix(BOM))) - set(old.removeprefix(BOM)):
            return f"It adds invisible characters to {code(path)}."
    return None


def _changes_line_ends(old: str, new: str) -> bool:
    kinds_before, kinds_after = (set(re.findall(r"\r\n|\r|\n", text)) for text in (old, new))
    had, has = (Counter(line for line in split_lines(text) if line != line.rstrip("\r\n")) for text in (old, new))
    removed, added = ({line.rstrip("\r\n") for line in lines if line.strip()} for lines in (had - has, has - had))
    return bool(kinds_after - (kinds_before or {"\n"}) or removed & added)
