"""The checks that flipped, and one case's replies before and after."""

from collections import Counter
from collections.abc import Sequence

from budwood.base.markdown import code, count, details, fenced, paragraphs
from budwood.base.numbers import percent
from budwood.base.prose import prose, quoted, shortened
from budwood.gates.comparison import Comparison, Pair
from budwood.gates.finding import Finding
from budwood.ledger.record import Result
from budwood.reports.evidence import shown_pairs
from budwood.reports.room import Room

_MOST_PROBLEMS = 6
_MOST_LISTED = 12
_PURPOSES = {"target": "target", "counter cases": "counter", "regression": "own"}


def flipped(result: Result, room: Room) -> str:
    """Name the checks that moved in the most cases, each way."""
    pairs = _compared(result)
    lines, most = [], 2 if room.words >= 30 else 1
    for label, found in (("Passes more often", _tally(pairs, up=True)), ("Fails more often", _tally(pairs, up=False))):
        if found:
            words = max(4, room.words // 2)
            named = [f"{_named(result, check, words)} ({count(n, 'case')})" for check, n in found[:most]]
            rest = f", and {len(found) - most} more" if len(found) > most else ""
            lines.append(f"- **{label}:** {', '.join(named)}{rest}")
    return "\n".join(lines)


def _named(result: Result, check: str, words: int) -> str:
    """The goal's check is long, and its first few words would say nothing."""
    if result.target and check == result.target.check:
        return "the goal's check"
    return f"“{prose(shortened(check, words))}”"


def every_flip(result: Result) -> str:
    parts = []
    for title, up in (("Checks that pass more often:", True), ("Checks that fail more often:", False)):
        found = _tally(_compared(result), up)
        lines = [f"- “{prose(check, 400)}” ({count(cases, 'case')})" for check, cases in found[:_MOST_LISTED]]
        if len(found) > _MOST_LISTED:
            lines.append(f"- {len(found) - _MOST_LISTED} more are in the run's record.")
        if lines:
            parts += [title, "\n".join(lines)]
    return paragraphs(*parts)


def old_problems(result: Result) -> str:
    """A request may ask for several things, so say how the old text failed on the goal's cases."""
    pairs = [pair for pair in _compared(result) if pair.old_fault and pair.judged]
    lines = [f"- “{prose(problem, 600)}”" for problem in dict.fromkeys(pair.old_fault for pair in pairs)]
    return paragraphs("How the old text failed (a model's words):", "\n".join(lines[:_MOST_PROBLEMS])) if lines else ""


def sample(result: Result, most_bytes: int) -> str:
    """Fold away the replies to one case that could show a gain and did, or else to any that moved."""
    if result.own is None or result.edit is None or not result.own.is_sound:
        return ""
    telling = shown_pairs(result.own)
    pairs = [pair for pair in result.own.pairs if any(pair.replies) and (pair.move or pair.purpose == "target")]
    if not pairs:
        return ""
    pair = max(pairs, key=lambda p: (p.move > 0, p in telling, abs(p.move), -len("".join(p.replies))))
    return details("One reply, before and after", paragraphs(_request(pair, most_bytes), _replies(pair, most_bytes)))


def worse_pairs(result: Result, failures: Sequence[Finding]) -> list[Pair]:
    """Give the cases that got worse where a gate failed, with the most telling first."""
    found = [
        pair
        for comparison in _comparisons(result)
        for pair in comparison.pairs
        if pair.move < 0 and any(_concerns(finding, comparison, pair) for finding in failures)
    ]
    return sorted(found, key=lambda pair: (not any(pair.replies), not pair.broken, not pair.critical, pair.move))


def what_broke(worse: Sequence[Pair], room: Room) -> str:
    """Say which checks fail, and on which request."""
    if not worse:
        return ""
    pair = worse[0]
    checks = [
        f"“{prose(shortened(check, room.words))}” in {count(cases, 'case')}" for check, cases in _tally(worse, up=False)
    ]
    example = room.quote("One request:", pair.prompt) if pair.prompt else f"One case: {code(pair.id, 80)}"
    if not checks:
        why = room.quote("Why it fails:", pair.feedback) if pair.feedback else ""
        return paragraphs(f"**What broke:** {count(len(worse), 'case')} got worse. {example}", why)
    most = max(1, min(3, room.words // 10))
    rest = [f"{len(checks) - most} more."] if len(checks) > most else []
    return paragraphs(
        "**What broke.** These checks now fail:", "\n".join(f"- {line}" for line in checks[:most] + rest), example
    )


def broken_replies(worse: Sequence[Pair], most_bytes: int) -> str:
    if not worse or not any(worse[0].replies):
        return ""
    return details("Its replies", _replies(worse[0], most_bytes, with_checks=False), is_open=True)


def _concerns(finding: Finding, comparison: Comparison, pair: Pair) -> bool:
    if finding.subject not in ("", comparison.artifact.address):
        return False
    if finding.gate == "critical cases":
        return pair.critical
    if finding.gate == "broken cases":
        return pair.broken
    if finding.gate in _PURPOSES:
        return not comparison.relation and pair.purpose == _PURPOSES[finding.gate]
    return finding.gate in ("neighbour", "taken requests") and bool(comparison.relation)


def _comparisons(result: Result) -> list[Comparison]:
    return [comparison for comparison in (result.own, *result.neighbours) if comparison and comparison.is_sound]


def _compared(result: Result) -> list[Pair]:
    """With no edit, both versions ran one text, and a check that flipped is noise."""
    if result.edit is None or result.verdict == "errored":
        return []
    return [pair for comparison in _comparisons(result) for pair in comparison.pairs]


def _tally(pairs: Sequence[Pair], up: bool) -> list[tuple[str, int]]:
    """Count the cases in which each check moved one way."""
    cases: Counter[str] = Counter()
    for pair in pairs:
        cases.update(dict.fromkeys((flip.check for flip in pair.flips if (flip.after > flip.before) == up), 1))
    return cases.most_common()


def _request(pair: Pair, most_bytes: int) -> str:
    if not pair.prompt:
        return f"**Case** {code(pair.id, 80)}"
    source = " (model-written)" if pair.origin == "model" or pair.replay_of == "variant" else ""
    return paragraphs(f"**Request**{source}", quoted(pair.prompt, most_bytes // 3))


def _replies(pair: Pair, most_bytes: int, with_checks: bool = True) -> str:
    checks = [
        f"- “{prose(flip.check, 300)}”: {held(flip.before)} before, {held(flip.after)} after."
        for flip in pair.flips[:5]
    ]
    return paragraphs(
        "**Before**",
        _reply(pair, 0, most_bytes),
        f"Why it failed (a model's words): “{prose(pair.old_fault, 600)}”" if pair.old_fault and pair.judged else "",
        "**After**",
        _reply(pair, 1, most_bytes),
        "\n".join(checks) if with_checks else "",
    )


def _reply(pair: Pair, side: int, most_bytes: int) -> str:
    """A replay's reply opens with its tool calls, which read best as they were typed."""
    if pair.replay_of:
        return fenced(pair.replies[side], "text", most_bytes // 4)
    return quoted(pair.replies[side], most_bytes)


def held(share: float) -> str:
    return "passed" if share == 1 else "failed" if share == 0 else f"passed {percent(share)} of the time"
