"""What the pipeline asks of a kind, in the order in which it asks. As they stand, the answers are a skill's."""

from collections.abc import Callable, Sequence

from budwood.base.markdown import code
from budwood.cases.model import Case
from budwood.catalog.case_files import with_cases
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.config.settings import Settings
from budwood.gates.comparison import Comparison
from budwood.gates.finding import Finding
from budwood.harnesses.coverage import find_gaps
from budwood.ledger.past import Past
from budwood.ledger.record import Growth, Result, Run
from budwood.pipeline.assess import Subject
from budwood.pipeline.context import RunContext
from budwood.pipeline.measure import Runner, Sides
from budwood.pipeline.neighbours import Neighbourhood, related_to, survey
from budwood.pipeline.request import EvolveRequest
from budwood.pipeline.trace_cases import Taught, recall, teach
from budwood.pipeline.written_cases import Grower
from budwood.reports import audit, run
from budwood.search.job import SearchJob, SearchResult

Keep = Callable[[Taught, Growth], None]


class Kind:
    noun = "skill"
    advice = "add cases that the skill fails"
    """What to do after a search that found nothing."""
    evidence_title = "The evidence"
    can_be_absent = True
    """Whether its cases also run with nothing in its place."""
    rests_on_a_model = True
    """Whether its score depends on a model, so that it is measured again each week."""
    has_written_cases = True
    """Whether a model can write cases for it."""
    may_merge_itself = True
    idle_gates = frozenset[str]()
    """The gates that say nothing of it, and are left out unless they fail."""

    def find(self, catalog: Catalog, settings: Settings) -> list[Entry]:
        """List a repository's artifacts of this kind, given its skills."""
        return catalog.entries

    def changed(self, base: Catalog, head: Catalog, paths: Sequence[str]) -> list[tuple[Entry, Entry]]:
        """Pair each artifact that a change to `paths` is to be measured on with what it became."""
        touched = {entry.artifact.path for catalog in (base, head) for entry in catalog.touched_by(paths)}
        pairs = [(entry, head.successor(entry, base)) for entry in base.entries if entry.artifact.path in touched]
        return [(entry, successor) for entry, successor in pairs if successor and successor.version != entry.version]

    def likely_neighbours(self, catalog: Catalog, entry: Entry, settings: Settings) -> list[tuple[Entry, int]]:
        """Guess, with no model, whose cases would run with a change, and how many of them."""
        near = [other for other, _ in related_to(catalog, entry) if other.is_usable and other.cases]
        return [(other, min(len(other.cases), settings.neighbour_cases)) for other in near[: settings.max_neighbours]]

    def most_rollouts(self, settings: Settings, budget: int) -> int:
        return budget

    def require_can_start(self, context: RunContext, entry: Entry, request: EvolveRequest) -> None:
        """Refuse what can be refused before anything is spent."""

    def gather(self, context: RunContext, entry: Entry, past: Past, request: EvolveRequest, keep: Keep) -> None:
        """Make the cases that a search needs and the repository lacks, and hand them to `keep`."""
        taught = teach(context, entry, past, request.lessons) if request.lessons else recall(context, request.onto)
        grower = Grower(context, entry, past)
        try:
            grower.prepare(taught.cases.values())
        finally:  # What was paid for before a stop is reported, and serves the next run.
            keep(taught, grower.growth())

    def search(self, context: RunContext, entry: Entry, job: SearchJob) -> SearchResult:
        return context.perform(job, SearchResult, f"trying edits to {code(entry.artifact.name)}", job.rollouts)

    def files_for(
        self, context: RunContext, entry: Entry, cases: Sequence[Case], retired: Sequence[str]
    ) -> dict[str, bytes]:
        """Give the files that put new cases in the repository."""
        return dict([with_cases(context.catalog.tree, entry, cases, retired)])

    def neighbourhood(self, context: RunContext, entry: Entry, changed: Entry | None) -> Neighbourhood:
        """Choose the other artifacts whose cases are run with the change."""
        return survey(context, related_to(context.catalog, entry, changed))

    def runner(self, context: RunContext, subject: Subject, head: str, attempt: str) -> Runner:
        """Give what runs the artifact's own cases on both sides."""
        return Sides(context, subject.changed.artifact, *subject.versions, attempt)

    def examine(
        self, context: RunContext, subject: Subject, own: Comparison, head: str, runner: Runner
    ) -> tuple[Comparison, list[Comparison], list[Finding]]:
        """Give the artifact's own measurement, and any more neighbours and findings that follow from it."""
        return own, [], []

    def gaps(self, context: RunContext, subject: Subject) -> list[str]:
        """Say what the artifact's cases leave unmeasured."""
        return find_gaps(*subject.versions, subject.cases, subject.to_run, context.harness)

    def scores(self, result: Result) -> str:
        """Give the words of a headline that follow the artifact's name."""
        return run.scores(result)

    def evidence(self, record: Run, result: Result) -> str:
        """Give what a report on this kind shows besides its scores."""
        return ""

    def reach(self, result: Result) -> str:
        """Say what an edit affects."""
        is_description = result.edit and "front matter" in result.edit.sections
        return "which requests load this skill" if is_description else "every task that loads this skill"

    def signal(self, record: Run, result: Result) -> str:
        return audit.signal(record, result)


KIND = Kind()
