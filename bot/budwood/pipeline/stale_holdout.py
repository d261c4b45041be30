"""When held-out cases have stopped being a fair test."""

from collections.abc import Sequence
from datetime import timedelta

from budwood.artifacts.changes import plain_lines
from budwood.cases.model import Case
from budwood.catalog.entry import Entry
from budwood.ledger.past import WORN_AT_LOOKS, Past
from budwood.pipeline.context import RunContext

_STALE_AFTER = timedelta(days=180)
_STALE_NEW_LINES = 0.25


def spent_cases(context: RunContext, entry: Entry, past: Past, held_out: Sequence[Case]) -> tuple[list[Case], str]:
    """Give the held-out cases that are worn or stale, and a clause that says why."""
    if (looks := past.looks(held_out)) >= WORN_AT_LOOKS:
        return list(held_out), f"worn ({looks} searches were measured on them)"
    committed = {case.key for case in entry.cases}
    old = [case for case in held_out if case.key in committed]
    written = context.repository.last_changed(context.base, entry.case_files)
    if not old or written is None or context.time - written <= _STALE_AFTER:
        return [], ""
    then = context.repository.tree(context.repository.last_commit(context.base, entry.case_files))
    if entry.artifact.path not in then.paths:
        return [], ""
    known = set(plain_lines(then.read(entry.artifact.path).decode(errors="replace")))
    lines = plain_lines(entry.usable_version().text)
    new = sum(line not in known for line in lines) / len(lines)
    why = f"stale (last changed on {written:%Y-%m-%d}, and {new:.0%} of the skill's lines are newer)"
    return (old, why) if new >= _STALE_NEW_LINES else ([], "")
