"""A skill or a list of tools, with its cases, and its text in the shapes that the arms edit."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from budwood.artifacts.model import Version
from budwood.base.errors import InputError
from budwood.cases.model import Case
from budwood.cases.splits import assign_splits, in_split
from budwood.catalog.catalog import Catalog
from budwood.catalog.parts import joined
from budwood.harnesses.rollouts import Harness
from budwood.kinds.tool.listing import described, tools_of
from budwood.kinds.tool.model import ITSELF
from budwood.repository.tree import FolderTree

_FRONT_MATTER = re.compile(r"\ufeff?---\r?\n.*?\n---[ \t]*(?:\r?\n)+", re.S)
_ABOUT_TOOLS = (
    "# Tool descriptions\n\nAn agent chooses a tool from these descriptions alone. All the text under a tool's heading "
    "is that tool's description, and no other text reaches the agent. The headings must stay as they are.\n"
)


@dataclass(frozen=True)
class Task:
    """All that an arm is given. The cases that score its result are not here."""

    name: str
    baseline: Version
    train: tuple[Case, ...]
    val: tuple[Case, ...]
    harness: Harness

    @property
    def is_tools(self) -> bool:
        return self.baseline.kind == "tool"

    def components(self, version: Version) -> dict[str, str]:
        """Give each tool's description, or a skill without its front matter."""
        if self.is_tools:
            return {name: tool.description for name, tool in tools_of(version).items()}
        return {"skill": version.text.removeprefix(_front_matter(version.text))}

    def from_components(self, components: Mapping[str, str]) -> Version:
        """A tool with no new description keeps its own."""
        if self.is_tools:
            wanted = {(name, ITSELF): text for name, text in components.items() if text.strip()}
            return described(self.baseline, wanted) or self.baseline
        return self.from_document(_front_matter(self.baseline.text) + components["skill"])

    @property
    def document(self) -> str:
        """Give the skill's file, or a section for each tool."""
        if not self.is_tools:
            return self.baseline.text
        return _ABOUT_TOOLS + "".join(f"\n## {n}\n\n{text}\n" for n, text in self.components(self.baseline).items())

    def from_document(self, text: str) -> Version:
        if not self.is_tools:
            if text.strip() == self.baseline.text.strip():
                return self.baseline
            return self.baseline.with_files({self.baseline.main: text if text.endswith("\n") else f"{text}\n"})
        sections = dict.fromkeys(tools_of(self.baseline), "")
        heading = rf"^#+ +`?({'|'.join(map(re.escape, sections))})`?[ \t\r]*$"
        _, *pieces = re.split(heading, re.sub(r"<!--.*?-->", "", text), flags=re.M)
        for name, description in zip(pieces[::2], pieces[1::2], strict=True):
            sections[name] += description
        return self.from_components(sections)

    def permitted(self, version: Version) -> Version:
        """Of a list of tools only the tools' own descriptions may change, though budwood can edit a parameter's."""
        return self.from_components(self.components(version)) if self.is_tools else version


def _front_matter(text: str) -> str:
    return found[0] if (found := _FRONT_MATTER.match(text)) else ""


def read_task(folder: Path, harness: Harness, tuning: bool) -> tuple[Task, tuple[Case, ...]]:
    """Give a repository's one skill or list of tools, and the cases to score it on.

    For tuning those are the validation cases, and two fifths of the training cases take their place in the search.
    """
    entries = Catalog(FolderTree(folder)).scored_entries
    if len({entry.artifact.family for entry in entries}) != 1:
        raise InputError(f"{folder} does not hold exactly one skill or list of tools.", "Give a folder that does.")
    entry = joined(entries)
    cases = assign_splits(filter(harness.can_score, entry.cases))
    if harness.runs_code(cases):
        raise InputError(f"Cases in {folder} run commands, and this benchmark has no sandbox.", "Give chat cases.")
    train, val, scored = (in_split(cases, split) for split in ("train", "val", "holdout"))
    if any(map(harness.is_judged, cases)):
        raise InputError(
            f"Cases in {folder} need a judge, and this benchmark scores without one.", "Give typed checks."
        )
    if tuning:
        cut = len(train) * 3 // 5
        train, val, scored = train[:cut], train[cut:], val
    if not (train and val and scored):
        raise InputError(f"{folder} lacks training, validation or held-out cases.", "Add some of each.")
    return Task(folder.resolve().name, entry.usable_version(), train, val, harness), scored
