"""What is said about a search: while it runs, when it is refused, and when it ends."""

from datetime import datetime

from budwood.errors import BudwoodError
from budwood.gates import gain
from budwood.gates.comparison import change_in
from budwood.kinds import kind_of
from budwood.ledger.record import Result, Run, Search
from budwood.pipeline.workshop import Progress
from budwood.reports.audit import audit_section, describe_finding
from budwood.reports.evidence import shown_pairs
from budwood.reports.numbers import dollars, percent, spent
from budwood.reports.text import code, count, details, fenced, listed, paragraphs
from budwood.sandbox.limits import BREACHES

_MOVES = {
    "patch": "a patch",
    "examples": "worked examples from training cases",
    "answers": "training cases with model-written answers that pass their checks",
    "description": "a new description",
    "random": "random rewording",
}
_STOPS = {
    "perfect": "every case that it validated on passed",
    "stale": "its edits had stopped helping",
    "unscored": "too many cases went unscored",
    "attempts": "it had made as many attempts as `code.attempts` allows",
}


def report(run: Run, on_github: bool = False, merged_as: str | None = None) -> str:
    """Verdict first, then evidence, then what the reader can do."""
    return paragraphs(
        account(run, on_github),
        f"**Merged as `{merged_as[:7]}`**, since `skills.write_approval` is off. `budwood revert {run.id}` undoes it."
        if merged_as
        else next_step(run, on_github),
    )


def account(run: Run, on_github: bool = False) -> str:
    """Give the part of a report that stays true whatever becomes of the proposal."""
    result = run.results[0]
    shows_diff = result.edit and not (on_github and run.branch)
    diff = fenced(result.edit.diff, "diff") if result.edit else ""
    return paragraphs(
        f"**{headline(run, on_github)}**\n{_lead(run, result)}".strip(),
        " ".join([*run.notes, *run.growth.notes]),
        kind_of(result.artifact.kind).evidence(run, result),
        audit_section(run, result) if result.own else "",
        details("The edit" if run.branch else "The best edit, which is not proposed", diff) if shows_diff else "",
        details("How this was run", how_it_was_run(run)),
    )


def next_step(run: Run, on_github: bool = False) -> str:
    return f"**Next:** {_next(run, run.results[0], on_github)}"


def headline(run: Run, on_github: bool = False) -> str:
    result = run.results[0]
    name, nothing = code(result.artifact.name), "No pull request" if on_github else "No proposal"
    if run.control and result.verdict != "errored":
        found = kind_of(result.artifact.kind).scores(result)
        return (
            f"Control: with random edits, {name} {found}." if result.edit else f"Control: no random edit helped {name}."
        )
    if result.verdict in ("improved", "unproven"):
        opening = "Ready for review" if result.verdict == "improved" else "Unproven"
        return f"{opening if run.branch else 'Not proposed'}: {name} {kind_of(result.artifact.kind).scores(result)}."
    if run.growth.no_criterion:
        return f"Not searched: {name} has no observable success criterion."
    failed = " and ".join(
        dict.fromkeys(f.gate for f in result.findings if f.outcome == "fail" and f.gate not in gain.GATES)
    )
    return {
        "no_gain": f"{nothing}: no gain on held-out cases." if result.edit else f"{nothing}: no change to {name}.",
        "regressed": f"{nothing}: the best edit to {name} is a regression.",
        "rejected": f"{nothing}: the best edit to {name} failed the {failed} gate.",
        "errored": f"Not measured: the run on {name} could not finish.",
    }[result.verdict]


def scores(result: Result) -> str:
    if result.own is None:
        return "passed its structural gates, and no case was run"
    pairs = shown_pairs(result.own)
    change = change_in(pairs)
    if change is None:
        return f"has no cases of its own, and was measured on {count(len(result.neighbours), 'neighbour')}"
    written = sum(pair.origin == "model" for pair in pairs)
    kind = "model-written " if written == len(pairs) else ""
    kind += "held-out " if result.own.searched and result.own.telling else ""
    cases = count(change.cases, f"{kind}case") + (f" ({written} model-written)" if 0 < written < len(pairs) else "")
    return f"scored {percent(change.after)} on {cases}, against {percent(change.before)} before"


def how_it_was_run(run: Run) -> str:
    head = f", commit {code(run.head[:7])}" if run.head else ""
    where = "in a container" if run.sandbox == "container" else "in a child process, not a container"
    lines = [f"Run {code(run.id)} on {code(run.base[:7])}{head}, {run.time:%Y-%m-%d}, {where}."]
    if run.models:
        answered = (
            f" The provider named {listed(run.served_by)}." if set(run.served_by) - set(run.models.values()) else ""
        )
        writer = run.models["reflection"]
        edits = f", and {code(writer)} for edits" if run.search and writer != run.models["task"] else ""
        lines.append(f"Model: {code(run.models['task'])}{edits}.{answered}")
    if run.search:
        lines.append(
            f"Search, seed {run.search.seed}: {count(run.search.usage.rollouts, 'rollout')}. {_tried(run.search)}"
        )
    return "\n".join(f"- {line}" for line in [*lines, f"Cost in all: {spent(run.usage)}."])


def pull_title(run: Run) -> str:
    result = run.results[0]
    return f"Evolve {code(result.artifact.name, 80)}{' (unproven)' if result.verdict == 'unproven' else ''}"


def pull_body(run: Run) -> str:
    """An edit closes its issue if it fixes the reported case or, where there is none, if its gain is proven."""
    result = run.results[0]
    closes = result.reported_case == "pass" if result.reported_case else result.verdict == "improved"
    link = f"{'Closes' if closes else 'For'} #{run.issue}." if run.issue else ""
    return paragraphs(f"**{headline(run, True)}**", "The scores and the audit are in the comment below.", link)


def progress(now: Progress, time: datetime) -> str:
    done = f"{now.done:,} of at most {count(now.total, 'rollout')}. " if now.total else ""
    cost = (
        f"{dollars(now.usage.usd)} of {dollars(now.budget_usd)}" if now.usage.usd else count(now.usage.tokens, "token")
    )
    return (
        f"**Running: {now.stage[:1].lower()}{now.stage[1:]}.** Nothing in the repository has changed.\n"
        f"{done}Spent so far: {cost}. Updated {time:%H:%M} UTC.\n"
        "To stop, comment `/evolve cancel`."
    )


def refusal(error: BudwoodError) -> str:
    return paragraphs(
        f"**Not started.** {error.message}\nNothing was changed or spent.", error.hint and f"**Next:** {error.hint}"
    )


def _lead(run: Run, result: Result) -> str:
    if run.growth.no_criterion:
        return ""
    if result.verdict == "errored":
        return f"{result.error} This is not a score."
    if result.edit is None and run.search:
        return f"The search found nothing better, so no gain is claimed. {_tried(run.search)}"
    if run.control:
        return f"A control claims no gain, and is not counted as a try. The gates would say `{result.verdict}`."
    if result.edit and result.edit.tests and result.verdict == "unproven":
        return "Verdict: `unproven`. One test shows the fix, so no statistical gain is claimed. No gate failed."
    if result.verdict == "improved":
        gates = "The reported case is not fixed." if result.reported_case == "fail" else "No gate failed."
        moves = " and ".join(dict.fromkeys(_MOVES.get(move, move) for move in (run.search.moves if run.search else ())))
        return f"Verdict: `improved`. {f'The edit is {moves}. ' if moves else ''}{gates}"
    needed = {*gain.GATES, *(["critical cases"] if result.own and result.own.unscored_critical else [])}
    short = [f for f in result.findings if f.outcome == "fail" or (f.outcome == "not_run" and f.gate in needed)]
    decisive = [finding for finding in short if finding.gate not in gain.GATES and finding.outcome == "fail"] or short
    opening = "The evidence that is missing:" if result.verdict == "unproven" and decisive else ""
    return paragraphs(
        f"Verdict: `{result.verdict}`. {opening}".strip(), "\n".join(f"- {describe_finding(f)}" for f in decisive)
    )


def _tried(search: Search) -> str:
    dropped = ", ".join(f"{reason} ({number})" for reason, number in search.dropped.items())
    others = f" Edits dropped before they ran: {dropped}." if dropped else ""
    others += "".join(f" On the {finding.gate} gate: {finding.reason}" for finding in search.refused)
    halted = ", ".join(
        f"{words} ({search.halted[limit]})" for limit, words in BREACHES.items() if limit in search.halted
    )
    others += f" The sandbox stopped candidates whose code {halted}." if halted else ""
    stop = _STOPS.get(search.stopped_by, f"its budget in {search.stopped_by} was used up")
    ending = f" It stopped when {stop}." if search.stopped_by else ""
    return f"It tried {count(search.candidates, 'candidate')}.{others}{ending}"


def _next(run: Run, result: Result, on_github: bool) -> str:
    again = "comment `/evolve`" if on_github else "run `budwood evolve`"
    if run.control and result.verdict != "errored":
        return "nothing is proposed. Run it without `--control`: a search that learns from failures should beat this."
    if run.branch and on_github:
        weigh = "read the edit" if result.verdict == "improved" else "add cases or weigh the edit yourself"
        weigh = "read every line of the edit and its test" if result.edit and result.edit.tests else weigh
        return (
            f"{weigh}, then merge to adopt it. Close to decline it; it will not be proposed again. "
            "To revise it, comment `/evolve` and what to change. If you push to the branch, it is measured again."
        )
    if run.branch:
        return (
            f"the edit is one commit on {code(run.branch)}; your files are untouched. "
            f"Adopt it with {code(f'budwood skills approve {run.id}')}, or merge the branch."
        )
    if run.growth.sessions:
        name = result.artifact.name
        anew = f"comment {code(f'/dojo improve {name}')}" if on_github else "run `budwood dojo improve`"
        if result.verdict == "unproven":
            return f"a gain this small or unsure is a person's to weigh. Make the edit above yourself, or {anew}."
        return f"{'fix the cause above' if result.verdict == 'errored' else 'wait for more traces'}, then {anew}."
    if result.verdict in ("improved", "unproven"):
        return f"merge or close the open proposal, or {again} there and say what should change."
    if run.search and run.search.stopped_by not in ("", *_STOPS) and result.verdict == "no_gain":
        return f"raise the budget in {run.search.stopped_by}, or {again} again and say what should change."
    if result.verdict == "errored":
        return f"fix the cause above, then {again} again."
    return f"{kind_of(result.artifact.kind).advice}, or {again} again and say what should change."
