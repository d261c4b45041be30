"""A search's edit, from when it is found until it is measured, by the same run or by a later one."""

from dataclasses import replace

from budwood.artifacts.model import Artifact, Version
from budwood.base.binary import pack
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.cases.goal import Goal
from budwood.cases.model import Case
from budwood.cases.splits import in_split
from budwood.catalog.catalog import Catalog
from budwood.gates.gain import JudgeTest
from budwood.gates.shrink import Shrink
from budwood.ledger.past import Past
from budwood.ledger.record import Result, Run, Search, Unmeasured
from budwood.models.budget import Usage
from budwood.models.journal import pin
from budwood.pipeline import kept
from budwood.pipeline.agent_gaps import scripts_left_out
from budwood.pipeline.assess import assess, describe_edit
from budwood.pipeline.compare_plan import fit_comparison, fit_what_is_left
from budwood.pipeline.context import RunContext
from budwood.pipeline.judge import check_judge
from budwood.pipeline.kind import Subject, kind_of
from budwood.pipeline.placing import place, slug
from budwood.pipeline.preflight import (
    require_can_change,
)
from budwood.pipeline.request import EvolveRequest
from budwood.pipeline.run import Attempt


class Evolution(Attempt[Subject]):
    """What a search and the resumption of one share: how the edit is kept, measured, recorded and placed."""

    def __init__(self, context: RunContext, request: EvolveRequest) -> None:
        super().__init__(context)
        self.request, self.start = request, _start(context, request)
        self.entry = context.catalog.find(request.name)
        self.past = Past(context.ledger, self.entry.artifact)
        self.cases: list[Case] = []
        self.question = ""
        self.target: Goal | None = None
        self.shrink: Shrink | None = None
        self.search: Search | None = None
        self.judge: JudgeTest | None = None
        self.head: str | None = None

    @property
    def artifact(self) -> Artifact:
        return self.entry.artifact

    @property
    def goes_without(self) -> tuple[str, ...]:
        """The files and cases that the run would leave out."""
        return (*scripts_left_out(self.context, self.entry), *self.entry.gaps, *self.context.catalog.gaps)

    def require_can_start(self) -> None:
        require_can_change(self.context, self.entry)

    def assess(self, change: Subject) -> Result:
        return assess(self.context, [change], self.head or self.context.base, self.judge)[0]

    def place(self, run: Run) -> Run:
        return place(self.context, run, self.request, self.start)

    def errored(self, cause: str) -> Result:
        return super().errored(cause).model_copy(update={"target": self.target, "shrink": self.shrink})

    def record(self, result: Result) -> Run:
        proposed, withheld = _is_proposed(self.request, result), self.context.withheld
        unmeasured = self.unmeasured if result.verdict == "errored" else None
        has_cases = proposed or unmeasured
        cases = list(map(self.context.harness.as_measured, self.cases)) if has_cases else []
        in_vault = withheld.keep(self.context.environment.run_id, cases)
        facts = {"withheld": in_vault, "notes": (*self.notes, *self.growth.notes)}
        return self.context.record(
            action="evolve",
            head=self.head if proposed else None,
            issue=self.request.issue,
            request=self.request.words,
            question=self.question,
            results=(result,),
            search=self.search,
            growth=self.growth.model_copy(update={"cases": withheld.without(self.growth.cases), **facts}),
            unattended=self.request.unattended,
            control=self.request.control,
            judge=self.judge,
            cases=withheld.without(cases),
            unmeasured=unmeasured,
            resumes=self.request.resumes.id if self.request.resumes and self.edit else "",
        )

    def _committed(self, subject: Subject, texts: dict[str, str]) -> Subject:
        """Commit the candidate and read it back, so that nothing but the commit's bytes can be measured."""
        context = self.context
        if texts:
            files = {path: text.encode() for path, text in texts.items()}
            if cases := context.withheld.without(self.growth.cases):
                files |= kind_of(self.artifact.kind).files_for(context, self.entry, cases, self.growth.retired)
            edited = replace(self.entry, version=self.entry.usable_version().with_texts(texts))
            self._keep_edit(replace(subject, changed=edited), files)
            self.head = context.repository.commit(context.base, files, self._message, context.time)
            subject = replace(
                subject, changed=Catalog(context.repository.tree(self.head)).find(self.entry.artifact.address)
            )
        if context.interruption:
            raise context.interruption
        if texts:
            fit_what_is_left(context, subject)
        return subject

    def _keep_edit(self, subject: Subject, files: dict[str, bytes]) -> None:
        """From here on, the edit is in the run's record whatever ends the run."""
        self.edit = describe_edit(*subject.versions)
        if self.request.control:
            return
        self.unmeasured = Unmeasured(
            files={path: pack(data) for path, data in files.items()},
            to_run=tuple(case.key for case in subject.to_run),
            was_asked_for=subject.was_asked_for,
        )
        if self.context.repository.remote is None:  # The App's journal does this for its runs.
            kept.set_aside(self.context.repository, self.record(self.errored("The run was cut short.")))

    def _scorable(self, cases: list[Case]) -> list[Case]:
        return [case for case in cases if self.context.harness.can_score(case)]

    @property
    def _message(self) -> str:
        return self.commit_message(f"{'Shrink' if self.shrink else 'Evolve'} {slug(self.artifact.name)}")


class Resumption(Evolution):
    """It measures an earlier run's edit on the cases that were kept back for it."""

    def propose(self) -> Subject:
        earlier = self.request.resumes
        assert earlier and earlier.unmeasured and earlier.search
        context, repository, found = self.context, self.context.repository, earlier.unmeasured
        self.target, self.growth = earlier.results[0].target, earlier.growth
        self.shrink = earlier.results[0].shrink
        self.search = earlier.search.model_copy(update={"usage": Usage()})
        self.cases = self.past.split(context.withheld.cases_of(earlier))
        self.notes += [f"The edit is from run {code(earlier.id)}.", *context.withheld.notes]
        self.head = head = kept.commit_again(context, earlier, self._message)
        tree = repository.tree(head)
        to_run = [case for case in self._scorable(self.cases) if case.key in found.to_run]
        if self.target and not any(case.purpose == "target" for case in in_split(to_run, "holdout")):
            raise InputError(
                f"The replays that would test the edit of run {code(earlier.id)} are gone.",
                "They expire with their traces. Run `dojo improve` again.",
            )
        looks_at = self.past.shrinks if self.shrink else self.past.measurements
        measurements = self.past.attempts(self.target) if self.target else looks_at(in_split(to_run, "holdout"))
        changed = Catalog(tree).find(self.entry.artifact.address)
        subject = Subject(
            self.entry, changed, self.cases, to_run, measurements + 1, self.growth.reported, target=self.target
        )
        subject = replace(subject, was_asked_for=found.was_asked_for, shrink=self.shrink)
        fit_comparison(context, [subject], may_sample=True)
        self._keep_edit(subject, {path: tree.read(path) for path in repository.changed_paths(context.base, head)})
        if any(map(context.harness.is_judged, to_run)):
            self.judge = check_judge(context, self.entry.cases)
        return subject


def _is_proposed(request: EvolveRequest, result: Result) -> bool:
    is_wanted = not request.unattended or result.reported_case == "pass"
    return not request.control and (result.verdict == "improved" or (result.verdict == "unproven" and is_wanted))


def _start(context: RunContext, request: EvolveRequest) -> Version | None:
    """Pinned, since a person may replace the commit that a revision starts from."""
    commit, path = request.start, context.catalog.find(request.name).artifact.address
    if commit is None:
        return None

    def read() -> str:
        return Catalog(context.repository.tree(commit)).find(path).usable_version().model_dump_json()

    return Version.model_validate_json(pin(context.environment.journal, "start", read))
