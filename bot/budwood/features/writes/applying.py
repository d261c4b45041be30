"""From operations to one commit, which is on no branch yet."""

from collections.abc import Sequence
from datetime import datetime

from budwood.base.markdown import plain
from budwood.config.settings import read_settings
from budwood.features.writes.archive import apply_shelving
from budwood.features.writes.memory import apply_to_memory
from budwood.features.writes.operations import MemoryOperation, Operation, Shelving, SkillOperation, subject_of
from budwood.features.writes.skills import apply_to_skill
from budwood.repository.draft import Draft
from budwood.repository.git import Repository

_VERBS = {
    "delete": "Archive",
    "write_file": "Write a file of",
    "remove_file": "Remove a file of",
    "add": "Add an entry to",
    "replace": "Replace an entry of",
    "remove": "Remove an entry from",
}


def apply(
    repository: Repository, base: str, operations: Sequence[Operation], now: datetime, home: str | None = None
) -> str:
    """All are carried out, or an error is raised. If they change nothing, the commit is `base`.

    A pending file that is replayed gives the Hermes `home` that it is in.
    """
    draft, settings = Draft(repository, base), read_settings(repository.tree(base))
    for operation in operations:
        if isinstance(operation, SkillOperation):
            apply_to_skill(draft, operation, settings, home or "", now)
        elif isinstance(operation, Shelving):
            apply_shelving(draft, operation, settings, now)
    on_memory = [each for each in operations if isinstance(each, MemoryOperation)]
    apply_to_memory(draft, on_memory, settings, home or "", is_replay=home is not None)
    return draft.commit(describe(operations), now)


def describe(operations: Sequence[Operation]) -> str:
    first = operations[0]
    subject = f"{first.target.upper()}.md" if isinstance(first, MemoryOperation) else subject_of(first)
    verb = _VERBS.get(first.action, first.action.capitalize()) if len(operations) == 1 else "Update"
    return plain(f"{verb} {subject}", 100)
