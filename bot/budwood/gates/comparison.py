"""Two versions of an artifact, measured on the same cases. Comparisons are stored in the ledger."""

from collections.abc import Iterable
from typing import Literal

from budwood.artifacts.model import Artifact
from budwood.base.values import Value
from budwood.cases.model import Origin, Purpose, Split
from budwood.gates.statistics import Change, paired

Quantity = Literal["score", "reply_tokens", "steps", "interventions"]
MOST_UNSCORED = 0.2


class Side(Value):
    """The means of one version's repeats on one case."""

    score: float
    reply_tokens: float = 0
    steps: float | None = None
    interventions: float | None = None
    recorded_results: float | None = None
    simulated_results: float | None = None
    loaded: float | None = None
    """The share of the repeats in which a real agent loaded the skill."""
    loaded_tokens: float | None = None
    """How much of the skill reached the model. Only a shrink counts it."""


class Choices(Value):
    """The tools that a selection case called, one a repeat. "" is no tool, and None no usable answer."""

    expected: str
    before: tuple[str | None, ...]
    after: tuple[str | None, ...]
    by_menu: bool = False


class Flip(Value):
    """A check of one case that held more or less often after the change."""

    check: str
    before: float
    after: float
    """The share of each version's repeats in which it passed."""


class Pair(Value):
    key: str
    id: str
    split: Split = "holdout"
    origin: Origin = "repository"
    purpose: Purpose = "own"
    critical: bool = False
    judged: bool = False
    before: Side
    after: Side
    broken: bool = False
    """Fresh repeats confirmed that it went from always passing to always failing."""
    may_be_broken: bool = False
    """It seemed to, and its fresh repeats went unscored."""
    feedback: str = ""
    """Why the new version failed, on a case that got worse."""
    old_fault: str = ""
    """Why the old version failed, on a goal case. It tells which part of the request the gain is for."""
    replies: tuple[str, str] = ("", "")
    """Each version's lowest-scoring reply. Like `prompt` and `flips`, not kept for a case made from a trace."""
    prompt: str = ""
    flips: tuple[Flip, ...] = ()
    choices: Choices | None = None
    replay_of: Literal["session", "variant"] | None = None

    @property
    def is_peoples(self) -> bool:
        """A trace gives a case its request, but a model writes its checks."""
        return self.origin not in ("model", "trace")

    @property
    def move(self) -> float:
        return round(self.after.score - self.before.score, 9)


class NoSkill(Value):
    """The score with no skill at all, beside the baseline's on the same cases."""

    cases: int
    score: float
    baseline: float


class Lost(Value):
    """How many cases scored zero in some repeat without being graded, on each version, and the commonest cause."""

    before: int
    after: int
    cause: str


class Unanswered(Value):
    """A case that went unscored on one version, also when it was tried again, and was always scored on the other."""

    id: str
    side: Literal["before", "after"]
    purpose: Purpose = "own"
    critical: bool = False
    is_confirmed: bool = False
    """The model gave that version no reply at all, in several separate attempts."""
    cause: str = ""


class Comparison(Value):
    artifact: Artifact
    pairs: tuple[Pair, ...] = ()
    unscored: int = 0
    """Cases that a provider or the judge failed on. They count for neither version."""
    unscored_critical: int = 0
    unscored_by_purpose: dict[Purpose, int] = {}
    unanswered: tuple[Unanswered, ...] = ()
    """Those of the unscored cases that only one version failed on."""
    partly_seen: int = 0
    """Scored cases with a check that counted for neither version, since the judge or its code gave no verdict."""
    stopped_by: str = ""
    """The error that kept a drop from being looked into."""
    cause: str = ""
    """Why the first of them was not scored."""
    searched: bool = False
    """A search made the new version, so only held-out cases can show a gain."""
    relation: str = ""
    """For a related artifact, what makes it one."""
    no_skill: NoSkill | None = None
    lost: Lost | None = None
    is_guard: bool = False
    """It is part of a run with a goal, where a few cases that chance could have broken fail nothing."""
    needs_no_cases: bool = False
    """Its related skills or its tests can stand in for cases of its own."""

    @property
    def held_out(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.split == "holdout"]

    def with_purpose(self, purpose: Purpose) -> list[Pair]:
        return [pair for pair in self.pairs if pair.purpose == purpose]

    @property
    def telling(self) -> list[Pair]:
        """The pairs that can show a gain. With a goal, all the others are regression cases."""
        if aimed := self.with_purpose("target"):
            return [pair for pair in aimed if pair.split == "holdout"]
        return self.held_out if self.searched else list(self.pairs)

    @property
    def is_all_zero(self) -> bool:
        """With nothing passing on either version, no drop could show."""
        return not any(pair.before.score or pair.after.score for pair in self.pairs)

    @property
    def is_sound(self) -> bool:
        """With a goal, each group of cases must be, since each answers a question of its own."""
        is_measured = bool(self.pairs) or self.needs_no_cases
        groups = [(self.unscored, len(self.pairs))]
        groups += [(missed, len(self.with_purpose(purpose))) for purpose, missed in self.unscored_by_purpose.items()]
        return is_measured and all(missed <= MOST_UNSCORED * (missed + scored) for missed, scored in groups)

    @property
    def unanswered_after(self) -> list[Unanswered]:
        return [case for case in self.unanswered if case.side == "after"]


def change_in(pairs: Iterable[Pair], quantity: Quantity = "score") -> Change | None:
    """Compare a quantity on the pairs that have it, if any does."""
    values = [(getattr(pair.before, quantity), getattr(pair.after, quantity)) for pair in pairs]
    known = [(before, after) for before, after in values if before is not None and after is not None]
    return paired(known, bounded=quantity == "score") if known else None
