"""What is said about a change written outright: a learned skill, a consolidation, a curation or an agent's write."""

from budwood.base.markdown import code, details, fenced, paragraphs
from budwood.ledger.record import EntryChange, Result, Run
from budwood.reports.audit import audit_section
from budwood.reports.layout import lay_out
from budwood.reports.room import Room
from budwood.reports.standing import missing_evidence, problem_of
from budwood.reports.wording import scores, wording_of

_COMMANDS = {"learn": "learn", "dream": "dream", "curate": "skills curate"}


def authored_report(run: Run, on_github: bool = False) -> str:
    ending = "" if run.action == "write" else next_step(run, on_github)
    return paragraphs(account(run, on_github, ending), ending)


def next_step(run: Run, on_github: bool = False) -> str:
    return f"**Next:** {_next(run, on_github)}"


def account(run: Run, on_github: bool = False, beside: str = "") -> str:
    """Give the part of a report that stays true whatever becomes of the proposal."""
    result = run.results[0]
    if run.action == "write":
        return paragraphs(
            f"**A write, gated on its structure and not measured.** {run.notes[0]}",
            audit_section(run, result),
            _diff(result, "The edit"),
        )
    is_archived = run.intent and run.intent.archived == result.artifact.path
    title = "The edit" if run.branch else "The edit, which is not proposed"
    return lay_out(
        run,
        result,
        headline(run, on_github),
        lambda room: _lead(run, result, room),
        notes=run.notes,
        diff_title="" if is_archived or (on_github and run.branch) else title,
        beside=beside,
    )


def headline(run: Run, on_github: bool = False) -> str:
    result, what = run.results[0], _what(run)
    if run.branch:
        return f"{'Ready for review' if result.verdict == 'improved' else 'Unproven'}: {what} {scores(result)}."
    endings = {
        "errored": f"the run on {what} could not finish" if result.artifact.path else "the run could not finish",
        "regressed": f"{what} {problem_of(result)}",
        "rejected": f"{what} {problem_of(result)}",
    }
    unchanged = f"no change to {code(result.artifact.path or result.artifact.name)}"
    no_gain = f"{what} {scores(result)}" if result.own else unchanged
    return f"{'No pull request' if on_github else 'No proposal'}: {endings.get(result.verdict, no_gain)}."


def pull_title(run: Run) -> str:
    artifact, intent = run.results[0].artifact, run.intent
    name = code(artifact.name, 80)
    if intent and intent.archived:
        return f"Archive {name}" if intent.archived == artifact.path else f"Merge {_absorbed(run)} into {name}"
    title = wording_of(artifact.kind).authored_title(run)
    return f"{title} (unproven)" if run.verdict == "unproven" else title


def pull_body(run: Run) -> str:
    return paragraphs(
        f"**{headline(run, True)}**",
        "The evidence and the audit are in the comment below.",
        f"For #{run.issue}." if run.issue else "",
    )


def _what(run: Run) -> str:
    result, intent = run.results[0], run.intent
    name = code(result.artifact.name)
    if intent and intent.archived:
        return (
            f"archiving {name}"
            if intent.archived == result.artifact.path
            else f"{name}, with {_absorbed(run)} merged in,"
        )
    return wording_of(result.artifact.kind).authored_subject(run)


def _absorbed(run: Run) -> str:
    assert run.intent
    return code(run.intent.archived.split("/")[-2], 80)


def _lead(run: Run, result: Result, room: Room) -> str:
    entries = room.bullets([_entry_line(change) for change in run.intent.entries]) if run.intent else ""
    if result.verdict not in ("unproven", "no_gain"):
        return entries
    opening = "No gain is claimed." if result.verdict == "unproven" else ""
    return paragraphs(entries, opening, missing_evidence(result, room))


def _entry_line(change: EntryChange) -> str:
    old, new, note = code(change.old, 400), code(change.new, 400), code(change.note)
    return {
        "promoted": f"New lasting fact: {new}",
        "superseded": f"Removed as outdated by {note}: {old}" + (f". In its place: {new}" if change.new else ""),
        "removed": f"Removed as a repeat: {old}",
        "reworded": f"Reworded: {old} is now {new}",
    }[change.kind]


def _diff(result: Result, title: str) -> str:
    return details(title, fenced(result.edit.diff, "diff")) if result.edit else ""


def _next(run: Run, on_github: bool) -> str:
    if run.branch and on_github:
        return "read the change, then merge to adopt it, or close to decline it."
    if run.branch:
        return f"adopt it with {code(f'budwood skills approve {run.id}')}, or merge {code(run.branch)}."
    again = f"comment `/{_COMMANDS[run.action]}`" if on_github else f"run `budwood {_COMMANDS[run.action]}`"
    if run.verdict == "errored":
        return f"fix the cause above, then {again} again."
    if run.action == "learn":
        return f"to try again, {again} with fuller sources, or say what the skill should cover."
    if run.action == "dream" and run.verdict != "no_gain":
        return "nothing was changed. To make any of these changes yourself, use `budwood memory`."
    return "nothing was changed, and there is nothing to review."
