"""A run as one HTML page, computed like every report from its record."""

from collections.abc import Iterator, Mapping, Sequence

from budwood.base.markdown import code, count, paragraphs
from budwood.base.numbers import percent
from budwood.gates.comparison import Comparison, Pair, change_in
from budwood.gates.statistics import Change, points
from budwood.ledger.record import Candidate, Result, Run
from budwood.reports import checks, layout, shrink, standing
from budwood.reports.audit import audit_section, describe_finding
from budwood.reports.conduct import how_it_was_run
from budwood.reports.evidence import named_groups, shown_pairs
from budwood.reports.history import full_report
from budwood.reports.page import page_environment
from budwood.reports.room import Room, unfolded

_WHOLE = 1000
"""Room for any quotation, since a page has no need to be short."""


def run_page(run: Run, state: str | None, prompts: Mapping[str, str]) -> str:
    """`state` is what became of a proposal, and `prompts` has the prompts that an older record lacks, by case key."""
    environment = page_environment(__package__)
    environment.filters |= {"percent": percent, "points": points, "count": count, "held": checks.held}
    environment.globals |= {"scores": _scores, "audit": audit_section, "children": _children, "opening": _opening}
    environment.globals["flips"] = checks.every_flip
    headline = full_report(run).split("**", 2)[1]
    return environment.get_template("run.html").render(
        run=run, state=state, prompts=prompts, headline=headline, how=how_it_was_run(run)
    )


def _opening(run: Run, result: Result) -> str:
    room = Room(_WHOLE)
    failed = run.grounds or standing.failures(result)
    is_short = result.edit and result.verdict in ("unproven", "no_gain") and run.action == "evolve"
    return paragraphs(
        room.bullets([describe_finding(finding) for finding in failed]),
        layout.asked(run, result, room),
        room.quote("A model asks:", run.question) if run.question else "",
        standing.no_problem_note(result) if standing.showed_no_problem(result) else "",
        standing.missing_evidence(result, room) if is_short else "",
        standing.warnings(run, result, room),
        standing.size_of_gain(run, result),
        unfolded(shrink.what_went(result)),
        layout.reason(run, result, room),
    )


def _scores(result: Result) -> Iterator[tuple[str, Change]]:
    """Name each group of cases, with its change. A comparison with too many unscored is no score."""
    for comparison in (result.own, *result.neighbours):
        if comparison and comparison.is_sound and result.verdict != "errored":
            is_aimed = comparison is result.own and comparison.with_purpose("target")
            groups = named_groups(result) if is_aimed else _groups(comparison)
            yield from ((name, change) for name, group in groups.items() if (change := change_in(group)))


def _groups(comparison: Comparison) -> dict[str, list[Pair]]:
    pairs = shown_pairs(comparison)
    written = [pair for pair in pairs if pair.origin == "model"]
    title = "Held-out cases" if comparison.searched and comparison.telling else "All cases"
    title += ", model-written" if len(written) == len(pairs) else ""
    groups = {f"Related: {code(comparison.artifact.name)}" if comparison.relation else title: pairs}
    if not comparison.relation:
        if 0 < len(written) < len(pairs):
            groups["Those that no model wrote"] = [pair for pair in pairs if pair.origin != "model"]
            groups["Those that a model wrote"] = written
        groups["Cases that the search saw"] = [pair for pair in comparison.pairs if pair not in pairs]
    return groups


def _children(tree: Sequence[Candidate], parent: int) -> list[tuple[int, Candidate]]:
    return [(number, each) for number, each in enumerate(tree, 1) if each.parent == parent < number]
