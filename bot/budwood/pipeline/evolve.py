"""From a request to a measured proposal."""

from dataclasses import replace

from git import GitCommandError

from budwood.artifacts.model import Version
from budwood.base.errors import BudgetError, CancelledError, InputError, ProviderError, SandboxError
from budwood.base.markdown import code, count
from budwood.base.secrets.scan import mask_secrets
from budwood.casegen import report as say
from budwood.casegen.reading import Reading
from budwood.cases.model import Case
from budwood.cases.splits import distinct, in_split, quoted_in
from budwood.cases.target import Target
from budwood.catalog.catalog import Catalog
from budwood.gates.gain import JudgeTrial
from budwood.gates.statistics import alpha_for, cases_needed
from budwood.harnesses.outcome import Outcome
from budwood.ledger.past import Past
from budwood.ledger.record import Edit, Growth, Result, Run, Search, Unmeasured
from budwood.models.budget import Usage
from budwood.models.journal import pin
from budwood.pipeline import kept, searching
from budwood.pipeline.assess import assess, describe_edit
from budwood.pipeline.compare_plan import fit_comparison, fit_what_is_left
from budwood.pipeline.context import RunContext
from budwood.pipeline.context_window import require_fit
from budwood.pipeline.environment import Environment
from budwood.pipeline.judge import check_judge
from budwood.pipeline.kind import Subject, kind_of
from budwood.pipeline.placing import place, slug
from budwood.pipeline.plan import FEWEST_OWN_CASES, PROPOSALS, Fitted, own_guards
from budwood.pipeline.preflight import (
    fit_to_replies,
    hangs_on_a_guess,
    make_plan,
    may_have_target,
    preflight,
    require_can_change,
)
from budwood.pipeline.replies import mean_reply_tokens, sample_replies
from budwood.pipeline.request import EvolveRequest
from budwood.pipeline.rubrics import set_aside_unmeasurable
from budwood.pipeline.searching import Brief, Plan
from budwood.pipeline.targets import Aim, read_request, without_conflicts
from budwood.pipeline.trace_cases import Taught, recall
from budwood.pipeline.written_cases import write_guards
from budwood.search.job import Mandate


def evolve(environment: Environment, request: EvolveRequest) -> Run:
    """Search, measure and record. An error is raised by a refusal, a cancellation, or a record that cannot be stored.

    Called again with the same run id and journal, it goes on from where it stopped, or gives the stored record.
    """
    with RunContext(environment, request.base) as context:
        if run := context.ledger.find(environment.run_id):
            return run
        start = _start(context, request)
        attempt = _Attempt(context, request, start)
        run = attempt.run()
        try:
            if _is_proposed(request, run.results[0]):
                run = place(context, run, request, start)
            kept.store(context, run)
        except BaseException:
            if run.results[0].edit and context.repository.remote is None:
                environment.rescue(attempt.unrecorded(run))
            raise
        return run


class _Attempt:
    """Keeps what has been found so far, so that a run that fails half-way is still recorded truthfully."""

    def __init__(self, context: RunContext, request: EvolveRequest, start: Version | None) -> None:
        self.context, self.request, self.start = context, request, start
        self.entry = context.catalog.find(request.name)
        self.kind = kind_of(self.entry.artifact.kind)
        self.past = Past(context.ledger, self.entry.artifact)
        self.taught, self.growth = Taught(), Growth()
        self.cases: list[Case] = []
        self.notes: list[str] = []
        self.question = ""
        self.target: Target | None = None
        self.search: Search | None = None
        self.judge: JudgeTrial | None = None
        self.head: str | None = None
        self.edit: Edit | None = None
        self.unmeasured: Unmeasured | None = None

    def run(self) -> Run:
        try:
            if earlier := self.request.resumes:
                return self._record(self._resume(earlier))
            return self._record(self._try(preflight(self.context, self.entry, self.request)))
        except (CancelledError, KeyboardInterrupt):
            if self.context.usage.tokens:
                run = self._record(self._errored("The run was cancelled."))
                if run.unmeasured:
                    self.context.environment.rescue(run)
                kept.store(self.context, run)
            raise
        except (BudgetError, InputError, ProviderError, SandboxError) as error:
            is_unpaid = not self.context.usage.tokens and (self.request.resumes or not self.search)
            if is_unpaid and not isinstance(error, ProviderError):
                raise
            return self._record(self._errored(str(error)))
        except (GitCommandError, OSError) as error:
            if self.unmeasured is None:
                raise
            return self._record(self._errored(kept.machine_fault(self.context.repository, error)))

    def unrecorded(self, run: Run) -> Run:
        """Give a run that the ledger would not take, as one whose edit can be measured again if it was put by."""
        is_kept = kept.is_set_aside(self.context.repository, run.id)
        return run.model_copy(update={"branch": None, "unmeasured": self.unmeasured if is_kept else None})

    def _resume(self, earlier: Run) -> Result:
        """Measure an earlier run's edit on the cases that were kept back for it."""
        assert earlier.unmeasured and earlier.search
        context, repository, found = self.context, self.context.repository, earlier.unmeasured
        require_can_change(context, self.entry)
        self.target, self.growth, self.taught = earlier.results[0].target, earlier.growth, recall(context, earlier)
        self.search = earlier.search.model_copy(update={"usage": Usage()})
        self.cases = self.past.split(context.withheld.cases_of(earlier))
        self.notes += [f"The edit is from run {code(earlier.id)}.", *context.withheld.notes]
        self.head = head = kept.commit_again(context, earlier, self._message)
        tree = repository.tree(head)
        to_run = [case for case in self._scorable(self.cases) if case.key in found.to_run]
        looks = self.past.tries(self.target) if self.target else self.past.looks(in_split(to_run, "holdout"))
        changed = Catalog(tree).find(self.entry.artifact.address)
        subject = Subject(self.entry, changed, self.cases, to_run, looks + 1, self.growth.reported, target=self.target)
        subject = replace(subject, was_asked_for=found.was_asked_for)
        fit_comparison(context, [subject], may_sample=True)
        self._keep_edit(subject, {path: tree.read(path) for path in repository.changed_paths(context.base, head)})
        if any(map(context.harness.is_judged, to_run)):
            self.judge = check_judge(context, self.entry.cases)
        return assess(context, [subject], head, self.judge)[0]

    def _try(self, plan: Fitted) -> Result:
        context, request, reading = self.context, self.request, Reading(sort=None)
        if may_have_target(context, self.entry, request):
            reading = read_request(context, self.entry, self.past, request.words, request.revised)
            if reading.sort == "vague":
                self.question = mask_secrets(reading.question) or say.WHAT_WENT_WRONG
                return self._errored("The request says too little to test.")
        if reading.target and reading.target.check:
            self.judge = check_judge(context, self.entry.cases)
        if reading.target and (self.judge is None or self.judge.trusted):
            aim = Aim(context, self.entry, request.words, reading.target, self.past.tries(reading.target))
            return self._fix(aim, reading)
        if plan.forecast.has_target:
            if reading.sort not in ("text", "general"):
                self.notes.append(say.NO_JUDGE_FOR_A_TARGET if reading.target else say.REQUEST_UNREAD)
            plan = make_plan(context, self.entry, tries=None)
        elif request.report.strip() and self.kind.rests_on_a_model and not context.settings.min_cases:
            self.notes.append(say.TURNED_OFF)
        return self._improve(plan, self._mandate(reading))

    def _fix(self, aim: Aim, reading: Reading) -> Result:
        """Test the behaviour that was asked for. The artifact's own cases only guard, and the search sees none."""
        context, target, tries = self.context, aim.target, aim.tries
        self.target, self.taught = target, recall(context, self.request.onto)
        try:
            aim.write_training_cases(reading)
        finally:
            self.search = Search(seed=self.request.seed, seen=tuple(aim.known))
        plan = make_plan(context, self.entry, tries, aim.reply_tokens)
        aim.write_held_out_cases(plan.size.target_cases)
        own = without_conflicts(self.past.split([*self.entry.cases, *self.taught.cases.values()]), target)
        set_aside_unmeasurable(context, own)
        own = [case for case in own if case.key != aim.reported]
        if self.kind.has_written_cases and (missing := FEWEST_OWN_CASES - distinct(self._scorable(own))) > 0:
            own += write_guards(context, self.entry, missing, aim.cases)
        guards = own_guards(self._scorable(own))
        if left_out := distinct(self._scorable(own)) - distinct(guards):
            self.notes.append(f"{count(left_out, 'more case')} of its own did not run.")
        tested = [case for case in aim.cases if case.split == "holdout" or case.key == aim.reported]
        self.cases = [*tested, *guards, *(case for case in own if not context.harness.can_score(case))]
        self.growth = Growth(cases=aim.for_the_repository(), reported=aim.reported)
        cases = Plan(tuple(aim.for_search()), (), (*tested, *guards))
        brief = Brief(self.request, "edit", self.past.banned(), self.start, "", target, aim.known, PROPOSALS)
        subject = Subject(self.entry, self.entry, self.cases, cases.final, tries + 1, aim.reported, target=target)
        texts = self._search(plan, cases, brief, aim.unused_rollouts)
        # The editor has read the request, so an own case that it quotes is never held out again.
        quoted = {*aim.repeated, *quoted_in(self.request.words, self.entry.cases)}
        self.search = self.search.model_copy(update={"seen": tuple(sorted({*self.search.seen, *quoted}))})
        return self._measure(replace(subject, was_asked_for=True), texts)

    def _improve(self, plan: Fitted, mandate: Mandate) -> Result:
        """Look for what the artifact gets wrong on its own cases, and test the edit on the held-out ones."""
        context, request = self.context, self.request
        if self.kind.has_written_cases:
            require_fit(context, self.entry, list(filter(context.harness.can_score, self.entry.cases)))
        set_aside_unmeasurable(context, self.entry.cases)
        self.kind.gather(context, self.entry, self.past, request, self._keep)
        cases = [*self.entry.cases, *self.growth.cases]
        self.cases = self.past.split(cases, {*self.growth.retired, *quoted_in(request.words, cases)})
        scorable = self._scorable(self.cases)
        held_out, given = in_split(scorable, "holdout"), Plan.of(scorable, self.growth.reported)
        look = self.past.looks(held_out) + 1
        if self.growth.no_criterion:
            return self._errored("It has no observable success criterion, so nothing was searched.")
        if not given.train or not (held_out or self.growth.reported):
            return self._errored(
                f"It has {count(distinct(held_out), 'distinct held-out case')} and {distinct(given.train)} to train "
                f"on. Showing a gain takes at least {cases_needed(alpha_for(look))} held out and 1 to train on. "
                "Add cases (docs/cases.md)."
            )
        if any(map(context.harness.is_judged, scorable)):
            self.judge = check_judge(context, scorable)
        known: dict[str, Outcome] = {}
        if self.kind.rests_on_a_model and hangs_on_a_guess(context, self.entry, plan):
            self.search = Search(seed=request.seed, seen=searching.seen_by(given))
            known = sample_replies(context, self.entry, given.train, for_search=True)
            plan = fit_to_replies(context, self.entry, mean_reply_tokens(known.values()))
        brief = Brief(request, mandate, self.past.banned(), self.start, self.taught.feedback, known=known)
        subject = Subject(self.entry, self.entry, self.cases, given.final, look, self.growth.reported)
        subject = replace(subject, was_asked_for=mandate != "none" and self.kind.rests_on_a_model)
        return self._measure(subject, self._search(plan, given, brief))

    def _mandate(self, reading: Reading) -> Mandate:
        """Guidance is followed though no case fails. A report that gave no target only informs the search."""
        if reading.sort == "text":
            return "only that edit"
        is_guided = self.request.guidance.strip() and reading.sort != "general" and not self.request.control
        return "edit" if is_guided else "none"

    def _search(self, plan: Fitted, cases: Plan, brief: Brief, already_spent: int = 0) -> dict[str, str]:
        cases = cases.guarding(self.context, self.past.broken_by_reverts())
        self.search = Search(seed=self.request.seed, seen=searching.seen_by(cases))
        allowed = self.kind.most_rollouts(self.context.settings, self.context.budget.rollouts - already_spent)
        rollouts = min(plan.size.search_rollouts, allowed)
        files, self.search = searching.search(
            self.context, self.entry, cases, brief, rollouts, plan.measuring, plan.rollout
        )
        if self.search.stopped_by == "rollouts" and rollouts < allowed:  # The plan set that limit, and no person did.
            is_as_planned = brief.proposals and "search steps" not in plan.size.gave_up
            self.search = self.search.model_copy(update={"stopped_by": "proposals" if is_as_planned else "dollars"})
        return files

    def _scorable(self, cases: list[Case]) -> list[Case]:
        return [case for case in cases if self.context.harness.can_score(case)]

    def _keep(self, taught: Taught, grown: Growth) -> None:
        self.taught, self.growth = taught, taught.added_to(grown)

    def _measure(self, subject: Subject, texts: dict[str, str]) -> Result:
        """Commit the candidate and read it back, so that nothing but the commit's bytes can be measured."""
        context = self.context
        if texts:
            files = {path: text.encode() for path, text in texts.items()}
            if cases := context.withheld.without(self.growth.cases):
                files |= self.kind.files_for(context, self.entry, cases, self.growth.retired)
            edited = replace(self.entry, version=self.entry.usable_version().with_files(texts))
            self._keep_edit(replace(subject, changed=edited), files)
            self.head = context.repository.commit(context.base, files, self._message, context.time)
            subject = replace(
                subject, changed=Catalog(context.repository.tree(self.head)).find(self.entry.artifact.address)
            )
        if context.interruption:
            raise context.interruption
        if texts:
            fit_what_is_left(context, subject)
        return assess(context, [subject], self.head or context.base, self.judge)[0]

    def _keep_edit(self, subject: Subject, files: dict[str, bytes]) -> None:
        """From here on, the edit is in the run's record whatever ends the run."""
        self.edit = describe_edit(*subject.versions)
        if self.request.control:
            return
        self.unmeasured = Unmeasured(
            files={path: data.decode() for path, data in files.items()},
            to_run=tuple(case.key for case in subject.to_run),
            was_asked_for=subject.was_asked_for,
        )
        if self.context.repository.remote is None:  # The App's journal does this for its runs.
            kept.set_aside(
                self.context.repository, self._record(self._errored("The run was cut short."), is_final=False)
            )

    @property
    def _message(self) -> str:
        return f"Evolve {slug(self.entry.artifact.name)}\n\nBudwood-Run: {self.context.environment.run_id}"

    def _errored(self, cause: str) -> Result:
        return Result(artifact=self.entry.artifact, verdict="errored", error=cause, edit=self.edit, target=self.target)

    def _record(self, result: Result, is_final: bool = True) -> Run:
        proposed, withheld = _is_proposed(self.request, result), self.context.withheld
        unmeasured = self.unmeasured if result.verdict == "errored" else None
        has_cases = proposed or unmeasured
        in_vault = sum(map(withheld.holds, self.cases)) if has_cases else 0
        if has_cases and is_final:
            in_vault = withheld.keep(self.context.environment.run_id, self.taught.cases, self.cases)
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
            cases=withheld.without(self.cases) if has_cases else (),
            unmeasured=unmeasured,
            resumes=self.request.resumes.id if self.request.resumes and self.edit else "",
        )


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
