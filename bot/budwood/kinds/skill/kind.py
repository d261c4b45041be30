"""A skill is scored on its own cases, and beside the skills that are related to it."""

from collections.abc import Sequence

from budwood.catalog.catalog import Catalog, Finder
from budwood.catalog.entry import Entry
from budwood.config.settings import Settings
from budwood.harnesses.coverage import find_gaps
from budwood.ledger.record import Result
from budwood.pipeline.context import RunContext
from budwood.pipeline.kind import Kind, Subject
from budwood.pipeline.neighbours import Neighbourhood, related_to, survey
from budwood.reports.wording import Wording


class SkillFinder(Finder):
    def find(self, catalog: Catalog, settings: Settings) -> list[Entry]:
        return catalog.entries

    def changed(self, base: Catalog, head: Catalog, paths: Sequence[str]) -> list[tuple[Entry, Entry]]:
        touched = {entry.artifact.path for catalog in (base, head) for entry in catalog.touched_by(paths)}
        pairs = [(entry, head.successor(entry, base)) for entry in base.entries if entry.artifact.path in touched]
        return [(entry, successor) for entry, successor in pairs if successor and successor.version != entry.version]


class SkillKind(Kind):
    is_picked = True
    can_be_absent = True
    may_merge_itself = True

    def likely_neighbours(self, catalog: Catalog, entry: Entry, settings: Settings) -> list[tuple[Entry, int]]:
        near = [other for other, _ in related_to(catalog, entry) if other.is_usable and other.cases]
        return [(other, min(len(other.cases), settings.neighbour_cases)) for other in near[: settings.max_neighbours]]

    def neighbourhood(self, context: RunContext, entry: Entry, changed: Entry | None) -> Neighbourhood:
        return survey(context, related_to(context.catalog, entry, changed))

    def gaps(self, context: RunContext, subject: Subject) -> list[str]:
        return find_gaps(*subject.versions, subject.cases, subject.to_run, context.harness)


class SkillWording(Wording):
    advice = "add cases that the skill fails"

    def reach(self, result: Result) -> str:
        is_description = result.edit and "front matter" in result.edit.sections
        return "which requests load this skill" if is_description else "every task that loads this skill"


FINDER = SkillFinder()
KIND = SkillKind()
WORDING = SkillWording()
