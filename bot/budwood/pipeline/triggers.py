"""Whether a new skill takes requests that belong to another."""

from budwood.base.markdown import listed
from budwood.base.words import terms
from budwood.cases.model import Case
from budwood.catalog.entry import Entry
from budwood.gates.comparison import Comparison
from budwood.pipeline.context import RunContext
from budwood.pipeline.measure import Sides, measure

_REQUESTS_A_SKILL = 4


def measure_triggers(context: RunContext, new: Entry, attempt: str) -> tuple[list[Comparison], list[str]]:
    """Offer the most similar skills their own requests, without and with the new one. Also give what was left out."""
    own, version = terms(f"{new.artifact.name} {new.description}"), new.usable_version()
    others = [entry for entry in context.catalog.entries if entry.is_usable and entry.offer]
    others.sort(key=lambda entry: -len(own & terms(f"{entry.artifact.name} {entry.description}")))
    comparisons, most = [], context.settings.max_neighbours
    for entry in others[:most]:
        alone = entry.usable_version()
        sides = Sides(context, entry.artifact, alone, alone.beside(version), f"{attempt} triggers")
        found = measure(entry.artifact, _requests(entry), set(), context.settings.repeats, sides)
        comparisons.append(found.model_copy(update={"relation": "both are offered for the same requests"}))
    untried = listed(entry.artifact.name for entry in others[most:])
    return comparisons, [f"Whether it takes requests from less similar skills: {untried}."] if untried else []


def _requests(entry: Entry) -> list[Case]:
    """Its trigger cases come first, then its tasks. A skill with neither is asked for in its description's words."""
    cases = sorted(
        (c for c in entry.cases if c.should_trigger is not False), key=lambda c: (not c.should_trigger, c.key)
    )
    cases = cases[:_REQUESTS_A_SKILL] or [Case(id="its description", prompt=entry.description)]
    return [Case(id=c.id, prompt=c.prompt, origin=c.origin, should_trigger=True, critical=True) for c in cases]
