"""Before a search: turning a person's request into a goal, and writing the cases that test it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from budwood.base.errors import ProviderError
from budwood.base.markdown import code
from budwood.base.values import digest
from budwood.base.words import is_near_duplicate
from budwood.casegen.drafts import named
from budwood.casegen.goal_cases import Task, Tasks, WriteGoalCasesJob, case_of
from budwood.casegen.reading import Reading, ReadRequestJob
from budwood.cases.checks import in_words
from budwood.cases.goal import Goal
from budwood.cases.model import Assertion, Case, Purpose, Split
from budwood.cases.splits import in_split
from budwood.catalog.entry import Entry
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.rollouts import MeasureJob, Outcomes
from budwood.harnesses.rules import rules_of
from budwood.ledger.past import Past
from budwood.ledger.record import Run
from budwood.pipeline.context import RunContext
from budwood.pipeline.context_window import overflow
from budwood.pipeline.kind import kind_of
from budwood.pipeline.plan import COUNTER_CASES, TRAINING_CASES
from budwood.pipeline.replies import mean_reply_tokens
from budwood.pipeline.written_cases import perform_for_search

_FAILURES_WANTED = 2
"""If the text fails fewer training cases than this, harder ones are written, once."""
_MOST_CHECKS = 300
_PROMPT_CHARACTERS = 200
_MOST_EARLIER = 50
_KEPT: dict[Purpose, int] = {"target": 3, "counter": 2}


def read_request(context: RunContext, entry: Entry, past: Past, request: str, revised: Run | None) -> Reading:
    """A revision keeps its proposal's goal, unless the review asks for another behaviour."""
    earlier, rules = past.targets()[-_MOST_EARLIER:], rules_of(entry.artifact.kind)
    checks = (text for case in entry.cases for text in (_told_choice(case), *map(in_words, case.assertions)) if text)
    job = ReadRequestJob(
        text=rules.as_read(entry.usable_version()),
        request=request,
        setting=setting_of(context, entry),
        is_about_tools=bool(rules.choices(entry.usable_version())),
        checks=tuple(dict.fromkeys(checks))[:_MOST_CHECKS],
        earlier=tuple(goal for _, goal in earlier),
    )
    reading = perform_for_search(context, job, Reading, "reading the request")
    inherited = revised.results[0].target if revised else None
    goal = reading.target or inherited
    if goal is None:
        return reading
    if not kind_of(entry.artifact.kind).is_picked and goal.tested_by in ("loading", "not loading"):
        return Reading(sort=None)
    # The model may miss that it is the same behaviour, so the same words count too.
    alike = (
        old.id
        for run, old in earlier
        if is_near_duplicate(request, [run.request]) or is_near_duplicate(goal.behavior, [old.behavior])
    )
    name = inherited.id if inherited else goal.id or next(alike, digest(context.environment.run_id, request)[:16])
    return reading.model_copy(update={"sort": "behavior", "target": goal.model_copy(update={"id": name})})


def likely_attempts(past: Past, request: str, revised: Run | None) -> int:
    """Count the earlier attempts at a request that can be told without asking a model."""
    inherited = revised.results[0].target if revised else None
    alike = (old for run, old in past.targets()[-_MOST_EARLIER:] if is_near_duplicate(request, [run.request]))
    goal = inherited or next(alike, None)
    return past.attempts(goal) if goal else 0


def _told_choice(case: Case) -> str:
    request = " ".join(case.prompt.split())[:_PROMPT_CHARACTERS]
    if case.expected_tool is not None:
        return f"Calls {case.expected_tool or 'no tool'} for: {request}"
    if case.should_trigger is not None:
        return f"{'Loads' if case.should_trigger else 'Does not load'} the skill for: {request}"
    return ""


def without_conflicts(cases: Sequence[Case], goal: Goal) -> list[Case]:
    """Give no weight to the checks that contradict the request, in this run and in every recheck of it."""

    def weighed(check: Assertion) -> Assertion:
        return check.model_copy(update={"weight": 0}) if in_words(check) in goal.conflicts else check

    kept = [case for case in cases if _told_choice(case) not in goal.conflicts]
    return [case.model_copy(update={"assertions": tuple(map(weighed, case.assertions))}) for case in kept]


def setting_of(context: RunContext, entry: Entry) -> str:
    """Say what the agent can do in a case that a model writes."""
    is_choice = bool(rules_of(entry.artifact.kind).choices(entry.usable_version()))
    return context.harness.limits_for(Case(id="", prompt="", expected_tool="" if is_choice else None))


@dataclass
class Aim:
    """A goal and its cases. Held-out ones are written afresh, and never chosen by how the old text does on them."""

    context: RunContext
    entry: Entry
    request: str
    target: Goal
    attempts: int
    """How many earlier attempts there were at this behaviour."""
    cases: list[Case] = field(default_factory=list)
    known: dict[str, Outcome] = field(default_factory=dict)
    """What the text as it is did on the training cases."""
    reported: str = ""
    repeated: tuple[str, ...] = ()
    """The key of the artifact's own case, if the reported request is that very task."""

    def write_training_cases(self, reading: Reading) -> None:
        if reading.failed_request:
            task = Task(purpose="target", prompt=reading.failed_request, expected=reading.right_tool)
            if own := case_of(task, self.target, self._tools, "train"):
                self.repeated = tuple({case.key for case in self.entry.cases} & {own.key})
                if self.repeated:  # A copy would keep the cached key.
                    own = Case.model_validate(own.model_dump() | {"apart": True})
                self.cases, self.reported = [named(own, "issue", "train")], own.key
        self._write(TRAINING_CASES | {"target": TRAINING_CASES["target"] - len(self.cases)}, "train")
        self._try_the_old_text()
        # Harder training cases must leave the search the rollouts for one edit.
        has_room = self.context.budget.rollouts >= 3 * sum(TRAINING_CASES.values())
        if has_room and len(self._prompts(failed=True)) < _FAILURES_WANTED:
            self._write({"target": TRAINING_CASES["target"] - 1}, "train")
            self._try_the_old_text()

    def write_held_out_cases(self, number: int) -> None:
        self._write({"target": number, "counter": COUNTER_CASES}, "holdout")

    @property
    def reply_tokens(self) -> float | None:
        return mean_reply_tokens(self.known.values())

    @property
    def unused_rollouts(self) -> int:
        """Count the written cases that were run, and that the search is not given."""
        return len(self.known) - len(self.for_search())

    def for_search(self) -> list[Case]:
        """Choose training cases: the person's own, and then those that show the problem."""
        return self._best(TRAINING_CASES)

    def for_the_repository(self) -> tuple[Case, ...]:
        """Choose a few to join the artifact's own cases, so that the fix stays guarded."""
        passing = [c for c in self._best(_KEPT) if c.purpose == "target" or self.known[c.key].score == 1]
        notes = {"target": self.target.behavior if self.target.tested_by == "reply" else "", "counter": ""}
        return tuple(c.model_copy(update={"purpose": "own", "expected_output": notes[c.purpose]}) for c in passing)

    def _best(self, wanted: dict[Purpose, int]) -> list[Case]:
        def rank(case: Case) -> tuple[bool, bool]:
            is_telling = (self.known[case.key].score == 1) == (case.purpose == "counter")
            return case.key != self.reported, not is_telling

        ranked = sorted(in_split(self.cases, "train"), key=rank)
        return [case for purpose, n in wanted.items() for case in [c for c in ranked if c.purpose == purpose][:n]]

    @property
    def _tools(self) -> tuple[str, ...]:
        return tuple(rules_of(self.entry.artifact.kind).choices(self.entry.usable_version()))

    def _prompts(self, failed: bool) -> tuple[str, ...]:
        scores = {key: outcome.score for key, outcome in self.known.items()}
        tried = [case for case in self.cases if case.purpose == "target" and scores.get(case.key) is not None]
        return tuple(case.prompt for case in tried if (scores[case.key] != 1) == failed)

    def _write(self, wanted: dict[Purpose, int], split: Split) -> None:
        context, version = self.context, self.entry.usable_version()
        taken = tuple(case.prompt for case in (*self.entry.cases, *self.cases))
        job = WriteGoalCasesJob(
            text=rules_of(version.kind).as_read(version),
            request=self.request,
            target=self.target,
            setting=setting_of(context, self.entry),
            tools=self._tools,
            wanted=wanted,
            showed_the_fault=self._prompts(failed=True),
            hid_the_fault=self._prompts(failed=False),
            taken=taken,
            seed=digest(split, taken, self.attempts),
        )
        stage = f"writing {'held-out' if split == 'holdout' else 'training'} cases for the request"
        keys = {case.key for case in (*self.entry.cases, *self.cases)}
        for task in perform_for_search(context, job, Tasks, stage).tasks[: sum(wanted.values())]:
            case = case_of(task, self.target, self._tools, split)
            if case and case.key not in keys:
                keys.add(case.key)
                self.cases.append(case)
        if not any(case.purpose == "target" for case in in_split(self.cases, split)):
            model = code(context.broker.models["reflection"].label)
            raise ProviderError(
                f"{model} wrote no usable case for the request.", "Try again, or set `BUDWOOD_REFLECTION_MODEL`."
            )

    def _try_the_old_text(self) -> None:
        context, cases = self.context, tuple(case for case in self.cases if case.key not in self.known)
        sides = {"before": self.entry.usable_version()}
        job = MeasureJob(harness=context.harness, sides=sides, cases=cases, repeats=1, attempt="drafts")
        found = perform_for_search(context, job, Outcomes, "looking for the problem", len(cases)).by_side["before"]
        if found and all(outcomes[0].never_began for outcomes in found):
            is_chat = context.harness.kind_for(cases[0]) == "chat"
            raise overflow(context, self.entry.artifact.name, sides["before"], is_chat)
        self.known |= {case.key: outcomes[0] for case, outcomes in zip(cases, found, strict=True)}
