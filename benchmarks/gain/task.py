"""A skill and its cases, run the same way whichever arm asks."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from budwood.artifacts.model import Version
from budwood.base.errors import InputError
from budwood.cases.model import Case
from budwood.cases.splits import assign_splits, in_split
from budwood.catalog.catalog import Catalog
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.rollouts import Harness
from budwood.models.calls import Ask
from budwood.repository.tree import FolderTree


@dataclass(frozen=True)
class Task:
    """All that an arm is given. The cases that score its result are not here."""

    name: str
    baseline: Version
    train: tuple[Case, ...]
    val: tuple[Case, ...]
    harness: Harness

    def version(self, text: str) -> Version:
        return self.baseline.with_files({self.baseline.main: text})

    def run(self, text: str, cases: Sequence[Case], ask: Ask) -> list[Outcome]:
        return self.harness.run([(self.version(text), case, uuid.uuid4().hex) for case in cases], ask)


def read_task(folder: Path, concurrency: int, tuning: bool) -> tuple[Task, tuple[Case, ...]]:
    """Give a repository's one skill, and the cases to score it on.

    For tuning those are the validation cases, and two fifths of the training cases take their place in the search.
    """
    entries, harness = Catalog(FolderTree(folder)).entries, Harness(concurrency=concurrency)
    if len(entries) != 1:
        raise InputError(f"{folder} has {len(entries)} skills.", "Give a folder with one.")
    cases = assign_splits(filter(harness.can_score, entries[0].cases))
    if harness.runs_code(cases):
        raise InputError(f"Cases in {folder} run commands, and this benchmark has no sandbox.", "Give chat cases.")
    train, val, scored = (in_split(cases, split) for split in ("train", "val", "holdout"))
    if tuning:
        cut = len(train) * 3 // 5
        train, val, scored = train[:cut], train[cut:], val
    if not (train and val and scored):
        raise InputError(f"{folder} lacks training, validation or held-out cases.", "Add some of each.")
    return Task(folder.resolve().name, entries[0].usable_version(), train, val, harness), scored
