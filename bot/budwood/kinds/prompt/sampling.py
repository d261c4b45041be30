"""Every skill runs under the prompt, so every skill is a related skill. This chooses what the budget lets run."""

from budwood.base.markdown import code, listed
from budwood.base.values import digest
from budwood.cases.model import Case
from budwood.cases.splits import distinct
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.config.settings import Settings
from budwood.pipeline.context import RunContext
from budwood.pipeline.related import Related, RelatedArtifacts

_FEWEST_A_SKILL = 5
_NAMED = 20


def sample_skills(context: RunContext, prompt: str) -> RelatedArtifacts:
    """Spread the allowance evenly. Critical cases, refusals among them, come on top and are never left out."""
    left_out: dict[str, list[str]] = {}
    usable: list[tuple[Entry, list[Case]]] = []
    for entry in _shuffled(context.catalog, prompt):
        cases = [case for case in entry.cases if context.harness.can_score(case)] if entry.is_usable else []
        if not cases:
            left_out.setdefault("that have no usable cases", []).append(entry.artifact.name)
        elif context.harness.runs_code(cases) and not context.environment.sandbox.runs_untrusted_code:
            left_out.setdefault("whose cases need a container", []).append(entry.artifact.name)
        else:
            usable.append((entry, cases))
    found, partly, room = RelatedArtifacts(), [], _allowance(context.settings)
    for place, (entry, cases) in enumerate(usable):
        share = _share(context.settings, room, len(usable) - place)
        keys = set(sorted({case.key for case in cases}, key=lambda key: digest(prompt, key))[:share])
        room -= len(keys)
        if chosen := [case for case in cases if case.critical or case.key in keys]:
            found.measured.append(Related(entry, "it runs under the prompt", chosen))
        if not chosen:
            left_out.setdefault("that the sample left out", []).append(entry.artifact.name)
        elif missed := distinct(cases) - distinct(chosen):
            partly.append(f"{missed} of {distinct(cases)} in {code(entry.artifact.name)}")
    found.measured.sort(key=lambda related: related.entry.artifact.path)
    found.gaps += [f"Skills {why}: {listed(sorted(names), _NAMED)}." for why, names in left_out.items()]
    if partly:
        more = f", and some in {len(partly) - _NAMED} more skills" if len(partly) > _NAMED else ""
        found.gaps.append(f"Skills' cases that the sample left out: {', '.join(partly[:_NAMED])}{more}.")
    return found


def likely_sample(catalog: Catalog, prompt: str, settings: Settings) -> list[tuple[Entry, int]]:
    """Give the skills that would be sampled, and how many cases of each, if all their cases can be scored."""
    usable = [entry for entry in _shuffled(catalog, prompt) if entry.is_usable and entry.cases]
    found, room = [], _allowance(settings)
    for place, entry in enumerate(usable):
        number = min(distinct(entry.cases), _share(settings, room, len(usable) - place))
        room -= number
        if number := max(number, sum(case.critical for case in entry.cases)):
            found.append((entry, number))
    return found


def _shuffled(catalog: Catalog, prompt: str) -> list[Entry]:
    """Another prompt draws another sample, so that no skill is left out for good."""
    return sorted(catalog.entries, key=lambda entry: digest(prompt, entry.artifact.path))


def _allowance(settings: Settings) -> int:
    return settings.max_neighbours * settings.neighbour_cases


def _share(settings: Settings, room: int, skills_left: int) -> int:
    return min(room, settings.neighbour_cases, max(_FEWEST_A_SKILL, room // skills_left))
