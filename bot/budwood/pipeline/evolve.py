"""From a request to a measured proposal."""

import re
from dataclasses import dataclass, replace

from budwood.artifacts.catalog import Catalog, Entry
from budwood.artifacts.model import Version
from budwood.artifacts.protection import require_unpinned
from budwood.cases.model import Case
from budwood.cases.splits import distinct, in_split, quoted_in
from budwood.dojo.lessons import Lessons
from budwood.errors import BudgetError, CancelledError, InputError, ProviderError, SandboxError
from budwood.gates.gain import JudgeTrial
from budwood.gates.statistics import alpha_for, cases_needed
from budwood.kinds import kind_of
from budwood.ledger.past import Past
from budwood.ledger.record import Growth, Result, Run, Search
from budwood.models.journal import pin
from budwood.pipeline import searching
from budwood.pipeline.assess import Subject, assess
from budwood.pipeline.bench import Bench
from budwood.pipeline.benchmarks import require_baselines
from budwood.pipeline.fit import require_fit
from budwood.pipeline.judge import check_judge
from budwood.pipeline.teach import Taught
from budwood.pipeline.testing import require_tests_can_run
from budwood.pipeline.workshop import Workshop
from budwood.reports.text import code, count
from budwood.secret_scan import mask_secrets

_GUIDANCE_CHARACTERS = 4000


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
    onto: Run | None = None
    """An open proposal whose branch takes the new commit, unless a person has pushed to it."""
    over: str | None = None
    """A person's commit at the head of that branch, on top of which a revision is to go."""
    must_improve: bool = False
    """Whether only an `improved` result may take the open proposal's place."""
    lessons: Lessons | None = None
    """Sessions in which the skill went wrong."""
    unattended: bool = False
    """Nobody asked for it, so an unproven edit becomes a proposal only if it fixes the reported case."""
    control: bool = False
    """Make random edits, and propose none."""


def evolve(workshop: Workshop, request: EvolveRequest) -> Run:
    """Search, measure and record. An error is raised only by a refusal, when nothing has been spent.

    Called again with the same run id and journal, it goes on from where it stopped, or gives the stored record.
    """
    with Bench(workshop, request.base) as bench:
        if run := bench.ledger.find(workshop.run_id):
            return run
        start = _start(bench, request)
        run = _Attempt(bench, request, start).run()
        if _is_proposed(request, run.results[0]):
            run = _place(bench, run, request, start)
        bench.ledger.add(run)
        return run


def require_text_for_control(entry: Entry) -> None:
    if not kind_of(entry.artifact.kind).rests_on_a_model:
        raise InputError("The control rewords text at random, which cannot fix code.", "Leave out `--control`.")


class _Attempt:
    """Keeps what has been found so far, so that a run that fails half-way is still recorded truthfully."""

    def __init__(self, bench: Bench, request: EvolveRequest, start: Version | None) -> None:
        self.bench, self.request, self.start = bench, request, start
        self.entry = bench.catalog.find(request.name)
        self.baseline = self.entry.usable_version()
        self.kind = kind_of(self.entry.artifact.kind)
        self.past = Past(bench.ledger, self.entry.artifact)
        self.taught, self.growth = Taught(), Growth()
        self.cases: list[Case] = []
        self.search: Search | None = None
        self.judge: JudgeTrial | None = None
        self.head: str | None = None

    def run(self) -> Run:
        self.bench.repository.require_room_for_branches()
        require_tests_can_run(self.bench)
        try:
            self._refuse_early()
            return self._record(self._try())
        except (CancelledError, KeyboardInterrupt):
            if self.bench.usage.tokens:
                self.bench.ledger.add(self._record(self._errored("The run was cancelled.")))
            raise
        except (BudgetError, InputError, ProviderError, SandboxError) as error:
            if not self.bench.usage.tokens and not self.search and not isinstance(error, ProviderError):
                raise
            return self._record(self._errored(str(error)))

    def _refuse_early(self) -> None:
        require_unpinned(self.bench.catalog, self.bench.settings, self.entry)
        self.entry.require_changeable()
        if self.request.control:
            require_text_for_control(self.entry)
        cases = [case for case in self.past.split(self.entry.cases) if self.bench.harness.can_score(case)]
        if self.bench.harness.runs_code(cases):
            self.bench.workshop.sandbox.require_code(f"Measuring {code(self.entry.artifact.name)}")
        searching.require_budget(self.bench, self.entry, searching.Plan.of(cases))
        self.kind.require_can_start(self.bench, self.entry, self.request)
        require_baselines(self.bench)
        if self.kind.has_written_cases:
            require_fit(self.bench, self.entry, cases)

    def _try(self) -> Result:
        bench, request = self.bench, self.request
        wish, report = (mask_secrets(text)[:_GUIDANCE_CHARACTERS] for text in (request.guidance, request.report))
        self.kind.gather(bench, self.entry, self.past, replace(request, guidance=wish, report=report), self._keep)
        guidance = "\n\n".join(filter(None, [wish, report]))
        cases = [*self.entry.cases, *self.growth.cases]
        self.cases = self.past.split(cases, {*self.growth.retired, *quoted_in(guidance, cases)})
        scorable = [case for case in self.cases if bench.harness.can_score(case)]
        held_out, plan = in_split(scorable, "holdout"), searching.Plan.of(scorable, self.growth.reported)
        look = self.past.looks(held_out) + 1
        if self.growth.no_criterion:
            return self._errored("It has no observable success criterion, so nothing was searched.")
        if not plan.train or not (held_out or self.growth.reported):
            return self._errored(
                f"It has {count(distinct(held_out), 'distinct held-out case')} and {distinct(plan.train)} to train on. "
                f"Showing a gain takes at least {cases_needed(alpha_for(look))} held out and 1 to train on. "
                "Add cases (docs/cases.md)."
            )
        plan = plan.guarding(bench, self.past.broken_by_reverts())
        searching.require_budget(bench, self.entry, plan)
        if any(map(bench.harness.is_judged, scorable)):
            self.judge = check_judge(bench, scorable)
        self.search = Search(seed=request.seed, seen=searching.seen_by(plan))
        files, self.search = searching.search(
            bench, self.entry, plan, request, guidance, self.past.banned(), self.start, self.taught.feedback
        )
        changed = self._commit(files) if files else self.entry
        subject = Subject(self.entry, changed, self.cases, plan.final, look, self.growth.reported)
        return assess(bench, [subject], self.head or bench.base, self.judge)[0]

    def _keep(self, taught: Taught, grown: Growth) -> None:
        self.taught, self.growth = taught, taught.added_to(grown)

    def _commit(self, texts: dict[str, str]) -> Entry:
        """Commit the candidate and read it back, so that nothing but the commit's bytes can be measured."""
        bench, artifact = self.bench, self.entry.artifact
        files = {path: text.encode() for path, text in texts.items()}
        if cases := bench.withheld.without(self.growth.cases):
            files |= self.kind.files_for(bench, self.entry, cases, self.growth.retired)
        message = f"Evolve {slug(artifact.name)}\n\nBudwood-Run: {bench.workshop.run_id}"
        self.head = bench.repository.commit(bench.base, files, message, bench.time)
        return Catalog(bench.repository.tree(self.head)).find(artifact.address)

    def _errored(self, cause: str) -> Result:
        return Result(artifact=self.entry.artifact, verdict="errored", error=cause)

    def _record(self, result: Result) -> Run:
        proposed, withheld = _is_proposed(self.request, result), self.bench.withheld
        kept = withheld.keep(self.bench.workshop.run_id, self.taught.cases, self.cases) if proposed else 0
        growth = self.growth.model_copy(update={"cases": withheld.without(self.growth.cases), "withheld": kept})
        return self.bench.record(
            action="evolve",
            head=self.head if proposed else None,
            issue=self.request.issue,
            results=(result,),
            search=self.search,
            growth=growth,
            unattended=self.request.unattended,
            control=self.request.control,
            judge=self.judge,
            cases=withheld.without(self.cases) if proposed else (),
        )


def _is_proposed(request: EvolveRequest, result: Result) -> bool:
    is_wanted = not request.unattended or result.reported_case == "pass"
    return not request.control and (result.verdict == "improved" or (result.verdict == "unproven" and is_wanted))


def _start(bench: Bench, request: EvolveRequest) -> Version | None:
    """Pinned, since a revision replaces the commit that it starts from."""
    commit, path = request.start, bench.catalog.find(request.name).artifact.address
    if commit is None:
        return None

    def read() -> str:
        return Catalog(bench.repository.tree(commit)).find(path).usable_version().model_dump_json()

    return Version.model_validate_json(pin(bench.workshop.journal, "start", read))


def _place(bench: Bench, run: Run, request: EvolveRequest, start: Version | None) -> Run:
    """Put a proposal's commit on a branch. One that may not take an open proposal's place gets none, and a note."""
    assert run.head
    onto, result = request.onto, run.results[0]
    if onto and onto.branch and bench.repository.refresh(onto.branch):
        if request.must_improve and result.verdict != "improved":
            reason = "An unproven edit does not replace a proposal whose gain is proven."
        elif start and result.hashes and result.hashes[1] == start.hash:
            reason = "The search found no revision that is better than the text it started from."
        elif bench.repository.move_branch(onto.branch, _over(bench, run, request.over), request.over or onto.head):
            return run.model_copy(update={"branch": onto.branch})
        else:
            reason = "A person has pushed to the open proposal. Their commit stays; these numbers predate that push."
        return run.model_copy(update={"notes": (*run.notes, reason)})
    branch = f"budwood/{slug(run.results[0].artifact.name)}-{run.id}"
    if not bench.repository.move_branch(branch, run.head, None):
        raise InputError(f"The branch {code(branch)} could not be made.", "Rename any branch that is named `budwood`.")
    return run.model_copy(update={"branch": branch})


def _over(bench: Bench, run: Run, head: str | None) -> str:
    """Give the run's commit, or one that puts the same files on top of a person's."""
    assert run.head
    if head is None:
        return run.head
    repository, tree = bench.repository, bench.repository.tree(run.head)
    version = Catalog(tree).find(run.results[0].artifact.address).usable_version()
    paths = {*version.files, *repository.changed_paths(run.base, run.head)}
    return repository.commit(head, {p: tree.read(p) for p in paths}, repository.messages(run.head, 1)[0], bench.time)


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:64] or "skill"
