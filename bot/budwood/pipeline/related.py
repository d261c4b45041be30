"""Which other skills a change is measured on."""

from dataclasses import dataclass, field, replace

from budwood.base.markdown import listed
from budwood.cases.model import Case
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.catalog.related import neighbours
from budwood.harnesses.rollouts import Harness
from budwood.pipeline.context import RunContext


@dataclass(frozen=True)
class Related:
    entry: Entry
    relation: str
    cases: list[Case]


@dataclass
class RelatedArtifacts:
    measured: list[Related] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)

    def keep_scorable(self, harness: Harness) -> None:
        """Leave out the cases whose every check has been set aside, and the related skills that are left with none."""
        kept = [replace(each, cases=list(filter(harness.can_score, each.cases))) for each in self.measured]
        self.measured = [each for each in kept if each.cases]
        if emptied := [each.entry.artifact.name for each in kept if not each.cases]:
            self.gaps.append(f"Related skills whose checks all need files or tools: {listed(emptied)}.")


def survey(context: RunContext, related: list[tuple[Entry, str]]) -> RelatedArtifacts:
    """Choose the related skills to measure and their cases, and say why the others are left out."""
    found = RelatedArtifacts()
    left_out: dict[str, list[str]] = {}
    for entry, relation in related:
        cases = [case for case in entry.cases if context.harness.can_score(case)] if entry.is_usable else []
        if not cases:
            why = "that have no usable cases"
        elif context.harness.runs_code(cases) and not context.environment.sandbox.runs_untrusted_code:
            why = "whose cases need a container"
        elif len(found.measured) >= context.settings.max_neighbours:
            why = "left out for the budget" if "neighbours" in context.gave_up else "beyond `max_neighbours`"
        else:
            keys = set(sorted({case.key for case in cases})[: context.settings.neighbour_cases])
            found.measured.append(Related(entry, relation, [c for c in cases if c.critical or c.key in keys]))
            continue
        left_out.setdefault(why, []).append(entry.artifact.name)
    found.gaps += [f"Related skills {why}: {listed(names)}." for why, names in left_out.items()]
    return found


def related_to(catalog: Catalog, entry: Entry, changed: Entry | None = None) -> list[tuple[Entry, str]]:
    """List the related artifacts, including those that a change would add. Those that name each other lead."""
    related = neighbours(catalog, entry) + (neighbours(catalog, changed) if changed else [])
    by_path = {other.artifact.path: (other, relation) for other, relation in reversed(related)}
    by_path.pop(entry.artifact.path, None)

    def distance(path: str) -> tuple[bool, str]:
        other = by_path[path][0]
        names = [named.artifact.name.casefold() in one.mentions for one, named in ((entry, other), (other, entry))]
        return not all(names), path

    return [by_path[path] for path in sorted(by_path, key=distance)]
