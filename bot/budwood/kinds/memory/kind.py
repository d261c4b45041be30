"""A memory is changed outright and never by a search. It is measured as the system message of its questions."""

from collections.abc import Sequence

from budwood.artifacts.model import PassedOver
from budwood.catalog.catalog import Catalog, Finder
from budwood.catalog.entry import Entry
from budwood.config.settings import Settings
from budwood.harnesses.coverage import find_gaps
from budwood.kinds.memory.discovery import memory_entries, other_memories
from budwood.ledger.record import Result
from budwood.pipeline.context import RunContext
from budwood.pipeline.kind import Kind, Subject
from budwood.pipeline.neighbours import Neighbourhood, related_to, survey
from budwood.reports.wording import Wording


class MemoryFinder(Finder):
    def find(self, catalog: Catalog, settings: Settings) -> list[Entry]:
        return []

    def changed(self, base: Catalog, head: Catalog, paths: Sequence[str]) -> list[tuple[Entry, Entry]]:
        return []

    def only_checked(self, catalog: Catalog) -> tuple[list[Entry], list[PassedOver]]:
        used = memory_entries(catalog.tree)
        return used, other_memories(catalog.tree, used)


class MemoryKind(Kind):
    has_written_cases = False

    def neighbourhood(self, context: RunContext, entry: Entry, changed: Entry | None) -> Neighbourhood:
        return survey(context, related_to(context.catalog, entry, changed))

    def gaps(self, context: RunContext, subject: Subject) -> list[str]:
        return find_gaps(*subject.versions, subject.cases, subject.to_run, context.harness)


class MemoryWording(Wording):
    def reach(self, result: Result) -> str:
        return "every session that loads this memory"


FINDER = MemoryFinder()
KIND = MemoryKind()
WORDING = MemoryWording()
