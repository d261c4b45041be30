"""All that waits for a person, as one list: measured proposals and staged writes."""

from collections.abc import Sequence
from typing import Any

from budwood.base.errors import InputError
from budwood.base.markdown import cell, code, listed, plain
from budwood.features.writes.run import Trial, try_on
from budwood.features.writes.waiting import Write
from budwood.ledger.record import Run
from budwood.pipeline.proposals import choose, names_of
from budwood.reports.summary import result_summary
from budwood.repository.git import Repository


def trials(repository: Repository, writes: Sequence[Write], tip: str) -> list[Trial]:
    """A write that has come about some other way, as by a merge of its branch, is no longer waiting."""
    found: list[Trial] = []
    for write in writes:
        trial = try_on(repository, write, tip, [each.write for each in found if not each.obstacle])
        if trial.obstacle or trial.waits_for or write.file or trial.run.head != tip:
            found.append(trial)
    return found


def choose_waiting(proposals: list[Run], waiting: Sequence[Trial], wanted: str) -> Run | Trial:
    """Pick by an id, a branch or an artifact. With no name, pick the only one."""
    if not waiting:
        return choose(proposals, wanted)
    everything: list[Run | Trial] = [*proposals, *waiting]
    found = [each for each in everything if not wanted or wanted.casefold() in _names(each)]
    if len(found) == 1:
        return found[0]
    choices = listed((_label(each) for each in found or everything), 20)
    raise InputError(
        "Several are waiting." if found else f"Nothing that waits matches {code(wanted)}.", f"Name one of {choices}."
    )


def write_row(trial: Trial) -> dict[str, Any]:
    """The fields are public, and those of a proposal's row are among them."""
    write = trial.write
    facts = {"run": write.id, "branch": write.branch, "file": write.file, "summary": plain(write.summary, 200)}
    return (
        result_summary(trial.run, trial.run.results[0])
        | facts
        | {"out_of_date": bool(trial.obstacle), "error": trial.obstacle or None, "waits_for": list(trial.waits_for)}
    )


def write_place(trial: Trial) -> str:
    place = f"{cell(trial.write.branch or trial.write.file)}: {cell(trial.write.summary or 'unreadable')}"
    return f"{place}, after {listed(trial.waits_for)}" if trial.waits_for else place


def write_diff(repository: Repository, trial: Trial) -> str:
    """Give what approving it would change, or else what it was to change."""
    if trial.write.fault:
        raise InputError(trial.write.fault, "Reject it, or correct the file.")
    return repository.diff(trial.run.base, trial.run.head or trial.run.base)


def _names(each: Run | Trial) -> set[str]:
    if isinstance(each, Run):
        return names_of(each)
    return names_of(each.run) | {name.casefold() for name in (each.write.id, each.write.branch or "")}


def _label(each: Run | Trial) -> str:
    name, run = (each.id, each) if isinstance(each, Run) else (each.write.id, each.run)
    return f"{name} ({run.results[0].artifact.name})"
