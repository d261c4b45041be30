"""The four questions, answered from a run's record and never by a model."""

from budwood.base.markdown import code, count, listed
from budwood.base.values import Value
from budwood.gates.finding import Finding
from budwood.ledger.record import Result, Run, Sacrifice
from budwood.reports.wording import wording_of

_OUTCOMES = {"pass": "passed", "fail": "**failed**", "not_run": "did not run"}
_BASES = {"measured": "measured", "judged": "judged by a model", "inferred": "inferred"}
_GATE_NAMES = {
    "neighbour's effort": "Related skill's steps and length",
    "doubt": "Possible drop",
    "target": "Goal cases",
}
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
        signal=wording_of(result.artifact.kind).signal(run, result),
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
    artifact, edit, wording = result.artifact, result.edit, wording_of(result.artifact.kind)
    if edit is None and result.verdict == "errored" and run.action != "evolve":
        return f"The {artifact.traits.noun} {code(artifact.address)}. Its change was not measured."
    if edit is None:
        return f"None. The {artifact.traits.noun} {code(artifact.address)} is as it was."
    where = f", in {listed(edit.sections, 5)}" if edit.sections else ""
    lines = f"{count(edit.added, 'line')} added, {edit.removed} removed{where} (measured)"
    names = listed(dict.fromkeys(related.artifact.name for related in result.neighbours))
    neighbours = f", and may reach {names}" if names else ""
    cases = (
        f" The commit also adds {count(len(run.growth.cases), 'new case')}." if run.head and run.growth.cases else ""
    )
    if run.head and edit.tests and run.action == "evolve":
        cases = f" The commit also adds the test {listed(edit.tests)}."
    what = f"The {artifact.traits.noun} {code(artifact.name)}, in {listed(edit.paths)}"
    return f"{what}: {lines}. It affects {wording.reach(result)}{neighbours} (inferred).{cases}"
