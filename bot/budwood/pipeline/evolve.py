"""From a request to a measured proposal."""

from dataclasses import replace

from budwood.analysis.lessons import Lessons
from budwood.base.markdown import count
from budwood.base.secrets.scan import mask_secrets
from budwood.casegen import report as say
from budwood.casegen.reading import Reading
from budwood.cases.splits import distinct, in_split, quoted_in
from budwood.gates.statistics import alpha_for
from budwood.harnesses.outcome import Outcome
from budwood.ledger.record import Growth, Run, Search
from budwood.pipeline import replays, searching
from budwood.pipeline.aim import Aim
from budwood.pipeline.context import RunContext
from budwood.pipeline.context_window import require_fit
from budwood.pipeline.environment import Environment
from budwood.pipeline.evolution import Evolution, Resumption
from budwood.pipeline.goals import Asked, read_request, without_conflicts
from budwood.pipeline.judge import check_judge
from budwood.pipeline.kind import Subject, kind_of
from budwood.pipeline.plan import FEWEST_OWN_CASES, PROPOSALS, Fitted, Forecast, own_regression_cases
from budwood.pipeline.preflight import (
    fit_to_replies,
    hangs_on_a_guess,
    make_plan,
    may_have_goal,
    plan_search,
    too_few_cases,
)
from budwood.pipeline.replies import mean_reply_tokens, sample_replies
from budwood.pipeline.request import EvolveRequest
from budwood.pipeline.rubrics import set_aside_unmeasurable
from budwood.pipeline.run import UntestableError, preflight, run_attempt
from budwood.pipeline.searching import Brief, Plan
from budwood.pipeline.tool_calls import check_tool_calls
from budwood.pipeline.trace_cases import FromTraces, earlier_replays, recall
from budwood.pipeline.written_cases import write_regression_cases
from budwood.search.terms import Mandate


def evolve(environment: Environment, request: EvolveRequest) -> Run:
    """Search for an edit, or take up one that an earlier run found, and measure and record it."""
    begin = Resumption if request.resumes else _Search
    return run_attempt(environment, request.base, lambda context: begin(context, request))


def dry_run(environment: Environment, request: EvolveRequest) -> Forecast:
    """Give the plan that `evolve` would follow, or raise what would stop it."""
    with RunContext(environment, request.base, is_dry=True) as context:
        search = _Search(context, request)
        preflight(search)
        return search.plan.forecast.model_copy(update={"goes_without": search.goes_without})


class _Search(Evolution):
    plan: Fitted

    def __init__(self, context: RunContext, request: EvolveRequest) -> None:
        super().__init__(context, request)
        self.kind, self.from_traces = kind_of(self.artifact.kind), FromTraces()

    @property
    def is_worth_recording(self) -> bool:
        return super().is_worth_recording or self.search is not None

    def require_can_start(self) -> None:
        super().require_can_start()
        self.plan = plan_search(self.context, self.entry, self.request)

    def propose(self) -> Subject:
        context, request, plan, reading = self.context, self.request, self.plan, Reading(sort=None)
        if check_tool_calls(context, [*self.entry.cases, self.entry.blank_case]):
            plan = plan_search(context, self.entry, request)
        if lessons := replays.lessons_to_replay(context, request):
            return self._replay(lessons)
        if may_have_goal(context, self.entry, request):
            reading = read_request(context, self.entry, self.past, request.words, request.revised)
            if reading.sort == "vague":
                self.question = mask_secrets(reading.question) or say.WHAT_WENT_WRONG
                raise UntestableError("The request says too little to test.")
        if reading.target and reading.target.check:
            self.judge = check_judge(context, self.entry.cases)
        if reading.target and (self.judge is None or self.judge.trusted):
            attempts = self.past.attempts(reading.target)
            return self._fix(
                Asked(context, self.entry, reading.target, attempts, request=request.words, reading=reading)
            )
        if plan.forecast.has_target:
            if reading.sort not in ("text", "general"):
                self.notes.append(say.NO_JUDGE_FOR_A_GOAL if reading.target else say.REQUEST_UNREAD)
            plan = make_plan(context, self.entry, attempts=None)
        elif request.report.strip() and self.kind.rests_on_a_model and not context.settings.min_cases:
            self.notes.append(say.TURNED_OFF)
        return self._improve(plan, self._mandate(reading))

    def _replay(self, lessons: Lessons) -> Subject:
        """Test a weakness on its sessions. A model that is not up to that gets the sessions as plain cases."""
        context = self.context
        # Sessions that lead nowhere are not tried again each night.
        self.growth = Growth(sessions=tuple(each.session for each in lessons.evidence))
        self.judge = check_judge(context, self.entry.cases)
        aim = replays.aim_at(context, self.entry, self.past, self.request, lessons) if self.judge.trusted else None
        if aim:
            return self._fix(aim)
        self.notes.append(say.SESSIONS_UNREAD if self.judge.trusted else say.NO_JUDGE_FOR_A_GOAL)
        return self._improve(make_plan(context, self.entry, attempts=None), self._mandate(Reading(sort=None)))

    def _fix(self, aim: Aim) -> Subject:
        """Test the behaviour that is wanted. The search sees none of the artifact's own cases."""
        context, goal, attempts = self.context, aim.target, aim.attempts
        self.target = aim.recorded_goal
        try:
            aim.write_training_cases()
        finally:
            self.search = Search(seed=self.request.seed, seen=tuple(sorted(aim.seen)))
        plan = make_plan(context, self.entry, attempts, aim.reply_tokens, aim.stand_in)
        aim.write_held_out_cases(plan.size.goal_cases)
        aimed = {case.key for case in aim.cases}
        earlier = [*recall(context, self.request.onto).cases, *earlier_replays(context, self.past)]
        own = self.past.split([*self.entry.cases, *(self.entry.adopt(c) for c in earlier if c.key not in aimed)])
        own = without_conflicts(own, goal)
        set_aside_unmeasurable(context, own)
        own = [case for case in own if case.key != aim.reported]
        missing = FEWEST_OWN_CASES - distinct(self._scorable(own))
        if self.kind.has_written_cases and aim.writes_regression_cases and missing > 0:
            own += write_regression_cases(context, self.entry, missing, aim.cases)
        guards = own_regression_cases(self._scorable(own))
        if left_out := distinct(self._scorable(own)) - distinct(guards):
            self.notes.append(f"{count(left_out, 'more case')} of its own did not run.")
        tested = [case for case in aim.cases if case.split == "holdout" or case.key == aim.reported]
        self.cases = [*tested, *guards, *(case for case in own if not context.harness.can_score(case))]
        self.target, self.growth = aim.recorded_goal, aim.growth()
        cases, is_asked_for = Plan(tuple(aim.for_search()), (), (*tested, *guards)), bool(self.request.words)
        mandate: Mandate = "edit" if is_asked_for else "none"
        banned = self.past.banned()
        brief = Brief(self.request, mandate, banned, self.start, aim.field_notes, goal, aim.known, PROPOSALS)
        subject = Subject(
            self.entry, self.entry, self.cases, cases.final, attempts + 1, aim.reported, target=self.target
        )
        try:
            texts = self._search(plan, cases, brief, aim.unused_rollouts)
        finally:
            # The editor has read the request, so an own case that it quotes is never held out again.
            seen = {*self.search.seen, *aim.seen, *quoted_in(self.request.words, self.entry.cases)}
            self.search = self.search.model_copy(update={"seen": tuple(sorted(seen))})
        return self._committed(replace(subject, was_asked_for=is_asked_for), texts)

    def _improve(self, plan: Fitted, mandate: Mandate) -> Subject:
        """Look for what the artifact gets wrong on its own cases, and test the edit on the held-out ones."""
        context, request = self.context, self.request
        if self.kind.has_written_cases:
            require_fit(context, self.entry, list(filter(context.harness.can_score, self.entry.cases)))
        set_aside_unmeasurable(context, self.entry.cases)
        self.kind.gather(context, self.entry, self.past, request, self._keep)
        cases = [*self.entry.cases, *map(self.entry.adopt, self.growth.cases)]
        self.cases = self.past.split(cases, {*self.growth.retired, *quoted_in(request.words, cases)})
        scorable = self._scorable(self.cases)
        held_out, given = in_split(scorable, "holdout"), Plan.of(scorable, self.growth.reported)
        attempt = self.past.measurements(held_out) + 1
        if self.growth.no_criterion:
            raise UntestableError("It has no observable success criterion, so nothing was searched.")
        if not given.train or not (held_out or self.growth.reported):
            raise too_few_cases(distinct(held_out), distinct(given.train), alpha_for(attempt))
        if any(map(context.harness.is_judged, scorable)):
            self.judge = check_judge(context, scorable)
        known: dict[str, Outcome] = {}
        if self.kind.rests_on_a_model and hangs_on_a_guess(context, self.entry, plan):
            self.search = Search(seed=request.seed, seen=searching.seen_by(given))
            known = sample_replies(context, self.entry, given.train, for_search=True)
            plan = fit_to_replies(context, self.entry, mean_reply_tokens(known.values()))
        brief = Brief(request, mandate, self.past.banned(), self.start, self.from_traces.feedback, known=known)
        subject = Subject(self.entry, self.entry, self.cases, given.final, attempt, self.growth.reported)
        subject = replace(subject, was_asked_for=mandate != "none" and self.kind.rests_on_a_model)
        return self._committed(subject, self._search(plan, given, brief))

    def _mandate(self, reading: Reading) -> Mandate:
        """Guidance is followed though no case fails. A report that gave no goal only informs the search."""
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

    def _keep(self, from_traces: FromTraces, grown: Growth) -> None:
        self.from_traces, self.growth = from_traces, from_traces.added_to(grown)
