"""What is said about a search: while it runs, when it is refused, and when it ends."""

from datetime import datetime

from budwood.base.errors import BudwoodError
from budwood.base.markdown import code, count, paragraphs
from budwood.base.numbers import dollars
from budwood.base.prose import prose, shortened, title_words
from budwood.gates.comparison import change_in
from budwood.ledger.record import Result, Run
from budwood.pipeline.environment import Progress
from budwood.reports import shrink, standing
from budwood.reports.conduct import cost_of, tried
from budwood.reports.layout import lay_out
from budwood.reports.room import Room
from budwood.reports.wording import wording_of

_BUDGETS = {"rollouts": "`max_rollouts`"} | {unit: f"the budget in {unit}" for unit in ("tokens", "dollars", "minutes")}


def report(run: Run, on_github: bool = False, merged_as: str | None = None) -> str:
    """Verdict first, then evidence, then what the reader can do."""
    ending = next_step(run, on_github)
    if merged_as:
        ending = (
            f"**Merged as `{merged_as[:7]}`**, since `skills.write_approval` is off. "
            f"`budwood revert {run.id}` undoes it."
        )
    return paragraphs(account(run, on_github, ending), ending)


def account(run: Run, on_github: bool = False, beside: str = "") -> str:
    """Give the part of a report that stays true whatever becomes of the proposal. `beside` is to show with it."""
    result = run.results[0]
    if run.question:
        return paragraphs(
            f"**{headline(run)}**\nThe request is too open to test as it stands, so nothing was searched or changed.",
            f"A model asks: “{prose(shortened(run.question, 100))}”",
            f"Spent: {cost_of(run)}.",
        )
    title = "The edit" if run.branch or run.unmeasured else "The best edit, which is not proposed"
    is_a_search = not result.shrink or result.verdict == "errored"
    return lay_out(
        run,
        result,
        headline(run, on_github),
        lambda room: _lead(run, result, room) if is_a_search else _lead_of_a_shrink(result, room),
        notes=[*run.notes, *(run.growth.notes if result.own is None else ())],
        diff_title="" if on_github and run.branch else title,
        beside=beside,
    )


def next_step(run: Run, on_github: bool = False) -> str:
    return f"**Next:** {_next(run, run.results[0], on_github)}"


def headline(run: Run, on_github: bool = False) -> str:
    result = run.results[0]
    name, nothing = code(result.artifact.name), "No pull request" if on_github else "No proposal"
    if run.question:
        return f"One question before changing {name}."
    if run.control and result.verdict != "errored":
        found = wording_of(result.artifact.kind).scores(result)
        return (
            f"Control: with random edits, {name} {found}." if result.edit else f"Control: no random edit helped {name}."
        )
    if result.shrink and result.verdict in ("improved", "unproven", "no_gain"):
        return shrink.headline(result, bool(run.branch), nothing)
    if result.verdict in ("improved", "unproven"):
        opening, claim = _claim(run, result)
        return f"{opening if run.branch else 'Not proposed'}: {claim}."
    if run.growth.no_criterion:
        return f"Not searched: {name} has no observable success criterion."
    if result.verdict == "errored":
        return f"Not measured: the run on {name} could not finish."
    if result.verdict != "no_gain":
        return f"{nothing}: the best edit to {name} {standing.problem_of(result)}."
    if result.edit is None:
        return f"{nothing}: no change to {name}."
    if result.target:
        return f"{nothing}: the best edit to {name} did not help."
    return f"{nothing}: no gain on held-out cases."


def _claim(run: Run, result: Result) -> tuple[str, str]:
    """Give a headline's first words, and what it says of an edit that failed nothing."""
    name, wording = code(result.artifact.name), wording_of(result.artifact.kind)
    wanted = "what was asked" if run.request else "what its goal says"
    if standing.is_fixed(result):
        return "Fixed", f"{name} now does {wanted}"
    if result.target and result.verdict == "improved":
        return "Partly fixed", f"{name} does {wanted} more often"
    if standing.showed_no_problem(result):
        return "Unproven", f"the old {name} {standing.how_it_shows(result)} the problem on these cases"
    if result.target and standing.is_in_doubt(result):
        return "Unproven", f"the edit to {name} may do harm elsewhere"
    if result.target and result.reported_case == "pass":
        return "Unproven", f"{name} now passes the reported request, but a wider fix is not shown"
    if result.target:
        return "Unproven", f"{name} was changed, but is not shown to be fixed"
    if _is_only_as_asked(run, result):
        return "Unproven", f"{name} was changed as asked, and nothing was found to be worse"
    return "Ready for review" if result.verdict == "improved" else "Unproven", f"{name} {wording.scores(result)}"


def _is_only_as_asked(run: Run, result: Result) -> bool:
    change = change_in(result.own.telling) if result.own else None
    is_untested = not result.target and result.reported_case is None and not standing.is_in_doubt(result)
    return bool(run.request) and is_untested and result.verdict == "unproven" and not (change and change.size > 0)


def pull_title(run: Run) -> str:
    result = run.results[0]
    purpose = result.target.behavior if result.target else run.request.strip().partition("\n")[0]
    words = title_words(purpose, 12).rstrip(".")
    ending = " (unproven)" if result.verdict == "unproven" else ""
    if result.shrink:
        return f"Shrink {code(result.artifact.name, 80)}{ending}"
    return f"Evolve {code(result.artifact.name, 80)}{f': {words}' if words else ''}{ending}"


def pull_body(run: Run) -> str:
    """An edit closes its issue if its goal is shown to be fixed or, with none, if it fixes the reported case."""
    result = run.results[0]
    closes = standing.is_fixed(result) if result.target else result.reported_case == "pass"
    return paragraphs(
        f"**{headline(run, True)}**",
        Room(60).quote("**Asked:**", run.request) if run.request else "",
        "The scores and the audit are in the comment below.",
        f"{'Closes' if closes else 'For'} #{run.issue}." if run.issue else "",
    )


def progress(now: Progress, time: datetime) -> str:
    done = f"{now.done:,} of at most {count(now.total, 'case run')}. " if now.total else ""
    cost = (
        f"{dollars(now.usage.usd)} of {dollars(now.budget_usd)}" if now.usage.usd else count(now.usage.tokens, "token")
    )
    return (
        f"**Running: {now.stage[:1].lower()}{now.stage[1:]}.** Nothing in the repository has changed.\n"
        f"{done}Spent so far: {cost}. Updated {time:%H:%M} UTC.\n"
        + f"{now.cap} To stop, comment `/evolve cancel`.".lstrip()
    )


def refusal(error: BudwoodError) -> str:
    return paragraphs(
        f"**Not started.** {error.message}\nNothing was changed or spent.", error.hint and f"**Next:** {error.hint}"
    )


def _lead(run: Run, result: Result, room: Room) -> str:
    if result.verdict == "errored":
        return "The search found an edit, which is kept." if run.unmeasured else ""
    if run.control and result.edit:
        return "A control claims no gain, and is not counted as an attempt."
    lines = []
    if standing.showed_no_problem(result):
        lines.append("So no gain can be shown." if result.verdict == "unproven" else standing.no_problem_note(result))
        if run.branch:
            lines.append("The edit is still proposed, as asked.")
    if result.edit is None:
        if run.search:
            lines.append(f"The search found nothing better, so no gain is claimed. {room.trim(tried(run.search), 2)}")
        return " ".join(lines)
    if result.edit.tests and result.verdict == "unproven":
        return "One test shows the fix, so no statistical gain is claimed."
    if run.request and not result.target and result.reported_case is None:
        lines.append("No case tests the request itself.")
    if result.verdict not in ("unproven", "no_gain") or _is_only_as_asked(run, result):
        return " ".join(lines)
    missing = standing.missing_evidence(result, room)
    return paragraphs(" ".join(lines), "The evidence that is missing:" if missing and run.branch else "", missing)


def _lead_of_a_shrink(result: Result, room: Room) -> str:
    return standing.missing_evidence(result, room) if result.verdict in ("unproven", "no_gain") else ""


def _next(run: Run, result: Result, on_github: bool) -> str:
    if run.unmeasured:
        how = (
            f"comment {code(f'/evolve measure {run.id}')}" if on_github else f"run {code(f'budwood measure {run.id}')}"
        )
        return f"{how} once the cause is fixed. That measures this edit, with no new search."
    if run.question:
        name = result.artifact.name
        how = f"comment {code(f'/evolve {name}')}" if on_github else f"run {code(f'budwood evolve {name} --report')}"
        return f"{how} with a request that went wrong, and what was wrong with its answer."
    if run.control and result.verdict != "errored":
        return "nothing is proposed. Run it without `--control`: a search that learns from failures should beat this."
    if run.branch and on_github:
        weigh = "weigh the edit, then " if run.is_draft else ""
        weigh = "read every line of the edit and its test, then " if result.edit and result.edit.tests else weigh
        return f"{weigh}merge, close to decline, or comment `/evolve` and what to change."
    if run.branch:
        return f"adopt it with {code(f'budwood skills approve {run.id}')}, or merge {code(run.branch)}."
    return _next_attempt(run, result, on_github)


def _next_attempt(run: Run, result: Result, on_github: bool) -> str:
    again = "comment `/evolve`" if on_github else "run `budwood evolve`"
    if result.shrink:
        command = f"evolve {result.artifact.name} --shrink"
        again = f"comment {code(f'/{command}')}" if on_github else f"run {code(f'budwood {command}')}"
        if result.verdict in ("no_gain", "regressed"):
            return shrink.advice(result, again)
    if run.growth.sessions:
        name = result.artifact.name
        anew = f"comment {code(f'/dojo improve {name}')}" if on_github else "run `budwood dojo improve`"
        if result.verdict == "unproven":
            return f"a gain this small or unsure is a person's to weigh. Make the edit above yourself, or {anew}."
        return f"{'fix the cause above' if result.verdict == 'errored' else 'wait for more traces'}, then {anew}."
    if result.verdict in ("improved", "unproven"):
        return f"merge or close the open proposal, or {again} there and say what should change."
    if run.search and run.search.stopped_by in _BUDGETS and result.verdict == "no_gain":
        return f"raise {_BUDGETS[run.search.stopped_by]}, or {again} again and say what should change."
    if result.verdict == "errored":
        return f"fix the cause above, then {again} again."
    if result.verdict in ("regressed", "rejected"):
        return f"{again} again, and say what must stay as it is."
    if result.target:
        return f"{again} again with another example, or say how the text should change."
    return f"{wording_of(result.artifact.kind).advice}, or {again} again and say what should change."
