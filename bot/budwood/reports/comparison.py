"""What is said about the difference between two commits."""

from budwood.base.markdown import code, count, details, listed, paragraphs
from budwood.ledger.record import Result, Run, worst_of
from budwood.reports.conduct import how_it_was_run
from budwood.reports.layout import lay_out
from budwood.reports.standing import problem_of
from budwood.reports.wording import wording_of


def comparison_report(run: Run, beside: str = "") -> str:
    """Among several changes, the one that did worst is shown, and the others are named and folded away."""
    if not run.results:
        return paragraphs("**Nothing to measure: no existing artifact changed.**", *run.notes)
    verdict = worst_of(result.verdict for result in run.results)
    first, *others = sorted(run.results, key=lambda result: (result.verdict != verdict, result.is_shown_safe))
    rest = _others(run, others) if others else ""
    return paragraphs(_section(run, first, run.notes, paragraphs(rest, beside)), rest)


def result_headline(result: Result) -> str:
    name = code(result.artifact.name)
    if result.verdict == "errored":
        return f"Not measured: {name}."
    if result.verdict in ("regressed", "rejected"):
        return f"{_opening(result)}: the change to {name} {problem_of(result)}."
    return f"{_opening(result)}: {name} {wording_of(result.artifact.kind).scores(result)}."


def _opening(result: Result) -> str:
    words = {"errored": "Not measured", "regressed": "Regression", "rejected": "Rejected", "improved": "Improved"}
    return words.get(result.verdict, "No regression" if result.is_shown_safe else "Inconclusive")


def _section(run: Run, result: Result, notes: tuple[str, ...] = (), beside: str = "") -> str:
    is_unsure = result.verdict in ("improved", "unproven", "no_gain") and not result.is_shown_safe
    lead = "No regression was found, but these cases could have missed one." if is_unsure else ""
    return lay_out(run, result, result_headline(result), lambda room: lead, notes=notes, beside=beside)


def _others(run: Run, results: list[Result]) -> str:
    names: dict[str, list[str]] = {}
    for result in results:
        names.setdefault(_opening(result), []).append(result.artifact.name)
    return paragraphs(
        "**Also changed.** " + " ".join(f"{opening}: {listed(some, 3)}." for opening, some in names.items()),
        details(count(len(results), "more report"), paragraphs(*(_section(run, result) for result in results))),
        details("How this was run", how_it_was_run(run)),
    )
