"""From a request for a shorter skill to a measured proposal."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, cycle, islice, zip_longest

from budwood.artifacts.skill import body_start
from budwood.base.errors import InputError, ProviderError
from budwood.base.markdown import code, count, plain
from budwood.base.secrets.scan import mask_secrets
from budwood.base.values import digest
from budwood.casegen.drafts import SKILL_CHARACTERS
from budwood.cases.model import Case
from budwood.cases.splits import in_split, quoted_in
from budwood.catalog.entry import Entry
from budwood.config.settings import Settings
from budwood.features.shrink.editing import Change, changes_from, limits_on, shrunk
from budwood.features.shrink.forecast import AIM, NEAR_ENOUGH, SHARE_RUN_AGAIN, ShrinkForecast, fit_shrink
from budwood.features.shrink.passages import Passage, passages_of
from budwood.features.shrink.planning import Planned, PlanShrinkJob
from budwood.features.shrink.steering import steer
from budwood.features.shrink.writing import Covering, CoverPassagesJob
from budwood.gates.finding import Finding
from budwood.gates.shrink import LEAST_SAVING, SAVING, Changed, PutBack, Shrink
from budwood.gates.statistics import alpha_for
from budwood.harnesses.loaded import tokens_of
from budwood.ledger.record import Result, Run, Search
from budwood.models.budget import Reserve
from budwood.pipeline.context import RunContext
from budwood.pipeline.context_window import require_fit
from budwood.pipeline.environment import Environment
from budwood.pipeline.evolution import Evolution
from budwood.pipeline.fitting import USABLE_SHARE
from budwood.pipeline.judge import check_judge
from budwood.pipeline.kind import Subject
from budwood.pipeline.measure import CONFIRMING_REPEATS, Sides
from budwood.pipeline.plan import own_regression_cases
from budwood.pipeline.request import EvolveRequest
from budwood.pipeline.run import UntestableError, preflight, run_attempt
from budwood.pipeline.tool_calls import check_tool_calls
from budwood.pipeline.written_cases import may_have_files

LEAST_CHARACTERS = 3000
_MOST_KEPT_PASSAGES_TESTED = 8
_LEAST_PASSAGE_CHARACTERS = 200


def shrink(environment: Environment, request: EvolveRequest) -> Run:
    return run_attempt(environment, request.base, lambda context: _Shrinking(context, request))


def dry_run(environment: Environment, request: EvolveRequest) -> ShrinkForecast:
    """Give the plan that `shrink` would follow, or raise what would stop it."""
    with RunContext(environment, request.base, is_dry=True) as context:
        attempt = _Shrinking(context, request)
        preflight(attempt)
        return attempt.plan.model_copy(update={"goes_without": attempt.goes_without})


class _Shrinking(Evolution):
    plan: ShrinkForecast

    def __init__(self, context: RunContext, request: EvolveRequest) -> None:
        super().__init__(context, request)
        self.shrink = Shrink()
        self.passages: list[Passage] = []
        self.own: list[Case] = []
        self.look = 0

    def require_can_start(self) -> None:
        super().require_can_start()
        context, entry = self.context, self.entry
        require_shrinkable(entry, context.settings)
        if self.request.over:
            raise InputError(
                "A person has pushed to this proposal, and a new shrink would undo their edits.",
                "Go on by hand, and each push is measured. Or close it, and ask again.",
            )
        # Both versions get a tool to read references with, since the new one may have some.
        entry = self.entry = replace(entry, needs=entry.needs or "reading")
        # The description stays, so a trigger case could only pad the evidence.
        tasks = self._scorable([entry.adopt(case) for case in entry.cases if case.should_trigger is None])
        self.own = own_regression_cases(self.past.split(tasks, quoted_in(self.request.words, tasks)))
        if context.harness.runs_code([*self.own, entry.blank_case]):
            context.environment.sandbox.require_code(f"Measuring {code(entry.artifact.name)}")
        self.passages = passages_of(entry.usable_version().text)
        self.look = self.past.shrinks(in_split(self.own, "holdout")) + 1
        self._fit()

    def propose(self) -> Subject:
        context, entry = self.context, self.entry
        if check_tool_calls(context, [*self.own, entry.blank_case]):
            self._fit()
        require_fit(context, entry, self.own)
        self.judge = check_judge(context, entry.cases)
        if not self.judge.trusted:
            raise UntestableError(f"A shrink is proven by a judge. {self.judge.summary}", "Set `BUDWOOD_JUDGE_MODEL`.")
        meter = context.broker.meter
        meter.reserve = Reserve()
        try:
            changes = self._search()
        finally:
            meter.reserve = None
            if self.search:
                self.search = self.search.model_copy(update={"usage": meter.usage(searching=True)})
        subject = Subject(entry, entry, self.cases, self.cases, self.look, shrink=self.shrink)
        is_enough = self._saving(changes) >= LEAST_SAVING
        return self._committed(subject, self._texts(changes) if is_enough else {})

    def assess(self, change: Subject) -> Result:
        """A text that is too little shorter cannot win, so no held-out case is spent on it."""
        if self.head:
            return super().assess(change)
        assert self.shrink
        before, after = self.shrink.tokens
        reason = f"Only {1 - after / before:.0%} of the text could go, and at least {LEAST_SAVING:.0%} must."
        finding = Finding(gate=SAVING, outcome="fail", reason=reason)
        return Result(artifact=self.artifact, verdict="no_gain", findings=(finding,), shrink=self.shrink)

    def _fit(self) -> None:
        self.plan = fit_shrink(self.context, self.entry, self.own, len(self.passages), alpha_for(self.look))

    def _search(self) -> list[Change]:
        """Give the changes that stand, and leave in `cases` those that will judge them."""
        context, version = self.context, self.entry.usable_version()
        self.search = Search(seed=self.request.seed, seen=())
        changes = self._planned()
        self._account(changes, {}, {})
        if self._saving(changes) < LEAST_SAVING:
            return changes
        steering, held_out = self._cases_for(changes)
        put_back: dict[int, PutBack] = {number: "untested" for number, some in steering.items() if not some}
        tried = [change for change in changes if change.passage.number not in put_back]
        seen = tuple(sorted(case.key for some in steering.values() for case in some))
        self.search = Search(seed=self.request.seed, seen=seen, candidates=1)
        spent = context.usage
        sides = Sides(context, self.artifact, version, version.with_files(self._texts(tried)))
        if not tried:
            raise UntestableError("No passage that was to change got the cases that would cover it.", "Try again.")
        steered = steer({number: some for number, some in steering.items() if some}, sides, context.budget.rollouts)
        usd = ((context.usage.usd or 0) - (spent.usd or 0)) / max(1, context.usage.rollouts - spent.rollouts)
        others = [*steered.witnesses.values(), *self.own]
        self.cases = [*self._affordable(held_out, len(others), usd), *others]
        covering = {
            number: [case for case in (*some, *steering[number]) if case in self.cases]
            for number, some in held_out.items()
            if number in steered.witnesses
        }
        self._account(changes, covering, put_back | steered.put_back)
        return [change for change in changes if change.passage.number in steered.witnesses]

    def _planned(self) -> list[Change]:
        """Ask for a plan, and once more if it falls well short."""
        context, version, stays = self.context, self.entry.usable_version(), self.past.broken_by_shrinks()
        may_move = context.harness.kind_for(self.entry.blank_case) != "chat"
        free = [passage for passage in self.passages if mask_secrets(passage.text) not in stays]
        limits = {passage.number: "must be kept" for passage in self.passages}
        limits |= {passage.number: limits_on(passage, version) for passage in free}
        goal = (
            f"The skill has {len(version.text):,} characters. Take out at least {round(len(version.text) * AIM):,}, "
            "if that can be done without loss."
        )
        job = PlanShrinkJob(
            passages=_shown(self.passages, limits),
            goal=goal if may_move else f"{goal} This agent cannot open files, so move nothing.",
            guidance=self.request.words,
            proposal=self.start.text if self.start else "",
        )
        stage = f"planning a shorter {code(self.artifact.name)}"
        planned = context.perform(job, Planned, stage)
        if planned.failure:
            model, cause = code(context.broker.models["reflection"].label), code(planned.failure, 300)
            raise ProviderError(
                f"{model} gave no usable plan: {cause}.", "Try again, or set `BUDWOOD_REFLECTION_MODEL`."
            )
        changes, refusals = changes_from(planned.decisions, free, version, context.catalog.tree.paths, may_move)
        if (saving := self._saving(changes)) >= NEAR_ENOUGH:
            return changes
        last = json.dumps([decision.model_dump() for decision in planned.decisions], ensure_ascii=False)
        last += f"\n\nThat took out only {saving:.0%}. {' '.join(refusals)} Give a whole new plan."
        planned = context.perform(job.model_copy(update={"last_plan": last}), Planned, stage)
        second, _ = changes_from(planned.decisions, free, version, context.catalog.tree.paths, may_move)
        return max(changes, second, key=self._saving)

    def _cases_for(self, changes: Sequence[Change]) -> tuple[dict[int, list[Case]], dict[int, list[Case]]]:
        """Give the cases that steer and the held-out ones, by passage. Chance decides which a case is."""
        context, entry, plan = self.context, self.entry, self.plan
        changed = [change.passage.number for change in sorted(changes, key=lambda change: -change.saved)]
        # Some passages that stay are tested too, since they may lean on one that goes.
        kept = [p for p in self.passages if p.number not in changed and len(p.text) >= _LEAST_PASSAGE_CHARACTERS]
        kept = sorted(kept, key=lambda passage: -len(passage.text))[:_MOST_KEPT_PASSAGES_TESTED]
        turns = list(islice(cycle(changed), max(len(changed), plan.held_out - len(kept))))
        wanted = {number: turns.count(number) + plan.steering_cases for number in changed}
        job = CoverPassagesJob(
            passages=_shown(self.passages, {}),
            wanted=dict(sorted((wanted | {passage.number: 1 for passage in kept}).items())),
            taken=(*(case.prompt for case in entry.cases), *self.past.prompts_of_shrinks()),
            seed=digest(self.request.seed, self.look),
            setting=context.harness.limits_for(entry.blank_case),
            with_files=may_have_files(context, entry),
            concurrency=context.broker.concurrency,
        )
        drafts = context.perform(job, Covering, f"writing cases for the passages of {code(self.artifact.name)}").drafts
        steering, held_out, seen = {}, {}, self.past.seen
        for number in job.wanted:
            written = (entry.adopt(draft.as_case("model", "holdout")) for draft in drafts.get(number, ()))
            cases = sorted(written, key=lambda case: (case.key not in seen, case.key))
            steers = max(0, min(plan.steering_cases, len(cases) - 1)) if number in changed else 0
            held_out[number] = [case for case in cases[steers:] if case.key not in seen]
            if number in changed:
                steering[number] = [case.model_copy(update={"split": "train"}) for case in cases[:steers]]
        if (have := sum(map(len, held_out.values())) + len(in_split(self.own, "holdout"))) < plan.cases_needed:
            raise UntestableError(
                f"{code(context.broker.models['reflection'].label)} wrote too few usable cases. Ruling out a drop "
                f"takes {count(plan.cases_needed, 'held-out case')}, and there are {have}.",
                "Try again, or set `BUDWOOD_REFLECTION_MODEL`.",
            )
        return steering, held_out

    def _affordable(self, held_out: Mapping[int, list[Case]], others: int, usd_a_rollout: float) -> list[Case]:
        """If replies cost more than was thought, each passage gives up held-out cases in turn, before any is run."""
        context = self.context
        cases = [case for case in chain.from_iterable(zip_longest(*held_out.values())) if case]
        if not usd_a_rollout:
            return cases
        each = 2 * usd_a_rollout * (context.settings.repeats + SHARE_RUN_AGAIN * CONFIRMING_REPEATS)
        left = (context.budget.usd - (context.usage.usd or 0)) * USABLE_SHARE
        most = max(self.plan.cases_needed, int(left / each) - others)
        if most < len(cases):
            context.gave_up = tuple(dict.fromkeys([*context.gave_up, "target cases"]))
        return cases[:most]

    def _texts(self, changes: Sequence[Change]) -> dict[str, str]:
        return shrunk(self.entry.usable_version(), self.passages, changes)

    def _tokens(self, changes: Sequence[Change]) -> tuple[int, int]:
        version = self.entry.usable_version()
        return round(tokens_of(version.text)), round(tokens_of(self._texts(changes)[version.main]))

    def _saving(self, changes: Sequence[Change]) -> float:
        before, after = self._tokens(changes)
        return 1 - after / before

    def _account(
        self, changes: Sequence[Change], cases: Mapping[int, list[Case]], put_back: Mapping[int, PutBack]
    ) -> None:
        passages = tuple(
            Changed(
                title=plain(change.passage.title, 200),
                text=mask_secrets(change.passage.text),
                action=change.action,
                why=plain(change.why, 300),
                file=change.file,
                cases=tuple(case.key for case in cases.get(change.passage.number, ())),
                put_back=put_back.get(change.passage.number),
            )
            for change in changes
        )
        made = [change for change in changes if change.passage.number not in put_back]
        self.shrink = Shrink(passages=passages, tokens=self._tokens(made))


def require_shrinkable(entry: Entry, settings: Settings) -> None:
    artifact, text = entry.artifact, entry.usable_version().text
    name, characters = code(artifact.name), len(text) - body_start(text)
    if artifact.kind != "skill":
        raise InputError(f"Only a skill can be shrunk, not the {artifact.traits.noun} {name}.", "Leave out `--shrink`.")
    if characters < LEAST_CHARACTERS:
        raise InputError(
            f"{name} has {count(characters, 'character')} of instructions. Under {LEAST_CHARACTERS:,}, the proof "
            "would cost more than a shrink could save.",
            "Shorten it by hand, and measure that with `budwood compare`.",
        )
    if characters > SKILL_CHARACTERS:
        raise InputError(
            f"{name} has {characters:,} characters of instructions, and a shrink takes at most {SKILL_CHARACTERS:,}.",
            "Move some of it to references by hand first.",
        )
    if not settings.min_cases:
        raise InputError("A shrink writes its own cases, which `min_cases: 0` forbids.", "Remove that setting.")


def _shown(passages: Sequence[Passage], limits: Mapping[int, str]) -> str:
    parts = []
    for passage in passages:
        text = passage.text.replace("\r\n", "\n").strip("\n")
        limit = f" It {limits[passage.number]}." if limits.get(passage.number) else ""
        parts.append(f"=== Passage {passage.number}, {len(text):,} characters.{limit} ===\n{text}")
    return "\n\n".join(parts)
