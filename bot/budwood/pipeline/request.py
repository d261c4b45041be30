"""What a search is asked to do."""

from dataclasses import dataclass

from budwood.analysis.lessons import Lessons
from budwood.base.markdown import paragraphs
from budwood.base.secrets.scan import mask_passwords
from budwood.ledger.record import Run

_WORDS_CHARACTERS = 20_000


@dataclass(frozen=True)
class EvolveRequest:
    name: str
    base: str = "HEAD"
    guidance: str = ""
    issue: int | None = None
    report: str = ""
    """What someone says went wrong: an issue's title and text."""
    seed: int = 0
    start: str | None = None
    """A commit whose version of the artifact is to be revised."""
    is_revision: bool = False
    """Whether the guidance is a review of the open proposal."""
    onto: Run | None = None
    """An open proposal whose branch takes the new commit, unless a person has pushed to it."""
    over: str | None = None
    """A person's commit at the head of that branch, on top of which a revision is to go."""
    others: tuple[Run, ...] = ()
    """More open proposals. Unless it is a revision, a result takes the place only of one that has its aim."""
    proven: frozenset[str] = frozenset()
    """The ids of the open proposals whose place only an `improved` result may take."""
    lessons: Lessons | None = None
    """Sessions in which the skill went wrong."""
    unattended: bool = False
    """Nobody asked for it, so an unproven edit becomes a proposal only if it fixes the reported case."""
    control: bool = False
    """Make random edits, and propose none."""
    shrink: bool = False
    """Look for a shorter text that does as well."""
    resumes: Run | None = None
    """A run whose unmeasured edit takes the place of a search."""

    @classmethod
    def resuming(cls, run: Run, base: str = "HEAD") -> "EvolveRequest":
        return cls(run.results[0].artifact.address, base, issue=run.issue, report=run.request, resumes=run)

    @property
    def words(self) -> str:
        """All that the person said, with its secrets masked. A revision goes on from its proposal's request."""
        revised = self.revised
        earlier = revised.request if revised and (revised.results[0].target or revised.is_shrink) else ""
        said = (mask_passwords(text).strip()[:_WORDS_CHARACTERS] for text in (earlier, self.report, self.guidance))
        return paragraphs(*said)

    def rival_of(self, run: Run) -> Run | None:
        """Give the open proposal whose place a run's result would take."""
        rivals = (each for each in (self.onto, *self.others) if each and run.has_the_aim_of(each))
        return self.revised or next(rivals, None)

    @property
    def revised(self) -> Run | None:
        return self.onto if self.is_revision else None
