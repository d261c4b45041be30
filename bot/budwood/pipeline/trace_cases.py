"""Before a search: making cases and feedback of a skill's failures in the field."""

from collections.abc import Sequence
from dataclasses import dataclass

from budwood.analysis.evidence import Evidence
from budwood.analysis.lessons import Lessons, feedback, key_of, split, texts_in
from budwood.analysis.withheld import texts_of
from budwood.base.words import is_near_duplicate
from budwood.casegen import report as say
from budwood.casegen.allowance import Allowance
from budwood.casegen.from_traces import DraftCasesJob, Drafts
from budwood.cases.model import Case, Purpose
from budwood.cases.splits import in_split
from budwood.catalog.entry import Entry
from budwood.harnesses.rules import rules_of
from budwood.ledger.past import Past
from budwood.ledger.record import Growth, Run
from budwood.pipeline.context import RunContext
from budwood.pipeline.judge import check_judge
from budwood.pipeline.measure import Sides
from budwood.pipeline.written_cases import left_over, perform_for_search

_BUDGET_SHARE = 0.2
_MOST_REPRODUCED = 4
_MOST_CORRECTIONS = 2
_GUARDED_FIXES = 3
_GUARDS: dict[Purpose, int] = {"target": 3, "counter": 1}


@dataclass(frozen=True)
class FromTraces:
    cases: tuple[Case, ...] = ()
    """Those that the repository does not have."""
    feedback: str = ""
    """What happened in the sessions that are not held out."""
    reported: str = ""
    sessions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def added_to(self, growth: Growth) -> Growth:
        facts = {"sessions": self.sessions, "reported": self.reported or growth.reported}
        return growth.model_copy(update={**facts, "notes": (*self.notes, *growth.notes)})


def cases_from_traces(context: RunContext, entry: Entry, past: Past, lessons: Lessons) -> FromTraces:
    """Unless the lessons are quotable, all that comes of them is withheld before any model sees it."""
    carried, retired = left_over(entry, past)
    earlier = _of_earlier_rounds(context, past, {case.key for case in (*entry.cases, *carried)})
    if not lessons.quotable:
        context.withheld.add(earlier, [*texts_in(lessons.evidence), *texts_of(earlier)])
    known = past.split([*entry.cases, *carried, *earlier], retired)
    shown, hidden = split(lessons.chosen, known)
    wanted = _worth_a_case(shown, hidden, known)
    unchecked = [each for each in wanted if not each.expected_tool]
    drafts = _draft(context, entry, unchecked) if unchecked and context.settings.min_cases else Drafts(by_session={})
    made = [
        _case(each, drafts, is_held_out=each in hidden).model_copy(update={"session": each.session})
        for each in wanted
        if each.expected_tool or each.session in drafts.by_session
    ]
    if not lessons.quotable:
        context.withheld.add(made, ())
    cases = past.split([*known, *made], retired)
    held_out = len(in_split(past.split(made), "holdout"))
    notes = [
        say.from_traces(len(shown), len(hidden), len(made), held_out, is_drafted=bool(unchecked)),
        say.TRACES_TURNED_OFF if unchecked and not context.settings.min_cases else "",
        say.TRACES_UNREAD if drafts.out_of_budget else "",
        say.from_earlier_rounds(len(earlier)) if earlier else "",
        say.WITHHELD if not lessons.quotable else "",
    ]
    requests = {key_of(each) for each in shown}
    suspects = [case for case in in_split(cases, "train") if case.origin == "trace" and case.key in requests]
    return FromTraces(
        cases=(*earlier, *made),
        feedback=feedback(shown),
        reported=_reproduced(context, entry, suspects[:_MOST_REPRODUCED]) if lessons.cause and suspects else "",
        sessions=tuple(each.session for each in lessons.evidence),
        notes=tuple(filter(None, notes)),
    )


def recall(context: RunContext, proposal: Run | None) -> FromTraces:
    """Give a search that may replace a proposal the withheld cases that it was measured on."""
    kept = _not_replays(context, proposal)
    context.withheld.add(kept, texts_of(kept))
    return FromTraces(cases=tuple(kept))


def earlier_replays(context: RunContext, past: Past) -> list[Case]:
    """Give a few replays of each of the last merged fixes. They cannot be committed, and so guard it from here."""
    guards: list[Case] = []
    standing = [run for run in _merged(context, past) if not context.ledger.event(run.id, "reverted")]
    for run in standing[:_GUARDED_FIXES]:
        own = run.results[0].own
        passed = {pair.key for pair in own.pairs if pair.after.score == 1} if own else set()
        kept = [case for case in context.withheld.vault.cases(run.id) if case.replay and case.key in passed]
        for purpose, most in _GUARDS.items():
            guards += [case for case in kept if case.purpose == purpose][:most]
    context.withheld.add(guards, ())
    context.withheld.keep_out_of_errors(texts_of(guards))
    return [case.model_copy(update={"purpose": "own", "corrections": ()}) for case in guards]


def _of_earlier_rounds(context: RunContext, past: Past, known: set[str]) -> list[Case]:
    """Give the withheld cases of the last merged run that had any. Committed, they would have merged with it."""
    last = next(iter(_merged(context, past)), None)
    return [case for case in _not_replays(context, last) if case.key not in known]


def _merged(context: RunContext, past: Past) -> list[Run]:
    """Give the merged runs that had withheld cases, newest first."""
    runs = (run for run, _ in reversed(past.proposals()) if run.growth.withheld)
    return [run for run in runs if context.ledger.event(run.id, "merged")]


def _not_replays(context: RunContext, proposal: Run | None) -> list[Case]:
    kept = context.withheld.vault.cases(proposal.id) if proposal and proposal.growth.withheld else []
    return [case for case in kept if case.replay is None]


def _worth_a_case(shown: Sequence[Evidence], hidden: Sequence[Evidence], known: Sequence[Case]) -> list[Evidence]:
    """A request makes one case. Held out, two that are much alike would count twice towards a gain."""
    keys = {case.key for case in known}
    wanted: list[Evidence] = []
    held_out = [case.prompt for case in in_split(known, "holdout") if case.origin == "trace"]
    for each in (*shown, *hidden):
        if key_of(each) in keys or (each in hidden and is_near_duplicate(each.request, held_out)):
            continue
        keys.add(key_of(each))
        wanted.append(each)
        held_out += [each.request] if each in hidden else []
    return sorted(wanted, key=lambda each: -(each.at or 0))


def _draft(context: RunContext, entry: Entry, evidence: Sequence[Evidence]) -> Drafts:
    concurrency = context.broker.concurrency
    allowance = Allowance.share_of(context.budget, _BUDGET_SHARE, concurrency)
    skill = rules_of(entry.artifact.kind).as_read(entry.usable_version())
    rubrics = check_judge(context, entry.cases).trusted
    job = DraftCasesJob(
        skill=skill, evidence=tuple(evidence), rubrics=rubrics, allowance=allowance, concurrency=concurrency
    )
    return perform_for_search(context, job, Drafts, "making cases of traces")


def _case(evidence: Evidence, drafts: Drafts, is_held_out: bool) -> Case:
    if tool := evidence.expected_tool:
        case = Case(id="", prompt=evidence.request, expected_tool=tool, origin="trace")
        return case.model_copy(update={"id": f"trace-{case.key[:6]}", "split": "holdout" if is_held_out else "train"})
    draft = drafts.by_session[evidence.session].model_copy(update={"prompt": evidence.request})
    corrections = tuple(correction.text for correction in evidence.corrections[:_MOST_CORRECTIONS])
    return draft.as_case("trace", "holdout" if is_held_out else "train").model_copy(update={"corrections": corrections})


def _reproduced(context: RunContext, entry: Entry, cases: Sequence[Case]) -> str:
    """Give the key of the first case that the skill fails every time, if there is one."""
    baseline = entry.usable_version()
    runs = Sides(context, entry.artifact, baseline, baseline)(
        cases, context.settings.repeats, "reproducing failures of"
    )
    scores = ([outcome.score for outcome in outcomes] for outcomes, _ in runs)
    failed = (case for case, seen in zip(cases, scores, strict=True) if all(s is not None and s < 1 for s in seen))
    return next((case.key for case in failed), "")
