"""What is said about a change after it has merged."""

from budwood.base.markdown import code, details, fenced, paragraphs
from budwood.gates import drift
from budwood.ledger.record import Result, Run
from budwood.reports.audit import describe_finding
from budwood.reports.conduct import how_it_was_run
from budwood.reports.layout import lay_out


def recheck_report(run: Run, beside: str = "") -> str:
    if not run.results:
        return f"**Not rechecked: what was merged does not contain the edit of run {code(run.about)}.**"
    result = run.results[0]
    name = code(result.artifact.name)
    if run.grounds:
        headline = f"Regression confirmed: the merged change to {name} fails its recheck."
    elif result.verdict == "errored":
        headline = f"Kept, but not rechecked: the merged change to {name} could not be measured."
    elif result.is_shown_safe:
        headline = f"Kept: the merged change to {name} passed its recheck."
    else:
        headline = f"Kept: no regression from the merged change to {name} was confirmed, though none is ruled out."
    return lay_out(run, result, headline, failures=run.grounds, notes=run.notes, beside=beside)


def weekly_report(run: Run) -> str:
    if not run.results:
        return "**Nothing to recheck: no merged change of budwood's is in place.**"
    worst_first = sorted(run.results, key=lambda result: result.verdict != "regressed")
    parts = [part for result in worst_first for part in _drift(result)]
    return paragraphs(*parts, *run.notes, details("How this was run", how_it_was_run(run)))


def drift_headlines(run: Run) -> list[str]:
    """Each names a skill, its merged run and the cause, and is the same from week to week."""
    return [_drift(result)[0] for result in run.results if result.verdict == "regressed"]


def _drift(result: Result) -> list[str]:
    name = code(result.artifact.name)
    if result.verdict == "errored":
        return [f"**Not measured: {name}.** {result.error}"]
    failed = {finding.gate for finding in result.findings if finding.outcome == "fail"}
    causes = {drift.MODEL: "the model changed", drift.ARTIFACT: "its text was edited"}
    cause = " and ".join(words for gate, words in causes.items() if gate in failed)
    since = f"since run {code(result.proposal)}"
    return [
        f"**Drift: {name} scores lower {since}, because {cause}.** A second, fresh run confirmed it."
        if failed
        else f"**No drift found in {name} {since}.**",
        "\n".join(f"- {describe_finding(finding)}" for finding in result.findings),
        details("The later edits", fenced(result.edit.diff, "diff"))
        if result.edit and drift.ARTIFACT in failed
        else "",
        f"**Next:** nothing was reverted. Evolve {name} again to win the score back." if failed else "",
    ]
