"""The audit's four answers, in a line or two each."""

import math
import re

from budwood.base.markdown import code, count, listed
from budwood.base.numbers import p_value
from budwood.gates.comparison import change_in
from budwood.ledger.record import Result, Run, Sacrifice
from budwood.pipeline.kind import kind_of
from budwood.reports import shrink
from budwood.reports.audit import SACRIFICES, gate_name
from budwood.reports.evidence import guards, shown_pairs
from budwood.reports.room import Room
from budwood.reports.standing import failures
from budwood.reports.wording import wording_of

_FIRST_CLAUSE = re.compile(r"(?:(`+).+?\1|(?!: | \(|, (?:and|which) |\.$)[^`])+")


def four_answers(run: Run, result: Result, room: Room) -> str:
    answers = {
        "Artifact": _artifact(run, result),
        "Signal": _signal(run, result, room),
        "Gate": _gate(run, result),
        "Unmeasured": _unmeasured(result, run.gave_up, room),
    }
    return "\n".join(f"{number}. **{name}:** {text}" for number, (name, text) in enumerate(answers.items(), 1))


def _artifact(run: Run, result: Result) -> str:
    edit = result.edit
    if edit is None:
        is_unknown = result.verdict == "errored" and run.action != "evolve"
        return f"{code(result.artifact.address)}, {'not measured' if is_unknown else 'unchanged'}."
    added = ""
    if run.head and run.growth.cases:
        added = f", {count(len(run.growth.cases), 'new test' if edit.tests else 'new case')}"
    return f"{listed(edit.paths, 1)}, +{edit.added} -{edit.removed} lines{added}."


def _signal(run: Run, result: Result, room: Room) -> str:
    kind = kind_of(result.artifact.kind)
    if result.own is None or not result.own.pairs or not kind.rests_on_a_model:
        return room.trim(wording_of(result.artifact.kind).signal(run, result), 2)
    pairs = shown_pairs(result.own)
    written, traced = (sum(pair.origin == origin for pair in pairs) for origin in ("model", "trace"))
    cases = count(len(pairs), "model-written case" if written == len(pairs) else "case")
    if 0 < written < len(pairs):
        cases += f" ({written} model-written)"
    if all(pair.replay_of for pair in pairs):
        cases = count(len(pairs), "replay")
    elif traced:
        cases += f" ({traced} from traces)"
    if any(pair.choices for pair in pairs):
        how = "scored by the tool chosen"
    elif any(pair.judged for pair in pairs):
        how = f"judged by {code(run.models['judge'])}"
    else:
        how = "with exact checks"
    unscored = f" {result.own.unscored} more could not be scored." if result.own.unscored else ""
    return f"{cases}, {how}.{unscored}"


def _gate(run: Run, result: Result) -> str:
    if failed := list(dict.fromkeys(gate_name(finding.gate).lower() for finding in failures(result))):
        return f"`{result.verdict}`, by {', '.join(failed)}."
    if result.edit is None or result.verdict == "errored":
        return f"`{result.verdict}`, with nothing to approve."
    if result.shrink and result.own:
        return f"`{result.verdict}`. {shrink.bound(result)}"
    passed = [finding.gate for finding in result.findings if finding.outcome == "pass"]
    if not kind_of(result.artifact.kind).rests_on_a_model or not guards(result):
        return f"`{result.verdict}`; {count(len(passed), 'gate')} passed."
    change = change_in(result.own.telling) if result.own else None
    # Among several artifacts the p-value is adjusted, and the full audit has that one.
    gain = f" ({p_value(change.p_up)})" if change and "gain" in passed and len(run.results) == 1 else ""
    return f"`{result.verdict}`{gain}. {_drop(result)}"


def _drop(result: Result) -> str:
    """Finding no drop is not ruling one out, so say how large a one the least certain group leaves possible."""
    groups = guards(result)
    if not any(pair.before.score or pair.after.score for pairs in groups for pair in pairs):
        return "No case passes, so no drop could show."
    lowest = min(change.low for change in map(change_in, groups) if change)
    if lowest >= 0:
        return "Any drop is ruled out."
    return f"A drop{' elsewhere' if result.target else ''} of {math.ceil(-lowest * 100)} points could go unseen."


def _unmeasured(result: Result, gave_up: tuple[Sacrifice, ...], room: Room) -> str:
    """Each gap's sentence opens with its subject. The full audit has the rest."""
    subjects = [found[0] for gap in result.gaps if (found := _FIRST_CLAUSE.match(gap))]
    shown: list[str] = []
    for subject in subjects:
        if not shown or len(" ".join([*shown, subject]).split()) <= room.words * 0.7:
            shown.append(subject[:1].lower() + subject[1:])
    if len(shown) < len(subjects):
        shown.append(f"{len(subjects) - len(shown)} more")
    budget = f" Cut for budget: {', '.join(SACRIFICES[each] for each in gave_up)}." if gave_up else ""
    nothing = "see the full audit" if result.own and result.own.pairs else "everything, as no case was scored"
    return f"{'; '.join(shown) or nothing}.{budget}"
