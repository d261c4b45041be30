"""What the pipeline asks of a kind, in the order in which it asks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from budwood.analysis.blame import Blame
from budwood.artifacts.model import Artifact, Version
from budwood.base.markdown import code
from budwood.base.registry import part_of
from budwood.cases.goal import Goal
from budwood.cases.model import Case
from budwood.catalog.case_files import with_cases
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.config.settings import Settings
from budwood.gates.comparison import Comparison
from budwood.gates.finding import Finding
from budwood.gates.shrink import Shrink
from budwood.ledger.past import Past
from budwood.ledger.record import Growth, Intent
from budwood.pipeline.context import RunContext
from budwood.pipeline.measure import Runner, Sides
from budwood.pipeline.related import RelatedArtifacts
from budwood.pipeline.request import EvolveRequest
from budwood.pipeline.trace_cases import FromTraces, cases_from_traces, recall
from budwood.pipeline.written_cases import Grower
from budwood.repository.tree import Tree
from budwood.search.job import SearchJob
from budwood.search.terms import SearchResult

Keep = Callable[[FromTraces, Growth], None]


@dataclass(frozen=True)
class Subject:
    """One artifact's change. Both entries are read from commits, so what is measured is what was committed."""

    entry: Entry
    changed: Entry
    cases: Sequence[Case]
    """All of its cases, with their splits."""
    to_run: Sequence[Case]
    look: int = 0
    """Above 0 when a search made the change."""
    reported: str = ""
    proposal: str = ""
    findings: Sequence[Finding] | None = None
    """From its proposer's gates on the text, which take the place of those on a search's edit."""
    comparisons: Sequence[Comparison] = ()
    """More related skills, which its proposer has measured."""
    target: Goal | None = None
    was_asked_for: bool = False
    shrink: Shrink | None = None

    @property
    def versions(self) -> tuple[Version, Version]:
        assert self.entry.version and self.changed.version
        return self.entry.version, self.changed.version


class Kind(ABC):
    is_picked = False
    """Whether an agent chooses when to load it, so that a case can ask whether it did."""
    can_be_absent = False
    """Whether its cases also run with nothing in its place."""
    rests_on_a_model = True
    """Whether its score depends on a model, so that it is measured again each week."""
    has_written_cases = True
    """Whether a model can write cases for it."""
    may_merge_itself = False
    """Whether the settings may let its proposals merge with no review."""
    idle_gates = frozenset[str]()
    """The gates that say nothing of it, and are left out unless they fail."""
    blame: type[Blame] | None = None
    """How traces show that one is at fault. A skill needs none, since a session says which skills it loaded."""

    def likely_related(self, catalog: Catalog, entry: Entry, settings: Settings) -> list[tuple[Entry, int]]:
        """Guess, with no model, whose cases would run with a change, and how many of them."""
        return []

    def most_rollouts(self, settings: Settings, budget: int) -> int:
        return budget

    def require_can_start(self, context: RunContext, entry: Entry, request: EvolveRequest) -> None:  # noqa: B027
        """Refuse what can be refused before anything is spent."""

    def gather(self, context: RunContext, entry: Entry, past: Past, request: EvolveRequest, keep: Keep) -> None:
        """Make the cases that a search needs and the repository lacks, and hand them to `keep`."""
        from_traces = (
            cases_from_traces(context, entry, past, request.lessons)
            if request.lessons
            else recall(context, request.onto)
        )
        grower = Grower(context, entry, past)
        try:
            grower.prepare(from_traces.cases, self.has_written_cases)
        finally:  # What was paid for before a stop is reported, and serves the next run.
            keep(from_traces, grower.growth())

    def patchable(self, context: RunContext, entry: Entry, cases: Sequence[Case]) -> list[str]:
        """List the assets that a search on these cases may patch too."""
        return []

    def search(self, context: RunContext, entry: Entry, job: SearchJob) -> SearchResult:
        return context.perform(job, SearchResult, f"trying edits to {code(entry.artifact.name)}", job.rollouts)

    def files_for(
        self, context: RunContext, entry: Entry, cases: Sequence[Case], retired: Sequence[str]
    ) -> dict[str, bytes]:
        """Give the files that put new cases in the repository."""
        return with_cases(context.catalog.tree, entry, cases, retired)

    def related_artifacts(self, context: RunContext, entry: Entry, changed: Entry | None) -> RelatedArtifacts:
        """Choose the other artifacts whose cases are run with the change."""
        return RelatedArtifacts()

    def runner(self, context: RunContext, subject: Subject, head: str, attempt: str) -> Runner:
        """Give what runs the artifact's own cases on both versions."""
        return Sides(context, subject.changed.artifact, *subject.versions, attempt)

    def examine(
        self, context: RunContext, subject: Subject, own: Comparison, head: str, runner: Runner
    ) -> tuple[Comparison, list[Comparison], list[Finding]]:
        """Give the artifact's own measurement, and any more related skills and findings that follow from it."""
        return own, [], []

    @abstractmethod
    def gaps(self, context: RunContext, subject: Subject) -> list[str]:
        """Say what the artifact's cases leave unmeasured."""


class Authored(ABC):
    """What is asked besides of a kind whose changes can be written outright, with no search."""

    @abstractmethod
    def read(self, context: RunContext, tree: Tree, artifact: Artifact) -> Entry:
        """Give the artifact as a tree has it. One that does not exist is empty."""

    @abstractmethod
    def fingerprint(self, tree: Tree, artifact: Artifact) -> str:
        """Hash all of the artifact that its numbers depend on."""

    @abstractmethod
    def screen(
        self, context: RunContext, tree: Tree, versions: tuple[Version, Version], intent: Intent, cases: Sequence[Case]
    ) -> list[Finding]:
        """Run the gates that need no model. `tree` contains the change."""

    def is_tidying(self, intent: Intent) -> bool:
        """Tell whether the change is worth proposing with no gain."""
        return False

    @abstractmethod
    def gaps(self, intent: Intent) -> list[str]:
        """Say what the cases that were written for the change leave unmeasured."""


def authored_of(kind: str) -> Authored:
    authored: Authored = part_of(kind, "AUTHORED")
    return authored


def kind_of(name: str) -> Kind:
    kind: Kind = part_of(name, "KIND")
    return kind
