"""The numbers of one result: its tables, and the cases that moved."""

from budwood.base.markdown import cell, code, count, listed, paragraphs
from budwood.base.numbers import percent, signed
from budwood.base.tables import table
from budwood.gates.comparison import Comparison, Pair, Quantity, change_in
from budwood.gates.regression import GATES
from budwood.gates.statistics import points
from budwood.harnesses.attempt import CUT_OFF
from budwood.ledger.record import Result
from budwood.reports.replays import real_sessions, sources_of_results
from budwood.reports.shrink import no_skill_warning

_OTHER_ROWS: dict[Quantity, tuple[str, int]] = {
    "interventions": ("Interventions a case", 2),
    "steps": ("Steps a case", 1),
    "reply_tokens": ("Reply tokens a case", 0),
}
_MOST_CASES_SHOWN = 25


def small_table(result: Result) -> str:
    """Give a row for each group of cases: how many passed, or the mean score where some passed in part."""
    own = result.own
    if own is None or not own.is_sound:
        return ""
    groups = named_groups(result) | _related(result)
    rows = [[name, len(pairs), *_passes(pairs)] for name, pairs in groups.items()]
    if change := change_in(own.pairs, "interventions"):
        rows.append(["Corrections a case", change.cases, f"{change.before:.2f}", f"{change.after:.2f}"])
    if not rows:
        return ""
    if result.edit is None:
        return table(["Passed", "Cases:", "Now:"], [row[:3] for row in rows])
    return table(["Passed", "Cases:", "Before:", "After:"], rows)


def named_groups(result: Result) -> dict[str, list[Pair]]:
    """Part an artifact's own cases by what they are for. The group that can show a gain is first."""
    own, reported = result.own, reported_pair(result)
    if own is None:
        return {}
    groups = {"Held-out cases" if own.searched and own.telling else "Its cases": shown_pairs(own)}
    if own.with_purpose("target"):
        groups = {"The goal (held out)": own.telling, "Of those, real sessions": real_sessions(result)}
    if reported:
        groups["The reported request"] = [reported]
    if own.with_purpose("target"):
        groups["Where it must not apply"] = own.with_purpose("counter")
        groups["Its own cases"] = own.with_purpose("own")
    return {name: pairs for name, pairs in groups.items() if pairs}


def reported_pair(result: Result) -> Pair | None:
    """Give the case that is the person's own request, if this run was about one."""
    if result.own is None or result.reported_case is None:
        return None
    found = [pair for pair in result.own.pairs if pair.origin == "issue" and pair.split == "train"]
    found = [pair for pair in found if pair.purpose == "target"] or found
    # A skill may also keep the cases of earlier reports, and the record does not say which is this one's.
    return found[0] if len(found) == 1 else None


def guards(result: Result) -> list[list[Pair]]:
    """Give each group of cases in which a drop was looked for."""
    own = result.own
    groups = [list(related.pairs) for related in result.neighbours if related.is_sound]
    if own and own.is_sound:
        groups += [own.with_purpose("counter"), own.with_purpose("own")]
    return [pairs for pairs in groups if pairs]


def _related(result: Result) -> dict[str, list[Pair]]:
    measured = [related for related in result.neighbours if related.is_sound and related.pairs]
    if not measured:
        return {}
    noun = measured[0].artifact.traits.related_noun
    name = f"Related: {cell(measured[0].artifact.name)}" if len(measured) == 1 else count(len(measured), noun)
    return {name: [pair for related in measured for pair in related.pairs]}


def _passes(pairs: list[Pair]) -> list[str]:
    sides = [pair.before.score for pair in pairs], [pair.after.score for pair in pairs]
    if all(score in (0, 1) for scores in sides for score in scores):
        return [f"{sum(scores):,.0f}" for scores in sides]
    return [percent(sum(scores) / len(scores)) for scores in sides]


def evidence(result: Result) -> str:
    """Give every number, for a fold."""
    own = result.own
    if own is None or not own.is_sound:
        return ""
    if not own.pairs:
        return paragraphs(_three_numbers(result), _worse(result))
    if result.edit is None:
        return paragraphs(_standing(own), _lost(result, own), _no_tool(own), _no_skill(own))
    bare = "" if no_skill_warning(result) else _no_skill(own)
    moved = " ".join(filter(None, [_moved(own), bare, sources_of_results(result)]))
    return paragraphs(
        _table(own, has_intervals=not result.shrink),
        moved,
        _lost(result, own),
        _no_tool(own),
        _three_numbers(result),
        _worse(result),
    )


def shown_pairs(own: Comparison) -> list[Pair]:
    """Give the pairs that a report's headline scores come from."""
    return own.telling or list(own.pairs)


def _title(own: Comparison) -> str:
    return "Held-out cases" if own.searched and own.telling else "Cases"


def _standing(own: Comparison) -> str:
    pairs = shown_pairs(own)
    score = sum(pair.before.score for pair in pairs) / len(pairs)
    return f"As it is, it scores {percent(score)} on {count(len(pairs), _title(own).lower().removesuffix('s'))}."


def _table(own: Comparison, has_intervals: bool) -> str:
    """A shrink has a bound of its own, which an interval would seem to contradict."""
    pairs = shown_pairs(own)
    groups = {"Task success": pairs}
    by_origin = {
        "that no model wrote": [pair for pair in pairs if pair.is_peoples],
        "from traces": [pair for pair in pairs if pair.origin == "trace" and pair.replay_of != "variant"],
        "simulated variants": [pair for pair in pairs if pair.replay_of == "variant"],
        "model-written": [pair for pair in pairs if pair.origin == "model"],
    }
    groups |= {f"On the {len(some)} {words}": some for words, some in by_origin.items() if 0 < len(some) < len(pairs)}
    if own.with_purpose("target"):
        others = {"where it must not apply": own.with_purpose("counter"), "of its own": own.with_purpose("own")}
        groups |= {f"On {len(some)} {words}": some for words, some in others.items()}
    elif len(pairs) < len(own.pairs):
        groups[f"On {len(own.pairs) - len(pairs)} more that the search saw"] = [p for p in own.pairs if p not in pairs]
    heading = "Change (95% interval, paired)" if has_intervals else "Change"
    rows = [
        f"| {_title(own)} ({len(pairs)}) | Before | After | {heading} |",
        "| --- | ---: | ---: | ---: |",
    ]
    for name, group in groups.items():
        if change := change_in(group):
            rows.append(
                f"| {name} | {percent(change.before)} | {percent(change.after)} | {points(change, has_intervals)} |"
            )
    for quantity, (name, digits) in _OTHER_ROWS.items():
        if change := change_in(pairs, quantity):
            size, low, high = (signed(number, digits) for number in (change.size, change.low, change.high))
            moved = f"{size} ({low} to {high})" if has_intervals else size
            rows.append(f"| {name} | {change.before:,.{digits}f} | {change.after:,.{digits}f} | {moved} |")
    return "\n".join(rows)


def _moved(own: Comparison) -> str:
    pairs = shown_pairs(own)
    worse = [pair.id for pair in pairs if pair.move < 0]
    lower = f"{len(worse)} got worse: {listed(worse)}" if worse else "none got worse"
    return f"{count(sum(pair.move > 0 for pair in pairs), 'case')} got better, and {lower}."


def _lost(result: Result, own: Comparison) -> str:
    """Say when a low score may be a limit's doing, and not the skill's."""
    if own.lost is None:
        return ""
    sides = f" before and {own.lost.after} after" if result.edit else ""
    how_to_fix = " `BUDWOOD_MAX_REPLY_TOKENS` sets that limit." if own.lost.cause == CUT_OFF else ""
    return (
        f"Of the {count(len(own.pairs), 'case')} that ran, {own.lost.before}{sides} scored zero at least once "
        f"without being graded. The commonest cause: {code(own.lost.cause, 300)}{how_to_fix}"
    )


def _no_tool(own: Comparison) -> str:
    sides = [side for pair in own.pairs for side in (pair.before, pair.after) if side.steps is not None]
    if any(side.steps for side in sides) or all(side.score == 1 for side in sides):
        return ""
    return "The model called no tool in any case. If it should have, check that it and its server support tool calls."


def _no_skill(own: Comparison) -> str:
    bare = own.no_skill
    if bare is None:
        return ""
    return (
        f"With no skill at all, the model scores {percent(bare.score)} on {bare.cases} of these cases, "
        f"where the current skill scores {percent(bare.baseline)}."
    )


def _three_numbers(result: Result) -> str:
    """Task success is in the table. The other two are given even when they were not measured."""
    assert result.own
    unscripted = change_in(result.own.pairs, "interventions") is None
    sound = {related.artifact.address for related in result.neighbours if related.is_sound}
    failed = sound & {f.subject for f in result.findings if f.outcome == "fail" and f.gate in GATES}
    noun = (result.neighbours[0] if result.neighbours else result).artifact.traits.related_noun
    adjacent = f"{len(failed)} among {count(len(sound), noun)} measured" if sound else f"no {noun} was measured"
    interventions = "Interventions: not measured, as no case scripts a correction. " if unscripted else ""
    return f"{interventions}Adjacent regressions: {adjacent}."


def _worse(result: Result) -> str:
    lines = [
        f"- {f'{code(comparison.artifact.name)}, ' if comparison.relation else ''}{code(pair.id, 80)}: "
        f"{percent(pair.before.score)} to {percent(pair.after.score)}{', confirmed' if pair.broken else ''}."
        + (f" {code(pair.feedback)}" if pair.feedback else "")
        for comparison in (result.own, *result.neighbours)
        if comparison
        for pair in sorted(comparison.pairs, key=lambda pair: pair.move)
        if pair.move < 0 and not (comparison.relation and pair.choices)
    ]
    shown = lines[:_MOST_CASES_SHOWN]
    if len(shown) < len(lines):
        shown.append(f"- {len(lines) - len(shown)} more are in the run's record.")
    return paragraphs(f"The {count(len(lines), 'case')} that got worse:", "\n".join(shown)) if lines else ""
