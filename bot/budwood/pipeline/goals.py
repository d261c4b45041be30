"""Before a search: turning a person's request into a goal, and writing the cases that test it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from budwood.artifacts.mentions import paths_named
from budwood.base.values import digest
from budwood.base.words import is_near_duplicate
from budwood.casegen.drafts import named
from budwood.casegen.goal_cases import Task, Tasks, WriteGoalCasesJob, case_of
from budwood.casegen.inputs import Made, WriteInputsJob
from budwood.casegen.reading import Reading, ReadRequestJob
from budwood.cases.checks import in_words
from budwood.cases.goal import Goal
from budwood.cases.model import Assertion, Case, Purpose, Split
from budwood.catalog.entry import Entry
from budwood.harnesses.rules import rules_of
from budwood.ledger.past import Past
from budwood.ledger.record import Growth, Run
from budwood.pipeline.aim import Aim
from budwood.pipeline.context import RunContext
from budwood.pipeline.kind import kind_of
from budwood.pipeline.written_cases import may_have_files, perform_for_search

_MOST_CHECKS = 300
_PROMPT_CHARACTERS = 200
_MOST_EARLIER = 50
_KEPT: dict[Purpose, int] = {"target": 3, "counter": 2}


def read_request(context: RunContext, entry: Entry, past: Past, request: str, revised: Run | None) -> Reading:
    """A revision keeps its proposal's goal, unless the review asks for another behaviour."""
    earlier, rules = earlier_targets(past), rules_of(entry.artifact.kind)
    job = ReadRequestJob(
        text=rules.as_read(entry.usable_version()),
        request=request,
        setting=setting_of(context, entry),
        is_about_tools=bool(rules.choices(entry.usable_version())),
        checks=checks_of(entry),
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
    alike = (old for run, old in earlier_targets(past) if is_near_duplicate(request, [run.request]))
    goal = inherited or next(alike, None)
    return past.attempts(goal) if goal else 0


def earlier_targets(past: Past) -> list[tuple[Run, Goal]]:
    return past.targets()[-_MOST_EARLIER:]


def checks_of(entry: Entry) -> tuple[str, ...]:
    checks = (text for case in entry.cases for text in (_told_choice(case), *map(in_words, case.assertions)) if text)
    return tuple(dict.fromkeys(checks))[:_MOST_CHECKS]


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
    return context.harness.limits_for(Case(id="", prompt="", expected_tool="") if is_choice else entry.blank_case)


@dataclass(kw_only=True)
class Asked(Aim):
    """A goal that a person asked for. A model writes its cases from their request."""

    request: str
    reading: Reading
    repeated: tuple[str, ...] = ()
    """The key of the artifact's own case, if the reported request is that very task."""

    def write_training_cases(self) -> None:
        reading = self.reading
        if reading.failed_request:
            task = Task(purpose="target", prompt=reading.failed_request, expected=reading.right_tool)
            if self._with_files and paths_named(task.prompt):
                job = WriteInputsJob(request=task.prompt)
                made = perform_for_search(self.context, job, Made, "writing the files of the reported request")
                task = task.model_copy(update={"files": made.files})
            if own := case_of(task, self.target, self._tools, "train"):
                self.repeated = tuple({case.key for case in self.entry.cases} & {own.key})
                if self.repeated:  # A copy would keep the cached key.
                    own = Case.model_validate(own.model_dump() | {"apart": True})
                self.cases, self.reported = [self.entry.adopt(named(own, "issue", "train"))], own.key
        super().write_training_cases()

    @property
    def seen(self) -> set[str]:
        return {*super().seen, *self.repeated}

    def growth(self) -> Growth:
        """A few cases join the artifact's own, so that the fix stays guarded."""
        passing = [c for c in self._best(_KEPT) if c.purpose == "target" or self.known[c.key].score == 1]
        notes = {"target": self.target.behavior if self.target.tested_by == "reply" else "", "counter": ""}
        cases = tuple(c.model_copy(update={"purpose": "own", "expected_output": notes[c.purpose]}) for c in passing)
        return Growth(cases=cases, reported=self.reported)

    @property
    def _with_files(self) -> bool:
        return self.target.tested_by == "reply" and may_have_files(self.context, self.entry)

    @property
    def _tools(self) -> tuple[str, ...]:
        return tuple(rules_of(self.entry.artifact.kind).choices(self.entry.usable_version()))

    def _drafts(self, wanted: dict[Purpose, int], split: Split, taken: tuple[str, ...]) -> Iterable[Case]:
        context, version = self.context, self.entry.usable_version()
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
            with_files=self._with_files,
        )
        tasks = perform_for_search(context, job, Tasks, self._writing(split)).tasks
        return filter(None, (case_of(task, self.target, self._tools, split) for task in tasks))
