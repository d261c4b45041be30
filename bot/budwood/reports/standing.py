"""What a result amounts to, in plain words, and what a reviewer must not miss about it."""

from budwood.base.markdown import code, count, listed, paragraphs
from budwood.gates import gain, unanswered
from budwood.gates.comparison import Pair, change_in
from budwood.gates.finding import Finding
from budwood.gates.statistics import points
from budwood.ledger.record import Result, Run
from budwood.reports.audit import describe_finding
from budwood.reports.evidence import reported_pair
from budwood.reports.replays import caveats
from budwood.reports.room import Room

_FIXED_AT = 0.75
"""A proven gain that leaves more goal cases failing than this allows has fixed the problem only in part."""
_NEARLY_ALL = 0.85
_MUCH_LONGER = 0.25
_PROBLEMS = {
    "critical cases": "breaks a critical case",
    "broken cases": "breaks cases that passed",
    "links": "loses a link or changes the front matter",
    "regression": "does worse on its own cases",
    "target": "makes the problem worse",
    "counter cases": "goes too far",
    "neighbour": "makes a related skill or tool worse",
    "neighbour's effort": "makes a related skill slower or wordier",
    "taken requests": "takes requests from other tools",
    unanswered.GATE: "leaves requests unanswered",
    "interventions": "needs more corrections from the user",
    "tests": "fails the tests",
    "benchmark": "does not hold up on a benchmark",
    "structure": "is malformed",
    "size": "is too long",
    "length": "is too long",
    "cap": "is too long",
    "lost sections": "drops a section",
    "secrets": "contains what looks like a secret",
    "addresses": "names an address that no session shows",
    "grounding": "says what its sources do not",
    "standards": "does not meet the writing standards",
    "triggers": "is picked for the wrong requests",
    "questions": "loses answers that it had",
    "interface": "changes the code's interface",
    "safety checks": "removes a safety check",
    "schema": "changes a tool's schema",
}


def failures(result: Result) -> list[Finding]:
    """Give the findings that stop a change. The others that fail only mean that less is claimed."""
    if result.verdict not in ("regressed", "rejected"):
        return []
    return [finding for finding in result.findings if finding.outcome == "fail" and finding.gate not in gain.GATES]


def problem_of(result: Result) -> str:
    """Give the words of a headline that say what is wrong with a change."""
    problems = list(dict.fromkeys(_PROBLEMS[f.gate] for f in failures(result) if f.gate in _PROBLEMS))
    return " and ".join(problems[:2]) or ("is a regression" if result.verdict == "regressed" else "breaks a rule")


def is_fixed(result: Result) -> bool:
    """Tell whether the goal's gain is proven, most of its cases pass, and the reported one does not still fail."""
    change = change_in(result.own.telling) if result.own and result.target else None
    is_proven = result.verdict == "improved" and change is not None and change.after >= _FIXED_AT
    return is_proven and not _still_fails(result)


def showed_no_problem(result: Result) -> bool:
    """Tell whether the old text passed so many goal cases that no gain could show."""
    if not (result.target and result.own and result.own.is_sound) or result.verdict == "improved":
        return False
    change = change_in(result.own.telling)
    return change is not None and change.before >= _NEARLY_ALL


def how_it_shows(result: Result) -> str:
    is_clean = result.own and all(pair.before.score == 1 for pair in result.own.telling)
    return "does not show" if is_clean else "hardly shows"


def no_problem_note(result: Result) -> str:
    return f"The old text {how_it_shows(result)} the problem on these cases, so no gain can be shown."


def is_in_doubt(result: Result) -> bool:
    return any(finding.gate == "doubt" and finding.outcome == "fail" for finding in result.findings)


def missing_evidence(result: Result, room: Room) -> str:
    """List what keeps a change that failed nothing from being called improved."""
    needed = {*gain.GATES, *(["critical cases"] if result.own and result.own.unscored_critical else [])}
    told = {"doubt", "reported case", *(["gain"] if showed_no_problem(result) else [])}
    short = [f for f in result.findings if f.gate in needed - told and f.outcome != "pass"]
    return room.bullets([f.reason if f.gate == "gain" else describe_finding(f) for f in short])


def size_of_gain(run: Run, result: Result) -> str:
    """Give what stands beside the table: the gain with its interval, and any large rise in the replies' length."""
    own = result.own
    if own is None or result.edit is None or not own.is_sound:
        return ""
    parts = []
    is_gain = any(finding.gate == "gain" and finding.outcome == "pass" for finding in result.findings)
    if is_gain and not run.control and not failures(result) and (change := change_in(own.telling)):
        parts.append(f"The gain is {points(change)}.")
    length = change_in(own.with_purpose("own"), "reply_tokens")
    if length and length.before and length.size > _MUCH_LONGER * length.before:
        parts.append(f"**Replies to its own cases are {length.size / length.before:.0%} longer.**")
    return " ".join(parts)


def warnings(run: Run, result: Result, room: Room) -> str:
    """Say what the headline and the table could hide."""
    lines = [room.trim(f.reason, 2) for f in result.findings if f.gate == unanswered.GATE and f.outcome == "not_run"]
    if result.verdict == "errored":
        return paragraphs(*lines)
    lines += [
        room.trim(f"**Something else may have got worse.** {finding.reason}", 2)
        for finding in result.findings
        if finding.gate == "doubt" and finding.outcome == "fail" and not failures(result)
    ]
    if result.target and result.target.conflicts:
        lines.append(_conflicts(run, result.target.conflicts, room))
    if not failures(result) and (broken := _broken(result)):
        lines.append(f"**{count(len(broken), 'case')} broke:** {room.trim(listed((p.id for p in broken), 3), 1)}")
    lines += caveats(run, result)
    pair = reported_pair(result)
    if pair and pair.before.score == 1:
        lines.append("The old text passed the reported request.")
    if result.edit and _still_fails(result) and not failures(result):
        lines.append("**The reported case is not fixed.**")
    if result.own and result.own.lost:
        lines.append(room.trim(f"Some replies scored zero without being graded: {code(result.own.lost.cause)}", 2))
    if run.search and run.search.fault:
        lines.append(room.trim(run.search.fault, 2))
    return paragraphs(*lines)


def _conflicts(run: Run, checks: tuple[str, ...], room: Room) -> str:
    named = room.quote("Set aside:", "; ".join(checks), 1.5)
    clash = f"the request contradicts {len(checks)} of its checks"
    return f"**A draft, since {clash}.** {named}" if run.branch else f"**{clash.capitalize()}.** {named}"


def _broken(result: Result) -> list[Pair]:
    comparisons = [comparison for comparison in (result.own, *result.neighbours) if comparison]
    return [pair for comparison in comparisons for pair in comparison.pairs if pair.broken]


def _still_fails(result: Result) -> bool:
    """Its gate also fails where the old text passed, and then nothing is left to fix."""
    pair = reported_pair(result)
    return pair.after.score < 1 if pair else result.reported_case == "fail"
