"""Staged writes on GitHub, and `/skills archive`, `restore` and `pin`.

budwood never pushes to the default branch. Each of these lands as a pull request, which it merges if the rules allow.
"""

from datetime import UTC, datetime
from typing import Literal

from budwood.base.errors import InputError
from budwood.base.markdown import code, fenced, paragraphs, plain
from budwood.features.writes.operations import Shelving
from budwood.features.writes.review import trials, write_diff
from budwood.features.writes.run import Trial, prepare, require_current, settle, without_file
from budwood.features.writes.waiting import waiting_writes
from budwood.ledger.record import Event
from budwood.ledger.store import Ledger
from budwood.models.journal import pin
from budwood.reports.authored import authored_report
from budwood.repository.git import RemoteError
from budwood_handlers.flows.checks import queue_review
from budwood_handlers.flows.ours import default_tip, fetch_head, landing_branch
from budwood_handlers.github.events import Pull
from budwood_handlers.github.merging import Merge, merge_pull
from budwood_handlers.github.pulls import PullState, read_pull
from budwood_handlers.jobs.tasks import Context
from budwood_handlers.slash import Request, command


def waiting(context: Context, ledger: Ledger) -> list[Trial]:
    tip = _tip(context)
    return trials(context.repository, waiting_writes(context.repository, ledger, tip), tip)


def show_diff(context: Context, ledger: Ledger, run: str, characters: int) -> None:
    if trial := _find(context, ledger, run):
        diff = write_diff(context.repository, trial)
        rest = "That is only its beginning. `budwood skills diff` prints it all." if len(diff) > characters else ""
        lead = f"**What write {code(trial.write.id)} changes:**"
        context.say(
            paragraphs(
                lead, fenced(diff, "diff", characters), rest, trial.obstacle and f"It is out of date. {trial.obstacle}"
            )
        )


def approve(context: Context, ledger: Ledger, run: str) -> None:
    if trial := _find(context, ledger, run):
        _land(context, ledger, trial)


def reject(context: Context, ledger: Ledger, run: str) -> None:
    trial = _find(context, ledger, run)
    if trial is None:
        return
    removal, where = without_file(context.repository, trial.write, _tip(context)), ""
    if removal:
        body = f"Write {code(trial.write.id)} was rejected, so Hermes should not apply it either."
        pull, head = _open(context, f"budwood/reject-{run}", removal, "Remove a rejected write", body)
        pull, _ = _merge(context, pull, head)
        where = f" #{pull.number} {'removed' if pull.landed else 'is open, and removes'} its file."
    settle(context.repository, ledger, trial, Event(run=run, kind="declined", time=datetime.now(UTC)))
    context.say(f"**Declined {code(trial.write.id)}.**{where}")


@command("skills archive", "Move a skill to `.archive`", "NAME")
def archive(request: Request, context: Context) -> None:
    _shelve("archive", request, context)


@command("skills restore", "Bring an archived skill back", "NAME")
def restore(request: Request, context: Context) -> None:
    _shelve("restore", request, context)


@command("skills pin", "Keep a skill from being archived, evolved or changed unattended", "NAME [off]")
def pin_skill(request: Request, context: Context) -> None:
    _shelve(
        "unpin" if request.command.argument.lower().split()[1:2] in (["off"], ["--off"]) else "pin", request, context
    )


def _shelve(action: Literal["archive", "restore", "pin", "unpin"], request: Request, context: Context) -> None:
    name = request.command.word
    if not name:
        raise InputError(f"`/{request.command.name}` needs a skill's name.")
    now = datetime.fromisoformat(pin(context.journal, "time", datetime.now(UTC).isoformat))
    trial = prepare(context.repository, _tip(context), [Shelving(action=action, name=name)], context.run_id, now)
    if trial.write.head == trial.write.base:
        context.say(f"**Nothing to do: {code(name)} is {'already' if action == 'pin' else 'not'} pinned.**")
    else:
        _land(context, Ledger(context.repository), trial)


def _tip(context: Context) -> str:
    """Pinned, so that a job that is begun again makes the same commit."""
    return pin(context.journal, "base", lambda: default_tip(context))


def _find(context: Context, ledger: Ledger, run: str) -> Trial | None:
    trial = next((each for each in waiting(context, ledger) if each.run.id == run), None)
    if trial is None:
        context.say(f"**Write {code(run)} has been {'merged' if ledger.event(run, 'merged') else 'declined'}.**")
    return trial


def _land(context: Context, ledger: Ledger, trial: Trial) -> None:
    run, title = trial.run, plain(trial.write.summary, 100)
    branch, body = landing_branch(run.id, context.run_id), authored_report(run, on_github=True)
    opened, head = _open(context, branch, require_current(trial), code(title), body)
    trial = trial.as_committed(head)
    pull, attempt = _merge(context, opened, head)
    if pull.landed and pull.merged_at:
        context.repository.refresh(context.github.details.default_branch)
        parent = context.repository.resolve(f"{pull.landed}^")
        merge = Event(
            run=run.id, kind="merged", time=pull.merged_at, commit=pull.landed, parent=parent, pull=pull.number
        )
        settle(context.repository, ledger, trial, merge)
        context.say(f"**Merged #{pull.number}: {code(title)}.** To revert it, comment `/evolve revert {run.id}`.")
        return
    ledger.add(trial.run)  # Its merge is recorded when it comes.
    if attempt.state == "queued":
        context.say(f"**Sent #{pull.number} to the merge queue: {code(title)}.**")
    else:
        lead = f"**Opened #{pull.number}, which GitHub would not merge:** {code(attempt.reason, 300)}"
        context.say(paragraphs(lead, "**Next:** meet that rule, and merge it."))


def _open(context: Context, branch: str, draft: str, title: str, body: str) -> tuple[Pull, str]:
    """Give the pull request, and the one commit that may be merged, whatever has been pushed to it since."""
    github, repository = context.github, context.repository
    if found := github.find_pull(branch):
        head = fetch_head(context, read_pull(github, found.number))
        return found, head if repository.is_copy(head, draft) else draft
    made = repository.move_branch(branch, draft, None)
    if made is None:
        raise RemoteError(f"The branch {code(branch)} could not be made.", "Delete any branch of that name.")
    return github.open_pull(branch, github.details.default_branch, title, body), made


def _merge(context: Context, pull: Pull, head: str) -> tuple[PullState, Merge]:
    attempt = merge_pull(context.github, pull.number, head, is_asked_for=True)
    if attempt.state == "merged":
        context.repository.delete_branch(pull.head.ref, head)
    else:
        queue_review(context, pull)
    return read_pull(context.github, pull.number), attempt
