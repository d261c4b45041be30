"""What the ledger stores. Every later release must read it, so a field is never renamed or given a new meaning."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pydantic import Field

from budwood.artifacts.model import Artifact
from budwood.base.values import Value
from budwood.cases.goal import Goal
from budwood.cases.model import Case, Origin, Split
from budwood.gates.comparison import Comparison
from budwood.gates.finding import Finding, Verdict
from budwood.gates.gain import JudgeTest
from budwood.gates.regression import rules_out_a_drop
from budwood.gates.shrink import Shrink
from budwood.models.budget import Usage

FORMAT = 1
Sacrifice = Literal["no skill", "neighbours", "repeats", "search steps", "target cases"]
_WORST_FIRST: tuple[Verdict, ...] = ("regressed", "rejected", "errored", "no_gain", "unproven", "improved")


class Edit(Value):
    id: str
    """The same for the same added and removed lines, wherever they stand."""
    undo_id: str
    """The id of the edit that takes this one back."""
    paths: tuple[str, ...]
    added: int
    removed: int
    sections: tuple[str, ...]
    diff: str
    tests: tuple[str, ...] = ()
    """The tests that came with it. They would fail without it, so a revert removes them."""

    def creates(self, path: str) -> bool:
        return f"\n+++ b/{path}\n@@ -0,0 " in self.diff


class CaseCount(Value):
    split: Split
    origin: Origin
    cases: int


class Result(Value):
    """What a run found about one artifact."""

    artifact: Artifact
    verdict: Verdict
    error: str = ""
    edit: Edit | None = None
    hashes: tuple[str, str] | None = None
    """Of the files that were measured, before and after."""
    own: Comparison | None = None
    neighbours: tuple[Comparison, ...] = ()
    findings: tuple[Finding, ...] = ()
    look: int = 0
    """Which search on these held-out cases made the edit. It sets the limit that a gain must meet."""
    census: tuple[CaseCount, ...] = ()
    harnesses: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    """What was not measured, a sentence of Markdown each."""
    proposal: str = ""
    """The run that made this edit, if another run of budwood did."""
    target: Goal | None = None
    set_aside: tuple[str, ...] = ()
    """The rubrics that counted on neither version, since they need files or tools."""
    shrink: Shrink | None = None
    """Set when the edit was to make a skill shorter. Then `improved` means shorter and no worse."""

    @property
    def is_shown_safe(self) -> bool:
        """Whether a large drop is ruled out, which is more than not having found one."""
        passed = self.verdict in ("improved", "unproven", "no_gain")
        own = [] if self.neighbours and self.own and not self.own.pairs else [self.own]
        return passed and all(each is not None and rules_out_a_drop(each) for each in (*own, *self.neighbours))

    @property
    def reported_case(self) -> str | None:
        """The outcome of the gate on the case that someone reported, if there was one."""
        return next((finding.outcome for finding in self.findings if finding.gate == "reported case"), None)


class Candidate(Value):
    """One text that a search ran on cases. Candidates are numbered from 1, and 0 is the text that it started from."""

    parent: int = Field(ge=0)
    move: str = Field(max_length=40)
    added: int
    removed: int
    """Lines, against its parent."""
    cases: int
    before: float = Field(ge=0, le=1)
    after: float = Field(ge=0, le=1)
    """Its parent's score and its own, on the cases that both were run on."""
    is_best: bool = False


class Search(Value):
    seed: int
    seen: tuple[str, ...]
    """The keys of the cases that it was given."""
    candidates: int = 0
    tree: tuple[Candidate, ...] = ()
    dropped: dict[str, int] = {}
    refused: tuple[Finding, ...] = ()
    """What was wrong with the last edit that was dropped for failing a gate."""
    halted: dict[str, int] = {}
    """How many candidates' code the sandbox stopped, by the limit that it ran into."""
    moves: tuple[str, ...] = ()
    reason: str = ""
    """Why the best edit should work, in the words of the model that made it."""
    pruned: int = 0
    """How many separate parts were taken out of the best edit, because it did as well without them."""
    stopped_by: str = ""
    fault: str = ""
    """A sentence, if so many of its runs went unscored that a better edit may have been missed."""
    usage: Usage = Usage()


class Growth(Value):
    """The cases that a model wrote for a run."""

    cases: tuple[Case, ...] = ()
    retired: tuple[str, ...] = ()
    """The keys of held-out cases that they replace, which train from now on."""
    reported: str = ""
    """The key of the case that reproduces the issue's report."""
    notes: tuple[str, ...] = ()
    """What a reader should know, a sentence of Markdown each."""
    no_criterion: bool = False
    sessions: tuple[str, ...] = ()
    """The ids of the sessions that the run learned from."""
    withheld: int = 0
    """How many more cases it had, made from traces that may not be quoted. They are kept outside git."""
    kept_out: int = 0
    """How many details a fix needed, by a model's reading, that only such traces contain."""


class EntryChange(Value):
    """What a run did to one entry of a memory."""

    kind: Literal["promoted", "superseded", "removed", "reworded"]
    old: str = ""
    new: str = ""
    note: str = ""
    """The path of the note that is the reason."""


class Intent(Value):
    """What a change that was written outright is meant to do. Its gates need this, each time that it is measured."""

    artifact: Artifact
    archived: str = ""
    """The path of a skill that it archives: the artifact itself, or one that the artifact absorbs."""
    archived_cases: tuple[Case, ...] = ()
    entries: tuple[EntryChange, ...] = ()
    provenance: tuple[Finding, ...] = ()
    """From the gates that read the sources, which are not kept."""
    lesson: str = ""
    """The key of what it took from traces."""


class Unmeasured(Value):
    """With its run's cases, all that it takes to measure an edit without searching again."""

    files: dict[str, str]
    """What the edit's commit changes in the run's base, as `pack` gives it."""
    to_run: tuple[str, ...]
    """The keys of the cases to measure it on."""
    was_asked_for: bool = False


class Run(Value):
    format: int = FORMAT
    id: str
    action: Literal["evolve", "compare", "recheck", "weekly", "learn", "dream", "curate", "write"]
    time: datetime
    base: str
    head: str | None = None
    branch: str | None = None
    """Set when the run is a proposal."""
    issue: int | None = None
    request: str = ""
    """What a person reported or asked for, with its secrets masked."""
    question: str = ""
    """What a model would ask them, when the request was too vague to test. Nothing was searched."""
    gave_up: tuple[Sacrifice, ...] = ()
    """What the plan left out or cut down, to fit the budget."""
    unattended: bool = False
    """Nobody asked for it."""
    control: bool = False
    """Its search made random edits. It is never a proposal, and so does not count as an attempt."""
    results: tuple[Result, ...] = ()
    notes: tuple[str, ...] = ()
    models: dict[str, str] = {}
    served_by: tuple[str, ...] = ()
    """The models that answered, as the provider names them."""
    sandbox: str = ""
    repeats: int = 0
    usage: Usage = Usage()
    search: Search | None = None
    growth: Growth = Growth()
    intent: Intent | None = None
    judge: JudgeTest | None = None
    cases: tuple[Case, ...] = ()
    """A proposal's cases, which are what it is measured on later."""
    about: str = ""
    """The proposal that a recheck is of."""
    grounds: tuple[Finding, ...] = ()
    """The failures that a recheck confirmed. With any, the proposal is to be reverted."""
    unmeasured: Unmeasured | None = None
    """Set when its search found an edit, and the run ended before that was measured."""
    resumes: str = ""
    """The run whose unmeasured edit this one took up."""

    @property
    def is_authored(self) -> bool:
        """Whether its change was written outright, with no search."""
        return self.action in ("learn", "dream", "curate", "write")

    @property
    def is_shrink(self) -> bool:
        return any(result.shrink for result in self.results)

    @property
    def is_draft(self) -> bool:
        """Whether its proposal needs a person's judgement: the gain is unproven, or it goes against a check."""
        return self.verdict != "improved" or any(r.target and r.target.conflicts for r in self.results)

    @property
    def verdict(self) -> Verdict:
        return worst_of(result.verdict for result in self.results)

    def has_the_aim_of(self, other: "Run") -> bool:
        """Tell whether one of two runs on an artifact may take the other's place.

        Requests in much the same words share a goal's id, though they may ask for different things.
        """
        ours, theirs = self.results[0].target, other.results[0].target
        if ours is None or theirs is None:
            return ours is theirs and self.is_shrink == other.is_shrink
        is_asked_again = self.request == other.request or (self.issue is not None and self.issue == other.issue)
        return ours.id == theirs.id and (is_asked_again or ours.behavior == theirs.behavior)


class Event(Value):
    """Something that became of a proposal. Each kind happens to it once."""

    format: int = FORMAT
    run: str
    kind: Literal["merged", "declined", "replaced", "reverted"]
    time: datetime
    commit: str = ""
    pull: int | None = None
    parent: str = ""
    """For a merge, the commit that the branch was at before it."""


def worst_of(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=_WORST_FIRST.index, default="no_gain")
