"""Before a search: turning a weakness in traces into a goal, and its sessions into replay cases."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from budwood.analysis.evidence import Evidence
from budwood.analysis.lessons import Lessons, texts_in
from budwood.base.values import digest
from budwood.base.words import is_near_duplicate
from budwood.casegen import report as say
from budwood.casegen.episodes import DiagnoseJob, Diagnosis, told_sessions
from budwood.casegen.replays import Stage, tools_in
from budwood.casegen.variants import Variants, WriteVariantsJob
from budwood.cases.assertions import rubric_of
from budwood.cases.goal import Goal
from budwood.cases.model import Case, Purpose, Split
from budwood.cases.splits import in_split
from budwood.catalog.entry import Entry
from budwood.harnesses.rules import rules_of
from budwood.ledger.past import Past
from budwood.ledger.record import Growth, Run
from budwood.pipeline.aim import Aim
from budwood.pipeline.context import RunContext
from budwood.pipeline.goals import checks_of, earlier_targets
from budwood.pipeline.request import EvolveRequest
from budwood.pipeline.run import UntestableError
from budwood.pipeline.written_cases import perform_for_search

_HELD_OUT_SHARE = 0.4
_MOST_SESSIONS: dict[Split, int] = {"train": 3, "holdout": 6}
_NOT_SHOWN = "Avoid the mistake that the sessions show. The model's own sentence quotes a trace, so it is left out."


def lessons_to_replay(context: RunContext, request: EvolveRequest) -> Lessons | None:
    """Give the recorded sessions that a request is about. A revision takes them from its proposal's cases."""
    if request.control or not context.settings.min_cases:
        return None
    if request.lessons:
        recorded = tuple(each for each in request.lessons.evidence if each.recording)
        return request.lessons.model_copy(update={"evidence": recorded}) if recorded else None
    if request.revised is None or "replay" not in request.revised.results[0].harnesses:
        return None
    sessions: dict[str, Evidence] = {}
    for case in _aimed_replays(context, request.revised):
        if case.replay and not (case.replay.is_variant and case.session in sessions):
            # A variant's recording was reworded, so it gives further variants and never a real session's case.
            first = "" if case.replay.is_variant else case.replay.recording[0].text
            sessions[case.session] = Evidence(
                session=case.session, at=None, request=first, recording=case.replay.recording
            )
    return Lessons(evidence=tuple(sessions.values()), quotable=False)


def split_sessions(sessions: Sequence[Evidence], past: Past) -> dict[Split, list[Evidence]]:
    """Hold out two in five. One that a search has seen is never held out again."""
    unseen = [each for each in sessions if _key_of(each) not in past.seen]
    if len(sessions) < 2 or not unseen:
        raise UntestableError(
            "A replay needs one session to learn from and another that no search has seen.",
            "Run `dojo improve` again when the agent has had more sessions. A proposal's own expire with its traces.",
        )
    wanted = min(len(sessions) - 1, max(1, round(_HELD_OUT_SHARE * len(sessions))), _MOST_SESSIONS["holdout"])
    held_out = sorted(unseen, key=_key_of)[:wanted]
    others = sorted((each for each in sessions if each not in held_out), key=lambda each: not each.is_verified)
    return {"train": others[: _MOST_SESSIONS["train"]], "holdout": held_out}


def likely_case(context: RunContext, entry: Entry, lessons: Lessons, past: Past, steps: float | None = None) -> Case:
    """Give a replay of middling length, by which to price those that are yet to be written."""
    held_out = sorted(split_sessions(lessons.evidence, past)["holdout"], key=lambda each: len(each.recording))
    stage = Stage(context.catalog.tree, entry.usable_version(), tools_in(lessons.evidence), "." * 400, False, steps)
    return stage.stand_in(held_out[len(held_out) // 2])


def likely_attempts(past: Past, lessons: Lessons) -> int:
    goal = _tried_on(past, lessons)
    return past.attempts(goal) if goal else 0


def aim_at(context: RunContext, entry: Entry, past: Past, request: EvolveRequest, lessons: Lessons) -> "Replays | None":
    """Have a model say what to test. None if it gave no usable answer."""
    context.withheld.add((), () if lessons.quotable else texts_in(lessons.evidence))
    context.withheld.keep_out_of_errors(texts_in(lessons.evidence))
    sessions = split_sessions(lessons.evidence, past)
    if request.revised and (inherited := request.revised.results[0].target):
        case = next((case for case in _aimed_replays(context, request.revised) if case.purpose == "target"), None)
        check = rubric_of(case.assertions[0]) if case else inherited.check
        diagnosis = Diagnosis(is_answered=True, target=inherited.model_copy(update={"check": check}))
    else:
        job = DiagnoseJob(
            text=rules_of(entry.artifact.kind).as_read(entry.usable_version()),
            sessions=tuple(sessions["train"]),
            checks=checks_of(entry),
            earlier=tuple(goal for _, goal in earlier_targets(past)),
        )
        diagnosis = perform_for_search(context, job, Diagnosis, "reading the sessions")
    if not diagnosis.is_answered:
        return None
    if diagnosis.target is None:
        raise UntestableError("A model found nothing in the sessions that an edit to the skill could fix.")
    behavior, earlier = diagnosis.target.behavior, [goal for _, goal in earlier_targets(past)]
    alike = _tried_on(past, lessons) or next((t for t in earlier if is_near_duplicate(behavior, [t.behavior])), None)
    name = diagnosis.target.id or (alike.id if alike else digest(context.environment.run_id, behavior)[:16])
    goal = diagnosis.target.model_copy(update={"id": name})
    return Replays(
        context,
        entry,
        goal,
        past.attempts(goal),
        past=past,
        lessons=lessons,
        sessions=sessions,
        needs=diagnosis.details,
    )


@dataclass(kw_only=True)
class Replays(Aim):
    """A goal whose cases are recorded sessions and variants of them. None of them is ever committed."""

    past: Past
    lessons: Lessons
    sessions: dict[Split, list[Evidence]]
    needs: Sequence[str]

    writes_regression_cases = False

    def write_training_cases(self) -> None:
        """The case that stands for a report is one that the old text failed: a real session, if there is one."""
        super().write_training_cases()
        failed = [case for case in self.for_search() if case.purpose == "target" and self.known[case.key].score == 0]
        self.reported = failed[0].key if failed else ""

    @property
    def stand_in(self) -> Case:
        return likely_case(self.context, self.entry, self.lessons, self.past, self._steps)

    @property
    def _steps(self) -> float | None:
        counts = [outcome.steps for outcome in self.known.values() if outcome.steps is not None]
        return fmean(counts) if counts else None

    @property
    def field_notes(self) -> str:
        return told_sessions(self.sessions["train"])

    @property
    def seen(self) -> set[str]:
        return {*super().seen, *map(_key_of, self.sessions["train"])}

    @property
    def recorded_goal(self) -> Goal:
        """A sentence that quotes a trace is left out."""
        stand_ins = {"behavior": _NOT_SHOWN, "check": "", "too_far": ""}
        hidden = {name: text for name, text in stand_ins.items() if self._quotes_a_trace(getattr(self.target, name))}
        return self.target.model_copy(update=hidden)

    def growth(self) -> Growth:
        shown, hidden = (len(self.sessions[split]) for split in ("train", "holdout"))
        return Growth(
            reported=self.reported,
            sessions=tuple(each.session for each in self.lessons.evidence),
            notes=(say.replayed(len(self.lessons.evidence), shown, hidden),),
            kept_out=sum(map(self._quotes_a_trace, self.needs)),
        )

    def _quotes_a_trace(self, said: str) -> bool:
        files = [text for case in self.cases if case.replay for text in case.replay.files.values()]
        return self.context.withheld.is_given_away_by(said, [*self.entry.usable_version().whole.files.values(), *files])

    def _drafts(self, wanted: dict[Purpose, int], split: Split, taken: tuple[str, ...]) -> Iterable[Case]:
        context, version, sessions = self.context, self.entry.usable_version(), self.sessions[split]
        requests = tuple(each.request for side in self.sessions.values() for each in side)
        job = WriteVariantsJob(
            text=rules_of(version.kind).as_read(version),
            target=self.target,
            sessions=tuple(sessions),
            wanted=wanted,
            showed_the_fault=self._prompts(failed=True),
            hid_the_fault=self._prompts(failed=False),
            taken=(*taken, *requests),
            seed=digest(split, taken, self.attempts),
        )
        written = perform_for_search(context, job, Variants, self._writing(split))
        # The search sees its cases' tools, so they come from no held-out session.
        tools = tools_in([*self.sessions["train"], *(sessions if split == "holdout" else ())])
        stage = Stage(context.catalog.tree, version, tools, self.target.check, self.lessons.quotable, self._steps)
        by_id = {each.session: each for each in sessions}
        # A held-out request that is much like one that trains would be no fresh test.
        trained = [each.request for each in self.sessions["train"]] if split == "holdout" else []
        real = [
            stage.of_session(each, split, context.settings.max_steps)
            for each in sessions
            if each.session in written.replayable and not is_near_duplicate(each.request, trained)
        ]
        variants = [stage.of_variant(by_id[v.session], v, split) for v in written.variants if v.session in by_id]
        cases = [case for case in (*real, *variants) if case]
        context.withheld.add(cases, ())
        return in_split(self.past.split(cases), split)


def _aimed_replays(context: RunContext, proposal: Run) -> list[Case]:
    return [case for case in context.withheld.vault.cases(proposal.id) if case.replay and case.purpose != "own"]


def _tried_on(past: Past, lessons: Lessons) -> Goal | None:
    """Give the goal of an earlier attempt on much the same sessions, however a model words it this time."""
    ours = {each.session for each in lessons.evidence}
    for run, goal in earlier_targets(past):
        if 2 * len(ours.intersection(run.growth.sessions)) > len(run.growth.sessions):
            return goal
    return None


def _key_of(session: Evidence) -> str:
    """Name a session among the things that a search has seen."""
    return digest("session", session.session)[:16]
