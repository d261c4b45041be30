"""The four questions, answered from a run's record and never by a model."""

from collections import Counter

from budwood.base.markdown import code, count, listed
from budwood.base.values import Value
from budwood.gates.finding import Finding
from budwood.kinds import kind_of
from budwood.ledger.record import Result, Run, Sacrifice

_SPLITS = {"train": "training", "val": "validation", "holdout": "held out"}
_ORIGINS = {
    "repository": "from the repository",
    "issue": "from an issue",
    "trace": "from traces",
    "model": "model-written",
}
_OUTCOMES = {"pass": "passed", "fail": "**failed**", "not_run": "did not run"}
_BASES = {"measured": "measured", "judged": "judged by a model", "inferred": "inferred"}
_GATE_NAMES = {"neighbour's effort": "Neighbour's steps and length", "doubt": "Possible drop", "target": "Target cases"}
SACRIFICES: dict[Sacrifice, str] = {
    "no skill": "no-skill baseline",
    "neighbours": "related skills",
    "repeats": "repeats",
    "search steps": "search steps",
    "target cases": "some cases",
}


class Audit(Value):
    artifact: str
    signal: str
    gate: str
    unmeasured: str


def audit(run: Run, result: Result) -> Audit:
    gaps = list(result.gaps)
    if run.gave_up:
        gaps.append(f"Left out or cut down to fit the budget: {', '.join(SACRIFICES[each] for each in run.gave_up)}.")
    return Audit(
        artifact=_artifact(run, result),
        signal=kind_of(result.artifact.kind).signal(run, result),
        gate="\n".join(f"- {_gate(run, finding)}" for finding in result.findings) or "No gate ran.",
        unmeasured="\n".join(f"- {gap}" for gap in gaps) or "Everything: no case was scored.",
    )


def audit_section(run: Run, result: Result) -> str:
    answers = audit(run, result)
    is_ours = run.action == "evolve" or run.is_authored
    passing = ("improved", "unproven") if is_ours else ("improved", "unproven", "no_gain")
    approved = "approved" if result.verdict in passing else "decided"
    questions = {
        "What artifact changed?": answers.artifact,
        "What signal scored it?": answers.signal,
        f"What gate {approved} it?": answers.gate,
        "What behavior is unmeasured?": answers.unmeasured,
    }
    items = []
    for number, (question, answer) in enumerate(questions.items(), 1):
        text = ("\n" + answer).replace("\n", "\n   ") if answer.startswith("- ") else f" {answer}"
        items.append(f"{number}. **{question}**{text}")
    return "\n".join(items)


def gate_name(gate: str) -> str:
    return _GATE_NAMES.get(gate, gate.capitalize())


def describe_finding(finding: Finding) -> str:
    basis = "" if finding.outcome == "not_run" else f" ({_BASES[finding.basis]})"
    return f"{gate_name(finding.gate)}: {_OUTCOMES[finding.outcome]}{basis}. {finding.reason}"


def _gate(run: Run, finding: Finding) -> str:
    """Only a search has to show a gain. A change that is merely checked has failed nothing by lacking one."""
    if (finding.gate, finding.outcome) == ("gain", "fail") and run.action != "evolve":
        return f"Gain: not shown ({_BASES[finding.basis]}). {finding.reason}"
    return describe_finding(finding)


def _artifact(run: Run, result: Result) -> str:
    artifact, edit, kind = result.artifact, result.edit, kind_of(result.artifact.kind)
    if edit is None and result.verdict == "errored" and run.action != "evolve":
        return f"The {kind.noun} {code(artifact.address)}. Its change was not measured."
    if edit is None:
        return f"None. The {kind.noun} {code(artifact.address)} is as it was."
    where = f", in {listed(edit.sections, 5)}" if edit.sections else ""
    lines = f"{count(edit.added, 'line')} added, {edit.removed} removed{where} (measured)"
    names = listed(dict.fromkeys(neighbour.artifact.name for neighbour in result.neighbours))
    neighbours = f", and may reach {names}" if names else ""
    cases = (
        f" The commit also adds {count(len(run.growth.cases), 'new case')}." if run.head and run.growth.cases else ""
    )
    if run.head and edit.tests and run.action == "evolve":
        cases = f" The commit also adds the test {listed(edit.tests)}."
    what = f"The {kind.noun} {code(artifact.name)}, in {listed(edit.paths)}"
    return f"{what}: {lines}. It affects {kind.reach(result)}{neighbours} (inferred).{cases}"


def signal(run: Run, result: Result, checks: str = "Typed assertions (measured)") -> str:
    if result.own is None or not result.own.pairs:
        return "None: no case was scored."
    splits: Counter[str] = Counter()
    origins: Counter[str] = Counter()
    for row in result.census:
        splits[row.split] += row.cases
        origins[row.origin] += row.cases
    judged = sum(pair.judged for pair in result.own.pairs)
    if judged:
        judge = code(run.models["judge"])
        checks = f"Rubrics in {judged} of the cases that ran (judged by the model {judge}), and any typed assertions"
    by_origin = ", ".join(f"{origins[name]} {words}" for name, words in _ORIGINS.items() if origins[name])
    by_split = ", ".join(f"{splits[name]} {words}" for name, words in _SPLITS.items())
    dropped = f" {result.own.unscored} could not be scored, and count on neither side." if result.own.unscored else ""
    ran = f"{len(result.own.pairs) + result.own.unscored} ran {count(run.repeats, 'time')} a side"
    if result.target:
        ran = f"{len(result.own.pairs) + result.own.unscored} ran on each side, and a guard again if its score fell,"
    where = f"on {code(run.models['task'])}, in the {' and '.join(result.harnesses)} harness"
    return f"{checks}. Distinct cases: {by_origin}; {by_split}. {ran} {where}.{dropped}"
