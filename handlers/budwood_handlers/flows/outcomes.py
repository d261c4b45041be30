"""What a pull request is told: its check's conclusion, and its one comment."""

from dataclasses import dataclass, replace

from budwood.base.errors import BudwoodError, CancelledError, InputError
from budwood.base.markdown import code, count, paragraphs
from budwood.ledger.record import Result, Run
from budwood.reports import authored
from budwood.reports.comparison import comparison_report
from budwood.reports.run import account, next_step
from budwood_handlers.flows.change import Change
from budwood_handlers.github.checks import Annotation, Conclusion, set_check
from budwood_handlers.github.pulls import PullState, edit_pull
from budwood_handlers.jobs.messages import ONE_AT_A_TIME
from budwood_handlers.jobs.tasks import Context

COMMENT = "report"
_BINDING = {"structure", "secrets", "tests", "benchmark"}
"""Of the gates that reject an edit, those that hold for a person's too."""
_ADVISORY = "**For information: this is past a limit on budwood's own edits.** That does not fail the check."


@dataclass(frozen=True)
class Outcome:
    conclusion: Conclusion | None
    """None while it is being measured."""
    text: str
    """It begins with a headline in bold."""
    run_id: str = ""
    is_quiet: bool = False
    """Not worth a comment, unless an earlier one has to be put right."""
    ending: str = ""
    """What the reader can do, or what budwood does next."""
    annotation: Annotation | None = None

    @property
    def headline(self) -> str:
        return self.text.split("**")[1]

    @property
    def whole(self) -> str:
        return paragraphs(self.text, self.ending)


def tell(context: Context, pull: PullState, outcome: Outcome, is_proposal: bool = False) -> None:
    tell_check(context, pull.head.sha, outcome)
    tell_comment(context, pull, outcome, is_proposal)


def tell_comment(context: Context, pull: PullState, outcome: Outcome, is_proposal: bool = False) -> None:
    github = context.github
    if not outcome.is_quiet or github.find_comment(pull.number, COMMENT):
        github.comment(pull.number, COMMENT, outcome.whole)
    if is_proposal and pull.body.startswith("**"):
        # Its description opens with the scores, which must not outlive their measurement.
        edit_pull(github, pull, pull.title, f"**{outcome.headline}**\n" + pull.body.partition("\n")[2])


def tell_check(context: Context, head: str, outcome: Outcome) -> None:
    title = outcome.headline.replace("`", "").rstrip(".")
    set_check(context.github, head, outcome.conclusion, title, outcome.whole, outcome.run_id, outcome.annotation)


def measured(change: Change, run: Run) -> Outcome:
    outcome = _of_run(change, run)
    return or_earlier(change, outcome) if all(result.verdict == "errored" for result in run.results) else outcome


def or_earlier(change: Change, unmeasured: Outcome) -> Outcome:
    """Keep an earlier result in place, since a neutral check would let through what a failed one had stopped."""
    if change.earlier is None:
        return unmeasured
    kept = _of_run(change, change.earlier)
    note = f"These numbers are those of run {code(kept.run_id)}. They stand, since there are no newer ones:"
    return replace(kept, text=paragraphs(kept.text, note, unmeasured.text), ending=unmeasured.ending)


def _of_run(change: Change, run: Run) -> Outcome:
    conclusions = [_conclusion(result, is_ours=run.action == "evolve" or run.is_authored) for result in run.results]
    conclusion: Conclusion = "success" if set(conclusions) == {"success"} else "neutral"
    conclusion = "failure" if "failure" in conclusions else conclusion
    since = _since(change, run)
    if run.action == "evolve" or run.is_authored:
        tell_of, next_for = (authored.account, authored.next_step) if run.is_authored else (account, next_step)
        ending = next_for(run, on_github=True)
        text = tell_of(run, on_github=True, beside=paragraphs(since, ending))
        return Outcome(conclusion, paragraphs(text, since), run.id, ending=ending)
    is_advice = any(r.verdict == "rejected" and c == "neutral" for r, c in zip(run.results, conclusions, strict=True))
    lead = (
        f"**Of {count(len(run.results), 'changed artifact')}, {_tally(conclusions)}.**" if len(run.results) > 1 else ""
    )
    lead, ending = paragraphs(lead, _ADVISORY if is_advice else ""), _next(change, run, conclusion)
    text = paragraphs(lead, comparison_report(run, beside=paragraphs(lead, since, ending)), since)
    return Outcome(conclusion, text, run.id, ending=ending)


def nothing_to_measure(change: Change) -> Outcome:
    text = paragraphs("**Nothing to measure: no existing artifact changes.**", *change.notes)
    return Outcome("neutral", text, is_quiet=not change.notes)


def broken_settings(change: Change, path: str, error: InputError) -> Outcome:
    text = paragraphs(
        f"**The settings are not valid{f', on line {error.line}' if error.line else ''}.** {error.message}",
        "No run can start while they are so. Nothing was measured or spent.",
        *change.notes,
        f"**Next:** {error.hint or 'Correct them.'} `budwood check` tries them on your machine.",
    )
    line, message = error.line or 1, error.detail
    return Outcome("failure", text, annotation=Annotation(path=path, start_line=line, end_line=line, message=message))


def conflicting(change: Change) -> Outcome:
    if change.own is None:
        text = f"**Not measured: this conflicts with the default branch.** {change.conflict}"
        return Outcome("neutral", paragraphs(text, "**Next:** resolve the conflict. Your push is then measured."))
    return Outcome(
        "neutral",
        paragraphs(
            f"**Out of date: this proposal conflicts with the default branch.** {change.conflict} "
            f"Those edits are kept, and the numbers of run {code(change.own.proposal.id)} no longer apply.",
            "**Next:** resolve the conflict, or close this and give its command again."
            if change.own.proposal.intent
            else "**Next:** resolve the conflict, or comment `/evolve` here to search again from the present text.",
        ),
    )


def under_way(change: Change, cap: str) -> Outcome:
    stop = f"{cap} To stop, comment `/evolve cancel`.".lstrip()
    if change.own is None or change.measured:
        return Outcome(None, f"**Measuring {code(change.pull.head.sha[:7])}.** {ONE_AT_A_TIME} {stop}")
    cause = "a push to this branch" if change.own.was_pushed_to else "a change to the artifact on the default branch"
    run = code(change.own.proposal.id)
    return Outcome(None, f"**Out of date: the numbers of run {run} predate {cause}.** It is measured again. {stop}")


def awaiting_a_maintainer(change: Change) -> Outcome:
    why = "comes from a fork" if change.pull.is_from_fork else "is by someone without write access"
    text = f"**Not measured: this pull request {why}.** It changes an artifact. Nothing was spent."
    ending = (
        f"**Next:** a maintainer reads {code(change.pull.head.sha[:7])}, then comments `/evolve measure`. "
        "Each later push needs that again."
    )
    return or_earlier(change, Outcome("neutral", paragraphs(text, *change.notes), ending=ending))


def stopped(error: BudwoodError) -> Outcome:
    is_cancelled = isinstance(error, CancelledError)
    reason = "it was cancelled.**" if is_cancelled else f"the run could not finish.** {error.message}"
    again = f"{error.hint} Then" if error.hint else "to try again,"
    return Outcome("neutral", f"**Not measured: {reason}", ending=f"**Next:** {again} comment `/evolve measure`.")


def _conclusion(result: Result, is_ours: bool) -> Conclusion:
    failed = {finding.gate for finding in result.findings if finding.outcome == "fail"}
    is_bound = is_ours or result.proposal or failed & _BINDING
    if result.verdict == "regressed" or (result.verdict == "rejected" and is_bound):
        return "failure"
    return "success" if result.is_shown_safe else "neutral"


def _next(change: Change, run: Run, conclusion: Conclusion) -> str:
    if run.verdict == "errored":
        return "**Next:** fix the cause above, then comment `/evolve measure`."
    if change.own is None:
        outdated = " If it is the cases that are wrong, change them first, in a pull request of their own."
        fix = f"**Next:** push a fix, and it is measured again.{outdated if run.verdict == 'regressed' else ''}"
        return fix if conclusion == "failure" else ""
    adopt = "merge to adopt the edit, " if run.verdict in ("improved", "unproven") else ""
    if change.own.proposal.intent:
        return f"**Next:** {adopt}{'or ' if adopt else ''}close to decline it."
    return f"**Next:** {adopt}close to decline it, or comment `/evolve` and what to change."


def _tally(conclusions: list[Conclusion]) -> str:
    words: dict[Conclusion, str] = {"failure": "failed", "neutral": "could not be shown safe", "success": "passed"}
    return " and ".join(f"{conclusions.count(key)} {word}" for key, word in words.items() if key in conclusions)


def _since(change: Change, run: Run) -> str:
    """Say how the numbers stand to what has happened to a proposal."""
    own = change.own
    if own is None:
        return ""
    if run.id != own.proposal.id:
        cause = ", which predate a push to this branch" if own.was_pushed_to else ""
        return f"These numbers replace those of run {code(own.proposal.id)}{cause}."
    if not own.was_pushed_to:
        return ""
    return paragraphs(
        "This branch also has a person's commits, which stay. The artifact's files are just as they were measured. "
        "For any other file, these numbers predate that push.",
        *change.notes,
    )
